// R's way into the expression graph.

#include <string_view>

#include "expr/bytecode.h"
#include "expr/derivative.h"
#include "expr/range.h"
#include "expr/rewrite.h"
#include "expr/simplify.h"
#include "expr/spline.h"
#include "expr/switches.h"
#include "r_nodes.h"
#include "vm/lookup.h"

namespace {

using namespace mcerror;
using namespace mcerror::expr;

Op op_named(std::string_view name) {
  static const auto ops = [] {
    std::unordered_map<std::string_view, Op> found;
    for (int code = 0; code < kKinds; ++code) found.emplace(name_of(Op{code}), Op{code});
    return found;
  }();
  const auto found = ops.find(name);
  check(found != ops.end(), "an unknown operation");
  return found->second;
}

// Whether a node has one of some operations, which are all of them if R gives NULL.
class OpSet {
 public:
  explicit OpSet(SEXP names) {
    check(Rf_isNull(names) || TYPEOF(names) == STRSXP, "something else for operations' names");
    members_.fill(Rf_isNull(names) == TRUE);
    for (R_xlen_t i = 0; i < Rf_xlength(names); ++i) {
      members_.at(static_cast<int>(op_named(CHAR(STRING_ELT(names, i))))) = true;
    }
  }
  bool has(const Node* x) const { return members_.at(static_cast<int>(x->op)); }

