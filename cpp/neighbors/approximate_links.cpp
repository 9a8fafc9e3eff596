#include "neighbors/approximate_index.hpp"

namespace sigmapath {
namespace {
constexpr Index kBlock = 4096, kBatch = 64;
constexpr int kProbes = 32, kLargestProbed = 1024, kCrossings = 3;
}  // namespace

// Every row of a small group probes the cells around it. Those of a large group would meet only
// each other, so one row looks through all the cells, the group's nearest row to what it found
// takes over, and so on.
Neighbors ApproximateIndex::nearest_outside(const Exclusion& exclusion,
                                            const Context& context) const {
  const Index n = rows_.size();
  const Lists groups = Lists::by_value(exclusion.group, n);
  Neighbors result{{n, 1, -1}, {n, 1, kInfinity}};
  const auto search = [&](const std::vector<int>& rows, Index grain, auto rank) {
    context.ranges(std::ssize(rows), grain, [&](Index begin, Index end) {
      const auto queries = std::span(rows).subspan(begin, end - begin);
      Rankings best(end - begin, 1);
      rank(queries, best, [&](int i, int row) { return exclusion.admits(queries[i], row); });
      for (Index i = 0; i < end - begin; ++i) {
        const int u = queries[i], v = result.index[u][0] = best[i][0].row();
        if (v >= 0)
          result.distance[u][0] =
              std::sqrt(squared_distance(points_, u, points_, v, frame_.unit())) / frame_.unit();
      }
    });
  };

  std::vector<int> rows;
  for (int u : cells_.members().items) {
    if (exclusion.searches(u) && groups[exclusion.group[u]].size() <= kLargestProbed)
      rows.push_back(u);
  }
  search(rows, kBlock, [&](auto queries, Rankings& best, auto admits) {
    cells_.rank(rows_, queries, cells_.near(rows_, queries, kProbes), best, context, admits);
  });

  rows.clear();
  for (Index group = 0; group < n; ++group) {
    const auto members = groups[group];
    if (!members.empty() && exclusion.searches(members[0]) &&
        std::ranges::none_of(members, [&](int u) { return result.index[u][0] >= 0; }))
      rows.push_back(members[0]);
  }
  for (int crossing = 0; crossing < kCrossings; ++crossing) {
    context.each(crossing ? std::ssize(rows) : 0, [&](Index i) {
      const int across = result.index[rows[i]][0];
      if (across < 0) return;
      const auto members = groups[exclusion.group[rows[i]]];
      std::vector<float> gaps(members.size());
      rows_.gaps(across, members, gaps.data());
      rows[i] = members[std::ranges::min_element(gaps) - gaps.begin()];
    });
    search(rows, kBatch, [&](auto queries, Rankings& best, auto admits) {
      cells_.rank_all(rows_, queries, numbers_below(std::ssize(queries)), best, context, admits);
    });
  }
  return result;
}

}  // namespace sigmapath
