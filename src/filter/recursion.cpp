// States that the data decide, such as GARCH's variance.
//
// A block of rows is taken in two sweeps. The first finds the states. The second has them as
// columns, so that all its work but the chain rule is done on whole vectors.

#include "filter/jets.h"

namespace mcerror::filter {
namespace {

// Fills in the `states` before each of `count` rows, from those before the first.
template <int W>
void advance(Jets<W>& step, bool is_affine, int row, int count, Columns& states) {
  const auto size = static_cast<int>(states.size());
  if (is_affine) {
    // For each state, `step` gives an intercept and then a slope on each state.
    step.run(row, true, count);
    for (int lane = 0; lane + 1 < count; ++lane) {
      for (int i = 0, value = 0; i < size; ++i) {
        double sum = step.number(value++, lane);
        for (int j = 0; j < size; ++j, ++value) {
          if (!step.is_zero(value)) sum += step.number(value, lane) * states[j][lane];
        }
        states[i][lane + 1] = sum;
      }
    }
    return;
  }
  std::vector<Column> own(size);
  for (int lane = 0; lane + 1 < count; ++lane) {
    for (int i = 0; i < size; ++i) own[i] = {&states[i][lane]};
    step.run(row + lane, true, 1, own);
    for (int i = 0; i < size; ++i) states[i][lane + 1] = step.number(i, 0);
  }
}

}  // namespace

template <int W>
void run_recursion(const Pass& pass, Result& result) {
  std::vector<Dual<W>> now = start_values<W>(pass);
  std::vector<Dual<W>> next = now;
  const auto size = static_cast<int>(now.size());
  const bool is_affine = pass.filter.options.at("is_affine") != 0;
  Jets<W> step(pass, "step");
  Jets<W> row_terms(pass, "terms");  // the new states, and then the log-density
  Columns states(size, std::vector<double>(kNarrowBlock));
  std::vector<Column> own;
  own.reserve(size);
  for (const std::vector<double>& state : states) own.push_back({state.data()});
  Columns& before = new_table(pass, result, "before", size);
  Terms<W> terms(pass, result);
  for (int row = pass.begin, block = 1; row < pass.end; row += kNarrowBlock, ++block) {
    const int count = std::min(kNarrowBlock, pass.end - row);
    for (int i = 0; i < size; ++i) states[i][0] = now[i].value();
    advance(step, is_affine, row, count, states);
    row_terms.run(row, true, count, own);
    for (int lane = 0; lane < count; ++lane) {
      terms.add(row + lane, row_terms.chained(size, lane, now));
      for (int i = 0; i < size; ++i) next[i] = row_terms.chained(i, lane, now);
      now.swap(next);
    }
    for (std::size_t i = 0; i < before.size(); ++i) {
      std::copy_n(states[i].begin(), count, before[i].begin() + row);
    }
    if (block % 256 == 0) pause(pass, row);
  }
  terms.finish(now);
}

template void run_recursion<4>(const Pass&, Result&);
template void run_recursion<8>(const Pass&, Result&);

}  // namespace mcerror::filter
