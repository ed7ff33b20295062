#include "transform/levy_inversion.h"

#include <algorithm>
#include <array>
#include <boost/math/constants/constants.hpp>
#include <cmath>
#include <numeric>

#include "transform/fft.h"
#include "vm/program.h"

namespace mcerror {
namespace {

constexpr int kSplineOrder = 8;
constexpr std::size_t kCumulants = 4;
constexpr double kPi = boost::math::double_constants::pi;

// Calls visit(cell, weight) for the cells about `y` on the circular lattice. The weights follow the
// recurrence of Cox and de Boor.
template <class Visit>
void for_each_cell(const Lattice& lattice, double y, Visit visit) {
  const double position = y / lattice.cell;
  require(std::abs(position) < 1e15, "a position off the lattice");
  const double whole = std::floor(position), part = position - whole;
  std::array<double, kSplineOrder> weights{1};
  for (int degree = 1; degree < kSplineOrder; ++degree) {
    const double share = 1.0 / degree;
    for (int k = degree; k > 0; --k) {
      weights[k] = ((part + degree - k) * weights[k - 1] + (k + 1 - part) * weights[k]) * share;
    }
    weights[0] *= (1 - part) * share;
  }
  const auto cells = static_cast<long long>(lattice.cells);
  const long long first = (static_cast<long long>(whole) + 1 - kSplineOrder / 2) % cells;
  auto cell = static_cast<std::size_t>(first < 0 ? first + cells : first);
  for (const double weight : weights) {
    visit(cell, weight);
    if (++cell == lattice.cells) cell = 0;
  }
}

// One over the spline's transform, at the frequency of k cycles in a period.
double sharpening(const Lattice& lattice, std::size_t k) {
  const double angle = kPi * static_cast<double>(k) / static_cast<double>(lattice.cells);
  return k == 0 ? 1 : std::pow(angle / std::sin(angle), kSplineOrder);
}

double tilted_count(double count, double size, double tilt) {
  return tilt == 0 || count <= 0 ? count : std::exp(std::min(std::log(count) + tilt * size, 300.0));
}

}  // namespace

bool JumpParts::has_weight() const {
  double sum = 0;
  for (std::size_t k = 0; k < width_; ++k) sum += std::abs((*this)(kCount, k));
  return sum > 0;
}

LevyLaw::LevyLaw(const Dual& variance, double tiny)
    : width_(variance.size()), tiny_(tiny), cumulants_(kCumulants, Dual(width_)), total_(width_) {
  cumulants_[1] = variance;
}

void LevyLaw::add(const JumpParts& jump) {
  const double count = jump.value(JumpParts::kCount), size = jump.value(JumpParts::kSize);
  // Adds the count times `value`, whose derivative is `factor` times that of the `part`.
  const auto add_term = [&](Dual& sum, double value, double factor, JumpParts::Part part) {
    for (std::size_t k = 0; k + 1 < width_; ++k) {
      sum[k] += jump(JumpParts::kCount, k) * value + count * factor * jump(part, k);
    }
    sum.back() += count * value;
  };
  if (std::abs(size) < tiny_) {
    add_term(cumulants_[0], jump.value(JumpParts::kNet), 1, JumpParts::kNet);
    double power = size;
    for (std::size_t k = 1; k < kCumulants; ++k, power *= size) {
      add_term(cumulants_[k], power * size, static_cast<double>(k + 1) * power, JumpParts::kSize);
    }
    return;
  }
  add_term(cumulants_[0], -jump.value(JumpParts::kOwed), -1, JumpParts::kOwed);
  for (std::size_t k = 0; k < width_; ++k) {
    total_[k] += jump(JumpParts::kCount, k);
    counts_.push_back(jump(JumpParts::kCount, k));
    sizes_.push_back(jump(JumpParts::kSize, k));
  }
}

void LevyLaw::forget_beyond(double size) {
  std::size_t kept = 0;
  for (std::size_t first = 0; first < sizes_.size(); first += width_) {
    if (!(std::abs(sizes_[first + width_ - 1]) < size)) continue;
    for (std::size_t k = 0; k < width_; ++k, ++kept) {
      counts_[kept] = counts_[first + k];
      sizes_[kept] = sizes_[first + k];
    }
  }
  counts_.resize(kept);
  sizes_.resize(kept);
}

bool LevyLaw::is_finite() const {
  const auto sum_of = [](const std::vector<double>& x) {
    return std::accumulate(x.begin(), x.end(), 0.0);
  };
  double sum = sum_of(total_) + sum_of(sizes_);
  for (const Dual& cumulant : cumulants_) sum += sum_of(cumulant);
  return std::isfinite(sum);
}

double LevyLaw::mean(double tilt) const {
  double sum = shift() + tilt * normal_variance();
  for (std::size_t k = width_ - 1; k < sizes_.size(); k += width_) {
    sum += tilted_count(counts_[k], sizes_[k], tilt) * sizes_[k];
  }
  return sum;
}

double LevyLaw::variance(double tilt) const {
  double sum = normal_variance();
  for (std::size_t k = width_ - 1; k < sizes_.size(); k += width_) {
    sum += tilted_count(counts_[k], sizes_[k], tilt) * sizes_[k] * sizes_[k];
  }
  return sum;
}

Inversion::Inversion(const LevyLaw& law, const Lattice& lattice, Of of, double tilt)
    : lattice_(lattice), columns_(law.width_ + 1), values_(lattice.cells * columns_) {
  const std::size_t width = law.width_, last = width - 1, cells = lattice.cells;
  require(cells >= 4, "too small a lattice");

  // The first `width` columns hold the counts' duals, and the others each count times its size's
  // derivatives.
  std::vector<double> masses(cells * 2 * width), row(2 * width);
  for (std::size_t first = 0; first < law.sizes_.size(); first += width) {
    const double size = law.sizes_[first + last];
    const double boost = tilt == 0 ? 1 : std::exp(std::min(tilt * size, 700.0));
    for (std::size_t k = 0; k < width; ++k) row[k] = law.counts_[first + k] * boost;
    for (std::size_t k = 0; k < last; ++k) row[width + k] = row[last] * law.sizes_[first + k];
    for_each_cell(lattice, size, [&](std::size_t cell, double weight) {
      for (std::size_t k = 0; k < row.size(); ++k) masses[cell * row.size() + k] += weight * row[k];
    });
  }

  // The transform is taken at s = tilt - i * frequency. Negative frequencies mirror these.
  const double spacing = 2 * kPi / (static_cast<double>(cells) * lattice.cell);
  const double most = std::min(lattice.highest / spacing, static_cast<double>(cells) / 2 - 1);
  const std::size_t terms = static_cast<std::size_t>(most) + 1;
  std::vector<Complex> s(terms);
  std::vector<double> sharp(terms), column(cells);
  for (std::size_t j = 0; j < terms; ++j) {
    s[j] = {tilt, -spacing * static_cast<double>(j)};
    sharp[j] = sharpening(lattice, j);
  }
  const auto transform = [&](std::size_t k) {
    for (std::size_t cell = 0; cell < cells; ++cell) column[cell] = masses[cell * 2 * width + k];
    const bool is_empty =
        std::all_of(column.begin(), column.end(), [](double x) { return x == 0; });
    return is_empty ? std::vector<Complex>(terms) : real_fft(column);
  };
  const auto exponent = [&](std::size_t k) {
    std::vector<Complex> sum = transform(k);
    const std::vector<Complex> moved = transform(width + k);
    sum.resize(terms);
    for (std::size_t j = 0; j < terms; ++j) {
      Complex series = 0;
      for (std::size_t order = kCumulants; order > 0; --order) {
        series = (series + law.cumulants_[order - 1][k]) * (s[j] / static_cast<double>(order));
      }
      sum[j] = (sum[j] + s[j] * moved[j]) * sharp[j] - law.total_[k] + series;
    }
    return sum;
  };
  const auto invert = [&](std::size_t k, std::vector<Complex> spectrum) {
    column = inverse_real_fft(std::move(spectrum), cells);
    for (std::size_t cell = 0; cell < cells; ++cell) values_[cell * columns_ + k] = column[cell];
  };

  std::vector<Complex> spectrum = exponent(last), slope(terms);
  log_scale_ = spectrum[0].real();
  for (std::size_t j = 0; j < terms; ++j) {
    const Complex density = std::exp(spectrum[j] - log_scale_) * (sharp[j] / lattice.cell);
    slope[j] = of == Of::kDensity ? -s[j] * density : density;
    spectrum[j] = of == Of::kDensity ? density : (j == 0 ? 0 : -density / s[j]);
  }
  invert(0, std::move(slope));
  for (std::size_t k = 0; k < last; ++k) {
    std::vector<Complex> derivative = exponent(k);
    for (std::size_t j = 0; j < terms; ++j) derivative[j] *= spectrum[j];
    invert(k + 1, std::move(derivative));
  }
  invert(width, std::move(spectrum));
  peak_ = *std::max_element(column.begin(), column.end());
}

void Inversion::read(double y, std::vector<double>& found) const {
  std::array<const double*, kSplineOrder> rows{};
  std::array<double, kSplineOrder> weights{};
  std::size_t next = 0;
  for_each_cell(lattice_, y, [&](std::size_t cell, double weight) {
    rows[next] = &values_[cell * columns_];
    weights[next++] = weight;
  });
  found.resize(columns_);
  for (std::size_t k = 0; k < columns_; ++k) {
    double sum = 0;
    for (std::size_t j = 0; j < kSplineOrder; ++j) sum += weights[j] * rows[j][k];
    found[k] = sum;
  }
}

}  // namespace mcerror
