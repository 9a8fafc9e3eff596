// A record of Gaussian elimination on a grounded Laplacian, exact or sampled.
//
// Every pivot is a sum of weights (Grassmann, Taksar and Heyman 1985), so nothing cancels.
#pragma once

#include <memory>

#include "solver/laplacian.hpp"
#include "support/prefetch.hpp"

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
    // Vector stores may alias anything, so the compiler would read members again after each.
    const int *node = steps->node.data(), *neighbor = steps->target.data();
    const Index *start = steps->start.data(), size = std::ssize(steps->node);
    const Real *part = share.data(), *inverse = inverse_pivot.data();
    Lanes<Width, Real>* values = x.data();
    const bool large = outgrows_cache(x);
    // Whether step s is far enough from both ends to fetch in either direction.
    const auto fetches = [&, last = start[size] - 4 * kLookAhead](Index s) {
      return large && s >= kLookAhead && s < size - kLookAhead && start[s] >= 4 * kLookAhead &&
             start[s + 1] < last;
    };
    Lanes<Width> energy = Lanes<Width>::Zero();
    const auto forward = [&]<bool Fetch>(Index s) {
      if (Fetch) prefetch(values[node[s + kLookAhead / 8]]);
      const Lanes<Width, Real> flow = values[node[s]], value = flow * inverse[s],
                               product = flow * value;
      values[node[s]] = value;
      energy += product.template cast<double>();
      for (Index e = start[s], end = start[s + 1]; e < end; ++e) {
        if (Fetch) prefetch(values[neighbor[e + kLookAhead]]);
        values[neighbor[e]] += part[e] * flow;
      }
    };
    const auto backward = [&]<bool Fetch>(Index s) {
      if (Fetch) {
        // Processors do not fetch descending streams well.
        Eigen::internal::prefetch(node + s - kLookAhead),
            Eigen::internal::prefetch(start + s - kLookAhead);
        prefetch(part + start[s] - 2 * kLookAhead, 17),
            prefetch(neighbor + start[s] - 4 * kLookAhead, 17);
        prefetch(values[node[s - kLookAhead / 8]]);
      }
      Lanes<Width, Real> value = values[node[s]];
      for (Index e = start[s + 1] - 1, end = start[s]; e >= end; --e) {
        if (Fetch) prefetch(values[neighbor[e - kLookAhead]]);
        value += part[e] * values[neighbor[e]];
      }
      values[node[s]] = value;
    };
    for (Index s = 0; s < size; ++s)
      fetches(s) ? forward.template operator()<true>(s) : forward.template operator()<false>(s);
    for (Index s = size - 1; s >= 0; --s)
      fetches(s) ? backward.template operator()<true>(s) : backward.template operator()<false>(s);
    return Lanes<Width>(energy);
  }

  std::shared_ptr<const Elimination> steps;
  LargeVector<Real> share;  // each neighbour's weight over the pivot
  std::vector<Real> inverse_pivot;
};

}  // namespace sigmapath
