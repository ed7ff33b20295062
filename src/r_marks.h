// R's measures and integrands (R/law-quadrature.R) as those of transform/marks.h, checked. The
// results point into R's lists, which must outlive them.
#pragma once

#include <Rcpp.h>

#include "transform/marks.h"

namespace mcerror {

// From bind_integrand(), on a table of this many `rows`.
MarkFunction read_mark_function(const Rcpp::List& bound, const Kernels& kernels, int rows = 1);

// From bind_quadrature().
Marks read_marks(const Rcpp::List& bound, const Kernels& kernels);

}  // namespace mcerror
