// A filter for one hidden state, by the trapezoid rule on an even lattice (Kitagawa 1987).
//
// The lattice has no ends: only the points that hold probability are kept. Its spacing moves in
// steps of a sixth in the logarithm, so it stays put while the parameters move a little, and the
// derivatives are those of the sum that is computed. A pass that finds the lattice too coarse, or
// probability arriving from points that it had dropped, starts again.
//
// The programs' own columns are the state before the step and after it. "move_reach" gives about
// the centre and standard deviation of the new state, and "move" its density. "start_reach" and
// "start" are the same for the first law. "emit" is the density of the row, and "locate" its
// logarithm at one value of the state. "tails" and "shown" are what a report averages.

#include <numeric>

#include "filter/jets.h"

namespace mcerror::filter {
namespace {

enum class Start : int { law, stationary, diffuse };
enum class Reads : int { after, before, both };

using Index = std::int64_t;

constexpr int kMostPoints = 4096;
constexpr std::size_t kMostPairs = 1 << 16;
// The points on each side of a diffuse start.
constexpr int kDiffusePoints = 1000;
// The search for a stationary law takes at most this many steps, and pairs in all. A state that has
// not settled by then starts from the wide law that it has reached.
constexpr int kMostBurnIn = 20000;
constexpr std::size_t kMostBurnInPairs = 1 << 24;
// The rule's relative error on a normal curve of w spacings is at most 2 exp(-2 pi^2 w^2), and its
// sign turns with the curve's place. So the rows' errors are added in squares. The log-likelihood
// may have this much, and a lattice that is refined aims at this width, whose error is 6e-6.
constexpr double kMostError = 0.01;
constexpr double kAimedWidth = 0.8;
// The first spacing that is tried, in standard deviations of a move.
constexpr double kFirstSpacing = 1 / kAimedWidth;
// Points with less than exp(-depth) of the probability are dropped.
constexpr double kFirstDepth = 32;
constexpr double kLastDepth = 160;

// Weights on consecutive points.
template <typename T>
struct Band {
  Index first = 0;
  std::vector<T> weights;

  [[nodiscard]] int size() const { return static_cast<int>(weights.size()); }
  [[nodiscard]] Index end() const { return first + size(); }
};

// In squared spacings.
template <typename Weight>
double variance_of(int size, const Weight& weight) {
  double total = 0;
  double sum = 0;
  double squares = 0;
  for (int k = 0; k < size; ++k) {
    total += weight(k);
    sum += weight(k) * k;
    squares += weight(k) * k * k;
  }
  return std::max(squares / total - (sum / total) * (sum / total), 0.0);
}

template <int W>
class Lattice {
 public:
  Lattice(const Pass& pass, Result& result)
      : pass_(pass),
        result_(result),
        start_(static_cast<Start>(option("start"))),
        reads_(static_cast<Reads>(option("reads"))),
        is_count_(option("is_count") != 0),
        lowest_(option("lowest")),
        highest_(option("highest")),
        move_reach_(pass, "move_reach"),
        move_(pass, "move"),
        emit_(pass, "emit") {}

  void run() {
    double scale = 1;
    if (start_ == Start::law) {
      Jets<W> reach(pass_, "start_reach");
      reach.run(pass_.begin, false, 1);
      centre_ = reach.number(0, 0);
    } else if (!is_count_ || start_ == Start::diffuse) {
      centre_ = locate();
    }
    if (!is_count_) {
      move_reach_.run(std::min(pass_.begin + 1, pass_.end - 1), false, 1, {{&centre_}});
      scale = move_reach_.number(1, 0);
      if (!(scale > 0) || !std::isfinite(scale + centre_)) return;
      // A row that reads both ends of the move narrows it further.
      set_spacing(reads_ == Reads::both ? kAimedWidth * scale : kFirstSpacing * scale);
    }
    if (option("spacing") > 0) {
      spacing_ = option("spacing");
      depth_ = option("depth");
      slack_ = 3;
    }
    for (int attempt = 0; attempt < 12; ++attempt) {
      again_ = false;
      filter();
      if (!again_) return;
    }
    result_.is_resolved = false;
  }

 private:
  using Law = Band<Dual<W>>;

  struct Move {
    Index from = 0;
    int epoch = -1;
    Law law;
  };

  [[nodiscard]] double option(const char* name) const { return pass_.filter.options.at(name); }

  void set_spacing(double most) {
    spacing_ = std::exp(std::floor(6 * std::log(most) + 0.5) / 6 - 1.0 / 12);
  }

