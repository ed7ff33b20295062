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
MCERROR_INLINE void sweep(const Instruction& instruction, Register* registers, const double* slots,
                          int lanes, Bound... bound) {
  if constexpr (sizeof...(Bound) == Operation::kOperands) {
    double* out = registers[instruction.target].lanes.data();
    for (int i = 0; i < lanes; i += 2 * kWidth) {
      const Vec first = Operation::apply(bound.at(i)...);
      const Vec second = Operation::apply(bound.at(i + kWidth)...);
      store(out + i, first);
      store(out + i + kWidth, second);
    }
  } else {
    const int operand = instruction.operands[sizeof...(Bound)];
    if (operand >= 0) {
      const Varying next{registers[operand].lanes.data()};
      sweep<Operation>(instruction, registers, slots, lanes, bound..., next);
    } else {
      sweep<Operation>(instruction, registers, slots, lanes, bound..., Shared{slots[-1 - operand]});
    }
  }
}

#define MCERROR_DEFINE(name, operands, value)                              \
  struct Do_##name {                                                       \
    static constexpr std::size_t kOperands = operands;                     \
    static MCERROR_INLINE Vec apply(Vec a, [[maybe_unused]] Vec b = Vec{}, \
                                    [[maybe_unused]] Vec c = Vec{},        \
                                    [[maybe_unused]] Vec d = Vec{}) {      \
      return value;                                                        \
    }                                                                      \
  };
MCERROR_OPCODES(MCERROR_DEFINE)
#undef MCERROR_DEFINE

template <typename Operation>
void execute(const Instruction& instruction, Register* registers, const double* slots, int lanes) {
  sweep<Operation>(instruction, registers, slots, lanes);
}

inline void run(const Code& code, Register* registers, const double* slots, int lanes) {
#define MCERROR_LIST(name, operands, value) &execute<Do_##name>,
  static constexpr std::array kExecutors = {MCERROR_OPCODES(MCERROR_LIST)};
#undef MCERROR_LIST
  for (const Instruction& instruction : code) {
    kExecutors[static_cast<int>(instruction.op)](instruction, registers, slots, lanes);
  }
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
