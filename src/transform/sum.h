// The law at a date of one direction of an affine process: a sum of claims, a price, a rate.
#pragma once

#include "transform/atoms.h"
#include "transform/inversion.h"
#include "transform/riccati.h"

namespace mcerror::transform {

// With no diffusion the sum has atoms, and its density steps wherever a jump's does. So the
// outcomes with no jump from the continuous part, or one, are taken out of the lattices and added
// exactly.
class Sum : public Inversion {
 public:
  // A sum that `is_positive` is known never to be below 0.
  Sum(Budget& budget, Riccati& riccati, std::vector<Distribution*> sources, Counts counts,
      bool in_logs, bool is_positive);

  std::optional<Dual> mean() override;
  std::optional<Sides> excess(double x) override;
  Dual jump_beyond(double x, int side) override;

 private:
  Shape describe() override;
  std::optional<double> guess(double below, double above) override;
  double cumulant(double s, const std::vector<double>& jumps, double cap) override;
  Spectrum spectrum(Complex s, const std::vector<JumpExponent>& jumps, Complex shift,
                    double cap) override;
  bool is_spent(Complex s, const std::vector<JumpExponent>& jumps, double cumulant) override;
  void add_exact_tails(double y, Sides& tails) override;

  ComplexDual exponent(Complex s, const std::vector<ComplexDual>& jumps);
  Dual mean_given(const std::vector<JumpMean>& jumps, bool is_continuous);
  const std::vector<JumpMean>& jump_means();
  void find_widest();
  Dual lost_mean(Zone& zone);
  [[nodiscard]] double count_of(std::size_t source) const;

  Riccati& riccati_;
  Counts counts_;
  bool has_atoms_ = false;
  Dual continuous_count_;
  std::vector<Atom> singles_;  // as in AtomSums
  std::optional<std::vector<JumpMean>> means_;
  std::optional<Dual> continuous_mean_;
  std::vector<ComplexDual> scratch_;
};

}  // namespace mcerror::transform
