#include "graph/normalized_cut.hpp"

#include "support/prefetch.hpp"

namespace sigmapath {
namespace {
// The parts are fixed, so that the sums do not depend on the threads.
constexpr Index kParts = 8, kLookAhead = 64;
}  // namespace

std::vector<double> normalized_cuts(SparseView graph, TableView<int> labellings, int classes,
                                    const Context& context) {
  const Index count = labellings.cols, n = graph.rows();
  Table<double> leaving(kParts * count, classes), total(kParts * count, classes);
  context.for_work(5.0 * static_cast<double>(graph.target.size())).each(kParts, [&](Index part) {
    for (Index u = part * n / kParts; u < (part + 1) * n / kParts; ++u) {
      context.checkpoint(u);
      const int first = graph.start[u], last = graph.start[u + 1];
      for (Index e = first + kLookAhead; e < std::min(last + kLookAhead, std::ssize(graph.target));
           ++e)
        prefetch(labellings[graph.target[e]], count);
      if (labellings[u][0] < 0) continue;
      for (Index j = 0; j < count; ++j) {
        const int own = labellings[u][j];
        double degree = 0, cut = 0;
        for (int e = first; e < last; ++e) {
          degree += graph.value[e];
          cut += graph.value[e] * (labellings[graph.target[e]][j] != own);
        }
        total[part * count + j][own] += degree;
        leaving[part * count + j][own] += cut;
      }
    }
  });
  for (Index at = count * classes; at < std::ssize(total.data); ++at) {
    total.data[at % (count * classes)] += total.data[at];
    leaving.data[at % (count * classes)] += leaving.data[at];
  }
  std::vector<double> cuts(count);
  for (Index j = 0; j < count; ++j) {
    for (int c = 0; c < classes; ++c) cuts[j] += total[j][c] > 0 ? leaving[j][c] / total[j][c] : 1;
  }
  return cuts;
}

}  // namespace sigmapath
