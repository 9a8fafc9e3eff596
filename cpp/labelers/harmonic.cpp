#include "labelers/harmonic.hpp"

#include <cmath>
#include <numeric>

namespace sigmapath {
namespace {
// Past this tolerance, a faint column would be lost in the error that the others are allowed.
constexpr double kRough = 1e-6;

std::vector<double> column_means(const Table<double>& table) {
  std::vector<double> mean(table.cols);
  for (Index u = 0; u < table.rows; ++u) {
    for (Index c = 0; c < table.cols; ++c) mean[c] += table[u][c] / static_cast<double>(table.rows);
  }
  return mean;
}
}  // namespace

Harmonic::Harmonic(const Solver& solver, std::span<const int> boundary, SparseView targets,
                   int classes, ClassMass mass)
    : SmoothLabeler(classes),
      solver_(solver),
      boundary_(boundary.begin(), boundary.end()),
      targets_{{targets.start.begin(), targets.start.end()},
               {targets.target.begin(), targets.target.end()},
               {targets.value.begin(), targets.value.end()}},
      mass_(std::move(mass)) {
  open_rows_ = solver.network().row;
}

Scores Harmonic::scores(double sigma, double tolerance, bool slopes, const Context& context) const {
  const bool weighed = mass_.power > 0;
  Potentials potentials = solver_.at(sigma)->solve({.columns = classes_, .values = targets_},
                                                   {.tolerance = tolerance,
                                                    .slopes = slopes,
                                                    .relative = weighed || tolerance > kRough,
                                                    .keep_scaled = weighed},
                                                   context);
  if (weighed) weigh_classes(potentials);
  const Index n = std::ssize(boundary_);
  Scores result{{n, classes_, 1.0 / classes_}, {slopes ? n : 0, classes_}};
  for (Index u = 0; u < n; ++u) {
    if (boundary_[u] < 0) continue;
    std::fill_n(result.value[u], classes_, 0.0);
    for (int e = targets_.start[boundary_[u]]; e < targets_.start[boundary_[u] + 1]; ++e)
      result.value[u][targets_.target[e]] = targets_.value[e];
  }
  for (Index i = 0; i < std::ssize(open_rows_); ++i) {
    for (int c = 0; c < classes_; ++c) {
      result.value[open_rows_[i]][c] = std::clamp(potentials.value[i][c], 0.0, 1.0);
    }
    if (slopes) std::copy_n(potentials.slope[i], classes_, result.slope[open_rows_[i]]);
  }
  return result;
}

void Harmonic::weigh_classes(Potentials& potentials) const {
  const std::vector<double> mean = column_means(potentials.value),
                            mean_slope = column_means(potentials.slope);
  std::vector<double> gain(classes_), gain_rate(classes_);
  for (int c = 0; c < classes_; ++c) {
    if (mean[c] <= 0) continue;  // no unlabelled point touches this class
    gain[c] = std::exp(mass_.power * std::log(mass_.prior[c] / mean[c]) -
                       (1 - mass_.power) * potentials.faintness[c]);
    gain_rate[c] = -mass_.power * mean_slope[c] / mean[c];
  }
  for (Index u = 0; u < potentials.value.rows; ++u) {
    double* value = potentials.value[u];
    const double total = std::inner_product(gain.begin(), gain.end(), value, 0.0);
    for (int c = 0; c < classes_; ++c) value[c] *= gain[c] / total;
    if (potentials.slope.rows == 0) continue;
    double* slope = potentials.slope[u];
    for (int c = 0; c < classes_; ++c)
      slope[c] = slope[c] * gain[c] / total + value[c] * gain_rate[c];
    const double total_rate = std::accumulate(slope, slope + classes_, 0.0);
    for (int c = 0; c < classes_; ++c) slope[c] -= value[c] * total_rate;
  }
}

}  // namespace sigmapath
