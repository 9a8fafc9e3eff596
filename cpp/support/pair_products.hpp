// Exact dot products of 16-bit integers, two terms a lane at a time. Eigen has no such packet, and
// on x86 it runs at up to twice the rate of float32.
#pragma once

#include <array>
#include <bit>

#include "support/simd.hpp"

namespace sigmapath::simd {

// Two consecutive coordinates of one point.
using Pair = std::array<std::int16_t, 2>;

// GCC copies every sum at every step unless its type names the true width of a lane.
#if !defined(EIGEN_VECTORIZE)
using Sums = int;
#elif defined(__GNUC__)
using Sums = int __attribute__((vector_size(sizeof(Floats))));
#else
using Sums =
    std::conditional_t<kFloats == 16, __m512i, std::conditional_t<kFloats == 8, __m256i, __m128i> >;
#endif

// `Sums` and `Pairs` have as many lanes as `Floats`. kAccumulators of the sums fit in registers.
#if defined(EIGEN_VECTORIZE_AVX512)
using Pairs = __m512i;
inline constexpr int kAccumulators = 16;
inline Pairs load(const Pair* from) { return _mm512_loadu_si512(from); }
inline Pairs broadcast(const Pair& pair) { return _mm512_set1_epi32(std::bit_cast<int>(pair)); }
inline Sums add_products(Sums sums, Pairs a, Pairs b) {
  return Sums(_mm512_dpwssd_epi32(Pairs(sums), a, b));
}
inline Floats to_floats(Sums sums) { return _mm512_cvtepi32_ps(Pairs(sums)); }
#elif defined(EIGEN_VECTORIZE_AVX2)
using Pairs = __m256i;
inline constexpr int kAccumulators = 8;
inline Pairs load(const Pair* from) {
  return _mm256_loadu_si256(reinterpret_cast<const Pairs*>(from));
}
inline Pairs broadcast(const Pair& pair) { return _mm256_set1_epi32(std::bit_cast<int>(pair)); }
inline Sums add_products(Sums sums, Pairs a, Pairs b) {
  return Sums(_mm256_add_epi32(Pairs(sums), _mm256_madd_epi16(a, b)));
}
inline Floats to_floats(Sums sums) { return _mm256_cvtepi32_ps(Pairs(sums)); }
#elif defined(EIGEN_VECTORIZE_SSE)
using Pairs = __m128i;
inline constexpr int kAccumulators = 8;
inline Pairs load(const Pair* from) {
  return _mm_loadu_si128(reinterpret_cast<const Pairs*>(from));
}
inline Pairs broadcast(const Pair& pair) { return _mm_set1_epi32(std::bit_cast<int>(pair)); }
inline Sums add_products(Sums sums, Pairs a, Pairs b) {
  return Sums(_mm_add_epi32(Pairs(sums), _mm_madd_epi16(a, b)));
}
inline Floats to_floats(Sums sums) { return _mm_cvtepi32_ps(Pairs(sums)); }
#elif defined(EIGEN_VECTORIZE_NEON)
using Pairs = int16x4x2_t;
inline constexpr int kAccumulators = 8;
inline Pairs load(const Pair* from) { return vld2_s16(from->data()); }
inline Pairs broadcast(const Pair& pair) { return vld2_dup_s16(pair.data()); }
inline Sums add_products(Sums sums, Pairs a, Pairs b) {
  return vmlal_s16(vmlal_s16(sums, a.val[0], b.val[0]), a.val[1], b.val[1]);
}
inline Floats to_floats(Sums sums) { return vcvtq_f32_s32(sums); }
#else
using Pairs = Pair;
inline constexpr int kAccumulators = 32;  // one query's sums with a whole tile
inline Pairs load(const Pair* from) { return *from; }
inline Pairs broadcast(const Pair& pair) { return pair; }
inline Sums add_products(Sums sums, Pairs a, Pairs b) { return sums + a[0] * b[0] + a[1] * b[1]; }
inline Floats to_floats(Sums sums) { return static_cast<float>(sums); }
#endif

}  // namespace sigmapath::simd
