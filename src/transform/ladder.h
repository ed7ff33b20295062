// The greatest fall of a surplus below its start, over an infinite horizon.
#pragma once

#include "transform/inversion.h"
#include "transform/riccati.h"

namespace mcerror::transform {

constexpr const char* kNegativeClaims = "it needs claims that are never negative";
// Negative claims rarer than this, as a normal law's may be, count as 0.
constexpr double kNegligibleGain = 1e-12;

// Throws if the claims may be negative.
void check_claims(Distribution& claims);

// The fall is a geometric sum of ladder heights, whose density is the claims' tail over their mean
// (Pollaczek and Khinchine). A diffusion adds an exponential height to each (Dufresne and Gerber
// 1991). `parts` describe the loss less the premium over one unit of time.
class Ladder : public Inversion {
 public:
  Ladder(Budget& budget, Additive parts, std::vector<Distribution*> sources)
      : Inversion(budget, std::move(sources), false), parts_(std::move(parts)) {}

  std::vector<Sides> tails(const std::vector<double>& x) override;
  [[nodiscard]] bool has_lattices() const override { return !sources_.empty(); }

 private:
  Shape describe() override;
  std::optional<double> guess(double below, double above) override;
  double cumulant(double s, const std::vector<double>& jumps, double cap) override;
  Spectrum spectrum(Complex s, const std::vector<JumpExponent>& jumps, Complex shift,
                    double cap) override;
  void add_exact_tails(double y, Sides& tails) override;

  // The load times the probability of a height above y.
  const Dual& load_beyond(double y);

  Additive parts_;
  std::vector<Dual> rates_;  // of each source's claims, for each unit of premium
  Dual load_;                // the claims' mean, for each unit of premium
  Dual creep_;               // the mean of an exponential height
  std::map<double, Dual> beyond_;
};

}  // namespace mcerror::transform
