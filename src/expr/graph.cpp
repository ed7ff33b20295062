#include "expr/graph.h"

#include <cmath>
#include <functional>
#include <utility>

#include "expr/operations.h"

namespace mcerror::expr {

const char* name_of(Op op) {
  static constexpr std::array kOthers = {"parameter", "column", "state", "input",
                                         "custom_derivative"};
  const int code = static_cast<int>(op);
  return code < kOpcodes ? kOps.at(code).name : kOthers.at(code - kOpcodes);
}

int arity_of(Op op) {
  const int code = static_cast<int>(op);
  if (code < kOpcodes) return kOps.at(code).operands;
  return op == kCustomDerivative ? 2 : 0;
}

bool same(Value a, Value b) {
  return a.node == b.node &&
         (a.number == b.number || (std::isnan(a.number) && std::isnan(b.number)));
}

std::size_t ValueHash::operator()(Value x) const {
  if (x.node != nullptr) return x->id;
  return std::isnan(x.number) || x.number == 0 ? 0 : std::hash<double>()(x.number);
}

std::size_t Graph::Hash::operator()(const Node* x) const {
  constexpr std::size_t kPrime = 1000003;
  std::size_t hash = (static_cast<std::size_t>(x->op) * kPrime + x->field) * kPrime + x->label;
  for (const Value arg : *x) hash = hash * kPrime + ValueHash()(arg);
  return hash;
}

bool Graph::Equal::operator()(const Node* a, const Node* b) const {
  return a->op == b->op && a->label == b->label && a->field == b->field &&
         std::equal(a->begin(), a->end(), b->begin(), same);
}

const Node* Graph::intern(Op op, const Args& args, int label, int field) {
  Node node{op, args, field, label, this, size() + 1, arity_of(op)};
  if (const auto found = index_.find(&node); found != index_.end()) return *found;
  if (size() == kMaxNodes) throw TooManyNodes();
  if (op == kColumn) node.level = kPerRow;
  if (op == kState || op == kInput) node.level = kPerPath;
  for (const Value arg : node) node.level = std::max(node.level, arg.level());
  const Operation& rules = operation(op);
  if (rules.is_binary != nullptr) node.binary = rules.is_binary(args);
  if (rules.sign != nullptr) node.sign = rules.sign(args);
  if (node.binary) node.sign = std::max(node.sign, kNonNegative);
  nodes_.push_back(node);
  index_.insert(&nodes_.back());
  return &nodes_.back();
}

int Graph::parameter_set(std::vector<int> labels) {
  std::sort(labels.begin(), labels.end());
  labels.erase(std::unique(labels.begin(), labels.end()), labels.end());
  const auto [place, is_new] = set_index_.emplace(labels, static_cast<int>(sets_.size()));
  if (is_new) sets_.push_back(std::move(labels));
  return place->second;
}

Nodes reachable(const Values& roots) {
  return reachable(roots, [](const Node*, int) { return true; });
}

std::vector<bool> depends_on(const Values& roots, const NodeSet& on) {
  NodeSet dependent;
  const auto depends = [&](Value x) { return dependent.count(x.node) > 0; };
  for (const Node* x : reachable(roots)) {
    if (on.count(x) > 0 || std::any_of(x->begin(), x->end(), depends)) dependent.insert(x);
  }
  std::vector<bool> found(roots.size());
  std::transform(roots.begin(), roots.end(), found.begin(), depends);
  return found;
}

Values values_of(const std::vector<Section>& sections) {
  Values values;
  for (const Section& section : sections) {
    for (const Update& update : section) values.push_back(update.value);
  }
  return values;
}

}  // namespace mcerror::expr
