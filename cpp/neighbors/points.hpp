// Dense rows in the caller's own precision, and the distance that decides every ranking.
#pragma once

#include <Eigen/Core>
#include <variant>

#include "support/arrays.hpp"
#include "support/prefetch.hpp"

namespace sigmapath {

using Points = std::variant<TableView<float>, TableView<double>>;

inline Index count(const Points& points) {
  return std::visit([](const auto& view) { return view.rows; }, points);
}

inline Index dimension(const Points& points) {
  return std::visit([](const auto& view) { return view.cols; }, points);
}

inline double largest_size(const Points& points) {
  return std::visit(
      [](const auto& view) -> double {
        using Flat = Eigen::Array<std::decay_t<decltype(*view.data)>, Eigen::Dynamic, 1>;
        return Eigen::Map<const Flat>(view.data, view.rows * view.cols).abs().maxCoeff();
      },
      points);
}

inline bool same(const Points& a, const Points& b) {
  const auto address = [](const auto& view) -> const void* { return view.data; };
  return std::visit(address, a) == std::visit(address, b) && count(a) == count(b);
}

// The order of the sum is fixed, so every instruction set gives the same bits and the same ties.
template <class A, class B>
double squared_distance(const A* a, const B* b, Index size, double unit) {
  const auto term = [&](Index i) {
    const double difference = (static_cast<double>(a[i]) - static_cast<double>(b[i])) * unit;
    return difference * difference;
  };
  double total = 0;
  Index i = 0;
  if (size >= 8) {
    double part[8] = {};
    for (; i + 8 <= size; i += 8) {
      for (int lane = 0; lane < 8; ++lane) part[lane] += term(i + lane);
    }
    total =
        ((part[0] + part[4]) + (part[2] + part[6])) + ((part[1] + part[5]) + (part[3] + part[7]));
  }
  for (; i < size; ++i) total += term(i);
  return total;
}

inline double squared_distance(const Points& from, Index a, const Points& to, Index b,
                               double unit) {
  return std::visit(
      [&](const auto& x, const auto& y) { return squared_distance(x[a], y[b], x.cols, unit); },
      from, to);
}

}  // namespace sigmapath
