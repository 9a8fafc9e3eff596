// Prunes a tree search for the shortest link out of each group.
#pragma once

#include "neighbors/box_tree.hpp"
#include "neighbors/neighbors.hpp"

namespace sigmapath {

class LinkBounds {
 public:
  // `order` lists the rows leaf by leaf. Without groups, nothing is pruned.
  LinkBounds(const BoxTree& tree, std::span<const int> order, std::span<const int> group)
      : group_(group),
        shortest_(group.size()),
        node_group_(group.empty() ? 0 : tree.nodes().size()) {
    for (auto& length : shortest_) length = kInfinity;
    for (Index id = std::ssize(node_group_) - 1; id >= 0; --id) {
      const BoxTree::Node& node = tree.nodes()[id];
      const auto rows = order.subspan(Index{node.first_tile} * kTile);
      const int first = group[rows[0]];
      const bool alike =
          node.is_leaf()
              ? std::ranges::all_of(rows.first(std::min<std::size_t>(kTile, rows.size())),
                                    [&](int row) { return group[row] == first; })
              : node_group_[node.left] == first && node_group_[node.left + 1] == first;
      node_group_[id] = alike ? first : -1;
    }
  }

  // The lanes whose rows may find another group in the node.
  LaneMask open(int node, const int* rows, LaneMask lanes) const {
    if (group_.empty() || node_group_[node] < 0) return lanes;
    for_each_lane(lanes, [&](int lane) {
      lanes ^= LaneMask{group_[rows[lane]] == node_group_[node]} << lane;
    });
    return lanes;
  }

  // Shares a row's best link with its group, and returns the group's best.
  double tighten(int row, double length) {
    if (group_.empty()) return length;
    std::atomic<double>& shared = shortest_[group_[row]];
    double seen = shared;
    while (length < seen && !shared.compare_exchange_weak(seen, length)) {
    }
    return std::min(length, seen);
  }

 private:
  std::span<const int> group_;
  std::vector<std::atomic<double>> shortest_;
  std::vector<int> node_group_;  // the one group of a node's rows, or -1
};

}  // namespace sigmapath
