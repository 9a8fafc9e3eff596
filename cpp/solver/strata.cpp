#include "solver/strata.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "support/simd.hpp"

namespace sigmapath {
namespace {
// The nodes between the two depths only pad the stratum, and are solved again in the next.
constexpr double kIncludedDepth = 620, kSettledDepth = 570;
// In float32: the deepest level, the share of nodes that may be lifted to it, the cap, and the
// exponent that centres the weights in the type's range.
constexpr double kRoughDepth = 55, kLiftedShare = 0.02, kRoughRigid = 9, kRoughCentre = 30;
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

  for (int u : node) depth.push_back(depth_of(u));
}

Stratum::Stratum(const Network& network, double sigma)
    : node(network.size()),
      network_(network),
      sigma_(sigma),
      settled_(0),
      top_(network.level[network.by_level[0]]),
      rough_(true) {
  std::iota(node.begin(), node.end(), 0);
  for (int u : node) depth.push_back(std::min(depth_of(u), kRoughDepth) - kRoughCentre);
}

std::optional<Stratum> Stratum::rough(const Network& network, double sigma) {
  const auto level_at = [&](double share) {
    return network.level[network.by_level[static_cast<Index>(share * (network.size() - 1))]];
  };
  if (exponent(level_at(1 - kLiftedShare), level_at(0), sigma) > kRoughDepth) return std::nullopt;
  return Stratum(network, sigma);
}

template <class Real>
LargeVector<Real> Stratum::weights(const Context& context) const {
  const SparseView links = lengths();
  LargeVector<Real> result(links.value.size());
  const double floor_level = std::hypot(top_, sigma_ * std::sqrt(kRoughDepth));
  context.ranges(size(), 2048, [&](Index begin, Index stop) {
    const int first = links.start[begin];
    std::vector<double> part(links.start[stop] - first);
    for (Index i = begin; i < stop; ++i) {
      // The ends of a link this short share their level, so the cap is symmetric.
      const double cap = depth[i] - (rough_ ? kRoughRigid : kRigid), lift = rough_ * kRoughCentre;
      for (int e = links.start[i]; e < links.start[i + 1]; ++e)
        part[e - first] = std::max(cap, exponent(links.value[e], top_, sigma_) - lift);
      for (int e = links.start[i]; rough_ && e < links.start[i + 1]; ++e) {
        const double length = links.value[e], own = network_.level[i];
        if (std::max(length, own) <= floor_level) continue;
        // An end lies no deeper than the longer of the link and the other end's level.
        const double deeper = std::max(own, network_.level[links.target[e]]);
        const double relative = exponent(length, std::max(deeper, floor_level), sigma_);
        part[e - first] =
            relative > kRigid ? kInfinity : kRoughDepth - lift + std::max(relative, -kRoughRigid);
      }
    }
    simd::decay(part);
    std::transform(part.begin(), part.end(), result.begin() + first,
                   [](double weight) { return static_cast<Real>(weight); });
  });
  return result;
}

template <class Real>
Laplacian<Real> Stratum::laplacian(const Context& context) const {
  std::vector<double> ground(size());
  for_each_anchor([&](int i, int, double relative) { ground[i] += anchor_weight(i, relative); });
  for (const Border& border : borders) ground[border.node] += border.weight;
  for (int i = 0; !network_.shift.empty() && i < size(); ++i)
    ground[i] += rescaled(network_.shift[node[i]]);
  return {
      lengths().start, lengths().target, weights<Real>(context), {ground.begin(), ground.end()}};
}

template LargeVector<double> Stratum::weights(const Context&) const;
template Laplacian<float> Stratum::laplacian(const Context&) const;
template Laplacian<double> Stratum::laplacian(const Context&) const;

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
