// A rigid motion that puts the data's main directions first, so that a few leading coordinates
// give a tight lower bound on distance. It affects speed alone, never the result.
#pragma once

#include "neighbors/frame.hpp"

namespace sigmapath {

class Rotation {
 public:
  explicit Rotation(const Points& points, const Context& context);

  // In the frame, and rotated.
  Table<float> apply(const Points& points, const Context& context) const;
  const Frame& frame() const { return frame_; }

 private:
  Frame frame_;
  // Householder reflections, one a row, in the compact form I - W V'.
  Table<double> v_, w_;
};

}  // namespace sigmapath