  [[nodiscard]] double point(Index k) const {
    return is_count_ ? static_cast<double>(k) : (static_cast<double>(k) + 0.5) * spacing_;
  }

  [[nodiscard]] Index index(double z) const {
    return static_cast<Index>(std::floor(std::clamp(z / spacing_, lowest_, highest_)));
  }

  const double* points(Index first, int size) {
    points_.resize(size);
    for (int k = 0; k < size; ++k) points_[k] = point(first + k);
    return points_.data();
  }

  // Where the first few rows put the state.
  double locate() {
    Jets<W> density(pass_, "locate");
    constexpr int kTrials = 255;
    std::vector<double> trials(kTrials);
    double best = 0;
    for (int zoom = 0; zoom < 5; ++zoom) {
      const double reach = 30 * std::pow(100.0, -zoom);
      const auto trial = [&](std::ptrdiff_t k) {
        return best + reach * (2.0 * static_cast<double>(k) / (kTrials - 1) - 1);
      };
      for (int k = 0; k < kTrials; ++k) trials[k] = std::sinh(trial(k));
      std::vector<double> heights(kTrials);
      for (int row = pass_.begin; row < std::min(pass_.begin + 16, pass_.end); ++row) {
        density.run(row, false, kTrials, {{trials.data()}, {trials.data()}});
        for (int k = 0; k < kTrials; ++k) {
          heights[k] += std::isfinite(density.number(0, k)) ? density.number(0, k) : -HUGE_VAL;
        }
      }
      best = trial(std::max_element(heights.begin(), heights.end()) - heights.begin());
    }
    return std::sinh(best);
  }

  // Scales `law` to a total of 1, drops its negligible ends, and returns the total that it had.
  Dual<W> normalise(Law& law) const {
    auto& weights = law.weights;
    Dual<W> total = std::accumulate(weights.begin(), weights.end(), Dual<W>{});
    const double least = negligible_ * total.value();
    const auto is_kept = [least](const Dual<W>& x) { return x.value() > least; };
    if (highest_ - lowest_ > 8) {
      weights.erase(std::find_if(weights.rbegin(), weights.rend(), is_kept).base(), weights.end());
      const auto kept = std::find_if(weights.begin(), weights.end(), is_kept);
      law.first += kept - weights.begin();
      weights.erase(weights.begin(), kept);
    }
    const Dual<W> factor = inverse(total);
    for (Dual<W>& weight : weights) weight = weight * factor;
    return total;
  }

  // The law that `reach` and `density` give from the state `from`. It is empty if they have none.
  void tabulate(Jets<W>& reach, Jets<W>& density, int row, double from, Law& law) {
    reach.run(row, false, 1, {{&from}});
    const double centre = reach.number(0, 0);
    law.weights.clear();
    double half = std::sqrt(2 * depth_) * reach.number(1, 0) + spacing_;
    if (!std::isfinite(centre + half) || !(half >= spacing_)) return;
    for (;; half *= 2) {
      law.first = index(centre - half);
      const Index last = index(centre + half);
      if (last - law.first >= kMostPoints) {
        result_.is_resolved = false;
        law.weights.clear();
        return;
      }
      const auto size = static_cast<int>(last - law.first + 1);
      density.run(row, false, size, {{&from, false}, {points(law.first, size)}});
      law.weights.resize(size);
      double total = 0;
      for (int k = 0; k < size; ++k) {
        law.weights[k] = density.number(0, k) == 0 ? Dual<W>{} : density.dual(0, k);
        total += law.weights[k].value();
      }
      if (total == 0) {
        law = {index(centre), {Dual<W>::constant(1)}};
        return;
      }
      const double least = 10 * negligible_ * total;
      if ((law.first == index(-HUGE_VAL) || !(law.weights.front().value() > least)) &&
          (last == index(HUGE_VAL) || !(law.weights.back().value() > least))) {
        break;
      }
    }
    if (!std::isfinite(normalise(law).value())) law.weights.clear();
  }

