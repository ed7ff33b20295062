#include "transform/marks_threshold.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

namespace mcerror {
namespace {

// A jump of a smaller share of the threshold cannot carry a step past it.
constexpr double kSmallJump = 0.1;
constexpr std::size_t kRowsBetweenPauses = 1024;

// Writes the sum of each output over the nodes to one row of `sums`.
void sum_outputs(MarkFunction& function, const MarkRule& rule, std::size_t row, std::size_t rows,
                 std::vector<double>& sums) {
  const std::vector<double> values = function.map(rule, row);
  for (std::size_t k = 0; k < function.outputs(); ++k) {
    const double* first = values.data() + k * rule.size();
    sums[k * rows + row] = std::accumulate(first, first + rule.size(), 0.0);
  }
}

}  // namespace

std::optional<ClassIntegrals> integrate_by_class(Marks& marks, MarkFunction& moves,
                                                 MarkFunction& integrands,
                                                 const RowClasses& classes) {
  const std::size_t states = moves.outputs(), cells = classes.count * states;
  require(classes.limits.size() == cells && classes.grains.size() == cells &&
              classes.reaches.size() == cells,
          "the wrong number of limits");
  const auto all_moves = [&](const std::vector<double>& points) {
    std::vector<double> all(cells * points.size());
    for (std::size_t row = 0; row < classes.count; ++row) {
      const std::vector<double> own = moves.map(points, row);
      for (std::size_t state = 0; state < states; ++state) {
        std::copy_n(own.data() + state * points.size(), points.size(),
                    all.data() + (state * classes.count + row) * points.size());
      }
    }
    return all;
  };
  auto rule = marks.rule({all_moves, classes.grains, classes.reaches});
  if (!rule) return std::nullopt;
  const std::vector<double> densities = marks.drop_empty(*rule);
  if (densities.empty()) return std::nullopt;

  const std::vector<double>& coordinates = rule->columns[kCoordinate];
  const std::vector<double> sizes = all_moves(coordinates);
  std::vector<std::size_t> large;
  LevyCheck check;
  for (std::size_t node = 0; node < rule->size(); ++node) {
    bool is_large = false;
    for (std::size_t row = 0; row < classes.count; ++row) {
      double size = 0;
      for (std::size_t cell = row; cell < cells; cell += classes.count) {
        size += std::abs(sizes[cell * rule->size() + node]) / classes.limits[cell];
      }
      check.add(coordinates[node], densities[node] * rule->columns[kWidth][node], size);
      is_large = is_large || size > kSmallJump;
    }
    if (is_large) large.push_back(node);
  }
  if (marks.is_levy && !check.holds()) return std::nullopt;

  ClassIntegrals found{std::vector<double>(classes.count * integrands.outputs()),
                       rule->select(large)};
  for (std::size_t row = 0; row < classes.count; ++row) {
    sum_outputs(integrands, *rule, row, classes.count, found.totals);
  }
  return found;
}

std::vector<double> sum_landings(const MarkRule& rule, MarkFunction& moves, MarkFunction& landing,
                                 const JumpRows& rows, const std::function<void(double)>& pause) {
  const std::size_t count = rows.classes.size(), states = moves.outputs();
  require(rows.deviations.size() == count * states && rows.windows.size() == count * states,
          "the wrong number of deviations");
  std::map<std::size_t, std::vector<double>> by_class;
  std::vector<double> sums(count * landing.outputs());
  std::vector<std::size_t> near;
  for (std::size_t row = 0; row < count; ++row) {
    if (row % kRowsBetweenPauses == kRowsBetweenPauses - 1) {
      pause(static_cast<double>(row) / static_cast<double>(count));
    }
    std::vector<double>& sizes = by_class[rows.classes[row]];
    if (sizes.empty()) sizes = moves.map(rule, rows.classes[row]);
    near.clear();
    for (std::size_t node = 0; node < rule.size(); ++node) {
      bool is_near = true;
      for (std::size_t state = 0; state < states && is_near; ++state) {
        const std::size_t cell = state * count + row;
        const double gap = sizes[state * rule.size() + node] - rows.deviations[cell];
        is_near = std::abs(gap) < rows.windows[cell];
      }
      if (is_near) near.push_back(node);
    }
    sum_outputs(landing, rule.select(near), row, count, sums);
  }
  return sums;
}

}  // namespace mcerror
