#include "transform/distribution.h"

#include <utility>

namespace mcerror::transform {

Sides moved(Sides tails, const Dual& point) {
  for (int k = 0; k < kDirections; ++k) {
    if (point.d[k] == 0) continue;
    tails.above.d[k] -= tails.density * point.d[k];
    tails.below.d[k] += tails.density * point.d[k];
  }
  return tails;
}

Dual mass_between(const Sides& from, const Sides& to) {
  return from.above.value < to.below.value ? from.above - to.above : to.below - from.below;
}

void tidy(std::vector<Atom>& atoms) {
  for (const Atom& atom : atoms) {
    if (std::isnan(atom.at.value + atom.probability.value)) throw Unresolved("it is undefined");
  }
  const auto is_before = [](const Atom& a, const Atom& b) { return a.at.value < b.at.value; };
  if (!std::is_sorted(atoms.begin(), atoms.end(), is_before))
    std::sort(atoms.begin(), atoms.end(), is_before);
  std::size_t kept = 0;
  for (const Atom& atom : atoms) {
    if (!(atom.probability.value > 0)) continue;
    if (kept > 0 && atoms[kept - 1].at.value == atom.at.value) {
      Atom& last = atoms[kept - 1];
      last.probability += atom.probability;
      const double share = atom.probability.value / last.probability.value;
      for (int k = 0; k < kDirections; ++k) last.at.d[k] += share * (atom.at.d[k] - last.at.d[k]);
    } else {
      atoms[kept++] = atom;
    }
  }
  atoms.resize(kept);
}

const Shape& Distribution::shape() {
  if (!shape_) shape_ = describe();
  return *shape_;
}

double Distribution::outward(double x, int side) {
  const Shape& own = shape();
  const double end = side > 0 ? own.upper : own.lower;
  const double left = std::abs(end - x);
  // Near an end other than 0, the doubles run out.
  if (std::isfinite(end) && left < 1e-11 * std::abs(end) + 1e-290) return end;
  const double step = std::max(own.scale, 2 * std::abs(x - own.centre));
  double next = step < 0.75 * left ? x + side * step : end - side * left / 4;
  for (const double knot : own.knots) {
    if (side * (knot - x) > 0 && side * (next - knot) > 0) next = knot;
  }
  return next;
}

const std::vector<double>& Distribution::grid() {
  if (!grid_.empty()) return grid_;
  const Shape& own = shape();
  std::vector<double> points{own.centre};
  for (const int side : {-1, 1}) {
    const double end = std::clamp(side > 0 ? own.upper : own.lower, -kFarthest, kFarthest);
    for (double x = own.centre; side * (end - x) > 0;) {
      x = outward(x, side);
      if (!(side * (end - x) > 1e-12 * std::abs(end - own.centre)) && std::abs(end) < kFarthest)
        x = end;
      if (!(side * (end - x) > 0)) x = end;
      points.push_back(x);
      if (has_lattices()) continue;
      const Sides there = tail(x);
      if ((side > 0 ? there.above : there.below).value <= 0) break;
    }
  }
  std::sort(points.begin(), points.end());
  return grid_ = points;
}

double Distribution::solve_tail(const Shape& shape, double share, int side, int bits,
                                const std::array<double, 2>& likely) {
  const auto f = [&](double x) {
    const Sides there = tail(x);
    return side * (share * shape.mass.value - (side > 0 ? there.above : there.below).value);
  };
  double low = std::max({shape.lower, likely[0], -kFarthest});
  double high = std::min({shape.upper, likely[1], kFarthest});
  double at_low = f(low);
  double at_high = f(high);
  if (at_low > 0) at_low = f(low = std::max(shape.lower, -kFarthest));
  if (at_high < 0) at_high = f(high = std::min(shape.upper, kFarthest));
  if (std::isnan(at_low + at_high)) throw Unresolved("its law is undefined");
  if (at_low >= 0 || at_high <= 0) return at_low >= 0 ? low : high;
  return find_root(f, low, high, at_low, at_high, bits);
}

double Distribution::rough_quantile(double share, int side) {
  const Shape& own = shape();
  const double narrowness = std::log2(1 + std::abs(own.centre) / own.scale);
  return solve_tail(own, share, side, std::min(52, 8 + static_cast<int>(narrowness)),
                    {own.centre - own.scale, own.centre + 1e4 * own.scale});
}

void Distribution::locate(Shape& shape, const std::array<double, 2>& likely) {
  for (const int bits : {8, 52}) {
    shape.centre = solve_tail(shape, 0.5, 1, bits, likely);
    shape.scale =
        solve_tail(shape, 0.25, 1, bits, likely) - solve_tail(shape, 0.25, -1, bits, likely);
    if (shape.scale > 0.05 * std::abs(shape.centre)) return;
  }
  if (!(shape.scale > 1e-11 * std::abs(shape.centre))) throw Unresolved("its law is too narrow");
}

Quantile Distribution::quantile(double below, double above) {
  const Shape& own = shape();
  const std::vector<Atom>& atoms = own.atoms;
  const bool from_above = above < below;
  // P(X <= x) - below, from the smaller tail, if the first `count` atoms are at most x.
  const auto surplus = [&](double x, std::size_t count) {
    Sides sum = own.mass.value > 0 ? tail(x) : Sides{};
    budget_.spend(static_cast<double>(atoms.size()));
    for (std::size_t k = from_above ? count : 0; k < (from_above ? atoms.size() : count); ++k) {
      (from_above ? sum.above : sum.below) += atoms[k].probability;
    }
    return std::pair(rounded(from_above ? -sum.above : sum.below) + (from_above ? above : -below),
                     sum.density);
  };
  const auto count_to = [&](double x) -> std::size_t {
    const auto is_within = [&](const Atom& atom) { return atom.at.value <= x; };
    return std::partition_point(atoms.begin(), atoms.end(), is_within) - atoms.begin();
  };

  double low = std::max(own.lower, -kFarthest);
  double high = std::min(own.upper, kFarthest);
  std::size_t first = 0;
  std::size_t last = atoms.size();
  if (const auto start = own.mass.value > 0 ? guess(below, above) : std::nullopt) {
    double x = std::clamp(*start, low, high);
    double step = std::max(own.scale, std::abs(x - own.centre)) / 16;
    for (int moves = 0; moves != 3 && x >= low && x <= high; step *= 2) {
      const bool is_high = surplus(x, count_to(x)).first.value >= 0;
      (is_high ? high : low) = x;
      (is_high ? last : first) = count_to(x);
      moves |= is_high ? 1 : 2;
      x += is_high ? -step : step;
    }
  }
  // The first atom at which the probability is reached.
  std::size_t place = first;
  for (std::size_t end = last; place < end;) {
    const std::size_t middle = (place + end) / 2;
    if (surplus(atoms[middle].at.value, middle + 1).first.value >= 0) {
      end = middle;
    } else {
      place = middle + 1;
    }
  }
  if (place < last) {
    high = atoms[place].at.value;
    const Dual before = surplus(high, place).first;
    if (before.value < 0) {
      const Dual after = surplus(high, place + 1).first;
      if (-before.value < before.error || after.value < after.error) {
        throw Unresolved("its probability is within rounding of an atom's edge");
      }
      return {atoms[place].at, true};
    }
  }
  if (place > first) low = atoms[place - 1].at.value;
  const auto f = [&](double x) { return surplus(x, place).first.value; };
  const double at_low = f(low);
  const double at_high = f(high);
  if (!(at_low <= 0 && at_high >= 0)) throw Unresolved("the quantile is out of reach");
  const double x = find_root(f, low, high, at_low, at_high, 50);
  const auto [gap, density] = surplus(x, place);
  Dual value = (-1 / density) * gap;
  value.error += std::abs(value.value);
  value.value = x;
  return {rounded(value), false};
}

namespace {

// What a power tail leaves beyond the last panels, a geometric series. Nothing if they fall
// otherwise.
std::optional<Dual> power_remainder(const std::vector<Panel>& panels) {
  if (panels.size() < 3) return std::nullopt;
  const auto back = [&](std::size_t k) { return panels[panels.size() - k].integral; };
  const Dual ratio = back(1) * inverse(back(2));
  const double drift = std::abs(ratio.value - back(2).value / back(3).value);
  if (!(drift < 1e-9)) return std::nullopt;
  if (ratio.value >= 1 - 1e-9) return Dual{std::copysign(kInfinity, back(1).value)};
  return rounded(back(1) * ratio * inverse(-ratio + 1), 1e3 * drift / (1 - ratio.value));
}

}  // namespace

Dual integrate_outward(Distribution& law, const Integrand& integrand, double inner, double outer,
                       const Remainder& remainder) {
  const int side = outer > inner ? 1 : -1;
  std::vector<Panel> panels;
  Dual beyond;
  double size = 0;
  double last = 0;
  double least_error = kInfinity;
  int idle = 0;  // how many steps in a row were negligible
  for (double x = inner; x != outer;) {
    double next = law.outward(x, side);
    // Past the mass, longer steps only make sure that the integrand does not rise again.
    for (int k = 1; k < std::min(idle, 5) && !remainder; ++k) next = law.outward(next, side);
    if (!(side * (outer - next) > 0) || (idle > 1 && std::isfinite(outer) && remainder))
      next = outer;
    if (next == x) throw Unresolved("its law is too narrow");
    law.budget().spend(500);
    const Panel panel = integrate_panel(integrand, std::min(x, next), std::max(x, next));
    if (!std::isfinite(panel.integral.value))
      throw Unresolved("its formula overflows or is undefined");
    panels.push_back(panel);
    const double part = std::abs(panel.integral.value) + panel.error;
    size += std::abs(panel.integral.value);
    idle = part <= 1e-2 * law.precision() * size && size > 0 ? idle + 1 : 0;
    x = next;
    if (x == outer) break;
    const bool is_far = std::isinf(outer) && (panel.probability < 1e-100 || std::abs(x) > 1e100);
    if (const auto rest = is_far && idle == 0 ? power_remainder(panels) : std::nullopt) {
      if (std::isinf(rest->value)) return *rest;
      beyond = *rest;
      break;
    }
    // The doubles end here. If the integrand has not died out, it can't be followed.
    if (panel.probability < 1e-280 || std::abs(x) > 1e290) {
      const bool has_faded = panel.probability > 0 ||
                             (panels.size() > 1 && panels[panels.size() - 2].probability < 1e-30);
      beyond.error = has_faded ? 1e3 * (panel.probability > 0 ? part : last) : 0;
      break;
    }
    last = part;
    const auto rest = remainder && std::isinf(outer) ? remainder(x, idle > 1) : std::nullopt;
    // Far out the lattices' own error takes over, and further steps would only lose.
    const bool is_best = rest && idle == 0 && rest->error > std::exchange(least_error, rest->error);
    if (rest && (is_best || rest->error <= law.precision() * size)) {
      beyond = *rest;
      beyond.error += idle > 1 ? part : 0;
      break;
    }
  }
  return refine(integrand, panels, law.precision(), law.budget()) + beyond;
}

}  // namespace mcerror::transform
