// R's way into the grid solver and its search for break points.

#include <Rcpp.h>

#include <vector>

#include "engine/row_function.h"
#include "grid/breaks.h"
#include "r_convert.h"

// The sign changes of a program's outputs after the first `guides`, in its one column.
// [[Rcpp::export(rng = false)]]
std::vector<double> cpp_find_breaks(const Rcpp::List& bytecode,
                                    const Rcpp::NumericVector& parameters, int guides, double low,
                                    double high, const Rcpp::List& settings) {
  using namespace mcerror;
  const Program program = read_program(bytecode);
  require(parameters.size() == program.parameters, "the wrong number of parameters");
  require(guides >= 0 && low < high && std::isfinite(high - low), "a bad range");
  RowFunction function(read_context(settings).kernels, program, parameters.begin());
  const auto switches = [&](const double* x, std::size_t rows, double* out) {
    function.map({{x}}, rows, out);
  };
  return grid::breaks_between(switches, function.outputs(), guides, low, high);
}