 private:
  std::array<bool, kKinds> members_{};
};

Args read_args(Op op, SEXP list) {
  const Values values = read_values(list);
  check(static_cast<int>(values.size()) == arity_of(op), "the wrong number of arguments");
  Args args;
  std::copy(values.begin(), values.end(), args.begin());
  return args;
}

// `op` on vectors of numbers, which are recycled.
SEXP fold_vectors(Op op, const std::vector<SEXP>& vectors) {
  R_xlen_t size = 0;
  for (SEXP x : vectors) size = std::max(size, XLENGTH(x));
  for (SEXP x : vectors) size = XLENGTH(x) == 0 ? 0 : size;
  const Protected folded(Rf_allocVector(REALSXP, size));
  for (R_xlen_t i = 0; i < size; ++i) {
    Args args;
    std::transform(vectors.begin(), vectors.end(), args.begin(),
                   [&](SEXP x) { return number_at(x, i % XLENGTH(x)); });
    REAL(folded)[i] = apply_op(op, args).number;
  }
  return folded;
}

SEXP build(Op op, const std::vector<SEXP>& given) {
  check(static_cast<int>(op) < kOpcodes, "a leaf's kind for an operation");
  check(static_cast<int>(given.size()) == arity_of(op), "the wrong number of arguments");
  if (std::all_of(given.begin(), given.end(), is_numeric)) return fold_vectors(op, given);
  Args args;
  std::transform(given.begin(), given.end(), args.begin(), read_value);
  return write_value(apply_op(op, args));
}

const Node* build_leaf(SEXP kind, int label, SEXP field) {
  const Op op = op_named(text_of(kind));
  check(arity_of(op) == 0, "an operation for a leaf's kind");
  return current().graph.intern(op, {}, label, current().symbols.of(field));
}

std::vector<int> symbols_of(SEXP labels) {
  check(Rf_isNull(labels) || TYPEOF(labels) == STRSXP || is_numeric(labels) ||
            TYPEOF(labels) == VECSXP,
        "something else for labels");
  Symbols& symbols = current().symbols;
  std::vector<int> found(Rf_xlength(labels));
  for (R_xlen_t i = 0; i < Rf_xlength(labels); ++i) {
    if (TYPEOF(labels) == STRSXP) {
      found[i] = symbols.of_text(STRING_ELT(labels, i));
    } else {
      found[i] = symbols.of(Protected(
          TYPEOF(labels) == VECSXP ? VECTOR_ELT(labels, i) : Rf_ScalarReal(number_at(labels, i))));
    }
  }
  return found;
}

// A copy of the list `roots`, with what `change` makes of its nodes. Anything else stays as it is.
template <typename Change>
SEXP change_nodes(SEXP roots, Change change) {
  const Protected given(Rf_coerceVector(roots, VECSXP));
  const Protected list(Rf_shallow_duplicate(given));
  std::vector<R_xlen_t> places;
  Values nodes;
  for (R_xlen_t i = 0; i < XLENGTH(list); ++i) {
    if (!is_node(VECTOR_ELT(list, i))) continue;
    places.push_back(i);
    nodes.emplace_back(read_node(VECTOR_ELT(list, i)));
  }
  const Values changed = change(nodes);
  for (std::size_t k = 0; k < places.size(); ++k) {
    SET_VECTOR_ELT(list, places[k], write_value(changed[k]));
  }
  return list;
}

NodeMap<Interval> read_bounds(SEXP nodes, SEXP lower, SEXP upper) {
  const Values values = read_values(nodes);
  const Values lowers = read_values(lower);
  const Values uppers = read_values(upper);
  check(lowers.size() == values.size() && uppers.size() == values.size(), "too few or many bounds");
  NodeMap<Interval> bounds;
  for (std::size_t i = 0; i < values.size(); ++i) {
    check(lowers[i].number <= uppers[i].number, "bounds that are missing or out of order");
    bounds[values[i].node] = {lowers[i].number, uppers[i].number};
  }
  return bounds;
}

// A matrix with a column for each instruction: opcode, target and operands.
SEXP write_code(const Code& code) {
  const Protected words(Rf_allocMatrix(INTSXP, 2 + kMaxOperands, static_cast<int>(code.size())));
  int* word = INTEGER(words);
  for (const Instruction& instruction : code) {
    *word++ = static_cast<int>(instruction.op);
    *word++ = instruction.target;
    word = std::copy(instruction.operands.begin(), instruction.operands.end(), word);
  }
  return words;
}

Rcpp::RObject write_stage(const Stage& stage) {
  using Object = Rcpp::RObject;
  const auto write_registers = [](const std::vector<int>& x) { return Rcpp::wrap(x); };
  return write_record({{"registers", Object(Rf_ScalarInteger(stage.registers))},
                       {"inputs", Object(Rf_ScalarInteger(stage.inputs))},
                       {"carried", Object(Rf_ScalarInteger(stage.carried))},
                       {"clock", Object(Rf_ScalarInteger(stage.clock))},
                       {"sections", Object(write_list(stage.sections, write_code))},
                       {"outputs", Object(write_list(stage.outputs, write_registers))}});
}

// The labels of the named leaves, and a list of the others' by field.
std::pair<Rcpp::RObject, Rcpp::RObject> write_labels(const Nodes& leaves) {
  const Symbols& symbols = current().symbols;
  std::map<int, std::vector<int>> labels;
  for (const Node* leaf : leaves) labels[leaf->field].push_back(leaf->label);
  const Rcpp::RObject named = symbols.write(labels[kNamed]);
  labels.erase(kNamed);
  std::vector<int> fields;
  fields.reserve(labels.size());
  for (const auto& field : labels) fields.push_back(field.first);
  const Protected others(
      write_list(labels, [&](const auto& x) { return symbols.write(x.second); }));
  return {named, with_names(others, Protected(symbols.write(fields)))};
}

SEXP write_program(const Compiled& compiled) {
  using Object = Rcpp::RObject;
  const Program& program = compiled.program;
  const auto parameters = write_labels(compiled.parameters);
  const auto columns = write_labels(compiled.columns);
  return write_record({{"literals", Object(Rcpp::wrap(program.literals))},
                       {"parameters", parameters.first},
                       {"columns", columns.first},
                       {"fields", Object(write_record({{"parameter", parameters.second},
                                                       {"column", columns.second}}))},
                       {"table", Object(Rcpp::wrap(std::vector<double>(kPiece)))},
                       {"setup", write_stage(program.setup)},
                       {"rows", write_stage(program.rows)},
                       {"paths", write_stage(program.paths)}});
}

}  // namespace

// Closes all but the outermost `depth` graphs.
// [[Rcpp::export(rng = false)]]
void cpp_close_graphs(int depth) {
  while (static_cast<int>(sessions.size()) > std::max(depth, 0)) sessions.pop_back();
}

// [[Rcpp::export(rng = false)]]
void cpp_open_graph() {
  static std::uintptr_t opened = 0;
  sessions.push_back(std::make_unique<Session>());
  sessions.back()->serial = ++opened << kIdBits;
}

// [[Rcpp::export(rng = false)]]
int cpp_max_nodes() { return kMaxNodes; }

