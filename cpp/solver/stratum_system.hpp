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

class StratumSystem {
 public:
  // plan_for(stratum) points to its exact plan, or is null.
  template <class Planner>
  StratumSystem(const Network& network, double sigma, int settled, Planner plan_for,
                const Context& context)
      : stratum(network, sigma, settled, context),
        laplacian_{stratum.weights(), std::vector<double>(stratum.size())} {
    stratum.for_each_anchor([&](int i, int, double relative) {
      laplacian_.ground[i] += stratum.anchor_weight(i, relative);
    });
    for (const auto& border : stratum.borders) laplacian_.ground[border.node] += border.weight;
    for (int i = 0; !network.shift.empty() && i < stratum.size(); ++i)
      laplacian_.ground[i] += stratum.rescaled(network.shift[stratum.node[i]]);
    const auto plan = plan_for(stratum);
    exact_ = plan != nullptr;
    factor_ = plan ? plan->factor(laplacian_, context)
                   : sampled_factor(laplacian_, stratum.level_weights(), context);
  }
  StratumSystem(const StratumSystem&) = delete;

  // In nanoseconds, roughly.
  double column_cost() const {
    return static_cast<double>(factor_.share.size()) * (exact_ ? 0.2 : 5);
  }

  // Replaces the right-hand sides by the solution, and returns the steps of CG. Lowers each
  // column's `trusted_depth` to above the nodes that were too weak for CG to steer by.
  template <int Width>
  int solve(Block<Width>& block, Block<Width> guess, Accuracy accuracy, Lanes<Width>& trusted_depth,
            const Context& context) const {
    if (exact_) return factor_.solve(block), 0;
    ConjugateGradient<Width, Laplacian, Factor> cg(laplacian_, factor_, block, std::move(guess),
                                                   accuracy);
    using Flags = typename decltype(cg)::Flags;
    Flags open = !cg.run(Flags::Constant(true), context);
    const double slack = std::max(1.0, kAlwaysReachable / accuracy.tolerance);
    for (int runs = 1; open.any(); ++runs) {
      if (runs == kMostRuns) throw NotConverged("the linear solve did not reach its tolerance");
      open = open && !cg.run(open, context);
      Lanes<Width> failing = Lanes<Width>::Constant(kInfinity);
      for (int i = 0; open.any() && i < stratum.size(); ++i)
        failing = cg.passes(i, slack).select(failing, failing.min(stratum.depth[i]));
      const Flags safe = open && failing > kSafeDepth;
      trusted_depth = safe.select(trusted_depth.min(failing - kSafeDepth), trusted_depth);
      open = open && !safe;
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

  Laplacian laplacian_;
  bool exact_;
  Factor factor_;
};

}  // namespace sigmapath
