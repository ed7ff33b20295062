# Lattices and mixtures, in src/stats/increments.h.

# See src/stats/increments.h for these three.
poisson_mixture <- function(inputs) cpp_poisson_mixture(inputs)

spread_on_lattice <- function(positions, values, cells) cpp_spread(positions, values, cells)

gather_from_lattice <- function(positions, lattice) cpp_gather(positions, lattice)

# The transform of a B-spline of order 8, at `angle`, which is half the phase across a cell.
spline_blur <- function(angle) (sin(angle) / angle)^8
