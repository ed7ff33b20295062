// R's programs, tables and settings as the engine's, checked.
#pragma once

#include <Rcpp.h>

#include "engine/rows.h"

namespace mcerror {

Program read_program(const Rcpp::List& list);

// The table points into `columns`, which must outlive it.
Table read_table(const Rcpp::List& columns, int rows);

Context read_context(const Rcpp::List& list);

}  // namespace mcerror
