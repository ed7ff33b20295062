// What the filters share: running a program with derivatives, and recording a pass's terms.
#pragma once

#include <algorithm>
#include <limits>
#include <string>
#include <vector>

#include "engine/row_function.h"
#include "filter/dual.h"
#include "filter/filter.h"

namespace mcerror::filter {

constexpr double kMissing = std::numeric_limits<double>::quiet_NaN();

template <int W>
class Jets {
 public:
  Jets(const Pass& pass, const std::string& name)
      : pass_(pass),
        source_(pass.filter.programs.at(name)),
        function_(pass.context.kernels, source_.program, own_parameters().data()),
        columns_(source_.columns.size()),
        gathered_(static_cast<std::size_t>(values()) * W, static_cast<int>(function_.outputs())) {
    for (int value = 0; value < values(); ++value) {
      for (int k = 0; k < W && pass.first + k <= pass.parameters; ++k) {
        const int part = k == 0 ? 0 : pass.first + k;
        if (part < source_.width && slot(value, part) >= 0) {
          gathered_[value * W + k] = slot(value, part);
        }
      }
      if (slot(value, 0) >= 0) gathered_[value * W] = slot(value, 0);
    }
  }

  [[nodiscard]] int values() const {
    return static_cast<int>(source_.slots.size()) / source_.width;
  }

  // Runs `count` lanes: on the table's rows from `row` if they `advance`, else all on that row.
  void run(int row, bool advance, int count, const std::vector<Column>& own = {}) {
    const auto given = static_cast<int>(pass_.table.columns.size());
    for (std::size_t k = 0; k < columns_.size(); ++k) {
      const int column = source_.columns[k];
      columns_[k] = column < given ? Column{pass_.table.columns[column] + row, advance}
                                   : own.at(column - given);
    }
    count_ = count;
    const std::size_t used = function_.outputs() * count_;
    if (out_.size() < used + count_) out_.resize(used + count_);
    function_.map(columns_, count_, out_.data());
    std::fill_n(out_.data() + used, count_, 0.0);
  }

  // Whether the table's rows `a` and `b` are the same in all that the program reads.
  [[nodiscard]] bool reads_alike(int a, int b) const {
    const auto& table = pass_.table.columns;
    return std::all_of(source_.columns.begin(), source_.columns.end(), [&](std::size_t column) {
      return column >= table.size() || table[column][a] == table[column][b];
    });
  }

  [[nodiscard]] bool is_zero(int value) const { return slot(value, 0) < 0; }

  [[nodiscard]] double number(int value, int lane) const {
    return out_[gathered_[value * W] * count_ + lane];
  }

  [[nodiscard]] Dual<W> dual(int value, int lane) const {
    Dual<W> x;
    const int* slots = &gathered_[value * W];
#pragma GCC unroll 8
    for (int k = 0; k < W; ++k) x.parts[k] = out_[slots[k] * count_ + lane];
    return x;
  }

  // The same, where the filter's own columns move with the parameters as `own` do.
  [[nodiscard]] Dual<W> chained(int value, int lane, const std::vector<Dual<W>>& own) const {
    Dual<W> x = dual(value, lane);
    for (std::size_t k = 0; k < own.size(); ++k) {
      const int place = slot(value, 1 + pass_.parameters + static_cast<int>(k));
      if (place < 0) continue;
      const double slope = out_[place * count_ + lane];
      // One by one, as they were written: a wider load would wait for the stores.
#pragma GCC unroll 8
      for (int j = 1; j < W; ++j) x.parts[j] += slope * own[k].parts[j];
    }
    return x;
  }

 private:
  [[nodiscard]] int slot(int value, int part) const {
    return source_.slots[value * source_.width + part];
  }

  [[nodiscard]] std::vector<double> own_parameters() const {
    std::vector<double> own;
    own.reserve(source_.parameters.size());
    for (const int place : source_.parameters) own.push_back(pass_.theta[place]);
    return own;
  }

  const Pass& pass_;
  const JetProgram& source_;
  RowFunction function_;
  std::vector<Column> columns_;
  std::vector<int> gathered_;  // for each value, the outputs that fill a Dual
  std::vector<double> out_;    // the outputs, and then a column of zeros
  std::size_t count_ = 0;
};

// The values of the program "start". Its own columns are the means of the values of "means" over
// the whole table.
template <int W>
std::vector<Dual<W>> start_values(const Pass& pass) {
  Jets<W> averaged(pass, "means");
  std::vector<Dual<W>> means(averaged.values());
  const auto rows = static_cast<int>(pass.table.rows);
  for (int row = 0; row < rows && !means.empty(); row += kNarrowBlock) {
    const int count = std::min(kNarrowBlock, rows - row);
    averaged.run(row, true, count);
    for (int k = 0; k < averaged.values(); ++k) {
      for (int lane = 0; lane < count; ++lane) means[k] += averaged.dual(k, lane);
    }
  }
  std::vector<Column> own;
  for (Dual<W>& mean : means) {
    mean = (1.0 / rows) * mean;
    own.push_back({mean.parts.data(), false});
  }
  Jets<W> start(pass, "start");
  start.run(pass.begin, false, 1, own);
  std::vector<Dual<W>> values(start.values());
  for (int k = 0; k < start.values(); ++k) values[k] = start.chained(k, 0, means);
  return values;
}

// Writes this pass's share of a list of derivatives and their value, which are `stride` apart.
template <int W>
void scatter(const Pass& pass, const Dual<W>& x, double* out, std::size_t stride = 1) {
  for (int k = 1; k < W && pass.first + k <= pass.parameters; ++k) {
    out[(pass.first + k - 1) * stride] = x.parts[k];
  }
  out[pass.parameters * stride] = x.value();
}

template <int W>
class Terms {
 public:
  Terms(const Pass& pass, Result& result) : pass_(pass), result_(result) {}

  void add(int row, const Dual<W>& term) {
    if (row < pass_.first_term) return;
    sum_ += term;
    if (result_.scores != nullptr) {
      scatter(pass_, term, result_.scores + (row - pass_.first_term), pass_.end - pass_.first_term);
    }
  }

  // A pass that does not get this far leaves its sums NaN.
  void finish(const std::vector<Dual<W>>& last) {
    scatter(pass_, sum_, result_.sums.data());
    if (!pass_.keeps_last) return;
    result_.last.resize(last.size(), std::vector<double>(pass_.parameters + 1));
    for (std::size_t k = 0; k < last.size(); ++k) scatter(pass_, last[k], result_.last[k].data());
  }

 private:
  const Pass& pass_;
  Result& result_;
  Dual<W> sum_;
};

// A new table of the result, full of NaN.
inline Columns& new_table(const Pass& pass, Result& result, const std::string& name, int columns) {
  return result.tables[name] = Columns(pass.reports ? columns : 0,
                                       std::vector<double>(pass.reports ? pass.end : 0, kMissing));
}

inline void pause(const Pass& pass, int row) {
  pass.context.pause(static_cast<double>(row) / pass.end);
}

}  // namespace mcerror::filter
