#include "bindings/convert.hpp"
#include "graph/assemble.hpp"
#include "graph/distinct.hpp"
#include "graph/normalized_cut.hpp"
#include "graph/scaling.hpp"
#include "graph/spread_out.hpp"
#include "graph/weights.hpp"
#include "graph/whitening.hpp"

namespace sigmapath::bindings {
namespace {

void bind_scaling(py::module_& module) {
  module.def("kth_distances", [](const Array<int>& index, const Array<double>& distance, Index k) {
    return to_numpy(kth_distances(table(index), table(distance), k));
  });
  module.def(
      "scaled_lengths", [](const Array<int>& index, const Array<double>& distance,
                           const Array<double>& own, const Array<double>& scale, int threads) {
        return to_numpy(released(threads, [&](const Context& context) {
          return scaled_lengths(table(index), table(distance), flat(own), flat(scale), context);
        }));
      });
}

void bind_whitening(py::module_& module) {
  module.def("step_scatter", [](const py::array& points, const Array<int>& index,
                                const Array<double>& scale, int threads) {
    const Rows rows(points);
    return to_numpy(released(threads, [&](const Context& context) {
      return step_scatter(rows.points, table(index), flat(scale), context);
    }));
  });
  module.def("transform_rows", [](const py::array& points, const Array<double>& centre,
                                  const Array<double>& matrix, int threads) {
    const Rows rows(points);
    return to_numpy(released(threads, [&](const Context& context) {
      return transform_rows(rows.points, flat(centre), table(matrix), context);
    }));
  });
  module.def("measure", [](const Array<double>& queries, const Array<double>& points,
                           const Array<int>& index, int threads) {
    return to_numpy(released(threads, [&](const Context& context) {
      return measure(table(queries), table(points), table(index), context);
    }));
  });
}

template <class T>
std::vector<T> to_vector(const Array<T>& array) {
  return {array.data(), array.data() + array.size()};
}
}  // namespace

void bind_graph(py::module_& module) {
  bind_scaling(module);
  bind_whitening(module);

  module.def("gaussian_weights",
             [](const Array<double>& lengths, double sigma, double ceiling, int threads) {
               return to_numpy(released(threads, [&](const Context& context) {
                 return gaussian_weights(flat(lengths), sigma, ceiling, context);
               }));
             });

  module.def("distinct_ranks", [](const py::object& points) {
    const auto rank = [](const auto& rows) {
      return to_numpy(
          released(1, [&](const Context& context) { return distinct_ranks(rows, context); }));
    };
    return py::isinstance<py::array>(points) ? rank(Rows(points).points) : rank(Csr(points).view());
  });

  module.def("tight_groups", [](const Array<int>& index, const Array<double>& distance,
                                const Array<double>& ratio) {
    return to_numpy(released(1, [&](const Context& context) {
      return tight_groups(table(index), table(distance), flat(ratio), context);
    }));
  });

  module.def("spread_out", [](const py::object& graph, const Array<double>& worth,
                              const Array<int>& taken, int picks) {
    const Csr edges(graph);
    return to_numpy(released(1, [&](const Context& context) {
      return spread_out(edges.view(), flat(worth), flat(taken), picks, context);
    }));
  });

  module.def("distances_to_others", [](const py::object& graph, const Array<int>& sources) {
    const Csr edges(graph);
    return to_numpy(released(1, [&](const Context& context) {
      return distances_to_others(edges.view(), flat(sources), context);
    }));
  });

  module.def("normalized_cuts",
             [](const py::object& graph, const Array<int>& labellings, int classes, int threads) {
               const Csr edges(graph);
               return to_numpy(released(threads, [&](const Context& context) {
                 return normalized_cuts(edges.view(), table(labellings), classes, context);
               }));
             });

  module.def("assemble", [](const Array<int>& index, const Array<double>& distance, bool mutual,
                            const Array<int>& from, const Array<int>& to,
                            const Array<double>& length, int threads) {
    const EdgeList extra{to_vector(from), to_vector(to), to_vector(length)};
    Sparse graph = released(threads, [&](const Context& context) {
      return assemble(table(index), table(distance), mutual, extra, context);
    });
    return py::make_tuple(to_numpy(std::move(graph.value)), to_numpy(std::move(graph.target)),
                          to_numpy(std::move(graph.start)));
  });

  py::class_<Components>(module, "Components", py::module_local())
      .def(py::init([](const py::object& graph) { return Components(Csr(graph).view()); }))
      .def("groups", [](Components& self) { return to_numpy(self.groups()); })
      .def("join",
           [](Components& self, const Array<int>& nearest, const Array<double>& distance) {
             return self.join(flat(nearest), flat(distance));
           })
      .def("links", [](const Components& self) {
        return py::make_tuple(to_numpy(self.links().from), to_numpy(self.links().to),
                              to_numpy(self.links().length));
      });
}

}  // namespace sigmapath::bindings
