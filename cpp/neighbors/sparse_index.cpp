#include "neighbors/sparse_index.hpp"

#include <numeric>
#include <unordered_set>

namespace sigmapath {
namespace {
double squared_norm(SparseView rows, int row, double unit) {
  double total = 0;
  for (int e = rows.start[row]; e < rows.start[row + 1]; ++e) {
    total += (rows.value[e] * unit) * (rows.value[e] * unit);
  }
  return total;
}

double merged_distance(SparseView a, int u, SparseView b, int v, double unit) {
  constexpr int kEnd = std::numeric_limits<int>::max();
  double total = 0;
  for (int i = a.start[u], j = b.start[v]; i < a.start[u + 1] || j < b.start[v + 1];) {
    const int left = i < a.start[u + 1] ? a.target[i] : kEnd;
    const int right = j < b.start[v + 1] ? b.target[j] : kEnd;
    const double x = left <= right ? a.value[i++] : 0, y = right <= left ? b.value[j++] : 0;
    total += ((x - y) * unit) * ((x - y) * unit);
  }
  return total;
}
}  // namespace

int SparseIndex::place(int column) const {
  const auto found = std::lower_bound(columns_.begin(), columns_.end(), column);
  return found != columns_.end() && *found == column ? static_cast<int>(found - columns_.begin())
                                                     : -1;
}

SparseIndex::SparseIndex(SparseView points, const Context& context) : points_(points) {
  std::unordered_set<int> used;
  for (Index e = 0; e < std::ssize(points.target); ++e)
    context.checkpoint(e), used.insert(points.target[e]);
  columns_.assign(used.begin(), used.end());
  std::sort(columns_.begin(), columns_.end());
  std::vector<int> places(points.target.size());
  context.ranges(std::ssize(places), 1 << 16, [&](Index begin, Index end) {
    for (Index e = begin; e < end; ++e) places[e] = place(points.target[e]);
  });

  double largest = 0;
  for (double x : points.value) largest = std::max(largest, std::abs(x));
  unit_ = unit_for(largest);
  by_column_.start.assign(columns_.size() + 1, 0);
  for (int column : places) ++by_column_.start[column + 1];
  std::partial_sum(by_column_.start.begin(), by_column_.start.end(), by_column_.start.begin());
  by_column_.target.resize(points.target.size());
  by_column_.value.resize(points.target.size());
  LargeVector<int> next = by_column_.start;
  for (int u = 0; u < points.rows(); ++u) {
    context.checkpoint(u);
    squared_norms_.push_back(squared_norm(points, u, unit_));
    for (int e = points.start[u]; e < points.start[u + 1]; ++e) {
      const int at = next[places[e]]++;
      by_column_.target[at] = u;
      by_column_.value[at] = points.value[e] * unit_;
    }
  }
}

Neighbors SparseIndex::query(SparseView queries, int k, const Exclusion& exclusion,
                             const Context& context) const {
  // The expanded square cancels, so it only filters; the survivors are measured directly.
  constexpr double kMargin = 1e-9;
  const int n = points_.rows();
  Shortlists best(queries.rows(), k);
  context.ranges(queries.rows(), 32, [&](Index begin, Index end) {
    std::vector<double> dots(n);
    for (int u = static_cast<int>(begin); u < end; ++u) {
      if (!exclusion.searches(u)) continue;
      context.checkpoint();
      std::fill(dots.begin(), dots.end(), 0.0);
      for (int e = queries.start[u]; e < queries.start[u + 1]; ++e) {
        const int column = place(queries.target[e]);
        if (column < 0) continue;
        const double x = queries.value[e] * unit_;
        for (int f = by_column_.start[column]; f < by_column_.start[column + 1]; ++f) {
          dots[by_column_.target[f]] += x * by_column_.value[f];
        }
      }
      const double norm = squared_norm(queries, u, unit_);
      double bound = kInfinity;
      for (int v = 0; v < n; ++v) {
        if ((norm + squared_norms_[v]) * (1 - kMargin) - 2 * dots[v] > bound) continue;
        if (!exclusion.admits(u, v) || !best.would_take(u, 0, v)) continue;
        best.offer(u, merged_distance(queries, u, points_, v, unit_), v);
        bound = best.bound(u);
      }
    }
  });
  return best.finish([&](double squared) { return std::sqrt(squared) / unit_; }, context);
}

}  // namespace sigmapath
