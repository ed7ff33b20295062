#include "stats/increments.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <vector>

namespace mcerror {
namespace {

constexpr double kLogTwoPi = 1.8378770664093453;
constexpr double kNegligible = 34;  // A term this far below the largest is lost in rounding.
constexpr double kMaxMeanCount = 500;
constexpr std::size_t kMaxTerms = 2000;

// What a term owes to the law alone. Neighbouring rows mostly share it.
struct Term {
  double log_height;
  double precision;
};

// Calls visit(row, cell, weight) for the cells about each place. The weights follow the recurrence
// of Cox and de Boor.
template <class Visit>
void for_each_cell(const Places& places, Visit visit) {
  const double cells = static_cast<double>(places.cells);
  for (std::size_t row = 0; row < places.count; ++row) {
    const double whole = std::floor(places.positions[row]);
    const double part = places.positions[row] - whole;
    std::array<double, kSplineOrder> weights{1};
    for (int degree = 1; degree < kSplineOrder; ++degree) {
      const double share = 1.0 / degree;
      for (int k = degree; k > 0; --k) {
        weights[k] = ((part + degree - k) * weights[k - 1] + (k + 1 - part) * weights[k]) * share;
      }
      weights[0] *= (1 - part) * share;
    }
    const double first = std::fmod(whole + 1 - 0.5 * kSplineOrder, cells);
    auto cell = static_cast<std::size_t>(first < 0 ? first + cells : first);
    for (const double weight : weights) {
      visit(row, cell, weight);
      if (++cell == places.cells) cell = 0;
    }
  }
}

}  // namespace

void poisson_mixture(const double* inputs, std::size_t rows, double* outputs) {
  std::vector<Term> terms;
  std::vector<double> logs;
  std::array<double, 3> shared{};
  std::fill_n(outputs, rows * (kMixtureInputs + 1), std::numeric_limits<double>::quiet_NaN());
  for (std::size_t row = 0; row < rows; ++row) {
    const auto input = [&](std::size_t column) { return inputs[column * rows + row]; };
    const double value = input(0), variance = input(1), jump = input(3), spread = input(4);
    if (!(variance > 0 && input(2) >= 0 && input(2) <= kMaxMeanCount && spread >= 0) ||
        !std::isfinite(value + variance + jump + spread)) {
      continue;
    }
    // The floor keeps the derivative in the count right at a count of 0.
    const double count = std::max(input(2), 1e-200);
    if (shared != std::array{variance, count, spread}) terms.clear();
    shared = {variance, count, spread};

    // Past the first few, the terms are log-concave: once they are small and falling they stay so.
    logs.clear();
    double top = -std::numeric_limits<double>::infinity();
    for (std::size_t k = 0; k < kMaxTerms; ++k) {
      const double n = static_cast<double>(k);
      if (k == terms.size()) {
        const double total = variance + n * spread;
        const double chance = n * std::log(count) - count - std::lgamma(n + 1);
        terms.push_back({chance - 0.5 * (kLogTwoPi + std::log(total)), 1 / total});
      }
      const double gap = value - n * jump;
      logs.push_back(terms[k].log_height - 0.5 * gap * gap * terms[k].precision);
      top = std::max(top, logs[k]);
      if (k > 1 && logs[k] < top - kNegligible && logs[k] < logs[k - 1]) break;
    }
    if (logs.size() == kMaxTerms) continue;

    std::array<double, kMixtureInputs> slopes{};
    double sum = 0;
    for (std::size_t k = 0; k < logs.size(); ++k) {
      const double n = static_cast<double>(k);
      const double weight = std::exp(logs[k] - top);
      const double pull = (value - n * jump) * terms[k].precision;
      const double widen = 0.5 * (pull * pull - terms[k].precision);
      sum += weight;
      slopes[0] -= weight * pull;
      slopes[1] += weight * widen;
      slopes[2] += weight * n;
      slopes[3] += weight * n * pull;
      slopes[4] += weight * n * widen;
    }
    slopes[2] = slopes[2] / count - sum;
    for (std::size_t k = 0; k < slopes.size(); ++k) outputs[k * rows + row] = slopes[k] / sum;
    outputs[slopes.size() * rows + row] = top + std::log(sum);
  }
}

void spread(const Places& places, const double* values, std::size_t columns, double* lattice) {
  for_each_cell(places, [&](std::size_t row, std::size_t cell, double weight) {
    for (std::size_t k = 0; k < columns; ++k) {
      lattice[k * places.cells + cell] += weight * values[k * places.count + row];
    }
  });
}

void gather(const Places& places, const double* lattice, std::size_t columns, double* values) {
  for_each_cell(places, [&](std::size_t row, std::size_t cell, double weight) {
    for (std::size_t k = 0; k < columns; ++k) {
      values[k * places.count + row] += weight * lattice[k * places.cells + cell];
    }
  });
}

}  // namespace mcerror