// Reads a node of any graph that is open.
// [[Rcpp::export(rng = false)]]
SEXP cpp_node_part(SEXP x, SEXP name) {
  check(is_node(x), "something else for a node");
  const std::string_view part = text_of(name);
  for (auto open = sessions.rbegin(); open != sessions.rend(); ++open) {
    const Session& session = **open;
    const Node* node = find_node(session, x);
    if (node == nullptr) continue;
    if (part == "op") return Rf_mkString(name_of(node->op));
    if (part == "args") return write_values(Values(node->begin(), node->end()), &session);
    if (part == "key") return write_keys({node});
    if (part == "id") return Rf_ScalarInteger(node->id);
    if (part == "level") return Rf_ScalarInteger(node->level);
    if (part == "sign") return Rf_ScalarInteger(node->sign);
    if (part == "binary") return Rf_ScalarLogical(node->binary ? TRUE : FALSE);
    if (node->arity == 0 && part == "label") return session.symbols.write({node->label});
    if (node->arity == 0 && part == "field") return session.symbols.write({node->field});
    if (node->op != kCustomDerivative || part != "label") return R_NilValue;
    if (node->label == kEveryParameter) return Rf_ScalarLogical(TRUE);
    return session.symbols.write(session.graph.parameters_in(node->label));
  }
  throw std::invalid_argument("This node has outlived its graph.");
}

// [[Rcpp::export(rng = false)]]
SEXP cpp_keys(SEXP values) { return write_keys(read_values(values)); }

// [[Rcpp::export(rng = false)]]
SEXP cpp_node_of(SEXP key) {
  text_of(key);
  return write_value(read_key(STRING_ELT(key, 0)));
}

// [[Rcpp::export(rng = false)]]
SEXP cpp_leaf(SEXP kind, SEXP label, SEXP field) {
  return write_value(build_leaf(kind, current().symbols.of(label), field));
}

// Strings name their own leaves.
// [[Rcpp::export(rng = false)]]
SEXP cpp_leaves(SEXP kind, SEXP labels, SEXP field) {
  Values leaves;
  for (const int label : symbols_of(labels)) leaves.emplace_back(build_leaf(kind, label, field));
  if (TYPEOF(labels) != STRSXP) return write_like(labels, leaves);
  return with_names(Protected(write_values(leaves)), labels);
}

// [[Rcpp::export(rng = false)]]
SEXP cpp_apply(SEXP op, SEXP args) {
  const Protected list(Rf_coerceVector(args, VECSXP));
  std::vector<SEXP> given(XLENGTH(list));
  for (R_xlen_t i = 0; i < XLENGTH(list); ++i) given[i] = VECTOR_ELT(list, i);
  return build(op_named(text_of(op)), given);
}

// [[Rcpp::export(rng = false)]]
SEXP cpp_intern(SEXP op, SEXP args, int sign) {
  const Op code = op_named(text_of(op));
  check(static_cast<int>(code) < kOpcodes, "a leaf's kind for an operation");
  const Node* node = current().graph.intern(code, read_args(code, args));
  if (sign > node->sign) node->sign = sign >= kPositive ? kPositive : kNonNegative;
  return write_value(node);
}

// Notes that a value is 0 or 1.
// [[Rcpp::export(rng = false)]]
SEXP cpp_mark_binary(SEXP x) {
  if (is_node(x)) read_node(x)->binary = true;
  return x;
}

// `parameters` is TRUE for all, or their names.
// [[Rcpp::export(rng = false)]]
SEXP cpp_custom_derivative(SEXP value, SEXP shadow, SEXP parameters) {
  Graph& graph = current().graph;
  const int set =
      TYPEOF(parameters) == LGLSXP ? kEveryParameter : graph.parameter_set(symbols_of(parameters));
  return write_value(custom_derivative(graph, read_value(value), read_value(shadow), set));
}

// [[Rcpp::export(rng = false)]]
SEXP cpp_split_factor(SEXP x, int level) {
  check(level >= kPerRun && level <= kPerPath, "an unknown level");
  const auto [factor, rest] = split_factor(read_value(x), static_cast<Level>(level));
  return write_values(Values{factor, rest});
}

// NULL for `ops`, `levels` or `field` takes any. With `labels`, gives those of the leaves found.
// [[Rcpp::export(rng = false)]]
SEXP cpp_find_nodes(SEXP roots, SEXP ops, SEXP levels, SEXP field, bool labels) {
  const OpSet wanted(ops);
  const Values allowed = read_values(levels);
  const int symbol = Rf_isNull(field) ? kNamed : current().symbols.of(field);
  Nodes found;
  for (const Node* x : reachable(nodes_within(roots))) {
    const auto is_own = [&](Value level) { return level.is(x->level); };
    if (wanted.has(x) && (Rf_isNull(field) || (x->arity == 0 && x->field == symbol)) &&
        (Rf_isNull(levels) || std::any_of(allowed.begin(), allowed.end(), is_own))) {
      found.push_back(x);
    }
  }
  if (!labels) return write_values(found);
  std::vector<int> symbols;
  for (const Node* x : found) {
    if (x->arity == 0) symbols.push_back(x->label);
  }
  return current().symbols.write(symbols);
}

