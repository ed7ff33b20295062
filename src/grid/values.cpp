#include "grid/values.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <utility>

namespace mcerror::grid {

namespace {

// Of the numbers that the indicators keep over time.
constexpr double kMostKept = 5e6;

template <typename Key>
std::vector<std::vector<std::size_t>> grouped(const std::vector<std::size_t>& terms,
                                              const Key& key) {
  std::map<decltype(key(0)), std::vector<std::size_t>> found;
  for (const std::size_t term : terms) found[key(term)].push_back(term);
  std::vector<std::vector<std::size_t>> groups;
  groups.reserve(found.size());
  for (auto& [ignored, group] : found) groups.push_back(std::move(group));
  return groups;
}

Vector horizons_of(const Question& question, const std::vector<std::size_t>& group) {
  Vector horizons;
  for (const std::size_t term : group) horizons.push_back(question.terms[term].horizon);
  std::sort(horizons.begin(), horizons.end());
  horizons.erase(std::unique(horizons.begin(), horizons.end()), horizons.end());
  return horizons;
}

void add_products(const double* weights, const Vector& values, Value& sum) {
  for (std::size_t q = 0; q < values.size(); ++q) {
    const double product = weights[q] == 0 ? 0 : weights[q] * values[q];
    sum.value += product;
    sum.size += std::abs(product);
  }
}

bool has_tail(Kind kind) { return kind == Kind::kQuantile || kind == Kind::kShortfall; }

// The smaller tail keeps its digits.
Reading tail_of(const Term& term) { return term.prob < 0.5 ? kAtMost : kAbove; }

}  // namespace

std::vector<Value> Discretisation::values(int level) {
  const Question& question = model_.question;
  std::vector<Value> values(question.terms.size());
  Group running;
  for (std::size_t k = 0; k < values.size(); ++k) {
    if (model_.stops_at_once(question.terms[k])) {
      values[k] = at_once(question.terms[k]);
    } else {
      running.push_back(k);
    }
  }
  const bool is_constant =
      !model_.motion_varies && !model_.payoff_varies && !model_.is_dated() && model_.mixing.empty();
  const bool has_start = question.kind != Kind::kCapital && question.kind != Kind::kSpread;
  const auto by_start = grouped(running, [&](std::size_t k) { return question.terms[k].start; });
  const auto by_payoff = grouped(running, [&](std::size_t k) {
    const Term& term = question.terms[k];
    return std::make_pair(has_start ? term.payoff : 0, is_constant ? 0 : term.horizon);
  });
  if (has_start && (has_tail(question.kind) || by_start.size() <= by_payoff.size())) {
    for (const Group& group : by_start) forward(group, level, values);
  } else {
    for (const Group& group : by_payoff) backward(group, level, is_constant, values);
  }
  return values;
}

Value Discretisation::at_once(const Term& term) {
  const Vector paid = model_.paid.at(term.start, 0, model_.question.payoffs[term.payoff]);
  const double value = paid.empty() ? 0 : paid[0];
  return {value, std::abs(value), value, false};
}

Vector Discretisation::start_weights(const Term& term, double start) {
  Vector weights(space_.points());
  if (model_.question.kind == Kind::kSpread) {
    const Cuts cuts = space_.cut(model_.kinks_of(term.payoff));
    space_.sample(model_.start_density, model_.question.payoffs[term.payoff], 0, cuts,
                  Paying::kInside, weights);
    for (int q = 0; q < space_.points(); ++q) {
      weights[q] *=
          space_.basis.weights[q % space_.basis.size] * space_.width(q / space_.basis.size) / 2;
    }
  } else {
    std::array<double, kMaxDegree + 1> local{};
    const int first = space_.locate(start, local.data());
    std::copy_n(local.begin(), space_.basis.size, weights.begin() + first);
  }
  return weights;
}

Payoff Discretisation::payoff_of(const Term& term, double level, Reading reading) {
  Vector numbers = model_.question.payoffs[term.payoff];
  if (reading == kOutcome) return {space_, numbers, model_.kinks_of(term.payoff)};
  numbers[numbers.size() - 2] = level;
  numbers.back() = reading;
  return {space_, numbers, model_.kinks_of(numbers)};
}

// Averages the states that the stencils need over the mixing, and reads a horizon's terms once the
// last step of its stencil is in.
Observer Discretisation::reader(const Group& group, const Vector& horizons,
                                const Schedule& schedule, std::vector<Value>& values,
                                const Reader& read) const {
  struct Kept {
    Vector state;
    std::size_t seen = 0;
    Group due;  // the horizons whose stencils end here
  };
  const std::vector<Term>& terms = model_.question.terms;
  std::vector<Group> by_horizon(horizons.size());
  for (const std::size_t k : group) {
    const auto place = std::lower_bound(horizons.begin(), horizons.end(), terms[k].horizon);
    by_horizon[place - horizons.begin()].push_back(k);
  }
  std::map<int, Kept> kept;
  for (std::size_t h = 0; h < horizons.size(); ++h) {
    const Stencil& stencil = schedule.stencils[h];
    const int last = stencil.first + static_cast<int>(stencil.weights.size()) - 1;
    for (int step = stencil.first; step < last; ++step) kept.try_emplace(step);
    kept[last].due.push_back(h);
  }
  return [&, read, by_horizon = std::move(by_horizon), kept = std::move(kept)](
             int step, const Vector& state, double probability) mutable {
    const auto own = kept.find(step);
    if (own == kept.end()) return;
    own->second.state.resize(state.size());
    add_scaled(own->second.state, probability, state);
    if (++own->second.seen < schedule.mixes.size()) return;
    Vector sum;
    for (const std::size_t h : own->second.due) {
      const Stencil& stencil = schedule.stencils[h];
      sum.assign(state.size(), 0);
      auto part = kept.find(stencil.first);
      for (const double weight : stencil.weights) add_scaled(sum, weight, (part++)->second.state);
      model_.work.add(static_cast<double>(sum.size() * stencil.weights.size()));
      for (const std::size_t k : by_horizon[h]) values[k] = read(terms[k], sum);
    }
    kept.erase(kept.begin(), kept.lower_bound(step - kStencil));
  };
}

Value Discretisation::mean(const Payoff& payoff, const Vector& state) const {
  const std::size_t count = space_.points();
  Value sum{0};
  add_products(&state[kAlive * count], payoff.terminal, sum);
  if (!model_.payoff_varies) {
    add_products(&state[kOccupied * count], payoff.running, sum);
    add_products(&state[kStopped * count], payoff.paid, sum);
  }
  return sum;
}

Value Discretisation::tail(const Term& term, const Vector& state) {
  const Payoff outcome(space_, model_.question.payoffs[term.payoff], {});
  std::vector<std::pair<double, double>> points;  // outcomes and their probabilities
  double low = HUGE_VAL;
  double high = -HUGE_VAL;
  for (int q = 0; q < space_.points(); ++q) {
    const bool is_free = space_.fate[q] == Fate::kFree;
    if (space_.fate[q] == Fate::kLost) continue;
    const double value = is_free ? outcome.terminal[q] : outcome.paid[q];
    if (!std::isfinite(value)) return {};
    points.emplace_back(value, state[(is_free ? kAlive : kStopped) * space_.points() + q]);
    low = std::min(low, value);
    high = std::max(high, value);
  }
  const Reading side = tail_of(term);
  const double mass = side == kAbove ? 1 - term.prob : term.prob;
  const auto excess = [&](double level) {
    const double found = mean(payoff_of(term, level, side), state).value;
    return side == kAbove ? mass - found : found - mass;
  };
  const Value centre = mean(outcome, state);
  Value found{0, centre.size};
  low -= 1e-9 * (std::abs(low) + found.size) + 1e-290;
  double at_low = excess(low);
  double at_high = excess(high);
  if (!(at_low < 0 && at_high >= 0)) return {};
  // The points' own probabilities nearly always bracket the quantile closely.
  std::sort(points.begin(), points.end());
  if (side == kAbove) std::reverse(points.begin(), points.end());
  std::size_t at = 0;
  for (double sum = 0; at + 1 < points.size() && (sum += points[at].second) < mass;) ++at;
  for (const std::size_t near :
       {std::max<std::size_t>(at, 2) - 2, std::min(at + 2, points.size() - 1)}) {
    const double level = points[near].first;
    if (!(level > low && level < high)) continue;
    const double there = excess(level);
    (there < 0 ? low : high) = level;
    (there < 0 ? at_low : at_high) = there;
  }
  found.value = found.level = find_root(excess, low, high, at_low, at_high, 46);
  const double gap = 1e-11 * (std::abs(found.level) + found.size) + 1e-290;
  const double beyond = mean(payoff_of(term, found.level, kExcess), state).value;
  found.spread = std::abs(2 * beyond + found.level - centre.value);
  if (model_.question.kind == Kind::kShortfall) {
    found.value += beyond / (1 - term.prob);
  } else {
    // An atom adds as much over a gap as over one a hundred times as wide.
    const double step = excess(found.level + gap) - excess(found.level - gap);
    found.is_flat = step > 1e-9 * mass &&
                    2 * step > excess(found.level + 100 * gap) - excess(found.level - 100 * gap);
  }
  return found;
}

void Discretisation::forward(const Group& group, int level, std::vector<Value>& values) {
  const Question& question = model_.question;
  const Vector horizons = horizons_of(question, group);
  const Schedule schedule = make_schedule(model_, horizons, level);
  steps = static_cast<int>(schedule.steps.size());
  std::vector<Payoff> payoffs;
  std::map<int, std::size_t> places;
  for (const std::size_t k : group) {
    if (!model_.payoff_varies || !places.emplace(question.terms[k].payoff, payoffs.size()).second)
      continue;
    if (3.0 * static_cast<double>(payoffs.size()) * space_.points() > kMostKept)
      throw Unresolved("it has too many payoffs");
    payoffs.push_back(payoff_of(question.terms[k], 0, kOutcome));
  }
  std::optional<Payoff> last;
  int last_index = -1;
  const Reader read = [&](const Term& term, const Vector& state) {
    if (has_tail(question.kind)) return tail(term, state);
    if (term.payoff != last_index) last.emplace(payoff_of(term, 0, kOutcome));
    last_index = term.payoff;
    Value sum = mean(*last, state);
    if (model_.payoff_varies) {
      const double* earned =
          &state[std::size_t{kEarned} * space_.points() + 2 * places[term.payoff]];
      sum.value += earned[0];
      sum.size += earned[1] / 64;  // the stages' weights have both signs
    }
    return sum;
  };
  const Term& first = question.terms[group.front()];
  sweep_.forward(schedule, start_weights(first, first.start), payoffs,
                 reader(group, horizons, schedule, values, read));
}

// The root is sought from the barrier up, and must lie inside the mesh's inner part.
Value Discretisation::capital(const Term& term, const Vector& values) const {
  const auto excess = [&](double x) {
    std::array<double, kMaxDegree + 1> weights{};
    const double* own = &values[space_.locate(x, weights.data())];
    return std::inner_product(own, own + space_.basis.size, weights.begin(), -term.prob);
  };
  if (space_.paying.empty()) throw Unresolved("the barrier is out of reach");
  double low = term.start;
  if (excess(low) <= 0) return {low, model_.unit, NAN, true};
  for (const double high : space_.edges) {
    if (high <= low) continue;
    if (high > space_.ends[1].inner) break;
    if (excess(high) <= 0)
      return {find_root(excess, low, high, excess(low), excess(high)), model_.unit};
    low = high;
  }
  return {HUGE_VAL, model_.unit};
}

void Discretisation::backward(const Group& group, int level, bool in_order,
                              std::vector<Value>& values) {
  const Question& question = model_.question;
  const Vector horizons = horizons_of(question, group);
  const Schedule schedule = make_schedule(model_, horizons, level);
  steps = static_cast<int>(schedule.steps.size());
  Vector weights;
  std::pair<double, int> weighed{NAN, -1};
  const Reader read = [&](const Term& term, const Vector& state) {
    if (question.kind == Kind::kCapital) return capital(term, state);
    if (weighed != std::make_pair(term.start, term.payoff))
      weights = start_weights(term, term.start);
    weighed = {term.start, term.payoff};
    Value sum{0};
    add_products(weights.data(), state, sum);
    // A value that cancels to 0 is judged against those around it.
    for (std::size_t q = 0; question.kind == Kind::kMean && q < state.size(); ++q) {
      if (weights[q] != 0)
        sum.size = std::max(sum.size,
                            std::abs(state[q - q % space_.basis.size + space_.basis.degree / 2]));
    }
    return sum;
  };
  Payoff payoff = payoff_of(question.terms[group.front()], 0, kOutcome);
  if (in_order) {
    sweep_.backward(schedule, payoff, true, reader(group, horizons, schedule, values, read));
  } else {
    const Vector state = sweep_.backward(schedule, payoff, false, nullptr);
    for (const std::size_t k : group) values[k] = read(question.terms[k], state);
  }
}

Vector Discretisation::indicators(const Term& term, const Value& found, int level) {
  const Kind kind = model_.question.kind;
  const int elements = space_.elements;
  const int size = space_.basis.size;
  const Schedule schedule = make_schedule(model_, {term.horizon}, level);
  // Runs of steps share a row, which has the roughness as the first of them starts.
  const auto stride =
      static_cast<int>(1 + static_cast<double>(schedule.steps.size()) * elements / kMostKept);
  Vector rough((schedule.steps.size() / stride + 1) * elements);
  const Reading reading =
      kind == Kind::kQuantile ? tail_of(term) : (kind == Kind::kShortfall ? kExcess : kOutcome);
  Payoff payoff = payoff_of(term, found.level, reading);
  sweep_.backward(schedule, payoff, false, [&](int step, const Vector& state, double probability) {
    for (int e = 0; step % stride == 0 && e < elements; ++e) {
      rough[step / stride * elements + e] += probability * space_.basis.roughness(&state[e * size]);
    }
  });

  Vector turnover(elements);
  for (int e = 0; e < elements; ++e) {
    if (!space_.is_live[e]) continue;
    const double width = space_.width(e);
    const Local local = model_.survey(space_.edges[e] + width / 2, width);
    const double speed = std::max(std::abs(local.carry[0]), std::abs(local.carry[1]));
    turnover[e] = 1 / term.horizon + (local.variance + local.jump_variance) / (width * width) +
                  std::abs(speed - std::abs(local.jump_drift)) / width;
  }
  const Vector start = start_weights(term, kind == Kind::kCapital ? found.value : term.start);
  Vector indicators(elements);
  for (int q = 0; q < space_.points(); ++q)
    indicators[q / size] += std::abs(start[q]) * rough[q / size];
  // A step's passes are what it adds to the state. Under mixing, each unit of time runs several
  // times from the mean state at its start.
  const std::size_t count = space_.points();
  Vector before(2 * count);
  Vector first_before = before;
  Vector mixed = before;
  int expected = 0;
  std::vector<Payoff> none;
  sweep_.forward(schedule, start, none, [&](int step, const Vector& state, double probability) {
    const bool begins = step == 0 || schedule.steps[step - 1].renews;
    if (begins && step == expected) first_before = std::exchange(mixed, Vector(2 * count));
    if (begins) before = first_before;
    expected = step + 1;
    for (std::size_t i = 0; i < 2 * count; ++i) {
      const auto e = static_cast<int>(i < count ? i : i - count) / size;
      const double passes = std::abs(state[count + i] - before[i]) * (i < count ? turnover[e] : 1);
      indicators[e] += probability * passes * rough[step / stride * elements + e];
      before[i] = state[count + i];
      if (schedule.steps[step].renews) mixed[i] += probability * before[i];
    }
  });
  return indicators;
}

}  // namespace mcerror::grid
