// Refinement, and the estimate of the error.
//
// The value is that of degree 8. Its error is the sum of four parts, each from a comparison: with
// degrees 6 and 4, with half the time steps, with a trimmed range, and for an atom (atoms.h).

#include <algorithm>
#include <numeric>

#include "grid/atoms.h"
#include "grid/mesh.h"

namespace mcerror::grid {

namespace {

constexpr double kFiveDigits = 1e-5;
constexpr double kFourDigits = 1e-4;
constexpr double kThreeDigits = 1e-3;
constexpr double kRounding = 1e-12;

// The work within which digits beyond the tolerance are sought: about 15 ms.
constexpr double kCheap = 3e7;

// After this much work, a mean that is still below this share of what is paid is given up.
constexpr double kPatience = 2e8;
constexpr double kHopeless = 1e-20;

// The step from degree 4 to 6 bounds the error at 8 once divided by this. It guards against the
// two higher degrees agreeing by chance.
constexpr double kGainBySix = 32;

constexpr int kMostRounds = 60;
constexpr int kMostTimeLevels = 12;
constexpr std::size_t kMostElements = 1500;
constexpr std::size_t kMostDenseElements = 140;

using Values = std::vector<Value>;

Vector distances(const Values& a, const Values& b, double factor) {
  Vector gaps(a.size());
  for (std::size_t k = 0; k < a.size(); ++k) gaps[k] = factor * std::abs(a[k].value - b[k].value);
  return gaps;
}

class Refinement {
 public:
  Refinement(Model& model, Answer& answer)
      : model_(model), answer_(answer), mesh_(first_mesh(model)) {
    mesh_.time_level = 1;
    model.check_poles(mesh_.edges.front(), mesh_.edges.back());
    if (model.question.kind != Kind::kMean) return;
    for (Formula* payoff : {&model.terminal, &model.paid, &model.running}) {
      for (const double paid : payoff->map(states(mesh_.edges, 0), model.numbers)) {
        if (std::abs(paid) > 0 && (payoff_size_ == 0 || std::abs(paid) < payoff_size_))
          payoff_size_ = std::abs(paid);
      }
    }
  }

  void run() {
    for (int round = 0; round < kMostRounds; ++round) {
      is_last_ = is_last_ || round + 1 == kMostRounds || model_.work.is_spent();
      if (is_done()) return;
    }
  }

 private:
  // One round: the cheap comparisons, the rest if they pass, and a refinement if any fails.
  bool is_done() {
    Discretisation low(model_, mesh_, 4);
    values_ = low.values(mesh_.time_level - 1);
    const auto is_beyond = [](const Value& found) { return found.value == HUGE_VAL; };
    if (model_.question.kind == Kind::kCapital &&
        std::any_of(values_.begin(), values_.end(), is_beyond) && !is_last_) {
      Mesh wider = mesh_;
      if (extend(model_, wider, 1)) return replace(wider);
    }
    const Values halved = values_;
    Values fourth = std::isfinite(model_.longest) ? low.values(mesh_.time_level) : halved;
    // The step has order 4, but only 1 is sure beside a barrier or a kink in time.
    const double doubt = model_.mixing.empty() ? 0.5 : 1;
    in_time_ = distances(fourth, halved, doubt);
    values_ = Discretisation(model_, mesh_, 6).values(mesh_.time_level);
    in_space_ = distances(values_, fourth, 1 / kGainBySix);
    in_range_.assign(values_.size(), 0);
    if (is_last_ || !exceeds(1)) {
      finish(fourth);
      if (is_last_ || !exceeds(1)) return true;
    }
    Mesh next = mesh_;
    const bool more_time = refines_time();
    next.time_level += more_time ? 1 : 0;
    const bool more_space = refine_space(low, next);
    const bool more_range = refine_range(fourth, next);
    const std::size_t most = model_.has_jumps() ? kMostDenseElements : kMostElements;
    const bool is_stuck = !(more_time || more_space || more_range) || next.edges.size() > most;
    if (!is_stuck) return replace(next);
    is_last_ = true;
    return is_finished_;
  }

  bool replace(const Mesh& mesh) {
    mesh_ = mesh;
    is_finished_ = false;
    return false;
  }

  [[nodiscard]] double scale(std::size_t k) const {
    return std::max(std::abs(values_[k].value), kThreeDigits * values_[k].size);
  }

  [[nodiscard]] double tolerance(std::size_t k) const {
    const double given = model_.question.terms[k].tolerance;
    return std::isnan(given) ? kThreeDigits * scale(k) : given;
  }

