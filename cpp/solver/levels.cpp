#include "solver/levels.hpp"

#include "solver/frontier.hpp"
#include "support/prefetch.hpp"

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
      const int u = by_level[at], soon = by_level[std::min(at + 4, std::ssize(by_level) - 1)];
      const int size = links.start[soon + 1] - links.start[soon];
      prefetch(links.target.data() + links.start[soon], size),
          prefetch(links.value.data() + links.start[soon], size);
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
