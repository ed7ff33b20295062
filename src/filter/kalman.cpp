// Kalman's filter, one observation at a time and with an exact diffuse start (Koopman and Durbin
// 2000), and the smoother of Rauch, Tung and Striebel (1965).
//
// In a step, w is the old states followed by the step's shocks. The observations and the new states
// are affine in w. For each row the program "terms" gives, in this order:
//   the shocks' covariance
//   for each state, an intercept and the slopes on w
//   for each observation: whether it is present, its value less its intercept, its own variance,
//   the logarithm of a Jacobian, and the slopes on w
// "start" gives for each state its Start, mean and variance.

#include <Eigen/Cholesky>

#include "filter/jets.h"

namespace mcerror::filter {
namespace {

enum class Start : int { given, stationary, diffuse };

// A diffuse variance starts at 1, and below this it is rounding.
constexpr double kSpent = 1e-9;

template <int W>
class Matrix {
 public:
  Matrix(int rows, int columns)
      : rows_(rows), columns_(columns), cells_(static_cast<std::size_t>(rows) * columns) {}

  [[nodiscard]] int rows() const { return rows_; }
  [[nodiscard]] int columns() const { return columns_; }
  Dual<W>& operator()(int i, int j = 0) { return cells_[i * columns_ + j]; }
  const Dual<W>& operator()(int i, int j = 0) const { return cells_[i * columns_ + j]; }

  // Sets this to a b, or to a b' if `transposed`.
  void multiply(const Matrix& a, const Matrix& b, bool transposed = false) {
    for (int i = 0; i < rows_; ++i) {
      for (int j = 0; j < columns_; ++j) {
        Dual<W> sum;
        for (int k = 0; k < a.columns_; ++k) sum += a(i, k) * (transposed ? b(j, k) : b(k, j));
        (*this)(i, j) = sum;
      }
    }
  }

  void add(const Matrix& b) {
    for (std::size_t k = 0; k < cells_.size(); ++k) cells_[k] += b.cells_[k];
  }

  // Sets this to `corner`, with zeros beyond it.
  void extend(const Matrix& corner) {
    for (int i = 0; i < rows_; ++i) {
      for (int j = 0; j < columns_; ++j) {
        (*this)(i, j) = i < corner.rows_ && j < corner.columns_ ? corner(i, j) : Dual<W>{};
      }
    }
  }

  [[nodiscard]] Eigen::MatrixXd values() const {
    return Eigen::MatrixXd::NullaryExpr(rows_, columns_, [this](Eigen::Index i, Eigen::Index j) {
      return cells_[i * columns_ + j].value();
    });
  }

 private:
  int rows_;
  int columns_;
  std::vector<Dual<W>> cells_;
};

// A normal law whose covariance is `finite` plus an infinite multiple of `diffuse`.
template <int W>
struct Law {
  explicit Law(int size) : mean(size, 1), finite(size, size), diffuse(size, size) {}
  Matrix<W> mean;
  Matrix<W> finite;
  Matrix<W> diffuse;
};

// The law of w given a row, and how the new states follow from it.
struct Moment {
  Eigen::VectorXd mean;
  Eigen::MatrixXd covariance;
  Eigen::MatrixXd slopes;
  Eigen::VectorXd next;
};

template <int W>
class Kalman {
 public:
  Kalman(const Pass& pass, Result& result)
      : pass_(pass),
        result_(result),
        start_(start_values<W>(pass)),
        size_(static_cast<int>(start_.size()) / 3),
        whole_(size_ + static_cast<int>(pass.filter.options.at("shocks"))),
        observed_(static_cast<int>(pass.filter.options.at("observed"))),
        jets_(pass, "terms"),
        states_(size_),
        joint_(whole_),
        intercepts_(size_, 1),
        slopes_(size_, whole_),
        half_(size_, whole_),
        loading_(1, whole_),
        gain_(whole_, 1),
        diffuse_gain_(whole_, 1) {}

