#include "transform/marks.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "transform/breaks.h"

namespace mcerror {
namespace {

// The ladder's breaks are powers of 3, from 2e-29 to 2e17. Such a panel holds a power of the mark
// to nine digits, in any units.
constexpr double kRung = 3;
constexpr int kLowestRung = -60;
constexpr int kHighestRung = 36;
// About a centre or an end, the finest panel is this power of 3 as a share of it.
constexpr int kFinestRung = -10;
// The ladder's ends are this many rungs.
constexpr int kEndRungs = 5;

void sort_unique(std::vector<double>& points) {
  std::sort(points.begin(), points.end());
  points.erase(std::unique(points.begin(), points.end()), points.end());
}

std::vector<double> ladder_breaks(double from, double to, double centre) {
  std::vector<double> breaks{0};
  double rung = std::pow(kRung, kLowestRung);
  for (int power = kLowestRung; power <= kHighestRung; ++power, rung *= kRung) {
    breaks.insert(breaks.end(), {-rung, rung});
  }
  for (const double anchor : {centre, from, to}) {
    if (!std::isfinite(anchor) || anchor == 0) continue;
    breaks.push_back(anchor);
    double gap = anchor;
    for (int power = 0; power >= kFinestRung; --power, gap /= kRung) {
      breaks.insert(breaks.end(), {anchor - gap, anchor + gap});
    }
  }
  const auto is_outside = [&](double x) { return x < from || x > to; };
  breaks.erase(std::remove_if(breaks.begin(), breaks.end(), is_outside), breaks.end());
  sort_unique(breaks);
  return breaks;
}

// A law has little to add from marks that are tiny beside its centre and that move nothing.
std::vector<double> without_idle(const std::vector<double>& breaks, double centre,
                                 const Resolution& resolution) {
  constexpr double kTiny = 1e-3;
  const std::vector<double> moves = resolution.moves(breaks);
  std::vector<double> kept;
  for (std::size_t i = 0; i < breaks.size(); ++i) {
    double grains = 0;
    for (std::size_t k = 0; k < resolution.grains.size(); ++k) {
      grains += std::abs(moves[k * breaks.size() + i]) / resolution.grains[k];
    }
    const bool is_idle = std::abs(breaks[i]) < kTiny * std::abs(centre) && grains < kTiny;
    if (!is_idle || breaks[i] == 0) kept.push_back(breaks[i]);
  }
  return kept;
}

// Empty if there would be too many nodes.
std::vector<double> resolve(const std::vector<double>& breaks, const Resolution& resolution) {
  const std::vector<double> moves = resolution.moves(breaks);
  std::vector<double> finer{breaks.front()};
  for (std::size_t i = 1; i < breaks.size(); ++i) {
    double pieces = 1;
    for (std::size_t k = 0; k < resolution.grains.size(); ++k) {
      const double reach = resolution.reaches[k];
      const double a = moves[k * breaks.size() + i - 1], b = moves[k * breaks.size() + i];
      if (!(std::abs(a) < reach || std::abs(b) < reach)) continue;
      const auto limited = [&](double move) { return std::clamp(move, -3 * reach, 3 * reach); };
      pieces =
          std::fmax(pieces, std::ceil(std::abs(limited(b) - limited(a)) / resolution.grains[k]));
    }
    if ((static_cast<double>(finer.size()) + pieces) * kPanelNodes > kMaxMarkNodes) return {};
    for (int piece = 1; piece < pieces; ++piece) {
      finer.push_back(breaks[i - 1] + (breaks[i] - breaks[i - 1]) * piece / pieces);
    }
    finer.push_back(breaks[i]);
  }
  return finer;
}

// Rounded, so that the nodes stand still as an optimiser closes in.
double centre_of(Marks& marks) {
  require(marks.guide.outputs() == 2, "a measure with no centre");
  int exponent = 0;
  const double fraction = std::frexp(marks.guide.map(std::vector<double>{0})[1], &exponent);
  return std::ldexp(std::round(std::ldexp(fraction, 12)), exponent - 12);
}

std::vector<double> first_breaks(Marks& marks, const Resolution& resolution) {
  if (marks.layout == Marks::Layout::kBreaks) return marks.points;
  const double centre = centre_of(marks);
  std::vector<double> breaks = ladder_breaks(marks.points.front(), marks.points.back(), centre);
  if (marks.is_levy || !std::isfinite(centre) || !resolution.moves) return breaks;
  return without_idle(breaks, centre, resolution);
}

std::vector<double> switch_roots(Marks& marks, const std::vector<double>& breaks) {
  if (!marks.switches) return {};
  std::vector<double> grid = gauss_rule(breaks).nodes;
  grid.insert(grid.end(), breaks.begin(), breaks.end());
  sort_unique(grid);
  const auto switches = [&](const double* x, std::size_t rows, double* out) {
    const std::vector<double> values = marks.switches->map(std::vector<double>(x, x + rows));
    std::copy_n(values.begin(), (marks.switches->outputs() - marks.steps) * rows, out);
  };
  std::vector<double> roots;
  for (const Break& found : find_breaks(switches, marks.switches->outputs() - marks.steps, grid)) {
    roots.push_back(found.at);
  }
  return roots;
}

double panel_width(const std::vector<double>& breaks, double x) {
  const auto end = std::upper_bound(breaks.begin() + 1, breaks.end() - 1, x);
  return *end - *(end - 1);
}

std::vector<double> settle(Marks& marks, const std::vector<double>& first,
                           const std::vector<double>& roots) {
  std::vector<double> breaks = first;
  for (const double root : roots) {
    breaks.push_back(root);
    // A typed density may have a narrow peak there, which wide panels on either side would miss.
    for (int power = 1; marks.is_levy && power <= 4; ++power) {
      const double gap = panel_width(first, root) * std::pow(32.0, -power);
      breaks.push_back(std::max(root - gap, first.front()));
      breaks.push_back(std::min(root + gap, first.back()));
    }
  }
  sort_unique(breaks);
  return refine_breaks(
      breaks,
      [&](const std::vector<double>& x) {
        std::vector<double> values = marks.guide.map(x);
        values.resize(x.size());
        return values;
      },
      marks.accuracy);
}

// Adds the edge nodes of a step at `root`, if there is one, and returns their distance from it. It
// is a tiny share of the panel's `width`, and grows until rounding no longer hides the step.
double add_edge(Marks& marks, MarkRule& rule, double root, double width) {
  const std::size_t first = marks.switches->outputs() - 2 * marks.steps;
  const double run = 1e-4 * width;
  for (const double share : {1e-8, 1e-6, 1e-4}) {
    const double gap = share * width;
    const std::vector<double> values =
        marks.switches->map(std::vector<double>{root - gap, root + gap, root - run, root + run});
    for (std::size_t step = 0; step < marks.steps; ++step) {
      const double* g = &values[4 * (first + step)];
      const double* test = g + 4 * marks.steps;
      if (test[0] + test[1] != 1 || !(std::abs(g[1] - g[0]) > 0)) continue;
      double slope = (g[3] - g[2]) / (2 * run);
      // Another root, or the end of the range, may lie within the run.
      if (!((g[2] < 0) == (g[0] < 0) && (g[3] < 0) == (g[1] < 0) && std::isfinite(slope))) {
        slope = (g[1] - g[0]) / (2 * gap);
      }
      for (const double side : {-1.0, 1.0}) {
        for (std::vector<double>& column : rule.columns) column.push_back(0);
        rule.columns[kCoordinate].back() = root + side * gap;
        rule.columns[kFirstEdge + step].back() = -side / slope;
      }
      return gap;
    }
  }
  return 0;
}

}  // namespace

MarkRule::MarkRule(std::vector<double> nodes, std::vector<double> widths, std::size_t steps)
    : columns(kFirstEdge + steps, std::vector<double>(nodes.size())) {
  require(nodes.size() == widths.size(), "the wrong number of widths");
  columns[kCoordinate] = std::move(nodes);
  columns[kWidth] = std::move(widths);
}

MarkRule MarkRule::select(const std::vector<std::size_t>& nodes) const {
  MarkRule part({}, {}, columns.size() - kFirstEdge);
  for (std::size_t k = 0; k < columns.size(); ++k) {
    part.columns[k].reserve(nodes.size());
    for (const std::size_t node : nodes) part.columns[k].push_back(columns[k][node]);
  }
  return part;
}

MarkFunction::MarkFunction(const Kernels& kernels, Program program, const double* parameters,
                           std::vector<ColumnSource> sources)
    : program_(std::make_unique<const Program>(std::move(program))),
      function_(kernels, *program_, parameters),
      sources_(std::move(sources)) {
  for (const ColumnSource& source : sources_) {
    if (source.by_row == nullptr && source.of_rule >= kFirstEdge) {
      edges_ = std::max(edges_, source.of_rule - kFirstEdge + 1);
    }
  }
}

std::vector<double> MarkFunction::map(const MarkRule& rule, std::size_t row) {
  require(rule.columns.size() >= kFirstEdge + edges_, "a rule with too few columns");
  std::vector<Column> columns;
  columns.reserve(sources_.size());
  for (const ColumnSource& source : sources_) {
    columns.push_back(source.by_row != nullptr ? Column{source.by_row + row, false}
                                               : Column{rule.columns[source.of_rule].data()});
  }
  std::vector<double> values(outputs() * rule.size());
  function_.map(columns, rule.size(), values.data());
  return values;
}

std::vector<double> MarkFunction::map(const std::vector<double>& coordinates, std::size_t row) {
  return map(MarkRule(coordinates, std::vector<double>(coordinates.size()), edges_), row);
}

std::vector<double> Marks::breaks() {
  require(layout == Layout::kBreaks || layout == Layout::kLadder, "a measure with no panels");
  const std::vector<double> first = first_breaks(*this, {});
  return settle(*this, first, switch_roots(*this, first));
}

std::optional<MarkRule> Marks::rule(const Resolution& resolution) {
  if (layout == Layout::kAtoms) return MarkRule(points, widths, steps);
  if (layout == Layout::kCounts) {
    const double last = std::exp2(std::ceil(std::log2(64 + 32 * centre_of(*this))));
    if (!(last >= 1 && last < kMaxMarkNodes)) return std::nullopt;
    std::vector<double> counts(static_cast<std::size_t>(last) + 1);
    for (std::size_t k = 0; k < counts.size(); ++k) counts[k] = static_cast<double>(k);
    return MarkRule(counts, std::vector<double>(counts.size(), 1), steps);
  }

  const std::vector<double> first = first_breaks(*this, resolution);
  if (first.size() < 2) return std::nullopt;
  const std::vector<double> roots = switch_roots(*this, first);
  std::vector<double> cuts = settle(*this, first, roots);
  if (resolution.moves) cuts = resolve(cuts, resolution);
  if (cuts.empty()) return std::nullopt;
  Rule panels = gauss_rule(cuts);
  MarkRule made(std::move(panels.nodes), std::move(panels.weights), steps);
  // Several switches may share a root, which has one edge.
  double covered = -HUGE_VAL;
  for (const double root : roots) {
    if (steps == 0 || root <= covered) continue;
    covered = root + add_edge(*this, made, root, panel_width(first, root));
  }
  return made;
}

std::vector<double> Marks::drop_empty(MarkRule& rule) {
  const std::vector<double> values = guide.map(rule);
  std::vector<std::size_t> nodes;
  std::vector<double> kept;
  for (std::size_t node = 0; node < rule.size(); ++node) {
    if (!(std::abs(values[node]) > 0)) continue;
    nodes.push_back(node);
    kept.push_back(values[node]);
  }
  rule = rule.select(nodes);
  return kept;
}

void LevyCheck::add(double coordinate, double count, double size) {
  static const double low = std::pow(kRung, kLowestRung + kEndRungs);
  static const double high = std::pow(kRung, kHighestRung - kEndRungs);
  const double part = count * std::min(size * size, std::abs(size));
  sum_ += part;
  if (std::abs(coordinate) < low || std::abs(coordinate) > high) ends_ += part;
  is_positive_ = is_positive_ && count >= 0;
}

bool LevyCheck::holds() const {
  return is_positive_ && std::isfinite(sum_) && ends_ <= 0.02 * sum_;
}

}  // namespace mcerror
