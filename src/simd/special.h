// Special functions of one number, safe in a worker thread: they neither throw nor call R.
#pragma once

namespace mcerror::special {

double gamma(double x);
double lgamma(double x);
double digamma(double x);
double trigamma(double x);
double qnorm(double p);

}  // namespace mcerror::special
