// Special functions of one number, safe in a worker thread: they neither throw nor call R.
#pragma once

namespace mcerror::special {

double gamma(double x);
double lgamma(double x);
double digamma(double x);
double trigamma(double x);
double qnorm(double p);

// The logarithm of a standard law's mass above x (tail) or below it (head).
double log_gamma_tail(double x, double shape);
double log_gamma_head(double x, double shape);
double log_beta_tail(double x, double a, double b);

// log(n!) for n below kFactorials.
constexpr int kFactorials = 2000;
const double* log_factorials();

}  // namespace mcerror::special
