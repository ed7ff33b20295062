# Constructors that simplify as they build. They fold numbers, drop zeros and ones, and move factors
# that change seldom to the front of a product, where lowering computes them once.

# Builds `op` on the list `args`.
apply_op <- function(op, args, label = NULL) {
  if (op == "custom_derivative") {
    return(custom_derivative(args[[1]], args[[2]], label))
  }
  if (!any(vapply(args, is.environment, NA))) {
    return(as.double(suppressWarnings(do.call(operations[[op]]$value, args))))
  }
  simplify <- simplifiers[[op]]
  simpler <- if (!is.null(simplify)) do.call(simplify, args)
  simpler %||% intern(op, args, sign = sign_of_result(op, args))
}

sign_of_result <- function(op, args) {
  switch(
    op,
    exp = 2L,
    abs = ,
    sqrt = ,
    pow = max(sign_of(args[[1]]), op != "pow"),
    less = ,
    equal = ,
    pnorm = ,
    plogis = 1L,
    max = max(sign_of(args[[1]]), sign_of(args[[2]])),
    min = ,
    div = min(sign_of(args[[1]]), sign_of(args[[2]])),
    0L
  )
}

# x as list(factor, rest), where the factor is below `level`.
split_factor <- function(x, level) {
  if (level_of(x) < level) {
    list(x, 1)
  } else if (x$op == "mul" && level_of(x$args[[1]]) < level) {
    x$args
  } else {
    list(1, x)
  }
}

in_order <- function(a, b) {
  gap <- level_of(a) - level_of(b)
  if (gap < 0 || (gap == 0 && a$id <= b$id)) list(a, b) else list(b, a)
}

node_add <- function(a, b) {
  level <- max(level_of(a), level_of(b))
  if (level == 0) {
    return(as.double(a + b))
  }
  if (is_number(a, 0) || is_number(b, 0)) {
    return(if (is_node(a)) a else b)
  }
  left <- split_factor(a, level)
  right <- split_factor(b, level)
  if (same(left[[2]], right[[2]])) {
    return(node_mul(node_add(left[[1]], right[[1]]), left[[2]]))
  }
  signs <- c(sign_of(a), sign_of(b))
  intern("add", in_order(a, b), sign = if (min(signs) > 0) max(signs) else 0L)
}

plain_product <- function(a, b) {
  if (is_number(a, 0) || is_number(b, 0)) {
    return(0)
  }
  if (is_number(a, 1) || is_number(b, 1)) {
    return(if (is_number(a, 1)) b else a)
  }
  sign <- max(min(sign_of(a), sign_of(b)), same(a, b))
  product <- intern("mul", in_order(a, b), sign = sign)
  if (is_binary(a) && is_binary(b)) {
    product$binary <- TRUE
  }
  product
}

node_mul <- function(a, b) {
  level <- max(level_of(a), level_of(b))
  if (level == 0) {
    return(as.double(a * b))
  }
  left <- split_factor(a, level)
  right <- split_factor(b, level)
  plain_product(node_mul(left[[1]], right[[1]]), plain_product(left[[2]], right[[2]]))
}

node_sub <- function(a, b) {
  if (missing(b)) {
    node_mul(-1, a)
  } else if (same(a, b) && is_node(a)) {
    0
  } else {
    node_add(a, node_mul(-1, b))
  }
}

simplify_div <- function(a, b) {
  if (is_number(a, 0)) {
    return(0)
  }
  if (!is_node(b)) {
    # Other divisors stay, so that x / 10 > 0.7 is false at 7, as it is in R.
    return(if (isTRUE(log2(abs(b)) %% 1 == 0)) node_mul(1 / b, a))
  }
  if (same(a, b)) {
    return(1)
  }
  level <- max(level_of(a), b$level)
  top <- split_factor(a, level)
  bottom <- split_factor(b, level)
  if (!is_number(top[[1]], 1) || !is_number(bottom[[1]], 1)) {
    node(top[[1]] / bottom[[1]] * (top[[2]] / bottom[[2]]))
  }
}

