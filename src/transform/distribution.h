// The law of one number, as the solver reads it: atoms, and the tails of a continuous part.
#pragma once

#include <optional>
#include <vector>

#include "transform/panels.h"

namespace mcerror::transform {

struct Atom {
  Dual at;
  Dual probability;
};

// What the continuous part holds on each side of a point.
struct Sides {
  Dual above;
  Dual below;
  double density = 0;
};

// The tails at a point that moves with the parameters.
Sides moved(Sides tails, const Dual& point);

// The mass between two points, from the smaller tails.
Dual mass_between(const Sides& from, const Sides& to);

struct Shape {
  std::vector<Atom> atoms;  // in increasing order
  double unseen = 0;        // the probability of further atoms, which are left out
  // Of the continuous part:
  Dual mass;
  double lower = -kInfinity;
  double upper = kInfinity;
  double centre = 0;
  double scale = 1;
  std::vector<double> knots;  // where its density may jump
};

struct Quantile {
  Dual value;
  bool is_atom;
};

class Distribution {
 public:
  explicit Distribution(Budget& budget) : budget_(budget) {}
  Distribution(const Distribution&) = delete;
  Distribution& operator=(const Distribution&) = delete;
  virtual ~Distribution() = default;

  // It is described on first use, which a mean alone does not need.
  const Shape& shape();
  [[nodiscard]] Budget& budget() const { return budget_; }

  virtual std::vector<Sides> tails(const std::vector<double>& x) = 0;
  Sides tail(double x) { return tails({x}).front(); }

  // The mean, atoms included, and the continuous part's mean excess over x and shortfall below it,
  // where these need no quadrature.
  virtual std::optional<Dual> mean() { return std::nullopt; }
  virtual std::optional<Sides> excess(double /*x*/) { return std::nullopt; }

  // Whether the tails come from lattices, so that a higher level improves them and each new region
  // costs.
  [[nodiscard]] virtual bool has_lattices() const { return false; }
  virtual void set_level(int /*level*/) {}
  // How often a lattice has been read. A term that reads none is exact at the first level.
  [[nodiscard]] virtual std::size_t lattice_reads() const { return 0; }
  // The relative error that a quadrature over the tails should aim at.
  [[nodiscard]] virtual double precision() const { return 1e-11; }
  // The probability that one jump alone goes beyond x, which is cheap however far x is.
  virtual Dual jump_beyond(double /*x*/, int /*side*/) { return {}; }

  // A point further from the centre than x, upwards (`side` 1) or downwards (-1). The steps grow
  // geometrically, and shrink geometrically towards an end.
  virtual double outward(double x, int side);
  // Those steps from the centre in increasing order, as far as there is any mass.
  const std::vector<double>& grid();

  // The least x with P(X <= x) >= `below`, where `above` is 1 - `below` with all its digits.
  Quantile quantile(double below, double above);
  // Where the continuous part has the `share` of its mass on that `side`, to a few digits.
  double rough_quantile(double share, int side);

 protected:
  virtual Shape describe() = 0;
  // Where the search for a quantile starts, if looking everywhere would be slow.
  virtual std::optional<double> guess(double /*below*/, double /*above*/) { return std::nullopt; }
  // Sets the centre and the scale from the quartiles, given the mass and the ends. They are sought
  // first in the `likely` range.
  void locate(Shape& shape, const std::array<double, 2>& likely);

 private:
  double solve_tail(const Shape& shape, double share, int side, int bits,
                    const std::array<double, 2>& likely);

  Budget& budget_;
  std::optional<Shape> shape_;
  std::vector<double> grid_;
};

// (x, is_idle) the integral beyond x, if it can be told. `is_idle` says that the last steps were
// negligible.
using Remainder = std::function<std::optional<Dual>(double, bool)>;

// The integral from `inner` to `outer`, which may be infinite, taken upwards, in the steps of
// `law`. It is infinite if it diverges. With a `remainder` the steps end once that is precise.
Dual integrate_outward(Distribution& law, const Integrand& integrand, double inner, double outer,
                       const Remainder& remainder = nullptr);

// Sorts the atoms, merges those at one point, and drops those with no probability.
void tidy(std::vector<Atom>& atoms);

// No point is looked at beyond this, so that products of two stay finite.
constexpr double kFarthest = 1e150;
constexpr std::size_t kMostAtoms = std::size_t{1} << 17;

}  // namespace mcerror::transform
