#include "neighbors/approximate_sample.hpp"

namespace sigmapath {

ApproximateIndex::Sample ApproximateIndex::sample(int k, const Context& context) const {
  return sample(k, std::clamp<Index>(rows_.size() / (256 * 128), 3, 8) * 128, context);
}

ApproximateIndex::Sample ApproximateIndex::sample(int k, Index size, const Context& context) const {
  const Index n = rows_.size(), width = width_for(k);
  Sample result{k, {}, Rankings(size, width_for(k) + 8)};
  // From late in the sequence, whose start seeded the cells.
  for (Index i = 0; i < size; ++i) result.rows.push_back(static_cast<int>(scattered(n + i, n)));
  std::atomic<Index> blurred = 0, misranked = 0;
  context.ranges(size, 64 * (1 + size / (64 * context.threads()) / 2), [&](Index begin, Index end) {
    const std::vector<int> all = numbers_below(end);
    cells_.rank_all(rows_, result.rows, std::span(all).subspan(begin), result.truth, context,
                    kAnyRow);
    for (Index i = begin; i < end; ++i) {
      const int u = result.rows[i];
      if (2 * result.truth[i][k].gap() < rows_.blur(u) * rows_.blur(u)) {
        ++blurred;
        continue;
      }
      std::vector<std::pair<double, Index>> by_distance;
      for (const Ranked& entry : result.truth[i]) {
        by_distance.emplace_back(squared_distance(points_, u, points_, entry.row(), frame_.unit()),
                                 std::ssize(by_distance));
      }
      std::ranges::sort(by_distance);
      for (int j = 0; j <= k; ++j) misranked += by_distance[j].second >= width;
    }
  });
  result.blurred = static_cast<double>(blurred) / static_cast<double>(size);
  result.misranked = static_cast<double>(misranked) / static_cast<double>(size * k);
  return result;
}

Recall ApproximateIndex::Sample::strike_out(const Rankings& best) {
  Recall found;
  for (Index i = 0; i < std::ssize(rows); ++i) {
    const auto listed = best[rows[i]];
    const bool complete = listed[k].gap() <= truth[i][k].gap();
    int missed = 0;
    for (Ranked& entry : truth[i].first(k + 1)) {
      if (complete || std::ranges::count(listed, entry.row(), &Ranked::row)) entry = {entry.gap()};
      missed += entry.row() >= 0;
    }
    found.add(1 - static_cast<double>(missed) / k);
  }
  return found;
}

float ApproximateIndex::Sample::reach_of_most_misses(const Rankings& best) const {
  std::vector<float> reaches;
  for (Index i = 0; i < std::ssize(rows); ++i) {
    for (const Ranked& entry : truth[i].first(k + 1)) {
      if (entry.row() >= 0) reaches.push_back(best[rows[i]][k].gap());
    }
  }
  std::ranges::sort(reaches);
  return reaches.empty() ? 0 : reaches[reaches.size() / 10];
}

// The fewest probes past `from` that reach the recall on the sample, unless the budget ends first.
ApproximateIndex::Effort ApproximateIndex::least_effort(const Sample& sample, double recall,
                                                        double budget, Effort from,
                                                        const Context& context) const {
  const Index size = std::ssize(sample.rows);
  std::vector<int> probed_by(cells_.size());
  while (from.cost <= budget && (!from.recall.rows || from.recall.safe() < recall)) {
    context.checkpoint();
    from = {from.probes + 1 + from.probes / 12};
    const Lists visits = cells_.near(rows_, sample.rows, from.probes);
    std::ranges::fill(probed_by, -1);
    for (int i = 0; i < size; ++i) {
      probed_by[cells_.homes()[sample.rows[i]]] = i;
      for (int cell : visits[i])
        probed_by[cell] = i, from.cost += kTile * cells_.bins().tiles(cell);
      int missed = 0;
      for (const Ranked& entry : sample.truth[i].first(sample.k + 1))
        missed += entry.row() >= 0 && probed_by[cells_.homes()[entry.row()]] != i;
      from.recall.add(1 - static_cast<double>(missed) / sample.k);
    }
    from.cost = from.cost / size + cells_.centres_met(from.probes);
    if (from.probes > 2 * cells_.size()) from.cost = kInfinity;
  }
  return from;
}

double ApproximateIndex::probe_budget() const {
  return (rows_.in_bytes() ? kMostByteCost : kExactCost) * static_cast<double>(rows_.size());
}

int ApproximateIndex::probes_for(int k, double recall, const Context& context) const {
  const Sample truth = sample(k, context);
  if (truth.blurred > kMostBlurred) return 0;
  const double budget = probe_budget();
  const Effort effort = least_effort(truth, recall + truth.misranked, budget, {}, context);
  return effort.cost <= budget ? effort.probes : 0;
}

}  // namespace sigmapath
