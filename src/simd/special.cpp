#include "simd/special.h"

#include <array>
#include <boost/math/special_functions/beta.hpp>
#include <boost/math/special_functions/digamma.hpp>
#include <boost/math/special_functions/erf.hpp>
#include <boost/math/special_functions/gamma.hpp>
#include <boost/math/special_functions/trigamma.hpp>
#include <cmath>

#include "simd/policy.h"

namespace mcerror::special {

double gamma(double x) { return x == 0 ? std::nan("") : std::tgamma(x); }

// std::lgamma writes the global signgam, which threads would race on.
double lgamma(double x) {
  if (std::isnan(x)) return x;
  if (std::isinf(x) || (x <= 0 && x == std::floor(x))) return HUGE_VAL;
  return boost::math::lgamma(x, Quiet());
}

double digamma(double x) { return std::isfinite(x) ? boost::math::digamma(x, Quiet()) : x; }

double trigamma(double x) { return std::isfinite(x) ? boost::math::trigamma(x, Quiet()) : 1 / x; }

double qnorm(double p) {
  if (std::isnan(p)) return p;
  return -std::sqrt(2.0) * boost::math::erfc_inv(2 * p, Quiet());
}

double log_gamma_tail(double x, double shape) {
  if (!std::isfinite(x + shape)) return -(x + shape);
  const double tail = boost::math::gamma_q(shape, x, Quiet());
  if (!(tail < 1e-300)) return std::log(tail);
  // Past underflow, the first terms of the continued fraction.
  const double denominator = x + 1 - shape + (shape - 1) / (x + 3 - shape);
  return shape * std::log(x) - x - lgamma(shape) - std::log(denominator);
}

double log_gamma_head(double x, double shape) {
  if (!std::isfinite(x + shape)) return x > shape ? 0 : -shape - x;
  return std::log(boost::math::gamma_p(shape, x, Quiet()));
}

double log_beta_tail(double x, double a, double b) {
  if (!std::isfinite(x + a + b)) return std::nan("");
  return std::log(boost::math::ibetac(a, b, x, Quiet()));
}

const double* log_factorials() {
  static const auto table = [] {
    std::array<double, kFactorials> logs{};
    for (int n = 0; n < kFactorials; ++n) logs[n] = lgamma(n + 1.0);
    return logs;
  }();
  return table.data();
}

}  // namespace mcerror::special