// The operation of each node, and "number" for a number.
// [[Rcpp::export(rng = false)]]
SEXP cpp_ops(SEXP values) {
  std::vector<std::string> names;
  for (const Value x : read_values(values))
    names.emplace_back(x.node != nullptr ? name_of(x->op) : "number");
  return Rcpp::wrap(names);
}

// [[Rcpp::export(rng = false)]]
SEXP cpp_depends_on(SEXP roots, SEXP on) {
  NodeSet targets;
  for (const Value x : nodes_within(on)) targets.insert(x.node);
  return Rcpp::wrap(depends_on(read_values(roots), targets));
}

// Calls `replacement(node, args)` in `frame` for the nodes with these `ops`.
// [[Rcpp::export(rng = false)]]
SEXP cpp_rewrite(SEXP roots, SEXP replacement, SEXP ops, SEXP frame) {
  check(Rf_isFunction(replacement) == TRUE && Rf_isEnvironment(frame) == TRUE,
        "no function to call");
  const OpSet asked(ops);
  const auto ask = [&](const Node* old, const Args& args) -> Maybe {
    if (!asked.has(old)) return {};
    const Protected node(write_value(old));
    const Protected list(write_values(Values(args.begin(), args.begin() + old->arity)));
    const Protected call(Rf_lang3(replacement, node, list));
    const Protected given(Rcpp::Rcpp_fast_eval(call, frame));
    return Rf_isNull(given) ? Maybe() : read_value(given);
  };
  return change_nodes(roots, [&](const Values& nodes) { return rewrite(nodes, ask); });
}

// [[Rcpp::export(rng = false)]]
SEXP cpp_replace_nodes(SEXP roots, SEXP from, SEXP to) {
  const Values olds = read_values(from);
  const Values news = read_values(to);
  check(olds.size() <= news.size(), "too few replacements");
  NodeMap<Value> replacements;
  for (std::size_t i = 0; i < olds.size(); ++i) replacements.emplace(olds[i].node, news[i]);
  return change_nodes(roots,
                      [&](const Values& nodes) { return replace_nodes(nodes, replacements); });
}

// [[Rcpp::export(rng = false)]]
SEXP cpp_without_custom_derivatives(SEXP roots) {
  return change_nodes(roots, without_custom_derivatives);
}

// [[Rcpp::export(rng = false)]]
SEXP cpp_divide_out(SEXP x, SEXP divisor) {
  const Maybe quotient = divide_out(read_value(x), read_value(divisor));
  return quotient ? write_value(*quotient) : R_NilValue;
}

// [[Rcpp::export(rng = false)]]
SEXP cpp_sum_of_products(SEXP a, SEXP b) {
  const Values left = read_values(a);
  const Values right = read_values(b);
  check(left.size() <= right.size(), "too few factors");
  Value total = 0;
  for (std::size_t i = 0; i < left.size(); ++i) {
    if (!right[i].is(0)) total = total + left[i] * right[i];
  }
  return write_value(total);
}

// For each root, its derivatives by key or, if `dense`, in the order of `along` and with the zeros.
// [[Rcpp::export(rng = false)]]
SEXP cpp_jacobian(SEXP roots, SEXP along, SEXP parameter, bool dense) {
  const Nodes leaves = read_nodes(along);
  NodeMap<int> places;
  Nodes distinct;
  for (const Node* leaf : leaves) {
    if (places.emplace(leaf, static_cast<int>(distinct.size())).second) distinct.push_back(leaf);
  }
  const int reader = Rf_isNull(parameter) ? kUnnamed : current().symbols.of(parameter);
  const auto write_sparse = [&](const Gradient& gradient) {
    Section keyed;
    for (const auto& [variable, d] : gradient) keyed.push_back({distinct[variable], d});
    return keyed.empty() ? R_NilValue : write_keyed(keyed);
  };
  const auto write_dense = [&](const Gradient& gradient) {
    Values all;
    for (const Node* leaf : leaves) {
      const auto found = gradient.find(places[leaf]);
      all.push_back(found == gradient.end() ? 0 : found->second);
    }
    return write_like(along, all);
  };
  const std::vector<Gradient> rows = jacobian(read_values(roots), distinct, reader);
  const Protected list(dense ? write_list(rows, write_dense) : write_list(rows, write_sparse));
  return with_names(list, Rf_getAttrib(roots, R_NamesSymbol));
}

namespace {

const Node* tangent_leaf(const Node* state, const Node* parameter) {
  Symbols& symbols = current().symbols;
  const int label = symbols.of_numbers({1.0 * state->id, 1.0 * parameter->id});
  return current().graph.intern(kState, {}, label,
                                symbols.of_text(Protected(Rf_mkChar("tangent"))));
}

}  // namespace

