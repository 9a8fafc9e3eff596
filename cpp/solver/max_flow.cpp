#include "solver/max_flow.hpp"

#include <algorithm>
#include <cmath>
#include <deque>
#include <utility>

#include "support/prefetch.hpp"

namespace sigmapath {
namespace {
constexpr double kFull = 1e-12;

class Flow {
  enum Tree : std::uint8_t { kFree, kSource, kSink };
  static constexpr int kTerminal = -1, kOrphan = -2, kFar = 1 << 30;

  struct Node {
    int arc = kOrphan;  // to the parent
    int parent = -1;
    int distance = 1;  // to the terminal, as last checked at `stamp`
    Tree tree = kFree;
    bool queued = false;
    Index stamp = 0;
  };

 public:
  Flow(SparseView capacities, std::span<const double> source, std::span<const double> sink)
      : graph_(capacities),
        room_(capacities.value.begin(), capacities.value.end()),
        reverse_(room_.size()),
        open_(room_.size()),
        excess_(source.size()),
        nodes_(source.size()) {
    std::vector<int> next(graph_.start.begin(), graph_.start.end());
    for (std::size_t e = 0; e < room_.size(); ++e) {
      reverse_[e] = next[graph_.target[e]]++;
      open_[e] = room_[e] > 0 ? kSource | kSink : 0;
    }
    for (int u = 0; u < graph_.rows(); ++u) {
      excess_[u] = source[u] - sink[u];
      if (excess_[u] == 0) continue;
      nodes_[u].tree = excess_[u] > 0 ? kSource : kSink;
      nodes_[u].arc = kTerminal;
      activate(u);
    }
  }

  void maximise(const Context& context) {
    for (Index step = 0; !active_.empty(); ++step) {
      context.checkpoint(step);
      const int u = active_.front();
      if (active_.size() > 8) prefetch(&graph_.start[active_[8]], 1), fetch_arcs(active_[4]);
      const int bridge = nodes_[u].tree == kFree ? -1 : grow(u);
      if (bridge < 0) {
        nodes_[u].queued = false;
        active_.pop_front();
        continue;
      }
      ++clock_;
      augment(bridge);
      for (Index i = 0; i < std::ssize(orphans_); ++i) adopt(orphans_[i]);
      orphans_.clear();
    }
  }

  Side reachable(std::span<const double> source) const {
    Side side(nodes_.size());
    std::vector<int> found;
    for (int u = 0; u < graph_.rows(); ++u) {
      if (excess_[u] > kFull * source[u]) side[u] = 1, found.push_back(u);
    }
    for (std::size_t i = 0; i < found.size(); ++i) {
      for (int e = graph_.start[found[i]]; e < graph_.start[found[i] + 1]; ++e) {
        const int v = graph_.target[e];
        if (!side[v] && room_[e] > kFull * graph_.value[e]) side[v] = 1, found.push_back(v);
      }
    }
    return side;
  }

 private:
  // Of the edge that holds arc e, from a parent to a child: the arc that flow would take.
  int downstream(Tree tree, int e) const { return tree == kSource ? e : reverse_[e]; }
  int upstream(Tree tree, int e) const { return tree == kSource ? reverse_[e] : e; }

  void fetch_arcs(int u) const {
    const int first = graph_.start[u], count = graph_.start[u + 1] - first;
    prefetch(graph_.target.data() + first, count), prefetch(reverse_.data() + first, count);
    prefetch(open_.data() + first, count);
  }
  static int opposite(Tree tree) { return kSource + kSink - tree; }

  void activate(int u) {
    if (!std::exchange(nodes_[u].queued, true)) active_.push_back(u);
  }

  // Claims u's free neighbours. Returns an arc from the source tree to the sink tree, or -1.
  int grow(int u) {
    const Node& node = nodes_[u];
    for (int e = graph_.start[u]; e < graph_.start[u + 1]; ++e) {
      const int v = graph_.target[e];
      Node& other = nodes_[v];
      const bool shortcut = other.stamp <= node.stamp && other.distance > node.distance + 1;
      if ((other.tree == node.tree && !shortcut) || !(open_[e] & node.tree)) continue;
      if (other.tree != kFree && other.tree != node.tree) return downstream(node.tree, e);
      if (other.tree == kFree) activate(v);
      other = {reverse_[e], u, node.distance + 1, node.tree, other.queued, node.stamp};
    }
    return -1;
  }