  void run() {
    Terms<W> terms(pass_, result_);
    Columns& residuals = new_table(pass_, result_, "residuals", observed_);
    Columns& means = new_table(pass_, result_, "filtered", size_);
    Columns& variances = new_table(pass_, result_, "filtered_variance", size_);
    for (int row = pass_.begin; row < pass_.end; ++row) {
      const int lane = (row - pass_.begin) % kNarrowBlock;
      if (lane == 0) jets_.run(row, true, std::min(kNarrowBlock, pass_.end - row));
      if (row == pass_.begin && !begin()) return;
      int value = read_step(lane);
      Dual<W> term;
      for (int k = 0; k < observed_; ++k, value += 4 + whole_) {
        if (jets_.number(value, lane) == 0) continue;
        const double residual = observe(value, lane, term);
        if (pass_.reports) residuals[k][row] = residual;
      }
      terms.add(row, term);
      move();
      if (pass_.reports) remember(row, means, variances);
      if (row % 4096 == 4095) pause(pass_, row);
    }
    std::vector<Dual<W>> last;
    last.reserve(static_cast<std::size_t>(size_) * (size_ + 1));
    for (int i = 0; i < size_; ++i) last.push_back(states_.mean(i));
    for (int i = 0; i < size_ * size_; ++i) last.push_back(states_.finite(i / size_, i % size_));
    terms.finish(last);
    result_.is_resolved = !is_diffuse_;
    if (pass_.reports) smooth();
  }

 private:
  // Sets the law of w, and returns the place of the first observation's values.
  int read_step(int lane) {
    joint_.mean.extend(states_.mean);
    joint_.finite.extend(states_.finite);
    if (is_diffuse_) joint_.diffuse.extend(states_.diffuse);
    int value = 0;
    for (int i = size_; i < whole_; ++i) {
      for (int j = size_; j < whole_; ++j) joint_.finite(i, j) = jets_.dual(value++, lane);
    }
    for (int i = 0; i < size_; ++i) {
      intercepts_(i) = jets_.dual(value++, lane);
      for (int j = 0; j < whole_; ++j) slopes_(i, j) = jets_.dual(value++, lane);
    }
    return value;
  }

  void move() {
    states_.mean.multiply(slopes_, joint_.mean);
    states_.mean.add(intercepts_);
    half_.multiply(slopes_, joint_.finite);
    states_.finite.multiply(half_, slopes_, true);
    if (!is_diffuse_) return;
    half_.multiply(slopes_, joint_.diffuse);
    states_.diffuse.multiply(half_, slopes_, true);
    is_diffuse_ = (states_.diffuse.values().diagonal().array() > kSpent).any();
  }

  [[nodiscard]] Start start_of(int i) const { return static_cast<Start>(start_[3 * i].value()); }

  // The stationary law is that of 2^k steps like the first, found by doubling. Returns false if
  // there is none.
  bool begin() {
    read_step(0);
    move();
    Matrix<W> power(size_, size_);
    for (int i = 0; i < size_; ++i) {
      for (int j = 0; j < size_; ++j) {
        const bool is_free = start_of(i) == Start::stationary && start_of(j) != Start::diffuse;
        if (is_free) power(i, j) = slopes_(i, j);
        if (start_of(i) != Start::stationary || start_of(j) != Start::stationary) {
          states_.finite(i, j) = i == j ? start_[3 * i + 2] : Dual<W>{};
        }
      }
      if (start_of(i) != Start::stationary) states_.mean(i) = start_[3 * i + 1];
      if (start_of(i) == Start::diffuse) {
        states_.diffuse(i, i) = Dual<W>::constant(1);
        is_diffuse_ = true;
      }
    }
    Law<W> added(size_);
    Matrix<W> product(size_, size_);
    for (int doubling = 0; doubling < 48; ++doubling) {
      if ((power.values().array().abs() < 1e-40).all()) return true;
      added.mean.multiply(power, states_.mean);
      product.multiply(power, states_.finite);
      added.finite.multiply(product, power, true);
      states_.mean.add(added.mean);
      states_.finite.add(added.finite);
      product.multiply(power, power);
      power = product;
    }
    return false;
  }

  [[nodiscard]] Dual<W> load(const Matrix<W>& vector) const {
    Dual<W> sum;
    for (int j = 0; j < whole_; ++j) sum += loading_(0, j) * vector(j);
    return sum;
  }

  // Conditions w on one observation, adds to the row's `term`, and returns the residual. An
  // observation that settles a diffuse state has neither.
  double observe(int value, int lane, Dual<W>& term) {
    for (int j = 0; j < whole_; ++j) loading_(0, j) = jets_.dual(value + 4 + j, lane);
    const Dual<W> error = jets_.dual(value + 1, lane) - load(joint_.mean);
    gain_.multiply(joint_.finite, loading_, true);
    const Dual<W> variance = load(gain_) + jets_.dual(value + 2, lane);
    if (is_diffuse_ && settle(error, variance)) return kMissing;
    const Dual<W> precision = inverse(variance);
    for (int i = 0; i < whole_; ++i) {
      const Dual<W> weight = gain_(i) * precision;
      joint_.mean(i) += weight * error;
      for (int j = 0; j <= i; ++j) {
        joint_.finite(j, i) = joint_.finite(i, j) = joint_.finite(i, j) - weight * gain_(j);
      }
    }
    const double two_pi = 2 * EIGEN_PI;
    term += jets_.dual(value + 3, lane) -
            0.5 * (logarithm(two_pi * variance) + error * error * precision);
    return error.value() / std::sqrt(variance.value());
  }

