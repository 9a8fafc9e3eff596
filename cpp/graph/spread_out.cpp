#include "graph/spread_out.hpp"

#include <algorithm>
#include <queue>

namespace sigmapath {
namespace {

using Entry = std::pair<double, int>;
constexpr double kUnreached = 1e250;

// Each point's nearest source, and its path length from there.
struct Cells {
  explicit Cells(SparseView graph)
      : graph(graph), far(graph.rows(), kUnreached), source(graph.rows(), -1) {}

  double length(int edge) const { return graph.value[edge] * graph.value[edge]; }

  // Dijkstra's search, which stops wherever an earlier source is nearer.
  void add(std::span<const int> sources, const Context& context) {
    std::priority_queue<Entry, std::vector<Entry>, std::greater<>> frontier;
    for (int u : sources) source[u] = u, frontier.emplace(far[u] = 0, u);
    while (!frontier.empty()) {
      context.checkpoint(steps++);
      const auto [path, u] = frontier.top();
      frontier.pop();
      for (int e = graph.start[u]; path == far[u] && e < graph.start[u + 1]; ++e) {
        const int v = graph.target[e];
        if (path + length(e) >= far[v]) continue;
        source[v] = source[u];
        frontier.emplace(far[v] = path + length(e), v);
      }
    }
  }

  SparseView graph;
  std::vector<double> far;
  std::vector<int> source;
  Index steps = 0;
};

}  // namespace

std::vector<int> spread_out(SparseView graph, std::span<const double> worth,
                            std::span<const int> taken, int picks, const Context& context) {
  Cells cells(graph);
  cells.add(taken, context);

  // Merits only fall, so a stale entry is put back when it reaches the top.
  std::vector<Entry> entries;
  for (int u = 0; u < graph.rows(); ++u) {
    if (cells.source[u] != u && worth[u] >= 0) entries.emplace_back(worth[u] * cells.far[u], u);
  }
  std::priority_queue merits(std::less<Entry>(), std::move(entries));
  std::vector<int> picked;
  while (std::ssize(picked) < picks && !merits.empty()) {
    const auto [merit, u] = merits.top();
    merits.pop();
    if (worth[u] * cells.far[u] < merit) {
      merits.emplace(worth[u] * cells.far[u], u);
    } else {
      picked.push_back(u);
      cells.add(std::span(picked).last(1), context);
    }
  }
  return picked;
}

std::vector<double> distances_to_others(SparseView graph, std::span<const int> sources,
                                        const Context& context) {
  Cells cells(graph);
  cells.add(sources, context);
  std::vector<double> result = cells.far;
  for (int u : sources) result[u] = kUnreached;
  // The path from a source to the next one leaves its cell by some edge.
  for (int u = 0; u < graph.rows(); ++u) {
    context.checkpoint(u);
    const int own = cells.source[u];
    for (int e = graph.start[u]; own >= 0 && e < graph.start[u + 1]; ++e) {
      const int v = graph.target[e];
      if (cells.source[v] != own)
        result[own] = std::min(result[own], cells.far[u] + cells.length(e) + cells.far[v]);
    }
  }
  return result;
}

}  // namespace sigmapath
