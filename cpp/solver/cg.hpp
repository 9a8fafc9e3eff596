// Preconditioned conjugate gradients on several right-hand sides in one pass.
//
// A small residual says nothing about weakly held nodes, so the test is on the preconditioned
// residual, which estimates each entry's error in the units of the solution.
#pragma once

#include "solver/laplacian.hpp"

namespace sigmapath {

struct Accuracy {
  double tolerance;
  // Relative to the entry plus its column's mean, where class-mass steps will rescale the column.
  bool relative = false;
};

// Columns never interact, so each gets the same bits whatever shares its block.
template <int Width, class Operator, class Preconditioner>
class ConjugateGradient {
  using Lane = Lanes<Width>;

 public:
  using Flags = Eigen::Array<bool, Width, 1>;

  // An empty `guess` starts from zero.
  ConjugateGradient(const Operator& matrix, const Preconditioner& preconditioner,
                    const Block<Width>& rhs, Block<Width> guess, Accuracy accuracy)
      : matrix_(matrix),
        preconditioner_(preconditioner),
        rhs_(rhs),
        accuracy_(accuracy),
        x_(std::move(guess)),
        residual_(rhs),
        error_(rhs),
        direction_(rhs.size(), Lane::Zero()) {
    if (x_.empty()) {
      x_ = direction_;
      energy_ = preconditioner_.solve(error_);
    } else {
      restart();
    }
  }

  // Iterates on some columns, recomputes the residual from the solution, and tells which pass.
  Flags run(const Flags& columns, const Context& context) {
    Flags active = columns && !measure(Lane::Zero());
    Lane best = Lane::Constant(kInfinity);
    Eigen::Array<int, Width, 1> idle = Eigen::Array<int, Width, 1>::Zero();
    for (int step = 0; active.any() && step < kMostSteps; ++step, ++steps_) {
      context.checkpoint();
      const Lane curvature = matrix_.apply(direction_, error_);
      active = active && curvature > 0 && energy_ > 0;
      const Lane alpha = active.select(energy_ / curvature, 0);
      for (std::size_t u = 0; u < x_.size(); ++u) {
        x_[u] += alpha * direction_[u];
        error_[u] = residual_[u] -= alpha * error_[u];
      }
      const Lane previous = std::exchange(energy_, preconditioner_.solve(error_));
      active = active && !measure(active.select(energy_ / previous, 0));
      // CG steers by energy, and is blind to nodes whose weights are too small to add to it.
      idle = (worst_ < best).select(0, idle + 1);
      best = best.min(worst_);
      active = active && (idle < 4 || energy_ > 1e-10 * allowed_.square());
    }
    restart();
    return measure(Lane::Zero());
  }

  // Whether node u's estimated error is within `slack` times what is allowed.
  Flags passes(Index u, double slack) const {
    return error_[u].abs() <= slack * (allowed_ + accuracy_.tolerance * x_[u].abs());
  }
  Block<Width> take_solution() { return std::move(x_); }
  int steps() const { return steps_; }

 private:
  static constexpr int kMostSteps = 250;

  void restart() {
    matrix_.apply(x_, error_);
    for (std::size_t u = 0; u < x_.size(); ++u) {
      // At a weakly held source, rounding alone would have more energy than all the other nodes.
      const Lane left = rhs_[u] - error_[u];
      error_[u] = residual_[u] = (left.abs() <= 1e-15 * rhs_[u].abs()).select(0, left);
    }
    energy_ = preconditioner_.solve(error_);
  }

  // Turns the direction, and tells which columns are within tolerance.
  Flags measure(const Lane& beta) {
    Lane total = Lane::Zero(), worst = Lane::Zero();
    for (std::size_t u = 0; u < x_.size(); ++u) {
      direction_[u] = error_[u] + beta * direction_[u];
      total += x_[u].abs();
      worst = worst.max(error_[u].abs() - accuracy_.tolerance * x_[u].abs());
    }
    worst_ = worst;
    allowed_ = Lane::Constant(accuracy_.tolerance);
    if (accuracy_.relative) allowed_ *= (total / static_cast<double>(x_.size())).max(1e-9).min(1.0);
    return worst <= allowed_ && total.isFinite() && energy_.isFinite();
  }

  const Operator& matrix_;
  const Preconditioner& preconditioner_;
  const Block<Width>& rhs_;
  Accuracy accuracy_;
  Block<Width> x_, residual_, error_, direction_;
  Lane energy_, worst_, allowed_;
  int steps_ = 0;
};

}  // namespace sigmapath
