#include "grid/generator.h"

#include <algorithm>
#include <cmath>

#include "grid/linear.h"

namespace mcerror::grid {

namespace {

// Of the numbers held in jump integrals, and again in factors: 80 MB each.
constexpr double kMostNumbers = 1e7;

}  // namespace

Generator::Generator(const Space& space, int mark_level, bool is_trimmed) : space_(space) {
  std::vector<Source>& sources = space.model.sources;
  if (std::pow(space.points(), 2) * static_cast<double>(sources.size()) > kMostNumbers) {
    throw Unresolved("it needs too fine a grid");
  }
  // The trimmed solve has panels of a lower degree, so that their error shows in it.
  for (Source& source : sources) {
    rules_.push_back(source.rule(is_trimmed ? kMaxDegree - 2 : kMaxDegree, mark_level, is_trimmed));
  }
  integrals_.resize(sources.size());
}

void Generator::read_motion(double t, double mix) {
  Model& model = space_.model;
  const int count = space_.points();
  const Vector values = model.motion.map(states(space_.x, t), model.numbers);
  const auto column = [&](std::ptrdiff_t k) { return values.begin() + k * count; };
  drift_.assign(column(0), column(1));
  half_variance_.assign(column(1), column(2));
  killing_.assign(column(2), column(3));
  rates_.assign(column(3), values.end());
  for (double& value : half_variance_) value *= value / 2;
  for (std::size_t k = 0; k < integrals_.size(); ++k) {
    Source& source = model.sources[k];
    if (integrals_[k].matrix.empty() || source.effect.reads(kTime)) {
      integrals_[k] = jump_integral(space_, source, rules_[k], t);
    }
    for (int q = 0; q < count; ++q) {
      double& rate = rates_[k * count + q];
      rate = space_.fate[q] == Fate::kFree ? rate * mix : 0;
      if (!(rate >= 0))
        throw Unresolved("a jump rate is negative or undefined at states that it may reach");
      drift_[q] += rate * integrals_[k].drift[q];
      half_variance_[q] += rate * integrals_[k].variance[q] / 2;
    }
  }
  const bool is_compensated = std::any_of(model.sources.begin(), model.sources.end(),
                                          [](const Source& source) { return source.is_density; });
  for (int q = 0; q < count; ++q) {
    if (space_.fate[q] != Fate::kFree) continue;
    if (!std::isfinite(drift_[q] + half_variance_[q] + killing_[q])) {
      throw Unresolved("the model is not defined at states that it may reach");
    }
    if (space_.rim[q] == Rim::kNone) continue;
    const bool is_low = q % space_.basis.size == 0;
    const int inner = q + (is_low ? 1 : -1) * space_.basis.degree / 2;
    const double push = is_low ? drift_[q] : -drift_[q];
    // The space closed this end on a sample of times, which may have missed this one.
    const bool diffuses = std::abs(column(1)[q]) > std::abs(column(1)[inner]) / 2;
    if (space_.rim[q] == Rim::kClosed && diffuses)
      throw Unresolved("the state passes the edge of its range");
    half_variance_[q] = 0;
    if (push > 1e-9 * std::abs(drift_[inner])) continue;
    if (space_.rim[q] == Rim::kOpen) {
      for (std::size_t k = 0; k < integrals_.size(); ++k) rates_[k * count + q] = 0;
    } else if (push < -1e-6 * std::abs(drift_[inner]) && !is_compensated) {
      throw Unresolved("the state passes the edge of its range");
    }
    if (space_.rim[q] == Rim::kOpen || push > -1e-6 * std::abs(drift_[inner])) drift_[q] = 0;
  }
}

// The drift, diffusion and killing as a square block for each element, by rows. A's row for a node
// is the sum of its points' rows.
Vector Generator::local_blocks(Vector& share) const {
  const Basis& basis = space_.basis;
  const int size = basis.size;
  share.assign(space_.points(), 0);
  Vector penalty(space_.points());
  for (int q = 0; q < space_.points(); ++q) share[q] = space_.fate[q] == Fate::kFree ? 1 : 0;
  for (int e = 1; e < space_.elements; ++e) {
    if (!space_.is_live[e - 1] || !space_.is_live[e]) continue;
    const int right = e * size;
    const int left = right - 1;
    const double left_weight = basis.weights[0] * space_.width(e - 1) / 2;
    const double right_weight = basis.weights[0] * space_.width(e) / 2;
    // A side from which the drift comes counts as diffusing at least enough to pass it on.
    double from_left = std::max(half_variance_[left], left_weight * drift_[left]);
    double from_right = std::max(half_variance_[right], -right_weight * drift_[right]);
    const double product = from_left * from_right;
    if (from_left + from_right == 0) from_left = from_right = 1;
    const double total = right_weight * from_left + left_weight * from_right;
    share[right] = right_weight * from_left / total;
    share[left] = left_weight * from_right / total;
    penalty[right] = product / total;
    penalty[left] = -product / total;
  }
  Vector blocks(static_cast<std::size_t>(space_.points()) * size);
  for (int e = 0, q = 0; e < space_.elements; ++e) {
    const double scale = 2 / space_.width(e);
    for (int i = 0; i < size; ++i, ++q) {
      if (space_.fate[q] != Fate::kFree) continue;
      const double first = (share[q] * drift_[q] + penalty[q]) * scale;
      const double second = share[q] * half_variance_[q] * scale * scale;
      double* row = &blocks[static_cast<std::size_t>(q) * size];
      for (int j = 0; j < size; ++j)
        row[j] = first * basis.first[i * size + j] + second * basis.second[i * size + j];
      row[i] -= share[q] * killing_[q];
    }
  }
  return blocks;
}

std::unique_ptr<Resolvent> Generator::make(double h, double t, double mix) {
  read_motion(t, mix);
  Vector share;
  const Vector blocks = local_blocks(share);
  const int size = space_.basis.size;
  const auto count = static_cast<std::size_t>(space_.points());
  const auto nodes = static_cast<std::size_t>(space_.nodes());
  Vector coupling(nodes * space_.paying.size());
  std::unique_ptr<Resolvent> made;
  if (integrals_.empty()) {
    for (std::size_t k = 0; k < space_.paying.size(); ++k) {
      const int column = space_.paying[k] % size;
      for (int q = space_.paying[k] - column, i = 0; i < size; ++i, ++q) {
        coupling[k * nodes + space_.node_of(q)] += blocks[q * size + column];
      }
    }
    made = banded_resolvent(space_, blocks, h);
  } else {
    // By node, with a column for each point.
    Vector rows(nodes * count);
    for (int q = 0; q < space_.points(); ++q) {
      if (share[q] == 0 && space_.fate[q] != Fate::kFree) continue;
      double* row = &rows[space_.node_of(q) * count];
      for (int j = 0; j < size; ++j) row[q - q % size + j] += blocks[q * size + j];
      for (std::size_t k = 0; k < integrals_.size(); ++k) {
        const double rate = share[q] * rates_[k * count + q];
        const double* jumps = &integrals_[k].matrix[q * count];
        for (std::size_t j = 0; rate != 0 && j < count; ++j) row[j] += rate * jumps[j];
      }
    }
    for (std::size_t k = 0; k < space_.paying.size(); ++k) {
      for (std::size_t node = 0; node < nodes; ++node)
        coupling[k * nodes + node] = rows[node * count + space_.paying[k]];
    }
    made = dense_resolvent(space_, rows, h);
  }
  made->share = std::move(share);
  made->coupling = std::move(coupling);
  return made;
}

const Resolvent& Generator::resolvent(double h, double t, double mix) {
  const double each = space_.nodes() * (integrals_.empty() ? 30.0 : 2.0 * space_.nodes());
  if (space_.model.motion_varies || each * static_cast<double>(known_.size()) > kMostNumbers)
    known_.clear();
  for (auto known = known_.rbegin(); known != known_.rend(); ++known) {
    if (known->mix == mix && std::abs(known->h - h) < 1e-11 * h) return *known->resolvent;
  }
  known_.push_back({h, mix, make(h, t, mix)});
  return *known_.back().resolvent;
}

}  // namespace mcerror::grid
