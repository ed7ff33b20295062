# R's syntax for building graphs: what users' formulas may call, and `node()` for our own code.

#' Formulas
#'
#' Models and functionals are written as one-sided formulas such as `~ kappa * (mu - x)`. They are
#' compiled for the engine and differentiated exactly; R never evaluates them.
#'
#' @section Names:
#' In a model, `x` is the state, `t` is time and `pi` is the constant. Every other name is a
#' parameter, whatever the workspace holds. In a functional a name is the state, a parameter, or a
#' number in the formula's environment. If it is both of the last two, say which with `.model$name`
#' or `.env$name`.
#'
#' @section Functions:
#' Arithmetic, comparisons, `&`, `|`, `!`, `ifelse`, `pmax`, `pmin`, `abs`, `sqrt`, `exp`, `log`,
#' `log1p`, `expm1`, `sin`, `cos`, `tanh`, `pnorm`, `dnorm`, `plogis`, `gamma` and `lgamma`, with
#' the arguments that they have in R. Any other call is refused. A functional may also look along
#' the path: see [expected_value()].
#'
#' @section Limits:
#' A formula may have 5,000 calls, nested 200 deep.
#'
#' @examples
#' sde_model(drift = ~ a * sin(2 * pi * t) - kappa * x, diffusion = ~ sigma * sqrt(1 + x^2))
#' @name mcerror_formulas
NULL

max_formula_calls <- 5000L
max_formula_depth <- 200L

unary <- function(op) {
  force(op)
  function(x) cpp_apply(op, list(x))
}

truth <- function(x) if (is_binary(x)) x else negation(cpp_apply("equal", list(x, 0)))

negation <- function(x) cpp_mark_binary(node_sub(1, truth(x)))

less <- function(a, b) cpp_apply("less", list(a, b))

as_switch <- function(x, name = deparse1(substitute(x))) {
  if (is_node(x)) {
    abort_mcerror("{.arg {name}} must be TRUE or FALSE in a formula.", "bad_formula")
  }
  x != 0
}

# nolint start: object_name_linter. The arguments have R's own names.
distribution_function <- function(op, q, centre, scale, lower.tail, log.p) {
  standard <- node((q - centre) / scale)
  if (!as_switch(lower.tail)) {
    standard <- node_sub(standard)
  }
  if (!as_switch(log.p)) {
    return(cpp_apply(op, list(standard)))
  }
  if (op == "pnorm") log_pnorm(standard) else node_sub(log1p_exp(node_sub(standard)))
}

formula_functions <- c(
  sapply(c("abs", "sqrt", "exp", "log1p", "expm1", "sin", "cos", "tanh", "gamma", "lgamma"), unary),
  list(
    `(` = function(x) x,
    `+` = function(a, b = 0) cpp_apply("add", list(a, b)),
    `-` = function(a, b = NULL) if (is.null(b)) node_sub(a) else node_sub(a, b),
    `*` = function(a, b) cpp_apply("mul", list(a, b)),
    `/` = function(a, b) cpp_apply("div", list(a, b)),
    `^` = function(a, b) cpp_apply("pow", list(a, b)),
    `<` = less,
    `>` = function(a, b) less(b, a),
    `<=` = function(a, b) negation(less(b, a)),
    `>=` = function(a, b) negation(less(a, b)),
    `==` = function(a, b) cpp_apply("equal", list(a, b)),
    `!=` = function(a, b) negation(cpp_apply("equal", list(a, b))),
    `!` = negation,
    `&` = function(a, b) node_mul(truth(a), truth(b)),
    `|` = function(a, b) negation(node_mul(negation(a), negation(b))),
    ifelse = function(test, yes, no) cpp_apply("select", list(test, yes, no)),
    pmax = function(x, ...) Reduce(function(a, b) cpp_apply("max", list(a, b)), list(x, ...)),
    pmin = function(x, ...) Reduce(function(a, b) cpp_apply("min", list(a, b)), list(x, ...)),
    log = function(x, base = NULL) {
      if (is.null(base)) cpp_apply("log", list(x)) else node(log(x) / log(base))
    },
    pnorm = function(q, mean = 0, sd = 1, lower.tail = TRUE, log.p = FALSE) {
      distribution_function("pnorm", q, mean, sd, lower.tail, log.p)
    },
    plogis = function(q, location = 0, scale = 1, lower.tail = TRUE, log.p = FALSE) {
      distribution_function("plogis", q, location, scale, lower.tail, log.p)
    },
    dnorm = function(x, mean = 0, sd = 1, log = FALSE) {
      exponent <- node(-0.5 * ((x - mean) / sd)^2)
      height <- node(1 / (sqrt(2 * pi) * sd))
      if (as_switch(log)) node(exponent + log(height)) else node(height * exp(exponent))
    }
  )
)
# nolint end