  bool settle(const Dual<W>& error, const Dual<W>& variance) {
    diffuse_gain_.multiply(joint_.diffuse, loading_, true);
    const Dual<W> diffuse = load(diffuse_gain_);
    if (diffuse.value() <= kSpent * loading_.values().leftCols(size_).squaredNorm()) return false;
    const Dual<W> precision = inverse(diffuse);
    for (int i = 0; i < whole_; ++i) {
      const Dual<W> weight = diffuse_gain_(i) * precision;
      joint_.mean(i) += weight * error;
      for (int j = 0; j < whole_; ++j) {
        const Dual<W> other = diffuse_gain_(j) * precision;
        joint_.finite(i, j) += weight * (other * variance - gain_(j)) - gain_(i) * other;
        joint_.diffuse(i, j) = joint_.diffuse(i, j) - weight * diffuse_gain_(j);
      }
    }
    return true;
  }

  void remember(int row, Columns& means, Columns& variances) {
    for (int i = 0; i < size_; ++i) {
      const bool is_unknown = is_diffuse_ && states_.diffuse(i, i).value() > kSpent;
      means[i][row] = is_unknown ? kMissing : states_.mean(i).value();
      variances[i][row] = is_unknown ? HUGE_VAL : states_.finite(i, i).value();
    }
    Eigen::MatrixXd covariance = joint_.finite.values();
    if (is_diffuse_) {
      // The smoother takes a diffuse variance as large. This factor loses as many digits to
      // rounding as to not being infinite.
      covariance += 1e6 * covariance.diagonal().maxCoeff() * joint_.diffuse.values();
    }
    moments_.push_back({joint_.mean.values(), covariance, slopes_.values(), states_.mean.values()});
  }

  void smooth() {
    Columns& means = new_table(pass_, result_, "smoothed", size_);
    Columns& variances = new_table(pass_, result_, "smoothed_variance", size_);
    Eigen::VectorXd mean = states_.mean.values();
    Eigen::MatrixXd covariance = states_.finite.values();
    for (int row = pass_.end - 1; row >= pass_.begin; --row) {
      for (int i = 0; i < size_; ++i) {
        means[i][row] = mean[i];
        variances[i][row] = covariance(i, i);
      }
      const Moment& moment = moments_[row - pass_.begin];
      const Eigen::MatrixXd cross = moment.slopes.lazyProduct(moment.covariance);
      const Eigen::MatrixXd filtered = cross.lazyProduct(moment.slopes.transpose());
      // States that are tied exactly leave it singular, but for rounding.
      Eigen::MatrixXd regular = filtered;
      regular.diagonal() *= 1 + 1e-13;
      const Eigen::MatrixXd gain = regular.ldlt().solve(cross.leftCols(size_)).transpose();
      const Eigen::MatrixXd change = gain.lazyProduct(covariance - filtered);
      const Eigen::VectorXd shift = mean - moment.next;
      mean = moment.mean.head(size_) + gain.lazyProduct(shift);
      covariance =
          moment.covariance.topLeftCorner(size_, size_) + change.lazyProduct(gain.transpose());
    }
  }

  const Pass& pass_;
  Result& result_;
  std::vector<Dual<W>> start_;
  int size_;   // of the states
  int whole_;  // of w
  int observed_;
  Jets<W> jets_;
  Law<W> states_;
  Law<W> joint_;
  Matrix<W> intercepts_;
  Matrix<W> slopes_;
  Matrix<W> half_;
  Matrix<W> loading_;
  Matrix<W> gain_;
  Matrix<W> diffuse_gain_;
  bool is_diffuse_ = false;
  std::vector<Moment> moments_;
};

}  // namespace

template <int W>
void run_kalman(const Pass& pass, Result& result) {
  Kalman<W>(pass, result).run();
}

template void run_kalman<4>(const Pass&, Result&);
template void run_kalman<8>(const Pass&, Result&);

}  // namespace mcerror::filter
