// Nodes as R holds them. A handle has its node's id and its graph's serial number, and no address,
// so one that outlives its graph raises an error.
#pragma once

#include <Rcpp.h>

#include <climits>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <string>
#include <vector>

#include "expr/graph.h"

namespace mcerror::expr {

using Protected = Rcpp::Shield<SEXP>;

inline void check(bool holds, const char* fault) {
  if (!holds)
    throw std::invalid_argument(std::string("The expression graph was given ") + fault + ".");
}

inline bool is_numeric(SEXP x) {
  return TYPEOF(x) == REALSXP || TYPEOF(x) == INTSXP || TYPEOF(x) == LGLSXP;
}

inline double number_at(SEXP x, R_xlen_t i) {
  if (TYPEOF(x) == REALSXP) return REAL_ELT(x, i);
  const int whole = TYPEOF(x) == INTSXP ? INTEGER_ELT(x, i) : LOGICAL_ELT(x, i);
  return whole == NA_INTEGER ? NA_REAL : whole;
}

inline const char* text_of(SEXP x) {
  check(TYPEOF(x) == STRSXP && XLENGTH(x) == 1, "something else for a string");
  return CHAR(STRING_ELT(x, 0));
}

// Numbers the fields and labels of one graph. Each is a string or a vector of numbers.
class Symbols {
 public:
  Symbols() {
    by_text_.emplace("named", kNamed);
    symbols_.push_back({"named", CE_NATIVE, {}});
  }

  int of_text(SEXP text) {
    const auto [place, is_new] = by_text_.try_emplace(Rf_translateCharUTF8(text), size());
    if (is_new) symbols_.push_back({CHAR(text), Rf_getCharCE(text), {}});
    return place->second;
  }

  int of_numbers(const std::vector<double>& numbers) {
    const auto [place, is_new] = by_numbers_.try_emplace(numbers, size());
    if (is_new) symbols_.push_back({"", CE_NATIVE, numbers});
    return place->second;
  }

  int of(SEXP x) {
    if (TYPEOF(x) == STRSXP && XLENGTH(x) == 1) return of_text(STRING_ELT(x, 0));
    check(is_numeric(x) && XLENGTH(x) > 0, "a label that is neither a name nor whole numbers");
    std::vector<double> numbers(XLENGTH(x));
    for (R_xlen_t i = 0; i < XLENGTH(x); ++i) {
      numbers[i] = number_at(x, i);
      check(numbers[i] == std::floor(numbers[i]) && std::abs(numbers[i]) <= INT_MAX,
            "a label that is neither a name nor whole numbers");
    }
    return of_numbers(numbers);
  }

  // One vector with these symbols, which are all strings or all numbers.
  [[nodiscard]] SEXP write(const std::vector<int>& symbols) const {
    std::vector<int> numbers;
    std::size_t texts = 0;
    for (const int k : symbols) {
      texts += symbols_[k].numbers.empty() ? 1 : 0;
      for (const double x : symbols_[k].numbers) numbers.push_back(static_cast<int>(x));
    }
    check(texts == 0 || numbers.empty(), "names and numbers as the labels of one field");
    if (!numbers.empty()) return Rcpp::wrap(numbers);
    const Protected written(Rf_allocVector(STRSXP, static_cast<R_xlen_t>(texts)));
    for (R_xlen_t i = 0; i < XLENGTH(written); ++i) {
      const Symbol& symbol = symbols_[symbols[i]];
      SET_STRING_ELT(written, i, Rf_mkCharCE(symbol.text.c_str(), symbol.encoding));
    }
    return written;
  }

 private:
  struct Symbol {
    std::string text;
    cetype_t encoding;
    std::vector<double> numbers;
  };
  [[nodiscard]] int size() const { return static_cast<int>(symbols_.size()); }