graph_functions <- c(formula_functions, sapply(c("qnorm", "digamma", "trigamma"), unary))

# Evaluates `code` in the caller's frame, with R's operators and functions building nodes.
node <- function(code) eval(substitute(code), graph_functions, parent.frame())

# The right-hand side of a one-sided formula, checked. A single number stands for itself.
# `extra` holds further functions that this kind of formula may call.
read_formula <- function(formula, name, extra = list()) {
  if (is.numeric(formula) && length(formula) == 1) {
    formula <- call("~", as.double(formula))
  }
  if (!rlang::is_formula(formula, lhs = FALSE)) {
    abort_argument(formula, name, "a one-sided formula, such as ~ 2 * x")
  }
  check_syntax(formula[[2]], name, c(formula_functions, extra))
  formula[[2]]
}

# Works down a layer at a time, so that no depth of nesting can overflow R's stack.
check_syntax <- function(expr, where, functions) {
  layer <- list(expr)
  calls <- 0
  for (depth in 0:max_formula_depth) {
    calls <- calls + sum(vapply(layer, is.call, NA))
    if (calls > max_formula_calls) {
      break
    }
    layer <- do.call(c, lapply(layer, checked_arguments, where, functions))
    if (length(layer) == 0) {
      return(invisible())
    }
  }
  abort_mcerror(
    "{.arg {where}} is too large: a formula may have {max_formula_calls} calls, nested
     {max_formula_depth} deep.",
    "too_large"
  )
}

# The arguments of `expr` that are themselves formulas.
checked_arguments <- function(expr, where, functions) {
  if (!is.call(expr)) {
    is_constant <- (is.numeric(expr) || is.logical(expr)) && length(expr) == 1 && !is.na(expr)
    if (!is_constant && !is.symbol(expr)) {
      abort_mcerror("{.arg {where}} holds {describe_value(expr)}, not a number.", "bad_formula")
    }
    return(list())
  }
  name <- if (is.symbol(expr[[1]])) as.character(expr[[1]]) else deparse1(expr[[1]])
  definition <- functions[[name]]
  if (is.null(definition)) {
    cure <- c(max = "pmax", min = "pmin", `if` = "ifelse", `&&` = "&", `||` = "|")[name]
    abort_mcerror(
      c(
        "Can't use {.fn {name}} in {.arg {where}}.",
        i = if (!is.na(cure)) "Did you mean {.code {unname(cure)}}?",
        i = "See {.code ?mcerror_formulas} for the supported functions."
      ),
      "unknown_function"
    )
  }
  if (is_positional(expr, definition)) {
    return(as.list(expr)[-1])
  }
  args <- matched_arguments(expr, definition, where)
  unname(args[!names(args) %in% attr(definition, "dates")])
}

# Most calls give every argument by position, and need no matching.
is_positional <- function(expr, definition) {
  is_placeholder <- function(arg) is.symbol(arg) && as.character(arg) %in% c("", "...")
  is.null(names(expr)) &&
    is.null(attr(definition, "dates")) &&
    length(expr) - 1 == length(formals(definition)) &&
    !any(vapply(expr, is_placeholder, NA))
}

matched_arguments <- function(expr, definition, where) {
  args <- tryCatch(as.list(match.call(definition, expr))[-1], error = function(e) NULL)
  formal <- formals(definition)
  needed <- setdiff(names(formal)[vapply(formal, rlang::is_missing, NA)], "...")
  if (
    is.null(args) ||
      !all(needed %in% names(args)) ||
      any(vapply(args, rlang::is_missing, NA)) ||
      !all(names(args) %in% c("", names(formal)))
  ) {
    abort_mcerror(
      "{.code {deparse1(expr)}} in {.arg {where}} has the wrong arguments.",
      "bad_formula"
    )
  }
  args
}

# The graph of a checked expression. `values` is a list with the value of each name, and
# `special(call)` gives the value of a call to anything but the formula functions.
parse_expr <- function(expr, values, special = NULL) {
  if (is.symbol(expr)) {
    return(values[[as.character(expr)]] %||% switch(as.character(expr), pi = pi))
  }
  if (!is.call(expr)) {
    return(as.double(expr))
  }
  definition <- formula_functions[[as.character(expr[[1]])]]
  if (is.null(definition)) {
    return(special(expr))
  }
  args <- as.list(expr)[-1]
  for (k in seq_along(args)) {
    args[[k]] <- parse_expr(args[[k]], values, special)
  }
  do.call(definition, args)
}

names_in <- function(exprs) setdiff(as.character(unlist(lapply(exprs, all.vars))), "pi")
