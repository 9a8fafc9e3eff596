// Exact Euclidean neighbours of sparse rows, through an inverted index.
#pragma once

#include "neighbors/neighbors.hpp"

namespace sigmapath {

class SparseIndex {
 public:
  // Rows hold sorted, distinct columns, and must outlive the index.
  SparseIndex(SparseView points, const Context& context);

  SparseView points() const { return points_; }
  Neighbors query(SparseView queries, int k, const Exclusion& exclusion,
                  const Context& context) const;

 private:
  // The place of a column in `columns_`, or -1.
  int place(int column) const;

  SparseView points_;
  double unit_;
  std::vector<int> columns_;  // those in use, so that hashed features cost nothing for the rest
  Sparse by_column_;
  std::vector<double> squared_norms_;
};

}  // namespace sigmapath
