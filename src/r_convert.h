// R's programs, tables and settings as the engine's, checked.
#pragma once

#include <Rcpp.h>

#include "engine/rows.h"

namespace mcerror {

Program read_program(const Rcpp::List& list);

// The table points into `columns`, which must outlive it.
Table read_table(const Rcpp::List& columns, int rows);

// Unwinds the C++ stack on Ctrl-C or at a time limit, and then lets R's own condition go on.
// Rcpp::checkUserInterrupt() would turn the error of setTimeLimit() into an interrupt.
void check_interrupt();

Context read_context(const Rcpp::List& list);

}  // namespace mcerror
