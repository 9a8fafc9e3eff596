#include "graph/spread_out.hpp"

#include <queue>

namespace sigmapath {

std::vector<int> spread_out(SparseView graph, std::span<const double> worth,
                            std::span<const int> taken, int picks, const Context& context) {
  using Entry = std::pair<double, int>;
  constexpr double kUnreached = 1e250;
  std::vector<double> far(graph.rows(), kUnreached);
  std::vector<bool> used(graph.rows());
  Index steps = 0;
  // Dijkstra's search, which stops wherever an earlier point is nearer.
  const auto take = [&](std::span<const int> points) {
    std::priority_queue<Entry, std::vector<Entry>, std::greater<>> frontier;
    for (int u : points) used[u] = true, frontier.emplace(far[u] = 0, u);
    while (!frontier.empty()) {
      context.checkpoint(steps++);
      const auto [path, u] = frontier.top();
      frontier.pop();
      for (int e = graph.start[u]; path == far[u] && e < graph.start[u + 1]; ++e) {
        const double longer = path + graph.value[e] * graph.value[e];
        if (longer < far[graph.target[e]])
          frontier.emplace(far[graph.target[e]] = longer, graph.target[e]);
      }
    }
  };
  take(taken);

  // Merits only fall, so a stale entry is put back when it reaches the top.
  std::vector<Entry> entries;
  for (int u = 0; u < graph.rows(); ++u) {
    if (!used[u] && worth[u] >= 0) entries.emplace_back(worth[u] * far[u], u);
  }
  std::priority_queue merits(std::less<Entry>(), std::move(entries));
  std::vector<int> picked;
  while (std::ssize(picked) < picks && !merits.empty()) {
    const auto [merit, u] = merits.top();
    merits.pop();
    if (worth[u] * far[u] < merit) {
      merits.emplace(worth[u] * far[u], u);
    } else {
      picked.push_back(u);
      take(std::span(picked).last(1));
    }
  }
  return picked;
}

}  // namespace sigmapath