// Each of `states` in the first parameter, then in the second, and so on.
// [[Rcpp::export(rng = false)]]
SEXP cpp_tangents(SEXP states, SEXP parameters) {
  const Nodes leaves = read_nodes(states);
  Nodes tangents;
  for (const Node* parameter : read_nodes(parameters)) {
    for (const Node* state : leaves) tangents.push_back(tangent_leaf(state, parameter));
  }
  return write_values(tangents);
}

// For each section, the updates to add to it.
// [[Rcpp::export(rng = false)]]
SEXP cpp_derivative_process(SEXP sections, SEXP parameters) {
  return write_list(
      derivative_process(read_sections(sections), read_nodes(parameters), tangent_leaf),
      write_keyed);
}

// [[Rcpp::export(rng = false)]]
SEXP cpp_moves(SEXP values, SEXP sections, SEXP parameters) {
  const Values asked = read_values(values);
  const auto columns = moved_by(read_sections(sections), read_nodes(parameters), asked);
  const Protected moves(
      Rf_allocMatrix(LGLSXP, static_cast<int>(asked.size()), static_cast<int>(columns.size())));
  int* next = LOGICAL(moves);
  for (const std::vector<bool>& column : columns)
    next = std::copy(column.begin(), column.end(), next);
  return moves;
}

// [[Rcpp::export(rng = false)]]
SEXP cpp_switches(SEXP roots, SEXP x, bool landmarks) {
  return write_values(switches_of(nodes_within(roots), read_node(x), landmarks));
}

// A column for each of `values`: its lower and upper bound.
// [[Rcpp::export(rng = false)]]
SEXP cpp_ranges(SEXP values, SEXP nodes, SEXP lower, SEXP upper) {
  const Values roots = read_values(values);
  const NodeMap<Interval> ranges = ranges_of(reachable(roots), read_bounds(nodes, lower, upper));
  const Protected ends(Rf_allocMatrix(REALSXP, 2, static_cast<int>(roots.size())));
  double* next = REAL(ends);
  for (const Value root : roots) {
    *next++ = range_in(ranges, root).lower;
    *next++ = range_in(ranges, root).upper;
  }
  return ends;
}

// [[Rcpp::export(rng = false)]]
SEXP cpp_compile_rows(SEXP outputs) { return write_program(compile_rows(read_values(outputs))); }

// [[Rcpp::export(rng = false)]]
SEXP cpp_compile_paths(SEXP sections, SEXP outputs, SEXP inputs, SEXP clock) {
  PathSource source{read_sections(sections),
                    {},
                    read_nodes(inputs),
                    Rf_isNull(clock) ? nullptr : read_node(clock)};
  check(TYPEOF(outputs) == VECSXP, "something else for a list of outputs");
  for (R_xlen_t s = 0; s < XLENGTH(outputs); ++s) {
    source.outputs.push_back(read_nodes(VECTOR_ELT(outputs, s)));
  }
  return write_program(compile_paths(std::move(source)));
}

// Appends externals' `results` to a program's `table`, as their `kinds` say. Returns the table, and
// the value of each result's leaf: a number, a length, or the piece where a curve or a list starts.
// [[Rcpp::export(rng = false)]]
SEXP cpp_lay_out_table(std::vector<double> table, SEXP results, SEXP kinds) {
  check(TYPEOF(results) == VECSXP && TYPEOF(kinds) == STRSXP && XLENGTH(results) == XLENGTH(kinds),
        "results that do not match their kinds");
  std::vector<double> values;
  for (R_xlen_t i = 0; i < XLENGTH(results); ++i) {
    const auto result = Rcpp::as<std::vector<double>>(VECTOR_ELT(results, i));
    const std::string_view kind = CHAR(STRING_ELT(kinds, i));
    if (kind == "number" || kind == "length") {
      check(kind == "length" || result.size() == 1, "several numbers for one");
      values.push_back(kind == "number" ? result.front() : static_cast<double>(result.size()));
      continue;
    }
    values.push_back(static_cast<double>(table.size()) / kPiece);
    if (kind == "curve") {
      append_spline(result, table);
    } else {
      table.insert(table.end(), result.begin(), result.end());
      table.resize((table.size() + kPiece - 1) / kPiece * kPiece);
    }
  }
  return write_record(
      {{"table", Rcpp::RObject(Rcpp::wrap(table))}, {"values", Rcpp::RObject(Rcpp::wrap(values))}});
}
