// R's way into the engine: checks and converts R objects, and looks for interrupts.

#include <Rcpp.h>

#include <climits>
#include <string>
#include <vector>

#include "engine/events.h"
#include "engine/paths.h"
#include "engine/rows.h"

namespace {

using mcerror::require;

// An instruction is a column: opcode, target, operands.
mcerror::Code read_code(const Rcpp::IntegerMatrix& words) {
  require(words.nrow() == 2 + mcerror::kMaxOperands, "an instruction of the wrong length");
  mcerror::Code code(words.ncol());
  for (int i = 0; i < words.ncol(); ++i) {
    code[i].op = static_cast<mcerror::Op>(words(0, i));
    code[i].target = words(1, i);
    for (int k = 0; k < mcerror::kMaxOperands; ++k) code[i].operands[k] = words(2 + k, i);
  }
  return code;
}

mcerror::Stage read_stage(const Rcpp::List& list) {
  mcerror::Stage stage;
  stage.registers = Rcpp::as<int>(list["registers"]);
  stage.inputs = Rcpp::as<int>(list["inputs"]);
  stage.carried = Rcpp::as<int>(list["carried"]);
  stage.clock = Rcpp::as<int>(list["clock"]);
  stage.outputs = Rcpp::as<std::vector<int>>(list["outputs"]);
  for (SEXP section : Rcpp::as<Rcpp::List>(list["sections"])) {
    stage.sections.push_back(read_code(section));
  }
  return stage;
}

mcerror::Program read_program(const Rcpp::List& list) {
  mcerror::Program program{Rcpp::as<std::vector<double>>(list["literals"]),
                           Rcpp::as<std::vector<double>>(list["table"]),
                           Rf_length(list["parameters"]),
                           read_stage(list["setup"]),
                           read_stage(list["rows"]),
                           read_stage(list["paths"])};
  mcerror::validate(program);
  return program;
}

// The table points into `columns`, which must outlive it.
mcerror::Table read_table(const Rcpp::List& columns, int rows) {
  require(rows >= 0, "a negative number of rows");
  mcerror::Table table{{}, rows};
  for (SEXP column : columns) {
    require(TYPEOF(column) == REALSXP && Rf_xlength(column) == rows, "a bad column");
    table.columns.push_back(REAL(column));
  }
  return table;
}

mcerror::Context read_context(const Rcpp::List& list) {
  const int threads = Rcpp::as<int>(list["threads"]);
  require(threads >= 1, "no thread to run on");
  const Rcpp::RObject progress = list["progress"];
  return {mcerror::find_kernels(Rcpp::as<std::string>(list["instruction_set"])), threads,
          [progress](double share) {
            Rcpp::checkUserInterrupt();
            if (!progress.isNULL()) Rcpp::as<Rcpp::Function>(progress)(share);
          }};
}

std::int64_t read_count(SEXP value) {
  const auto count = Rcpp::as<double>(value);
  require(count >= 0 && count <= 0x1p53, "a count out of range");
  return static_cast<std::int64_t>(count);
}

// An action is a column: section, row, span, emits, lanes.
mcerror::PathJob read_job(const Rcpp::List& list) {
  const Rcpp::IntegerMatrix actions = list["schedule"];
  require(actions.nrow() == 5, "an action of the wrong length");
  require(TYPEOF(list["times"]) == VECSXP, "a bad time table");
  mcerror::PathJob job;
  for (int i = 0; i < actions.ncol(); ++i) {
    job.schedule.push_back({actions(0, i), actions(1, i), actions(2, i),
                            static_cast<mcerror::Lanes>(actions(4, i)), actions(3, i) != 0});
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
  Rcpp::NumericMatrix kept(Rcpp::no_init(rows, static_cast<int>(program.rows.outputs.size())));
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
  Rcpp::NumericMatrix sums(static_cast<int>(program.rows.outputs.size()), parameters.ncol());
  for (int j = 0; j < sums.ncol(); ++j) {
    const double* column = parameters.begin() + std::ptrdiff_t{j} * parameters.nrow();
    const std::vector<mcerror::Moments> moments = mcerror::run_rows(
        context, program, mcerror::run_setup(context.kernels, program, column), table, nullptr);
    for (int k = 0; k < sums.nrow(); ++k) sums(k, j) = moments[k].sum();
    if (j % 64 == 63) Rcpp::checkUserInterrupt();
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