whole_power <- function(x, n) {
  if (n <= 1) {
    return(if (n == 1) x else 1)
  }
  half <- whole_power(x, n %/% 2)
  node_mul(node_mul(half, half), whole_power(x, n %% 2))
}

simplify_pow <- function(x, y) {
  if (!is_node(y) && isTRUE(abs(y) <= 64 && (2 * y) %% 1 == 0)) {
    power <- node_mul(whole_power(x, floor(abs(y))), if (y %% 1 == 0) 1 else node(sqrt(x)))
    if (y < 0) node(1 / power) else power
  } else if (sign_of(x) == 2) {
    node(exp(y * log(x)))
  }
}

simplify_log <- function(x) {
  if (x$op == "exp") {
    return(x$args[[1]])
  }
  if (x$op %in% c("mul", "div") && any(vapply(x$args, has_op, NA, "exp"))) {
    direction <- if (x$op == "mul") 1 else -1
    node(log(x$args[[1]]) + direction * log(x$args[[2]]))
  }
}

binary <- function(x) {
  if (is_node(x)) {
    x$binary <- TRUE
  }
  x
}

simplify_choice <- function(test, yes, no) {
  if (!is_node(test)) {
    if (is.na(test)) {
      NaN
    } else if (test != 0) {
      yes
    } else {
      no
    }
  } else if (same(yes, no)) {
    yes
  } else if (is_binary(yes) && is_binary(no)) {
    binary(intern("select", list(test, yes, no), sign = 1L))
  }
}

simplify_if_less <- function(a, b, yes, no) {
  if (same(yes, no)) {
    yes
  } else if (!is_node(a) && !is_node(b)) {
    (if (isTRUE(a < b)) yes else no)
  }
}

# Each takes arguments of which one at least is a node, and returns NULL to leave them as they are.
simplifiers <- list(
  add = node_add,
  mul = node_mul,
  div = simplify_div,
  pow = simplify_pow,
  log = simplify_log,
  select = simplify_choice,
  if_less = simplify_if_less,
  abs = function(x) if (sign_of(x) > 0) x,
  min = function(a, b) {
    if (same(a, b) || is_number(b, Inf)) {
      a
    } else if (is_number(a, Inf)) {
      b
    }
  },
  max = function(a, b) {
    if (same(a, b) || is_number(b, -Inf)) {
      a
    } else if (is_number(a, -Inf)) {
      b
    }
  },
  less = function(a, b) if (same(a, b)) 0 else binary(intern("less", list(a, b), sign = 1L)),
  equal = function(a, b) if (same(a, b)) 1 else binary(intern("equal", in_order(a, b), sign = 1L))
)

# Has the value of `value`. Its derivatives in `parameters` (all, if TRUE) are those of `shadow`.
custom_derivative <- function(value, shadow, parameters = TRUE) {
  if (same(value, shadow) || length(parameters) == 0) {
    return(value)
  }
  intern(
    "custom_derivative",
    list(value, shadow),
    label = parameters,
    level = 1L,
    sign = sign_of(value)
  )
}

# `x`, treated as a constant when differentiating in `parameters`.
stop_gradient <- function(x, parameters = TRUE) {
  if (is_node(x)) custom_derivative(x, 0, parameters) else x
}

# x / divisor if `divisor` is a factor of each term of x, else NULL.
divide_out <- function(x, divisor) {
  nodes <- reachable(list(x))
  quotients <- per_node()
  quotient <- function(y) {
    if (is_node(y)) {
      quotients[[y$id]]
    } else if (is_number(y, 0)) {
      0
    }
  }
  for (y in nodes) {
    parts <- lapply(y$args, quotient)
    has <- !vapply(parts, is.null, NA)
    quotients[y$id] <- list(
      if (same(y, divisor)) {
        1
      } else {
        switch(
          y$op,
          add = if (all(has)) node_add(parts[[1]], parts[[2]]),
          mul = if (any(has)) node_mul(parts[has][[1]], y$args[[3 - which(has)[[1]]]]),
          div = if (has[[1]]) node(parts[[1]] / y$args[[2]]),
          select = if (all(has[2:3])) node(ifelse(y$args[[1]], parts[[2]], parts[[3]]))
        )
      }
    )
  }
  quotient(x)
}
