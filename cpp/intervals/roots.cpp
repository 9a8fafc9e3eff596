#include "intervals/roots.hpp"

#include <algorithm>

namespace sigmapath {
namespace {
constexpr double kLearningRate = 1, kMomentum = 0.5, kResolution = 1e-13;

// Minimises g = (series / scale)^2, where the scale is the bracket's mean slope, so that one
// learning rate suits every root. Newton's step 2 g / g' is fast near the root, and overshoots
// where the series is flat. There the Nesterov gradient step is the smaller, and is taken.
double close_in(const chebyshev::Series& series, double low, double at_low, double high,
                double at_high) {
  const double scale = (at_high - at_low) / (high - low);
  double x = low - at_low / scale, velocity = 0;
  for (int step = 0; step < 100 && high - low > kResolution; ++step) {
    const auto [value, slope] = chebyshev::evaluate(series, x);
    if (value == 0) break;
    ((value < 0) == (at_low < 0) ? low : high) = x;
    const double gradient = kLearningRate * 2 * (value / scale) * (slope / scale);
    velocity = kMomentum * velocity + gradient;
    const double descent = gradient + kMomentum * velocity, newton = value / slope;
    if (std::abs(newton) < kResolution) break;
    const bool descend = std::abs(descent) < std::abs(newton);
    if (!descend) velocity = 0;
    x -= descend ? descent : newton;
    // Bisect when a step leaves the bracket, and now and then so that the search must end.
    if (!(x > low && x < high) || step % 2 * step > 8) x = (low + high) / 2, velocity = 0;
  }
  return x;
}

struct Isolator {
  // Searches between the point numbers a and b, where the series is at_a and at_b.
  void search(double a, double at_a, double b, double at_b) {
    const double curve = bend * (b - a) * (b - a);
    const bool crosses = (at_a < 0) != (at_b < 0);
    if (!crosses && std::min(std::abs(at_a), std::abs(at_b)) > curve / 8 + error) return;
    const bool monotone = std::abs(at_b - at_a) > curve / 2;
    if (!monotone && curve / 8 > std::max(error / 4, 1e-16)) {
      const double middle = (a + b) / 2;
      const double at_middle = chebyshev::evaluate(series, chebyshev::point(middle, degree)).value;
      search(a, at_a, middle, at_middle);
      return search(middle, at_middle, b, at_b);
    }
    roots.near_tangent |= !monotone;
    if (!crosses) return;
    roots.at.push_back(
        close_in(series, chebyshev::point(a, degree), at_a, chebyshev::point(b, degree), at_b));
  }

  const chebyshev::Series& series;
  int degree;
  double bend, error;
  Roots roots;
};
}  // namespace

Roots find_roots(const chebyshev::Series& series, const Eigen::VectorXd& values, double error) {
  Isolator isolator{
      series, static_cast<int>(series.size()) - 1, chebyshev::bend(series), error, {}};
  for (int j = 0; j < isolator.degree; ++j) isolator.search(j, values[j], j + 1, values[j + 1]);
  return std::move(isolator.roots);
}

}  // namespace sigmapath
