#include "expr/derivative.h"

#include <set>
#include <string>
#include <utility>

#include "expr/operations.h"

namespace mcerror::expr {
namespace {

int reader_of(const Node* parameter) {
  return parameter->field == kNamed ? parameter->label : kUnnamed;
}

bool takes_shadow(const Node* custom, int reader) {
  if (custom->label == kEveryParameter) return true;
  const std::vector<int>& labels = custom->graph->parameters_in(custom->label);
  return std::binary_search(labels.begin(), labels.end(), reader);
}

// Whether the derivative of `x` depends on that of its argument k.
bool passes_derivative(const Node* x, int k, int reader) {
  if (x->op == kCustomDerivative) return k == (takes_shadow(x, reader) ? 1 : 0);
  return k >= operation(x->op).tests;
}

using Inner = std::array<Gradient, kMaxOperands>;

void accumulate(Gradient& total, int variable, Value term) {
  const auto place = total.try_emplace(variable, 0).first;
  place->second = place->second + term;
  if (place->second.is(0)) total.erase(place);
}

// `inner` holds the gradients of the arguments, and may be used up.
Gradient chain_rule(const Node* x, Inner& inner) {
  if (x->op == Op::add || x->op == kCustomDerivative) {
    // Adding the shorter to the longer keeps a long sum of different variables from quadratic time.
    if (inner[0].size() < inner[1].size()) inner[0].swap(inner[1]);
    for (const auto& [variable, d] : inner[1]) accumulate(inner[0], variable, d);
    return std::move(inner[0]);
  }
  const Operation& rules = operation(x->op);
  Gradient total;
  if (rules.picks != nullptr) {
    std::map<int, Args> choices;
    for (int k = 0; k < x->arity; ++k) {
      for (const auto& [variable, d] : inner[k]) choices[variable][k] = d;
    }
    for (const auto& [variable, d] : choices) accumulate(total, variable, rules.picks(x->args, d));
  } else if (rules.partials != nullptr) {
    const Args partials = rules.partials(x->args, x);
    for (int k = 0; k < x->arity; ++k) {
      for (const auto& [variable, d] : inner[k]) accumulate(total, variable, partials[k] * d);
    }
  } else {
    throw std::invalid_argument(std::string("There is no derivative of ") + name_of(x->op) + ".");
  }
  return total;
}

// The parameters in groups that read every custom derivative among `roots` in the same way.
std::vector<Nodes> group_by_reading(const Values& roots, const Nodes& parameters) {
  std::set<int> seen;
  std::map<int, std::vector<int>> sets_of_reader;
  for (const Node* x : reachable(roots)) {
    if (x->op != kCustomDerivative || x->label == kEveryParameter) continue;
    if (!seen.insert(x->label).second) continue;
    for (const int reader : x->graph->parameters_in(x->label)) {
      sets_of_reader[reader].push_back(x->label);
    }
  }
  std::vector<Nodes> groups;
  std::map<std::vector<int>, std::size_t> places;
  for (const Node* parameter : parameters) {
    const auto [place, is_new] =
        places.emplace(sets_of_reader[reader_of(parameter)], groups.size());
    if (is_new) groups.emplace_back();
    groups[place->second].push_back(parameter);
  }
  return groups;
}

}  // namespace

std::vector<Gradient> jacobian(const Values& roots, const Nodes& along, int reader) {
  const auto passes = [&](const Node* x, int k) { return passes_derivative(x, k, reader); };
  const Nodes nodes = reachable(roots, passes);

  struct Entry {
    Gradient gradient;
    int readers = 0;
  };
  NodeMap<Entry> entries;
  for (const Value root : roots) ++entries[root.node].readers;
  for (const Node* x : nodes) {
    for (int k = 0; k < x->arity; ++k) {
      if (passes(x, k)) ++entries[x->args[k].node].readers;
    }
  }
  for (std::size_t i = 0; i < along.size(); ++i) {
    entries[along[i]].gradient = {{static_cast<int>(i), 1}};
  }
  // The last reader of a gradient takes it away.
  const auto read = [&](Value x) {
    Entry& entry = entries[x.node];
    return --entry.readers == 0 ? std::exchange(entry.gradient, {}) : entry.gradient;
  };

  for (const Node* x : nodes) {
    Inner inner;
    for (int k = 0; k < x->arity; ++k) {
      if (passes(x, k)) inner[k] = read(x->args[k]);
    }
    if (std::any_of(inner.begin(), inner.end(), [](const Gradient& d) { return !d.empty(); })) {
      entries[x].gradient = chain_rule(x, inner);
    }
  }
  std::vector<Gradient> found(roots.size());
  std::transform(roots.begin(), roots.end(), found.begin(), read);
  return found;
}

std::vector<Section> derivative_process(const std::vector<Section>& sections,
                                        const Nodes& parameters, const TangentLeaf& tangent_of) {
  struct Place {
    std::size_t section;
    const Node* state;
  };
  std::vector<Place> places;  // of each update, in the order of `values`
  Nodes states;
  NodeMap<std::vector<int>> updates_of;
  for (std::size_t s = 0; s < sections.size(); ++s) {
    for (const Update& update : sections[s]) {
      if (updates_of.count(update.state) == 0) states.push_back(update.state);
      updates_of[update.state].push_back(static_cast<int>(places.size()));
      places.push_back({s, update.state});
    }
  }
  const Values values = values_of(sections);

  std::vector<Section> added(sections.size());
  for (const Nodes& group : group_by_reading(values, parameters)) {
    Nodes along = states;
    along.insert(along.end(), group.begin(), group.end());
    const std::vector<Gradient> rows = jacobian(values, along, reader_of(group.front()));
    NodeMap<std::vector<std::pair<int, Value>>> columns;
    for (std::size_t u = 0; u < rows.size(); ++u) {
      for (const auto& [variable, partial] : rows[u]) {
        columns[along[variable]].emplace_back(static_cast<int>(u), partial);
      }
    }
    for (const Node* parameter : group) {
      // Follows the parameter's effect from state to state, and visits no other update.
      Nodes moving{parameter};
      NodeMap<Value> tangents{{parameter, 1}};
      std::map<int, Value> totals;
      for (std::size_t i = 0; i < moving.size(); ++i) {
        const Value tangent = tangents[moving[i]];
        for (const auto& [u, partial] : columns[moving[i]]) {
          const Node* state = places[u].state;
          if (tangents.count(state) == 0) {
            tangents.emplace(state, tangent_of(state, parameter));
            moving.push_back(state);
            for (const int other : updates_of[state]) totals.emplace(other, 0);
          }
          totals[u] = totals[u] + partial * tangent;
        }
      }
      for (const auto& [u, total] : totals) {
        added[places[u].section].push_back({tangents[places[u].state].node, total});
      }
    }
  }
  return added;
}

std::vector<std::vector<bool>> moved_by(const std::vector<Section>& sections,
                                        const Nodes& parameters, const Values& values) {
  Values roots = values_of(sections);
  roots.insert(roots.end(), values.begin(), values.end());
  NodeMap<std::vector<std::pair<const Node*, int>>> readers;
  for (const Node* x : reachable(roots)) {
    for (int k = 0; k < x->arity; ++k) readers[x->args[k].node].emplace_back(x, k);
  }
  NodeMap<Nodes> states_set_to;
  for (const Section& section : sections) {
    for (const Update& update : section) states_set_to[update.value.node].push_back(update.state);
  }

  std::vector<std::vector<bool>> found;
  found.reserve(parameters.size());
  for (const Node* parameter : parameters) {
    NodeSet moved{parameter};
    Nodes pending{parameter};
    const auto reach = [&](const Node* x) {
      if (moved.insert(x).second) pending.push_back(x);
    };
    while (!pending.empty()) {
      const Node* x = pending.back();
      pending.pop_back();
      for (const auto& [reader, k] : readers[x]) {
        if (passes_derivative(reader, k, reader_of(parameter))) reach(reader);
      }
      for (const Node* state : states_set_to[x]) reach(state);
    }
    std::vector<bool>& row = found.emplace_back();
    for (const Value x : values) row.push_back(moved.count(x.node) > 0);
  }
  return found;
}

}  // namespace mcerror::expr
