// Extremely randomised trees (Geurts, Ernst and Wehenkel 2006), grown until their leaves are pure.
#pragma once

#include "support/arrays.hpp"

namespace sigmapath {

// A row goes from node i to child[i] + (row[column[i]] > value[i]). A leaf is its own child, and
// its value is infinite, so that a row stays there.
struct ForestView {
  std::span<const int> root, column, child;
  std::span<const float> value;
  std::span<const double> answer;  // at a leaf: a class, or the mean target
};

struct Forest {
  std::vector<int> root, column, child;
  std::vector<float> value;
  std::vector<double> answer;
  Table<double> importance;  // trees by columns: the impurity that each column's splits removed
};

struct Examples {
  TableView<float> rows;
  std::span<const double> target, weight;
  int classes;  // 0 for a real-valued target
};

// Tree t grows on the rows in row t of `members`. Each split is the best of `candidates` cuts.
Forest grow_forest(const Examples& examples, SparseView members, int candidates,
                   const Context& context);

// Each class's share of the trees' votes or, if `classes` is 0, the mean of their answers.
Table<double> forest_votes(const ForestView& forest, TableView<float> rows, int classes,
                           const Context& context);

}  // namespace sigmapath
