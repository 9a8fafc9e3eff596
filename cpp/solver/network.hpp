// The part of a linear system on a graph that does not depend on sigma.
#pragma once

#include "support/arrays.hpp"

namespace sigmapath {

// Nodes with unknown values, the links among them, and their anchors to the boundary's fixed
// values. Rows with no path to the boundary or to a shift are left out.
struct Network {
  Network() = default;
  // boundary[u] numbers the value that row u is fixed at, or is -1. Rows may share a value.
  // `diagonal` is empty, or each row's shift: a weight that ties it to 0. Unless its positive
  // entries are all equal, the network holds only at sigma = 1.
  Network(SparseView graph, std::span<const int> boundary, std::span<const double> diagonal,
          const Context& context);

  int size() const { return links.rows(); }
  // Recomputes `level`, `by_level` and `rank` from the lengths, for a network with no shift.
  void find_levels(const Context& context);

  std::vector<int> row;       // each node's row in the graph
  Sparse links;               // symmetric, with sorted rows of lengths
  Sparse anchors;             // the numbers of boundary values, and lengths
  std::vector<double> shift;  // by node; empty if there is none
  // A shift counts towards a node's level as an edge that has its weight over `shift_unit`.
  double shift_unit = 1;
  std::vector<double> level;        // see levels.hpp
  std::vector<int> by_level, rank;  // each is the other's inverse

 private:
  void copy_edges(SparseView graph, std::span<const int> boundary, const std::vector<int>& node,
                  const Context& context);
  void rank_levels();
};

}  // namespace sigmapath
