#include "r_convert.h"

#include <string>
#include <vector>

namespace mcerror {
namespace {

// An instruction is a column: opcode, target, operands.
Code read_code(const Rcpp::IntegerMatrix& words) {
  require(words.nrow() == 2 + kMaxOperands, "an instruction of the wrong length");
  Code code(words.ncol());
  for (int i = 0; i < words.ncol(); ++i) {
    code[i].op = static_cast<Op>(words(0, i));
    code[i].target = words(1, i);
    for (int k = 0; k < kMaxOperands; ++k) code[i].operands[k] = words(2 + k, i);
  }
  return code;
}

Stage read_stage(const Rcpp::List& list) {
  Stage stage;
  stage.registers = Rcpp::as<int>(list["registers"]);
  stage.inputs = Rcpp::as<int>(list["inputs"]);
  stage.carried = Rcpp::as<int>(list["carried"]);
  stage.clock = Rcpp::as<int>(list["clock"]);
  for (SEXP outputs : Rcpp::as<Rcpp::List>(list["outputs"])) {
    stage.outputs.push_back(Rcpp::as<std::vector<int>>(outputs));
  }
  for (SEXP section : Rcpp::as<Rcpp::List>(list["sections"])) {
    stage.sections.push_back(read_code(section));
  }
  return stage;
}

int count_parameters(const Rcpp::List& program) {
  int count = Rf_length(program["parameters"]);
  const Rcpp::List fields = program["fields"];
  for (SEXP labels : Rcpp::as<Rcpp::List>(fields["parameter"])) count += Rf_length(labels);
  return count;
}

}  // namespace

Program read_program(const Rcpp::List& list) {
  Program program{Rcpp::as<std::vector<double>>(list["literals"]),
                  Rcpp::as<std::vector<double>>(list["table"]),
                  count_parameters(list),
                  read_stage(list["setup"]),
                  read_stage(list["rows"]),
                  read_stage(list["paths"])};
  validate(program);
  return program;
}

Table read_table(const Rcpp::List& columns, int rows) {
  require(rows >= 0, "a negative number of rows");
  Table table{{}, rows};
  for (SEXP column : columns) {
    require(TYPEOF(column) == REALSXP && Rf_xlength(column) == rows, "a bad column");
    table.columns.push_back(REAL(column));
  }
  return table;
}

void check_interrupt() {
  Rcpp::unwindProtect([] {
    R_CheckUserInterrupt();
    return R_NilValue;
  });
}

Context read_context(const Rcpp::List& list) {
  const int threads = Rcpp::as<int>(list["threads"]);
  require(threads >= 1, "no thread to run on");
  const Rcpp::RObject progress = list["progress"];
  return {find_kernels(Rcpp::as<std::string>(list["instruction_set"])), threads,
          [progress](double share) {
            check_interrupt();
            if (!progress.isNULL()) Rcpp::as<Rcpp::Function>(progress)(share);
          }};
}

}  // namespace mcerror
