#include "solver/levels.hpp"

#include "solver/frontier.hpp"

namespace sigmapath {

std::vector<int> lower_levels(SparseView links, std::vector<double>& level,
                              const Context& context) {
  Frontier frontier(level);
  std::vector<int> by_level;
  Index reached_count = 0;
  for (int u = 0; u < links.rows(); ++u) {
    if (level[u] < kInfinity) frontier.push(u), ++reached_count;
  }
  while (std::ssize(by_level) < reached_count) {
    const auto [current, first] = frontier.pop();
    // Whatever shorter links reach shares this level and skips the heap.
    Index at = std::ssize(by_level);
    for (by_level.push_back(first); at < std::ssize(by_level); ++at) {
      context.checkpoint(at);
      const int u = by_level[at];
      for (int e = links.start[u]; e < links.start[u + 1]; ++e) {
        const int v = links.target[e];
        const double reached = std::max(current, links.value[e]);
        if (reached >= level[v]) continue;
        reached_count += level[v] == kInfinity;
        level[v] = reached;
        if (reached == current) {
          by_level.push_back(v);
        } else {
          frontier.push(v);
        }
      }
    }
  }
  return by_level;
}

}  // namespace sigmapath
