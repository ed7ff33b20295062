// The block interpreter. Compiled once for each instruction set (vm/build.h).
#pragma once

#include "random/variates.h"
#include "simd/bessel.h"
#include "simd/elementary.h"

namespace mcerror::MCERROR_ISA {

template <typename Scalar, typename... Vectors>
MCERROR_INLINE Vec each_lane(Scalar scalar, Vectors... x) {
  Vec value{};
  for (int i = 0; i < kWidth; ++i) value[i] = scalar(x[i]...);
  return value;
}

// The curve that starts at piece `first`, or its slope, `position` pieces along.
template <bool Slope>
MCERROR_INLINE Vec curve(const std::vector<double>& table, Vec position, Vec first) {
  using Indices = std::int32_t __attribute__((vector_size(4 * kWidth)));
  const std::size_t pieces = table.size() / kPiece;
  const Vec whole = ((position - 0.5) + kRounder) - kRounder;
  const Vec wanted =
      at_most(at_least(whole, Vec{}) + first, splat(static_cast<double>(pieces - 1)));
  const Vec piece = wanted > 0 ? wanted : Vec{};
  const Indices index = __builtin_convertvector(piece, Indices) * kPiece;
  const Vec x = position - (piece - first);
  const Vec linear = gather(table.data() + 1, index);
  const Vec square = gather(table.data() + 2, index);
  const Vec cube = gather(table.data() + 3, index);
  if constexpr (Slope) return (3 * cube * x + 2 * square) * x + linear;
  return ((cube * x + square) * x + linear) * x + gather(table.data(), index);
}

MCERROR_INLINE Vec count_above(const std::vector<double>& table, Vec value, Vec first, Vec count) {
  Vec result{};
  for (int i = 0; i < kWidth; ++i)
    result[i] = mcerror::count_above(table, value[i], first[i], count[i]);
  return result;
}

// A path's Sobol coordinate in `dimension` if it has one, else its draw number `counter`.
MCERROR_INLINE Vec draw(const Constants& constants, Vec key, Vec counter, Vec dimension) {
  const Mask has_point = (dimension >= 0) & (dimension <= constants.dimensions - 1.0);
  Vec value = keyed_uniform(key, counter);
  if (any(has_point)) {
    const Bits whole = to_bits((has_point ? dimension - 0.25 : Vec{}) + kRounder) & 0xffffU;
    const Bits index = whole * kLanes + (to_bits(key) & (kLanes - 1));
    value = has_point ? gather(constants.points, index) : value;
  }
  return value;
}

struct Varying {
  const double* values;
  [[nodiscard]] MCERROR_INLINE Vec at(int lane) const { return load<Vec>(values + lane); }
};

struct Shared {
  double value;
  [[nodiscard]] MCERROR_INLINE Vec at(int /*lane*/) const { return splat(value); }
};

// Binds the operands one by one, so that each mix of registers and slots has a loop of its own.
template <typename Operation, typename... Bound>
MCERROR_INLINE void sweep(const Instruction& instruction, Registers& registers,
                          const Constants& constants, int from, int to, Bound... bound) {
  if constexpr (sizeof...(Bound) == Operation::kOperands) {
    double* out = registers[instruction.target];
    for (int i = from; i < to; i += 2 * kWidth) {
      const Vec first = Operation::apply(constants, bound.at(i)...);
      const Vec second = Operation::apply(constants, bound.at(i + kWidth)...);
      store(out + i, first);
      store(out + i + kWidth, second);
    }
  } else {
    const int operand = instruction.operands[sizeof...(Bound)];
    if (operand >= 0) {
      const Varying next{registers[operand]};
      sweep<Operation>(instruction, registers, constants, from, to, bound..., next);
    } else {
      sweep<Operation>(instruction, registers, constants, from, to, bound...,
                       Shared{constants.slots[-1 - operand]});
    }
  }
}

#define MCERROR_DEFINE(name, operands, value)                                           \
  struct Do_##name {                                                                    \
    static constexpr std::size_t kOperands = operands;                                  \
    static MCERROR_INLINE Vec apply([[maybe_unused]] const Constants& constants, Vec a, \
                                    [[maybe_unused]] Vec b = Vec{},                     \
                                    [[maybe_unused]] Vec c = Vec{},                     \
                                    [[maybe_unused]] Vec d = Vec{}) {                   \
      return value;                                                                     \
    }                                                                                   \
  };
MCERROR_OPCODES(MCERROR_DEFINE)
#undef MCERROR_DEFINE

template <typename Operation>
void execute(const Instruction& instruction, Registers& registers, const Constants& constants,
             int from, int to) {
  sweep<Operation>(instruction, registers, constants, from, to);
}

inline void run(const Code& code, Registers& registers, const Constants& constants, int lanes) {
#define MCERROR_LIST(name, operands, value) &execute<Do_##name>,
  static constexpr std::array kExecutors = {MCERROR_OPCODES(MCERROR_LIST)};
#undef MCERROR_LIST
  // A wide block goes in strips, so that what one instruction wrote is in the L1 cache for the
  // next.
  for (int from = 0; from < lanes; from += kNarrowBlock) {
    const int to = lanes - from < kNarrowBlock ? lanes : from + kNarrowBlock;
    for (const Instruction& instruction : code) {
      kExecutors[static_cast<int>(instruction.op)](instruction, registers, constants, from, to);
    }
  }
}

inline int find(const double* values, double limit, bool below, int lanes, int* found) {
  constexpr int kWord = 64;
  int count = 0;
  for (int first = 0; first < lanes; first += kWord) {
    std::uint64_t bits = 0;
#pragma GCC unroll 8
    for (int i = 0; i < kWord; i += kWidth)
      bits |= lane_bits(load<Vec>(values + first + i) < limit) << i;
    if (!below) bits = ~bits;
    if (lanes - first < kWord) bits &= (std::uint64_t{1} << (lanes - first)) - 1;
    // Writing a few places whether or not they count spares a branch that could not be predicted.
    do {
#pragma GCC unroll 4
      for (int k = 0; k < 4; ++k) {
        found[count] = first + __builtin_ctzll(bits | kSignBit);
        count += static_cast<int>(bits != 0);
        bits &= bits - 1;
      }
    } while (bits != 0);
  }
  return count;
}

inline void accumulate(const double* values, double shift, double* sums, double* squares,
                       int lanes) {
  for (int group = 0; group < kGroups; group += kWidth) {
    Vec sum = load<Vec>(sums + group);
    Vec square = load<Vec>(squares + group);
    for (int i = group; i < lanes; i += kGroups) {
      const Vec centred = load<Vec>(values + i) - shift;
      sum += centred;
      square += centred * centred;
    }
    store(sums + group, sum);
    store(squares + group, square);
  }
}

inline void combine(double a, const double* x, double b, const double* y, double* out, int lanes) {
  for (int i = 0; i < lanes; i += kWidth) {
    store(out + i, a * load<Vec>(x + i) + b * load<Vec>(y + i));
  }
}

}  // namespace mcerror::MCERROR_ISA
