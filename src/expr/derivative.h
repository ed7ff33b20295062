// Derivatives on the graph, by sparse forward accumulation (Griewank and Walther 2008, Evaluating
// Derivatives, chapter 7), and the derivative process of a path.
#pragma once

#include <functional>
#include <map>
#include <vector>

#include "expr/graph.h"

namespace mcerror::expr {

// Derivatives by the position of their variable. Those that are always zero are left out.
using Gradient = std::map<int, Value>;

// Stands for any parameter that custom derivatives do not name.
constexpr int kUnnamed = -1;

// The derivatives of each of `roots` in the distinct leaves `along`. Custom derivatives are read as
// for the named parameter with the label `reader`.
std::vector<Gradient> jacobian(const Values& roots, const Nodes& along, int reader);

// Gives the state that holds the derivative of `state` in `parameter`.
using TangentLeaf = std::function<const Node*(const Node* state, const Node* parameter)>;

// For each section, the updates of its states' derivatives Y in `parameters`, by the chain rule:
// Y <- (df/dX) Y + df/dtheta (Glasserman 2004, Monte Carlo Methods in Financial Engineering, 7.2).
// The matrix df/dX is shared by all parameters. A state that a parameter never moves gets no Y.
std::vector<Section> derivative_process(const std::vector<Section>& sections,
                                        const Nodes& parameters, const TangentLeaf& tangent_of);

// For each parameter, whether each of `values` has a derivative in it at some time on a path.
std::vector<std::vector<bool>> moved_by(const std::vector<Section>& sections,
                                        const Nodes& parameters, const Values& values);

}  // namespace mcerror::expr
