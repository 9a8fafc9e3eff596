// Every sign change of a Chebyshev series: isolate each in a bracket, then close in by the
// smaller of a gradient step and a Newton step (Sharma and Jones 2023).
#pragma once

#include <vector>

#include "intervals/chebyshev.hpp"

namespace sigmapath {

struct Roots {
  std::vector<double> at;  // ascending
  // Whether an error of the given size in the series could hide a pair of roots, or invent one.
  bool near_tangent = false;
};

// `values` are the series at its own points, and `error` is its distance from the true function.
Roots find_roots(const chebyshev::Series& series, const Eigen::VectorXd& values, double error);

}  // namespace sigmapath
