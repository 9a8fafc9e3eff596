#include "bindings/convert.hpp"
#include "neighbors/approximate_index.hpp"
#include "neighbors/dense_index.hpp"
#include "neighbors/minkowski_index.hpp"
#include "neighbors/sparse_index.hpp"
#include "neighbors/stored.hpp"

namespace sigmapath::bindings {
namespace {

const Points& view_of(const Rows& rows) { return rows.points; }
SparseView view_of(const Csr& rows) { return rows.view(); }

// An index, and the arrays that it reads.
template <class Input, class Searched>
struct HeldIndex {
  HeldIndex(const py::object& points, int threads)
      : rows(points), index(released(threads, [&](const Context& context) {
          return Searched(view_of(rows), context);
        })) {}

  Input rows;
  Searched index;
};

py::tuple as_tuple(Neighbors found) {
  return py::make_tuple(to_numpy(std::move(found.index)), to_numpy(std::move(found.distance)));
}

template <class Search>
py::tuple neighbors(int threads, Search search) {
  return as_tuple(released(threads, search));
}

Progress reporting_to(const py::object& callback) {
  if (callback.is_none()) return Progress();
  return Progress([&callback](double share) {
    const Acquired gil;
    gil.call(py::reinterpret_borrow<py::function>(callback), py::make_tuple(share));
  });
}

template <class Input, class Searched>
auto bind_index(py::module_& module, const char* name) {
  using Held = HeldIndex<Input, Searched>;
  return py::class_<Held>(module, name, py::module_local())
      .def(py::init<const py::object&, int>())
      .def("nearest_outside",
           [](const Held& self, const Array<int>& groups, int resting, int threads) {
             const Exclusion rule{true, flat(groups), resting};
             return neighbors(threads, [&](const Context& context) {
               return self.index.nearest_outside(rule, context);
             });
           });
}

template <class Input, class Searched>
void bind_exact(py::module_& module, const char* name) {
  using Held = HeldIndex<Input, Searched>;
  bind_index<Input, Searched>(module, name)
      .def("nearest",
           [](const Held& self, int k, const py::object& callback, int threads) {
             Progress progress = reporting_to(callback);
             return neighbors(threads, [&](const Context& context) {
               return self.index.nearest(k, progress, context);
             });
           })
      .def("query", [](const Held& self, const py::object& queries, int k, int threads) {
        const Input rows(queries);
        return neighbors(threads, [&](const Context& context) {
          return self.index.query(view_of(rows), k, context);
        });
      });
}

void bind_approximate(py::module_& module) {
  using Held = HeldIndex<Rows, ApproximateIndex>;
  bind_index<Rows, ApproximateIndex>(module, "ApproximateIndex")
      .def("nearest",
           [](const Held& self, int k, double recall, const py::object& callback,
              int threads) -> py::object {
             Progress progress = reporting_to(callback);
             auto found = released(threads, [&](const Context& context) {
               return self.index.nearest(k, recall, progress, context);
             });
             if (!found) return py::none();
             return as_tuple(std::move(*found));
           })
      .def("probes_for",
           [](const Held& self, int k, double recall, int threads) {
             return released(threads, [&](const Context& context) {
               return self.index.probes_for(k, recall, context);
             });
           })
      .def("query",
           [](const Held& self, const py::array& queries, int k, int probes, int threads) {
             const Rows rows(queries);
             return neighbors(threads, [&](const Context& context) {
               return self.index.query(rows.points, k, probes, context);
             });
           })
      .def("resolution", [](const Held& self, const py::array& queries, int threads) {
        const Rows rows(queries);
        return to_numpy(released(threads, [&](const Context& context) {
          return self.index.resolution(rows.points, context);
        }));
      });
}

}  // namespace

void bind_neighbors(py::module_& module) {
  bind_exact<Rows, DenseIndex>(module, "DenseIndex");
  bind_exact<Csr, SparseIndex>(module, "SparseIndex");
  bind_exact<Rows, MinkowskiIndex<Norm::kManhattan>>(module, "ManhattanIndex");
  bind_exact<Rows, MinkowskiIndex<Norm::kChebyshev>>(module, "ChebyshevIndex");
  bind_approximate(module);

  module.def("nearest_stored",
             [](const py::object& distances, int first_query, int k, bool skip_self,
                const Array<int>& groups, int resting, int threads) {
               const Exclusion rule{skip_self, flat(groups), resting};
               const auto search = [&](auto view) {
                 return neighbors(threads, [&](const Context& context) {
                   return nearest_stored(view, first_query, k, rule, context);
                 });
               };
               return py::isinstance<py::array>(distances) ? search(table(Array<double>(distances)))
                                                           : search(Csr(distances).view());
             });
}

}  // namespace sigmapath::bindings
