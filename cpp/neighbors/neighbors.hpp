// The result of every neighbour search, and the one tie rule: by distance, then by index.
#pragma once

#include <algorithm>
#include <cmath>
#include <utility>

#include "support/arrays.hpp"
#include "support/prefetch.hpp"

namespace sigmapath {

// Nearest first. A row with too few candidates ends in index -1 at infinite distance.
struct Neighbors {
  Table<int> index;
  Table<double> distance;
};

// Restricts a search of a set against itself. Without groups a point only skips itself.
struct Exclusion {
  bool searches(int query) const { return group.empty() || group[query] != resting_group; }
  bool admits(int query, int point) const {
    return group.empty() ? !skip_self || query != point : group[query] != group[point];
  }

  bool skip_self = false;
  std::span<const int> group = {};  // neighbours must lie in another group
  int resting_group = -1;           // its members do not search
};

// The k best candidates so far of each query. Threads may fill different queries at once.
class Shortlists {
 public:
  Shortlists(Index queries, int k) : best_(queries, k, {kInfinity, -1}), filled_(queries) {}

  EIGEN_ALWAYS_INLINE void prefetch(Index query) const {
    sigmapath::prefetch(best_[query], best_.cols), sigmapath::prefetch(&filled_[query], 1);
  }
  // No candidate with a larger key can enter.
  double bound(Index query) const { return best_[query][best_.cols - 1].first; }
  bool would_take(Index query, double key, int point) const {
    return filled_[query] < best_.cols || Entry{key, point} < best_[query][best_.cols - 1];
  }

  bool offer(Index query, double key, int point) {
    if (!would_take(query, key, point)) return false;
    const Entry entry{key, point};
    Entry* row = best_[query];
    int& filled = filled_[query];
    if (filled < best_.cols) {
      row[filled++] = entry;
      if (filled == best_.cols) std::sort(row, row + filled);
      return true;
    }
    Index slot = best_.cols - 1;
    for (; slot > 0 && entry < row[slot - 1]; --slot) row[slot] = row[slot - 1];
    row[slot] = entry;
    return true;
  }

  // `to_distance` maps a key, such as a squared distance, to a distance.
  template <class Convert>
  Neighbors finish(Convert to_distance, const Context& context) {
    Neighbors result{{best_.rows, best_.cols}, {best_.rows, best_.cols}};
    context.ranges(best_.rows, 1 + (1 << 17) / best_.cols, [&](Index begin, Index end) {
      for (Index query = begin; query < end; ++query) {
        Entry* row = best_[query];
        if (filled_[query] < best_.cols) std::sort(row, row + filled_[query]);
        for (Index j = 0; j < best_.cols; ++j) {
          result.index[query][j] = row[j].second;
          // The square can overflow for a query far outside the data.
          result.distance[query][j] =
              row[j].second < 0 ? kInfinity : std::min(to_distance(row[j].first), 1e300);
        }
      }
    });
    return result;
  }

 private:
  using Entry = std::pair<double, int>;
  Table<Entry> best_;
  std::vector<int> filled_;
};

// A power of two that brings `largest` near 1, so squares neither overflow nor vanish.
inline double unit_for(double largest) {
  return largest > 0 ? std::ldexp(1.0, -std::max(std::ilogb(largest), -1000)) : 1.0;
}

}  // namespace sigmapath