  // Four digits keep the gradient good where the tolerance is loose.
  [[nodiscard]] double aim(std::size_t k) const {
    const double digits =
        std::isnan(model_.question.terms[k].tolerance) ? kFiveDigits : kFourDigits;
    const double done = model_.work.done();
    if (done > kPatience && std::abs(values_[k].value) + in_space_[k] < kHopeless * payoff_size_)
      return HUGE_VAL;
    const double good = digits * std::min(scale(k), values_[k].spread);
    return std::max(done < kCheap ? std::min(tolerance(k), good) : tolerance(k),
                    4 * kRounding * values_[k].size);
  }

  [[nodiscard]] bool falls_short(std::size_t k, double share) const {
    return in_space_[k] + in_time_[k] + in_range_[k] > share * aim(k);
  }

  [[nodiscard]] bool exceeds(double share) const {
    for (std::size_t k = 0; k < values_.size(); ++k) {
      if (falls_short(k, share)) return true;
    }
    return false;
  }

  // Whether this part is a fair share of the error of a term that falls short.
  [[nodiscard]] bool is_to_blame(const Vector& part, std::size_t k, double share) const {
    return falls_short(k, 1) &&
           part[k] > std::max(aim(k) / 4, share * (in_space_[k] + in_time_[k] + in_range_[k]));
  }

  Vector range_errors(const Values& whole, std::array<bool, 2> sides) {
    const bool is_open = (sides[0] && mesh_.ends[0].is_open) || (sides[1] && mesh_.ends[1].is_open);
    if (!is_open && !model_.has_jumps()) return Vector(whole.size());
    const Mesh part = trimmed(mesh_, sides);
    if (part.edges.size() < 2) return Vector(whole.size(), HUGE_VAL);
    Vector errors =
        distances(whole, Discretisation(model_, part, 4, true).values(mesh_.time_level), 2);
    for (std::size_t k = 0; k < errors.size(); ++k) {
      if (std::isnan(errors[k]) && std::isfinite(whole[k].value)) errors[k] = HUGE_VAL;
    }
    return errors;
  }

  // With no horizon, the paths that reach an open end are taken never to return. Feller's test says
  // that they do if the drift there is too weak to carry them off.
  bool may_return() {
    for (const int side : {0, 1}) {
      if (std::isfinite(model_.longest) || !mesh_.ends[side].is_open) continue;
      const double x = mesh_.ends[side].inner;
      const double distance = std::abs(x - model_.question.terms.front().start);
      const Local local = model_.survey(x, 1e6 * distance);
      if (!(2 * (2 * side - 1) * (local.drift[0] + local.jump_drift) * distance > local.variance))
        return true;
    }
    return false;
  }

  void finish(const Values& fourth) {
    const Values sixth = values_;
    Discretisation high(model_, mesh_, 8);
    values_ = high.values(mesh_.time_level);
    const Vector last_gain = distances(values_, sixth, 1);
    in_range_ = range_errors(fourth, {true, true});
    const Vector at_atoms = atom_errors(model_, mesh_, values_);
    const bool returns = may_return();
    answer_ = Answer();
    answer_.mesh = mesh_;
    answer_.steps = high.steps;
    answer_.failure = "it needs too fine a grid";
    for (std::size_t k = 0; k < values_.size(); ++k) {
      // Where the solution is singular the error falls only as a power of the degree. With the
      // first power the second gain is half the first, and three times as much is still to come.
      const double slowness = last_gain[k] / (kGainBySix * in_space_[k]);
      in_space_[k] = std::max(in_space_[k],
                              last_gain[k] * (slowness > 0.25 ? std::min(12 * slowness, 10.0) : 3));
      if (returns) {
        const bool is_mean = model_.question.kind == Kind::kMean;
        in_range_[k] = std::max(in_range_[k], is_mean ? std::abs(1 - values_[k].value) : HUGE_VAL);
      }
      const double error =
          in_space_[k] + in_time_[k] + in_range_[k] + at_atoms[k] + kRounding * values_[k].size;
      answer_.value.push_back(values_[k].value);
      answer_.error.push_back(std::copysign(error, sixth[k].value - values_[k].value));
      answer_.tolerance.push_back(tolerance(k));
      answer_.scale.push_back(scale(k));
      answer_.is_flat.push_back(values_[k].is_flat);
      if (!(in_range_[k] <= tolerance(k)))
        answer_.failure = "its value rests on states too far out, and may be infinite";
      if (at_atoms[k] > tolerance(k)) answer_.failure = "paths with no noise end beside a kink";
    }
    is_finished_ = true;
  }

