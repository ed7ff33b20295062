#include "transform/ladder.h"

namespace mcerror::transform {

void check_claims(Distribution& claims) {
  double gains = claims.shape().mass.value > 0 ? claims.tail(0).below.value : 0;
  for (const Atom& atom : claims.shape().atoms)
    gains += atom.at.value < 0 ? atom.probability.value : 0;
  if (gains > kNegligibleGain) throw Unresolved(kNegativeClaims);
}

Shape Ladder::describe() {
  Shape shape;
  const Dual premium = -parts_.mean;
  for (std::size_t k = 0; k < sources_.size(); ++k) {
    check_claims(*sources_[k]);
    rates_.push_back(parts_.counts[k] * inverse(premium));
    const JumpMean mean = jump_mean(*sources_[k], false);
    load_ += rates_[k] * (mean.continuous + mean.atoms);
  }
  // A premium that equals the mean claims is known only to rounding.
  if (premium.value <= 0 || load_.value >= 1 - 1e-10) {
    shape.atoms = {{{kInfinity}, {1}}};
    return shape;
  }
  creep_ = 0.5 * (parts_.variance * inverse(premium));
  lower_ = shape.lower = 0;
  shape.mass = lattice_mass_ = {1};
  if (creep_.value == 0) {
    shape.atoms = {{{}, -load_ + 1}};
    shape.mass = load_;
    lattice_mass_ = load_ * load_;
  }
  if (shape.mass.value <= 0) return shape;
  if (sources_.empty()) {
    centre_ = scale_ = creep_.value;
  } else {
    find_scale(0.01 * (1 - load_.value));
    count_ = 4 / ((1 - load_.value) * (1 - load_.value));
  }
  shape.centre = centre_;
  shape.scale = scale_;
  return shape;
}

std::vector<Sides> Ladder::tails(const std::vector<double>& x) {
  if (!sources_.empty()) {
    std::vector<Sides> result = Inversion::tails(x);
    // The load's own error moves the whole law.
    for (std::size_t i = 0; i < x.size(); ++i) {
      result[i].above.error += std::abs(x[i] * result[i].density) * load_.error / (1 - load_.value);
    }
    return result;
  }
  std::vector<Sides> result;
  result.reserve(x.size());
  for (const double y : x) {
    const Dual exponent = rounded(-std::max(y, 0.0) * inverse(creep_), 8 * DBL_EPSILON);
    const double above = std::exp(exponent.value);
    result.push_back({rounded(exp(exponent)),
                      rounded(chain(exponent, -std::expm1(exponent.value), -above)),
                      above / creep_.value});
  }
  return result;
}

std::optional<double> Ladder::guess(double /*below*/, double above) {
  return std::max(centre_, scale_) * std::max(-std::log(above), 0.1);
}

const Dual& Ladder::load_beyond(double y) {
  auto found = beyond_.find(y);
  if (found == beyond_.end()) {
    Dual sum;
    for (std::size_t k = 0; k < sources_.size(); ++k) {
      const JumpMean mean = mean_beyond(*sources_[k], false, y);
      sum += rates_[k] * (mean.continuous + mean.atoms);
    }
    found = beyond_.emplace(y, sum).first;
  }
  return found->second;
}

// Capping the claims drops the heights above the cap, which are put back on it.
double Ladder::cumulant(double s, const std::vector<double>& jumps, double cap) {
  const double beyond = load_beyond(cap).value;
  double heights = beyond > 0 ? beyond * std::exp(s * cap) : 0;
  for (std::size_t k = 0; k < jumps.size(); ++k) heights += rates_[k].value * jumps[k] / s;
  return std::log((1 - load_.value) / (1 - heights - s * creep_.value));
}

Inversion::Spectrum Ladder::spectrum(Complex s, const std::vector<JumpExponent>& jumps,
                                     Complex shift, double cap) {
  const Dual& beyond = load_beyond(cap);
  ComplexDual heights = beyond.value > 0 ? std::exp(s * cap) * beyond : ComplexDual{};
  for (std::size_t k = 0; k < jumps.size(); ++k) {
    heights += (jumps[k].continuous + jumps[k].atoms) * ((1.0 / s) * rates_[k]);
  }
  ComplexDual value = inverse(-(heights + s * creep_) + 1) * (std::exp(-shift) * (-load_ + 1));
  // With no diffusion, the outcomes with no height or one are exact.
  if (creep_.value == 0) value = value * heights * heights;
  return {value, value};
}

void Ladder::add_exact_tails(double y, Sides& tails) {
  if (creep_.value != 0) return;
  const Dual first = -load_ + 1;
  const Dual beyond = load_beyond(y);
  tails.above += first * beyond;
  tails.below += first * (load_ - beyond);
  for (std::size_t k = 0; k < sources_.size(); ++k) {
    double tail = sources_[k]->tail(y).above.value;
    for (const Atom& atom : sources_[k]->shape().atoms)
      tail += atom.at.value > y ? atom.probability.value : 0;
    tails.density += first.value * rates_[k].value * tail;
  }
}

}  // namespace mcerror::transform
