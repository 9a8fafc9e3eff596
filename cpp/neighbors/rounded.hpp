// Rows rounded to 16-bit integers, by which the approximate search ranks. Its measure, the gap, is
// half a squared distance. A pair's gap has the same bits from either end and from either kernel.
#pragma once

#include "neighbors/frame.hpp"
#include "neighbors/tiles.hpp"

namespace sigmapath {

// A gap is at least this, so that its bits order as it does.
inline constexpr float kLeastGap = 1e-30f;

class RoundedRows {
 public:
  struct Scale {
    float step, half_norm;
  };

  RoundedRows() = default;
  explicit RoundedRows(const std::vector<Eigen::ArrayXf>& points);
  RoundedRows(const Points& points, const Frame& frame, const Context& context);

  Index size() const { return std::ssize(scales_); }
  Index dimension() const { return dimension_; }
  Index pair_count() const { return (dimension_ + 1) / 2; }
  const simd::Pair* pairs(Index row) const { return &pairs_[row * pair_count()]; }
  const Scale& scale(Index row) const { return scales_[row]; }

  void add_to(Index row, float* sum) const;
  EIGEN_ALWAYS_INLINE void prefetch(Index row) const {
    sigmapath::prefetch(pairs(row), pair_count()), sigmapath::prefetch(&scales_[row], 1);
  }
  // The gaps from one row to several.
  void gaps(int row, std::span<const int> others, float* out) const;

 private:
  RoundedRows(Index rows, Index dimension);
  void set(Index row, const Eigen::ArrayXf& point);

  Index dimension_ = 0;
  LargeVector<simd::Pair> pairs_;
  LargeVector<Scale> scales_;
};

}  // namespace sigmapath
