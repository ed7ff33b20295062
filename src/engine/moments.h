// Sums of one output over paths or rows.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>

#include "vm/kernels.h"

namespace mcerror {

// Sums are taken about the first value, so that a small variance is not lost beside a large mean.
class Moments {
 public:
  // Takes in the first `used` lanes of `values`, and overwrites the rest.
  void add(const Kernels& kernels, double* values, int used) {
    if (count_ == 0 && std::isfinite(values[0])) shift_ = values[0];
    const int lanes = whole_groups(used);
    std::fill(values + used, values + lanes, shift_);
    kernels.accumulate(values, shift_, sums_.data(), squares_.data(), lanes);
    count_ += used;
  }

  // `later` follows on from this, which holds whole groups.
  void merge(const Moments& later) {
    if (count_ == 0) shift_ = later.shift_;
    const double gap = later.shift_ - shift_;
    for (int g = 0; g < kGroups; ++g) {
      const double moved = gap * later.group_size(g);
      squares_[g] += later.squares_[g] + gap * (2 * later.sums_[g] + moved);
      sums_[g] += later.sums_[g] + moved;
    }
    count_ += later.count_;
  }

  [[nodiscard]] double group_size(int group) const {
    const std::int64_t size = (count_ + kGroups - 1 - group) / kGroups;
    return static_cast<double>(size);
  }

  [[nodiscard]] double group_mean(int group) const {
    return shift_ + sums_[group] / group_size(group);
  }

  [[nodiscard]] double sum() const { return shift_ * static_cast<double>(count_) + total(sums_); }

  // The sum of squared distances from the mean.
  [[nodiscard]] double scatter() const {
    const double excess = total(sums_);
    return std::max(total(squares_) - excess * excess / static_cast<double>(count_), 0.0);
  }

 private:
  using ByGroup = std::array<double, kGroups>;

  static double total(const ByGroup& values) {
    double result = 0;
    for (const double value : values) result += value;
    return result;
  }

  std::int64_t count_ = 0;
  double shift_ = 0;
  ByGroup sums_{};
  ByGroup squares_{};
};

}  // namespace mcerror
