// Exact Euclidean neighbours of dense rows: filter in 16-bit integers, then rank in float64.
#pragma once

#include "neighbors/box_tree.hpp"
#include "neighbors/neighbors.hpp"
#include "neighbors/progress.hpp"
#include "neighbors/rotation.hpp"

namespace sigmapath {

class DenseIndex {
 public:
  // `points` must outlive the index.
  DenseIndex(const Points& points, const Context& context);

  const Points& points() const { return points_; }
  // Each point's k nearest other points.
  Neighbors nearest(int k, Progress& progress, const Context& context) const;
  Neighbors query(const Points& queries, int k, const Context& context) const;
  // A point's nearest point in another group, wherever that could be its group's shortest link.
  Neighbors nearest_outside(const Exclusion& exclusion, const Context& context) const;

 private:
  struct Search;
  Index walk(Search& search, Index tile, const Context& context) const;
  void join_all_pairs(Search& search, Progress& progress, const Context& context) const;
  Neighbors finish(Search& search, const Context& context) const;

  Points points_;
  Rotation rotation_;
  BoxTree tree_;
  Tiles tiles_;
};

}  // namespace sigmapath
