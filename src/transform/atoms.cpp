#include "transform/atoms.h"

#include <utility>

#include "transform/spectra.h"

namespace mcerror::transform {

namespace {

// A recursion keeps the digits of rare outcomes, but beyond this much work a transform is used.
constexpr double kMostRecursion = 5e6;

// The greatest span of which all the atoms are multiples, by Euclid's algorithm.
Dual common_span(const std::vector<Atom>& atoms) {
  const Dual& first = atoms.front().at;
  double span = std::abs(first.value);
  for (const Atom& atom : atoms) {
    const double size = std::abs(atom.at.value);
    for (double other = size; other > 1e-9 * size;) {
      other = std::abs(std::remainder(std::exchange(span, other), other));
    }
  }
  const Dual result = (1 / std::round(std::abs(first.value) / span)) * first;
  for (const Atom& atom : atoms) {
    const double multiple = std::round(atom.at.value / result.value);
    const Dual gap = atom.at - multiple * result;
    bool fits = multiple >= 1 && multiple <= kMostAtoms &&
                std::abs(gap.value) <= 1e-13 * std::abs(atom.at.value);
    for (int k = 0; k < kDirections; ++k) {
      fits = fits && std::abs(gap.d[k]) <= 1e-9 * std::abs(atom.at.d[k]);
    }
    if (!fits) throw Unresolved("the atoms of its jumps are not multiples of one size");
  }
  return result;
}

// The jumps as whole numbers of a span. F(z) generates their expected counts.
struct Multiples {
  const std::vector<Atom>& jumps;
  const Counts& counts;
  Dual span;
  std::vector<std::size_t> steps;
  Dual total;  // minus the expected count of all jumps
  bool has_continuous;

