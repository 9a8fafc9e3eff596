#include "solver/network.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>

#include "solver/levels.hpp"
#include "support/prefetch.hpp"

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
      prefetch(graph.target.data() + graph.start[graph.target[e]], 1);
      top = std::max<int>(top, count);
    }
  }
  return order;
}
}  // namespace

Network::Network(SparseView graph, std::span<const int> boundary, std::span<const double> diagonal,
                 const Context& context) {
  const int n = graph.rows();
  std::vector<std::int8_t> placed_neighbors(n);
  std::vector<int> seeds;
  double largest_shift = 0;
  for (int u = 0; u < n; ++u) {
    if (boundary[u] >= 0) {
      placed_neighbors[u] = -1;
      seeds.insert(seeds.end(), graph.target.begin() + graph.start[u],
                   graph.target.begin() + graph.start[u + 1]);
    } else if (!diagonal.empty() && diagonal[u] > 0) {
      seeds.push_back(u);
      largest_shift = std::max(largest_shift, diagonal[u]);
    }
  }
  if (largest_shift > 0) shift_unit = std::clamp(largest_shift, 1e-6, 1.0);

  // The levels are found on the graph itself, while the other thread orders and copies it.
  std::vector<int> node(n, -1), rows_by_level;
  std::vector<double> row_level(n, kInfinity);
  context.for_work(10.0 * static_cast<double>(graph.target.size())).each(2, [&](Index task) {
    if (task == 0) {
      row = local_order(graph, std::move(placed_neighbors), std::move(seeds), context);
      for (int i = 0; i < std::ssize(row); ++i) node[row[i]] = i;
      return copy_edges(graph, boundary, node, context);
    }
    for (int u = 0; u < n; ++u) {
      if (boundary[u] >= 0) {
        row_level[u] = 0;
      } else if (largest_shift > 0 && diagonal[u] > 0) {
        row_level[u] = std::sqrt(std::max(0.0, -std::log(diagonal[u] / shift_unit)));
      }
    }
    rows_by_level = lower_levels(graph, row_level, context);
  });
  for (int u : row) {
    level.push_back(row_level[u]);
    if (largest_shift > 0) shift.push_back(diagonal[u]);
  }
  for (int u : rows_by_level) {
    if (node[u] >= 0) by_level.push_back(node[u]);
  }
  rank_levels();
}

void Network::copy_edges(SparseView graph, std::span<const int> boundary,
                         const std::vector<int>& node, const Context& context) {
  const int n = graph.rows();
  std::vector<int> fixed_neighbors(n);
  for (int u = 0; u < n; ++u) {
    if (boundary[u] < 0) continue;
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
    const auto edges_of = [&](int later) {
      const int v = row[std::min<Index>(i + later, std::ssize(row) - 1)];
      return std::pair(graph.start[v], graph.start[v + 1] - graph.start[v]);
    };
    const auto [far, far_count] = edges_of(12);
    prefetch(graph.target.data() + far, far_count), prefetch(graph.value.data() + far, far_count);
    const auto [near, near_count] = edges_of(4);
    for (int v : graph.target.subspan(near, near_count)) {
      const int at = next[std::max(node[v], 0)];
      prefetch(links.target.data() + at, 1), prefetch(links.value.data() + at, 1);
    }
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
}

void Network::find_levels(const Context& context) {
  level.assign(size(), kInfinity);
  for (int u = 0; u < size(); ++u) {
    for (int e = anchors.start[u]; e < anchors.start[u + 1]; ++e)
      level[u] = std::min(level[u], anchors.value[e]);
  }
  by_level = lower_levels(links, level, context);
  rank_levels();
}

void Network::rank_levels() {
  rank.resize(size());
  for (int at = 0; at < size(); ++at) rank[by_level[at]] = at;
}

}  // namespace sigmapath
