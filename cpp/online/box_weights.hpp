// Exp3-Set's weights exp(-step * loss) on a box, where the loss is a sum of losses on smaller
// boxes.
//
// Each starting cell is the root of a k-d tree that is cut along the faces of those boxes. A node
// holds the loss of every box that covers it whole, and its own total weight. So a new box visits
// only the nodes that its faces cross, about the square root of them all in two dimensions.
#pragma once

#include <span>
#include <vector>

#include "support/arrays.hpp"

namespace sigmapath {

// The d lower bounds, and then the d upper bounds.
using Box = std::span<const double>;

class BoxWeights {
 public:
  // The cells do not overlap, and each starts with its own loss.
  BoxWeights(TableView<double> cells, std::span<const double> losses);

  void add(Box box, double loss);
  void set_step(double step);

  // The logarithm of the weight's integral over a box.
  double log_mass(Box box) const;
  // The leaf in which the running sum of the weights passes a share in [0, 1) of their total.
  std::vector<double> leaf_at(double share) const;
  // A point on a face belongs to the cell above it.
  double loss_at(std::span<const double> point) const;

 private:
  struct Node {
    double loss = 0;
    double log_volume = 0;
    double log_mass = 0;  // without the losses of the nodes above
    double cut = 0;
    Index below = 0;  // the child below the cut, with the other next to it; 0 in a leaf
    int axis = 0;
  };

  // Calls visit(node, its box, the loss above it) on nodes that overlap `box`, parents first, and
  // goes on to a node's children if that returns true.
  template <class Visit>
  void walk(Box box, Visit visit) const;
  void split(Index node, Box cell, int face, double cut);
  void weigh(Index node);
  Box root(Index cell) const { return {cells_[cell], static_cast<std::size_t>(cells_.cols)}; }

  Table<double> cells_;
  std::vector<Node> nodes_;  // the roots come first, and children after their parents
  int dimension_;
  double step_ = 0;
};

}  // namespace sigmapath
