#include "transform/formula.h"

namespace mcerror::transform {

Formula::Formula(const Kernels& kernels, Program program, const double* parameters,
                 bool has_variable, std::vector<const double*> columns, int directions)
    : program_(std::move(program)),
      function_(kernels, program_, parameters),
      has_variable_(has_variable),
      columns_(std::move(columns)),
      directions_(directions) {
  require(directions >= 0 && directions <= kDirections, "too many directions");
}

void Formula::map(const double* x, std::size_t rows, double* out) {
  bound_.clear();
  if (has_variable_) bound_.push_back({x});
  for (const double* column : columns_) bound_.push_back({column + term_, false});
  function_.map(bound_, rows, out);
}

Dual Formula::read(std::size_t number, std::size_t row, std::size_t rows) const {
  const std::size_t first = number * (1 + directions_);
  Dual x{out_[first * rows + row]};
  if (first + directions_ < outputs()) {
    for (std::size_t k = 0; k < directions_; ++k) x.d[k] = out_[(first + 1 + k) * rows + row];
  }
  return x;
}

std::vector<Dual> Formula::numbers(double x) {
  out_.resize(outputs());
  map(&x, 1, out_.data());
  std::vector<Dual> result(outputs() / (1 + directions_));
  for (std::size_t k = 0; k < result.size(); ++k) result[k] = read(k, 0, 1);
  return result;
}

std::vector<Point> Formula::points(const std::vector<double>& x) {
  require(outputs() >= 2 + directions_, "a formula without a slope");
  out_.resize(outputs() * x.size());
  map(x.data(), x.size(), out_.data());
  std::vector<Point> result;
  result.reserve(x.size());
  for (std::size_t i = 0; i < x.size(); ++i) {
    result.push_back({read(0, i, x.size()), read(1, i, x.size())});
  }
  return result;
}

std::vector<Break> Formula::breaks(std::vector<double> grid) {
  const auto switches = [&](const double* x, std::size_t rows, double* out) { map(x, rows, out); };
  return find_breaks(switches, outputs(), std::move(grid));
}

}  // namespace mcerror::transform
