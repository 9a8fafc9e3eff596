// A k-d tree over the leading coordinates whose leaves are tiles.
#pragma once

#include "neighbors/tiles.hpp"

namespace sigmapath {

class BoxTree {
 public:
  struct Node {
    bool is_leaf() const { return tiles == 1; }
    int first_tile, tiles;
    int left = -1;  // the right child follows it
    int axis = 0;
    float split = 0;
  };

  BoxTree() = default;
  // Fills `order` with the rows, leaf by leaf.
  BoxTree(const Table<float>& coordinates, std::vector<int>& order, const Context& context);

  // Children come after their parent.
  const std::vector<Node>& nodes() const { return nodes_; }
  // Queries in the order of the leaves that hold them, so that a tile of them opens few boxes.
  std::vector<int> by_leaf(const Table<float>& queries) const;

  // Calls visit(tile, lanes), near tiles first, for the queries whose reach meets the tile's box.
  // `visit` may shrink the reach. open(node) gives the queries that may enter a node at all.
  template <class Open, class Visit>
  void walk(const TileSide& queries, LaneMask active, Open open, Visit visit) const {
    const float* coordinates = queries.tiles.leading(queries.tile);
    std::pair<int, LaneMask> pending[64] = {{0, active}};
    for (int depth = 1; depth > 0;) {
      auto [id, lanes] = pending[--depth];
      lanes &= open(id) & within_reach(id, coordinates, queries.reach);
      if (!lanes) continue;
      const Node& node = nodes_[id];
      if (node.is_leaf()) {
        visit(node.first_tile, lanes);
        continue;
      }
      const int right =
          2 * std::popcount(lanes & beyond_split(node, coordinates)) > std::popcount(lanes);
      pending[depth++] = {node.left + 1 - right, lanes};
      pending[depth++] = {node.left + right, lanes};
    }
  }

 private:
  LaneMask beyond_split(const Node& node, const float* queries) const {
    LaneMask lanes = 0;
    for (int at = 0; at < kTile; at += simd::kFloats) {
      lanes |=
          simd::at_most(simd::broadcast(node.split), simd::load(queries + node.axis * kTile + at))
          << at;
    }
    return lanes;
  }

  LaneMask within_reach(int node, const float* queries, const float* reach) const {
    using namespace simd;
    constexpr int packets = kTile / kFloats;
    const float* box = boxes_[node];
    Floats squared[packets];
    for (auto& packet : squared) packet = broadcast(0);
    for (int j = 0; j < axes_; ++j) {
      const Floats low = broadcast(box[2 * j]), high = broadcast(box[2 * j + 1]);
      for (int p = 0; p < packets; ++p) {
        const Floats x = load(queries + j * kTile + p * kFloats);
        const Floats gap = psub(x, pmin(pmax(x, low), high));
        squared[p] = pmadd(gap, gap, squared[p]);
      }
    }
    // Boxes are in float32, so they need little of the reach's stretch.
    constexpr double unstretch = (1 + 1e-5) / (1 + Tiles::kStretch);
    const Floats to_squared = broadcast(static_cast<float>(2 * unstretch * unstretch));
    LaneMask lanes = 0;
    for (int p = 0; p < packets; ++p) {
      lanes |= at_most(squared[p], pmul(to_squared, load(reach + p * kFloats))) << (p * kFloats);
    }
    return lanes;
  }

  int axes_ = 0;
  std::vector<Node> nodes_;
  Table<float> boxes_;  // low and high of each axis
};

}  // namespace sigmapath
