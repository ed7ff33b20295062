#include "transform/inversion.h"

#include "transform/spectra.h"

namespace mcerror::transform {

namespace {

// What wraps around a lattice is below exp(-kAliasing) of its own size.
constexpr double kAliasing = 32;
constexpr int kStencil = 8;
// Tables are dropped and made again rather than hold more than this many points, some 60 MB.
constexpr std::size_t kMostStored = 750000;

struct Moment {
  double tilt;
  double cumulant;
};

}  // namespace

void Inversion::set_level(int level) {
  level_ = level;
  stored_ = 0;
  for (auto& [place, zone] : zones_) {
    zone.tails = std::vector<Dual>();
    zone.excess = std::vector<Dual>();
  }
}

double Inversion::precision() const { return std::max(1e-6 * std::pow(0.125, level_), 1e-12); }

double Inversion::outward(double x, int side) {
  if (!in_logs_) return Distribution::outward(x, side);
  const double y = std::log(x);
  const double step =
      std::clamp(std::abs(y - centre_), std::min(scale_, 8.0), std::max(4 * scale_, 32.0));
  const double next = std::exp(y + side * step);
  return side < 0 && next < 1e-280 ? 0 : next;
}

double Inversion::cumulant_of(double s, const std::vector<CappedJumps>& jumps, double cap) {
  std::vector<double> exponents;
  exponents.reserve(jumps.size());
  for (const CappedJumps& one : jumps) exponents.push_back(one.at(s));
  const double value = cumulant(s, exponents, cap);
  if (!std::isfinite(value)) return kInfinity;
  return value;
}

// At the tilt t where the cumulants at t and -t add up to 1/100, they give a mean and a variance,
// whatever the units.
void Inversion::find_scale(double share) {
  std::vector<CappedJumps> bulk;
  double cap = 0;
  const auto quantile = [](Distribution& law, double beyond, int side) {
    if (law.shape().mass.value > 0) return law.rough_quantile(beyond, side);
    return (side > 0 ? law.shape().atoms.back() : law.shape().atoms.front()).at.value;
  };
  for (Distribution* law : sources_) {
    cap = std::max(cap, quantile(*law, share, 1));
    floors_.push_back(law->shape().lower < 0 ? quantile(*law, 1e-20, -1) : 0);
  }
  for (std::size_t k = 0; k < sources_.size(); ++k) {
    bulk.emplace_back(*sources_[k], floors_[k] < 0 ? quantile(*sources_[k], share, -1) : 0, cap);
  }
  double least = -480;
  double most = 480;
  scale_ = 0;
  for (double power = 0; most - least > 0.5;) {
    const double tilt = std::exp2(power);
    const double up = cumulant_of(tilt, bulk, cap);
    const double down = cumulant_of(-tilt, bulk, cap);
    const double sum = up + down;
    (sum < 0.02 ? least : most) = power;
    if (sum < 0.02 && sum > 0) {
      centre_ = (up - down) / (2 * tilt);
      scale_ = std::sqrt(sum) / tilt;
      if (sum > 0.002) break;
    }
    // As for a normal law, unless that leaves the bracket or rounding is all that was seen.
    const double normal = power + 0.5 * std::log2(0.01 / sum);
    const double reach =
        std::clamp((least + most) / 2, power - 4 - std::abs(power), power + 4 + std::abs(power));
    const bool is_usable =
        sum > 1e-12 * std::abs(up) && sum < 10 && normal > least && normal < most - 0.5;
    power = is_usable ? normal : reach;
  }
  if (!(scale_ > 1e-9 * std::abs(centre_))) throw Unresolved("its law is too narrow");

  // Chernoff's bound at a probability of 1e-13. The caps only lower it.
  low_ = lower_;
  if (!sources_.empty()) {
    for (std::size_t k = 0; k < sources_.size(); ++k) {
      if (floors_[k] < 0) bulk[k] = CappedJumps(*sources_[k], floors_[k], cap);
    }
    for (int power = 4; power > -40; --power) {
      const double tilt = -std::exp2(power) / scale_;
      const double bound = (cumulant_of(tilt, bulk, cap) + 30) / tilt;
      if (std::isfinite(bound) && bound < low_ && power < 2) break;
      low_ = std::max(low_, bound);
    }
    if (std::isinf(low_)) throw Unresolved("its lower tail is too heavy");
  }
  const double top = centre_ + 3 * scale_;
  edges_ = {{{std::max(centre_ - 3 * scale_, lower_ + (top - lower_) / 16)}, {top}}};
  if (std::isinf(lower_)) edges_[0] = {centre_ - 3 * scale_};
}

Inversion::Zone& Inversion::zone_of(double y) {
  ++reads_;
  budget().spend(30);
  const int side = y > edges_[1].front() ? 1 : (y < edges_[0].front() ? -1 : 0);
  std::size_t count = 0;
  double from = edges_[0].front();
  double to = edges_[1].front();
  if (side != 0) {
    std::vector<double>& edges = edges_[side > 0 ? 1 : 0];
    for (; side * (y - edges[count]) > 0; ++count) {
      if (count + 1 < edges.size()) continue;
      const double last = edges.back();
      const double next = centre_ + 2 * side * std::max(side * (last - centre_), 3 * scale_);
      edges.push_back(
          side > 0 || std::isinf(lower_) ? next : std::max(next, lower_ + (last - lower_) / 4));
    }
    std::tie(from, to) = std::minmax(edges[count - 1], edges[count]);
  }
  const int place = side * static_cast<int>(count);
  auto found = zones_.find(place);
  if (found == zones_.end()) {
    Zone zone;
    zone.from = from;
    zone.to = to;
    design(zone);
    found = zones_.emplace(place, std::move(zone)).first;
  }
  Zone& zone = found->second;
  if (zone.tilt != 0 && (zone.tails.empty() || (wants_excess_ && zone.excess.empty())))
    tabulate(zone);
  return zone;
}

void Inversion::design(Zone& zone) {
  const double from = zone.from;
  const double to = zone.to;
  if (!sources_.empty()) {
    // With one jump above the cap, the sum is beyond the zone whatever the others are. The margin
    // keeps the cap's own atom away from it.
    const double low = std::max(lower_, std::min(low_, from - (centre_ - low_) / 2));
    zone.cap = 1.25 * (to - low);
  }
  for (std::size_t k = 0; k < sources_.size(); ++k)
    zone.jumps.emplace_back(*sources_[k], floors_[k], zone.cap);

  std::vector<Moment> moments{{0, 0}};
  const auto add = [&](double tilt) {
    const double value = cumulant_of(tilt, zone.jumps, zone.cap);
    if (std::isfinite(value)) moments.push_back({tilt, value});
    return value;
  };
  const double reach = std::max({scale_, std::abs(from - centre_), std::abs(to - centre_)});
  const double span = std::isinf(lower_) ? reach : std::min(reach, to - lower_);
  for (const int side : {-1, 1}) {
    double last = 0;
    for (int power = -10; power < 40; ++power) {
      double tilt = side * std::exp2(power / 2.0) / span;
      const double value = add(tilt);
      // Past the probabilities that a double holds, or past all use.
      if (value - tilt * (side > 0 ? from : to) < -640) return;
      if (value - tilt * (side > 0 ? to : from) < 3 * kAliasing) {
        last = tilt;
        continue;
      }
      for (int k = 0; k < (std::isinf(value) ? 5 : 1); ++k) {
        const double middle = (last + tilt) / 2;
        (std::isfinite(add(middle)) ? last : tilt) = middle;
      }
      break;
    }
  }
  if (in_logs_) {
    for (const double tilt : {0.5, 1.0}) add(tilt);
  }

  // The tails have a pole at 0, and in logs the excess has another at 1. No bound crosses a pole.
  const auto is_apart = [&](double a, double b) {
    return a * b < 0 || (in_logs_ && (a - 1) * (b - 1) < 0);
  };
  const auto bound_at = [&](double y) {
    double least = 0;
    for (const Moment& other : moments) least = std::min(least, other.cumulant - other.tilt * y);
    return least;
  };
  // An edge may be beyond the law's range, and must not draw the tilt away from the rest.
  const double rarest = 2 * bound_at(std::clamp(centre_, from, to)) - 12;
  const double at_from = std::max(bound_at(from), rarest);
  const double at_to = std::max(bound_at(to), rarest);
  double best = kInfinity;
  for (const auto [tilt, value] : moments) {
    if (tilt == 0 || (in_logs_ && tilt == 1)) continue;
    std::array<double, 2> periods{kInfinity, kInfinity};
    for (const Moment& other : moments) {
      if (other.tilt == tilt || is_apart(tilt, other.tilt)) continue;
      const bool is_above = other.tilt > tilt;
      const double period = (kAliasing + other.cumulant - value) / std::abs(other.tilt - tilt);
      periods[is_above ? 1 : 0] =
          std::min(periods[is_above ? 1 : 0], period + (is_above ? -from : to));
    }
    const double period = std::max({periods[0], periods[1], 1.25 * (to - from)});
    // The error is the sixth power of the spacing, times what the tilt loses against the best one.
    const double loss = value + std::max(-tilt * from - at_from, -tilt * to - at_to);
    const double cost = std::log(period) + loss / 6;
    if (cost < best)
      std::tie(best, zone.tilt, zone.cumulant, zone.period) = std::tuple(cost, tilt, value, period);
  }
  if (std::isinf(best)) throw Unresolved("its tails are too heavy");
}

void Inversion::tabulate(Zone& zone) {
  std::size_t size = kLeastPoints;
  const bool is_near = zone.from < centre_ + 12 * scale_ && zone.to > centre_ - 12 * scale_;
  while (is_near && size <= kMostPoints && zone.period > 2 * widest_ * static_cast<double>(size))
    size *= 2;
  size <<= level_;
  if (size > kMostPoints) throw Unresolved("its lattice would be too fine");
  if (stored_ > kMostStored) set_level(level_);
  const double spacing = zone.period / static_cast<double>(size);
  budget().spend(static_cast<double>(size) * 60);

  std::vector<std::vector<ComplexDual>> continuous;
  continuous.reserve(zone.jumps.size());
  for (const CappedJumps& jumps : zone.jumps) {
    continuous.push_back(jumps.continuous(zone.tilt, zone.period, size));
  }
  std::vector<JumpExponent> exponents(zone.jumps.size());
  std::vector<JumpExponent> at_tilt;
  std::vector<ComplexDual> tails;
  std::vector<ComplexDual> excess;
  for (std::size_t k = 0; k < size / 2; ++k) {
    const Complex s(zone.tilt, -2 * kPi * static_cast<double>(k) / zone.period);
    Spectrum found;
    if (k < zone.known.size()) {
      found = {zone.known[k], zone.known[k]};
    } else {
      for (std::size_t j = 0; j < exponents.size(); ++j)
        exponents[j] = {continuous[j][k], zone.jumps[j].atoms(s)};
      if (k == 0) at_tilt = exponents;
      found = spectrum(s, exponents, zone.cumulant + Complex(0, s.imag() * zone.from), zone.cap);
      if (sources_.empty() && k < 4096) zone.known.push_back(found.for_tails);
    }
    // An exponential filter of the eighth order (Gottlieb and Shu 1997).
    const double share = std::pow(2.0 * static_cast<double>(k) / static_cast<double>(size), 2);
    const Complex weight =
        std::exp(-36 * (share * share) * (share * share)) / (spacing * std::norm(s)) * std::conj(s);
    tails.push_back(weight * found.for_tails);
    if (wants_excess_) excess.push_back((weight / (in_logs_ ? s - 1.0 : s)) * found.for_excess);
    if (k % 8 == 7 && std::norm(found.for_excess.value) < 1e-28 &&
        (sources_.empty() || is_spent(s, at_tilt, zone.cumulant))) {
      break;
    }
  }
  continuous.clear();

  const auto points = static_cast<std::size_t>((zone.to - zone.from) / spacing) + kStencil + 2;
  zone.spacing = spacing;
  zone.tails = values_of(tails, size, -kStencil / 2, points);
  if (wants_excess_) zone.excess = values_of(excess, size, -kStencil / 2, points);
  stored_ += zone.tails.size() + zone.excess.size();
}

Sides Inversion::read(const Zone& zone, const std::vector<Dual>& table, double y) const {
  const double place = std::clamp(y - zone.from, 0.0, zone.to - zone.from) / zone.spacing;
  const auto first = static_cast<std::size_t>(place) + 1;
  const double t = place - std::floor(place);
  const auto weights = lagrange_weights<kStencil>(t);
  Dual value;
  double slope = 0;
  for (int j = 0; j < kStencil; ++j) {
    value += weights[j].value * table[first + j];
    slope += weights[j].slope / zone.spacing * table[first + j].value;
  }
  const double size = std::exp(zone.cumulant - zone.tilt * y);
  Sides result{size * value, {}, size * (zone.tilt * value.value - slope)};
  if (!std::isfinite(result.above.value)) throw Unresolved("its lattices do not converge");
  // Aliasing and rounding.
  const double distance = std::abs(centre_) / scale_ + std::abs(zone.cumulant);
  result.above.error = size * (4 * std::exp(-kAliasing) +
                               (4 * DBL_EPSILON + noise_) * (1 + distance) + DBL_EPSILON * count_);
  return result;
}

std::vector<Sides> Inversion::tails(const std::vector<double>& x) {
  const Dual& mass = shape().mass;
  std::vector<Sides> result(x.size());
  for (std::size_t i = 0; i < x.size(); ++i) {
    const double y = in_logs_ ? std::log(std::max(x[i], 0.0)) : x[i];
    Sides& tails = result[i];
    if (std::isnan(y)) throw Unresolved("its formula is undefined");
    if (y <= lower_ || mass.value <= 0 || std::abs(y) > kFarthest) {
      (y < centre_ || y <= lower_ ? tails.above : tails.below) = mass;
      continue;
    }
    // Nearer to the lower end than this, the tail is only bounded.
    const double nearest = std::max(y, lower_ + 1e-40 * scale_);
    const Zone& zone = zone_of(nearest);
    Dual outer;
    if (zone.tilt != 0) {
      const Sides found = read(zone, zone.tails, nearest);
      outer = zone.tilt > 0 ? found.above : -found.above;
      tails.density = found.density;
      // The error of the jumps' quadrature moves the law a little.
      const double reach = std::min(std::abs(centre_) + scale_, nearest - lower_);
      if (!sources_.empty()) outer.error += 1e-11 * std::abs(found.density) * reach;
      if (nearest > y) outer = {0, {}, outer.error + std::abs(outer.value)};
    }
    const bool is_above = zone.tilt == 0 ? y > centre_ : zone.tilt > 0;
    const Dual inner = rounded(lattice_mass_) - outer;
    tails.above = is_above ? outer : inner;
    tails.below = is_above ? inner : outer;
    add_exact_tails(y, tails);
    if (in_logs_) tails.density /= x[i];
  }
  return result;
}

}  // namespace mcerror::transform
