// The law of a typed function of a random number: a payoff, or what is retained of a claim.
#pragma once

#include <memory>

#include "transform/distribution.h"

namespace mcerror::transform {

struct Mapping {
  std::unique_ptr<Formula> function;  // its value and slope
  std::unique_ptr<Formula> switches;  // null if it has none
  std::unique_ptr<Formula> motions;   // each switch and its slope, as numbers; null if none moves
  bool is_linear;                     // between its breaks, and so are its switches

  void select(std::size_t term) const;
};

// Means are integrals by parts against the tails, which are bounded where a density may not be, and
// are cut at every kink and step. All but expectation() need a function that is monotone between
// its breaks.
class Image : public Distribution {
 public:
  Image(Distribution& base, const Mapping& mapping)
      : Distribution(base.budget()), base_(base), mapping_(mapping) {}

  std::vector<Sides> tails(const std::vector<double>& x) override;

  // The mean, or with a `floor` the mean excess over it.
  Dual expectation(const std::optional<Dual>& floor = std::nullopt);
  Quantile value_at_risk(double probability);
  // The size of the parts that these have added up.
  [[nodiscard]] double size() const { return size_; }

 private:
  struct End {
    Dual at;
    Dual value;     // the function's limit from inside the piece
    double inside;  // the nearest point at which the function can be read
  };

  struct Piece {
    End from;
    End to;
    double middle;
    Point line;     // at the middle
    int direction;  // 0 if it is flat
    std::optional<std::array<Sides, 2>> tails;
  };

  Shape describe() override;
  std::optional<double> guess(double below, double above) override;
  std::array<double, 2> likely_range();
  bool is_identity();
  std::vector<Piece>& pieces();
  std::vector<Dual> find_cuts();
  Piece make_piece(const Dual& from, const Dual& to);
  const std::array<Sides, 2>& end_tails(Piece& piece);
  Sides tail_at(const Dual& point);
  Point read(const Piece& piece, double x);
  Point preimage(const Piece& piece, double value);
  std::vector<Atom> mapped(const std::vector<Atom>& atoms);
  Dual integrate(const Piece& piece, const End& from, const End& to, const Dual& floor);
  Dual slope_integral(const Piece& piece, double inner, double outer);
  int direction();

  Distribution& base_;
  const Mapping& mapping_;
  double size_ = 0;
  std::vector<Dual> cuts_;
  std::optional<std::vector<Piece>> pieces_;
};

}  // namespace mcerror::transform
