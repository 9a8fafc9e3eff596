// A record of Gaussian elimination on a grounded Laplacian, exact or sampled.
//
// Every pivot is a sum of weights (Grassmann, Taksar and Heyman 1985), so nothing cancels.
#pragma once

#include <memory>

#include "solver/laplacian.hpp"

namespace sigmapath {

// Step s eliminates node[s], whose neighbours are then target[start[s] .. start[s + 1] - 1].
struct Elimination {
  LargeVector<int> node, target;
  std::vector<Index> start{0};
};

template <class Real>
struct Factor {
  // Replaces x by the solution of M y = x, and returns x'y.
  template <int Width>
  Lanes<Width> solve(Block<Width, Real>& x) const {
    const auto &node = steps->node, &target = steps->target;
    const auto& start = steps->start;
    const int* neighbor = target.data();
    const Real* part = share.data();
    Lanes<Width, Real>* values = x.data();
    const auto fetch = [&, end = outgrows_cache(x) ? target.size() : 0](Index e) {
      if (static_cast<std::size_t>(e) < end) prefetch(values[neighbor[e]]);
    };
    const auto fetch_node = [&, end = outgrows_cache(x) ? node.size() : 0](Index s) {
      if (static_cast<std::size_t>(s) < end) prefetch(values[node[s]]);
    };
    Lanes<Width> energy = Lanes<Width>::Zero();
    for (Index s = 0; s < std::ssize(node); ++s) {
      fetch_node(s + kLookAhead / 4);
      const Lanes<Width, Real> flow = values[node[s]];
      for (Index e = start[s], end = start[s + 1]; e < end; ++e) {
        fetch(e + kLookAhead);
        values[neighbor[e]] += part[e] * flow;
      }
      values[node[s]] = flow * inverse_pivot[s];
      const Lanes<Width, Real> product = flow * values[node[s]];
      energy += product.template cast<double>();
    }
    for (Index s = std::ssize(node) - 1; s >= 0; --s) {
      fetch_node(s - kLookAhead / 4);
      Lanes<Width, Real> value = values[node[s]];
      for (Index e = start[s + 1] - 1, end = start[s]; e >= end; --e) {
        fetch(e - kLookAhead);
        value += part[e] * values[neighbor[e]];
      }
      values[node[s]] = value;
    }
    return energy;
  }

  std::shared_ptr<const Elimination> steps;
  LargeVector<Real> share;  // each neighbour's weight over the pivot
  std::vector<Real> inverse_pivot;
};

}  // namespace sigmapath
