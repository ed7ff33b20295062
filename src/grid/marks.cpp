#include "grid/marks.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "grid/basis.h"
#include "grid/breaks.h"

namespace mcerror::grid {

namespace {

constexpr std::size_t kMostSpecial = 40;
constexpr std::size_t kMostAtoms = 2000;
constexpr std::size_t kMostPanels = 400;

}  // namespace

Source::Source(const Kernels& kernels, const Equation& equation, const SourceFormulas& formulas,
               const Vector& numbers, double horizon)
    : effect(kernels, equation, formulas.effect),
      is_density(formulas.is_density),
      formulas_(formulas),
      numbers_(numbers),
      mark_(kernels, equation, formulas.mark) {
  if (mark_.empty()) {
    if (formulas.atoms.size() > kMostAtoms) throw Unresolved("the jumps have too many sizes");
    special = formulas.atoms;
  } else {
    if (is_density) {
      place_density(horizon);
    } else {
      place_law();
    }
    // An end of the support is where the mark has stopped moving.
    const Vector z = curve({edges_.front(), trimmed_[0], edges_.back(), trimmed_[1]});
    for (const int end : {0, 2}) {
      if (std::abs(z[end + 1] - z[end]) < 1e-6 * std::abs(z[end])) special.push_back(z[end]);
    }
    Formula switches(kernels, equation, formulas.switches);
    const Vector kinks = breaks_between(switches.along(kMark, numbers), switches.size(), 0,
                                        edges_.front(), edges_.back());
    const Vector at_kinks = curve(kinks);
    std::copy_n(at_kinks.begin(), kinks.size(), std::back_inserter(special));
    edges_.insert(edges_.end(), kinks.begin(), kinks.end());
    merge_points(edges_, 1);
    if (edges_.size() > kMostPanels) throw Unresolved("the law of the jumps is too rough");
  }
  special.resize(std::min(special.size(), kMostSpecial));
  coarse = rule(4, 0, false);
}

// The log-odds reach as far as a quantile can be computed. The mass, a logistic density, has poles
// at a distance of pi from 0, so the panels are narrower there.
void Source::place_law() {
  edges_ = {-30, -26, -22, -18, -14, -11, -8, -6, -4, -2, 0, 2, 4, 6, 8, 11, 14, 17};
  for (int v = 20; v <= 60; v += 4) edges_.push_back(v);
  trimmed_ = {-22, 48};
}

// The range leaves out large jumps whose rate is 1e-26 of the typical ones', and small jumps whose
// variance is 1e-14 of theirs.
void Source::place_density(double horizon) {
  constexpr int kReach = 100;
  constexpr int kPerUnit = 8;
  constexpr int kCount = 2 * kReach * kPerUnit + 1;
  Vector v(kCount);
  for (int i = 0; i < kCount; ++i) v[i] = static_cast<double>(i) / kPerUnit - kReach;
  const auto masses = [&](const Vector& at) {
    Vector values = curve(at);
    values.erase(values.begin(), values.begin() + static_cast<std::ptrdiff_t>(at.size()));
    // Far out, a product such as exp(a z) exp(-b z) overflows although it is negligible.
    for (double& mass : values) mass = std::isfinite(mass) ? mass : 0;
    return values;
  };
  const Vector z = curve(v);
  const Vector mass = masses(v);
  Vector rate(kCount);
  Vector variance(kCount);
  std::partial_sum(mass.rbegin(), mass.rend(), rate.rbegin());
  for (int i = 0; i < kCount; ++i)
    variance[i] = (i > 0 ? variance[i - 1] : 0) + z[i] * z[i] * mass[i];
  if (!(rate[0] > 0)) throw Unresolved("a Levy density has no mass that the grid can find");
  int typical = 0;
  while (rate[typical + 1] > std::min(kPerUnit / horizon, rate[0] / 2) && typical + 2 < kCount)
    ++typical;
  const auto range = [&](double small, double rare) {
    int low = typical;
    int high = typical;
    while (low > 0 && variance[low] > small * variance[typical]) --low;
    while (high + 1 < kCount && rate[high] > rare * rate[typical]) ++high;
    return std::array<double, 2>{2 * std::floor(v[low] / 2 - 0.25),
                                 2 * std::ceil(v[high] / 2 + 0.25)};
  };
  const std::array<double, 2> whole = range(1e-14, 1e-26);
  trimmed_ = range(1e-11, 1e-20);
  trimmed_ = {std::max(trimmed_[0], 20.0 - kReach), std::min(trimmed_[1], kReach - 20.0)};
  const auto count = static_cast<int>((whole[1] - whole[0]) / 2);
  for (int i = 0; i <= count; ++i) edges_.push_back(whole[0] + 2 * i);
  const double knee = z[typical] * z[typical];
  const auto weighted = [&](const Vector& at) {
    const Vector size = curve(at);
    Vector values = masses(at);
    for (std::size_t i = 0; i < at.size(); ++i) values[i] /= 1 + knee / (size[i] * size[i]);
    return values;
  };
  // Halved once more, since a panel's pieces need the density itself and not only its integral.
  const Vector refined = refine_breaks(edges_, weighted, Accuracy::kOverall);
  edges_ = refined;
  for (std::size_t i = 1; i < refined.size(); ++i) {
    if (refined[i] > v[typical] - 2) edges_.push_back((refined[i - 1] + refined[i]) / 2);
  }
  std::sort(edges_.begin(), edges_.end());
  const int deep = 10 * kPerUnit;
  has_infinite_variation =
      mass[deep] > 0 && std::abs(z[0] * mass[0]) > 0.99 * std::abs(z[deep] * mass[deep]);
}

MarkRule Source::rule(int degree, int level, bool is_trimmed) {
  if (mark_.empty()) return {0, formulas_.atoms, formulas_.weights, formulas_.weights};
  const Basis& basis = basis_of(degree);
  const int parts = 1 << level;
  Vector v;
  Vector halves;
  for (std::size_t k = 1; k < edges_.size(); ++k) {
    if (is_trimmed && (edges_[k] <= trimmed_[0] || edges_[k - 1] >= trimmed_[1])) continue;
    const double half = (edges_[k] - edges_[k - 1]) / (2 * parts);
    for (int part = 0; part < parts; ++part) {
      // The ends are read just inside the panel, since the effect may step there.
      for (const double node : basis.nodes) {
        v.push_back(edges_[k - 1] + half * (2 * part + 1 + node * (1 - 1e-11)));
      }
      halves.push_back(half);
    }
  }
  const Vector values = curve(v);
  MarkRule made{degree, Vector(v.size()), Vector(v.size()), Vector(v.size())};
  for (std::size_t i = 0; i < v.size(); ++i) {
    const double mass = values[v.size() + i];
    made.z[i] = values[i];
    made.mass[i] = is_density && !std::isfinite(mass) ? 0 : mass * halves[i / basis.size];
    made.weights[i] = made.mass[i] * basis.weights[i % basis.size];
    if (!(made.mass[i] >= 0)) throw Unresolved("the law of the jumps is not defined");
  }
  return made;
}

}  // namespace mcerror::grid