  void augment(int bridge) {
    const int ends[] = {graph_.target[reverse_[bridge]], graph_.target[bridge]};
    double amount = room_[bridge];
    for (int u : ends) {
      const Tree tree = nodes_[u].tree;
      for (; nodes_[u].arc != kTerminal; u = nodes_[u].parent) {
        amount = std::min(amount, room_[upstream(tree, nodes_[u].arc)]);
      }
      amount = std::min(amount, std::abs(excess_[u]));
    }
    const auto push = [&](int e) {
      room_[reverse_[e]] += amount;
      const bool full = (room_[e] -= amount) <= 0;
      open_[e] = full ? kSink : kSource | kSink;
      open_[reverse_[e]] = full ? kSource : kSource | kSink;
      return full;
    };
    push(bridge);
    for (int u : ends) {
      const Tree tree = nodes_[u].tree;
      const Index first = std::ssize(orphans_);
      for (; nodes_[u].arc != kTerminal; u = nodes_[u].parent) {
        if (push(upstream(tree, nodes_[u].arc))) orphan(u);
      }
      if ((excess_[u] += tree == kSource ? -amount : amount) == 0) orphan(u);
      std::reverse(orphans_.begin() + first, orphans_.end());
    }
  }

  void orphan(int u) {
    nodes_[u].arc = kOrphan;
    orphans_.push_back(u);
    fetch_arcs(u);
  }

  // The length of v's path to its terminal, or kFar if an orphan breaks it.
  int rooted_distance(int v) {
    int steps = 0, u = v;
    for (; nodes_[u].stamp != clock_; u = nodes_[u].parent, ++steps) {
      if (nodes_[u].arc == kOrphan) return kFar;
      if (nodes_[u].arc != kTerminal) continue;
      nodes_[u].stamp = clock_, nodes_[u].distance = 1;
      break;
    }
    const int distance = steps + nodes_[u].distance;
    for (int left = distance; v != u; v = nodes_[v].parent) {
      nodes_[v].stamp = clock_, nodes_[v].distance = left--;
    }
    return distance;
  }

  void adopt(int u) {
    Node& node = nodes_[u];
    const Tree tree = node.tree;
    int best = -1, nearest = kFar;
    for (int e = graph_.start[u]; e < graph_.start[u + 1]; ++e) {
      if (nodes_[graph_.target[e]].tree != tree || !(open_[e] & opposite(tree))) continue;
      const int distance = rooted_distance(graph_.target[e]);
      if (distance < nearest) best = e, nearest = distance;
    }
    if (best >= 0) {
      node = {best, graph_.target[best], nearest + 1, tree, node.queued, clock_};
      return;
    }
    node.tree = kFree;
    for (int e = graph_.start[u]; e < graph_.start[u + 1]; ++e) {
      const int v = graph_.target[e];
      if (nodes_[v].tree != tree) continue;
      if (open_[e] & opposite(tree)) activate(v);
      if (nodes_[v].arc >= 0 && nodes_[v].parent == u) orphan(v);
    }
  }

  SparseView graph_;
  LargeVector<double> room_;
  LargeVector<int> reverse_;
  // The trees that can grow along each arc. Searches read these in a row, and not both rooms.
  LargeVector<std::uint8_t> open_;
  std::vector<double> excess_;  // room from the source if positive, to the sink if negative
  std::vector<Node> nodes_;
  std::deque<int> active_;
  std::vector<int> orphans_;
  Index clock_ = 0;
};
}  // namespace

Side source_side(SparseView capacities, std::span<const double> source,
                 std::span<const double> sink, const Context& context) {
  Flow flow(capacities, source, sink);
  flow.maximise(context);
  return flow.reachable(source);
}

}  // namespace sigmapath
