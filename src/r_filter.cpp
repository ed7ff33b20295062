// R's way into the filters.

#include <Rcpp.h>

#include <algorithm>
#include <string>
#include <vector>

#include "filter/filter.h"
#include "r_convert.h"

namespace {

using namespace mcerror;
using namespace mcerror::filter;

JetProgram read_jets(const Rcpp::List& list, int parameters) {
  JetProgram jets{read_program(list["program"]), Rcpp::as<std::vector<int>>(list["parameters"]),
                  Rcpp::as<std::vector<int>>(list["columns"]), Rcpp::as<int>(list["width"]),
                  Rcpp::as<std::vector<int>>(list["slots"])};
  const auto within = [](const std::vector<int>& places, int least, std::size_t end) {
    return std::all_of(places.begin(), places.end(),
                       [&](int k) { return k >= least && k < static_cast<int>(end); });
  };
  require(static_cast<int>(jets.parameters.size()) == jets.program.parameters &&
              within(jets.parameters, 0, parameters),
          "the wrong parameters");
  require(jets.width >= 1 && within(jets.slots, -1, jets.program.rows.outputs.front().size()),
          "a slot out of range");
  return jets;
}

Filter read_filter(const Rcpp::List& list, int parameters) {
  Filter filter;
  const Rcpp::List programs = list["programs"];
  const Rcpp::NumericVector options = list["options"];
  for (const std::string& name : Rcpp::as<std::vector<std::string>>(programs.names())) {
    filter.programs[name] = read_jets(programs[name], parameters);
  }
  for (const std::string& name : Rcpp::as<std::vector<std::string>>(options.names())) {
    filter.options[name] = options[name];
  }
  return filter;
}

template <int W>
void run_passes(const std::string& method, Pass pass, Result& result) {
  const auto run = method == "recursion" ? run_recursion<W>
                   : method == "kalman"  ? run_kalman<W>
                                         : run_lattice<W>;
  do {
    run(pass, result);
    pass.first += W - 1;
  } while (pass.first < pass.parameters);
}

}  // namespace

// Runs `filter` at each column of `theta`. `span` has the counts of rows before its first step and
// before its first term, and the last row. `wanted` is "sums", "scores", "last" or "report".
// [[Rcpp::export(rng = false)]]
SEXP cpp_filter(const Rcpp::List& filter, const Rcpp::List& columns, const std::vector<int>& span,
                const Rcpp::NumericMatrix& theta, const std::string& wanted,
                const Rcpp::List& settings) {
  require(columns.size() > 0 && span.size() == 3, "a filter with no data");
  const Table table = read_table(columns, Rf_length(columns[0]));
  require(span[0] >= 0 && span[0] <= span[1] && span[1] <= span[2] && span[0] < span[2] &&
              span[2] <= table.rows,
          "a bad span of rows");
  const int parameters = theta.nrow();
  const Filter read = read_filter(filter, parameters);
  const auto method = Rcpp::as<std::string>(filter["method"]);
  const Context context = read_context(settings);
  Rcpp::NumericMatrix sums(parameters + 1, theta.ncol());
  Rcpp::NumericMatrix scores(wanted == "scores" ? span[2] - span[1] : 0, parameters + 1);
  scores.fill(R_NaN);
  Result result;
  if (wanted == "scores") result.scores = scores.begin();
  for (R_xlen_t k = 0; k < theta.ncol(); ++k) {
    result.sums.assign(parameters + 1, R_NaN);
    const Pass pass{context,
                    read,
                    table,
                    span[0],
                    span[1],
                    span[2],
                    theta.begin() + k * parameters,
                    parameters,
                    0,
                    wanted == "report",
                    wanted == "last"};
    (parameters < 4 ? run_passes<4> : run_passes<8>)(method, pass, result);
    std::copy(result.sums.begin(), result.sums.end(), sums.begin() + k * (parameters + 1));
  }
  if (wanted == "sums" || wanted == "scores") return wanted == "sums" ? sums : scores;
  Rcpp::List tables;
  for (const auto& [name, values] : result.tables) tables[name] = Rcpp::wrap(values);
  return Rcpp::List::create(Rcpp::Named("sums") = sums, Rcpp::Named("last") = result.last,
                            Rcpp::Named("is_resolved") = result.is_resolved,
                            Rcpp::Named("tables") = tables);
}
