#include "transform/density.h"

namespace mcerror::transform {

namespace {

// The density is first read at this many points for each power of e, as levy_profile() reads it.
constexpr int kScan = 128;
// Jumps are kept down to this share of a typical one, unless their sum would then be so many
// typical ones that its compensator loses digits.
constexpr double kSmallest = 1e-9;
constexpr double kLargestSum = 1e4;

std::vector<double> scan_points(double from, double to) {
  std::vector<double> points;
  const bool is_bounded = std::isfinite(to);
  for (int k = (from > 0 ? -30 : -100) * kScan; k <= (is_bounded ? 30 : 600) * kScan;
       k += std::abs(k) >= 40 * kScan ? kScan : 1) {
    const double odds = std::exp(static_cast<double>(k) / kScan);
    points.push_back(from + (is_bounded ? (to - from) * odds / (1 + odds) : odds));
  }
  points.erase(std::unique(points.begin(), points.end()), points.end());
  return points;
}

}  // namespace

// Far out, a product such as exp(a z) exp(-b z) overflows although it is negligible.
std::vector<Dual> Density::densities(const std::vector<double>& x) {
  std::vector<Dual> result;
  result.reserve(x.size());
  for (const Point& point : formula_.points(x)) {
    if (point.value.value < 0) throw Unresolved("its Levy density is negative");
    result.push_back(
        point.value.value > 0 && std::isfinite(point.value.value) ? rounded(point.value) : Dual{});
  }
  return result;
}

Density::Density(Budget& budget, Formula& formula, double from, double to, double horizon)
    : Distribution(budget), formula_(formula), horizon_(horizon) {
  const std::vector<double> x = scan_points(from, to);
  std::vector<double> f(formula.outputs() * x.size());
  formula.map(x.data(), x.size(), f.data());
  f.resize(x.size());
  for (double& value : f) value = value > 1e-300 && std::isfinite(value) ? value : 0;
  const auto mass = [&](std::size_t i) { return f[i] * (x[i + 1] - x[i]); };
  double total = 0;
  for (std::size_t i = 0; i + 1 < x.size(); ++i) total += mass(i);
  if (!(total > 0)) throw Unresolved("its Levy density has no jumps");
  is_cut_ = from == 0 && mass(0) > 1e-13 * total;

  // From the largest jumps down, with a new panel wherever the density has changed by much.
  std::size_t i = x.size() - 1;
  while (i > 1 && f[i - 1] == 0) --i;
  std::vector<double> edges{i + 1 == x.size() && std::isfinite(to) ? to : x[i]};
  double count = 0;
  double sum = 0;
  for (double last = 0; i-- > 0;) {
    count += horizon * mass(i);
    sum += typical_ > 0 ? horizon * mass(i) * x[i] : 0;
    if (typical_ == 0 && count > std::min(1.0, horizon * total / 2)) typical_ = x[i];
    const bool is_done = is_cut_ ? x[i] < kSmallest * typical_ || sum > kLargestSum * typical_
                                 : typical_ > 0 && x[i] - from < 1e-14 * (typical_ - from);
    if (is_done || i == 0 || f[i] > 1e3 * last || f[i] < 1e-3 * last ||
        x[i] - from < (edges.back() - from) / 3) {
      edges.push_back(x[i]);
      last = f[i];
    }
    if (is_done) break;
  }
  if (!is_cut_) edges.push_back(from);

  Integrand integrand;
  integrand.at = [&](const std::vector<double>& nodes) {
    std::vector<Sample> samples;
    samples.reserve(nodes.size());
    for (const Dual& density : densities(nodes)) samples.push_back({{1}, density});
    return samples;
  };
  // Each panel is refined by itself, since the rarest jumps may matter most.
  for (std::size_t k = edges.size() - 1; k > 0; --k) {
    std::vector<Panel> parts{integrate_panel(integrand, edges[k], edges[k - 1])};
    const double share = parts.front().integral.value * horizon / std::min(count, 1.0);
    const Dual part = refine(integrand, parts, share < 1e-12 ? 1e-6 : 1e-12, budget);
    if (!(part.error <= 1e-9 * std::max(part.value, std::min(count, 1.0) / horizon))) {
      throw Unresolved("its Levy density is too rough");
    }
    std::sort(parts.begin(), parts.end(),
              [](const Panel& a, const Panel& b) { return a.from < b.from; });
    panels_.insert(panels_.end(), parts.begin(), parts.end());
  }
  edges_.resize(panels_.size());
  for (std::size_t k = 1; k < panels_.size(); ++k) {
    edges_[k].below = edges_[k - 1].below + panels_[k - 1].integral;
    const std::size_t j = panels_.size() - k;
    edges_[j - 1].above = edges_[j].above + panels_[j].integral;
  }
}

Shape Density::describe() {
  Shape shape;
  shape.mass = edges_.front().above + panels_.front().integral;
  shape.lower = panels_.front().from;
  shape.upper = panels_.back().to;
  locate(shape, {shape.lower, shape.upper});
  return shape;
}

std::vector<Sides> Density::tails(const std::vector<double>& x) {
  constexpr int kNodes = 7;
  std::vector<std::size_t> places;
  Rule rule;
  for (const double one : x) {
    const auto is_below = [&](const Panel& panel) { return panel.to <= one; };
    places.push_back(std::partition_point(panels_.begin(), panels_.end() - 1, is_below) -
                     panels_.begin());
    const Panel& panel = panels_[places.back()];
    rule.nodes.push_back(std::clamp(one, panel.from, panel.to));
    rule.weights.push_back(0);
    add_gauss(rule, rule.nodes.back(), panel.to, kNodes);
  }
  const std::vector<Dual> f = densities(rule.nodes);
  std::vector<Sides> result(x.size());
  for (std::size_t i = 0; i < x.size(); ++i) {
    const Panel& panel = panels_[places[i]];
    const std::size_t first = i * (kNodes + 1);
    Dual part = panel.integral;
    if (x[i] > panel.from) {
      part = {};
      for (std::size_t k = first + 1; k <= first + kNodes; ++k) part += rule.weights[k] * f[k];
    }
    const Sides& edge = edges_[places[i]];
    result[i] = {edge.above + part, edge.below + (panel.integral - part),
                 x[i] == rule.nodes[first] ? f[first].value : 0};
  }
  return result;
}

Density::Rest Density::rest(const Mapping& effect, const Mapping& compensated) {
  Rest result{-Image(*this, compensated).expectation(), {}, 0};
  if (!std::isfinite(result.mean.value)) throw Unresolved("its jumps have no mean");
  if (!is_cut_) return result;
  // Below the cut the density is a power, so the variance is a geometric series.
  const double cut = panels_.front().from;
  const auto variance = [&](double from, double to) {
    Rule rule;
    add_kronrod(rule, from, to);
    const std::vector<Dual> f = densities(rule.nodes);
    const std::vector<Point> y = effect.function->points(rule.nodes);
    Dual sum;
    for (std::size_t i = 0; i < f.size(); ++i)
      sum += rule.weights[i] * (y[i].value * (y[i].value * f[i]));
    return sum;
  };
  std::array<Dual, 2> last{};
  for (int k = 0; k < 6; ++k) {
    last = {last[1], variance(std::ldexp(cut, -3 * (k + 1)), std::ldexp(cut, -3 * k))};
    result.variance += last[1];
  }
  const Dual jump = effect.function->point(cut).value;
  if (!(std::abs(jump.value) <= 1e-2 * std::abs(effect.function->point(typical_).value.value))) {
    throw Unresolved("its small jumps are too many");
  }
  if (last[1].value > 0) {
    result.variance += last[1] * last[1] * inverse(last[0] - last[1]);
    result.mean +=
        result.variance * (jump - compensated.function->point(cut).value) * inverse(jump * jump);
    const double typical = effect.function->point(typical_).value.value;
    result.noise = horizon_ * result.variance.value * std::abs(jump.value / std::pow(typical, 3));
  }
  return result;
}

}  // namespace mcerror::transform
