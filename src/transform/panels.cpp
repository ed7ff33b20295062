#include "transform/panels.h"

#include <boost/math/quadrature/gauss.hpp>
#include <boost/math/quadrature/gauss_kronrod.hpp>

namespace mcerror::transform {

namespace {

namespace quadrature = boost::math::quadrature;

constexpr std::size_t kMostPanels = 4000;

// A panel that spans orders of magnitude is integrated and split in the logarithm.
bool is_wide(double from, double to) {
  return (from > 0 && to > 4 * from) || (to < 0 && from < 4 * to);
}

// Boost lists the middle node first, and then one of each pair.
template <typename Table>
void add_rule(Rule& rule, double from, double to, const Table& nodes, const Table& weights,
              bool in_logs) {
  const double sign = to > 0 ? 1 : -1;
  const double low = in_logs ? std::log(sign * from) : from;
  const double half = ((in_logs ? std::log(sign * to) : to) - low) / 2;
  for (std::size_t k = 1; k < 2 * nodes.size(); ++k) {
    const double x = low + half * (1 + (k % 2 == 0 ? nodes[k / 2] : -nodes[k / 2]));
    rule.nodes.push_back(in_logs ? sign * std::exp(x) : x);
    rule.weights.push_back(weights[k / 2] * half * (in_logs ? rule.nodes.back() : 1));
  }
}

}  // namespace

void add_kronrod(Rule& rule, double from, double to) {
  using Kronrod = quadrature::gauss_kronrod<double, 15>;
  add_rule(rule, from, to, Kronrod::abscissa(), Kronrod::weights(), is_wide(from, to));
}

void add_gauss(Rule& rule, double from, double to, int count) {
  using Few = quadrature::gauss<double, 3>;
  using Many = quadrature::gauss<double, 7>;
  if (count == 3) {
    add_rule(rule, from, to, Few::abscissa(), Few::weights(), false);
  } else {
    add_rule(rule, from, to, Many::abscissa(), Many::weights(), is_wide(from, to));
  }
}

Panel integrate_panel(const Integrand& integrand, double from, double to) {
  Rule rule;
  Rule inner;
  add_kronrod(rule, from, to);
  add_gauss(inner, from, to, 7);
  const std::vector<Sample> samples = integrand.at(rule.nodes);
  Panel panel{from, to, {}, 0, 0};
  double gauss = 0;
  Dual change;
  const Dual* least = &samples.front().probability;
  for (std::size_t k = 0; k < samples.size(); ++k) {
    const Sample& sample = samples[k];
    if (integrand.function) change += rule.weights[k] * sample.slope;
    if (std::abs(sample.probability.value) < std::abs(least->value)) least = &sample.probability;
    if (sample.probability.value == 0) continue;
    panel.probability = std::max(panel.probability, std::abs(sample.probability.value));
    const Dual value = sample.slope * sample.probability;
    panel.integral += rule.weights[k] * value;
    // Every second pair of Kronrod's nodes is Gauss's.
    if ((k + 1) / 2 % 2 == 0) gauss += inner.weights[k / 2] * value.value;
  }
  panel.error = std::abs(panel.integral.value - gauss);
  if (integrand.function && panel.probability > 0) {
    const std::vector<Point> ends = integrand.function({from, to});
    const Dual missed = ends[1].value - ends[0].value - change;
    const double size = std::abs(ends[0].value.value) + std::abs(ends[1].value.value);
    const double beyond_rounding = std::abs(missed.value) - 64 * DBL_EPSILON * size;
    if (beyond_rounding > 0) panel.error += beyond_rounding * panel.probability;
    // In a steep rise the derivatives in the parameters are large and cancel. With this only the
    // change in the probability is left to the rule, and their sum is exact.
    if (least->value != 0 && std::isfinite(size)) {
      panel.integral += *least * missed;
      panel.integral.error += 2 * DBL_EPSILON * size * std::abs(least->value);
    }
  }
  return panel;
}

Dual refine(const Integrand& integrand, std::vector<Panel>& panels, double precision,
            Budget& budget) {
  for (std::size_t before = 0; before < panels.size() && panels.size() < kMostPanels;) {
    before = panels.size();
    double size = 0;
    for (const Panel& panel : panels) size += std::abs(panel.integral.value);
    for (std::size_t k = 0; k < before; ++k) {
      const auto [from, to, integral, error, probability] = panels[k];
      if (!(error > std::max(precision * size, 2 * integral.error))) continue;
      const double middle =
          is_wide(from, to) ? std::copysign(std::sqrt(std::abs(from)) * std::sqrt(std::abs(to)), to)
                            : from + (to - from) / 2;
      if (to - from <= 1024 * DBL_EPSILON * std::abs(middle) + 1e-290) continue;
      budget.spend(1000);
      panels[k] = integrate_panel(integrand, from, middle);
      panels.push_back(integrate_panel(integrand, middle, to));
    }
  }
  Dual sum;
  for (const Panel& panel : panels) {
    sum += rounded(panel.integral);
    sum.error += panel.error;
  }
  return sum;
}

}  // namespace mcerror::transform
