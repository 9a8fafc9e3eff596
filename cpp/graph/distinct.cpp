#include "graph/distinct.hpp"

#include <algorithm>

#include "graph/disjoint_sets.hpp"

namespace sigmapath {
namespace {
// Rows of one group have spreads within this factor of each other.
constexpr double kLikeSpread = 3;

// compare(u, v) is negative, zero or positive. It is consulted only where the rows' keys are equal.
template <class Key, class Compare>
std::vector<int> ranks(Index n, Key key, Compare compare, const Context& context) {
  LargeVector<std::pair<double, int>> order(n);
  for (int u = 0; u < n; ++u) order[u] = {key(u), u};
  Index comparisons = 0;
  const auto before = [&](const auto& a, const auto& b) {
    if (a.first != b.first) return a.first < b.first;
    context.checkpoint(comparisons++);
    return compare(a.second, b.second) < 0;
  };
  std::sort(order.begin(), order.end(), before);
  std::vector<int> rank(n);
  for (Index i = 1; i < n; ++i)
    rank[order[i].second] = rank[order[i - 1].second] + before(order[i - 1], order[i]);
  return rank;
}
}  // namespace

std::vector<int> distinct_ranks(const Points& points, const Context& context) {
  return std::visit(
      [&](const auto& x) {
        const auto compare = [&](int u, int v) {
          const auto [a, b] = std::mismatch(x[u], x[u] + x.cols, x[v]);
          return a == x[u] + x.cols ? 0 : *a < *b ? -1 : 1;
        };
        return ranks(x.rows, [&](int u) { return x[u][0]; }, compare, context);
      },
      points);
}

std::vector<int> distinct_ranks(SparseView x, const Context& context) {
  constexpr int kEnd = std::numeric_limits<int>::max();
  const auto compare = [&](int u, int v) {
    for (int i = x.start[u], j = x.start[v]; i < x.start[u + 1] || j < x.start[v + 1];) {
      const int left = i < x.start[u + 1] ? x.target[i] : kEnd;
      const int right = j < x.start[v + 1] ? x.target[j] : kEnd;
      const double a = left <= right ? x.value[i++] : 0, b = right <= left ? x.value[j++] : 0;
      if (a != b) return a < b ? -1 : 1;
    }
    return 0;
  };
  return ranks(x.rows(), [](int) { return 0.0; }, compare, context);
}

std::vector<int> tight_groups(TableView<int> index, TableView<double> distance,
                              std::span<const double> ratio, const Context& context) {
  const Index n = index.rows, k = index.cols;
  std::vector<int> inside(n);
  std::vector<double> spread(n);
  for (int u = 0; u < n; ++u) {
    for (int j = 1; j < k && index[u][j] >= 0; ++j) {
      if (distance[u][j - 1] < ratio[j - 1] * distance[u][j]) inside[u] = j;
    }
    spread[u] = inside[u] ? -1 : distance[u][k - 1];
  }
  DisjointSets groups(n);
  for (int u = 0; u < n; ++u) {
    context.checkpoint(u);
    for (int j = 0; j < (inside[u] ? inside[u] : k); ++j) {
      const int v = index[u][j];
      if (v >= 0 && (inside[u] || spread[u] <= kLikeSpread * spread[v])) groups.unite(u, v);
    }
  }
  return groups.names();
}

}  // namespace sigmapath
