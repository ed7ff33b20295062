// The number of jumps, and the atoms of their sum.
#pragma once

#include "transform/distribution.h"

namespace mcerror::transform {

// Poisson counts. With a `size`, the intensity in each unit of time is multiplied by a gamma
// variable of that shape and of mean 1.
struct Counts {
  Counts(double horizon, const std::optional<Dual>& size);

  // The cumulant of the jumps and its derivative, from what it would be with Poisson counts.
  [[nodiscard]] ComplexDual cumulant(const ComplexDual& total) const;
  [[nodiscard]] ComplexDual slope(const ComplexDual& total) const;

  // `count` periods, whose gamma variables have the `scale`, each with the `share` of all the time.
  struct Periods {
    double count;
    double share;
    Dual scale;
  };
  std::vector<Periods> periods;  // none for Poisson counts
};

// Atoms of a sum that are less likely than this are left out.
constexpr double kLeastLogAtom = -138;

struct AtomSums {
  // The outcomes with no jump from the continuous part.
  std::vector<Atom> none;
  // At each, the probability of one such jump, for each that is expected. Empty if none is.
  std::vector<Atom> single;
  double unseen = std::exp(kLeastLogAtom);  // about the probability of those left out
};

// `jumps` have their expected counts as probabilities, and must be multiples of one size.
AtomSums add_up_atoms(const std::vector<Atom>& jumps, const Dual& continuous_count,
                      const Counts& counts, Budget& budget);

}  // namespace mcerror::transform
