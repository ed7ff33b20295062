#include "transform/jumps.h"

#include "transform/spectra.h"

namespace mcerror::transform {

namespace {

constexpr int kStencil = 6;
constexpr int kGaussNodes = 7;

Dual growth_of(const Dual& y, bool in_logs) {
  return in_logs ? chain(y, std::expm1(y.value), std::exp(y.value)) : y;
}

}  // namespace

Dual outer_integral(Distribution& law, bool in_logs, double inner, double outer) {
  const int side = outer > inner ? 1 : -1;
  Integrand integrand;
  integrand.at = [&](const std::vector<double>& y) {
    const std::vector<Sides> tails = law.tails(y);
    std::vector<Sample> samples(y.size());
    for (std::size_t i = 0; i < y.size(); ++i) {
      samples[i] = {{in_logs ? std::exp(y[i]) : 1}, side > 0 ? tails[i].above : tails[i].below};
    }
    return samples;
  };
  return integrate_outward(law, integrand, inner, outer);
}

JumpMean jump_mean(Distribution& law, bool in_logs, double cap) {
  const Shape& shape = law.shape();
  JumpMean mean;
  for (const Atom& atom : shape.atoms) {
    const Dual part =
        atom.probability * growth_of(atom.at.value < cap ? atom.at : Dual{cap}, in_logs);
    mean.atoms += part;
    if (shape.unseen > 0 && &atom == &shape.atoms.back())
      mean.atoms.error += 1e4 * std::abs(part.value);
  }
  if (shape.mass.value > 0) {
    const double pivot = std::min(shape.centre, cap);
    mean.continuous = growth_of({pivot}, in_logs) * shape.mass +
                      outer_integral(law, in_logs, pivot, std::min(shape.upper, cap)) -
                      outer_integral(law, in_logs, pivot, std::min(shape.lower, pivot));
  }
  return mean;
}

JumpMean mean_beyond(Distribution& law, bool in_logs, double cap) {
  const Shape& shape = law.shape();
  JumpMean mean;
  for (const Atom& atom : shape.atoms) {
    if (atom.at.value <= cap) continue;
    mean.atoms += atom.probability * (growth_of(atom.at, in_logs) - growth_of({cap}, in_logs));
  }
  if (shape.mass.value > 0 && cap < shape.upper) {
    mean.continuous = outer_integral(law, in_logs, cap, shape.upper);
  }
  return mean;
}

CappedJumps::CappedJumps(Distribution& law, double floor, double cap) : law_(&law) {
  const Shape& shape = law.shape();
  for (const Atom& atom : shape.atoms) {
    if (is_zero(atom.at) || atom.probability.value < 1e-40) continue;
    atoms_.push_back({atom.at.value < cap ? atom.at : Dual{cap}, atom.probability});
  }
  tidy(atoms_);
  if (shape.mass.value <= 0) return;

  const std::vector<double>& grid = law.grid();
  const double from = std::min(0.0, std::max(floor, grid.front()));
  const double to = std::max(0.0, std::min(cap, grid.back()));
  std::vector<double> edges{from, 0, to};
  for (const double y : grid) {
    // Panels near an end are left to the refinement, which few laws need there.
    const double room = std::min(y - shape.lower, shape.upper - y);
    if (y > from && y < to && (room == 0 || room > 0.01 * shape.scale)) edges.push_back(y);
  }
  std::sort(edges.begin(), edges.end());
  Integrand integrand;
  integrand.at = [&](const std::vector<double>& y) {
    std::vector<Sample> samples;
    samples.reserve(y.size());
    for (const Dual& tail : signed_tails(y)) samples.push_back({{1}, tail});
    return samples;
  };
  for (std::size_t k = 1; k < edges.size(); ++k) {
    if (edges[k] > edges[k - 1])
      panels_.push_back(integrate_panel(integrand, edges[k - 1], edges[k]));
  }
  const Dual mean = refine(integrand, panels_, 1e-11, law.budget());
  double size = 0;
  for (const Panel& panel : panels_) {
    add_gauss(rule_, panel.from, panel.to, kGaussNodes);
    size += std::abs(panel.integral.value);
  }
  if (!(mean.error <= 1e-8 * size)) throw Unresolved("the law of its jumps is too rough");
  const std::vector<Dual> tails = signed_tails(rule_.nodes);
  for (std::size_t i = 0; i < tails.size(); ++i) rule_.weights[i] *= tails[i].value;
}

std::vector<Dual> CappedJumps::signed_tails(const std::vector<double>& y) const {
  const std::vector<Sides> tails = law_->tails(y);
  std::vector<Dual> result;
  result.reserve(y.size());
  for (std::size_t i = 0; i < y.size(); ++i)
    result.push_back(y[i] > 0 ? tails[i].above : -tails[i].below);
  return result;
}

double CappedJumps::at(double s) const {
  double sum = 0;
  for (std::size_t i = 0; i < rule_.nodes.size(); ++i) {
    if (rule_.weights[i] != 0) sum += s * rule_.weights[i] * std::exp(s * rule_.nodes[i]);
  }
  for (const Atom& atom : atoms_) sum += atom.probability.value * std::expm1(s * atom.at.value);
  law_->budget().spend(static_cast<double>(rule_.nodes.size() + atoms_.size()));
  return sum;
}

std::vector<ComplexDual> CappedJumps::continuous(double tilt, double period,
                                                 std::size_t size) const {
  if (panels_.empty()) return std::vector<ComplexDual>(size / 2 + 1);
  const double spacing = period / static_cast<double>(size);
  // Tilted, each panel's greatest value times its width. Those that rounding would lose are
  // skipped.
  std::vector<double> logs;
  for (const Panel& panel : panels_) {
    logs.push_back(std::log(panel.probability * (panel.to - panel.from)) +
                   tilt * (tilt > 0 ? panel.to : panel.from));
  }
  double total = 0;
  for (std::size_t i = 0; i < rule_.nodes.size(); ++i) {
    if (rule_.weights[i] != 0)
      total += std::abs(rule_.weights[i]) * std::exp(tilt * rule_.nodes[i]);
  }

  std::vector<Dual> lattice(size);
  Rule rule;
  const auto spread = [&] {
    const std::vector<Dual> tails = signed_tails(rule.nodes);
    for (std::size_t i = 0; i < tails.size(); ++i) {
      if (tails[i].value == 0) continue;
      const double place = rule.nodes[i] / spacing;
      const double first = std::floor(place) - (kStencil / 2.0 - 1);
      const double weight = rule.weights[i] * std::exp(tilt * rule.nodes[i]);
      const auto shares = lagrange_weights<kStencil>(place - std::floor(place));
      for (int j = 0; j < kStencil; ++j) {
        const double share = tilt * shares[j].value + shares[j].slope / spacing;
        // The size is a power of 2.
        lattice[(static_cast<std::int64_t>(first) + j) & (size - 1)] += (weight * share) * tails[i];
      }
    }
    rule.nodes.clear();
    rule.weights.clear();
  };
  for (std::size_t k = 0; k < panels_.size(); ++k) {
    if (logs[k] < std::log(total) - 50) continue;
    const Panel& panel = panels_[k];
    const double cells = (panel.to - panel.from) / spacing;
    law_->budget().spend(100 * (cells + 2));
    const auto last = static_cast<std::int64_t>(std::floor(panel.to / spacing));
    for (auto cell = static_cast<std::int64_t>(std::floor(panel.from / spacing)); cell <= last;
         ++cell) {
      const double from = std::max(panel.from, static_cast<double>(cell) * spacing);
      const double to = std::min(panel.to, static_cast<double>(cell + 1) * spacing);
      if (to > from) add_gauss(rule, from, to, cells > 16 && std::abs(cell) > 8 ? 3 : kGaussNodes);
      if (rule.nodes.size() > 240) spread();
    }
  }
  spread();

  return spectrum_of(lattice);
}

ComplexDual CappedJumps::atoms(Complex s) const {
  ComplexDual result;
  for (const Atom& atom : atoms_) result += expm1(s * atom.at) * atom.probability;
  law_->budget().spend(20 * static_cast<double>(atoms_.size()));
  return result;
}

}  // namespace mcerror::transform
