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
  // The same bits for several matrices at once, one in each lane of the vector registers.
  static constexpr int kTogether = 8;
  // Larger factors would leave the cache.
  bool gains_together() const { return steps_->target.size() < 150'000; }
  std::vector<Factor<double>> factor(std::span<const Laplacian<double>> laplacians,
                                     const Context& context) const;

 private:
  // `Entry` is a number or lanes of them. weight(e) and ground(u) read the matrix.
  template <class Entry, class Weight, class Ground>
  void eliminate(const Laplacian<double>& pattern, Weight weight, Ground ground,
                 LargeVector<Entry>& share, LargeVector<Entry>& pivot,
                 const Context& context) const;

  // Steps first..last share their last `length` targets, and all add to those entries of a column.
  struct Update {
    int first, last, length;
  };
  void list_updates(const std::vector<int>& step_of);

  std::shared_ptr<const Elimination> steps_;
  std::vector<std::vector<Update>> updates_;
};

}  // namespace sigmapath
