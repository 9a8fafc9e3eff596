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

// One number for each of a few rows. Lanes never mix, so a row's bits do not depend on the others.
constexpr int kLanes = 8;
using Lane = Eigen::Array<double, kLanes, 1>;
using Lanes = LargeVector<Lane>;

template <int Group = std::max(2, simd::kFloats / 2)>
void multiply(TableView<double> table, const Lanes& in, Lanes& out, Index first = 0) {
  out.resize(table.rows);
  for (; first + Group <= table.rows; first += Group) {
    Lane sums[Group];
    unrolled<Group>([&](int g) { sums[g].setZero(); });
    for (Index j = 0; j < table.cols; ++j)
      unrolled<Group>([&](int g) { sums[g] += table[first + g][j] * in[j]; });
    unrolled<Group>([&](int g) { out[first + g] = sums[g]; });
  }
  if constexpr (Group > 1) multiply<Group / 2>(table, in, out, first);
}

void evaluate(const Quadratics& forms, const Lanes& point, Lanes& values) {
  Lane squared = Lane::Zero();
  for (const Lane& x : point) squared += x * x;
  multiply(forms.slope, point, values);
  for (std::size_t i = 0; i < values.size(); ++i)
    values[i] += forms.offset[i] + squared * forms.curvature[i];
}

// Calls map(in, work, out) on a few rows at a time.
template <class Map>
Table<double> map_rows(TableView<float> rows, Index columns, const Context& context, Map map) {
  Table<double> result(rows.rows, columns);
  context.ranges(rows.rows, kGrain, [&](Index begin, Index end) {
    Lanes in(rows.cols), work, out;
    for (; begin < end; begin += kLanes) {
      for (Index lane = 0; lane < kLanes; ++lane) {
        for (Index j = 0; j < rows.cols; ++j)
          in[j][lane] = rows[std::min(begin + lane, end - 1)][j];
      }
      map(in, work, out);
      for (Index u = begin; u < std::min(begin + kLanes, end); ++u) {
        for (Index c = 0; c < columns; ++c) result[u][c] = out[c][u - begin];
      }
    }
  });
  return result;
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
  return map_rows(rows, coefficients.rows, context, [&](Lanes& point, Lanes& values, Lanes& sums) {
    for (std::size_t j = 0; j < point.size(); ++j) point[j] *= scale[j];
    evaluate(forms, point, values);
    for (Lane& value : values) value = value.max(-100.0).exp();
    multiply(coefficients, values, sums);
  });
}

Table<double> log_posteriors(TableView<float> rows, TableView<double> axes, const Quadratics& forms,
                             double floor, const Context& context) {
  return map_rows(rows, forms.slope.rows, context, [&](Lanes& row, Lanes& point, Lanes& values) {
    multiply(axes, row, point);
    evaluate(forms, point, values);
    Lane top = values[0], total = Lane::Zero();
    for (const Lane& value : values) top = top.max(value);
    for (Lane& value : values) total += value = (value - top).max(-100.0).exp();
    for (Lane& value : values) value = (value / total + floor).log();
  });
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
