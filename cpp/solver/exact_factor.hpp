// Exact sparse elimination, for graphs that fill in little. One plan serves every sigma.
#pragma once

#include <optional>

#include "solver/factor.hpp"

namespace sigmapath {

class ExactPlan {
 public:
  // Empty if elimination would cost more than a run of preconditioned CG.
  static std::optional<ExactPlan> if_cheap(SparseView links, const Context& context);

  Factor<double> factor(const Laplacian<double>& laplacian, const Context& context) const;

 private:
  // Steps first..last share their last `length` targets, and all add to those entries of a column.
  struct Update {
    int first, last, length;
  };
  void list_updates(const std::vector<int>& step_of);

  std::shared_ptr<const Elimination> steps_;
  std::vector<std::vector<Update>> updates_;
};

}  // namespace sigmapath
