#include "graph/scaling.hpp"

#include <algorithm>
#include <cmath>

namespace sigmapath {
namespace {
constexpr double kLongest = 1e150;  // the solver needs finite lengths
}  // namespace

std::vector<double> kth_distances(TableView<int> index, TableView<double> distance, Index k) {
  std::vector<double> result(index.rows);
  for (Index u = 0; u < index.rows; ++u) {
    double longest = 0;
    for (Index j = 0; j < std::min(k, index.cols); ++j) {
      if (index[u][j] >= 0) longest = std::max(longest, distance[u][j]);
    }
    result[u] = longest;
  }
  return result;
}

Table<double> scaled_lengths(TableView<int> index, TableView<double> distance,
                             std::span<const double> own, std::span<const double> scale,
                             const Context& context) {
  Table<double> lengths(index.rows, index.cols);
  context.ranges(index.rows, 1 + (1 << 16) / (1 + index.cols), [&](Index begin, Index end) {
    const Index size = (end - begin) * index.cols;
    for (Index e = 0; e < size; ++e) lengths[begin][e] = scale[std::max(index[begin][e], 0)];
    for (Index u = begin; u < end; ++u) {
      const double root = std::sqrt(own[u]);
      for (Index j = 0; j < index.cols; ++j)
        lengths[u][j] = std::min(distance[u][j] / (std::sqrt(lengths[u][j]) * root), kLongest);
    }
  });
  return lengths;
}

}  // namespace sigmapath
