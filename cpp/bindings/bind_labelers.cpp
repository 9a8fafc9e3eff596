#include <pybind11/stl.h>

#include "bindings/convert.hpp"
#include "intervals/chebyshev.hpp"
#include "intervals/search.hpp"
#include "labelers/balanced.hpp"
#include "labelers/callback.hpp"
#include "labelers/delalleau.hpp"
#include "labelers/extension.hpp"
#include "labelers/harmonic.hpp"

namespace sigmapath::bindings {
namespace {

// The whole range, or with a centre, only as far as the nearest flips around it.
template <class Kind>
py::dict trace(const Kind& labeler, double low, double high, std::optional<double> centre,
               int threads) {
  auto [found, pieces] = released(threads, [&](const Context& context) {
    const Tracer tracer = [&](double a, double b) { return trace_flips(labeler, a, b, context); };
    Trace whole = centre ? trace_around(tracer, *centre, low, high) : tracer(low, high);
    Pieces merged = to_pieces(whole);
    return std::pair(std::move(whole), std::move(merged));
  });
  using namespace py::literals;
  return py::dict(
      "first"_a = to_numpy(std::move(found.first)), "edges"_a = to_numpy(std::move(pieces.edges)),
      "edge"_a = to_numpy(std::move(pieces.edge)), "point"_a = to_numpy(std::move(pieces.point)),
      "before"_a = to_numpy(std::move(pieces.before)),
      "after"_a = to_numpy(std::move(pieces.after)), "solves"_a = found.solves,
      "edge_error"_a = found.edge_error, "score_error"_a = found.score_error);
}

template <class T>
Table<T> to_table(const Array<T>& array) {
  Table<T> result(array.shape(0), array.shape(1));
  std::copy_n(array.data(), array.size(), result.data.begin());
  return result;
}

struct HeldMincut : Csr, Mincut {
  HeldMincut(const py::object& graph, const Array<int>& labels, int classes)
      : Csr(graph), Mincut(view(), flat(labels), classes) {}
};

void bind_chebyshev(py::module_& module) {
  module.def("chebyshev_points", [](int degree) {
    std::vector<double> points;
    for (int j = 0; j <= degree; ++j) points.push_back(chebyshev::point(j, degree));
    return to_numpy(std::move(points));
  });
  module.def("chebyshev_weights", [](int degree, const Array<double>& at) {
    Table<double> weights(at.size(), degree + 1);
    for (Index i = 0; i < weights.rows; ++i)
      Eigen::Map<Eigen::VectorXd>(weights[i], weights.cols) =
          chebyshev::weights(at.data()[i], degree);
    return to_numpy(std::move(weights));
  });
}
}  // namespace

void bind_labelers(py::module_& module) {
  bind_chebyshev(module);

  py::class_<Labeler>(module, "Labeler", py::module_local())
      .def("open_rows", [](const Labeler& self) { return to_numpy(self.open_rows()); })
      .def("scores",
           [](const Labeler& self, double sigma, double tolerance, bool slopes, int threads) {
             Scores scores = released(threads, [&](const Context& context) {
               return self.scores(sigma, tolerance, slopes, context);
             });
             return py::make_tuple(to_numpy(std::move(scores.value)),
                                   to_numpy(std::move(scores.slope)));
           })
      .def("predict", [](const Labeler& self, double sigma, int threads) {
        return to_numpy(released(
            threads, [&](const Context& context) { return self.predict(sigma, context); }));
      });

  py::class_<SmoothLabeler, Labeler>(module, "SmoothLabeler", py::module_local())
      .def("trace", &trace<SmoothLabeler>);

  py::class_<Harmonic, SmoothLabeler>(module, "Harmonic", py::module_local())
      .def(py::init([](const Solver& solver, const Array<int>& boundary, const py::object& targets,
                       int classes, double power, std::vector<double> prior) {
             return std::make_unique<Harmonic>(solver, flat(boundary), Csr(targets).view(), classes,
                                               ClassMass{power, std::move(prior)});
           }),
           py::keep_alive<1, 2>());

  py::class_<Balanced, SmoothLabeler>(module, "Balanced", py::module_local())
      .def(py::init([](const Labeler& inner, const Array<double>& plain, const Array<int>& sample,
                       const Array<int>& background, std::vector<double> offset,
                       std::vector<double> class_weight, double strength) {
             return std::make_unique<Balanced>(
                 inner, table(plain),
                 Balanced::Choice{{sample.data(), sample.data() + sample.size()},
                                  to_table(background),
                                  std::move(offset),
                                  std::move(class_weight),
                                  strength});
           }),
           py::keep_alive<1, 2>())
      .def("signed_scores", [](const Balanced& self, double sigma, double tolerance, int threads) {
        return to_numpy(released(threads, [&](const Context& context) {
          return self.signed_scores(sigma, tolerance, context);
        }));
      });

  py::class_<CallbackLabeler, SmoothLabeler>(module, "CallbackLabeler", py::module_local())
      .def(py::init([](const py::function& scores, const Array<int>& open_rows, int classes) {
        const auto call = [scores](double sigma, double tolerance) {
          const Acquired gil;
          return to_table(Array<double>(gil.call(scores, py::make_tuple(sigma, tolerance))));
        };
        return std::make_unique<CallbackLabeler>(call, flat(open_rows), classes);
      }));

  py::class_<Delalleau, SmoothLabeler>(module, "Delalleau", py::module_local())
      .def(py::init([](const py::object& graph, const Array<int>& subset, const Array<int>& index,
                       const Array<double>& length, const Array<int>& labels, int classes,
                       double label_weight, Method method) {
        const Csr edges(graph);
        return released(1, [&](const Context& context) {
          return std::make_unique<Delalleau>(edges.view(), flat(subset),
                                             Neighbors{to_table(index), to_table(length)},
                                             flat(labels), classes, label_weight, method, context);
        });
      }));

  py::class_<HeldMincut, Labeler>(module, "Mincut", py::module_local(), py::multiple_inheritance())
      .def(py::init<const py::object&, const Array<int>&, int>())
      .def("trace", &trace<HeldMincut>);

  module.def("extend",
             [](const Array<int>& start, const Array<int>& target, const Array<double>& length,
                double sigma, const Array<double>& value, int threads) {
               return to_numpy(released(threads, [&](const Context& context) {
                 return extend({flat(start), flat(target), flat(length)}, sigma, table(value),
                               {nullptr, 0, 0}, context)
                     .value;
               }));
             });
}

}  // namespace sigmapath::bindings
