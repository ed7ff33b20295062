#include "expr/fuse.h"

#include <utility>

#include "expr/simplify.h"

namespace mcerror::expr {
namespace {

constexpr std::size_t kMaxFactors = 3;

// A sum of products, each a list of factors.
using Terms = std::vector<Values>;

// Chooses what each sum or product takes in: the nodes at its level that only it uses.
class Planner {
 public:
  Planner(const Values& roots, const Nodes& nodes, Level level) : level_(level) {
    for (const Value root : roots) ++uses_[root.node];
    for (const Node* x : nodes) {
      for (const Value arg : *x) ++uses_[arg.node];
    }
  }

  // Any other operation has one term, with its arguments.
  [[nodiscard]] Terms plan(const Node* x) const {
    if (x->op == Op::add) return terms_of(x);
    if (x->op == Op::mul) return {factors_of(x->args[0], x->args[1])};
    return {Values(x->begin(), x->end())};
  }

 private:
  [[nodiscard]] bool is_private(Value x, Op op) const {
    if (!x.has(op) || x->level != level_) return false;
    const auto found = uses_.find(x.node);
    return found != uses_.end() && found->second == 1;
  }

  [[nodiscard]] Values factors_of(Value a, Value b) const {
    Values factors;
    if (!a.is(1)) factors.push_back(a);
    if (!b.is(1) || factors.empty()) factors.push_back(b);
    while (factors.size() < kMaxFactors) {
      const auto open = std::find_if(factors.begin(), factors.end(),
                                     [&](Value x) { return is_private(x, Op::mul); });
      if (open == factors.end()) break;
      const Node* product = open->node;
      factors.erase(open);
      factors.insert(factors.end(), product->begin(), product->end());
    }
    return factors;
  }

  // Terms that differ only in a factor below the level are collected, so that
  // kappa * (mu - x) * h + x takes one instruction.
  [[nodiscard]] Terms terms_of(const Node* sum) const {
    std::vector<Factored> collected;
    ValueMap<std::size_t> places;
    std::vector<Factored> pending{{1, sum->args[1]}, {1, sum->args[0]}};
    while (!pending.empty()) {
      const auto [outer, term] = pending.back();
      pending.pop_back();
      const auto [inner, atom] = split_factor(term, level_);
      const Value weight = outer * inner;
      if (is_private(atom, Op::add) && (same(atom, term) || is_private(term, Op::mul))) {
        pending.push_back({weight, atom->args[1]});
        pending.push_back({weight, atom->args[0]});
      } else {
        const auto [place, is_new] = places.emplace(atom, collected.size());
        if (is_new) collected.push_back({0, atom});
        collected[place->second].factor = collected[place->second].factor + weight;
      }
    }
    Terms terms;
    for (const auto& [weight, atom] : collected) {
      if (!weight.is(0)) terms.push_back(factors_of(weight, atom));
    }
    return terms.empty() ? Terms{Values{Value(0)}} : terms;
  }

  Level level_;
  NodeMap<int> uses_;
};

Value instruction(Graph& graph, Op op, const Values& first, const Values& second = {}) {
  Args args;
  std::copy(second.begin(), second.end(), std::copy(first.begin(), first.end(), args.begin()));
  return graph.intern(op, args);
}

Value fused_sum(Graph& graph, Terms terms) {
  constexpr std::array kProducts = {Op::copy, Op::mul, Op::mul3};
  constexpr std::array kSums = {Op::add, Op::fma, Op::fma3};
  std::stable_sort(terms.begin(), terms.end(),
                   [](const Values& a, const Values& b) { return a.size() < b.size(); });
  const Values& first = terms.front();
  const bool opens_with_dot = terms.size() > 1 && first.size() == 2 && terms[1].size() == 2;
  Value total = first.front();
  if (opens_with_dot) {
    total = instruction(graph, Op::dot, first, terms[1]);
  } else if (first.size() > 1) {
    total = instruction(graph, kProducts.at(first.size() - 1), first);
  }
  for (std::size_t i = opens_with_dot ? 2 : 1; i < terms.size(); ++i) {
    const Values& term = terms[i];
    total = term.size() == 2 && term[0].is(-1)
                ? instruction(graph, Op::sub, {total, term[1]})
                : instruction(graph, kSums.at(term.size() - 1), term, {total});
  }
  return total;
}

}  // namespace

Nodes nodes_at(const Values& roots, Level level) {
  Values starts;
  for (const Value root : roots) {
    require(root.level() <= level, "a value that changes too often for its stage");
    if (root.level() == level) starts.push_back(root);
  }
  return reachable(starts, [&](const Node* x, int k) { return x->args[k].level() == level; });
}

Values fuse(Values roots, Level level) {
  const Nodes nodes = nodes_at(roots, level);
  const Planner planner(roots, nodes, level);

  // From the roots down, plans the nodes that no other has taken in.
  NodeSet needed;
  for (const Value root : roots) needed.insert(root.node);
  std::vector<std::pair<const Node*, Terms>> plans;
  for (auto x = nodes.rbegin(); x != nodes.rend(); ++x) {
    if (needed.count(*x) == 0 || (*x)->arity == 0) continue;
    for (const Values& term : plans.emplace_back(*x, planner.plan(*x)).second) {
      for (const Value factor : term) needed.insert(factor.node);
    }
  }

  NodeMap<Value> fused;
  const auto update = [&](Values& values) {
    for (Value& value : values) {
      if (const auto found = fused.find(value.node); found != fused.end()) value = found->second;
    }
  };
  for (; !plans.empty(); plans.pop_back()) {
    auto& [x, terms] = plans.back();
    for (Values& term : terms) update(term);
    fused[x] = x->op == Op::add || x->op == Op::mul ? fused_sum(*x->graph, std::move(terms))
                                                    : instruction(*x->graph, x->op, terms.front());
  }
  update(roots);
  return roots;
}

}  // namespace mcerror::expr
