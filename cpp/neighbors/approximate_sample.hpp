// What a sample of rows, searched in full, tells the approximate search about its recall and cost.
#pragma once

#include "neighbors/approximate_index.hpp"

namespace sigmapath {

inline constexpr double kBlur = 0.005;  // of a row's norm
// An exact search multiplies each pair once for both rows, and prunes some: it costs a query about
// this share of the rows.
inline constexpr double kExactCost = 0.3;

struct Recall {
  void add(double share) { sum += share, squares += share * share, ++rows; }
  double mean() const { return sum / rows; }
  // Two standard errors lower, as the sample may have been lucky.
  double safe() const {
    return mean() - 2 * std::sqrt(std::max(squares / rows - mean() * mean(), 0.0) / rows);
  }

  double sum = 0, squares = 0, rows = 0;
};

struct ApproximateIndex::Sample {
  int k;
  std::vector<int> rows;
  Rankings truth;  // each row among its k neighbours
  bool blurred = false;
};

// Cost is counted in the pairs of rows that one query multiplies, never timed, so that every run
// takes the same decisions.
struct ApproximateIndex::Effort {
  int probes = 0;
  double cost = 0;
  Recall recall = {};
};

}  // namespace sigmapath
