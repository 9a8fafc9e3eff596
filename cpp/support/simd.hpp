// The one place that touches Eigen's packet layer, whose width follows the build's instruction set.
// On processors other than x86-64 and 64-bit Arm, a packet is one number.
#pragma once

#include <Eigen/Core>
#include <cstdint>
#include <span>
#include <utility>

namespace sigmapath {

// A loop that is always unrolled, so that arrays indexed by it can live in registers.
template <int Count, class Body>
EIGEN_ALWAYS_INLINE void unrolled(Body body) {
  [&]<int... I>(std::integer_sequence<int, I...>) {
    (body(I), ...);
  }(std::make_integer_sequence<int, Count>{});
}

}  // namespace sigmapath

namespace sigmapath::simd {

using Eigen::internal::padd;
using Eigen::internal::pmadd;
using Eigen::internal::pmax;
using Eigen::internal::pmin;
using Eigen::internal::pmul;
using Eigen::internal::psub;

using Floats = Eigen::internal::packet_traits<float>::type;
inline constexpr int kFloats = Eigen::internal::packet_traits<float>::size;

inline Floats load(const float* from) { return Eigen::internal::ploadu<Floats>(from); }
inline Floats broadcast(float value) { return Eigen::internal::pset1<Floats>(value); }

// Bit i is set where a[i] <= b[i].
inline std::uint32_t at_most(Floats a, Floats b) {
#if defined(EIGEN_VECTORIZE_AVX512)
  return _mm512_cmp_ps_mask(a, b, _CMP_LE_OQ);
#elif defined(EIGEN_VECTORIZE_AVX)
  return _mm256_movemask_ps(_mm256_cmp_ps(a, b, _CMP_LE_OQ));
#elif defined(EIGEN_VECTORIZE_SSE)
  return _mm_movemask_ps(_mm_cmple_ps(a, b));
#elif defined(EIGEN_VECTORIZE_NEON)
  const uint32x4_t bits = {1, 2, 4, 8};
  return vaddvq_u32(vandq_u32(vcleq_f32(a, b), bits));
#else
  return a <= b;
#endif
}

// Replaces x by exp(-x), or by 0 where that is close to underflow. Every entry takes the packet
// path, so equal exponents give equal weights wherever they stand.
inline void decay(std::span<double> values) {
  using namespace Eigen::internal;
  using Doubles = packet_traits<double>::type;
  constexpr std::size_t width = packet_traits<double>::size;
  const auto apply = [](double* at) {
    const Doubles x = ploadu<Doubles>(at), limit = pset1<Doubles>(690.0);
    pstoreu(at, pand(pcmp_lt(x, limit), pexp(pnegate(pmin(x, limit)))));
  };
  const std::size_t whole = values.size() / width * width;
  for (std::size_t i = 0; i < whole; i += width) apply(&values[i]);
  double tail[width] = {};
  std::copy(values.begin() + whole, values.end(), tail);
  apply(tail);
  std::copy_n(tail, values.size() - whole, values.begin() + whole);
}

}  // namespace sigmapath::simd