  // Sets `rows_` to the move from each point of `law`, and returns the span that they reach.
  std::pair<Index, Index> find_moves(int row, Index first, int size) {
    if (!move_.reads_alike(row, moved_row_)) ++epoch_;
    moved_row_ = row;
    if (static_cast<int>(moves_.size()) < size) {
      moves_.assign(std::size_t{2} << static_cast<int>(std::log2(2 * size)), Move{});
    }
    rows_.resize(size);
    pairs_ = 0;
    std::pair<Index, Index> span{std::numeric_limits<Index>::max(),
                                 std::numeric_limits<Index>::min()};
    for (int i = 0; i < size; ++i) {
      Move& move = moves_[static_cast<std::size_t>(first + i) & (moves_.size() - 1)];
      if (move.from != first + i || move.epoch != epoch_) {
        move.from = first + i;
        move.epoch = epoch_;
        tabulate(move_reach_, move_, row, point(move.from), move.law);
      }
      rows_[i] = &move.law;
      if (move.law.size() == 0) continue;
      span = {std::min(span.first, move.law.first), std::max(span.second, move.law.end())};
      pairs_ += move.law.size();
    }
    return span;
  }

  // Runs `jets` on each pair of a point from `first` and one that it can move to.
  void run_on_pairs(Jets<W>& jets, int row, Index first) {
    sources_.resize(pairs_);
    points_.resize(pairs_);
    for (std::size_t i = 0, pair = 0; i < rows_.size(); ++i) {
      std::fill_n(sources_.data() + pair, rows_[i]->size(), point(first + static_cast<Index>(i)));
      for (Index j = rows_[i]->first; j < rows_[i]->end(); ++j) points_[pair++] = point(j);
    }
    jets.run(row, false, static_cast<int>(pairs_), {{sources_.data()}, {points_.data()}});
  }

  // Multiplies the law by the density of a row that reads one end of the step.
  void weigh(int row) {
    const double* z = points(law_.first, law_.size());
    emit_.run(row, false, law_.size(), {{z}, {z}});
    for (int k = 0; k < law_.size(); ++k) {
      Dual<W>& weight = law_.weights[k];
      const bool is_fringe = weight.value() < 100 * negligible_;
      weight = emit_.number(0, k) == 0 ? Dual<W>{} : weight * emit_.dual(0, k);
      if (is_fringe) fringe_ += weight.value();
    }
  }

  // Moves the law on by a step, weighing each pair if `emits`. Returns false if it can't.
  bool advance(int row, bool emits) {
    const auto [first, end] = find_moves(row, law_.first, law_.size());
    if (pairs_ == 0) return false;
    if (end - first > kMostPoints || pairs_ > kMostPairs) return result_.is_resolved = false;
    next_.first = first;
    next_.weights.assign(end - first, Dual<W>{});
    if (emits) run_on_pairs(emit_, row, law_.first);
    double heaviest = 0;
    int mode = 0;
    int mode_pair = 0;
    for (int i = 0, pair = 0; i < law_.size(); pair += rows_[i++]->size()) {
      const int size = rows_[i]->size();
      if (size == 0) continue;
      const double mass = law_.weights[i].value();
      const typename Dual<W>::Parts tangent = law_.weights[i].tangent();
      const Dual<W>* moves = rows_[i]->weights.data();
      Dual<W>* out = &next_.weights[rows_[i]->first - first];
      double share = emits ? 0 : mass;  // of the row's likelihood
      for (int j = 0; j < size && !emits; ++j) {
        out[j].parts += moves[j].parts * mass + tangent * moves[j].value();
      }
      for (int j = 0; j < size && emits; ++j) {
        const double prior = mass * moves[j].value();
        const double density = emit_.number(0, pair + j);
        if (density == 0 || prior < 1e-3 * negligible_) continue;
        const double total = out[j].value() + prior * density;
        out[j].parts += (moves[j].parts * mass + tangent * moves[j].value()) * density +
                        emit_.dual(0, pair + j).parts * prior;
        out[j].parts[0] = total;
        if (prior < 100 * negligible_) fringe_ += prior * density;
        share += prior * density;
      }
      if (share > heaviest) std::tie(heaviest, mode, mode_pair) = std::tuple(share, i, pair);
    }
    move_variance_ = variance_of(rows_[mode]->size(), [&](int j) {
      return rows_[mode]->weights[j].value() * (emits ? emit_.number(0, mode_pair + j) : 1);
    });
    std::swap(law_, next_);
    return true;
  }

  // Whether the sum over the law, times the next move, is too narrow for the lattice.
  bool refine(bool has_moved) {
    if (is_count_) return false;
    const double own = variance_of(law_.size(), [&](int k) { return law_.weights[k].value(); });
    const double width = std::sqrt(has_moved ? 1 / (1 / own + 1 / move_variance_) : own);
    if (width < 1) squared_error_ += 4 * std::exp(-4 * std::pow(EIGEN_PI * width, 2));
    if (!(squared_error_ > std::pow(slack_ * kMostError, 2))) return false;
    set_spacing(spacing_ * std::clamp(width / kAimedWidth, 0.25, 0.85));
    return again_ = true;
  }

