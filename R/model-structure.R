# What the graph shows about one state's equation, dx = drift dt + diffusion dW. Schemes and
# likelihoods both choose by these, so a typed model is treated as its preset is.

# f as list(intercept, slope) if it is linear in the leaf x, else NULL.
affine_in <- function(f, x) {
  slope <- derivative_of(f, x)
  if (any(each_depends_on(c(list(slope), find_nodes(list(f), c("less", "equal"))), list(x)))) {
    return(NULL)
  }
  list(intercept = replace_nodes(f, list(x), list(0)), slope = slope)
}

# The equation of log(x), written in the same leaf, if the diffusion is proportional to x and the
# drift has x as a factor. Such a state never reaches zero. Otherwise NULL.
log_equation <- function(drift, diffusion, x) {
  volatility <- divide_out(diffusion, x)
  growth <- divide_out(drift, x)
  if (is.null(volatility) || is.null(growth) || depends_on(volatility, list(x))) {
    return(NULL)
  }
  growth <- replace_nodes(growth, list(x), list(node(exp(x))))
  list(drift = node(growth - 0.5 * square_of(volatility)), diffusion = volatility)
}

square_of <- function(x) {
  if (has_op(x, "sqrt")) {
    x$args[[1]]
  } else if (has_op(x, "mul") || has_op(x, "div")) {
    apply_op(x$op, lapply(x$args, square_of))
  } else {
    node_mul(x, x)
  }
}

# The mean and standard deviation of y after a time h, when dy = (intercept + slope y) dt + sd dW.
gaussian_transition <- function(y, h, intercept, slope, sd) {
  node(list(
    mean = y * exp(slope * h) + intercept * h * exprel(slope * h),
    sd = sd * sqrt(h * exprel(2 * slope * h))
  ))
}

# The values that roots, logarithms and fractional powers in the list `roots` need to be positive.
radicands <- function(roots) {
  calls <- find_nodes(roots, c("sqrt", "log", "pow"))
  Filter(function(y) is_node(y) && sign_of(y) == 0, lapply(calls, function(y) y$args[[1]]))
}

# Whether the list `coefficients` is undefined for x below zero.
needs_positive <- function(coefficients, x) {
  any(vapply(
    radicands(coefficients),
    function(y) {
      quotient <- divide_out(y, x)
      !is.null(quotient) && is.null(divide_out(quotient, x))
    },
    NA
  ))
}

# The drift's `intercept` and `slope`, and the `variance` for each unit of x, or NULL unless the
# drift is linear and the diffusion a multiple of sqrt(x).
square_root_form <- function(drift, diffusion, x) {
  variance <- divide_out(square_of(diffusion), x)
  line <- if (!is.null(variance) && !depends_on(variance, list(x))) affine_in(drift, x)
  if (!is.null(line)) c(line, variance = variance)
}

# log1p(x), with expm1(y) and exp(y) - 1 undone.
log_of_growth <- function(x) {
  if (has_op(x, "expm1")) {
    x$args[[1]]
  } else if (has_op(x, "add") && is_number(x$args[[1]], -1)) {
    node(log(x$args[[2]]))
  } else {
    node(log1p(x))
  }
}
