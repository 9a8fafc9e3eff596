// What a sample of rows, searched in full, tells the approximate search about its recall and cost.
#pragma once

#include "neighbors/approximate_index.hpp"

namespace sigmapath {

// With more of the rows blurred, too many would have to be searched again exactly.
inline constexpr double kMostBlurred = 0.25;
// An exact search multiplies each pair once for both rows, and prunes some: it costs a query about
// this share of the rows.
inline constexpr double kExactCost = 0.3;
// Rows that need so many cells defeat its pruning too, and bytes then win even on every cell.
inline constexpr double kMostByteCost = 1.15;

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
  // Blanks the neighbours that the rankings of all the rows now hold, or hold the equals of.
  Recall strike_out(const Rankings& best);
  // Nine in ten of the neighbours left belong to rows whose k-th entry is at least this far.
  float reach_of_most_misses(const Rankings& best) const;

  int k;
  std::vector<int> rows;
  Rankings truth;        // each row among its k neighbours by rounded gaps, and then some more
  double blurred = 0;    // the share of rows whose neighbours are all too close to rank
  double misranked = 0;  // the share of true neighbours that rounding puts out of a ranking
};

// Cost is counted in the pairs of rows that one query multiplies, never timed, so that every run
// takes the same decisions.
struct ApproximateIndex::Effort {
  int probes = 0;
  double cost = 0;
  Recall recall = {};
};

}  // namespace sigmapath
