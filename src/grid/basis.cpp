#include "grid/basis.h"

#include <boost/math/special_functions/legendre.hpp>
#include <cmath>

#include "simd/policy.h"
#include "transform/breaks.h"

namespace mcerror::grid {

namespace {

double legendre(int degree, double x) { return boost::math::legendre_p(degree, x, Quiet()); }

// The ends, and the extremes of the Legendre polynomial, which lie between its zeros.
Vector lobatto_nodes(int degree) {
  const Vector zeros = gauss_rule({-1, 1}, degree).nodes;
  const auto slope = [degree](double x) {
    return boost::math::legendre_p_prime(degree, x, Quiet());
  };
  Vector nodes(degree + 1, 0.0);
  for (int i = 0; 2 * i < degree; ++i) {
    nodes[i] = i == 0
                   ? -1
                   : find_root(slope, zeros[i - 1], zeros[i], slope(zeros[i - 1]), slope(zeros[i]));
    nodes[degree - i] = -nodes[i];
  }
  return nodes;
}

// The weights and derivatives are the usual ones for Legendre-Gauss-Lobatto collocation.
Basis make_basis(int degree) {
  const int n = degree + 1;
  Basis basis{degree,
              n,
              lobatto_nodes(degree),
              Vector(n),
              Vector(n * n),
              Vector(n * n),
              Vector(n * n),
              Vector(2 * n)};
  const Vector& x = basis.nodes;
  for (int i = 0; i < n; ++i) {
    const double height = legendre(degree, x[i]);
    basis.weights[i] = 2 / (degree * n * height * height);
    basis.top[i] = basis.weights[i] * height * degree / 2;
    basis.top[n + i] = basis.weights[i] * legendre(degree - 1, x[i]) * (degree - 0.5);
    Vector product{1};
    for (int j = 0; j < n; ++j) {
      if (j == i) continue;
      basis.first[i * n + j] = height / legendre(degree, x[j]) / (x[i] - x[j]);
      basis.first[i * n + i] -= basis.first[i * n + j];
      product.push_back(0);
      for (std::size_t k = product.size(); k-- > 0;) {
        product[k] = ((k > 0 ? product[k - 1] : 0) - x[j] * product[k]) / (x[i] - x[j]);
      }
    }
    for (int k = 0; k < n; ++k) basis.powers[k * n + i] = product[k];
  }
  for (int i = 0; i < n * n; ++i) {
    for (int k = 0; k < n; ++k) {
      basis.second[i] += basis.first[i / n * n + k] * basis.first[k * n + i % n];
    }
  }
  return basis;
}

}  // namespace

void Basis::interpolate(double x, double* out) const {
  // Products from each end, over the Lagrange polynomial's leading coefficient.
  double product = 1;
  for (int i = 0; i < size; ++i) {
    out[i] = product * powers[degree * size + i];
    product *= x - nodes[i];
  }
  product = 1;
  for (int i = degree; i >= 0; --i) {
    out[i] *= product;
    product *= x - nodes[i];
  }
}

double Basis::roughness(const double* values) const {
  double highest = 0;
  double next = 0;
  for (int i = 0; i < size; ++i) {
    highest += top[i] * values[i];
    next += top[size + i] * values[i];
  }
  return std::abs(highest) + std::abs(next) / 4;
}

const Basis& basis_of(int degree) {
  static const std::vector<Basis> bases = [] {
    std::vector<Basis> made;
    for (int k = 2; k <= kMaxDegree; ++k) made.push_back(make_basis(k));
    return made;
  }();
  return bases.at(degree - 2);
}

const Rule& panel_rule() {
  static const Rule rule = gauss_rule({-1, 1});
  return rule;
}

}  // namespace mcerror::grid
