#include "transform/image.h"

#include <utility>

namespace mcerror::transform {

namespace {

// Points this close, as a share of their size, differ only by rounding.
constexpr double kSame = 512 * DBL_EPSILON;

bool is_same(double a, double b) { return std::abs(a - b) <= kSame * std::abs(b) + 1e-280; }

// A product that is 0 if `a` is, whatever `b` holds.
Dual weighted(const Dual& a, const Dual& b) { return is_zero(a) && a.error == 0 ? Dual{} : a * b; }

std::vector<double> subdivided(const std::vector<double>& grid, int parts) {
  std::vector<double> finer{grid.front()};
  for (std::size_t i = 1; i < grid.size(); ++i) {
    for (int k = 1; k < parts; ++k)
      finer.push_back(grid[i - 1] + (grid[i] - grid[i - 1]) * k / parts);
    finer.push_back(grid[i]);
  }
  return finer;
}

}  // namespace

void Mapping::select(std::size_t term) const {
  for (Formula* formula : {function.get(), switches.get(), motions.get()}) {
    if (formula != nullptr) formula->select(term);
  }
}

// The breaks, each with the derivatives that keep its switch at 0.
std::vector<Dual> Image::find_cuts() {
  const Shape& own = base_.shape();
  std::vector<Dual> cuts;
  if (!mapping_.switches || (own.mass.value <= 0 && own.atoms.size() < 2)) return cuts;
  const std::vector<double> grid =
      own.mass.value > 0 ? base_.grid()
                         : std::vector{own.atoms.front().at.value, own.atoms.back().at.value};
  const std::vector<Break> breaks = mapping_.switches->breaks(
      mapping_.is_linear ? std::vector{grid.front(), grid[grid.size() / 2], grid.back()}
                         : subdivided(grid, 16));
  bool has_motion = false;
  for (const Break& one : breaks) {
    // Around 0 a square underflows, and seems to break again.
    const double at = own.lower < 0 && std::abs(one.at) < 1e-100 * own.scale ? 0 : one.at;
    if (cuts.empty() || !is_same(at, cuts.back().value)) {
      cuts.push_back({at});
      has_motion = false;
    }
    if (has_motion || !mapping_.motions) continue;
    const std::vector<Dual> numbers = mapping_.motions->numbers(one.at);
    const double slope = numbers.at(2 * one.which + 1).value;
    has_motion = slope != 0 && std::isfinite(slope);
    if (has_motion) cuts.back().d = ((-1 / slope) * numbers[2 * one.which]).d;
  }
  return cuts;
}

Image::Piece Image::make_piece(const Dual& from, const Dual& to) {
  const Shape& own = base_.shape();
  const double low = std::max(from.value, base_.grid().front());
  const double high = std::max(low, std::min(to.value, base_.grid().back()));
  const auto margin = [&](double end, double share) {
    return std::min((high - low) / 4, share * (std::abs(end) + own.scale));
  };
  Piece piece{};
  piece.middle = std::clamp(own.centre, low + margin(low, 1e-3), high - margin(high, 1e-3));
  piece.line = mapping_.function->point(piece.middle);
  const auto end = [&](const Dual& at, double x, int side) {
    const bool is_cut = at.value != own.lower && at.value != own.upper;
    const double inside =
        x + side * (is_cut ? margin(x, kSame) : std::max(kSame * std::abs(x), 1e-280));
    return End{at, read(piece, mapping_.is_linear ? x : inside).value, inside};
  };
  piece.from = end(from, low, 1);
  piece.to = end(to, high, -1);
  const double rise =
      mapping_.is_linear ? piece.line.slope.value : piece.to.value.value - piece.from.value.value;
  const double slope = rise == 0 || std::isnan(rise) ? piece.line.slope.value : rise;
  if (std::isnan(slope + piece.line.value.value)) throw Unresolved("its formula is undefined");
  piece.direction = static_cast<int>(slope > 0) - static_cast<int>(slope < 0);
  return piece;
}

std::vector<Image::Piece>& Image::pieces() {
  if (pieces_) return *pieces_;
  const Shape& own = base_.shape();
  cuts_ = find_cuts();
  std::vector<Piece> found;
  if (own.mass.value > 0) {
    Dual from{own.lower};
    for (const Dual& cut : cuts_) {
      if (cut.value <= base_.grid().front() + 1e-280 || cut.value >= base_.grid().back()) continue;
      found.push_back(make_piece(from, cut));
      from = cut;
    }
    found.push_back(make_piece(from, {own.upper}));
  }
  return *(pieces_ = std::move(found));
}

Point Image::read(const Piece& piece, double x) {
  if (!mapping_.is_linear) return mapping_.function->point(x);
  return {piece.line.value + (x - piece.middle) * piece.line.slope, piece.line.slope};
}

// The point at which a monotone piece has the `value`, and the slope there.
Point Image::preimage(const Piece& piece, double value) {
  double x = piece.middle + (value - piece.line.value.value) / piece.line.slope.value;
  if (!mapping_.is_linear) {
    budget().spend(500);
    const auto f = [&](double y) { return mapping_.function->point(y).value.value - value; };
    x = find_root(f, piece.from.inside, piece.to.inside, piece.from.value.value - value,
                  piece.to.value.value - value);
  }
  Point point = read(piece, x);
  point.value = (-1 / point.slope.value) * point.value;
  point.value.value = x;
  return point;
}

Sides Image::tail_at(const Dual& point) {
  const Shape& own = base_.shape();
  if (point.value <= own.lower) return {own.mass, {}};
  if (point.value >= own.upper) return {{}, own.mass};
  return moved(base_.tail(point.value), point);
}

const std::array<Sides, 2>& Image::end_tails(Piece& piece) {
  if (!piece.tails) piece.tails = {tail_at(piece.from.at), tail_at(piece.to.at)};
  return *piece.tails;
}

bool Image::is_identity() {
  if (!mapping_.is_linear || pieces().size() != 1) return false;
  const Piece& piece = pieces().front();
  return is_zero(piece.line.value + -piece.middle) && is_zero(piece.line.slope + -1.0);
}

std::vector<Sides> Image::tails(const std::vector<double>& x) {
  if (is_identity()) return base_.tails(x);
  std::vector<Sides> result(x.size());
  std::vector<std::size_t> which;
  std::vector<double> y;
  std::vector<Point> points;
  for (Piece& piece : pieces()) {
    if (piece.direction == 0) continue;
    const auto& [from, to] = end_tails(piece);
    const Dual mass = mass_between(from, to);
    const auto [least, most] = std::minmax(piece.from.value.value, piece.to.value.value);
    if (std::isnan(piece.from.value.value - piece.to.value.value))
      throw Unresolved("its formula is undefined");
    which.clear();
    y.clear();
    points.clear();
    for (std::size_t i = 0; i < x.size(); ++i) {
      if (x[i] <= least || x[i] >= most) {
        (x[i] <= least ? result[i].above : result[i].below) += mass;
        continue;
      }
      which.push_back(i);
      points.push_back(preimage(piece, x[i]));
      y.push_back(points.back().value.value);
    }
    const std::vector<Sides> inner = base_.tails(y);
    for (std::size_t k = 0; k < which.size(); ++k) {
      const Sides there = moved(inner[k], points[k].value);
      Sides& sum = result[which[k]];
      (piece.direction > 0 ? sum.above : sum.below) += mass_between(there, to);
      (piece.direction > 0 ? sum.below : sum.above) += mass_between(from, there);
      sum.density += there.density / std::abs(points[k].slope.value);
    }
  }
  return result;
}

// An atom within rounding of a break is on it, as 3 * 0.1 is on 0.3.
std::vector<Atom> Image::mapped(const std::vector<Atom>& atoms) {
  pieces();
  budget().spend(10 * static_cast<double>(atoms.size()));
  std::vector<Atom> result(atoms);
  constexpr std::size_t kBatch = 1024;
  for (std::size_t first = 0; first < atoms.size(); first += kBatch) {
    std::vector<double> x;
    for (std::size_t i = first; i < std::min(first + kBatch, atoms.size()); ++i) {
      x.push_back(atoms[i].at.value);
      for (const Dual& cut : cuts_) {
        if (x.back() != std::round(x.back()) && is_same(x.back(), cut.value)) x.back() = cut.value;
      }
    }
    const std::vector<Point> points = mapping_.function->points(x);
    for (std::size_t i = 0; i < x.size(); ++i) {
      Dual& at = result[first + i].at;
      const bool moves = !is_constant(at) || at.error > 0;
      at = (moves ? chain(at, 0.0, points[i].slope.value) : Dual{}) + rounded(points[i].value);
    }
  }
  return result;
}

// The values that the function takes within a few steps of the centre.
std::array<double, 2> Image::likely_range() {
  std::array<double, 2> steps{base_.shape().centre, base_.shape().centre};
  for (int k = 0; k < 3; ++k) steps = {base_.outward(steps[0], -1), base_.outward(steps[1], 1)};
  std::array<double, 2> range{kInfinity, -kInfinity};
  for (const Piece& piece : pieces()) {
    for (const double x : steps) {
      const double inside = std::min(std::max(x, piece.from.inside), piece.to.inside);
      if (inside < steps[0] || inside > steps[1]) continue;
      const double value = read(piece, inside).value.value;
      range = {std::min(range[0], value), std::max(range[1], value)};
    }
  }
  return range;
}

std::optional<double> Image::guess(double /*below*/, double /*above*/) {
  return base_.has_lattices() ? std::optional(shape().centre) : std::nullopt;
}

Shape Image::describe() {
  Shape own;
  own.atoms = mapped(base_.shape().atoms);
  own.lower = kInfinity;
  own.upper = -kInfinity;
  for (Piece& piece : pieces()) {
    const Dual mass = mass_between(end_tails(piece)[0], end_tails(piece)[1]);
    if (piece.direction == 0) {
      own.atoms.push_back({piece.line.value, mass});
      continue;
    }
    if (!(mass.value > 0)) continue;
    own.mass += mass;
    for (const int side : {-1, 1}) {
      const End& end = side < 0 ? piece.from : piece.to;
      const bool is_endless = std::isinf(end.at.value) && mapping_.is_linear;
      const double value = is_endless ? side * piece.direction * kInfinity : end.value.value;
      own.lower = std::min(own.lower, value);
      own.upper = std::max(own.upper, value);
      own.knots.push_back(value);
    }
  }
  tidy(own.atoms);
  if (own.mass.value > 0) {
    if (is_identity()) {
      own.centre = base_.shape().centre;
      own.scale = base_.shape().scale;
    } else {
      locate(own, likely_range());
    }
    // A line through the origin may miss it by rounding.
    if (std::abs(own.lower) < kSame * own.scale && own.lower < 0) own.lower = 0;
  }
  return own;
}

// The integral of the slope times the outer tail, from `inner` to `outer`, taken upwards.
Dual Image::slope_integral(const Piece& piece, double inner, double outer) {
  const int side = outer > inner ? 1 : -1;
  const auto samples = [&](const std::vector<double>& x, const auto& probability) {
    std::vector<Sample> result(x.size());
    const std::vector<Point> points =
        mapping_.is_linear ? std::vector(x.size(), piece.line) : mapping_.function->points(x);
    for (std::size_t i = 0; i < x.size(); ++i) result[i] = {points[i].slope, probability(i)};
    return result;
  };
  Integrand integrand;
  integrand.at = [&](const std::vector<double>& x) {
    const std::vector<Sides> there = base_.tails(x);
    return samples(x, [&](std::size_t i) { return side > 0 ? there[i].above : there[i].below; });
  };
  if (!mapping_.is_linear) {
    integrand.function = [&](const std::vector<double>& x) { return mapping_.function->points(x); };
  }
  if (!base_.has_lattices()) return integrate_outward(base_, integrand, inner, outer);

  // Far out a sum's tail is at least one jump's, which tells what lies beyond the lattices. With a
  // heavy tail the two come to agree, and their last difference bounds the error.
  Integrand rough;
  rough.at = [&](const std::vector<double>& x) {
    return samples(x, [&](std::size_t i) { return base_.jump_beyond(x[i], side); });
  };
  if (std::isinf(outer)) {
    const Dual all = integrate_outward(base_, rough, inner, outer);
    if (std::isinf(all.value)) return all;
  }
  double last_gap = kInfinity;
  const auto remainder = [&](double x, bool is_idle) -> std::optional<Dual> {
    const Sides there = base_.tail(x);
    const Dual& tail = side > 0 ? there.above : there.below;
    const double jump = base_.jump_beyond(x, side).value;
    const double gap = jump > 0 ? (std::abs(tail.value - jump) + tail.error) / jump : kInfinity;
    const double share = std::max(gap, std::exchange(last_gap, gap));
    if (!is_idle && share > 0.05) return std::nullopt;
    return rounded(integrate_outward(base_, rough, x, outer), std::min(share, 1.0));
  };
  return integrate_outward(base_, integrand, inner, outer, remainder);
}

// The integral of the function less `floor`, over the continuous part between two points.
Dual Image::integrate(const Piece& piece, const End& from, const End& to, const Dual& floor) {
  const Shape& own = base_.shape();
  const auto boundary = [&](const End& end, int side) {
    const Dual height = rounded(end.value) - floor;
    if (end.at.value == (side > 0 ? own.upper : own.lower) || is_zero(height)) return Dual{};
    const Sides there = tail_at(end.at);
    Dual result = weighted(side > 0 ? there.above : there.below, height);
    // What a steep formula does between the cut and `inside` is in the step's motion already.
    const double sliver =
        mapping_.is_linear ? 0 : side * there.density * (end.inside - end.at.value);
    for (int k = 0; k < kDirections && std::isfinite(sliver); ++k)
      result.d[k] -= sliver * height.d[k];
    return result;
  };
  const bool is_flat = mapping_.is_linear && is_zero(piece.line.slope);
  // By parts, against the tail on one side.
  const auto half = [&](const End& inner, const End& outer, int side) {
    const Dual ends = boundary(inner, side) - boundary(outer, side);
    if (is_flat) return ends;
    // Across a narrow piece the excess would change by little more than its rounding.
    const bool is_wide = std::abs(outer.at.value - inner.at.value) >
                         1e-3 * std::min(own.scale, std::abs(inner.at.value - own.lower));
    if (const auto near =
            mapping_.is_linear && is_wide ? base_.excess(inner.at.value) : std::nullopt) {
      const bool is_last = outer.at.value == (side > 0 ? own.upper : own.lower);
      const Sides far = is_last ? Sides{} : base_.excess(outer.at.value).value_or(Sides{});
      Dual area = side > 0 ? near->above - far.above : near->below - far.below;
      // Where the mean is infinite, a layer comes from the other side.
      if (!is_last && !std::isfinite(area.value)) {
        area = (side * (outer.at.value - inner.at.value)) * own.mass -
               (side > 0 ? far.below - near->below : far.above - near->above);
      }
      return ends + side * (piece.line.slope * area);
    }
    const auto limit = [&](const End& end) {
      return mapping_.is_linear || std::isinf(end.at.value) ? end.at.value : end.inside;
    };
    if (side * (limit(outer) - limit(inner)) <= 0) return ends;
    return ends + side * slope_integral(piece, limit(inner), limit(outer));
  };
  // Where no quadrature is needed, a piece that reaches an end is taken whole from that end.
  const bool is_top = to.at.value == own.upper;
  const bool is_bottom = from.at.value == own.lower;
  const bool is_whole =
      is_top != is_bottom && mapping_.is_linear && (is_flat || base_.has_lattices());
  if (is_whole ? is_top : from.inside >= own.centre) return half(from, to, 1);
  if (is_whole || to.inside <= own.centre) return half(to, from, -1);
  const End centre{{own.centre}, read(piece, own.centre).value, own.centre};
  const Dual upper = half(centre, to, 1);
  size_ += std::abs(upper.value);
  return upper + half(centre, from, -1);
}

Dual Image::expectation(const std::optional<Dual>& floor) {
  if (mapping_.is_linear && !mapping_.switches && !floor) {
    const Point line = mapping_.function->point(0);
    if (is_zero(line.slope)) return rounded(line.value);
    if (const auto mean = base_.mean()) {
      size_ = std::abs(line.value.value) + std::abs(line.slope.value * mean->value);
      return rounded(line.value) + rounded(line.slope * *mean);
    }
  }
  const Dual level = floor.value_or(Dual{});
  Dual sum;
  const std::vector<Atom> atoms = mapped(base_.shape().atoms);
  for (const Atom& atom : atoms) {
    if (floor && atom.at.value <= level.value) continue;
    const Dual part = atom.probability * (atom.at - level);
    sum += part;
    size_ += std::abs(part.value);
  }
  if (const double unseen = base_.shape().unseen; unseen > 0) {
    // The function may go on growing beyond the last atom.
    sum.error += 1e4 * unseen * std::abs(atoms.back().at.value - level.value);
  }
  for (const Piece& piece : pieces()) {
    End from = piece.from;
    End to = piece.to;
    if (floor) {
      const auto [least, most] = std::minmax(from.value.value, to.value.value);
      if (most <= level.value) continue;
      if (least < level.value) {
        const double x = preimage(piece, level.value).value.value;
        End& end = piece.direction > 0 ? from : to;
        end = {{x}, read(piece, x).value, x};
      }
    }
    // Lattices do not follow probabilities all the way down, so a part has a least size.
    const double height =
        std::abs(piece.line.value.value) + std::abs(piece.line.slope.value) * base_.shape().scale;
    if (base_.has_lattices() && mapping_.is_linear) size_ += 1e-20 * height;
    const Dual part = integrate(piece, from, to, level);
    sum += part;
    size_ += std::abs(part.value);
  }
  return sum;
}

// 1 if the function never falls, -1 if it never rises, else 0.
int Image::direction() {
  if (pieces().empty()) return 0;
  bool rises = false;
  bool falls = false;
  const auto step = [&](double from, double to) {
    const double rounding = 1e-11 * (std::abs(from) + std::abs(to));
    rises = rises || !(to <= from + rounding);
    falls = falls || !(to >= from - rounding);
  };
  const auto is_atom = [&](double x) {
    const std::vector<Atom>& atoms = base_.shape().atoms;
    return std::any_of(atoms.begin(), atoms.end(),
                       [&](const Atom& a) { return is_same(a.at.value, x); });
  };
  std::optional<double> last;
  for (const Piece& piece : pieces()) {
    const double at = piece.from.at.value;
    if (std::isfinite(at) && is_atom(at)) {
      const double value = mapping_.function->point(at).value.value;
      step(last.value_or(value), value);
      last = value;
    }
    // The rounding of a value at a kink is that of the values around it.
    const double slack = 1e-11 * std::abs(piece.line.value.value) +
                         1e-11 * std::abs(piece.line.slope.value * piece.middle);
    if (last && std::abs(*last - piece.from.value.value) > slack)
      step(*last, piece.from.value.value);
    step(0, piece.direction);
    last = piece.to.value.value;
  }
  return rises && falls ? 0 : (falls ? -1 : 1);
}

Quantile Image::value_at_risk(double probability) {
  const int sense = direction();
  if (sense == 0) return quantile(probability, 1 - probability);
  const Quantile inner = sense > 0 ? base_.quantile(probability, 1 - probability)
                                   : base_.quantile(1 - probability, probability);
  const double x = inner.value.value;
  size_ = std::abs(mapping_.function->point(x).slope.value) *
          std::min(base_.shape().scale, std::abs(x - base_.shape().lower));
  if (!std::isfinite(size_)) size_ = 0;
  const bool is_flat = std::any_of(pieces().begin(), pieces().end(), [&](const Piece& piece) {
    return piece.direction == 0 && x >= piece.from.at.value && x <= piece.to.at.value;
  });
  return {mapped({{inner.value, {}}}).front().at, inner.is_atom || is_flat};
}

}  // namespace mcerror::transform
