#include "transform/levy_increment.h"

#include <algorithm>
#include <boost/math/constants/constants.hpp>
#include <boost/math/interpolators/cubic_hermite.hpp>
#include <cmath>
#include <numeric>
#include <utility>

#include "simd/special.h"
#include "transform/breaks.h"

namespace mcerror {
namespace {

// The parts of a source at each node of a rule.
class Jumps {
 public:
  Jumps(const LevyStep& step, JumpSource& source, const MarkRule& rule)
      : values_(source.parts.map(rule, step.row)),
        size_(rule.size()),
        width_(step.variance.size()) {
    require(source.parts.outputs() == JumpParts::kParts * width_, "the wrong number of outputs");
  }

  [[nodiscard]] std::size_t size() const { return size_; }
  JumpParts operator[](std::size_t node) const { return {&values_[node], size_, width_}; }

 private:
  std::vector<double> values_;
  std::size_t size_;
  std::size_t width_;
};

std::optional<MarkRule> resolved_rule(const LevyStep& step, JumpSource& source, double grain,
                                      double reach) {
  const auto sizes = [&](const std::vector<double>& points) {
    const Jumps jumps(step, source,
                      MarkRule(points, std::vector<double>(points.size()), source.marks.steps));
    std::vector<double> found(points.size());
    for (std::size_t k = 0; k < found.size(); ++k) found[k] = jumps[k].value(JumpParts::kSize);
    return found;
  };
  return source.marks.rule({sizes, {grain}, {reach}});
}

std::size_t cells_for(double span, double cell, double most) {
  const double cells = std::exp2(std::ceil(std::log2(span / cell)));
  return cells >= 4 && cells <= most ? static_cast<std::size_t>(cells) : 0;
}

// --- Densities ---

constexpr double kMaxDensityCells = 1 << 18;
constexpr int kMaxTilts = 6;
// A density below this share of the peak has too few digits.
constexpr double kLeastDensity = 1e-9;

// Each node at each age.
MarkRule with_ages(const MarkRule& rule, const Rule& ages) {
  std::vector<std::size_t> nodes(rule.size() * ages.nodes.size());
  for (std::size_t k = 0; k < nodes.size(); ++k) nodes[k] = k % rule.size();
  MarkRule aged = rule.select(nodes);
  for (std::size_t k = 0; k < nodes.size(); ++k) {
    const std::size_t age = k / rule.size();
    aged.columns[kAge][k] = ages.nodes[age];
    aged.columns[kWidth][k] *= ages.weights[age];
    for (std::size_t edge = kFirstEdge; edge < aged.columns.size(); ++edge) {
      aged.columns[edge][k] *= ages.weights[age];
    }
  }
  return aged;
}

// The law as far as it matters within `reach`.
std::optional<LevyLaw> law_within(const LevyStep& step, double growth, double cell, double reach) {
  const double tiny = cell / 16;
  const double order = 2 + std::ceil(std::abs(growth) * (4 + reach / cell / 16));
  const Rule ages =
      gauss_rule({0, 1}, growth == 0 ? 1 : static_cast<int>(std::fmin(order, kMaxPanelNodes)));
  LevyLaw law(step.variance, tiny);
  for (JumpSource& source : step.sources) {
    auto rule = resolved_rule(step, source, std::min(12 * cell, reach / 8), 2 * reach);
    if (!rule) return std::nullopt;
    // A typed density may be zero where its derivative is not.
    if (!source.marks.is_levy) source.marks.drop_empty(*rule);
    if (growth != 0) rule = with_ages(*rule, ages);
    const Jumps jumps(step, source, *rule);
    LevyCheck check;
    for (std::size_t node = 0; node < jumps.size(); ++node) {
      const JumpParts jump = jumps[node];
      if (!jump.has_weight()) continue;
      const double count = jump.value(JumpParts::kCount);
      if (count < 0) return std::nullopt;
      check.add(rule->columns[kCoordinate][node], count, jump.value(JumpParts::kSize) / tiny);
      law.add(jump);
    }
    if (source.marks.is_levy && !check.holds()) return std::nullopt;
  }
  law.forget_beyond(2 * reach + std::abs(law.shift()));
  if (!law.is_finite()) return std::nullopt;
  return law;
}

// The tilt under which the law has the mean `target`, to a few digits.
double saddle_point(const LevyLaw& law, double target, double cell, double reach) {
  const auto excess = [&](double tilt) { return std::asinh((law.mean(tilt) - target) / cell); };
  double near = 0, at_near = excess(0);
  double far = (at_near > 0 ? -1 : 1) / reach, at_far = excess(far);
  while (at_near * at_far > 0 && std::isfinite(2 * far)) {
    near = std::exchange(far, 2 * far);
    at_near = std::exchange(at_far, excess(far));
  }
  if (!(at_near * at_far < 0)) return near;
  return near < far ? find_root(excess, near, far, at_near, at_far, 12)
                    : find_root(excess, far, near, at_far, at_near, 12);
}

// Fills in those of the `lost` rows that can be seen under the tilt, and returns the others.
std::vector<std::size_t> find_under_tilt(const LevyLaw& law, double tilt, double cell, double reach,
                                         const std::vector<double>& y,
                                         const std::vector<std::size_t>& lost,
                                         std::vector<double>& result) {
  const double mean = law.mean(tilt);
  double farthest = 0;
  for (const std::size_t row : lost) farthest = std::max(farthest, std::abs(y[row] - mean));
  // The margin keeps the tails from wrapping round. A tilted law's tail falls more slowly.
  const double margin = std::max(12 * std::sqrt(law.variance(tilt)), (tilt == 0 ? 4 : 8) * reach);
  const std::size_t cells = cells_for(farthest + margin, cell, kMaxDensityCells);
  if (cells == 0) return lost;
  // Above the frequency 9 / sd the normal factor is below rounding.
  const Lattice lattice{cell, cells, 9 / std::sqrt(law.normal_variance())};
  const Inversion inversion(law, lattice, Inversion::Of::kDensity, tilt);
  std::vector<std::size_t> still_lost;
  std::vector<double> found;
  for (const std::size_t row : lost) {
    inversion.read(y[row], found);
    const double density = found.back();
    if (!(density > kLeastDensity * inversion.peak())) {
      still_lost.push_back(row);
      continue;
    }
    double* out = &result[row * found.size()];
    for (std::size_t k = 0; k + 1 < found.size(); ++k) out[k] = found[k] / density;
    out[found.size() - 1] = std::log(density) + inversion.log_scale() - tilt * y[row];
  }
  return still_lost;
}

// --- Quantiles ---

constexpr double kMaxQuantileCells = 1 << 16;
// Rarer jumps are lost in the rounding of a probability.
constexpr double kLeastCount = 1e-18;
// Smaller probabilities have fewer than four digits.
constexpr double kLeastProbability = 4e-12;
// exp(-36) is below rounding.
constexpr double kFullDamping = 36;

// What a first pass over the jumps shows: the largest that matters, and a lattice for the law.
struct Survey {
  double largest;
  Lattice lattice;
};

std::optional<Survey> survey_jumps(const LevyStep& step) {
  double variance = step.variance.back(), largest = 0;
  std::vector<std::pair<double, double>> endless;  // the counts and sizes of Levy densities
  for (JumpSource& source : step.sources) {
    const auto rule = source.marks.rule();
    if (!rule || rule->size() > kMaxMarkNodes) return std::nullopt;
    const Jumps jumps(step, source, *rule);
    double own = 0, lowest = 0;
    bool has_jumps = false;
    for (std::size_t node = 0; node < jumps.size(); ++node) {
      const double count = jumps[node].value(JumpParts::kCount);
      const double size = jumps[node].value(JumpParts::kSize);
      if (count < 0) return std::nullopt;
      if (!(count > kLeastCount)) continue;
      has_jumps = true;
      own += count * size * size;
      largest = std::max(largest, std::abs(size));
      if (!source.marks.is_levy) continue;
      endless.emplace_back(count, size);
      const bool is_lowest = rule->columns[kCoordinate][node] < source.marks.points.front() + 1;
      if (is_lowest) lowest += count * size * size;
    }
    // A power near the limit keeps some of its variance below the smallest node.
    if (!has_jumps || !std::isfinite(own) || lowest > 1e-7 * own) return std::nullopt;
    variance += own;
  }
  // Only the normal part and a density's endless small jumps are sure to damp a wave.
  const auto damping = [&](double wave) {
    double sum = step.variance.back() * wave * wave / 2;
    for (const auto& [count, size] : endless) {
      sum += count * std::min(wave * wave * size * size / 2, 1.0);
    }
    return sum;
  };
  const double sd = std::sqrt(variance);
  for (int half_octaves = 6; half_octaves <= 24; ++half_octaves) {
    const double wave = std::exp2(half_octaves / 2.0) / sd;
    if (!(damping(wave) > kFullDamping)) continue;
    const std::size_t cells = cells_for(20 * sd + 4 * largest, 1 / wave, kMaxQuantileCells);
    if (cells == 0) break;
    return Survey{largest, {1 / wave, cells, 1.25 * wave}};
  }
  return std::nullopt;
}

std::optional<LevyLaw> whole_law(const LevyStep& step, const Survey& survey) {
  const double cell = survey.lattice.cell;
  // A finer rule has nodes a little beyond those of the survey.
  const double reach = 1.25 * survey.largest + cell;
  LevyLaw law(step.variance, cell / 4);
  for (JumpSource& source : step.sources) {
    const auto rule = resolved_rule(step, source, 12 * cell, reach);
    if (!rule) return std::nullopt;
    const Jumps jumps(step, source, *rule);
    for (std::size_t node = 0; node < jumps.size(); ++node) {
      const JumpParts jump = jumps[node];
      if (jump.has_weight() && std::abs(jump.value(JumpParts::kSize)) < reach) law.add(jump);
    }
  }
  if (!law.is_finite()) return std::nullopt;
  return law;
}

}  // namespace

std::optional<std::vector<double>> increment_log_densities(const LevyStep& step, double growth,
                                                           const std::vector<double>& y) {
  double farthest = 0;
  for (const double one : y) {
    if (!std::isfinite(one)) return std::nullopt;
    farthest = std::max(farthest, std::abs(one));
  }
  // The cell and the reach change in leaps, so that between them the gradient is that of the very
  // function computed.
  const double variance = step.variance.back();
  const double cell = std::exp2(std::floor(std::log2(variance / 9)) / 2);
  const double reach = std::exp2(std::ceil(2 * std::log2(farthest + 8 * std::sqrt(variance))) / 2);
  if (!(16 * reach / cell < kMaxDensityCells)) return std::nullopt;
  const auto law = law_within(step, growth, cell, reach);
  if (!law) return std::nullopt;

  // An FFT is accurate only relative to the peak, so values far below it are found again under a
  // law that is tilted to have its mean among them (Esscher 1932).
  std::vector<double> result(y.size() * (step.variance.size() + 1), std::nan(""));
  std::vector<std::size_t> lost(y.size());
  std::iota(lost.begin(), lost.end(), 0);
  lost = find_under_tilt(*law, 0, cell, reach, y, lost, result);
  for (int round = 0; round < kMaxTilts && !lost.empty(); ++round) {
    const std::size_t target = *std::max_element(lost.begin(), lost.end(), [&](auto a, auto b) {
      return std::abs(y[a] - law->shift()) < std::abs(y[b] - law->shift());
    });
    const double tilt = saddle_point(*law, y[target], cell, reach);
    lost = find_under_tilt(*law, tilt, cell, reach, y, lost, result);
    if (std::find(lost.begin(), lost.end(), target) != lost.end()) break;
  }
  return result;
}

std::optional<std::vector<double>> increment_quantiles(const LevyStep& step,
                                                       const std::vector<double>& scores) {
  const auto survey = survey_jumps(step);
  if (!survey || scores.empty()) return std::nullopt;
  const auto law = whole_law(step, *survey);
  if (!law) return std::nullopt;
  const Lattice& lattice = survey->lattice;
  const auto cells = static_cast<double>(lattice.cells);
  const Inversion inversion(*law, lattice, Inversion::Of::kDistribution);
  const double start = law->mean(0) - lattice.cell * cells / 2;
  std::vector<double> at_start, found;
  inversion.read(start, at_start);

  // The quantile is a smooth function of the normal score, with a known slope.
  std::vector<double> normals, points, slopes;
  for (std::size_t k = 0; k < lattice.cells; ++k) {
    const double y = start + lattice.cell * static_cast<double>(k);
    inversion.read(y, found);
    const double probability = static_cast<double>(k) / cells + found.back() - at_start.back();
    if (!(std::min(probability, 1 - probability) > kLeastProbability)) continue;
    const double normal = special::qnorm(probability);
    if (!(found.front() > 0) || (!normals.empty() && normal <= normals.back())) return std::nullopt;
    normals.push_back(normal);
    points.push_back(y);
    slopes.push_back(boost::math::double_constants::one_div_root_two_pi *
                     std::exp(-normal * normal / 2) / found.front());
  }
  const bool wraps = static_cast<double>(normals.size()) > 0.9 * cells;
  if (wraps || normals.size() < 2 || normals.front() > scores.front() ||
      normals.back() < scores.back()) {
    return std::nullopt;
  }
  const boost::math::interpolators::cubic_hermite<std::vector<double>> quantile(
      std::move(normals), std::move(points), std::move(slopes));

  // F(q) is fixed, so the derivative of q is minus that of F over the density.
  std::vector<double> result;
  for (const double score : scores) {
    const double y = quantile(score);
    if (!(std::abs(y - start) <= lattice.cell * cells)) return std::nullopt;
    inversion.read(y, found);
    for (std::size_t k = 1; k + 1 < found.size(); ++k) {
      result.push_back((at_start[k] - found[k]) / found.front());
    }
    result.push_back(y);
  }
  return result;
}

}  // namespace mcerror
