#include "solver/strata.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "support/simd.hpp"

namespace sigmapath {
namespace {
// The nodes between the two depths only pad the stratum, and are solved again in the next.
constexpr double kIncludedDepth = 620, kSettledDepth = 570;
}  // namespace

Stratum::Stratum(const Network& network, double sigma, int settled, const Context& context)
    : network_(network),
      sigma_(sigma),
      settled_(settled),
      top_(network.level[network.by_level[settled]]) {
  context.checkpoint();
  const auto first = network.by_level.begin() + settled;
  node.assign(first, std::partition_point(first, network.by_level.end(),
                                          [&](int u) { return depth_of(u) <= kIncludedDepth; }));
  if (is_whole()) {
    std::iota(node.begin(), node.end(), 0);
  } else {
    cut_out();
  }

  const SparseView links = lengths();
  depth.resize(size());
  weight_.resize(links.value.size());
  for (int i = 0; i < size(); ++i) depth[i] = depth_of(node[i]);
  context.ranges(size(), 8192, [&](Index begin, Index stop) {
    for (Index i = begin; i < stop; ++i) {
      // The ends of a link this short share their level, so the cap is symmetric.
      const double cap = depth[i] - kRigid;
      for (int e = links.start[i]; e < links.start[i + 1]; ++e) {
        weight_[e] = std::max(cap, exponent(links.value[e], top_, sigma_));
      }
    }
    simd::decay(
        std::span(weight_).subspan(links.start[begin], links.start[stop] - links.start[begin]));
  });
}

void Stratum::cut_out() {
  const Sparse& links = network_.links;
  std::sort(node.begin(), node.end());
  std::vector<int> place(size());
  for (int i = 0; i < size(); ++i) place[network_.rank[node[i]] - settled_] = i;
  for (int i = 0; i < size(); ++i) {
    for (int e = links.start[node[i]]; e < links.start[node[i] + 1]; ++e) {
      const int v = links.target[e], rank = network_.rank[v] - settled_;
      const double length = links.value[e];
      if (rank < 0) {
        borders.push_back({i, v, length, std::exp(-exponent(length, top_, sigma_))});
      } else if (rank < size()) {
        own_links_.add(place[rank], length);
      }
    }
    own_links_.end_row();
  }
}

int Stratum::settled_after(double deepest) const {
  if (settled_ + size() < network_.size()) deepest = std::min(deepest, kSettledDepth);
  const auto begin = network_.by_level.begin();
  return static_cast<int>(std::partition_point(begin + settled_, begin + settled_ + size(),
                                               [&](int u) { return depth_of(u) <= deepest; }) -
                          begin);
}

std::vector<double> Stratum::level_weights() const {
  std::vector<double> weights = depth;
  simd::decay(weights);
  for (double& weight : weights) weight *= network_.shift_unit;
  return weights;
}

double Stratum::anchor_weight(int i, double relative) const {
  return std::exp(-(relative + depth[i]));
}

double Stratum::rescaled(double amount, double boost) const {
  if (amount == 0) return 0;
  const double lift = exponent(top_, 0, sigma_) + boost;
  return amount * std::exp(lift / 2) * std::exp(lift / 2);
}

}  // namespace sigmapath
