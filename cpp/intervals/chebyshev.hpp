// Polynomials on [-1, 1] as Chebyshev series.
#pragma once

#include <Eigen/Core>
#include <cmath>
#include <numbers>
#include <utility>

namespace sigmapath::chebyshev {

using Series = Eigen::VectorXd;

// Point j of `degree` + 1, ascending. Doubling the degree keeps every point.
inline double point(double j, int degree) { return -std::cos(std::numbers::pi * j / degree); }

// The matrix that turns values at the points into coefficients.
inline Eigen::MatrixXd transform(int degree) {
  Eigen::VectorXd cosine(2 * degree);
  for (int i = 0; i < 2 * degree; ++i) cosine[i] = -point(i, degree);
  Eigen::MatrixXd matrix(degree + 1, degree + 1);
  const auto edge_weight = [&](int i) { return i == 0 || i == degree ? 0.5 : 1.0; };
  for (int k = 0; k <= degree; ++k) {
    for (int j = 0; j <= degree; ++j) {
      matrix(k, j) =
          2.0 / degree * edge_weight(k) * edge_weight(j) * cosine[k * (degree - j) % (2 * degree)];
    }
  }
  return matrix;
}

// T_0(x) .. T_degree(x).
inline Eigen::VectorXd basis(double x, int degree) {
  Eigen::VectorXd values(degree + 1);
  values[0] = 1, values[1] = x;
  for (int k = 2; k <= degree; ++k) values[k] = 2 * x * values[k - 1] - values[k - 2];
  return values;
}

// The interpolant at x is the sum of the values at the points, times these.
inline Eigen::VectorXd weights(double x, int degree) {
  return transform(degree).transpose() * basis(x, degree);
}

struct Tangent {
  double value, slope;
};

// Clenshaw's recurrence, differentiated alongside.
inline Tangent evaluate(const Series& series, double x) {
  double b1 = 0, b2 = 0, d1 = 0, d2 = 0;
  for (Eigen::Index k = series.size() - 1; k > 0; --k) {
    d2 = std::exchange(d1, 2 * b1 + 2 * x * d1 - d2);
    b2 = std::exchange(b1, series[k] + 2 * x * b1 - b2);
  }
  return {series[0] + x * b1 - b2, b1 + x * d1 - d2};
}

// An estimate of the interpolation error, from the last coefficients.
template <class Coefficients>
double tail(const Coefficients& series) {
  return series.template tail<3>().cwiseAbs().sum();
}

// A bound on the second derivative with respect to the point number j, in which the series is a
// sum of cosines.
template <class Coefficients>
double bend(const Coefficients& series) {
  const Eigen::Index size = series.size();
  const auto frequency = Eigen::ArrayXd::LinSpaced(size, 0, std::numbers::pi);
  return (series.array().abs() * frequency.square()).sum();
}

}  // namespace sigmapath::chebyshev
