// Exact dot products of 16-bit integers, two terms a lane at a time, and of bytes, four at a time.
// Eigen has no such packets, and on x86 they run at up to two and four times the rate of float32.
#pragma once

#include <array>
#include <bit>

#include "support/simd.hpp"

namespace sigmapath::simd {

// Two consecutive coordinates of one point, or four as bytes.
using Pair = std::array<std::int16_t, 2>;
// Past this size, AVX2's 16-bit sum of two byte products would saturate.
inline constexpr int kLargestByte = 90;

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
// x86 multiplies unsigned by signed bytes, so `add_byte_products` adds kByteBias to each byte of a.
#if defined(EIGEN_VECTORIZE_AVX512)
using Pairs = __m512i;
inline constexpr int kAccumulators = 16;
inline Pairs load(const Pair* from) { return _mm512_loadu_si512(from); }
inline Pairs broadcast(const Pair& pair) { return _mm512_set1_epi32(std::bit_cast<int>(pair)); }
inline Sums add_products(Sums sums, Pairs a, Pairs b) {
  return Sums(_mm512_dpwssd_epi32(Pairs(sums), a, b));
}
inline constexpr int kByteBias = 128;
inline Sums add_byte_products(Sums sums, Pairs a, Pairs b) {
  return Sums(_mm512_dpbusd_epi32(Pairs(sums), _mm512_xor_si512(a, _mm512_set1_epi8(-128)), b));
}
inline Sums all_sums(int value) { return Sums(_mm512_set1_epi32(value)); }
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
inline constexpr int kByteBias = kLargestByte;
inline Sums add_byte_products(Sums sums, Pairs a, Pairs b) {
  const Pairs raised = _mm256_add_epi8(a, _mm256_set1_epi8(kByteBias));
  return add_products(sums, _mm256_maddubs_epi16(raised, b), _mm256_set1_epi16(1));
}
inline Sums all_sums(int value) { return Sums(_mm256_set1_epi32(value)); }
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
inline constexpr int kByteBias = 0;
inline Sums add_byte_products(Sums sums, Pairs a, Pairs b) {
  const auto high = [](Pairs bytes) { return _mm_srai_epi16(bytes, 8); };
  const auto low = [&](Pairs bytes) { return high(_mm_slli_epi16(bytes, 8)); };
  return add_products(add_products(sums, low(a), low(b)), high(a), high(b));
}
inline Sums all_sums(int value) { return Sums(_mm_set1_epi32(value)); }
inline Floats to_floats(Sums sums) { return _mm_cvtepi32_ps(Pairs(sums)); }
#elif defined(EIGEN_VECTORIZE_NEON)
using Pairs = int16x4x2_t;
inline constexpr int kAccumulators = 8;
inline Pairs load(const Pair* from) { return vld2_s16(from->data()); }
inline Pairs broadcast(const Pair& pair) { return vld2_dup_s16(pair.data()); }
inline Sums add_products(Sums sums, Pairs a, Pairs b) {
  return vmlal_s16(vmlal_s16(sums, a.val[0], b.val[0]), a.val[1], b.val[1]);
}
inline constexpr int kByteBias = 0;
inline Sums add_byte_products(Sums sums, Pairs a, Pairs b) {
  const auto bytes = [](int16x4_t pairs) { return vreinterpret_s8_s16(pairs); };
  const int16x8_t first = vmull_s8(bytes(a.val[0]), bytes(b.val[0]));
  return vpadalq_s16(sums, vmlal_s8(first, bytes(a.val[1]), bytes(b.val[1])));
}
inline Sums all_sums(int value) { return vdupq_n_s32(value); }
inline Floats to_floats(Sums sums) { return vcvtq_f32_s32(sums); }
#else
using Pairs = Pair;
inline constexpr int kAccumulators = 32;  // one query's sums with a whole tile
inline Pairs load(const Pair* from) { return *from; }
inline Pairs broadcast(const Pair& pair) { return pair; }
inline Sums add_products(Sums sums, Pairs a, Pairs b) { return sums + a[0] * b[0] + a[1] * b[1]; }
inline constexpr int kByteBias = 0;
inline Sums add_byte_products(Sums sums, Pairs a, Pairs b) {
  using Bytes = std::array<std::int8_t, 4>;
  const auto x = std::bit_cast<Bytes>(a), y = std::bit_cast<Bytes>(b);
  return sums + x[0] * y[0] + x[1] * y[1] + x[2] * y[2] + x[3] * y[3];
}
inline Sums all_sums(int value) { return value; }
inline Floats to_floats(Sums sums) { return static_cast<float>(sums); }
#endif

template <bool Bytes>
Sums add_terms(Sums sums, Pairs a, Pairs b) {
  return Bytes ? add_byte_products(sums, a, b) : add_products(sums, a, b);
}

}  // namespace sigmapath::simd
