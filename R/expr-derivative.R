# Derivatives on the graph, and the derivative process of a path. See src/expr/derivative.h.

# For each of `roots`, a list of its derivatives in the leaves `along`, named by the leaves' keys.
# Derivatives that are always zero are left out. Custom derivatives are read as for `parameter`.
jacobian <- function(roots, along, parameter = NULL) cpp_jacobian(roots, along, parameter, FALSE)

# For each of `roots`, a list like `along` with its derivative in each of those leaves.
gradients_of <- function(roots, along) cpp_jacobian(roots, along, NULL, TRUE)

gradient_of <- function(x, along) gradients_of(list(x), along)[[1]]

derivative_of <- function(x, along) gradient_of(x, list(along))[[1]]

# The states that hold the derivatives of the list `states` in the first of the list `parameters`,
# then in the second, and so on. All are leaves.
tangents_of <- function(states, parameters) cpp_tangents(states, parameters)

tangent_of <- function(state, parameter) tangents_of(list(state), list(parameter))[[1]]

# `sections` are as for compile_paths(). Adds to each the new values of its states' derivatives in
# the list of leaves `parameters`.
derivative_process <- function(sections, parameters) {
  Map(c, sections, cpp_derivative_process(sections, parameters))
}

# A logical matrix with a row for each of `values` and a column for each of the leaves `parameters`:
# whether the value has a derivative in the parameter at some time on a path of these `sections`.
moves <- function(values, sections, parameters) cpp_moves(values, sections, parameters)
