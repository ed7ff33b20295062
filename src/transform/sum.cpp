#include "transform/sum.h"

#include "simd/special.h"

namespace mcerror::transform {

namespace {

// A derivative at 0 is read from the imaginary part this far along (Squire and Trapp 1998).
constexpr double kComplexStep = 1e-100;

}  // namespace

Sum::Sum(Budget& budget, Riccati& riccati, std::vector<Distribution*> sources, Counts counts,
         bool in_logs, bool is_positive)
    : Inversion(budget, std::move(sources), in_logs),
      riccati_(riccati),
      counts_(std::move(counts)) {
  require(counts_.periods.empty() || (riccati.additive() && sources_.size() == 1),
          "mixed counts of a general sum");
  if (is_positive) lower_ = 0;
}

ComplexDual Sum::exponent(Complex s, const std::vector<ComplexDual>& jumps) {
  if (counts_.periods.empty()) return riccati_(s, jumps);
  const Additive& parts = *riccati_.additive();
  return s * parts.mean + (0.5 * s * s) * parts.variance +
         counts_.cumulant(jumps[0] * parts.counts[0]);
}

double Sum::cumulant(double s, const std::vector<double>& jumps, double /*cap*/) {
  scratch_.clear();
  for (const double jump : jumps) scratch_.push_back({jump});
  return exponent(s, scratch_).value.real();
}

Inversion::Spectrum Sum::spectrum(Complex s, const std::vector<JumpExponent>& jumps, Complex shift,
                                  double /*cap*/) {
  scratch_.clear();
  for (const JumpExponent& jump : jumps) scratch_.push_back(jump.continuous + jump.atoms);
  const auto shifted = [&](ComplexDual x) {
    x.value -= shift;
    return exp(x);
  };
  const ComplexDual whole = shifted(exponent(s, scratch_));
  noise_ = riccati_.noise();
  if (!has_atoms_) return {whole, whole};
  ComplexDual atoms = as_complex(-continuous_count_);
  ComplexDual continuous = as_complex(continuous_count_);
  for (std::size_t k = 0; k < jumps.size(); ++k) {
    atoms += jumps[k].atoms * riccati_.additive()->counts[k];
    continuous += jumps[k].continuous * riccati_.additive()->counts[k];
  }
  const ComplexDual none = shifted(counts_.cumulant(atoms));
  if (!counts_.periods.empty()) continuous = continuous * counts_.slope(atoms);
  return {whole - none - none * continuous, whole - none};
}

// Jumps can only lower the transform's size below that of the diffusion, which falls steadily.
bool Sum::is_spent(Complex s, const std::vector<JumpExponent>& jumps, double cumulant) {
  scratch_.clear();
  for (const JumpExponent& jump : jumps) scratch_.push_back(jump.continuous + jump.atoms);
  return exponent(s, scratch_).value.real() - cumulant < -32;
}

void Sum::add_exact_tails(double y, Sides& tails) {
  if (singles_.empty()) return;
  budget().spend(30 * static_cast<double>(singles_.size()));
  std::vector<double> rest;
  rest.reserve(singles_.size());
  for (const Atom& atom : singles_) rest.push_back(y - atom.at.value);
  for (std::size_t k = 0; k < sources_.size(); ++k) {
    const std::vector<Sides> found = sources_[k]->tails(rest);
    for (std::size_t i = 0; i < rest.size(); ++i) {
      const Dual weight = singles_[i].probability * riccati_.additive()->counts[k];
      const Sides there = moved(found[i], -singles_[i].at);
      tails.above += weight * there.above;
      tails.below += weight * there.below;
      tails.density += weight.value * there.density;
    }
  }
}

double Sum::count_of(std::size_t source) const {
  return riccati_.additive() ? riccati_.additive()->counts[source].value : 1;
}

// Many jumps of nearly one size leave ripples, which coarse lattices would all smooth away alike.
// So the second lattice must keep the longest ripple, unless the spread that the jumps and the
// diffusion add up to has faded it.
void Sum::find_widest() {
  double variance = riccati_.additive()->variance.value;
  double continuous = 0;
  double alike = 0;
  double longest = 0;
  int sizes = 0;
  const auto add = [&](double count, double size) {
    alike += count;
    longest = std::max(longest, count > 0.01 ? std::abs(size) : 0);
    ++sizes;
  };
  for (std::size_t k = 0; k < sources_.size(); ++k) {
    const Shape& jump = sources_[k]->shape();
    const double count = count_of(k) * jump.mass.value;
    continuous += count;
    // Half the square of the interquartile range is about a variance.
    if (count > 0) variance += std::max(count, has_atoms_ ? 2.0 : 0) * jump.scale * jump.scale / 2;
    if (count > 0 && jump.scale < std::abs(jump.centre) / 2) add(count, jump.centre);
    for (const Atom& atom : jump.atoms) {
      if (atom.at.value != 0) add(count_of(k) * atom.probability.value, atom.at.value);
    }
  }
  // A ripple of length L fades by exp(-2 pi^2 variance / L^2), which is 1e-12 at this length.
  const double faded = std::sqrt(variance) / 1.2;
  if (alike <= 4 || longest < faded) return;
  // Spreading a jump takes (2 pi spacing / L)^6 / 200 from the ripple.
  widest_ = (sizes == 1 ? longest : faded) / (2 * kPi) *
            std::pow(200 / std::max(continuous, 200.0), 1.0 / 6);
}

Shape Sum::describe() {
  const std::optional<Additive>& parts = riccati_.additive();
  Shape shape;
  shape.mass.value = 1;
  double count = 0;
  for (std::size_t k = 0; k < sources_.size(); ++k) {
    if (!(count_of(k) >= 0)) throw Unresolved("its intensity is negative");
    count += count_of(k) * sources_[k]->shape().mass.value;
  }
  if (parts && parts->variance.value <= 0) {
    if (!is_zero(parts->mean))
      throw Unresolved("its drift changes with time and it has no diffusion");
    std::vector<Atom> jumps;
    lower_ = 0;
    for (std::size_t k = 0; k < sources_.size(); ++k) {
      const Shape& jump = sources_[k]->shape();
      continuous_count_ += parts->counts[k] * jump.mass;
      if (jump.mass.value > 0 && jump.lower < 0) lower_ = -kInfinity;
      for (const Atom& atom : jump.atoms) {
        if (atom.at.value < 0) lower_ = -kInfinity;
        if (is_zero(atom.at) || atom.probability.value < 1e-40) continue;
        jumps.push_back({atom.at, atom.probability * parts->counts[k]});
      }
    }
    tidy(jumps);
    const Dual none = real(counts_.cumulant(as_complex(-continuous_count_)));
    has_atoms_ = none.value > kLeastLogAtom / 2;
    if (has_atoms_) {
      AtomSums sums = add_up_atoms(jumps, continuous_count_, counts_, budget());
      shape.atoms = std::move(sums.none);
      singles_ = std::move(sums.single);
      shape.unseen = jumps.empty() ? 0 : sums.unseen;
      shape.mass = rounded(chain(none, -std::expm1(none.value), -std::exp(none.value)));
      const Dual slope = real(counts_.slope(as_complex(-continuous_count_)));
      lattice_mass_ = shape.mass - exp(none) * slope * continuous_count_;
      for (Atom& atom : shape.atoms) atom.at = in_logs_ ? exp(atom.at) : atom.at;
      tidy(shape.atoms);
    }
  }
  if (!has_atoms_) lattice_mass_ = shape.mass;
  if (shape.mass.value <= 0) return shape;
  find_scale(0.1 / std::max(count, 1.0));
  if (parts) find_widest();
  // Jumps far below any spacing put little on a lattice.
  for (std::size_t k = 0; k < sources_.size(); ++k) {
    const Shape& jump = sources_[k]->shape();
    const double share = std::min(1.0, 1e4 * (std::abs(jump.centre) + jump.scale) / scale_);
    count_ += count_of(k) * jump.mass.value * share;
  }
  shape.lower = in_logs_ ? std::exp(lower_) : lower_;
  shape.centre = in_logs_ ? std::exp(centre_) : centre_;
  shape.scale = in_logs_ ? shape.centre * std::min(scale_, 1.0) : scale_;
  if (in_logs_ && !(std::abs(centre_) < 300)) throw Unresolved("its values overflow");
  return shape;
}

// The larger of a normal law's quantile and that of the largest jump.
std::optional<double> Sum::guess(double below, double above) {
  double excess = scale_ * (above < below ? -special::qnorm(above) : special::qnorm(below));
  for (std::size_t k = 0; k < sources_.size() && above < below; ++k) {
    const double count = count_of(k) * sources_[k]->shape().mass.value;
    if (count > above) excess = std::max(excess, sources_[k]->rough_quantile(above / count, 1));
  }
  const double y = std::isinf(lower_) ? centre_ + excess : std::max(centre_ + excess, centre_ / 4);
  return in_logs_ ? std::exp(y) : y;
}

Dual Sum::jump_beyond(double x, int side) {
  const double jump = (in_logs_ ? std::log(x) : x) - centre_;
  Dual count;
  for (std::size_t k = 0; k < sources_.size() && side * jump > 0; ++k) {
    const Sides tails = sources_[k]->tail(jump);
    const Dual expected = riccati_.additive() ? riccati_.additive()->counts[k] : Dual{1};
    count += expected * (side > 0 ? tails.above : tails.below);
  }
  return count.value < 1 ? count : Dual{1};
}

const std::vector<JumpMean>& Sum::jump_means() {
  if (!means_) {
    std::vector<JumpMean> means;
    means.reserve(sources_.size());
    for (Distribution* law : sources_) means.push_back(jump_mean(*law, in_logs_));
    means_ = means;
  }
  return *means_;
}

// The mean of the whole law, or of its continuous part, from those of the jumps.
Dual Sum::mean_given(const std::vector<JumpMean>& jumps, bool is_continuous) {
  const Complex s = in_logs_ ? 1 : Complex(0, kComplexStep);
  const auto solve = [&](double errors) {
    std::vector<JumpExponent> exponents;
    scratch_.clear();
    for (const auto& [continuous, atoms] : jumps) {
      exponents.push_back(
          {s * (continuous + errors * continuous.error), s * (atoms + errors * atoms.error)});
      scratch_.push_back(exponents.back().continuous + exponents.back().atoms);
    }
    const ComplexDual value =
        is_continuous ? spectrum(s, exponents, 0, 0).for_excess : exp(exponent(s, scratch_));
    return in_logs_ ? real(value) : (1 / kComplexStep) * imag(value);
  };
  double infinite = 0;
  for (std::size_t k = 0; k < jumps.size(); ++k) {
    if (std::isinf(jumps[k].continuous.value)) infinite += count_of(k) * jumps[k].continuous.value;
  }
  if (infinite != 0) return {infinite};
  Dual mean = solve(0);
  if (std::isinf(mean.value)) return {mean.value};
  mean.error = jumps.empty() ? 0 : std::abs(solve(1).value - mean.value);
  return rounded(mean, (64 * DBL_EPSILON + riccati_.noise()) *
                           (in_logs_ ? 1 + std::abs(std::log(mean.value + DBL_MIN)) : 1));
}

std::optional<Dual> Sum::mean() { return mean_given(jump_means(), false); }

Dual Sum::lost_mean(Zone& zone) {
  if (zone.lost) return *zone.lost;
  std::vector<JumpMean> capped = jump_means();
  double beyond = 0;
  double error = 0;
  for (std::size_t k = 0; k < capped.size(); ++k) {
    if (std::isinf(capped[k].continuous.value)) return *(zone.lost = Dual{kInfinity});
    const JumpMean lost = mean_beyond(*sources_[k], in_logs_, zone.cap);
    capped[k] = {capped[k].continuous - lost.continuous, capped[k].atoms - lost.atoms};
    beyond += count_of(k) * (lost.continuous.value + lost.atoms.value);
    error += count_of(k) * (lost.continuous.error + lost.atoms.error);
  }
  const double unit = in_logs_ ? continuous_mean_->value : 1;
  Dual lost = beyond == 0 ? Dual{} : *continuous_mean_ - mean_given(capped, true);
  lost.error = unit * error +
               std::min(64 * DBL_EPSILON * std::abs(continuous_mean_->value), 100 * unit * beyond);
  return *(zone.lost = lost);
}

std::optional<Sides> Sum::excess(double x) {
  const Dual& mass = shape().mass;
  wants_excess_ = true;
  if (!continuous_mean_) continuous_mean_ = mean_given(jump_means(), true);
  const Dual gap = *continuous_mean_ - x * rounded(mass);
  const double y = in_logs_ ? std::log(std::max(x, 0.0)) : x;
  if (y <= lower_ + 1e-40 * scale_) return Sides{gap, {}};
  Zone& zone = zone_of(y);
  if (zone.tilt == 0 && y < centre_) return Sides{gap, {}};
  Dual found;
  if (zone.tilt != 0) {
    found = read(zone, zone.excess, y).above;
    found.error *=
        1 / std::abs(in_logs_ ? zone.tilt - 1 : zone.tilt) + (in_logs_ ? 0 : zone.period / 4);
    if (in_logs_) found = x * found;
    if (zone.tilt < 0) return Sides{found + gap, found};
    // Between the poles the table has minus the mean of the lesser of the number and x.
    if (in_logs_ && zone.tilt < 1)
      return Sides{found + *continuous_mean_, found + x * rounded(mass)};
  }
  const Dual lost = lost_mean(zone);
  if (std::isfinite(lost.value)) return Sides{found + lost, found + lost - gap};
  std::vector<JumpMean> capped;
  capped.reserve(sources_.size());
  for (Distribution* law : sources_) capped.push_back(jump_mean(*law, in_logs_, zone.cap));
  return Sides{lost, found - mean_given(capped, true) + x * rounded(mass)};
}

}  // namespace mcerror::transform
