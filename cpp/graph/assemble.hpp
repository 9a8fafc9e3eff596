// From neighbour lists to a symmetric graph, and the links that join its components.
#pragma once

#include "graph/disjoint_sets.hpp"

namespace sigmapath {

// Each edge once.
struct EdgeList {
  std::vector<int> from, to;
  std::vector<double> length;
};

// The pairs in which either point lists the other or, if `mutual`, both do, plus the `extra`
// edges. Index -1 is skipped. Rows come sorted, and an edge listed twice takes the shorter length.
Sparse assemble(TableView<int> index, TableView<double> distance, bool mutual,
                const EdgeList& extra, const Context& context);

// Components, named by their lowest row, which Boruvka's rounds merge along their shortest links.
class Components {
 public:
  explicit Components(SparseView graph);

  std::vector<int> groups() { return sets_.names(); }
  // Takes each point's nearest point in another group, or -1, and says whether any were joined.
  bool join(std::span<const int> nearest, std::span<const double> distance);
  const EdgeList& links() const { return links_; }

 private:
  DisjointSets sets_;
  EdgeList links_;
};

}  // namespace sigmapath
