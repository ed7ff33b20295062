// The expression graph. Equal expressions are the same node, and a node's id is above those of its
// arguments, so a pass in the order of ids needs no recursion.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <deque>
#include <map>
#include <stdexcept>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "vm/program.h"

namespace mcerror::expr {

constexpr int kMaxNodes = 200000;

struct TooManyNodes : std::length_error {
  TooManyNodes() : std::length_error("The expression graph is full.") {}
};

// Kinds of node that are not instructions. Their codes follow the opcodes.
constexpr int kOpcodes = static_cast<int>(kOps.size());
constexpr Op kParameter{kOpcodes};
constexpr Op kColumn{kOpcodes + 1};
constexpr Op kState{kOpcodes + 2};
constexpr Op kInput{kOpcodes + 3};
constexpr Op kCustomDerivative{kOpcodes + 4};
constexpr int kKinds = kOpcodes + 5;

const char* name_of(Op op);
int arity_of(Op op);

// How often a value changes. A node is computed at the highest level among its arguments.
enum Level : int { kLiteral, kPerRun, kPerRow, kPerPath };

enum Sign : int { kAnySign, kNonNegative, kPositive };

// Fields and labels are numbers here, and the caller keeps their names. This field holds the
// parameters and states that users name.
constexpr int kNamed = 0;

// The label of a custom derivative that applies to every parameter.
constexpr int kEveryParameter = -1;

class Graph;
struct Node;

// A plain number or a node.
struct Value {
  const Node* node = nullptr;
  double number = 0;

  Value() = default;
  Value(double x) : number(x) {}
  Value(int x) : number(x) {}
  Value(const Node* x) : node(x) {}

  const Node* operator->() const { return node; }
  [[nodiscard]] bool is(double x) const { return node == nullptr && number == x; }
  [[nodiscard]] bool has(Op op) const;
  [[nodiscard]] Level level() const;
  [[nodiscard]] Sign sign() const;
  // Whether the value is known to be 0 or 1.
  [[nodiscard]] bool is_binary() const;
};

// Whether two values are one node or one number. NaN is the same as NaN, and -0 as 0.
bool same(Value a, Value b);

struct ValueHash {
  std::size_t operator()(Value x) const;
};

struct SameValue {
  bool operator()(Value a, Value b) const { return same(a, b); }
};

template <typename T>
using ValueMap = std::unordered_map<Value, T, ValueHash, SameValue>;
template <typename T>
using NodeMap = std::unordered_map<const Node*, T>;
using NodeSet = std::unordered_set<const Node*>;
using Values = std::vector<Value>;
using Nodes = std::vector<const Node*>;

// Places beyond an operation's arity hold 0.
using Args = std::array<Value, kMaxOperands>;

struct Node {
  Op op{};
  Args args{};
  int field = kNamed;
  int label = 0;  // a leaf's name, or a custom derivative's set of parameters

  Graph* graph = nullptr;
  int id = 0;  // counts from 1
  int arity = 0;
  Level level = kPerRun;
  // What is known of the value may grow after the node is made.
  mutable Sign sign = kAnySign;
  mutable bool binary = false;

  [[nodiscard]] const Value* begin() const { return args.data(); }
  [[nodiscard]] const Value* end() const { return args.data() + arity; }
};

inline bool Value::has(Op op) const { return node != nullptr && node->op == op; }

inline Level Value::level() const { return node != nullptr ? node->level : kLiteral; }

inline Sign Value::sign() const {
  if (node != nullptr) return node->sign;
  return number > 0 ? kPositive : (number == 0 ? kNonNegative : kAnySign);
}

inline bool Value::is_binary() const { return node != nullptr ? node->binary : is(0) || is(1); }

class Graph {
 public:
  Graph() = default;
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;

  // The one node for `op` on `args`, with no simplification. Throws TooManyNodes.
  const Node* intern(Op op, const Args& args, int label = 0, int field = kNamed);

  [[nodiscard]] int size() const { return static_cast<int>(nodes_.size()); }
  [[nodiscard]] const Node* at(int id) const { return &nodes_.at(id - 1); }

  // The label of a custom derivative in the named parameters with these labels, and the reverse.
  int parameter_set(std::vector<int> labels);
  [[nodiscard]] const std::vector<int>& parameters_in(int set) const { return sets_.at(set); }

 private:
  struct Hash {
    std::size_t operator()(const Node* x) const;
  };
  struct Equal {
    bool operator()(const Node* a, const Node* b) const;
  };

  std::deque<Node> nodes_;  // a deque never moves its elements
  std::unordered_set<const Node*, Hash, Equal> index_;
  std::vector<std::vector<int>> sets_;
  std::map<std::vector<int>, int> set_index_;
};

// The nodes that `roots` are computed from, arguments first. The search goes from a node to its
// argument k only if `follow(node, k)`.
template <typename Follow>
Nodes reachable(const Values& roots, Follow follow) {
  Nodes found;
  NodeSet seen;
  const auto visit = [&](Value x) {
    if (x.node != nullptr && seen.insert(x.node).second) found.push_back(x.node);
  };
  for (const Value root : roots) visit(root);
  for (std::size_t i = 0; i < found.size(); ++i) {  // `found` grows meanwhile
    const Node* x = found[i];
    for (int k = 0; k < x->arity; ++k) {
      if (follow(x, k)) visit(x->args[k]);
    }
  }
  std::sort(found.begin(), found.end(), [](const Node* a, const Node* b) { return a->id < b->id; });
  return found;
}

Nodes reachable(const Values& roots);

// For each of `roots`, whether it is computed from any of the nodes `on`.
std::vector<bool> depends_on(const Values& roots, const NodeSet& on);

// A step of a path: new values for some states, all computed from the old ones.
struct Update {
  const Node* state;
  Value value;
};
using Section = std::vector<Update>;

// The new values of all the sections, in order.
Values values_of(const std::vector<Section>& sections);

}  // namespace mcerror::expr
