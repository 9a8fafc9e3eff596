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
  // Steps first..last share their last `length` targets, of which the first `inside` are in a
  // panel.
  struct Update {
    int first, last, length, inside;
  };
  void list_updates();
  class Sweep;

  std::shared_ptr<const Elimination> steps_;
  std::vector<int> step_of_;
  std::vector<std::vector<Update>> updates_;  // for each panel, from earlier panels
};

}  // namespace sigmapath
