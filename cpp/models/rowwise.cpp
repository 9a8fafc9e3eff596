#include "models/rowwise.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "graph/weights.hpp"
#include "support/simd.hpp"

namespace sigmapath {
namespace {

using Eigen::VectorXd;
constexpr Index kGrain = 512, kLookAhead = 32;

auto matrix(TableView<double> table) {
  using RowMajor = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  return Eigen::Map<const RowMajor>(table.data, table.rows, table.cols);
}

template <class T>
auto entries(const T* data, Index size) {
  return Eigen::Map<const Eigen::VectorX<T>>(data, size).template cast<double>();
}

auto entries(std::span<const double> values) { return entries(values.data(), std::ssize(values)); }

void evaluate(const Quadratics& forms, const VectorXd& point, VectorXd& values) {
  values = entries(forms.offset) + point.squaredNorm() * entries(forms.curvature);
  values.noalias() += matrix(forms.slope) * point;
}

}  // namespace

Table<float> embed_rows(const Points& points, std::span<const double> centre, double unit,
                        TableView<double> axes, double bound, const Context& context) {
  constexpr double kLargest = 1e140;  // squares must stay finite
  Table<float> result(count(points), axes.rows ? axes.cols : dimension(points));
  context.ranges(result.rows, kGrain, [&](Index begin, Index end) {
    VectorXd row, projected;
    for (Index u = begin; u < end; ++u) {
      std::visit([&](const auto& rows) { row = entries(rows[u], rows.cols); }, points);
      row = ((row - entries(centre)) / unit).cwiseMin(kLargest).cwiseMax(-kLargest);
      if (axes.rows) projected.noalias() = matrix(axes).transpose() * row;
      const VectorXd& point = axes.rows ? projected : row;
      Eigen::Map<Eigen::VectorXf>(result[u], result.cols) =
          (point * (bound / std::max(bound, point.norm()))).cast<float>();
    }
  });
  return result;
}

Table<double> kernel_sums(TableView<float> rows, std::span<const double> scale,
                          const Quadratics& forms, TableView<double> coefficients,
                          const Context& context) {
  Table<double> result(rows.rows, coefficients.rows);
  context.ranges(rows.rows, kGrain, [&](Index begin, Index end) {
    VectorXd point, values, sums;
    for (Index u = begin; u < end; ++u) {
      point = entries(rows[u], rows.cols).cwiseProduct(entries(scale));
      evaluate(forms, point, values);
      values = values.array().max(-100.0).exp();
      sums.noalias() = matrix(coefficients) * values;
      std::copy(sums.begin(), sums.end(), result[u]);
    }
  });
  return result;
}

Table<double> log_posteriors(TableView<float> rows, TableView<double> axes, const Quadratics& forms,
                             double floor, const Context& context) {
  Table<double> result(rows.rows, forms.slope.rows);
  context.ranges(rows.rows, kGrain, [&](Index begin, Index end) {
    VectorXd row, point, values;
    for (Index u = begin; u < end; ++u) {
      row = entries(rows[u], rows.cols);
      point.noalias() = matrix(axes) * row;
      evaluate(forms, point, values);
      values = (values.array() - values.maxCoeff()).max(-100.0).exp();
      values = (values.array() / values.sum() + floor).log();
      std::copy(values.begin(), values.end(), result[u]);
    }
  });
  return result;
}

Table<float> smooth_rows(SparseView graph, double sigma, TableView<float> rows, int rounds,
                         float keep, const Context& context) {
  LargeVector<float> walk(graph.value.size());
  context.ranges(rows.rows, kGrain, [&](Index begin, Index end) {
    std::vector<double> weights = row_exponents(graph, begin, end, sigma);
    // Subnormal weights would be slow.
    for (double& weight : weights) weight = std::min(weight, 30.0);
    simd::decay(weights);
    for (Index u = begin; u < end; ++u) {
      const auto own = std::span(weights).subspan(graph.start[u] - graph.start[begin],
                                                  graph.start[u + 1] - graph.start[u]);
      const double scale = (1 - keep) / std::accumulate(own.begin(), own.end(), 0.0);
      std::transform(own.begin(), own.end(), walk.begin() + graph.start[u],
                     [&](double weight) { return static_cast<float>(weight * scale); });
    }
  });

  Table<float> last(rows.rows, rows.cols), next(rows.rows, rows.cols);
  for (int round = 0; round < rounds; ++round) {
    const TableView<float> from = round ? TableView<float>(last) : rows;
    context.ranges(rows.rows, kGrain, [&](Index begin, Index end) {
      for (Index u = begin; u < end; ++u) {
        float* sum = next[u];
        // A row with no edges keeps its own features.
        const float own = graph.start[u] < graph.start[u + 1] ? keep : 1;
        for (Index j = 0; j < rows.cols; ++j) sum[j] = own * rows[u][j];
        for (int e = graph.start[u]; e < graph.start[u + 1]; ++e) {
          if (e + kLookAhead < graph.start.back())
            prefetch(from[graph.target[e + kLookAhead]], rows.cols);
          const float weight = walk[e], *other = from[graph.target[e]];
          for (Index j = 0; j < rows.cols; ++j) sum[j] += weight * other[j];
        }
      }
    });
    std::swap(last, next);
  }
  return last;
}

}  // namespace sigmapath
