// The minimum-cut labeler of Blum and Chawla (2001).
//
// With two classes, the second takes its smallest side of a minimum cut and the first the rest.
// With more, each class takes its smallest side of a cut against the rest; these never overlap.
// A point that no class takes follows the taken or labelled point nearest along the graph.
#pragma once

#include <mutex>
#include <optional>

#include "labelers/labeler.hpp"
#include "solver/max_flow.hpp"
#include "solver/network.hpp"

namespace sigmapath {

// The nodes on one column's smallest side of a minimum cut against the other columns.
Side isolate(const Network& network, int column, double sigma, const Context& context);

class Mincut : public Labeler {
 public:
  // The graph must outlive this.
  Mincut(SparseView graph, std::span<const int> labels, int classes);

  Scores scores(double sigma, double tolerance, bool slopes, const Context& context) const override;
  // Every row's class, from the rows on each class's side. Unreachable rows get -1.
  std::vector<int> classes_from(const std::vector<Side>& sides, const Context& context) const;
  // Built when a wide range of weights, or a search, first needs it.
  const Network& network(const Context& context) const;
  int rows() const { return graph_.rows(); }
  // Predictions depend on the cuts of this class and the later ones.
  int first_cut() const { return classes_ <= 2 ? 1 : 0; }

 private:
  Side side(int column, double sigma, const Context& context) const;
  void follow_nearest(std::vector<int>& taken, const Context& context) const;

  SparseView graph_;
  std::vector<int> labels_;
  double longest_;
  mutable std::mutex mutex_;
  mutable std::optional<Network> network_;
};

}  // namespace sigmapath