  bool begin() {
    if (start_ == Start::law) {
      Jets<W> reach(pass_, "start_reach");
      Jets<W> density(pass_, "start");
      tabulate(reach, density, pass_.begin, centre_, law_);
      return law_.size() > 0 && !refine(false);
    }
    const double half = start_ == Start::diffuse ? kDiffusePoints * spacing_ : 0;
    law_.first = index(centre_ - half);
    law_.weights.assign(index(centre_ + half) - law_.first + 1, Dual<W>::constant(1));
    normalise(law_);
    if (start_ == Start::diffuse) return true;
    std::size_t work = 0;
    for (int step = 0; step < kMostBurnIn && work < kMostBurnInPairs; ++step, work += pairs_) {
      if (!advance(pass_.begin, false)) return false;
      normalise(law_);
      double change = 0;
      for (Index k = law_.first; k < law_.end(); ++k) {
        const bool was_kept = k >= next_.first && k < next_.end();
        const double before = was_kept ? next_.weights[k - next_.first].value() : 0;
        change += std::abs(law_.weights[k - law_.first].value() - before);
      }
      if (change < 1e-11) break;
    }
    pause(pass_, 0);
    return !refine(true);
  }

  // Whether the law still reaches the ends of its diffuse start.
  [[nodiscard]] bool is_diffuse() const {
    const double half = (kDiffusePoints - 1) * spacing_;
    const bool is_low = law_.first <= index(centre_ - half) && law_.first > index(-HUGE_VAL);
    return is_low || (law_.end() > index(centre_ + half) && law_.end() <= index(HUGE_VAL));
  }

  [[nodiscard]] bool moves_at(int row) const { return row > pass_.begin || option("moves") != 0; }

  void filter() {
    negligible_ = std::exp(-depth_);
    squared_error_ = 0;
    result_.is_resolved = true;
    ++epoch_;
    moved_row_ = pass_.begin;
    history_.clear();
    if (!begin()) return;
    Terms<W> terms(pass_, result_);
    bool counts = start_ != Start::diffuse;
    for (int row = pass_.begin; row < pass_.end; ++row) {
      if (pass_.reports) remember();
      fringe_ = 0;
      if (reads_ == Reads::before) weigh(row);
      if (moves_at(row) && !advance(row, reads_ == Reads::both)) return;
      if (reads_ == Reads::after) weigh(row);
      const Dual<W> total = normalise(law_);
      if (!(fringe_ < slack_ * 1e-3 * total.value()) && !std::isnan(total.value())) {
        if (depth_ < kLastDepth) {
          depth_ *= 1.5;
          again_ = true;
          return;
        }
        result_.is_resolved = false;
      }
      if (!(total.value() > 0) || law_.size() == 0 || refine(moves_at(row))) return;
      terms.add(row, counts ? logarithm(total) : Dual<W>{});
      counts = counts || !is_diffuse();
      if (row % 64 == 63) pause(pass_, row);
    }
    terms.finish(law_.weights);
    const double* z = points(law_.first, law_.size());
    result_.tables["lattice"] = {{spacing_, depth_}};
    result_.tables["points"] = {std::vector<double>(z, z + law_.size())};
    if (!pass_.reports || pass_.first > 0) return;
    remember();
    report();
  }

  void remember() {
    Band<double> law{law_.first, std::vector<double>(law_.size())};
    for (int k = 0; k < law_.size(); ++k) law.weights[k] = law_.weights[k].value();
    history_.push_back(std::move(law));
  }

  static void summarise(const Jets<W>& shown, const std::vector<double>& weights, int row,
                        Columns& means, Columns& variances) {
    const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
    for (int value = 0; value < shown.values(); ++value) {
      double mean = 0;
      double variance = 0;
      for (int k = 0; k < static_cast<int>(weights.size()); ++k) {
        mean += weights[k] * shown.number(value, k) / total;
      }
      for (int k = 0; k < static_cast<int>(weights.size()); ++k) {
        variance += weights[k] * std::pow(shown.number(value, k) - mean, 2) / total;
      }
      means[value][row] = mean;
      variances[value][row] = variance;
    }
  }

