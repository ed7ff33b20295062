// R's way into the engine: checks and converts R objects, and looks for interrupts.

#include <Rcpp.h>

#include <climits>
#include <string>
#include <vector>

#include "engine/events.h"
#include "engine/paths.h"
#include "engine/rows.h"
#include "r_convert.h"
#include "stats/moves.h"

namespace {

using mcerror::read_context;
using mcerror::read_program;
using mcerror::read_table;
using mcerror::require;

std::int64_t read_count(SEXP value) {
  const auto count = Rcpp::as<double>(value);
  require(count >= 0 && count <= 0x1p53, "a count out of range");
  return static_cast<std::int64_t>(count);
}

// An action is a column: section, row, span, lanes.
mcerror::PathJob read_job(const Rcpp::List& list) {
  const Rcpp::IntegerMatrix actions = list["schedule"];
  require(actions.nrow() == 4, "an action of the wrong length");
  require(TYPEOF(list["times"]) == VECSXP, "a bad time table");
  mcerror::PathJob job;
  for (int i = 0; i < actions.ncol(); ++i) {
    job.schedule.push_back(
        {actions(0, i), actions(1, i), actions(2, i), static_cast<mcerror::Lanes>(actions(3, i))});
  }
  job.times = read_table(list["times"], Rcpp::as<int>(list["rows"]));
  job.ends = Rcpp::as<std::vector<double>>(list["ends"]);
  job.events = Rcpp::as<double>(list["events"]);
  job.steps = Rcpp::as<std::vector<double>>(list["steps"]);
  job.sobol = Rcpp::as<bool>(list["sobol"]);
  job.seed = read_count(list["seed"]);
  job.first = read_count(list["first"]);
  job.paths = read_count(list["paths"]);
  return job;
}

}  // namespace

// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_describe_engine() {
  std::vector<std::string> opcodes;
  opcodes.reserve(mcerror::kOps.size());
  for (const mcerror::OpInfo& op : mcerror::kOps) opcodes.emplace_back(op.name);
  std::vector<std::string> sets;
  for (const mcerror::Kernels* kernels : mcerror::supported_kernels()) {
    sets.emplace_back(kernels->name);
  }
  return Rcpp::List::create(
      Rcpp::Named("opcodes") = opcodes, Rcpp::Named("instruction_sets") = sets,
      Rcpp::Named("lanes") = mcerror::kLanes, Rcpp::Named("groups") = mcerror::kGroups,
      Rcpp::Named("max_events") = static_cast<double>(mcerror::kMaxEvents),
      Rcpp::Named("max_registers") = mcerror::kMaxRegisters);
}

// [[Rcpp::export(rng = false)]]
Rcpp::NumericMatrix cpp_map_rows(const Rcpp::List& bytecode, const Rcpp::NumericVector& parameters,
                                 const Rcpp::List& columns, int rows, const Rcpp::List& settings) {
  const mcerror::Program program = read_program(bytecode);
  require(parameters.size() == program.parameters, "the wrong number of parameters");
  const mcerror::Context context = read_context(settings);
  const mcerror::Table table = read_table(columns, rows);
  Rcpp::NumericMatrix kept(
      Rcpp::no_init(rows, static_cast<int>(program.rows.outputs.front().size())));
  mcerror::run_rows(context, program,
                    mcerror::run_setup(context.kernels, program, parameters.begin()), table,
                    kept.begin());
  return kept;
}

// Each column of `parameters` gives a column of sums.
// [[Rcpp::export(rng = false)]]
Rcpp::NumericMatrix cpp_sum_rows(const Rcpp::List& bytecode, const Rcpp::NumericMatrix& parameters,
                                 const Rcpp::List& columns, int rows, const Rcpp::List& settings) {
  const mcerror::Program program = read_program(bytecode);
  require(parameters.nrow() == program.parameters, "the wrong number of parameters");
  const mcerror::Context context = read_context(settings);
  const mcerror::Table table = read_table(columns, rows);
  Rcpp::NumericMatrix sums(static_cast<int>(program.rows.outputs.front().size()),
                           parameters.ncol());
  for (int j = 0; j < sums.ncol(); ++j) {
    const double* column = parameters.begin() + std::ptrdiff_t{j} * parameters.nrow();
    const std::vector<mcerror::Moments> moments = mcerror::run_rows(
        context, program, mcerror::run_setup(context.kernels, program, column), table, nullptr);
    for (int k = 0; k < sums.nrow(); ++k) sums(k, j) = moments[k].sum();
    if (j % 64 == 63) mcerror::check_interrupt();
  }
  return sums;
}

// [[Rcpp::export(rng = false)]]
Rcpp::NumericMatrix cpp_keep_paths(const Rcpp::List& bytecode,
                                   const Rcpp::NumericVector& parameters, const Rcpp::List& task,
                                   const Rcpp::List& settings) {
  const mcerror::Program program = read_program(bytecode);
  require(parameters.size() == program.parameters, "the wrong number of parameters");
  const mcerror::PathJob job = read_job(task);
  const std::size_t columns = mcerror::emitted(program, job);
  require(job.paths <= INT_MAX && columns <= INT_MAX, "too much to keep");
  Rcpp::NumericMatrix kept(Rcpp::no_init(static_cast<int>(job.paths), static_cast<int>(columns)));
  mcerror::run_paths(read_context(settings), program, parameters.begin(), job, kept.begin());
  return kept;
}

// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_average_paths(const Rcpp::List& bytecode, const Rcpp::NumericVector& parameters,
                             const Rcpp::List& task, const Rcpp::List& settings) {
  const mcerror::Program program = read_program(bytecode);
  require(parameters.size() == program.parameters, "the wrong number of parameters");
  const std::vector<mcerror::Moments> moments = mcerror::run_paths(
      read_context(settings), program, parameters.begin(), read_job(task), nullptr);
  Rcpp::NumericMatrix means(mcerror::kGroups, static_cast<int>(moments.size()));
  Rcpp::NumericVector scatter(means.ncol());
  for (int k = 0; k < means.ncol(); ++k) {
    for (int g = 0; g < mcerror::kGroups; ++g) means(g, k) = moments[k].group_mean(g);
    scatter[k] = moments[k].scatter();
  }
  return Rcpp::List::create(Rcpp::Named("means") = means, Rcpp::Named("scatter") = scatter);
}

// Steps are counted from 1.
// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_largest_moves(const Rcpp::NumericVector& time, const Rcpp::NumericVector& values,
                             bool in_logs) {
  require(time.size() == values.size() && time.size() >= 2, "a series with no step");
  const mcerror::LargestMoves found =
      mcerror::largest_moves(time.begin(), values.begin(), time.size(), in_logs);
  const Rcpp::NumericVector steps(found.steps.begin(), found.steps.end());
  return Rcpp::List::create(
      Rcpp::Named("steps") = steps + 1,
      Rcpp::Named("squares") = Rcpp::NumericVector(found.squares.begin(), found.squares.end()),
      Rcpp::Named("rest") = found.rest);
}
