// The grounded Laplacian. It has no stored diagonal: summing one and subtracting from it would
// lose a tight cluster's weak links.
#pragma once

#include "support/arrays.hpp"
#include "support/simd.hpp"

namespace sigmapath {

// One value for each of `Width` right-hand sides, which are solved in one pass.
template <int Width, class Real = double>
using Lanes = Eigen::Array<Real, Width, 1>;
template <int Width, class Real = double>
using Block = LargeVector<Lanes<Width, Real>>;

// Once a block outgrows the cache, loops fetch this many entries ahead. Rows are too short for the
// processor to look past their ends by itself.
inline constexpr int kLookAhead = 192;

template <class Lane>
bool outgrows_cache(const LargeVector<Lane>& block) {
  return block.size() * sizeof(Lane) > (1 << 20);
}

template <class Lane>
void prefetch(const Lane& lanes) {
  for (std::size_t at = 0; at < sizeof(Lane); at += 64)
    Eigen::internal::prefetch(lanes.data() + at / sizeof(typename Lane::Scalar));
}

template <class Real>
struct Laplacian {
  int size() const { return static_cast<int>(ground.size()); }

  // Sets out = A x, and returns x'A x.
  template <int Width>
  Lanes<Width> apply(const Block<Width, Real>& x, Block<Width, Real>& out) const {
    Lanes<Width> energy = Lanes<Width>::Zero();
    // Vector stores may alias anything, so the compiler would read members again after each.
    const int *first = start.data(), *neighbor = target.data(), n = size();
    const Real *weights = weight.data(), *grounds = ground.data();
    const Lanes<Width, Real>* in = x.data();
    Lanes<Width, Real>* flows = out.data();
    const int fetch_end = outgrows_cache(x) ? start.back() - kLookAhead : 0;
    for (int u = 0; u < n; ++u) {
      const Lanes<Width, Real> own = in[u];
      Lanes<Width, Real> flow = grounds[u] * own;
      int e = first[u];
      for (const int end = std::min(first[u + 1], fetch_end); e < end; ++e) {
        prefetch(in[neighbor[e + kLookAhead]]);
        flow += weights[e] * (own - in[neighbor[e]]);
      }
      for (const int end = first[u + 1]; e < end; ++e) flow += weights[e] * (own - in[neighbor[e]]);
      flows[u] = flow;
      const Lanes<Width, Real> product = own * flow;
      energy += product.template cast<double>();
    }
    return Lanes<Width>(energy);
  }

  std::span<const int> start, target;  // of the links
  LargeVector<Real> weight;
  std::vector<Real> ground;  // each node's total weight to fixed values
};

}  // namespace sigmapath
