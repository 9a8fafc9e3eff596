// Rows rounded to 16-bit integers or to bytes, by which the approximate search ranks. Its measure,
// the gap, is half a squared distance. A pair's gap has the same bits from either end and from
// either kernel.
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
    int unbias;  // what the sum of products with this row starts from
  };

  RoundedRows() = default;
  RoundedRows(const std::vector<Eigen::ArrayXf>& points, bool bytes);
  RoundedRows(const Points& points, const Frame& frame, bool bytes, const Context& context);

  Index size() const { return std::ssize(scales_); }
  Index dimension() const { return dimension_; }
  bool in_bytes() const { return bytes_; }
  Index pair_count() const { return bytes_ ? (dimension_ + 3) / 4 : (dimension_ + 1) / 2; }
  const simd::Pair* pairs(Index row) const { return &pairs_[row * pair_count()]; }
  const Scale& scale(Index row) const { return scales_[row]; }

  // The distance from this row below which rounding blurs the order of its neighbours.
  float blur(Index row) const {
    return (bytes_ ? 6 + std::sqrt(static_cast<float>(dimension_)) : 160) * scales_[row].step;
  }
  void add_to(Index row, float* sum) const;
  EIGEN_ALWAYS_INLINE void prefetch(Index row) const {
    sigmapath::prefetch(pairs(row), pair_count()), sigmapath::prefetch(&scales_[row], 1);
  }
  // The gaps from one row to several.
  void gaps(int row, std::span<const int> others, float* out) const;

 private:
  RoundedRows(Index rows, Index dimension, bool bytes);
  void set(Index row, const Eigen::ArrayXf& point);
  template <class Whole>
  void round(Index row, const Eigen::ArrayXf& point, float step);
  template <bool Bytes>
  void multiply(int row, std::span<const int> others, float* out) const;

  Index dimension_ = 0;
  bool bytes_ = false;
  LargeVector<simd::Pair> pairs_;
  LargeVector<Scale> scales_;
};

}  // namespace sigmapath
