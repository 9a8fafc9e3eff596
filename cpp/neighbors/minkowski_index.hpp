// Exact Manhattan and Chebyshev neighbours of dense rows: a k-d tree whose leaves are tiles, in
// float64 throughout.
#pragma once

#include "neighbors/box_tree.hpp"
#include "neighbors/frame.hpp"
#include "neighbors/neighbors.hpp"
#include "neighbors/progress.hpp"

namespace sigmapath {

enum class Norm { kManhattan, kChebyshev };

template <Norm kNorm>
class MinkowskiIndex {
 public:
  MinkowskiIndex(const Points& points, const Context& context);

  Neighbors nearest(int k, Progress& progress, const Context& context) const {
    return search(tiles_, order_, k, {.skip_self = true}, progress, context);
  }
  Neighbors query(const Points& queries, int k, const Context& context) const;
  // A point's nearest point in another group, wherever that could be its group's shortest link.
  Neighbors nearest_outside(const Exclusion& exclusion, const Context& context) const {
    Progress silent;
    return search(tiles_, order_, 1, exclusion, silent, context);
  }

 private:
  Table<float> leading(const Points& points) const;
  Neighbors search(const Table<double>& queries, std::span<const int> order, int k,
                   const Exclusion& exclusion, Progress& progress, const Context& context) const;

  Frame frame_;
  std::vector<int> axes_;  // the columns that the tree splits
  BoxTree tree_;
  std::vector<int> order_;
  Table<double> tiles_;  // coordinate j of a lane is at [tile][j * kTile + lane]
  Table<double> boxes_;  // low and high of each of `axes_`
};

}  // namespace sigmapath
