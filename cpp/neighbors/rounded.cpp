#include "neighbors/rounded.hpp"

#include <numeric>

namespace sigmapath {
namespace {
using namespace simd;
constexpr float kLevels = 32000;  // steps in a row's norm

int total(Sums sums) {
  const auto lanes = std::bit_cast<std::array<int, kFloats>>(sums);
  return std::accumulate(lanes.begin(), lanes.end(), 0);
}
}  // namespace

// A packet of padding lets `gaps` read past the last row.
RoundedRows::RoundedRows(Index rows, Index dimension, bool bytes)
    : dimension_(dimension), bytes_(bytes), pairs_(rows * pair_count() + kFloats), scales_(rows) {}

RoundedRows::RoundedRows(const Points& points, const Frame& frame, bool bytes,
                         const Context& context)
    : RoundedRows(count(points), sigmapath::dimension(points), bytes) {
  context.ranges(size(), 1 + (1 << 18) / dimension_, [&](Index begin, Index end) {
    Eigen::ArrayXf point(dimension_);
    for (Index row = begin; row < end; ++row) {
      frame.place(points, row, point.data());
      set(row, point);
    }
  });
}

RoundedRows::RoundedRows(const std::vector<Eigen::ArrayXf>& points, bool bytes)
    : RoundedRows(std::ssize(points), points[0].size(), bytes) {
  for (Index row = 0; row < size(); ++row) set(row, points[row]);
}

void RoundedRows::set(Index row, const Eigen::ArrayXf& point) {
  if (bytes_) return round<std::int8_t>(row, point, point.abs().maxCoeff() / kLargestByte);
  round<std::int16_t>(row, point, point.matrix().norm() / kLevels);
}

template <class Whole>
void RoundedRows::round(Index row, const Eigen::ArrayXf& point, float step) {
  step = std::max(step, 1e-18f);
  const float per_step = 1 / step;
  Whole* __restrict out = reinterpret_cast<Whole*>(pairs_.data() + row * pair_count());
  const float* in = point.data();
  int squared = 0, sum = 0;
  for (Index j = 0, d = dimension_; j < d; ++j) {
    // Adding and taking away this rounds to a whole number, and compiles to vector instructions.
    constexpr float kRounder = 0x1.8p23f;
    const int whole = static_cast<int>(in[j] * per_step + kRounder - kRounder);
    out[j] = static_cast<Whole>(whole);
    squared += whole * whole, sum += whole;
  }
  scales_[row] = {step, 0.5f * static_cast<float>(squared) * (step * step),
                  -kByteBias * bytes_ * sum};
}

void RoundedRows::add_to(Index row, float* __restrict sum) const {
  const auto add = [&, step = scales_[row].step, d = dimension_](const auto* whole) {
    for (Index j = 0; j < d; ++j) sum[j] += step * whole[j];
  };
  bytes_ ? add(reinterpret_cast<const std::int8_t*>(pairs(row))) : add(pairs(row)->data());
}

void RoundedRows::gaps(int row, std::span<const int> others, float* out) const {
  bytes_ ? multiply<true>(row, others, out) : multiply<false>(row, others, out);
}

template <bool Bytes>
void RoundedRows::multiply(int row, std::span<const int> others, float* out) const {
  constexpr int kGroup = 4;
  const Index whole = pair_count() / kFloats * kFloats, last = std::ssize(others) - 1;
  const Pair* own = pairs(row);
  std::array<Pair, kFloats> tail{};
  std::copy(own + whole, own + pair_count(), tail.begin());
  for (Index first = 0; first <= last; first += kGroup) {
    const Pair* other[kGroup];
    Sums dot[kGroup] = {};
    unrolled<kGroup>([&](int g) { other[g] = pairs(others[std::min(first + g, last)]); });
    const auto extend = [&](Pairs packet, Index j) {
      unrolled<kGroup>(
          [&](int g) { dot[g] = add_terms<Bytes>(dot[g], load(other[g] + j), packet); });
    };
    for (Index j = 0; j < whole; j += kFloats) extend(load(own + j), j);
    if (whole < pair_count()) extend(load(tail.data()), whole);
    unrolled<kGroup>([&](int g) {
      const Index i = std::min(first + g, last);
      const Scale a = scales_[row], b = scales_[others[i]];
      const float product = static_cast<float>(total(dot[g]) + a.unbias) * (a.step * b.step);
      out[i] = std::max(a.half_norm + b.half_norm - product, kLeastGap);
    });
  }
}

}  // namespace sigmapath