  [[nodiscard]] bool refines_time() const {
    for (std::size_t k = 0; k < values_.size(); ++k) {
      if (is_to_blame(in_time_, k, 0.2)) return mesh_.time_level < kMostTimeLevels;
    }
    return false;
  }

  // The elements with the largest indicators for the worst few terms are split. If that has not
  // helped of late, so are more of them.
  bool refine_space(Discretisation& low, Mesh& next) {
    std::vector<std::size_t> worst;
    for (std::size_t k = 0; k < values_.size(); ++k) {
      if (is_to_blame(in_space_, k, 0.02) && std::isfinite(values_[k].value)) worst.push_back(k);
    }
    if (worst.empty()) return false;
    const auto ratio = [&](std::size_t k) { return in_space_[k] / aim(k); };
    std::sort(worst.begin(), worst.end(),
              [&](std::size_t a, std::size_t b) { return ratio(a) > ratio(b); });
    const double excess = ratio(worst.front());
    stalls_ = excess < best_ / 2 ? 0 : stalls_ + 1;
    best_ = stalls_ == 0 ? excess : best_;

    const double threshold = stalls_ >= 2 ? 0.01 : (excess > 30 ? 0.05 : 0.2);
    std::vector<bool> is_marked(mesh_.edges.size() - 1);
    for (std::size_t i = 0; i < worst.size(); i += (worst.size() + 3) / 4) {
      const Vector indicators =
          low.indicators(model_.question.terms[worst[i]], values_[worst[i]], mesh_.time_level - 1);
      const double most = *std::max_element(indicators.begin(), indicators.end());
      for (std::size_t e = 0; e < indicators.size(); ++e)
        is_marked[e] = is_marked[e] || !(indicators[e] < threshold * most);
    }
    split(next, is_marked);
    return next.edges.size() > mesh_.edges.size();
  }

  bool refine_range(const Values& fourth, Mesh& next) {
    const auto matters = [&](const Vector& errors) {
      for (std::size_t k = 0; k < errors.size(); ++k) {
        if (is_to_blame(in_range_, k, 0.02) && !(errors[k] < in_range_[k] / 4)) return true;
      }
      return false;
    };
    if (!matters(in_range_)) return false;
    if (model_.has_jumps() && next.mark_level < 2 &&
        matters(range_errors(fourth, {false, false}))) {
      ++next.mark_level;
      return true;
    }
    bool is_extended = false;
    for (const int side : {0, 1}) {
      if (!mesh_.ends[side].is_open) continue;
      const bool is_alone = !mesh_.ends[1 - side].is_open || !std::isfinite(model_.longest);
      if (is_alone || matters(range_errors(fourth, {side == 0, side == 1})))
        is_extended = extend(model_, next, side) || is_extended;
    }
    return is_extended;
  }

  Model& model_;
  Answer& answer_;
  Mesh mesh_;
  Values values_;
  Vector in_space_;  // the parts of each term's error
  Vector in_time_;
  Vector in_range_;
  double payoff_size_ = 0;  // the least at any edge but 0
  bool is_last_ = false;
  bool is_finished_ = false;  // whether `answer_` is of this mesh
  double best_ = HUGE_VAL;    // the least ratio so far of the worst error in space to its aim
  int stalls_ = 0;            // rounds since that was halved
};

}  // namespace

Answer solve(const Context& context, const Equation& equation, const Question& question) {
  Answer answer;
  try {
    Model model(context, equation, question);
    Refinement(model, answer).run();
  } catch (const Unresolved& reason) {
    // The last answer that was finished, if any, still has its true errors.
    answer.failure = reason.what();
  }
  for (Vector* field : {&answer.value, &answer.error, &answer.tolerance, &answer.scale})
    field->resize(question.terms.size(), NAN);
  answer.is_flat.resize(question.terms.size());
  return answer;
}

Vector solve_on(const Context& context, const Equation& equation, const Question& question,
                const Mesh& mesh) {
  Vector values(question.terms.size(), NAN);
  try {
    Model model(context, equation, question);
    model.find_edges(mesh.unit);
    const Mesh own = moved(model, mesh);
    const Values found = Discretisation(model, own, 6).values(std::max(mesh.time_level - 1, 1));
    std::transform(found.begin(), found.end(), values.begin(),
                   [](const Value& one) { return one.value; });
  } catch (const Unresolved&) {
    return values;
  }
  return values;
}

}  // namespace mcerror::grid
