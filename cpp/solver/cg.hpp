// Preconditioned conjugate gradients on several right-hand sides in one pass.
//
// A small residual says nothing about weakly held nodes, so the test is on the preconditioned
// residual, which estimates each entry's error in the units of the solution.
#pragma once

#include "solver/factor.hpp"

namespace sigmapath {

struct Accuracy {
  double tolerance;
  // Relative to the entry plus its column's mean, where class-mass steps will rescale the column.
  bool relative = false;
};

// Columns never interact, so each gets the same bits whatever shares its block.
template <int Width, class Real = double>
class ConjugateGradient {
  using Lane = Lanes<Width, Real>;
  using Sums = Lanes<Width>;

 public:
  using Flags = Eigen::Array<bool, Width, 1>;

  // Starts from zero.
  ConjugateGradient(const Laplacian<Real>& matrix, const Factor<Real>& preconditioner,
                    Block<Width, Real> rhs, Accuracy accuracy)
      : matrix_(matrix),
        preconditioner_(preconditioner),
        accuracy_(accuracy),
        x_(rhs.size(), Lane::Zero()),
        residual_(std::move(rhs)),
        error_(residual_),
        direction_(x_) {
    energy_ = preconditioner_.solve(error_);
  }

  void start_from(Block<Width, Real> guess, const Block<Width, Real>& rhs) {
    x_ = std::move(guess);
    restart(rhs);
  }

  // Iterates on some columns, and tells which pass by the running residual.
  Flags iterate(const Flags& columns, const Context& context) {
    Flags passed = measure(Lane::Zero(), Lane::Zero()), active = columns && !passed;
    Sums best = Sums::Constant(kInfinity);
    Eigen::Array<int, Width, 1> idle = Eigen::Array<int, Width, 1>::Zero();
    for (int step = 0; active.any() && step < kMostSteps; ++step, ++steps_) {
      context.checkpoint();
      const Sums curvature = matrix_.apply(direction_, error_);
      active = active && curvature > 0 && energy_ > 0;
      const Lane alpha = active.select(energy_ / curvature, 0).template cast<Real>();
      for (std::size_t u = 0; u < x_.size(); ++u) error_[u] = residual_[u] -= alpha * error_[u];
      const Sums previous = std::exchange(energy_, preconditioner_.solve(error_));
      passed = measure(alpha, active.select(energy_ / previous, 0).template cast<Real>());
      active = active && !passed;
      // CG steers by energy, and is blind to nodes whose weights are too small to add to it.
      idle = (worst_ < best).select(0, idle + 1);
      best = best.min(worst_);
      active = active && (idle < 4 || energy_ > 1e-10 * allowed_.square());
    }
    return passed;
  }

  // Recomputes the residual from the solution, and tells which columns pass.
  Flags restart(const Block<Width, Real>& rhs) {
    matrix_.apply(x_, error_);
    for (std::size_t u = 0; u < x_.size(); ++u) {
      // At a weakly held source, rounding alone would have more energy than all the other nodes.
      const Lane left = rhs[u] - error_[u];
      error_[u] = residual_[u] = (left.abs() <= Real(1e-15) * rhs[u].abs()).select(0, left);
    }
    energy_ = preconditioner_.solve(error_);
    return measure(Lane::Zero(), Lane::Zero());
  }

  // Whether node u's estimated error is within `slack` times what is allowed. A source can raise
  // some values so high that CG sees no others, so rounding at the mean's size is allowed too.
  Flags passes(Index u, double slack) const {
    return error_[u].abs() <=
           slack * (allowed_ + accuracy_.tolerance * x_[u].abs()) + 1e-13 * mean_;
  }
  Block<Width, Real> take_solution() { return std::move(x_); }
  int steps() const { return steps_; }

 private:
  static constexpr int kMostSteps = 250;
  static constexpr std::size_t kRun = 1024;  // terms that `Real` can sum

  // Steps along the direction, turns it, and tells which columns are within tolerance.
  Flags measure(const Lane& alpha, const Lane& beta) {
    const auto tolerance = static_cast<Real>(accuracy_.tolerance);
    Sums total = Sums::Zero();
    Lane worst = Lane::Zero();
    for (std::size_t first = 0; first < x_.size(); first += kRun) {
      Lane run = Lane::Zero();
      for (std::size_t u = first; u < std::min(first + kRun, x_.size()); ++u) {
        const Lane x = x_[u] + alpha * direction_[u];
        x_[u] = x;
        direction_[u] = error_[u] + beta * direction_[u];
        run += x.abs();
        worst = worst.max(error_[u].abs() - tolerance * x.abs());
      }
      total += run.template cast<double>();
    }
    worst_ = worst.template cast<double>();
    allowed_ = Sums::Constant(accuracy_.tolerance);
    mean_ = total / static_cast<double>(x_.size());
    if (accuracy_.relative) allowed_ *= mean_.max(1e-9).min(1.0);
    return worst_ <= allowed_ && total.isFinite() && energy_.isFinite();
  }

  const Laplacian<Real>& matrix_;
  const Factor<Real>& preconditioner_;
  Accuracy accuracy_;
  Block<Width, Real> x_, residual_, error_, direction_;
  Sums energy_, worst_, mean_, allowed_;
  int steps_ = 0;
};

}  // namespace sigmapath
