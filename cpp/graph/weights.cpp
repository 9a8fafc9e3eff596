#include "graph/weights.hpp"

#include <algorithm>
#include <cmath>

#include "support/simd.hpp"

namespace sigmapath {
namespace {
// A p-norm of this order leaves an exponent of half the ceiling unchanged to 1e-11.
constexpr double kSharpness = 32;

double levelled(double value, double ceiling) {
  if (value < ceiling / 4) return value;
  const auto [low, high] = std::minmax(value, ceiling);
  return low / std::pow(1 + std::pow(low / high, kSharpness), 1 / kSharpness);
}
}  // namespace

LargeVector<double> gaussian_weights(std::span<const double> lengths, double sigma, double ceiling,
                                     const Context& context) {
  LargeVector<double> weights(lengths.size());
  context.ranges(std::ssize(lengths), 1 << 17, [&](Index begin, Index end) {
    for (Index e = begin; e < end; ++e) {
      weights[e] = exponent(lengths[e], 0, sigma);
      if (ceiling < kInfinity) weights[e] = levelled(weights[e], ceiling);
    }
    simd::decay(std::span(weights).subspan(begin, end - begin));
  });
  return weights;
}

std::vector<double> row_exponents(SparseView links, Index begin, Index end, double sigma) {
  const int first = links.start[begin];
  std::vector<double> exponents(links.start[end] - first, kInfinity);
  for (Index u = begin; u < end; ++u) {
    double nearest = kInfinity;
    for (int e = links.start[u]; e < links.start[u + 1]; ++e) {
      if (links.target[e] >= 0) nearest = std::min(nearest, links.value[e]);
    }
    for (int e = links.start[u]; e < links.start[u + 1]; ++e) {
      if (links.target[e] < 0) continue;
      exponents[e - first] =
          links.value[e] == nearest ? 0 : exponent(links.value[e], nearest, sigma);
    }
  }
  return exponents;
}

}  // namespace sigmapath
