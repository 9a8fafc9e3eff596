// The minimum-cut labeler of Blum and Chawla (2001).
//
// With two classes, the second takes its smallest side of a minimum cut and the first the rest.
// With more, each class takes its smallest side of a cut against the rest; these never overlap.
// A point that no class takes follows the taken or labelled point nearest along the graph.
#pragma once

#include "labelers/labeler.hpp"
#include "solver/max_flow.hpp"
#include "solver/network.hpp"

namespace sigmapath {

// The nodes on one column's smallest side of a minimum cut against the other columns.
Side isolate(const Network& network, int column, double sigma, const Context& context);

class Mincut : public Labeler {
 public:
  Mincut(SparseView graph, std::span<const int> labels, int classes, const Context& context);

  Scores scores(double sigma, double tolerance, bool slopes, const Context& context) const override;
  const Network& network() const { return network_; }
  // Predictions depend on the cuts of this class and the later ones.
  int first_cut() const { return classes_ <= 2 ? 1 : 0; }

 private:
  void follow_nearest(std::vector<int>& taken, const Context& context) const;

  std::vector<int> labels_;
  Network network_;
};

}  // namespace sigmapath
