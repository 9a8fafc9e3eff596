#include <cmath>

#include "graph/weights.hpp"
#include "intervals/search.hpp"

namespace sigmapath {
namespace {
constexpr double kUnprovenWidth = 1e-3, kEdgeTolerance = 4e-8, kWidestPart = 0.25;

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
    const double middle = (low + high) / 2;
    if (at_low == at_high) {
      if (high - low < kUnprovenWidth || holds_between(at_low, low, high)) return;
    } else if (high - low < kEdgeTolerance) {
      return changes.push_back(middle);
    }
    const Side at_middle = cut(middle);
    search(low, at_low, middle, at_middle);
    search(middle, at_middle, high, at_high);
  }

  std::vector<double> changes;
  Index solves = 0;

 private:
  // Calls visit(length, is cut, the same edge's length in `adverse_`).
  template <class Visit>
  void for_each_edge(const Side& side, Visit visit) {
    const Sparse &links = network_.links, &anchors = network_.anchors;
    for (int u = 0; u < network_.size(); ++u) {
      for (int e = links.start[u]; e < links.start[u + 1]; ++e) {
        visit(links.value[e], side[u] != side[links.target[e]], adverse_.links.value[e]);
      }
      for (int e = anchors.start[u]; e < anchors.start[u + 1]; ++e) {
        visit(anchors.value[e], side[u] != (anchors.target[e] == column_),
              adverse_.anchors.value[e]);
      }
    }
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
  std::vector<std::vector<double>> found(parts * cuts);
  std::atomic<Index> solves = 0;
  context.each(parts * cuts, [&](Index task) {
    CutSearch search(labeler.network(), labeler.first_cut() + static_cast<int>(task / parts),
                     context.serial());
    const double begin = bound(task % parts), end = bound(task % parts + 1);
    search.search(begin, search.cut(begin), end, search.cut(end));
    found[task] = std::move(search.changes);
    solves += search.solves;
  });
  std::vector<double> changes{high};
  for (const auto& part : found) changes.insert(changes.end(), part.begin(), part.end());
  std::sort(changes.begin(), changes.end());

  const std::vector<int> first = labeler.predict(std::exp(low), context);
  Trace trace{low, high, first, first, {}, solves + cuts * std::ssize(changes), kEdgeTolerance};
  for (std::size_t i = 0; i + 1 < changes.size(); ++i) {
    const double inside = i + 2 == changes.size() ? high : (changes[i] + changes[i + 1]) / 2;
    trace.move_to(changes[i], labeler.predict(std::exp(inside), context));
  }
  return trace;
}

}  // namespace sigmapath
