#include <pybind11/stl.h>

#include "bindings/convert.hpp"
#include "solver/system.hpp"

namespace sigmapath::bindings {
namespace {

py::tuple solve(const Solver& solver, double sigma, const py::object& values,
                const Array<double>& source, const Array<double>& guess, const Array<int>& nodes,
                double tolerance, bool relative, int threads) {
  const Csr boundary(values);
  const Load load{py::tuple(values.attr("shape"))[1].cast<Index>(), boundary.view(), table(source),
                  table(guess)};
  Potentials solved = released(threads, [&](const Context& context) {
    return solver.at(sigma)->solve(
        load, {.tolerance = tolerance, .relative = relative, .nodes = flat(nodes)}, context);
  });
  return py::make_tuple(to_numpy(std::move(solved.value)), solved.steps);
}
}  // namespace

void bind_solver(py::module_& module) {
  py::register_local_exception<NotConverged>(module, "NotConverged", PyExc_ArithmeticError).doc() =
      "A solve could not reach its tolerance, so no result is given.";

  py::enum_<Method>(module, "Method", py::module_local())
      .value("auto", Method::kCheapest)
      .value("cg", Method::kConjugateGradient);

  py::class_<Solver>(module, "Solver", py::module_local())
      .def(py::init([](const py::object& graph, const Array<int>& boundary,
                       const Array<double>& shift, Method method, int threads) {
        const Csr edges(graph);
        return released(threads, [&](const Context& context) {
          return std::make_unique<Solver>(
              Network(edges.view(), flat(boundary), {flat(shift)}, context), method, context);
        });
      }))
      .def("open_rows", [](const Solver& self) { return to_numpy(self.network().row); })
      .def(
          "keep",
          [](const Solver& self, const std::vector<double>& sigmas, double tolerance, int threads) {
            released(threads,
                     [&](const Context& context) { self.keep(sigmas, tolerance, context); });
          })
      .def("solve", &solve);
}

}  // namespace sigmapath::bindings
