// The instruction set. R reads the names from here, and finds an opcode by its position.
#pragma once

// X(name, operands, value), where the operands are the vectors a, b, c and d, and `constants`
// is described in vm/lookup.h.
// As in R, a NaN operand makes a comparison, a minimum, a maximum or a choice NaN.
#define MCERROR_OPCODES(X)                                                         \
  X(copy, 1, a)                                                                    \
  X(add, 2, a + b)                                                                 \
  X(sub, 2, a - b)                                                                 \
  X(mul, 2, (a * b))                                                               \
  X(div, 2, a / b)                                                                 \
  X(mul3, 3, (a * b * c))                                                          \
  X(fma, 3, (a * b + c))                                                           \
  X(fma3, 4, (a * b * c + d))                                                      \
  X(dot, 4, (a * b + c * d))                                                       \
  X(min, 2, is_nan(b) ? b : at_most(a, b))                                         \
  X(max, 2, is_nan(b) ? b : at_least(a, b))                                        \
  X(less, 2, a < b ? splat(1) : (a >= b ? Vec{} : splat(kNaN)))                    \
  X(equal, 2, a == b ? splat(1) : ((is_nan(a) | is_nan(b)) ? splat(kNaN) : Vec{})) \
  X(select, 3, a == 0 ? c : (is_nan(a) ? a : b))                                   \
  X(if_less, 4, a < b ? c : d)                                                     \
  X(abs, 1, abs(a))                                                                \
  X(sqrt, 1, sqrt(a))                                                              \
  X(exp, 1, exp(a))                                                                \
  X(expm1, 1, expm1(a))                                                            \
  X(log, 1, log(a))                                                                \
  X(log1p, 1, log1p(a))                                                            \
  X(pow, 2, pow(a, b))                                                             \
  X(sin, 1, sin(a))                                                                \
  X(cos, 1, cos(a))                                                                \
  X(tanh, 1, tanh(a))                                                              \
  X(plogis, 1, plogis(a))                                                          \
  X(pnorm, 1, pnorm(a))                                                            \
  X(qnorm, 1, qnorm(a))                                                            \
  X(gamma, 1, each_lane(special::gamma, a))                                        \
  X(lgamma, 1, each_lane(special::lgamma, a))                                      \
  X(digamma, 1, each_lane(special::digamma, a))                                    \
  X(trigamma, 1, each_lane(special::trigamma, a))                                  \
  X(log_bessel, 2, log_bessel<Bessel::kValue>(a, b))                               \
  X(log_bessel_by_order, 2, log_bessel<Bessel::kByOrder>(a, b))                    \
  X(log_bessel_by_argument, 2, log_bessel<Bessel::kByArgument>(a, b))              \
  X(log_gamma_tail, 2, each_lane(special::log_gamma_tail, a, b))                   \
  X(log_gamma_head, 2, each_lane(special::log_gamma_head, a, b))                   \
  X(log_beta_tail, 3, each_lane(special::log_beta_tail, a, b, c))                  \
  X(curve, 2, curve<false>(constants.table, a, b))                                 \
  X(curve_slope, 2, curve<true>(constants.table, a, b))                            \
  X(count_above, 3, count_above(constants.table, a, b, c))                         \
  X(draw, 3, draw(constants, a, b, c))                                             \
  X(uniform, 2, keyed_uniform(a, b))

#include <array>

namespace mcerror {

#define MCERROR_ENUMERATE(name, operands, value) name,
enum class Op : int { MCERROR_OPCODES(MCERROR_ENUMERATE) };
#undef MCERROR_ENUMERATE

struct OpInfo {
  const char* name;
  int operands;
};

#define MCERROR_DESCRIBE(name, operands, value) OpInfo{#name, operands},
inline constexpr std::array kOps = {MCERROR_OPCODES(MCERROR_DESCRIBE)};
#undef MCERROR_DESCRIBE

}  // namespace mcerror
