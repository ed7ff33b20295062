// How the rate and the variance of one side of a Levy density are shared among its jumps' sizes.
#pragma once

#include <vector>

#include "transform/marks.h"

namespace mcerror {

// The guide of `marks` gives the density in the coordinate, and then the size. Near either end of
// the coordinate's range, a unit of it is a factor e in the size's distance from its own end.
class LevyProfile {
 public:
  enum class Fault { kNone, kUndefined, kNoVariance, kInfiniteRate };

  explicit LevyProfile(Marks& marks);

  [[nodiscard]] Fault fault() const { return fault_; }
  // A size at which the density is negative or undefined.
  [[nodiscard]] double undefined_at() const { return samples_.undefined_at; }

  [[nodiscard]] double rate() const { return rate_.total(); }
  // Whether the rate owes anything to the smallest sizes.
  [[nodiscard]] bool is_endless() const;

  // Where the power and the exponential moments end, judged from the farthest jumps.
  [[nodiscard]] double tail_index() const;
  [[nodiscard]] double exponential_index() const { return exponential_index_; }

  // The variance of the jumps that are left out when the largest are kept at this rate.
  [[nodiscard]] double variance_left(double rate) const;
  // The inverse of variance_left().
  [[nodiscard]] double rate_leaving(double variance) const;

  // The coordinate of the quantile at these log-odds, among the largest jumps at the rate `kept`.
  [[nodiscard]] double coordinate(double kept, double odds) const;

 private:
  struct Samples {
    std::vector<double> breaks;
    std::vector<double> masses;
    std::vector<double> squares;
    double farthest = 0;  // the last coordinate with any mass
    double undefined_at;
  };

  static Samples sample(Marks& marks);
  [[nodiscard]] double find_exponential_index(Marks& marks) const;

  Samples samples_;
  Cumulative rate_;
  Cumulative variance_;
  double variance_below_;  // beyond the lower end of the range
  double exponential_index_;
  Fault fault_ = Fault::kNone;
};

}  // namespace mcerror
