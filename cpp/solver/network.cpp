#include "solver/network.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>

#include "solver/frontier.hpp"

namespace sigmapath {
namespace {
// The free points that the seeds reach, by maximum adjacency search: next comes the point with
// the most placed neighbours. Neighbours end up close in memory, which large solves depend on.
std::vector<int> local_order(SparseView graph, std::vector<std::int8_t> placed_neighbors,
                             std::vector<int> seeds, const Context& context) {
  constexpr int kMost = 31;
  std::array<std::vector<int>, kMost + 1> waiting{std::move(seeds)};
  std::vector<int> order;
  for (int top = 0; top >= 0;) {
    if (waiting[top].empty()) {
      --top;
      continue;
    }
    const int u = waiting[top].back();
    waiting[top].pop_back();
    if (placed_neighbors[u] < 0) continue;
    placed_neighbors[u] = -1;
    context.checkpoint(std::ssize(order));
    order.push_back(u);
    for (int e = graph.start[u]; e < graph.start[u + 1]; ++e) {
      std::int8_t& count = placed_neighbors[graph.target[e]];
      if (count < 0 || count == kMost) continue;
      waiting[++count].push_back(graph.target[e]);
      top = std::max<int>(top, count);
    }
  }
  return order;
}
}  // namespace

Network::Network(SparseView graph, std::span<const int> boundary, std::span<const double> diagonal,
                 const Context& context) {
  const int n = graph.rows();
  const auto is_fixed = [&](int u) { return boundary[u] >= 0; };
  std::vector<std::int8_t> placed_neighbors(n);
  std::vector<int> seeds;
  for (int u = 0; u < n; ++u) {
    if (is_fixed(u)) {
      placed_neighbors[u] = -1;
      seeds.insert(seeds.end(), graph.target.begin() + graph.start[u],
                   graph.target.begin() + graph.start[u + 1]);
    } else if (!diagonal.empty() && diagonal[u] > 0) {
      seeds.push_back(u);
    }
  }
  row = local_order(graph, std::move(placed_neighbors), std::move(seeds), context);
  if (!diagonal.empty() && !row.empty()) {
    for (int u : row) shift.push_back(diagonal[u]);
    if (const double largest = *std::max_element(shift.begin(), shift.end()); largest > 0)
      shift_unit = std::clamp(largest, 1e-6, 1.0);
  }

  std::vector<int> node(n, -1);
  for (int i = 0; i < std::ssize(row); ++i) node[row[i]] = i;
  std::vector<int> fixed_neighbors(n);
  for (int u = 0; u < n; ++u) {
    if (!is_fixed(u)) continue;
    for (int e = graph.start[u]; e < graph.start[u + 1]; ++e) ++fixed_neighbors[graph.target[e]];
  }
  for (int u : row) {
    links.start.push_back(links.start.back() + graph.start[u + 1] - graph.start[u] -
                          fixed_neighbors[u]);
  }
  links.target.resize(links.start.back());
  links.value.resize(links.start.back());
  // Writing each link into the other end's row leaves the rows sorted.
  LargeVector<int> next = links.start;
  for (int i = 0; i < std::ssize(row); ++i) {
    context.checkpoint(i);
    const int u = row[i];
    for (int e = graph.start[u]; e < graph.start[u + 1]; ++e) {
      const int v = graph.target[e];
      if (node[v] < 0) {
        anchors.add(boundary[v], graph.value[e]);
      } else {
        const int at = next[node[v]]++;
        links.target[at] = i;
        links.value[at] = graph.value[e];
      }
    }
    anchors.end_row();
  }
  find_levels(context);
}

void Network::find_levels(const Context& context) {
  Frontier frontier(level);
  level.assign(size(), kInfinity);
  by_level.clear();
  for (int u = 0; u < size(); ++u) {
    for (int e = anchors.start[u]; e < anchors.start[u + 1]; ++e) {
      level[u] = std::min(level[u], anchors.value[e]);
    }
    if (!shift.empty() && shift[u] > 0) {
      const double depth = std::max(0.0, -std::log(shift[u] / shift_unit));
      level[u] = std::min(level[u], std::sqrt(depth));
    }
    if (level[u] < kInfinity) frontier.push(u);
  }
  while (std::ssize(by_level) < size()) {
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
        level[v] = reached;
        if (reached == current) {
          by_level.push_back(v);
        } else {
          frontier.push(v);
        }
      }
    }
  }
  rank.resize(size());
  for (int at = 0; at < size(); ++at) rank[by_level[at]] = at;
}

}  // namespace sigmapath
