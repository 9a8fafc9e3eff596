#include <cmath>

#include "graph/weights.hpp"
#include "intervals/search.hpp"

namespace sigmapath {
namespace {
constexpr double kUnprovenWidth = 1e-3, kEdgeTolerance = 4e-8, kWidestPart = 0.25;
constexpr int kMostProofs = 6;  // on one range, each with more nodes left open

struct Change {
  double at;
  int column;
  Side side;  // from here on
};

// What is known of a node's side throughout a range of sigma.
enum Place : std::uint8_t { kOutside, kOpen, kInside };

// The open nodes, or else the others. A link between places becomes an anchor at each end: to the
// column if the other end is further inside. `row` gives each node's number in `network`.
Network restricted(const Network& network, const std::vector<Place>& place, bool open, int column) {
  std::vector<int> renumbered(place.size());
  for (int u = 0, count = 0; u < network.size(); ++u)
    renumbered[u] = (count += (place[u] == kOpen) == open) - 1;
  const Sparse &links = network.links, &anchors = network.anchors;
  Network part;
  for (int u = 0; u < network.size(); ++u) {
    if ((place[u] == kOpen) != open) continue;
    for (int e = anchors.start[u]; e < anchors.start[u + 1]; ++e)
      part.anchors.add(anchors.target[e], anchors.value[e]);
    for (int e = links.start[u]; e < links.start[u + 1]; ++e) {
      const int v = links.target[e];
      if (place[v] == place[u]) {
        part.links.add(renumbered[v], links.value[e]);
      } else {
        part.anchors.add(place[v] > place[u] ? column : -1, links.value[e]);
      }
    }
    part.links.end_row(), part.anchors.end_row();
    part.row.push_back(u);
  }
  return part;
}

// Calls visit(length, is cut) for each link, from both ends, and for each anchor.
template <class Edges, class Visit>
void for_each_edge(Edges& network, int column, const Side& side, Visit visit,
                   int anchor_visits = 1) {
  auto &links = network.links, &anchors = network.anchors;
  for (int u = 0; u < network.size(); ++u) {
    for (int e = links.start[u]; e < links.start[u + 1]; ++e)
      visit(links.value[e], side[u] != side[links.target[e]]);
    for (int e = anchors.start[u]; e < anchors.start[u + 1]; ++e) {
      for (int end = 0; end < anchor_visits; ++end)
        visit(anchors.value[e], side[u] != (anchors.target[e] == column));
    }
  }
}

// Finds where one class's cut changes.
class CutSearch {
 public:
  CutSearch(const Network& network, int column, const Context& context)
      : network_(network), column_(column), context_(context) {}

  Side cut(double at) {
    ++solves;
    return isolate(network_, column_, std::exp(at), context_);
  }

  // Most nodes keep their side, so once that is proved the search goes on among the rest alone.
  void search(double low, const Side& at_low, double high, const Side& at_high) {
    if (high - low < kUnprovenWidth) return bisect(low, at_low, high, at_high);
    std::vector<Place> place(network_.size());
    for (int u = 0; u < network_.size(); ++u) place[u] = static_cast<Place>(at_low[u] + at_high[u]);
    const auto open = [&] { return std::ranges::count(place, kOpen); };
    for (int round = 0; round < kMostProofs && 2 * open() < network_.size(); ++round) {
      if (!holds_between(place, low, high)) continue;
      if (open() > 0) search_open(place, low, at_low, high, at_high);
      return;
    }
    bisect(low, at_low, high, at_high);
  }

  std::vector<Change> changes;
  Index solves = 0;

 private:
  void search_open(const std::vector<Place>& place, double low, const Side& at_low, double high,
                   const Side& at_high) {
    Network part = restricted(network_, place, true, column_);
    part.find_levels(context_);
    Side first, last;
    for (int u : part.row) first.push_back(at_low[u]), last.push_back(at_high[u]);
    CutSearch inner(part, column_, context_);
    inner.bisect(low, first, high, last);
    solves += inner.solves;
    for (const Change& change : inner.changes) {
      Side& side = changes.emplace_back(Change{change.at, column_, at_low}).side;
      for (int i = 0; i < part.size(); ++i) side[part.row[i]] = change.side[i];
    }
  }

  void bisect(double low, const Side& at_low, double high, const Side& at_high) {
    double split = (low + high) / 2;
    if (at_low == at_high) {
      if (high - low < kUnprovenWidth) return;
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

  // Where two cuts weigh the same, or NaN if rounding hides it.
  double crossing(double low, const Side& first, double high, const Side& second) {
    std::vector<std::uint8_t> in_first;
    for_each_edge(
        network_, column_, first, [&](double, bool is_cut) { in_first.push_back(is_cut); }, 2);
    std::vector<std::pair<double, double>> terms;  // a length, and a sign
    Index edge = 0;
    for_each_edge(
        network_, column_, second,
        [&](double length, bool is_cut) {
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

  // Whether the nodes inside and outside stay so, even with the open nodes all against them. By
  // submodularity, the true cut then agrees with them. Those that may not stay are made open.
  //
  // Each weight, over that of the shortest cut edge, is convex in 1 / sigma^2. Raise the cut
  // edges to their chords and lower the others to a tangent: any rival cut's excess is then
  // bounded below by a line. If the cut is still the minimum at both ends, it is so throughout.
  bool holds_between(std::vector<Place>& place, double low, double high) {
    const Network settled = restricted(network_, place, false, column_);
    Side side;
    for (int u : settled.row) side.push_back(place[u] == kInside);
    double reference = kInfinity;
    for_each_edge(settled, column_, side, [&](double length, bool is_cut) {
      if (is_cut) reference = std::min(reference, length);
    });
    if (reference == kInfinity) return true;
    const double wide = std::exp(high), narrow = std::exp(low);
    bool holds = true;
    for (const double end : {0.0, 1.0}) {
      Network adverse = settled;
      double least = kInfinity;
      for_each_edge(adverse, column_, side, [&](double& length, bool is_cut) {
        const double base = exponent(length, reference, wide),
                     rate = exponent(length, reference, narrow) - base;
        // The tangent touches at the middle, or nearer the light end so that it stays positive.
        const double offset = 0.5 / std::max(1.0, std::abs(rate));
        const double touch = is_cut ? end : rate > 0 ? 1 - offset : offset;
        length = base + rate * touch - std::log1p(std::max(-0.5, rate * (touch - end)));
        least = std::min(least, length);
      });
      for_each_edge(adverse, column_, side,
                    [&](double& length, bool) { length = std::sqrt(length - least); });
      adverse.find_levels(context_);
      ++solves;
      const Side found = isolate(adverse, column_, 1, context_);
      for (int i = 0; i < settled.size(); ++i) {
        if (found[i] != side[i]) place[settled.row[i]] = kOpen, holds = false;
      }
    }
    return holds;
  }

  const Network& network_;
  int column_;
  Context context_;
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
