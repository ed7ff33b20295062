// Composite Gauss-Legendre quadrature. A rule is set by its rising `breaks`, each two of which
// bound a panel.
#pragma once

#include <cstddef>
#include <functional>
#include <vector>

namespace mcerror {

constexpr int kPanelNodes = 8;
constexpr int kMaxPanelNodes = 16;

struct Rule {
  std::vector<double> nodes;
  std::vector<double> weights;
};

// `order` rising nodes in each panel.
Rule gauss_rule(const std::vector<double>& breaks, int order = kPanelNodes);

// A function's values at many points at once.
using BatchFunction = std::function<std::vector<double>(const std::vector<double>&)>;

// What a panel's error is measured against: the whole integral of |f|, or that over the panel and
// its neighbours. The second serves tails, and functions whose integral is infinite.
enum class Accuracy { kOverall, kLocal };

// Halves panels until each one's integral of f has about nine digits, or there are 4,096 of them.
std::vector<double> refine_breaks(const std::vector<double>& breaks, const BatchFunction& f,
                                  Accuracy accuracy);

// The integrals of a function that is never negative, from either end to any point. Within a panel
// it is taken as the polynomial through its `values` at the nodes of gauss_rule(breaks).
class Cumulative {
 public:
  Cumulative(std::vector<double> breaks, std::vector<double> values);

  double total() const { return below_.back(); }
  double below(double x) const;
  double above(double x) const;

  // The point that has this much below it or above it, or else the nearest end.
  double point_with_below(double amount) const;
  double point_with_above(double amount) const;

 private:
  class Panel;

  std::size_t panel_of(double x) const;

  std::vector<double> breaks_;
  std::vector<double> values_;
  std::vector<double> below_;
  std::vector<double> above_;
};

}  // namespace mcerror
