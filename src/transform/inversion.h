// A law from its moment generating function, by tilted Fourier inversion on lattices.
#pragma once

#include <map>

#include "transform/jumps.h"

namespace mcerror::transform {

// The line is cut into zones, which widen geometrically away from the centre and narrow towards a
// lower end. Each has lattices of its own, made when it is first read. In a zone:
// - Jumps are capped where a larger one would change nothing, so heavy tails need no long lattice.
// - The law is tilted towards the zone, so rare probabilities keep their digits.
// - Chernoff's bound sets the period, so that what wraps around is below rounding.
// - A smooth filter keeps the error of a kink near it, and polynomials interpolate.
// The number is Y, or exp(Y) if it is `in_logs`.
class Inversion : public Distribution {
 public:
  Inversion(Budget& budget, std::vector<Distribution*> sources, bool in_logs)
      : Distribution(budget), sources_(std::move(sources)), in_logs_(in_logs) {}

  std::vector<Sides> tails(const std::vector<double>& x) override;
  [[nodiscard]] bool has_lattices() const override { return true; }
  void set_level(int level) override;
  [[nodiscard]] std::size_t lattice_reads() const override { return reads_; }
  [[nodiscard]] double precision() const override;
  double outward(double x, int side) override;

 protected:
  // The transforms of the continuous part, each times exp(-shift): less what exact_tails() gives,
  // and whole.
  struct Spectrum {
    ComplexDual for_tails;
    ComplexDual for_excess;
  };

  struct Zone {
    double from;
    double to;
    double cap = 0;
    std::vector<CappedJumps> jumps;
    double tilt = 0;  // 0 if the zone is beyond all the mass
    double cumulant = 0;
    double period = 0;
    std::vector<ComplexDual> known;  // the transform so far, if there are no jumps
    double spacing = 0;
    std::vector<Dual> tails;
    std::vector<Dual> excess;
    std::optional<Dual> lost;  // what the cap takes from the mean
  };

  // The cumulant at a real s, given each source's exponent.
  virtual double cumulant(double s, const std::vector<double>& jumps, double cap) = 0;
  virtual Spectrum spectrum(Complex s, const std::vector<JumpExponent>& jumps, Complex shift,
                            double cap) = 0;
  // Whether the transform is negligible from this s on, given the exponents at its real part.
  virtual bool is_spent(Complex /*s*/, const std::vector<JumpExponent>& /*jumps*/,
                        double /*cumulant*/) {
    return false;
  }
  // Adds the tails of the part that is known exactly.
  virtual void add_exact_tails(double y, Sides& tails) = 0;

  // Sets the centre and the scale, from a law whose jumps are capped at their quantiles `share`.
  void find_scale(double share);
  Zone& zone_of(double y);
  // A table's value at y, with its slope as the density.
  [[nodiscard]] Sides read(const Zone& zone, const std::vector<Dual>& table, double y) const;

  std::vector<Distribution*> sources_;
  bool in_logs_;
  bool wants_excess_ = false;
  // Of Y:
  double lower_ = -kInfinity;
  double centre_ = 0;
  double scale_ = 1;
  Dual lattice_mass_;          // of the part in the tails' lattices
  double widest_ = kInfinity;  // the spacing that the law's ripples need near its centre
  double noise_ = 0;           // of the transform, beyond rounding
  double count_ = 0;           // how many times the rounding of a lattice of jumps is in it

 private:
  double cumulant_of(double s, const std::vector<CappedJumps>& jumps, double cap);
  void design(Zone& zone);
  void tabulate(Zone& zone);

  int level_ = 0;
  double low_ = 0;  // Y is all but surely above this
  std::vector<double> floors_;
  std::array<std::vector<double>, 2> edges_;  // of the zones, downwards and upwards
  std::map<int, Zone> zones_;
  std::size_t stored_ = 0;
  std::size_t reads_ = 0;
};

// The first lattice of a zone has this many points, and each level doubles them up to the most.
constexpr std::size_t kLeastPoints = 128;
constexpr std::size_t kMostPoints = std::size_t{1} << 17;

}  // namespace mcerror::transform
