// Randomised Cholesky (Kyng and Sachdeva 2016; Gao, Kyng and Spielman 2023).
//
// Eliminating a node would join all its neighbours. A random tree with the same expected weights
// stands in for that clique. The quality of the result does not depend on the span of the weights.
#pragma once

#include "solver/factor.hpp"

namespace sigmapath {

// Each node must have a path to the ground on which no link is lighter than its `held_by`.
// The random stream is fixed, so equal inputs give equal factors.
template <class Real>
Factor<Real> sampled_factor(const Laplacian<Real>& laplacian, std::span<const double> held_by,
                            const Context& context);

}  // namespace sigmapath