  // Goes back through the rows. `ahead` is the likelihood of the later rows at each point.
  void report() {
    Jets<W> shown(pass_, "shown");
    Jets<W> tails(pass_, "tails");
    const auto table = [&](const char* name, const Jets<W>& jets) -> Columns& {
      return new_table(pass_, result_, name, jets.values());
    };
    Columns& filtered = table("filtered", shown);
    Columns& filtered_variance = table("filtered_variance", shown);
    Columns& smoothed = table("smoothed", shown);
    Columns& smoothed_variance = table("smoothed_variance", shown);
    Columns& predicted = table("tails", tails);
    std::vector<double> ahead(history_.back().size(), 1);
    for (int row = pass_.end - 1; row >= pass_.begin; --row) {
      const Band<double>& before = history_[row - pass_.begin];
      const Band<double>& after = history_[row - pass_.begin + 1];
      const double* z = points(after.first, after.size());
      shown.run(row, false, after.size(), {{z}, {z}});
      summarise(shown, after.weights, row, filtered, filtered_variance);
      std::vector<double> both = after.weights;
      for (int k = 0; k < after.size(); ++k) both[k] *= ahead[k];
      summarise(shown, both, row, smoothed, smoothed_variance);
      if (moves_at(row)) {
        find_moves(row, before.first, before.size());
        ahead = step_back(row, before, after, ahead);
      }
      predict(tails, row, before, predicted);
      if (row % 256 == 0) pause(pass_, row);
    }
  }

  std::vector<double> step_back(int row, const Band<double>& before, const Band<double>& after,
                                const std::vector<double>& ahead) {
    run_on_pairs(emit_, row, before.first);
    std::vector<double> earlier(before.size());
    for (int i = 0, pair = 0; i < before.size(); ++i) {
      for (Index j = rows_[i]->first; j < rows_[i]->end(); ++j, ++pair) {
        if (j < after.first || j >= after.end()) continue;
        earlier[i] += rows_[i]->weights[j - rows_[i]->first].value() * emit_.number(0, pair) *
                      ahead[j - after.first];
      }
    }
    const double most = *std::max_element(earlier.begin(), earlier.end());
    for (double& x : earlier) x /= most;
    return earlier;
  }

  // The means of `tails` under the law before the row is seen.
  void predict(Jets<W>& tails, int row, const Band<double>& before, Columns& predicted) {
    Band<double> law = before;
    const bool is_paired = reads_ == Reads::both;
    if (moves_at(row) && reads_ != Reads::before) {
      const auto [first, end] = find_moves(row, before.first, before.size());
      law = {first, std::vector<double>(is_paired ? pairs_ : end - first)};
      for (int i = 0, pair = 0; i < before.size(); ++i) {
        for (int j = 0; j < rows_[i]->size(); ++j, ++pair) {
          law.weights[is_paired ? pair : rows_[i]->first + j - first] +=
              before.weights[i] * rows_[i]->weights[j].value();
        }
      }
    }
    if (is_paired) {
      run_on_pairs(tails, row, before.first);
    } else {
      const double* z = points(law.first, law.size());
      tails.run(row, false, law.size(), {{z}, {z}});
    }
    for (int value = 0; value < tails.values(); ++value) {
      double sum = 0;
      for (int k = 0; k < law.size(); ++k) sum += law.weights[k] * tails.number(value, k);
      predicted[value][row] = sum;
    }
  }

  const Pass& pass_;
  Result& result_;
  Start start_;
  Reads reads_;
  bool is_count_;
  double lowest_;  // the least and the greatest index
  double highest_;
  Jets<W> move_reach_;
  Jets<W> move_;
  Jets<W> emit_;
  double centre_ = 0;
  double spacing_ = 1;
  double slack_ = 1;  // on the errors, so that a lattice that was given is kept
  double depth_ = kFirstDepth;
  double negligible_ = 0;
  bool again_ = false;
  Law law_;
  Law next_;
  std::vector<Move> moves_;  // a cache by point, which holds while `epoch_` does
  int epoch_ = 0;
  int moved_row_ = 0;
  std::vector<const Law*> rows_;
  std::size_t pairs_ = 0;
  double fringe_ = 0;  // what a row's likelihood owes to points that were nearly dropped
  double move_variance_ = 0;
  double squared_error_ = 0;
  std::vector<double> sources_;
  std::vector<double> points_;
  std::vector<Band<double>> history_;
};

}  // namespace

template <int W>
void run_lattice(const Pass& pass, Result& result) {
  Lattice<W>(pass, result).run();
}

template void run_lattice<4>(const Pass&, Result&);
template void run_lattice<8>(const Pass&, Result&);

}  // namespace mcerror::filter
