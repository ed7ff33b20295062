#include "transform/riccati.h"

#include <boost/numeric/odeint/stepper/runge_kutta_fehlberg78.hpp>

namespace mcerror::transform {

namespace {

struct Solution {
  ComplexDual value;
  ComplexDual integral;
};

// y' = a y^2 + b y + c from `start`, in the form whose exponentials decay (Albrecher, Mayer,
// Schoutens and Tistaert 2007). Nothing if the two roots are too close for it.
std::optional<Solution> solve_scalar(const ComplexDual& a, const ComplexDual& b,
                                     const ComplexDual& c, const ComplexDual& start, double time,
                                     bool is_real) {
  const ComplexDual d = sqrt(b * b - 4.0 * (a * c));
  if (std::norm(d.value) * time * time < 1e-4 || a.value == 0.0) return std::nullopt;
  const ComplexDual over_a = inverse(a);
  const ComplexDual root =
      b.value.real() <= 0 ? 2.0 * (c * inverse(d - b)) : -0.5 * ((b + d) * over_a);
  const ComplexDual gap = start - root;
  const ComplexDual fall = expm1(-time * d);
  const ComplexDual ratio = a * gap * inverse(d);
  const ComplexDual growth = ratio * fall;
  if (is_real) {
    const double turn = std::abs(d.value.imag());
    const double pull = (2.0 * a.value * start.value + b.value).real();
    const bool explodes =
        turn > 0 ? turn * time / 2 >= std::atan2(turn, pull) : 1 + growth.value.real() <= 0;
    if (explodes) return Solution{{kInfinity}, {kInfinity}};
  }
  ComplexDual logarithm = log1p(growth);
  // 1 + growth is (1 - g exp(-d t)) / (1 - g). While the second term is the larger it may wind
  // around 0, and the logarithm must follow it.
  const Complex g = ratio.value / (ratio.value - 1.0);
  if (!is_real && std::norm(g) > 1) {
    const double outer = std::min(time, std::log(std::abs(g)) / d.value.real());
    const Complex there = g * std::exp(-d.value * outer);
    const double angle = -d.value.imag() * outer + std::arg(1.0 - 1.0 / there) -
                         std::arg(1.0 - 1.0 / g) + std::arg(1.0 - g * (fall.value + 1.0)) -
                         std::arg(1.0 - there);
    const double turns = std::round((angle - logarithm.value.imag()) / (2 * kPi));
    if (std::isfinite(turns)) logarithm.value += Complex(0, 2 * kPi * turns);
  }
  return Solution{root + gap * (fall + 1) * inverse(growth + 1), time * root - logarithm * over_a};
}

}  // namespace

Riccati::Riccati(Budget& budget, Formula& numbers, Formula* switches, std::vector<Entry> entries,
                 int states, int sources, double horizon)
    : budget_(budget),
      formula_(numbers),
      entries_(std::move(entries)),
      states_(states),
      horizon_(horizon),
      dates_{0},
      moves_(states) {
  read_numbers(0);
  bool is_additive = true;
  for (const Entry& entry : entries_) {
    const auto [least, most] = std::minmax({entry.target, entry.first, entry.second});
    require(least >= -1 && most < states && entry.source < sources &&
                std::max(entry.first, entry.source) >= 0,
            "an entry out of range");
    if (entry.target < 0) continue;
    moves_[entry.target] = true;
    is_additive = is_additive && entry.second < 0 && entry.source < 0;
  }
  const auto moves = [&](int state) { return state >= 0 && moves_[state]; };
  for (const auto [target, first, second, source] : entries_) {
    const bool is_own = (!moves(first) || first == target) && (!moves(second) || second == target);
    is_separate_ = is_separate_ && (target < 0 ? !(moves(first) && moves(second)) : is_own);
  }
  is_separate_ = is_separate_ && !numbers.has_variable();

  if (numbers.has_variable()) {
    // Steps stay within these, so that a smooth change in time is not stepped over either.
    constexpr int kParts = 1024;
    std::vector<double> grid;
    for (int k = 0; k <= kParts; ++k) grid.push_back(horizon * k / kParts);
    if (switches != nullptr) {
      for (const Break& one : switches->breaks(grid)) dates_.push_back(horizon - one.at);
    }
    for (int k = kParts / 8; k < kParts; k += kParts / 8) dates_.push_back(grid[k]);
  }
  dates_.push_back(horizon);
  std::sort(dates_.begin(), dates_.end());

  if (!is_additive) return;
  State jumps(sources);
  const auto solve = [&](Complex s) {
    const std::optional<ComplexDual> exact = closed_form(s, jumps);
    return exact ? *exact : integrated(s, jumps, 1e-13);
  };
  const ComplexDual normal = solve(Complex(0, 1));
  Additive parts{imag(normal), -2.0 * real(normal), {}};
  for (ComplexDual& jump : jumps) {
    jump.value = 1;
    parts.counts.push_back(real(solve(0)));
    jump.value = 0;
  }
  additive_ = parts;
}

ComplexDual Riccati::operator()(Complex s, const State& jumps) {
  if (additive_) {
    ComplexDual sum = s * additive_->mean + (0.5 * s * s) * additive_->variance;
    for (std::size_t k = 0; k < jumps.size(); ++k) sum += jumps[k] * additive_->counts[k];
    return sum;
  }
  const std::optional<ComplexDual> exact = closed_form(s, jumps);
  return (exact ? *exact : integrated(s, jumps, 1e-11)) + s * added_.mean +
         (0.5 * s * s) * added_.variance;
}

void Riccati::add_diffusion(const Dual& mean, const Dual& variance, double noise) {
  Additive& parts = additive_ ? *additive_ : added_;
  parts.mean += horizon_ * mean;
  parts.variance += horizon_ * variance;
  noise_ = std::max(noise_, noise);
}

void Riccati::read_numbers(double time) {
  numbers_ = formula_.numbers(time);
  const std::size_t count = 2 * states_ + entries_.size();
  require(numbers_.size() >= count, "too few coefficients");
  for (std::size_t k = 0; k < numbers_.size(); ++k) {
    if (!std::isfinite(numbers_[k].value)) throw Unresolved("its equations are undefined");
    if (k >= count && numbers_[k].value < 0)
      throw Unresolved("a variance or an intensity can turn negative, or stay at 0");
  }
}

std::optional<ComplexDual> Riccati::closed_form(Complex s, const State& jumps) {
  if (!is_separate_) return std::nullopt;
  budget_.spend(200);
  // The entries of one target, as a polynomial in the B of `state`.
  const auto polynomial = [&](int target, int state) {
    std::array<ComplexDual, 3> coefficients{};
    for (std::size_t k = 0; k < entries_.size(); ++k) {
      const Entry& entry = entries_[k];
      if (entry.target != target) continue;
      Dual part = numbers_[2 * states_ + k];
      Complex scale = 1;
      int power = 0;
      bool is_other = false;
      for (const int factor : {entry.first, entry.second}) {
        if (factor < 0) continue;
        if (factor == state) {
          ++power;
        } else {
          is_other = is_other || moves_[factor];
          part = part * numbers_[factor];
          scale = times(scale, s);
        }
      }
      if (is_other) continue;
      coefficients[power] += entry.source < 0 ? scale * part : jumps[entry.source] * (scale * part);
    }
    return coefficients;
  };
  ComplexDual sum = horizon_ * polynomial(-1, -1)[0];
  for (int k = 0; k < static_cast<int>(states_); ++k) {
    Solution b{s * numbers_[k], {}};
    if (moves_[k]) {
      const auto [constant, linear, square] = polynomial(k, k);
      const auto solved = solve_scalar(square, linear, constant, b.value, horizon_, s.imag() == 0);
      if (!solved) return std::nullopt;
      if (std::isinf(solved->value.value.real())) return solved->value;
      b = *solved;
      sum += polynomial(-1, k)[1] * b.integral;
    }
    sum += b.value * numbers_[states_ + k];
  }
  return sum;
}

// A is the last of the `state`.
void Riccati::derivative(const State& state, const State& jumps, double time, State& change) {
  if (formula_.has_variable()) read_numbers(time);
  std::fill(change.begin(), change.end(), ComplexDual{});
  for (std::size_t k = 0; k < entries_.size(); ++k) {
    const Entry& entry = entries_[k];
    ComplexDual part =
        (entry.source < 0 ? state[entry.first] : jumps[entry.source]) * numbers_[2 * states_ + k];
    if (entry.second >= 0) part = part * state[entry.second];
    change[entry.target < 0 ? states_ : entry.target] += part;
  }
}

// Odeint's own control needs an absolute tolerance, which would depend on the states' units. Here
// each part's error is measured against the largest size that it has had.
ComplexDual Riccati::integrated(Complex s, const State& jumps, double tolerance) {
  noise_ = std::max(noise_, 10 * tolerance);
  State state(states_ + 1);
  for (std::size_t k = 0; k < states_; ++k) state[k] = s * numbers_[k];
  State next = state;
  State error = state;
  std::vector<Complex> sizes(state.size());
  boost::numeric::odeint::runge_kutta_fehlberg78<State> stepper;
  double step = horizon_ / 8;
  for (std::size_t part = 1; part < dates_.size(); ++part) {
    const double from = dates_[part - 1];
    const double to = dates_[part];
    const double margin = 1e-13 * horizon_;
    if (to - from < 4 * margin) continue;
    const auto system = [&](const State& y, State& change, double to_go) {
      derivative(y, jumps, horizon_ - std::clamp(to_go, from + margin, to - margin), change);
    };
    for (double now = from; now < to;) {
      budget_.spend(100 * static_cast<double>(entries_.size() + 2 * states_));
      const double taken = std::min(step, to - now);
      // Fehlberg's estimate is blind to an error of plain quadrature, so two half steps check it.
      stepper.do_step(system, state, now, error, taken);
      stepper.do_step(system, state, now, next, taken / 2);
      stepper.do_step(system, next, now + taken / 2, taken / 2);
      double worst = 0;
      std::vector<Complex> larger = sizes;
      for (std::size_t k = 0; k < state.size(); ++k) {
        const Complex y = next[k].value;
        const Complex gap = y - error[k].value;
        larger[k] = {std::max(sizes[k].real(), std::abs(y.real())),
                     std::max(sizes[k].imag(), std::abs(y.imag()))};
        const double ratio = std::abs(gap.real()) / (larger[k].real() + DBL_MIN) +
                             std::abs(gap.imag()) / (larger[k].imag() + DBL_MIN);
        worst = std::max(worst, std::isnan(ratio) ? DBL_MAX : ratio / (100 * tolerance));
      }
      if (worst <= 1) {
        state.swap(next);
        sizes.swap(larger);
        now = taken == to - now ? to : now + taken;
      }
      if (worst > 1 || taken == step)
        step = taken * std::clamp(0.8 * std::pow(worst, -1.0 / 9), 0.2, 4.0);
      if (step < 1e-9 * horizon_) {
        if (s.imag() == 0 && !additive_) return {kInfinity};
        throw Unresolved("its equations are too stiff");
      }
    }
  }
  ComplexDual sum = state.back();
  for (std::size_t k = 0; k < states_; ++k) sum += state[k] * numbers_[states_ + k];
  return sum;
}

}  // namespace mcerror::transform
