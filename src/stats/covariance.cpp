#include "stats/covariance.h"

#include <Eigen/Dense>
#include <stdexcept>

namespace mcerror {
namespace {

Eigen::Map<const Eigen::MatrixXd> view(const Matrix& matrix) {
  return {matrix.values.data(), matrix.rows, matrix.columns};
}

Matrix copy_of(const Eigen::MatrixXd& matrix) {
  return {matrix.rows(), matrix.cols(), {matrix.data(), matrix.data() + matrix.size()}};
}

}  // namespace

Matrix delta_covariance(const Matrix& gradient, const Matrix& covariance) {
  if (covariance.rows != gradient.columns || covariance.columns != gradient.columns) {
    throw std::invalid_argument("The covariance does not match the gradient.");
  }
  const Eigen::MatrixXd half = view(gradient).lazyProduct(view(covariance));
  const Eigen::MatrixXd product = half.lazyProduct(view(gradient).transpose());
  return copy_of((product + product.transpose()) / 2);
}

}  // namespace mcerror
