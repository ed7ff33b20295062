// Vector types and their primitives. Compiled once for each instruction set (vm/build.h).
#pragma once

namespace mcerror::MCERROR_ISA {

constexpr int kWidth = MCERROR_WIDTH;

using Vec = double __attribute__((vector_size(8 * kWidth)));
using Singles = float __attribute__((vector_size(8 * kWidth)));
using Bits = std::uint64_t __attribute__((vector_size(8 * kWidth)));
using Words = std::uint32_t __attribute__((vector_size(4 * kWidth)));
using Mask = decltype(Vec{} < Vec{});

constexpr std::uint64_t kSignBit = std::uint64_t{1} << 63;
constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();
// Adding this rounds to a whole number, and leaves that number in the low bits.
constexpr double kRounder = 0x1.8p52;

template <typename To, typename From>
MCERROR_INLINE To load(const From* from) {
  To value;
  __builtin_memcpy(&value, from, sizeof value);
  return value;
}

template <typename To, typename From>
MCERROR_INLINE void store(To* to, From value) {
  __builtin_memcpy(to, &value, sizeof value);
}

template <typename To, typename From>
MCERROR_INLINE To reinterpret(From value) {
  return load<To>(&value);
}

MCERROR_INLINE Vec splat(double x) { return x - Vec{}; }
MCERROR_INLINE Bits to_bits(Vec x) { return reinterpret<Bits>(x); }
MCERROR_INLINE Vec from_bits(Bits x) { return reinterpret<Vec>(x); }
MCERROR_INLINE Vec abs(Vec x) { return from_bits(to_bits(x) & ~kSignBit); }
MCERROR_INLINE Vec flip_sign(Vec x, Bits sign) { return from_bits(to_bits(x) ^ (sign & kSignBit)); }
MCERROR_INLINE Mask is_nan(Vec x) { return x != x; }  // NOLINT(misc-redundant-expression)

// These two keep a NaN in x.
MCERROR_INLINE Vec at_least(Vec x, Vec low) { return x < low ? low : x; }
MCERROR_INLINE Vec at_most(Vec x, Vec high) { return x > high ? high : x; }

// Vector extensions have no square root and no way to pack a mask into a bit for each lane.
#if MCERROR_WIDTH == 8
MCERROR_INLINE Vec sqrt(Vec x) { return _mm512_maskz_sqrt_pd(0xff, x); }
MCERROR_INLINE Singles sqrt(Singles x) { return _mm512_maskz_sqrt_ps(0xffff, x); }
MCERROR_INLINE std::uint64_t lane_bits(Mask m) { return _mm512_movepi64_mask(load<__m512i>(&m)); }
#elif MCERROR_WIDTH == 4
MCERROR_INLINE Vec sqrt(Vec x) { return _mm256_sqrt_pd(x); }
MCERROR_INLINE Singles sqrt(Singles x) { return _mm256_sqrt_ps(x); }
MCERROR_INLINE std::uint64_t lane_bits(Mask m) { return _mm256_movemask_pd(load<Vec>(&m)); }
#else
MCERROR_INLINE Vec sqrt(Vec x) { return Vec{std::sqrt(x[0]), std::sqrt(x[1])}; }
MCERROR_INLINE Singles sqrt(Singles x) {
  return Singles{std::sqrt(x[0]), std::sqrt(x[1]), std::sqrt(x[2]), std::sqrt(x[3])};
}
MCERROR_INLINE std::uint64_t lane_bits(Mask m) { return (m[0] & 1) | (m[1] & 2); }
#endif

MCERROR_INLINE bool any(Mask m) { return lane_bits(m) != 0; }

template <typename Indices, std::size_t... Lane>
MCERROR_INLINE Vec gather(const double* from, Indices index, std::index_sequence<Lane...> /*all*/) {
  return Vec{from[index[Lane]]...};
}

template <typename Indices>
MCERROR_INLINE Vec gather(const double* from, Indices index) {
  return gather(from, index, std::make_index_sequence<kWidth>());
}

// `value`, with the lanes in `rare` recomputed one at a time by `scalar(lane)`.
template <typename Scalar>
MCERROR_INLINE Vec patch(Vec value, Mask rare, Scalar scalar) {
  if (__builtin_expect(static_cast<long>(any(rare)), 0) != 0) {
    for (int i = 0; i < kWidth; ++i) {
      if (rare[i] != 0) value[i] = scalar(i);
    }
  }
  return value;
}

// Horner's rule on the even and the odd terms apart, which halves the chain of dependent steps.
template <std::size_t N>
MCERROR_INLINE Vec polynomial(const std::array<double, N>& terms, Vec x) {
  const Vec square = x * x;
  Vec last = splat(terms[N - 1]);
  Vec other = splat(terms[N - 2]);
#pragma GCC unroll 16
  for (int i = static_cast<int>(N) - 3; i >= 0; i -= 2) {
    last = last * square + terms[i];
    if (i > 0) other = other * square + terms[i - 1];
  }
  return N % 2 == 1 ? other * x + last : last * x + other;
}

}  // namespace mcerror::MCERROR_ISA
