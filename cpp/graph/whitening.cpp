#include "graph/whitening.hpp"

#include <Eigen/Core>
#include <algorithm>
#include <cmath>

namespace sigmapath {

Table<double> step_scatter(const Points& points, TableView<int> index,
                           std::span<const double> scale, const Context& context) {
  constexpr Index kStepsAtOnce = 256;
  const Index d = dimension(points),
              grain = 1 + std::max<Index>(4096, index.rows / 16) / index.cols;
  // Parts are added in a fixed order, so the sum is the same on any number of threads.
  std::vector<Eigen::MatrixXd> parts((index.rows + grain - 1) / grain, Eigen::MatrixXd::Zero(d, d));
  context.ranges(index.rows, grain, [&](Index begin, Index end) {
    Eigen::MatrixXd steps(d, kStepsAtOnce);
    for (Index first = begin * index.cols; first < end * index.cols; first += kStepsAtOnce) {
      steps.setZero();
      for (Index e = first; e < std::min(first + kStepsAtOnce, end * index.cols); ++e) {
        const Index u = e / index.cols, v = index.data[e];
        if (v < 0) continue;
        const double unit = 1 / scale[u];
        double* step = &steps(0, e - first);
        std::visit(
            [&](const auto& x) {
              for (Index j = 0; j < d; ++j)
                step[j] = (static_cast<double>(x[u][j]) - x[v][j]) * unit;
            },
            points);
      }
      parts[begin / grain].noalias() += steps * steps.transpose();
    }
  });
  Table<double> total(d, d);
  for (const auto& part : parts) Eigen::Map<Eigen::MatrixXd>(total.data.data(), d, d) += part;
  return total;
}

Table<double> transform_rows(const Points& points, std::span<const double> centre,
                             TableView<double> matrix, const Context& context) {
  constexpr double kLargest = 1e140;  // squares must stay finite
  // A strip of outputs stays in registers while a row passes.
  constexpr Index kStrip = 16;
  using Strip = Eigen::Array<double, kStrip, 1>;
  const Index d = matrix.rows, strips = (matrix.cols + kStrip - 1) / kStrip;
  LargeVector<Strip> packed(strips * d, Strip::Zero());
  for (Index j = 0; j < d; ++j) {
    for (Index i = 0; i < matrix.cols; ++i) packed[i / kStrip * d + j][i % kStrip] = matrix[j][i];
  }
  Table<double> result(count(points), matrix.cols);
  context.ranges(result.rows, 2048, [&](Index begin, Index end) {
    std::vector<double> row(d);
    for (Index u = begin; u < end; ++u) {
      std::visit(
          [&](const auto& rows) {
            for (Index j = 0; j < d; ++j) row[j] = rows[u][j] - centre[j];
          },
          points);
      for (Index strip = 0; strip < strips; ++strip) {
        Strip sum = Strip::Zero();
        for (Index j = 0; j < d; ++j) sum += row[j] * packed[strip * d + j];
        for (Index i = 0; i < std::min(kStrip, matrix.cols - strip * kStrip); ++i) {
          result[u][strip * kStrip + i] =
              std::abs(sum[i]) < kLargest ? sum[i] : std::copysign(kLargest, sum[i]);
        }
      }
    }
  });
  return result;
}

Table<double> measure(TableView<double> queries, TableView<double> points, TableView<int> index,
                      const Context& context) {
  constexpr Index kLookAhead = 8;
  Table<double> result(index.rows, index.cols, kInfinity);
  context.ranges(index.rows, 1024, [&](Index begin, Index end) {
    for (Index e = begin * index.cols; e < end * index.cols; ++e) {
      if (const Index ahead = e + kLookAhead; ahead < end * index.cols && index.data[ahead] >= 0)
        prefetch(points[index.data[ahead]], points.cols);
      if (index.data[e] < 0) continue;
      result.data[e] = std::sqrt(
          squared_distance(queries[e / index.cols], points[index.data[e]], points.cols, 1));
    }
  });
  return result;
}

}  // namespace sigmapath
