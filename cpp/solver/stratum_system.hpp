// One stratum's matrix and factor, solved by exact elimination or by preconditioned CG.
#pragma once

#include <stdexcept>

#include "solver/cg.hpp"
#include "solver/exact_factor.hpp"
#include "solver/sampled_factor.hpp"
#include "solver/strata.hpp"

namespace sigmapath {

struct NotConverged : std::runtime_error {
  using std::runtime_error::runtime_error;
};

enum class Method { kCheapest, kConjugateGradient };

template <class Real>
class StratumSystem {
  static constexpr bool kRough = std::is_same_v<Real, float>;

 public:
  // Without a plan, it takes CG.
  StratumSystem(Stratum part, const ExactPlan* plan, const Context& context)
      : stratum(std::move(part)),
        laplacian_(stratum.template laplacian<Real>(context)),
        exact_(plan != nullptr) {
    if constexpr (!kRough) {
      if (plan) factor_ = plan->factor(laplacian_, context);
    }
    if (!plan) factor_ = sampled_factor(laplacian_, stratum.level_weights(), context);
  }
  StratumSystem(const StratumSystem&) = delete;

  std::span<const Real> weights() const { return laplacian_.weight; }
  // In nanoseconds, roughly.
  double column_cost() const {
    return static_cast<double>(factor_.share.size()) * (exact_ ? 0.2 : 5);
  }

  // Replaces the right-hand sides by the solution, and returns the steps of CG. Lowers each
  // column's `trusted_depth` to above the nodes that were too weak for CG to steer by.
  template <int Width>
  int solve(Block<Width, Real>& block, Block<Width, Real> guess, Accuracy accuracy,
            Lanes<Width>& trusted_depth, const Context& context) const {
    using Solver = ConjugateGradient<Width, Real>;
    using Flags = typename Solver::Flags;
    if (exact_) return factor_.solve(block), 0;
    Solver cg(laplacian_, factor_, kRough ? std::move(block) : Block<Width, Real>(block), accuracy);
    Flags open = Flags::Constant(true);
    if constexpr (kRough) {
      // A recomputed residual would be mostly rounding. What fails is left to float64.
      trusted_depth = cg.iterate(open, context).select(trusted_depth, -kInfinity);
    } else {
      if (!guess.empty()) cg.start_from(std::move(guess), block);
      const double slack = std::max(1.0, kAlwaysReachable / accuracy.tolerance);
      for (int runs = 0; open.any(); ++runs) {
        if (runs == kMostRuns) throw NotConverged("the linear solve did not reach its tolerance");
        cg.iterate(open, context);
        open = open && !cg.restart(block);
        if (runs == 0) continue;
        Lanes<Width> failing = Lanes<Width>::Constant(kInfinity);
        for (int i = 0; open.any() && i < stratum.size(); ++i)
          failing = cg.passes(i, slack).select(failing, failing.min(stratum.depth[i]));
        const Flags safe = open && failing > kSafeDepth;
        trusted_depth = safe.select(trusted_depth.min(failing - kSafeDepth), trusted_depth);
        open = open && !safe;
      }
    }
    block = cg.take_solution();
    return cg.steps();
  }

  const Stratum stratum;

 private:
  static constexpr int kMostRuns = 4;
  // A tolerance below this may be lost in rounding noise, and is only aimed for.
  static constexpr double kAlwaysReachable = 1e-9;
  // Nodes this much stronger than the strongest failing node do not feel its error.
  static constexpr double kSafeDepth = 10;

  Laplacian<Real> laplacian_;
  bool exact_;
  Factor<Real> factor_;
};

}  // namespace sigmapath
