// What every labeler offers, and the one rule that turns scores into a prediction.
#pragma once

#include <algorithm>

#include "support/arrays.hpp"

namespace sigmapath {

// Scores this close to the top are tied, and the first tied class wins. Without such a band,
// rounding would decide exact ties, and would flip them at random as sigma moves.
inline constexpr double kTie = 1e-11;
// The solver tolerance that keeps errors well inside the band.
inline constexpr double kTieTolerance = 3e-13;

inline int leader(const double* scores, Index classes) {
  const double top = *std::max_element(scores, scores + classes);
  return static_cast<int>(
      std::find_if(scores, scores + classes, [&](double score) { return score >= top - kTie; }) -
      scores);
}

struct Scores {
  Table<double> value;  // points by classes
  Table<double> slope;  // d value / d log sigma, if requested
};

class Labeler {
 public:
  explicit Labeler(int classes) : classes_(classes) {}
  virtual ~Labeler() = default;

  virtual Scores scores(double sigma, double tolerance, bool slopes,
                        const Context& context) const = 0;

  int classes() const { return classes_; }
  // The unlabelled points that some label reaches. Only their predictions can change.
  const std::vector<int>& open_rows() const { return open_rows_; }

  // One class for each open row.
  std::vector<int> predict(double sigma, const Context& context) const {
    const Table<double> value = scores(sigma, kTieTolerance, false, context).value;
    std::vector<int> predictions;
    for (int u : open_rows_) predictions.push_back(leader(value[u], classes_));
    return predictions;
  }

 protected:
  int classes_;
  std::vector<int> open_rows_;
};

// A labeler whose scores are analytic in log sigma. That is all the interval search needs.
class SmoothLabeler : public Labeler {
  using Labeler::Labeler;
};

}  // namespace sigmapath
