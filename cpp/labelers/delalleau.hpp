// The subset labeler of Delalleau, Bengio and Le Roux (2005).
#pragma once

#include "labelers/labeler.hpp"
#include "neighbors/neighbors.hpp"
#include "solver/system.hpp"

namespace sigmapath {

class Delalleau : public SmoothLabeler {
 public:
  // `subset` holds every labelled point and a few more, and `graph` joins them. `nearest` lists
  // each point's neighbours by their places in the subset.
  Delalleau(SparseView graph, std::span<const int> subset, Neighbors nearest,
            std::span<const int> labels, int classes, double label_weight, Method method,
            const Context& context);

  Scores scores(double sigma, double tolerance, bool slopes, const Context& context) const override;

 private:
  Solver solver_;
  Table<double> source_;
  Neighbors nearest_;  // by node of the network
  std::vector<int> row_start_;
};

}  // namespace sigmapath
