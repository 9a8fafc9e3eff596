// Another labeler's scores, less each class's background and over its spread. Both follow sigma
// through statistics that are analytic in the scores.
#pragma once

#include "labelers/labeler.hpp"

namespace sigmapath {

class Balanced : public SmoothLabeler {
 public:
  // What was chosen at one sigma.
  struct Choice {
    std::vector<int> sample;  // the rows whose scores give the spreads
    Table<int> background;    // a column of rows for each class: those where it scored lowest
    std::vector<double> offset, class_weight;
    double strength;  // the power of the spread
  };

  // `plain` holds the scores at that sigma. `inner` must outlive this.
  Balanced(const Labeler& inner, TableView<double> plain, Choice choice);

  Table<double> signed_scores(double sigma, double tolerance, const Context& context) const;
  // Shares in the same order as the signed scores. There are no slopes.
  Scores scores(double sigma, double tolerance, bool, const Context& context) const override;

 private:
  struct Statistics {
    std::vector<double> background, spread;
  };
  Statistics statistics(TableView<double> plain) const;
  // In place. Returns a number that no score falls below.
  double balance(Table<double>& scores) const;

  const Labeler& inner_;
  Choice choice_;  // with the offsets and weights per unit of their statistics
};

}  // namespace sigmapath
