// An origin and a scale in which float32 sees the spread of the rows, whatever their offset,
// units or outliers. It affects speed alone, never a distance.
#pragma once

#include "neighbors/points.hpp"

namespace sigmapath {

class Frame {
 public:
  // Coordinates are cut off here so that float32 squares stay finite.
  static constexpr float kLargest = 1e15f;

  explicit Frame(const Points& points);

  // Distances are measured in float64, times this.
  double unit() const { return unit_; }
  // Coordinates in the frame are larger than that by this power of two.
  double zoom() const { return zoom_; }

  template <class Real>
  void place(const Points& points, Index row, Real* out) const {
    constexpr double limit = sizeof(Real) == 4 ? kLargest : 1e100;
    std::visit(
        [&](const auto& view) {
          using Row = Eigen::Array<std::decay_t<decltype(*view.data)>, Eigen::Dynamic, 1>;
          const auto x = Eigen::Map<const Row>(view[row], view.cols).template cast<double>();
          Eigen::Map<Eigen::Array<Real, Eigen::Dynamic, 1>>(out, view.cols) =
              ((x - centre_) * (unit_ * zoom_)).min(limit).max(-limit).template cast<Real>();
        },
        points);
  }

 private:
  double unit_, zoom_;
  Eigen::ArrayXd centre_;
};

// The power of two that keeps the typical one of these sizes, times `unit`, well clear of
// underflow.
double zoom_for(std::vector<double> sizes, double unit);

// The i-th of a sequence that spreads evenly over 0..n-1, and falls in step with no period.
inline Index scattered(Index i, Index n) {
  return static_cast<Index>((static_cast<std::uint64_t>(i + 1) * 0x9E3779B9u & 0xFFFFFFFFu) * n >>
                            32);
}

}  // namespace sigmapath
