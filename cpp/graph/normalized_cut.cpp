#include "graph/normalized_cut.hpp"

namespace sigmapath {

std::vector<double> normalized_cuts(SparseView graph, TableView<int> labellings, int classes,
                                    const Context& context) {
  const Index count = labellings.cols;
  Table<double> leaving(count, classes), total(count, classes);
  for (int u = 0; u < graph.rows(); ++u) {
    context.checkpoint(u);
    if (labellings[u][0] < 0) continue;
    const int first = graph.start[u];
    const auto weights = graph.value.subspan(first, graph.start[u + 1] - first);
    for (Index j = 0; j < count; ++j) {
      const int own = labellings[u][j];
      double degree = 0, cut = 0;
      for (Index e = 0; e < std::ssize(weights); ++e) {
        degree += weights[e];
        cut += weights[e] * (labellings[graph.target[first + e]][j] != own);
      }
      total[j][own] += degree;
      leaving[j][own] += cut;
    }
  }
  std::vector<double> cuts(count);
  for (Index j = 0; j < count; ++j) {
    for (int c = 0; c < classes; ++c) cuts[j] += total[j][c] > 0 ? leaving[j][c] / total[j][c] : 1;
  }
  return cuts;
}

}  // namespace sigmapath
