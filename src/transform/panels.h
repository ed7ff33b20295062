// Adaptive Gauss-Kronrod quadrature of a Dual, a batch of nodes at a time.
#pragma once

#include <functional>
#include <vector>

#include "transform/formula.h"
#include "transform/quadrature.h"

namespace mcerror::transform {

// Each appends a rule on [from, to]. Kronrod's has 15 nodes, and Gauss's 3 or 7.
void add_kronrod(Rule& rule, double from, double to);
void add_gauss(Rule& rule, double from, double to, int count);

// The integrand is the slope of a function times a probability.
struct Sample {
  Dual slope;
  Dual probability;
};

struct Integrand {
  std::function<std::vector<Sample>(const std::vector<double>&)> at;
  // The function itself, if given. A panel whose slopes do not add up to its change is split, which
  // finds a steep rise between two nodes.
  std::function<std::vector<Point>(const std::vector<double>&)> function;
};

struct Panel {
  double from;
  double to;
  Dual integral;
  double error;
  double probability;  // the greatest at its nodes
};

Panel integrate_panel(const Integrand& integrand, double from, double to);

// Splits `panels` until each one's error is below `precision` times the sum of their sizes, and
// returns their sum with its error.
Dual refine(const Integrand& integrand, std::vector<Panel>& panels, double precision,
            Budget& budget);

}  // namespace mcerror::transform
