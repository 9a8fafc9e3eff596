// A rigid motion that puts the data's main directions first, so that a few leading coordinates
// give a tight lower bound on distance. It affects speed alone, never the result.
#pragma once

#include "neighbors/points.hpp"

namespace sigmapath {

class Rotation {
 public:
  explicit Rotation(const Points& points, const Context& context);

  // Centred, rotated and multiplied by unit().
  Table<float> apply(const Points& points, const Context& context) const;
  double unit() const { return unit_; }

  // Coordinates are cut off here so that float32 squares stay finite.
  static constexpr float kLargest = 1e15f;

 private:
  void centre(const Points& points, Index row, double* out) const;

  double unit_;
  std::vector<double> centre_;
  // Householder reflections, one a row, in the compact form I - W V'.
  Table<double> v_, w_;
};

}  // namespace sigmapath
