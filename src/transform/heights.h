// Tables of ladder heights, from which Monte Carlo draws ruin over an infinite horizon.
#pragma once

#include "transform/ladder.h"

namespace mcerror::transform {

// Heights have the density P(claim > x) / E[claim]. They are held in cells, which end at rising
// points and start at 0.
class Heights {
 public:
  explicit Heights(std::vector<double> ends);

  // Each adds claims: a law, or one size with its probability.
  void add(Distribution& claims);
  void add(double size, double probability);

  // The probability of a height above the end of each cell.
  [[nodiscard]] std::vector<double> tail() const;

  // The tilt at which heights within the cells, each with an exponential one of the rate `creep`,
  // grow by 1 / `load`. With light tails it is Lundberg's coefficient.
  [[nodiscard]] double lundberg_rate(double load, double creep) const;

  // The law of the heights within the cells, times exp(tilt * height).
  struct Tilted {
    double mass = 0;
    std::vector<double> below;   // the share of it up to each end
    std::vector<double> places;  // its quantiles, as places among the ends, counted from 0
  };
  [[nodiscard]] Tilted tilted(double tilt, const std::vector<double>& log_odds) const;

 private:
  [[nodiscard]] std::vector<double> areas() const;
  [[nodiscard]] double middle(std::size_t cell) const;

  std::vector<double> ends_;
  // In each cell and then beyond them all: the integral of the claims' tail, but for the atoms
  // further on, and the probability of its own atoms.
  std::vector<double> areas_;
  std::vector<double> atoms_;
};

}  // namespace mcerror::transform
