// Gaussian weights, exp(-length^2 / sigma^2), always taken relative to some reference length.
#pragma once

#include "support/arrays.hpp"

namespace sigmapath {

// -log of a length's weight relative to a reference length's. The factored form keeps its
// precision when both are far larger than sigma.
inline double exponent(double length, double reference, double sigma) {
  return ((length - reference) / sigma) * ((length + reference) / sigma);
}

// The lengths' weights. With a `ceiling`, exponents level off smoothly below it.
LargeVector<double> gaussian_weights(std::span<const double> lengths, double sigma, double ceiling,
                                     const Context& context);

// For the links of rows begin .. end - 1: each one's exponent relative to its row's shortest link,
// so that a row's weights cannot all underflow. A link to -1 gets infinity.
std::vector<double> row_exponents(SparseView links, Index begin, Index end, double sigma);

}  // namespace sigmapath
