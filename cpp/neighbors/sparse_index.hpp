// Exact Euclidean neighbours of sparse rows. Rare columns go through an inverted index. Common
// ones, which would be most of its work, are multiplied with a whole tile of queries at once.
#pragma once

#include <unordered_map>

#include "neighbors/neighbors.hpp"
#include "neighbors/progress.hpp"

namespace sigmapath {

class SparseIndex {
 public:
  // Rows hold sorted, distinct columns, and must outlive the index.
  SparseIndex(SparseView points, const Context& context);

  Neighbors nearest(int k, Progress& progress, const Context& context) const {
    return search(points_, k, {.skip_self = true}, progress, context);
  }
  Neighbors query(SparseView queries, int k, const Context& context) const {
    Progress silent;
    return search(queries, k, {}, silent, context);
  }
  Neighbors nearest_outside(const Exclusion& exclusion, const Context& context) const {
    Progress silent;
    return search(points_, 1, exclusion, silent, context);
  }

 private:
  class Query;
  struct Entry {
    int at;
    float value;
  };
  struct Entries {
    std::vector<Index> start{0};
    LargeVector<Entry> entries;
  };

  float rounded(double value) const;
  float half_norm(SparseView rows, int row) const;
  void multiply_common(int begin, int end, const float* common, Table<float>& dots) const;
  Neighbors search(SparseView queries, int k, const Exclusion& exclusion, Progress& progress,
                   const Context& context) const;

  SparseView points_;
  double unit_, zoom_;
  // Numbers the columns in use, so that hashed features cost nothing for the rest.
  std::unordered_map<int, int> slots_;
  int common_columns_ = 0;
  std::vector<int> order_;  // the row at each place, by norm
  std::vector<float> half_norms_;
  Entries common_;  // by place, an even number each
  Entries rare_;    // by column, each ending in one past the last place
};

}  // namespace sigmapath
