// Likelihoods whose terms each depend on all the rows before them. The files of the same
// names in R/ (lik-recursion.R and so on) build their programs.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "engine/rows.h"

namespace mcerror::filter {

// A row program that gives some values and their derivatives: in the model's free parameters, and
// then in the filter's own columns, which are numbered after the table's.
struct JetProgram {
  Program program;
  std::vector<int> parameters;  // the place of each of its parameters among the model's
  std::vector<int> columns;     // the number of each of its columns
  int width = 1;                // 1 for a value, and 1 for each derivative
  std::vector<int> slots;       // for each value, its `width` outputs, or -1 for a zero
};

struct Filter {
  std::map<std::string, JetProgram> programs;
  std::map<std::string, double> options;
};

// One run over the rows from `begin` to before `end`, whose terms count from `first_term`.
struct Pass {
  const Context& context;
  const Filter& filter;
  const Table& table;
  int begin;
  int first_term;
  int end;
  const double* theta;
  int parameters;
  int first = 0;         // the first of the parameters that this run differentiates in
  bool reports = false;  // whether to give the tables
  bool keeps_last = false;
};

using Columns = std::vector<std::vector<double>>;

// A derivative for each parameter comes before each value.
struct Result {
  std::vector<double> sums;
  double* scores = nullptr;  // null, or a column-major matrix with a row for each term
  bool is_resolved = true;   // false if the lattice could not be made fine or wide enough
  Columns last;              // what describes the states' law after the last row
  std::map<std::string, Columns> tables;  // columns with a value for each row of the data
};

// W is 4 or 8: see Dual.
template <int W>
void run_recursion(const Pass& pass, Result& result);
template <int W>
void run_kalman(const Pass& pass, Result& result);
template <int W>
void run_lattice(const Pass& pass, Result& result);

}  // namespace mcerror::filter
