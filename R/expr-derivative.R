# Derivatives on the graph, and the derivative process of a path.

# For each of `roots`, a list of its derivatives in the leaves `along`, named by the leaves' keys.
# Derivatives that are always zero are left out. Custom derivatives are read as for `parameter`.
jacobian <- function(roots, along, parameter = NULL) {
  force(along)
  nodes <- reachable(roots)
  found <- per_node()
  for (x in along) {
    found[[x$id]] <- stats::setNames(list(1), x$key)
  }
  known <- function(x) if (is.environment(x)) found[[x$id]]
  for (x in nodes) {
    inner <- lapply(x$args, known)
    if (x$op == "custom_derivative") {
      found[x$id] <- inner[1 + (isTRUE(x$label) || any(x$label == parameter))]
    } else if (any(lengths(inner) > 0)) {
      found[x$id] <- list(chain_rule(x, inner))
    }
  }
  lapply(roots, known)
}

chain_rule <- function(x, inner) {
  rule <- operations[[x$op]]
  partials <- if (is.null(rule$picks)) do.call(rule$partials, c(x$args, list(x)))
  derivatives <- list()
  for (key in unique(unlist(lapply(inner, names)))) {
    d <- lapply(inner, function(of_argument) of_argument[[key]] %||% 0)
    total <- if (is.null(partials)) rule$picks(x$args, d) else sum_of_products(partials, d)
    if (!is_number(total, 0)) derivatives[[key]] <- total
  }
  derivatives
}

sum_of_products <- function(a, b) {
  total <- 0
  for (k in seq_along(a)) {
    if (!is_number(b[[k]], 0)) total <- node_add(total, node_mul(a[[k]], b[[k]]))
  }
  total
}

# The derivatives of `x` in each leaf of the list `along`.
gradient_of <- function(x, along) {
  derivatives <- jacobian(list(x), along)[[1]]
  lapply(along, function(one) derivatives[[one$key]] %||% 0)
}

derivative_of <- function(x, along) gradient_of(x, list(along))[[1]]

# The state that holds the derivative of `state` in `parameter`. Both are leaves.
tangent_of <- function(state, parameter) leaf("state", c(state$id, parameter$id), "tangent")

# `sections` are as for compile_paths(). Adds to each the new values of its states' derivatives in
# the list of leaves `parameters`, by the chain rule: Y <- (df/dX) Y + df/dtheta (Shimizu 2020).
# The matrix df/dX is shared by all parameters.
derivative_process <- function(sections, parameters) {
  states <- lapply(stats::setNames(nm = unique(unlist(lapply(sections, names)))), node_of)
  gates <- lapply(find_nodes(unlist(sections), "custom_derivative"), `[[`, "label")
  name_of <- function(p) if (p$field == "named") p$label else ""
  pattern <- vapply(parameters, function(p) toString(vapply(gates, `%in%`, NA, x = name_of(p))), "")
  extended <- sections
  for (group in split(parameters, pattern)) {
    partials <- lapply(sections, jacobian, c(states, group), name_of(group[[1]]))
    for (parameter in group) {
      extended <- Map(c, extended, tangent_sections(partials, states, parameter))
    }
  }
  extended
}

tangent_sections <- function(partials, states, parameter) {
  updates <- unlist(unname(partials), recursive = FALSE)
  moving <- character()
  repeat {
    keys <- c(parameter$key, moving)
    reached <- unique(names(updates)[vapply(updates, function(d) any(names(d) %in% keys), NA)])
    if (length(reached) == length(moving)) {
      break
    }
    moving <- reached
  }
  tangents <- stats::setNames(c(1, lapply(states[moving], tangent_of, parameter)), keys)
  lapply(partials, function(section) {
    section <- section[names(section) %in% moving]
    values <- lapply(section, function(d) {
      used <- intersect(names(d), keys)
      sum_of_products(d[used], tangents[used])
    })
    stats::setNames(values, keys_of(tangents[names(section)]))
  })
}
