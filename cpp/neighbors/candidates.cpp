#include "neighbors/candidates.hpp"

namespace sigmapath {
namespace {
// Up to as many of the points that list each point as it has candidates itself.
Table<int> listed_by(TableView<int> candidates, const Context& context) {
  Table<int> result(candidates.rows, candidates.cols, -1);
  std::vector<int> filled(candidates.rows);
  for (int u = 0; u < candidates.rows; ++u) {
    context.checkpoint(u);
    for (int v : std::span(candidates[u], candidates.cols)) {
      if (v >= 0 && filled[v] < candidates.cols) result[v][filled[v]++] = u;
    }
  }
  return result;
}
}  // namespace

Neighbors rank_candidates(const Points& points, TableView<int> candidates, int k,
                          const Context& context) {
  const double unit = unit_for(largest_size(points));
  const Table<int> reverse = listed_by(candidates, context);
  Shortlists best(candidates.rows, k);
  context.ranges(candidates.rows, 1 + (1 << 16) / (candidates.cols * candidates.cols),
                 [&](Index begin, Index end) {
                   std::vector<int> near;
                   for (Index u = begin; u < end; ++u) {
                     near.assign(candidates[u], candidates[u] + candidates.cols);
                     near.insert(near.end(), reverse[u], reverse[u] + reverse.cols);
                     for (Index i = 0; i < 2 * candidates.cols; ++i) {
                       if (const int v = near[i]; v >= 0)
                         near.insert(near.end(), candidates[v], candidates[v] + candidates.cols);
                     }
                     std::sort(near.begin(), near.end());
                     near.erase(std::unique(near.begin(), near.end()), near.end());
                     for (int v : near) {
                       if (v >= 0 && v != u)
                         best.offer(u, squared_distance(points, u, points, v, unit), v);
                     }
                   }
                 });
  return best.finish([&](double squared) { return std::sqrt(squared) / unit; }, context);
}

}  // namespace sigmapath
