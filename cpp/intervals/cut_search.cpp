#include <cmath>

#include "graph/weights.hpp"
#include "intervals/search.hpp"

namespace sigmapath {
namespace {
constexpr double kUnprovenWidth = 1e-3, kEdgeTolerance = 4e-8, kWidestPart = 0.25;

struct Change {
  double at;
  int column;
  Side side;  // from here on
};

// Finds where one class's cut changes.
class CutSearch {
 public:
  CutSearch(const Network& network, int column, const Context& context)
      : network_(network), column_(column), context_(context), adverse_(network) {}

  Side cut(double at) {
    ++solves;
    return isolate(network_, column_, std::exp(at), context_);
  }

  void search(double low, const Side& at_low, double high, const Side& at_high) {
    double split = (low + high) / 2;
    if (at_low == at_high) {
      if (high - low < kUnprovenWidth || holds_between(at_low, low, high)) return;
    } else if (high - low < kEdgeTolerance) {
      return changes.push_back({split, column_, at_high});
    } else if (high - low < 2 * kUnprovenWidth) {
      // If nothing else intervenes, the cut changes where the two weigh the same. Try just before
      // that point, and then just after it.
      const double tie = crossing(low, at_low, high, at_high), margin = 0.4 * kEdgeTolerance;
      const double beside = tie - margin > low + margin / 2 ? tie - margin : tie + margin;
      if (beside > low + margin / 2 && beside < high - margin / 2) split = beside;
    }
    const Side at_split = cut(split);
    search(low, at_low, split, at_split);
    search(split, at_split, high, at_high);
  }

  std::vector<Change> changes;
  Index solves = 0;

 private:
  // Calls visit(length, is cut, the same edge's length in `adverse_`). Links come twice, once
  // from each end.
  template <class Visit>
  void for_each_edge(const Side& side, Visit visit, int anchor_visits = 1) {
    const Sparse &links = network_.links, &anchors = network_.anchors;
    for (int u = 0; u < network_.size(); ++u) {
      for (int e = links.start[u]; e < links.start[u + 1]; ++e) {
        visit(links.value[e], side[u] != side[links.target[e]], adverse_.links.value[e]);
      }
      for (int e = anchors.start[u]; e < anchors.start[u + 1]; ++e) {
        for (int end = 0; end < anchor_visits; ++end)
          visit(anchors.value[e], side[u] != (anchors.target[e] == column_),
                adverse_.anchors.value[e]);
      }
    }
  }

  // Where two cuts weigh the same, or NaN if rounding hides it.
  double crossing(double low, const Side& first, double high, const Side& second) {
    std::vector<std::uint8_t> in_first;
    for_each_edge(first, [&](double, bool is_cut, double&) { in_first.push_back(is_cut); }, 2);
    std::vector<std::pair<double, double>> terms;  // a length, and a sign
    Index edge = 0;
    for_each_edge(
        second,
        [&](double length, bool is_cut, double&) {
          if (in_first[edge++] != is_cut) terms.emplace_back(length, is_cut ? 1 : -1);
        },
        2);
    if (terms.empty()) return std::nan("");
    const double shortest = std::min_element(terms.begin(), terms.end())->first;
    const auto first_is_lighter = [&](double at) {
      double excess = 0;
      for (const auto& [length, sign] : terms)
        excess += sign * std::exp(-exponent(length, shortest, std::exp(at)));
      return excess > 0;
    };
    if (!first_is_lighter(low) || first_is_lighter(high)) return std::nan("");
    while (high - low > kEdgeTolerance / 32) {
      const double middle = (low + high) / 2;
      (first_is_lighter(middle) ? low : high) = middle;
    }
    return low;
  }

  // Each weight, over that of the shortest cut edge, is convex in 1 / sigma^2. Raise the cut
  // edges to their chords and lower the others to a tangent: any rival cut's excess is then
  // bounded below by a line. If the cut is still the minimum at both ends, it is so throughout.
  bool holds_between(const Side& side, double low, double high) {
    double reference = kInfinity;
    for_each_edge(side, [&](double length, bool is_cut, double&) {
      if (is_cut) reference = std::min(reference, length);
    });
    if (reference == kInfinity) return true;
    const double wide = std::exp(high), narrow = std::exp(low);
    for (const double end : {0.0, 1.0}) {
      double least = kInfinity;
      for_each_edge(side, [&](double length, bool is_cut, double& adverse) {
        const double base = exponent(length, reference, wide),
                     rate = exponent(length, reference, narrow) - base;
        // The tangent touches at the middle, or nearer the light end so that it stays positive.
        const double offset = 0.5 / std::max(1.0, std::abs(rate));
        const double touch = is_cut ? end : rate > 0 ? 1 - offset : offset;
        adverse = base + rate * touch - std::log1p(std::max(-0.5, rate * (touch - end)));
        least = std::min(least, adverse);
      });
      for_each_edge(side,
                    [&](double, bool, double& adverse) { adverse = std::sqrt(adverse - least); });
      adverse_.find_levels(context_);
      ++solves;
      if (isolate(adverse_, column_, 1, context_) != side) return false;
    }
    return true;
  }

  const Network& network_;
  int column_;
  Context context_;
  Network adverse_;
};
}  // namespace

Trace trace_flips(const Mincut& labeler, double low, double high, const Context& context) {
  const auto parts = static_cast<Index>(std::max(1.0, std::ceil((high - low) / kWidestPart)));
  const auto bound = [&](Index i) {
    return i == parts ? high
                      : low + (high - low) * static_cast<double>(i) / static_cast<double>(parts);
  };
  const Index cuts = labeler.classes() - labeler.first_cut();
  const Network& network = labeler.network(context);
  std::vector<std::vector<Change>> found(parts * cuts);
  std::vector<Side> sides(labeler.classes(), Side(labeler.rows()));
  const auto take = [&](int column, const Side& side) {
    for (int i = 0; i < network.size(); ++i) sides[column][network.row[i]] = side[i];
  };
  std::atomic<Index> solves = 0;
  context.each(parts * cuts, [&](Index task) {
    const int column = labeler.first_cut() + static_cast<int>(task / parts);
    CutSearch search(network, column, context.serial());
    const double begin = bound(task % parts), end = bound(task % parts + 1);
    const Side at_begin = search.cut(begin);
    if (task % parts == 0) take(column, at_begin);
    search.search(begin, at_begin, end, search.cut(end));
    found[task] = std::move(search.changes);
    solves += search.solves;
  });
  std::vector<Change> changes;
  for (auto& part : found) std::move(part.begin(), part.end(), std::back_inserter(changes));
  std::stable_sort(changes.begin(), changes.end(),
                   [](const Change& a, const Change& b) { return a.at < b.at; });

  const auto predict = [&] {
    const std::vector<int> classes = labeler.classes_from(sides, context);
    std::vector<int> open;
    for (int u : labeler.open_rows()) open.push_back(classes[u]);
    return open;
  };
  const std::vector<int> first = predict();
  Trace trace{low, high, first, first, {}, solves, kEdgeTolerance};
  for (const Change& change : changes) {
    take(change.column, change.side);
    trace.move_to(change.at, predict());
  }
  return trace;
}

}  // namespace sigmapath
