// The law at a date of one direction of an affine process: a sum of claims, a price, a rate.
#pragma once

#include "transform/inversion.h"
#include "transform/riccati.h"

namespace mcerror::transform {

// With no diffusion the sum has atoms, and its density steps wherever a jump's does. So the
// outcomes with no jump from the continuous part, or one, are taken out of the lattices and added
// exactly.
class Sum : public Inversion {
 public:
  // With a `size`, the intensity in each unit of time is multiplied by a gamma variable of that
  // shape and of mean 1. A sum that `is_positive` is known never to be below 0.
  Sum(Budget& budget, Riccati& riccati, std::vector<Distribution*> sources, bool in_logs,
      int directions, double horizon, const std::optional<Dual>& size, bool is_positive);

  std::optional<Dual> mean() override;
  std::optional<Sides> excess(double x) override;
  double jump_beyond(double x, int side) override;

 private:
  // `count` periods, each with the `share` of all the time.
  struct Periods {
    double count;
    double share;
  };

  Shape describe() override;
  std::optional<double> guess(double below, double above) override;
  double cumulant(double s, const std::vector<double>& jumps, double cap) override;
  Spectrum spectrum(Complex s, const std::vector<JumpExponent>& jumps, Complex shift,
                    double cap) override;
  bool is_spent(Complex s, const std::vector<JumpExponent>& jumps, double cumulant) override;
  void add_exact_tails(double y, Sides& tails) override;

  ComplexDual exponent(Complex s, const std::vector<ComplexDual>& jumps);
  [[nodiscard]] ComplexDual mixed(const ComplexDual& total) const;
  [[nodiscard]] ComplexDual mixed_slope(const ComplexDual& total) const;
  Dual mean_given(const std::vector<JumpMean>& jumps, bool is_continuous);
  const std::vector<JumpMean>& jump_means();
  void add_up_atoms(std::vector<Atom> jumps);
  void find_widest();
  Dual lost_mean(Zone& zone);
  [[nodiscard]] double count_of(std::size_t source) const;

  Riccati& riccati_;
  std::optional<Dual> size_;
  std::vector<Periods> periods_;
  bool has_atoms_ = false;
  Dual continuous_count_;
  std::vector<Atom> atoms_;
  // At each atom, the probability of one further continuous jump, for each that is expected.
  std::vector<Atom> singles_;
  std::optional<std::vector<JumpMean>> means_;
  std::optional<Dual> continuous_mean_;
  std::vector<ComplexDual> scratch_;
};

}  // namespace mcerror::transform