  void add(AtomSums& sums, std::size_t n, const Dual& none, const Dual& single) const {
    sums.none.push_back({static_cast<double>(n) * span, none});
    if (has_continuous) sums.single.push_back({sums.none.back().at, single});
  }
};

// The multiples between which the sum lies but for the probability exp(`log_rest`), by Chernoff's
// bound.
std::array<double, 2> range_of(const Multiples& sum, double log_rest) {
  std::array<double, 2> range{0, sum.steps.empty() ? 0 : kInfinity};
  for (int power = -50; power <= 12; ++power) {
    for (const double tilt : {-std::exp2(power / 2.0), std::exp2(power / 2.0)}) {
      double total = sum.total.value;
      for (std::size_t j = 0; j < sum.steps.size(); ++j) {
        total +=
            sum.jumps[j].probability.value * std::exp(tilt * static_cast<double>(sum.steps[j]));
      }
      const double bound = (sum.counts.cumulant({total}).value.real() - log_rest) / tilt;
      if (!std::isfinite(bound)) continue;
      range = tilt < 0 ? std::array{std::max(range[0], std::floor(bound)), range[1]}
                       : std::array{range[0], std::min(range[1], std::ceil(bound))};
    }
  }
  return range;
}

// Panjer's (1981) recursion, with a series for each length of period so that no term is negative.
// If G(z) generates the atoms, G' = F' G sum(a / (1 - b F)).
AtomSums by_recursion(const Multiples& sum, std::size_t last, Budget& budget) {
  std::vector<Dual> a;
  std::vector<Dual> b;
  for (const auto& [count, share, scale] : sum.counts.periods) {
    const Dual damping = inverse(-share * (scale * sum.total) + 1);
    a.push_back((count * share) * damping);
    b.push_back(share * (scale * damping));
  }
  a.resize(std::max<std::size_t>(a.size(), 1), {1});
  b.resize(a.size());
  const std::vector<std::size_t>& steps = sum.steps;
  const std::size_t length =
      1 + (steps.empty() ? 0 : *std::max_element(steps.begin(), steps.end()));
  // The last terms of each G / (1 - b F), divided by exp(log_size) so that none underflows.
  std::vector<std::vector<Dual>> recent(a.size(), std::vector<Dual>(length));
  std::vector<Dual> carried(a.size());
  Dual log_size = real(sum.counts.cumulant(as_complex(sum.total)));
  AtomSums sums;
  for (std::size_t n = 0; n <= last; ++n) {
    budget.spend(static_cast<double>(2 * steps.size() * a.size() + 4));
    Dual term{n == 0 ? 1.0 : 0.0};
    for (std::size_t m = 0; m < a.size(); ++m) {
      Dual weighted;
      carried[m] = {};
      for (std::size_t j = 0; j < steps.size(); ++j) {
        if (steps[j] > n) continue;
        const Dual part = sum.jumps[j].probability * recent[m][(n - steps[j]) % length];
        carried[m] += part;
        weighted += (static_cast<double>(steps[j]) / static_cast<double>(n)) * part;
      }
      term += a[m] * weighted;
    }
    Dual single;
    for (std::size_t m = 0; m < a.size(); ++m) {
      recent[m][n % length] = rounded(term + b[m] * carried[m]);
      single += a[m] * recent[m][n % length];
    }
    if (term.value > 0 && std::log(term.value) + log_size.value > kLeastLogAtom) {
      const Dual size = rounded(exp(log_size), 4 * DBL_EPSILON * (1 - sum.total.value));
      sum.add(sums, n, size * term, size * single);
    }
    if (term.value > 1e100) {
      for (std::vector<Dual>& series : recent) {
        for (Dual& one : series) one = 1e-100 * one;
      }
      log_size.value += std::log(1e100);
    }
  }
  return sums;
}

// On a window that holds all but rounding, so each probability has an absolute error.
AtomSums by_transform(const Multiples& sum, Budget& budget) {
  const auto [first, last] = range_of(sum, -37);
  if (!(last - first < kMostAtoms)) throw Unresolved("it has too many atoms");
  const auto count = static_cast<std::size_t>(last - first) + 1;
  std::size_t size = 4;
  while (size < count) size *= 2;
  budget.spend(100 * static_cast<double>(size));
  std::vector<Dual> lattice(size);
  for (std::size_t j = 0; j < sum.steps.size(); ++j)
    lattice[sum.steps[j] % size] += sum.jumps[j].probability;
  std::vector<ComplexDual> none = spectrum_of(lattice);
  lattice = {};
  std::vector<ComplexDual> single;
  double height = 0;  // a bound on the probabilities
  for (ComplexDual& wave : none) {
    const ComplexDual total = wave + sum.total;
    wave = exp(sum.counts.cumulant(total));
    if (sum.has_continuous) single.push_back(wave * sum.counts.slope(total));
    height += 2 * std::abs(wave.value) / static_cast<double>(size);
  }
  const auto start = static_cast<std::int64_t>(first);
  std::vector<Dual> nones = values_of(none, size, start, count);
  const std::vector<Dual> singles = values_of(single, size, start, sum.has_continuous ? count : 1);
  AtomSums sums;
  sums.none.reserve(count);
  for (std::size_t n = 0; n < count; ++n) {
    nones[n].value = std::max(nones[n].value, DBL_MIN);
    nones[n].error = 4 * DBL_EPSILON * (1 - sum.total.value) * height;
    sum.add(sums, start + n, nones[n], singles[sum.has_continuous ? n : 0]);
  }
  sums.unseen = std::exp(-36);
  return sums;
}

}  // namespace

Counts::Counts(double horizon, const std::optional<Dual>& size) {
  const double whole = std::floor(horizon);
  if (size && whole > 0) periods.push_back({whole, 1 / horizon, inverse(*size)});
  if (size && horizon > whole) periods.push_back({1, (horizon - whole) / horizon, inverse(*size)});
}

ComplexDual Counts::cumulant(const ComplexDual& total) const {
  if (periods.empty()) return total;
  ComplexDual sum;
  for (const auto& [count, share, scale] : periods) {
    const ComplexDual part = total * (-share * scale);
    if (part.value.imag() == 0 && part.value.real() <= -1) return {kInfinity};
    sum += log1p(part) * (-count * inverse(scale));
  }
  return sum;
}

ComplexDual Counts::slope(const ComplexDual& total) const {
  ComplexDual sum{periods.empty() ? 1.0 : 0.0};
  for (const auto& [count, share, scale] : periods) {
    sum += (count * share) * inverse(total * (-share * scale) + 1);
  }
  return sum;
}

AtomSums add_up_atoms(const std::vector<Atom>& jumps, const Dual& continuous_count,
                      const Counts& counts, Budget& budget) {
  Multiples sum{jumps,
                counts,
                jumps.empty() ? Dual{} : common_span(jumps),
                {},
                -continuous_count,
                continuous_count.value > 0};
  for (const Atom& jump : jumps) {
    sum.steps.push_back(std::lround(jump.at.value / sum.span.value));
    sum.total += -jump.probability;
  }
  const auto [first, last] = range_of(sum, kLeastLogAtom);
  const bool is_short =
      last * static_cast<double>(jumps.size()) < kMostRecursion && last - first < kMostAtoms;
  return is_short ? by_recursion(sum, static_cast<std::size_t>(last), budget)
                  : by_transform(sum, budget);
}

}  // namespace mcerror::transform
