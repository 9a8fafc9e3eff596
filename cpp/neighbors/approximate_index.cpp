#include "neighbors/approximate_index.hpp"

#include "neighbors/approximate_sample.hpp"
#include "neighbors/descent.hpp"

namespace sigmapath {
namespace {
// Past the second, a sum of products could overflow.
constexpr Index kFewestByteColumns = 16, kMostByteColumns = 50'000;
constexpr Index kBlock = 4096;          // queries that go through the cells together
constexpr double kDescentStart = 0.85;  // the recall from which descent may be the quicker way on

Neighbors unfilled(Index queries, int k) { return {{queries, k, -1}, {queries, k, kInfinity}}; }

}  // namespace

ApproximateIndex::ApproximateIndex(const Points& points, bool bytes, const Context& context)
    : points_(points),
      frame_(points),
      rows_(points, frame_, bytes, context),
      cells_(rows_, context) {}

// Bytes halve the products, if a few rows show that they rank neighbours well enough. Blurred rows
// need the exact index too, which only the gain on wide rows pays for.
ApproximateIndex::ApproximateIndex(const Points& points, const Context& context)
    : ApproximateIndex(
          points, dimension(points) >= kFewestByteColumns && dimension(points) <= kMostByteColumns,
          context) {
  if (!rows_.in_bytes()) return;
  const Sample trial = sample(10, 128, context);
  const double most_blurred = dimension(points) >= 128 ? kMostBlurred / 2 : 0;
  if (trial.blurred > most_blurred || trial.misranked > 0.004) *this = {points, false, context};
}

// A query's own cell comes first, which sets a tight bound early, and always finds an equal row.
Rankings ApproximateIndex::probe(const RoundedRows& source, std::span<const int> homes,
                                 std::span<const int> queries, int probes, int width,
                                 const Context& context) const {
  const Lists near = cells_.near(source, queries, probes);
  Lists own = Lists::repeated(near.size(), 0), others;
  for (Index i = 0; i < near.size(); ++i) {
    own.items[i] = homes[queries[i]];

    std::ranges::remove_copy(near[i], std::back_inserter(others.items), own.items[i]);
    others.end_list();
  }
  Rankings best(near.size(), width);
  cells_.rank(source, queries, own, best, context, kAnyRow);
  cells_.rank(source, queries, others, best, context, kAnyRow);
  std::vector<int> wanting;
  for (int i = 0; i < near.size(); ++i) {
    if (best[i].back().row() < 0) wanting.push_back(i), std::ranges::fill(best[i], Ranked());
  }
  cells_.rank_all(source, queries, wanting, best, context, kAnyRow);
  return best;
}

// Fills the rows of `result` for these queries, from the true distances to their first candidates.
template <class Candidates>
void ApproximateIndex::measure(const Points& from, std::span<const int> queries, bool skip_self,
                               Candidates candidates, Neighbors& result) const {
  const Index k = result.index.cols, size = std::ssize(queries);
  const int width = width_for(static_cast<int>(k)), measured = width - skip_self;
  std::vector<std::pair<double, int>> sorted;
  std::visit(
      [&](const auto& x, const auto& y) {
        for (Index i = 0; i < size; ++i) {
          const Index ahead = std::min(i + 2, size - 1);
          for (const Ranked& entry : candidates(ahead).first(width))
            prefetch(y[std::max(entry.row(), 0)], y.cols);
          prefetch(result.index[queries[ahead]], k), prefetch(result.distance[queries[ahead]], k);
          const int u = queries[i];
          sorted.clear();
          for (const Ranked& entry : candidates(i)) {
            const int v = entry.row();
            if (v < 0 || std::ssize(sorted) == measured) break;
            if (skip_self && v == u) continue;
            sorted.emplace_back(squared_distance(x[u], y[v], y.cols, frame_.unit()), v);
            for (Index j = std::ssize(sorted) - 1; j > 0 && sorted[j] < sorted[j - 1]; --j)
              std::swap(sorted[j], sorted[j - 1]);
          }
          for (Index j = 0; j < std::min(k, std::ssize(sorted)); ++j) {
            result.index[u][j] = sorted[j].second;
            result.distance[u][j] = std::min(std::sqrt(sorted[j].first) / frame_.unit(), 1e300);
          }
        }
      },
      from, points_);
}

Neighbors ApproximateIndex::probe_only(const Points& points, const RoundedRows& source,
                                       std::span<const int> homes, int k, int probes,
                                       Progress& progress, const Context& context) const {
  const std::vector<int> order = Lists::by_value(homes, cells_.size()).items;
  const Index n = source.size(), block = std::min(kBlock, 64 + n / context.threads());
  Neighbors result = unfilled(n, k);
  progress.stage(1, (n + block - 1) / block);
  context.ranges(n, block, [&](Index begin, Index end) {
    const auto queries = std::span(order).subspan(begin, end - begin);
    const Rankings best = probe(source, homes, queries, probes, width_for(k), context);
    measure(points, queries, &source == &rows_, [&](Index i) { return best[i]; }, result);
    progress.step();
  });
  return result;
}

// Rows of one cell have all met, so only entries from other cells are fresh.
void ApproximateIndex::probe_first(std::span<const int> queries, int probes, Rankings& best,
                                   const Context& context) const {
  const std::span<const int> homes = cells_.homes();
  const Rankings found = probe(rows_, homes, queries, probes, best.width(), context);
  for (Index i = 0; i < std::ssize(queries); ++i) {
    std::ranges::transform(found[i], best[queries[i]].begin(), [&](const Ranked& entry) {
      return Ranked(entry.gap(), entry.row(),
                    entry.row() >= 0 && homes[entry.row()] != homes[queries[i]]);
    });
  }
}

void ApproximateIndex::probe_further(std::span<const int> queries, int probes, Rankings& best,
                                     const Context& context) const {
  cells_.offer_below(
      rows_, queries, cells_.near(rows_, queries, probes), context,
      [&](int i) { return best.bound(queries[i]); },
      [&](int i, float gap, int row) { best.insert_if_new(queries[i], {gap, row, true}); });
}

std::optional<Neighbors> ApproximateIndex::probe_and_descend(Sample sample, double recall,
                                                             Effort effort, double budget,
                                                             Progress& progress,
                                                             const Context& context) const {
  const Index n = rows_.size();
  const std::vector<int>& order = cells_.members().items;
  const auto in_blocks = [&](std::span<const int> rows, double share, auto work) {
    progress.stage(share, (std::ssize(rows) + kBlock - 1) / kBlock);
    context.ranges(std::ssize(rows), kBlock, [&](Index begin, Index end) {
      work(rows.subspan(begin, end - begin));
      progress.step();
    });
  };
  Rankings best(n, descent_width(sample.k));
  in_blocks(order, 0.4, [&](auto queries) { probe_first(queries, effort.probes, best, context); });
  for (;;) {
    Recall now = sample.strike_out(best);
    // Descent goes on while a round finds a fair part of what is missing.
    for (double missing = 2; now.safe() < recall && 1 - now.mean() < 0.7 * missing;) {
      missing = 1 - now.mean();
      descend(rows_, order, best, progress, context);
      now = sample.strike_out(best);
    }
    if (now.safe() >= recall) break;
    // Most misses belong to the few rows whose neighbours lie far off, so only those probe on.
    const float least = sample.reach_of_most_misses(best);
    std::vector<int> rows;
    std::ranges::copy_if(order, std::back_inserter(rows),
                         [&](int u) { return best[u][sample.k].gap() >= least; });
    effort = least_effort(sample, recall, 2.5 * effort.cost, {effort.probes * 3 / 2}, context);
    // By now most of the cost is spent, so going on is worth more than a fresh start would be.
    if (effort.cost * static_cast<double>(rows.size()) > 2 * budget * static_cast<double>(n))
      return std::nullopt;
    in_blocks(rows, 0.4,
              [&](auto queries) { probe_further(queries, effort.probes, best, context); });
  }
  Neighbors result = unfilled(n, sample.k);
  in_blocks(order, 1, [&](auto queries) {
    measure(points_, queries, true, [&](Index i) { return best[queries[i]]; }, result);
  });
  return result;
}

std::optional<Neighbors> ApproximateIndex::nearest(int k, double recall, Progress& progress,
                                                   const Context& context) const {
  const Sample truth = sample(k, context);
  recall += truth.misranked;
  if (truth.blurred > kMostBlurred || recall >= 1) return std::nullopt;

  const double budget = kExactCost * static_cast<double>(rows_.size());
  // A round compares pairs in a ranking one at a time, which costs most on narrow rows.
  const double pairs = std::pow(descent_width(k), 2);
  const double descent = pairs * (16 + 800.0 / static_cast<double>(8 + rows_.pair_count()));
  const Effort start = least_effort(truth, kDescentStart, budget, {}, context);
  // Descent is a gamble, so it must promise a clear gain.
  const double with_descent = start.cost + descent;
  const bool may_descend = 2 * with_descent <= budget;
  const double limit = may_descend ? with_descent : probe_budget();
  const Effort full = least_effort(truth, recall, limit, start, context);
  if (full.cost <= limit)
    return probe_only(points_, rows_, cells_.homes(), k, full.probes, progress, context);
  if (!may_descend) return std::nullopt;
  return probe_and_descend(truth, recall, least_effort(truth, recall, descent, start, context),
                           budget, progress, context);
}

Neighbors ApproximateIndex::query(const Points& queries, int k, int probes,
                                  const Context& context) const {
  const RoundedRows source(queries, frame_, rows_.in_bytes(), context);
  Progress silent;
  return probe_only(queries, source, cells_.locate(source, context), k, probes, silent, context);
}

std::vector<double> ApproximateIndex::resolution(const Points& queries,
                                                 const Context& context) const {
  std::optional<RoundedRows> rounded;
  const RoundedRows& source =
      same(queries, points_) ? rows_ : rounded.emplace(queries, frame_, rows_.in_bytes(), context);
  std::vector<double> result(source.size());
  for (Index i = 0; i < source.size(); ++i) {
    const double norm = std::sqrt(2.0 * source.scale(i).half_norm);
    // A row that the frame cut off may be anywhere.
    result[i] = norm < 0.99 * Frame::kLargest
                    ? (source.blur(i) + 1e-13) / frame_.unit() / frame_.zoom()
                    : kInfinity;
  }
  return result;
}

}  // namespace sigmapath
