// Splits a network at one sigma into problems whose weights fit in float64.
//
// Nodes are taken in order of level. Those far below a node's level cannot move it, so the top
// stratum is solved alone, and then serves as fixed values for the next, whose weights are
// rescaled. Most problems are a single stratum.
#pragma once

#include <optional>

#include "graph/weights.hpp"
#include "solver/laplacian.hpp"
#include "solver/network.hpp"

namespace sigmapath {

// A link is capped at exp(kRigid) = 1e16 times the weight of its level. Its ends then still agree
// to rounding, and its rounding noise no longer drowns the weak links that hold its cluster.
inline constexpr double kRigid = 36.8;

class Stratum {
 public:
  // A link to a node of an earlier stratum.
  struct Border {
    int node, outside;
    double length, weight;
  };

  // The strongest nodes after the first `settled` by level, which earlier strata have fixed.
  Stratum(const Network& network, double sigma, int settled, const Context& context);

  // The whole network in the range of float32, for scores that only rank the classes. The few nodes
  // that lie too deep are lifted with their edges. Empty if more than a few do.
  static std::optional<Stratum> rough(const Network& network, double sigma);

  // How many nodes are settled once those down to this depth are, as far as the stratum is safe.
  int settled_after(double depth) const;

  int size() const { return static_cast<int>(node.size()); }
  bool is_whole() const { return size() == network_.size(); }
  SparseView lengths() const { return is_whole() ? network_.links : own_links_; }
  template <class Real>
  LargeVector<Real> weights(const Context& context) const;
  // It points into this stratum.
  template <class Real>
  Laplacian<Real> laplacian(const Context& context) const;
  // A length's exponent relative to the level of the stratum's i-th node.
  double relative_exponent(int i, double length) const {
    return exponent(length, network_.level[node[i]], sigma_);
  }
  // Calls visit(i, boundary value's number, relative exponent) for every anchor.
  template <class Visit>
  void for_each_anchor(Visit visit) const {
    const Sparse& anchors = network_.anchors;
    for (int i = 0; i < size(); ++i) {
      for (int e = anchors.start[node[i]]; e < anchors.start[node[i] + 1]; ++e) {
        visit(i, anchors.target[e], relative_exponent(i, anchors.value[e]));
      }
    }
  }
  double anchor_weight(int i, double relative) const;
  // A shift or a source, times exp(boost), in the units of the stratum's weights.
  double rescaled(double amount, double boost = 0) const;
  std::vector<double> level_weights() const;

  std::vector<int> node;      // in the network, ascending
  std::vector<double> depth;  // the exponent of each node's level; 0 at the top
  std::vector<Border> borders;

 private:
  Stratum(const Network& network, double sigma);
  double depth_of(int u) const { return exponent(network_.level[u], top_, sigma_); }
  void cut_out();

  const Network& network_;
  double sigma_;
  int settled_;
  double top_;
  Sparse own_links_;
  bool rough_ = false;
};

}  // namespace sigmapath
