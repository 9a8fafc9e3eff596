#include "bindings/convert.hpp"
#include "neighbors/candidates.hpp"
#include "neighbors/dense_index.hpp"
#include "neighbors/sparse_index.hpp"
#include "neighbors/stored.hpp"

namespace sigmapath::bindings {
namespace {

struct HeldDenseIndex {
  HeldDenseIndex(const py::array& points, int threads)
      : rows(points), index(released(threads, [&](const Context& context) {
          return DenseIndex(rows.points, context);
        })) {}

  Rows rows;
  DenseIndex index;
};

struct HeldSparseIndex {
  HeldSparseIndex(const py::object& points, int threads)
      : rows(points), index(released(threads, [&](const Context& context) {
          return SparseIndex(rows.view(), context);
        })) {}

  Csr rows;
  SparseIndex index;
};

template <class Search>
py::tuple neighbors(int threads, Search search) {
  Neighbors found = released(threads, search);
  return py::make_tuple(to_numpy(std::move(found.index)), to_numpy(std::move(found.distance)));
}

}  // namespace

void bind_neighbors(py::module_& module) {
  py::class_<HeldDenseIndex>(module, "DenseIndex", py::module_local())
      .def(py::init<const py::array&, int>())
      .def("nearest",
           [](const HeldDenseIndex& self, int k, const Array<int>& groups, int resting,
              int threads) {
             const Exclusion rule{true, flat(groups), resting};
             return neighbors(threads, [&](const Context& context) {
               return rule.group.empty() ? self.index.nearest(k, context)
                                         : self.index.nearest_outside(rule, context);
             });
           })
      .def("query", [](const HeldDenseIndex& self, const py::array& queries, int k, int threads) {
        const Rows rows(queries);
        return neighbors(threads, [&](const Context& context) {
          return self.index.query(rows.points, k, context);
        });
      });

  py::class_<HeldSparseIndex>(module, "SparseIndex", py::module_local())
      .def(py::init<const py::object&, int>())
      .def("nearest",
           [](const HeldSparseIndex& self, int k, const Array<int>& groups, int resting,
              int threads) {
             const Exclusion rule{true, flat(groups), resting};
             return neighbors(threads, [&](const Context& context) {
               return self.index.query(self.index.points(), k, rule, context);
             });
           })
      .def("query", [](const HeldSparseIndex& self, const py::object& queries, int k, int threads) {
        const Csr rows(queries);
        return neighbors(threads, [&](const Context& context) {
          return self.index.query(rows.view(), k, {}, context);
        });
      });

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

  module.def("rank_candidates",
             [](const py::array& points, const Array<int>& candidates, int k, int threads) {
               const Rows rows(points);
               return neighbors(threads, [&](const Context& context) {
                 return rank_candidates(rows.points, table(candidates), k, context);
               });
             });
}

}  // namespace sigmapath::bindings
