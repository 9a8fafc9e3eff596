#include "labelers/extension.hpp"

#include "graph/weights.hpp"
#include "support/prefetch.hpp"
#include "support/simd.hpp"

namespace sigmapath {

Scores extend(SparseView links, double sigma, TableView<double> value, TableView<double> slope,
              const Context& context) {
  const Index rows = links.rows(), classes = value.cols;
  const Index row_work = std::ssize(links.target) / (rows + 1) * classes + 1;
  constexpr int kLookAhead = 32;
  const Index fetch_end =
      value.rows * classes > 1 << 17 ? std::ssize(links.target) - kLookAhead : 0;
  Scores result{{rows, classes}, {slope.rows ? rows : 0, classes}};
  context.ranges(rows, 1 + (1 << 17) / row_work, [&](Index begin, Index end) {
    const int first = links.start[begin];
    const std::vector<double> exponents = row_exponents(links, begin, end, sigma);
    std::vector<double> weights = exponents;
    simd::decay(weights);
    for (Index u = begin; u < end; ++u) {
      double* mean = result.value[u];
      double total = 0;
      for (int e = links.start[u]; e < links.start[u + 1]; ++e) {
        if (e < fetch_end)
          prefetch(value[std::max(links.target[e + kLookAhead], 0)], std::min<Index>(classes, 128));
        const double weight = weights[e - first];
        if (weight == 0) continue;
        total += weight;
        for (Index c = 0; c < classes; ++c) mean[c] += weight * value[links.target[e]][c];
      }
      for (Index c = 0; c < classes; ++c)
        mean[c] = total > 0 ? mean[c] / total : 1.0 / static_cast<double>(classes);
      for (int e = links.start[u]; slope.rows && e < links.start[u + 1]; ++e) {
        if (weights[e - first] == 0) continue;
        const int v = links.target[e];
        for (Index c = 0; c < classes; ++c) {
          result.slope[u][c] += weights[e - first] / total *
                                (slope[v][c] + 2 * exponents[e - first] * (value[v][c] - mean[c]));
        }
      }
    }
  });
  return result;
}

}  // namespace sigmapath