  std::vector<Symbol> symbols_;
  std::unordered_map<std::string, int> by_text_;
  std::map<std::vector<double>, int> by_numbers_;
};

constexpr int kIdBits = 18;
static_assert(kMaxNodes < 1 << kIdBits);

struct Session {
  std::uintptr_t serial = 0;  // a multiple of 2^kIdBits
  Graph graph;
  Symbols symbols;
};

// The graphs that with_graph() has open, innermost last.
inline std::vector<std::unique_ptr<Session>> sessions;

inline Session& current() {
  check(!sessions.empty(), "work outside with_graph()");
  return *sessions.back();
}

inline bool is_node(SEXP x) { return TYPEOF(x) == EXTPTRSXP; }

// Null unless the handle is one of this session's.
inline const Node* find_node(const Session& session, SEXP handle) {
  const std::uintptr_t id =
      reinterpret_cast<std::uintptr_t>(R_ExternalPtrAddr(handle)) - session.serial;
  const bool is_known = id >= 1 && id <= static_cast<std::uintptr_t>(session.graph.size());
  return is_known ? session.graph.at(static_cast<int>(id)) : nullptr;
}

inline const Node* read_node(SEXP x) {
  check(is_node(x), "something else for a node");
  const Node* node = find_node(current(), x);
  check(node != nullptr, "a node of another graph");
  return node;
}

inline Value read_value(SEXP x) {
  if (is_node(x)) return read_node(x);
  check(is_numeric(x) && XLENGTH(x) == 1, "something that is neither a node nor one number");
  return number_at(x, 0);
}

// From a list, or from the vector that unlist() makes of one that has only numbers.
inline Values read_values(SEXP list) {
  check(TYPEOF(list) == VECSXP || is_numeric(list) || Rf_isNull(list), "something else for a list");
  Values values(Rf_xlength(list));
  for (R_xlen_t i = 0; i < Rf_xlength(list); ++i) {
    values[i] = TYPEOF(list) == VECSXP ? read_value(VECTOR_ELT(list, i)) : number_at(list, i);
  }
  return values;
}

inline Nodes read_nodes(SEXP list) {
  Nodes nodes;
  for (const Value x : read_values(list)) {
    check(x.node != nullptr, "a number for a node");
    nodes.push_back(x.node);
  }
  return nodes;
}

// The nodes in a list and in the lists within it. Anything else is passed over.
inline Values nodes_within(SEXP list) {
  Values found;
  std::vector<SEXP> pending{list};
  while (!pending.empty()) {
    SEXP x = pending.back();
    pending.pop_back();
    if (is_node(x)) found.emplace_back(read_node(x));
    if (TYPEOF(x) != VECSXP) continue;
    for (R_xlen_t i = XLENGTH(x) - 1; i >= 0; --i) pending.push_back(VECTOR_ELT(x, i));
  }
  return found;
}

inline SEXP write_value(Value x, const Session* session = nullptr) {
  if (x.node == nullptr) return Rf_ScalarReal(x.number);
  static SEXP const kClass = [] {
    SEXP name = Rf_mkString("mcerror_node");
    R_PreserveObject(name);
    return name;
  }();
  const std::uintptr_t code = (session != nullptr ? *session : current()).serial + x->id;
  // Hashing leaves out the pointer, so the id is in the tag too.
  const Protected tag(Rf_ScalarInteger(x->id));
  // NOLINTNEXTLINE(performance-no-int-to-ptr): identical() compares it, and nothing follows it.
  const Protected handle(R_MakeExternalPtr(reinterpret_cast<void*>(code), tag, R_NilValue));
  Rf_classgets(handle, kClass);
  return handle;
}

template <typename Items, typename Write>
SEXP write_list(const Items& items, Write write) {
  const Protected list(Rf_allocVector(VECSXP, static_cast<R_xlen_t>(items.size())));
  R_xlen_t i = 0;
  for (const auto& item : items) SET_VECTOR_ELT(list, i++, write(item));
  return list;
}

template <typename Items>
SEXP write_values(const Items& values, const Session* session = nullptr) {
  return write_list(values, [&](Value x) { return write_value(x, session); });
}

inline SEXP with_names(SEXP x, SEXP names) {
  Rf_setAttrib(x, R_NamesSymbol, names);
  return x;
}

// `values`, named as the list `like` is.
inline SEXP write_like(SEXP like, const Values& values) {
  return with_names(Protected(write_values(values)), Rf_getAttrib(like, R_NamesSymbol));
}

inline SEXP write_record(std::initializer_list<std::pair<const char*, Rcpp::RObject>> fields) {
  std::vector<std::string> names;
  for (const auto& field : fields) names.emplace_back(field.first);
  const Protected list(write_list(fields, [](const auto& field) -> SEXP { return field.second; }));
  return with_names(list, Protected(Rcpp::wrap(names)));
}

// A node's key is its id as text. A number's is its exact value, and is the same for 0 and -0.
inline SEXP write_keys(const Values& values) {
  const Protected keys(Rf_allocVector(STRSXP, static_cast<R_xlen_t>(values.size())));
  std::array<char, 32> text{};
  for (R_xlen_t i = 0; i < XLENGTH(keys); ++i) {
    const Value x = values[i];
    if (x.node != nullptr) {
      std::snprintf(text.data(), text.size(), "%d", x->id);
    } else {
      std::snprintf(text.data(), text.size(), "%a", x.is(0) ? 0 : x.number);
    }
    SET_STRING_ELT(keys, i, Rf_mkChar(text.data()));
  }
  return keys;
}

inline const Node* read_key(SEXP key) {
  char* end = nullptr;
  const long id = std::strtol(CHAR(key), &end, 10);
  check(*end == '\0' && id >= 1 && id <= current().graph.size(), "a key that no node has");
  return current().graph.at(static_cast<int>(id));
}

// A list of values, named by the keys of their nodes.
inline SEXP write_keyed(const Section& section) {
  Values nodes;
  for (const Update& update : section) nodes.emplace_back(update.state);
  return with_names(Protected(write_values(values_of({section}))), Protected(write_keys(nodes)));
}

inline std::vector<Section> read_sections(SEXP list) {
  check(TYPEOF(list) == VECSXP, "something else for a list of sections");
  std::vector<Section> sections(XLENGTH(list));
  for (R_xlen_t s = 0; s < XLENGTH(list); ++s) {
    const Values values = read_values(VECTOR_ELT(list, s));
    SEXP keys = Rf_getAttrib(VECTOR_ELT(list, s), R_NamesSymbol);
    check(values.empty() || !Rf_isNull(keys), "a section with no keys");
    NodeSet seen;
    for (R_xlen_t i = 0; i < Rf_xlength(keys); ++i) {
      const Node* state = read_key(STRING_ELT(keys, i));
      check(state->op == kState && seen.insert(state).second, "a section with a wrong key");
      sections[s].push_back({state, values[i]});
    }
  }
  return sections;
}

}  // namespace mcerror::expr
