#include "labelers/balanced.hpp"

#include <cmath>
#include <numeric>

namespace sigmapath {

Balanced::Balanced(const Labeler& inner, TableView<double> plain, Choice choice)
    : SmoothLabeler(inner.classes()), inner_(inner), choice_(std::move(choice)) {
  open_rows_ = inner.open_rows();
  const Statistics usual = statistics(plain);
  for (int c = 0; c < classes_; ++c) {
    choice_.offset[c] /= std::max(usual.background[c], 1e-100);
    choice_.class_weight[c] *= usual.spread[c];
  }
}

Balanced::Statistics Balanced::statistics(TableView<double> plain) const {
  std::vector<double> background(classes_), spread(classes_);
  const Table<int>& rows = choice_.background;
  for (Index i = 0; i < rows.rows; ++i) {
    for (int c = 0; c < classes_; ++c) background[c] += plain[rows[i][c]][c];
  }
  for (double& sum : background) sum /= static_cast<double>(rows.rows);
  for (int u : choice_.sample) {
    for (int c = 0; c < classes_; ++c)
      spread[c] += (plain[u][c] - background[c]) * (plain[u][c] - background[c]);
  }
  for (double& sum : spread)
    sum = std::pow(sum / static_cast<double>(choice_.sample.size()) + 1e-12, choice_.strength / 2);
  return {std::move(background), std::move(spread)};
}

double Balanced::balance(Table<double>& scores) const {
  const Statistics now = statistics(scores);
  std::vector<double> offset(classes_), weight(classes_);
  for (int c = 0; c < classes_; ++c) {
    offset[c] = choice_.offset[c] * now.background[c];
    weight[c] = choice_.class_weight[c] / now.spread[c];
  }
  for (Index u = 0; u < scores.rows; ++u) {
    for (int c = 0; c < classes_; ++c) scores[u][c] = (scores[u][c] - offset[c]) * weight[c];
  }
  return -std::inner_product(offset.begin(), offset.end(), weight.begin(), 0.0);
}

Table<double> Balanced::signed_scores(double sigma, double tolerance,
                                      const Context& context) const {
  Table<double> scores = inner_.scores(sigma, tolerance, false, context).value;
  balance(scores);
  return scores;
}

Scores Balanced::scores(double sigma, double tolerance, bool, const Context& context) const {
  Scores result = inner_.scores(sigma, tolerance, false, context);
  // A softmax would serve too, but it takes an interpolant of higher degree.
  const double floor = balance(result.value);
  for (Index u = 0; u < result.value.rows; ++u) {
    double* row = result.value[u];
    const double total = std::accumulate(row, row + classes_, -floor * classes_);
    const double unit = total > 0 ? 1 / total : 0;
    for (int c = 0; c < classes_; ++c) row[c] = (row[c] - floor) * unit;
  }
  return result;
}

}  // namespace sigmapath
