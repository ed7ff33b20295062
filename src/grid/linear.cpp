#include "grid/linear.h"

#include <Eigen/Core>
#include <Eigen/LU>
#include <algorithm>

namespace mcerror::grid {

namespace {

using Eigen::MatrixXd;

// The transpose is factorised. Pivoting on it does not depend on the scale of A's rows, which
// differ by many orders on a graded mesh.
class Dense : public Resolvent {
 public:
  Dense(const Space& space, const Vector& rows, double h) {
    const auto is_free = [](Fate fate) { return fate == Fate::kFree; };
    const auto low = static_cast<int>(std::find_if(space.fate.begin(), space.fate.end(), is_free) -
                                      space.fate.begin());
    const auto high = static_cast<int>(
        space.fate.rend() - std::find_if(space.fate.rbegin(), space.fate.rend(), is_free));
    first_ = space.node_of(low);
    size_ = std::max(space.node_of(high - 1) + 1 - first_, 0);
    const auto n = static_cast<double>(size_);
    space.model.work.add(n * n * (n / 4 + 30));
    cost = n * n + 20 * n;
    std::vector<int> places;
    for (int q = low; q < high; ++q)
      places.push_back(is_free(space.fate[q]) ? space.node_of(q) - first_ : -1);
    MatrixXd transposed = MatrixXd::Identity(size_, size_);
    for (int i = 0; i < size_; ++i) {
      const double* row = &rows[static_cast<std::size_t>(first_ + i) * space.points() + low];
      for (std::size_t j = 0; j < places.size(); ++j) {
        if (places[j] >= 0) transposed(places[j], i) -= h * row[j];
      }
    }
    factors_.compute(transposed);
  }

  void solve(double* values) const override {
    Eigen::Map<Eigen::VectorXd> x(values + first_, size_);
    scratch_ = factors_.transpose().solve(x);
    x = scratch_;
  }

  void solve_transposed(double* masses) const override {
    Eigen::Map<Eigen::VectorXd> x(masses + first_, size_);
    // The analyser follows a path inside Eigen on which the vector has no storage.
#ifndef __clang_analyzer__
    scratch_ = factors_.solve(x);
#endif
    x = scratch_;
  }

 private:
  int first_;
  int size_;
  Eigen::PartialPivLU<MatrixXd> factors_;
  mutable Eigen::VectorXd scratch_;
};

// Static condensation: each element's inner nodes are eliminated, which leaves a tridiagonal system
// on the edges, solved by Thomas's recurrence.
template <int Degree>
class Banded : public Resolvent {
 public:
  Banded(const Space& space, const Vector& blocks, double h)
      : elements_(space.elements), pivots_(space.elements + 1, 1.0) {
    Eigen::PartialPivLU<MatrixXd> factors(kInner);
    MatrixXd inner(kInner, kInner);

    for (int e = 0; e < space.elements; ++e) {
      using Block = Eigen::Matrix<double, Degree + 1, Degree + 1, Eigen::RowMajor>;
      Block block = -h * Eigen::Map<const Block>(&blocks[e * Block::SizeAtCompileTime]);
      for (int i = 0; i <= Degree; ++i) {
        if (space.fate[e * (Degree + 1) + i] != Fate::kFree) block.col(i).setZero();
      }
      inner = block.template block<kInner, kInner>(1, 1);
      inner.diagonal().array() += 1;
      factors.compute(inner);

      Element& element = elements_[e];
      element.inverse = invert(factors);
      for (const int side : {0, 1}) {
        element.out[side] = element.inverse.transpose().lazyProduct(
            block.row(side * Degree).template segment<kInner>(1).transpose());
        element.in[side] =
            element.inverse.lazyProduct(block.col(side * Degree).template segment<kInner>(1));
      }
      const auto condensed = [&](int row, int column) {
        return block(row * Degree, column * Degree) -
               element.out[row].dot(block.col(column * Degree).template segment<kInner>(1));
      };
      pivots_[e] = 1 / (pivots_[e] + condensed(0, 0));
      element.lower = condensed(1, 0) * pivots_[e];
      element.upper = condensed(0, 1) * pivots_[e];
      pivots_[e + 1] += condensed(1, 1) - element.lower * condensed(0, 1);
    }
    pivots_.back() = 1 / pivots_.back();
    space.model.work.add(70.0 * Degree * Degree * space.elements);
    cost = (1.5 * Degree * Degree + 30) * space.elements;
  }

