#include "bindings/convert.hpp"
#include "models/rowwise.hpp"
#include "models/trees.hpp"

namespace sigmapath::bindings {
namespace {

void bind_trees(py::module_& module) {
  module.def("grow_forest", [](const Array<float>& rows, const Array<double>& target,
                               const Array<double>& weight, int classes, const py::object& members,
                               int candidates, int threads) {
    const Csr lists(members);
    Forest forest = released(threads, [&](const Context& context) {
      return grow_forest({table(rows), flat(target), flat(weight), classes}, lists.view(),
                         candidates, context);
    });
    return py::make_tuple(to_numpy(std::move(forest.root)), to_numpy(std::move(forest.column)),
                          to_numpy(std::move(forest.child)), to_numpy(std::move(forest.value)),
                          to_numpy(std::move(forest.answer)),
                          to_numpy(std::move(forest.importance)));
  });

  module.def(
      "forest_votes", [](const Array<int>& root, const Array<int>& column, const Array<int>& child,
                         const Array<float>& value, const Array<double>& answer,
                         const Array<float>& rows, int classes, int threads) {
        const ForestView forest{flat(root), flat(column), flat(child), flat(value), flat(answer)};
        return to_numpy(released(threads, [&](const Context& context) {
          return forest_votes(forest, table(rows), classes, context);
        }));
      });
}

void bind_rowwise(py::module_& module) {
  module.def("embed_rows", [](const py::array& points, const Array<double>& centre, double unit,
                              const Array<double>& axes, double bound, int threads) {
    const Rows rows(points);
    return to_numpy(released(threads, [&](const Context& context) {
      return embed_rows(rows.points, flat(centre), unit, table(axes), bound, context);
    }));
  });

  module.def("kernel_sums",
             [](const Array<float>& rows, const Array<double>& scale, const Array<double>& slope,
                const Array<double>& offset, const Array<double>& curvature,
                const Array<double>& coefficients, int threads) {
               const Quadratics forms{table(slope), flat(offset), flat(curvature)};
               return to_numpy(released(threads, [&](const Context& context) {
                 return kernel_sums(table(rows), flat(scale), forms, table(coefficients), context);
               }));
             });

  module.def("log_posteriors", [](const Array<float>& rows, const Array<double>& axes,
                                  const Array<double>& slope, const Array<double>& offset,
                                  const Array<double>& curvature, double floor, int threads) {
    const Quadratics forms{table(slope), flat(offset), flat(curvature)};
    return to_numpy(released(threads, [&](const Context& context) {
      return log_posteriors(table(rows), table(axes), forms, floor, context);
    }));
  });

  module.def("smooth_rows", [](const py::object& graph, double sigma, const Array<float>& rows,
                               int rounds, float keep, int threads) {
    const Csr edges(graph);
    return to_numpy(released(threads, [&](const Context& context) {
      return smooth_rows(edges.view(), sigma, table(rows), rounds, keep, context);
    }));
  });
}

}  // namespace

void bind_models(py::module_& module) {
  bind_trees(module);
  bind_rowwise(module);
}

}  // namespace sigmapath::bindings
