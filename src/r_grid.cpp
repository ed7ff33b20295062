// R's way into the grid solver and its search for break points.

#include <Rcpp.h>

#include <algorithm>
#include <vector>

#include "engine/row_function.h"
#include "grid/breaks.h"
#include "grid/problem.h"
#include "r_convert.h"

namespace {

using mcerror::require;
namespace grid = mcerror::grid;

template <typename T>
T field(const Rcpp::List& list, const char* name) {
  return list.containsElementNamed(name) && !Rf_isNull(list[name]) ? Rcpp::as<T>(list[name]) : T();
}

grid::Equation read_equation(const Rcpp::List& list) {
  grid::Equation equation;
  equation.program = mcerror::read_program(list["program"]);
  equation.parameters = field<grid::Vector>(list, "values");
  equation.roles = field<std::vector<int>>(list, "roles");
  const Rcpp::List parts = list["parts"];
  const auto part = [&](const char* name) { return field<grid::Outputs>(parts, name); };
  equation.motion = part("motion");
  equation.stop = part("stop");
  equation.terminal = part("terminal");
  equation.paid = part("paid");
  equation.running = part("running");
  equation.spread = part("spread");
  equation.mixing = part("mixing");
  equation.switches = part("switches");
  equation.payoff_switches = part("payoff_switches");
  equation.landmarks = part("landmarks");
  equation.time_switches = part("time_switches");
  for (const Rcpp::List source : Rcpp::as<Rcpp::List>(list["sources"])) {
    const grid::SourceFormulas& read = equation.sources.emplace_back(grid::SourceFormulas{
        field<grid::Outputs>(source, "mark"), field<grid::Outputs>(source, "switches"),
        field<grid::Outputs>(source, "effect"), field<bool>(source, "is_density"),
        field<grid::Vector>(source, "atoms"), field<grid::Vector>(source, "weights")});
    const bool has_marks =
        read.mark.empty() ? read.atoms.size() == read.weights.size() : read.mark.size() == 2;
    require(read.effect.size() == 1 && has_marks, "a bad source of jumps");
  }
  const mcerror::Program& program = equation.program;
  require(static_cast<int>(equation.parameters.size()) == program.parameters,
          "the wrong number of parameters");
  require(static_cast<int>(equation.roles.size()) == program.rows.inputs,
          "the wrong number of columns");
  require(
      std::all_of(equation.roles.begin(), equation.roles.end(), [](int role) { return role >= 0; }),
      "a bad column");
  require(equation.motion.size() == 3 + equation.sources.size(),
          "the wrong number of coefficients");
  for (const grid::Outputs* one : {&equation.stop, &equation.terminal, &equation.paid,
                                   &equation.running, &equation.spread, &equation.mixing}) {
    require(one->size() <= 1, "a formula with several values");
  }
  return equation;
}

// `payoffs` has a column of numbers for each payoff.
grid::Question read_question(const Rcpp::List& list) {
  grid::Question question;
  const int kind = list["kind"];
  require(kind >= 0 && kind <= static_cast<int>(grid::Kind::kSpread), "an unknown kind of term");
  question.kind = static_cast<grid::Kind>(kind);
  question.dates = field<grid::Vector>(list, "dates");
  require(std::is_sorted(question.dates.begin(), question.dates.end()), "dates out of order");
  const Rcpp::NumericMatrix payoffs = list["payoffs"];
  require(payoffs.nrow() >= 2, "a payoff with no level");
  for (int k = 0; k < payoffs.ncol(); ++k) {
    question.payoffs.emplace_back(payoffs.column(k).begin(), payoffs.column(k).end());
  }
  const Rcpp::NumericMatrix terms = list["terms"];
  require(terms.ncol() == 5 && terms.nrow() > 0, "a bad table of terms");
  for (int k = 0; k < terms.nrow(); ++k) {
    require(terms(k, 0) > 0 && terms(k, 4) >= 0 && terms(k, 4) < payoffs.ncol(), "a bad term");
    question.terms.push_back(
        {terms(k, 0), terms(k, 1), terms(k, 2), terms(k, 3), static_cast<int>(terms(k, 4))});
  }
  return question;
}

Rcpp::List write_mesh(const grid::Mesh& mesh) {
  using Rcpp::Named;
  const auto& [low, high] = mesh.ends;
  return Rcpp::List::create(Named("edges") = mesh.edges, Named("breaks") = mesh.breaks,
                            Named("kinks") = mesh.kinks, Named("landmarks") = mesh.landmarks,
                            Named("is_open") = std::vector<bool>{low.is_open, high.is_open},
                            Named("inner") = grid::Vector{low.inner, high.inner},
                            Named("unit") = mesh.unit, Named("time_level") = mesh.time_level,
                            Named("mark_level") = mesh.mark_level);
}

grid::Mesh read_mesh(const Rcpp::List& list) {
  const auto is_open = field<std::vector<bool>>(list, "is_open");
  const auto inner = field<grid::Vector>(list, "inner");
  grid::Mesh mesh{field<grid::Vector>(list, "edges"),
                  field<grid::Vector>(list, "breaks"),
                  field<grid::Vector>(list, "kinks"),
                  field<grid::Vector>(list, "landmarks"),
                  {grid::End{is_open.at(0), inner.at(0)}, grid::End{is_open.at(1), inner.at(1)}},
                  list["unit"],
                  list["time_level"],
                  list["mark_level"]};
  require(
      mesh.edges.size() > 1 && mesh.time_level > 0 && mesh.mark_level >= 0 && mesh.mark_level < 8,
      "a bad mesh");
  return mesh;
}

}  // namespace

// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_grid_solve(const Rcpp::List& equation, const Rcpp::List& question,
                          const Rcpp::List& settings) {
  using Rcpp::Named;
  const grid::Answer answer = grid::solve(mcerror::read_context(settings), read_equation(equation),
                                          read_question(question));
  return Rcpp::List::create(Named("value") = answer.value, Named("error") = answer.error,
                            Named("tolerance") = answer.tolerance, Named("scale") = answer.scale,
                            Named("is_flat") = answer.is_flat, Named("steps") = answer.steps,
                            Named("failure") = answer.failure,
                            Named("mesh") = write_mesh(answer.mesh));
}

// [[Rcpp::export(rng = false)]]
std::vector<double> cpp_grid_solve_on(const Rcpp::List& equation, const Rcpp::List& question,
                                      const Rcpp::List& mesh, const Rcpp::List& settings) {
  return grid::solve_on(mcerror::read_context(settings), read_equation(equation),
                        read_question(question), read_mesh(mesh));
}

// The sign changes of a program's outputs after the first `guides`, in its one column.
// [[Rcpp::export(rng = false)]]
std::vector<double> cpp_find_breaks(const Rcpp::List& bytecode,
                                    const Rcpp::NumericVector& parameters, int guides, double low,
                                    double high, const Rcpp::List& settings) {
  const mcerror::Program program = mcerror::read_program(bytecode);
  require(parameters.size() == program.parameters, "the wrong number of parameters");
  require(guides >= 0 && low < high && std::isfinite(high - low), "a bad range");
  mcerror::RowFunction function(mcerror::read_context(settings).kernels, program,
                                parameters.begin());
  const auto switches = [&](const double* x, std::size_t rows, double* out) {
    function.map({{x}}, rows, out);
  };
  return grid::breaks_between(switches, function.outputs(), guides, low, high);
}
