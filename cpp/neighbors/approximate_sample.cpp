#include "neighbors/approximate_sample.hpp"

namespace sigmapath {

ApproximateIndex::Sample ApproximateIndex::sample(int k, const Context& context) const {
  constexpr Index kBatch = 128;
  const Index n = rows_.size(), size = std::clamp<Index>(n / 256 / kBatch, 3, 8) * kBatch;
  Sample result{k, {}, Rankings(size, k + 1)};
  // From late in the sequence, whose start seeded the cells.
  for (Index i = 0; i < size; ++i) result.rows.push_back(static_cast<int>(scattered(n + i, n)));
  context.ranges(size, kBatch, [&](Index begin, Index end) {
    const std::vector<int> all = numbers_below(end);
    cells_.rank_all(rows_, result.rows, std::span(all).subspan(begin), result.truth, context,
                    kAnyRow);
  });
  Index blurred = 0;
  for (Index i = 0; i < size; ++i)
    blurred += result.truth.bound(i) < kBlur * kBlur * rows_.scale(result.rows[i]).half_norm;
  result.blurred = 4 * blurred > size;
  return result;
}

// The fewest probes past `from` that reach the recall on the sample, unless the budget ends first.
ApproximateIndex::Effort ApproximateIndex::least_effort(const Sample& sample, double recall,
                                                        double budget, Effort from,
                                                        const Context& context) const {
  const Index size = std::ssize(sample.rows);
  std::vector<int> probed_by(cells_.size());
  while (from.cost <= budget && (!from.recall.rows || from.recall.safe() < recall)) {
    context.checkpoint();
    from = {from.probes + 1 + from.probes / 6};
    const Lists visits = cells_.near(rows_, sample.rows, from.probes);
    std::ranges::fill(probed_by, -1);
    for (int i = 0; i < size; ++i) {
      probed_by[cells_.homes()[sample.rows[i]]] = i;
      for (int cell : visits[i])
        probed_by[cell] = i, from.cost += kTile * cells_.bins().tiles(cell);
      int missed = 0;
      for (const Ranked& entry : sample.truth[i])
        missed += entry.row() >= 0 && probed_by[cells_.homes()[entry.row()]] != i;
      from.recall.add(1 - static_cast<double>(missed) / sample.k);
    }
    from.cost = from.cost / size + cells_.centres_met(from.probes);
    if (from.probes > cells_.size()) from.cost = kInfinity;
  }
  return from;
}

int ApproximateIndex::probes_for(int k, double recall, const Context& context) const {
  const Sample truth = sample(k, context);
  if (truth.blurred) return 0;
  const double budget = kExactCost * static_cast<double>(rows_.size());
  const Effort effort = least_effort(truth, recall, budget, {}, context);
  return effort.cost <= budget ? effort.probes : 0;
}

}  // namespace sigmapath