  void solve(double* values) const override { substitute<false>(values); }
  void solve_transposed(double* masses) const override { substitute<true>(masses); }

 private:
  static constexpr int kInner = Degree - 1;
  using Inner = Eigen::Matrix<double, kInner, 1>;
  using Square = Eigen::Matrix<double, kInner, kInner, Eigen::RowMajor>;

  struct Element {
    Square inverse;
    std::array<Inner, 2> out;  // what the inner right-hand side takes from each edge's
    std::array<Inner, 2> in;   // what each edge's value takes from the inner ones
    double lower;
    double upper;
  };

  // Substitutes whole rows at once. Eigen's own inverse takes several times as long at this size.
  static Square invert(const Eigen::PartialPivLU<MatrixXd>& factors) {
    const MatrixXd& lu = factors.matrixLU();
    Square inverse = Square::Zero();
    for (int i = 0; i < kInner; ++i) inverse(factors.permutationP().indices()[i], i) = 1;
    for (int i = 1; i < kInner; ++i) {
      for (int j = 0; j < i; ++j) inverse.row(i) -= lu(i, j) * inverse.row(j);
    }
    for (int i = kInner - 1; i >= 0; --i) {
      for (int j = i + 1; j < kInner; ++j) inverse.row(i) -= lu(i, j) * inverse.row(j);
      inverse.row(i) *= 1 / lu(i, i);
    }
    return inverse;
  }

  template <bool IsTransposed>
  void substitute(double* x) const {
    const auto count = static_cast<std::ptrdiff_t>(elements_.size());
    for (std::ptrdiff_t e = 0; e < count; ++e) {
      const Element& element = elements_[e];
      const auto& out = IsTransposed ? element.in : element.out;
      double* own = x + e * Degree;
      const Eigen::Map<const Inner> inner(own + 1);
      own[0] -= out[0].dot(inner);
      own[Degree] -= out[1].dot(inner) + (IsTransposed ? element.upper : element.lower) * own[0];
    }
    x[count * Degree] *= pivots_.back();
    for (std::ptrdiff_t e = count - 1; e >= 0; --e) {
      const Element& element = elements_[e];
      const auto& in = IsTransposed ? element.out : element.in;
      double* own = x + e * Degree;
      own[0] = own[0] * pivots_[e] - (IsTransposed ? element.lower : element.upper) * own[Degree];
      Eigen::Map<Inner> inner(own + 1);
      Inner solved = -own[0] * in[0] - own[Degree] * in[1];
      if constexpr (IsTransposed) {
        solved += element.inverse.transpose().lazyProduct(inner);
      } else {
        solved += element.inverse.lazyProduct(inner);
      }
      inner = solved;
    }
  }

  std::vector<Element> elements_;
  Vector pivots_;  // their reciprocals
};

}  // namespace

std::unique_ptr<Resolvent> banded_resolvent(const Space& space, const Vector& blocks, double h) {
  switch (space.basis.degree) {
    case 4:
      return std::make_unique<Banded<4>>(space, blocks, h);
    case 6:
      return std::make_unique<Banded<6>>(space, blocks, h);
    default:
      require(space.basis.degree == 8, "a degree with no banded solver");
      return std::make_unique<Banded<8>>(space, blocks, h);
  }
}

std::unique_ptr<Resolvent> dense_resolvent(const Space& space, const Vector& rows, double h) {
  return std::make_unique<Dense>(space, rows, h);
}

}  // namespace mcerror::grid
