#include "simd/special.h"

#include <boost/math/special_functions/digamma.hpp>
#include <boost/math/special_functions/erf.hpp>
#include <boost/math/special_functions/gamma.hpp>
#include <boost/math/special_functions/trigamma.hpp>
#include <cmath>

#include "simd/policy.h"

namespace mcerror::special {

double gamma(double x) { return std::tgamma(x); }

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

}  // namespace mcerror::special
