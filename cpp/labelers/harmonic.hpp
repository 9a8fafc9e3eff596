// The harmonic labeler of Zhu, Ghahramani and Lafferty (2003).
#pragma once

#include "labelers/labeler.hpp"
#include "solver/system.hpp"

namespace sigmapath {

// Multiplies class c's column by (prior[c] / its mean)^power. Power 0 leaves the scores alone.
struct ClassMass {
  double power = 0;
  std::vector<double> prior;
};

class Harmonic : public SmoothLabeler {
 public:
  // Row boundary[u] of `targets` holds the shares of the classes at a labelled point u. The
  // solver has that boundary, and must outlive this.
  Harmonic(const Solver& solver, std::span<const int> boundary, SparseView targets, int classes,
           ClassMass mass);

  Scores scores(double sigma, double tolerance, bool slopes, const Context& context) const override;

 private:
  void weigh_classes(Potentials& potentials) const;

  const Solver& solver_;
  std::vector<int> boundary_;
  Sparse targets_;
  ClassMass mass_;
};

}  // namespace sigmapath
