# Marks: how a draw, a claim or a jump's size is sampled. Each is made from one uniform number by
# inversion, so it moves smoothly with the parameters and keeps Sobol points balanced. A mark has:
#   quantile(s)     the value that is exceeded with probability s
#   log_density(z)  for the score, or NULL
#   log_tail(z)     log P(Z > z) inside the support, or NULL
#   scorable        the parameters in which its score is valid; `moving`, all that it depends on
#   discrete        whether only the score is valid
#   support         the two ends of its range
#   moments         where its moments end: see finite_moments(). Those of a Levy density's jumps
#                   are found numerically.
#   tail_index      the order at which its absolute moments end, or NULL if they never do
#   mean_of(g, why) the mean of a node in mark_leaf(). An infinite one is an error that cites `why`.

mark_leaf <- function() leaf("input", 1L, "mark")

# Only values at or above `truncation` are drawn, if it is not NULL.
law_mark <- function(law, parameters, truncation = NULL) {
  entry <- recorded_law(law$name, truncation)
  p <- law_arguments(law, parameters)
  moving <- leaf_names(p, "parameter")
  moments <- entry$moments(p)
  mark <- list(
    quantile = function(s) entry$quantile(s, p),
    log_density = function(z) entry$log_density(z, p),
    log_tail = function(z) entry$log_tail(z, p),
    moving = moving,
    scorable = setdiff(moving, leaf_names(p[entry$edges], "parameter")),
    discrete = entry$discrete,
    support = entry$support(p),
    moments = moments,
    tail_index = tail_index_of(moments),
    reach = entry$reach,
    atoms = if (entry$discrete) list(law = law$name, args = p, from = truncation %||% 0)
  )
  mark$mean_of <- function(g, why) {
    form <- affine_in(g, mark_leaf())
    if (is.null(form) || !is.null(truncation) || !is.null(mark$tail_index)) {
      return(quadrature_mean(mark, g, why))
    }
    node(form$intercept + form$slope * entry$mean(p))
  }
  mark
}

# The value that a gamma variable exceeds with probability s.
gamma_quantile <- function(s, shape, rate) {
  law_table$gamma$quantile(s, list(shape = shape, rate = rate))
}

# What law_nodes() needs in order to give g's values and their probabilities, and the `inputs` for
# it.
quadrature_of <- function(mark, g) {
  atoms <- mark$atoms
  z <- if (is.null(atoms)) mark$quantile(leaf("column", "s")) else leaf("column", "z")
  value <- replace_nodes(g, list(mark_leaf()), list(z))
  # Across a jump in g, differences need many more nodes and a wider step.
  has_jump <- is.null(atoms) && length(find_nodes(list(g), "less")) > 0
  list(
    spec = list(
      program = compile_rows(list(value)),
      count = if (has_jump) 2^19 else 2^14,
      reach = mark$reach,
      atoms = if (!is.null(atoms)) c(atoms[c("law", "from")], list(args = compile_rows(atoms$args)))
    ),
    inputs = parameters_behind(c(list(value), atoms$args)),
    step = if (has_jump) 1e-2 else 1e-4
  )
}

quadrature_mean <- function(mark, g, why) {
  rule <- quadrature_of(mark, g)
  external_number(
    external("integrate_law", c(rule$spec, list(why = why)), rule$inputs, step = rule$step),
    "mean"
  )
}

# The trapezoid rule in asinh of the log-odds, which reaches probabilities of 1e-290 and converges
# fast however heavy the tail. `far` marks the nodes whose share of a finite mean is negligible.
law_nodes <- function(spec, values) {
  if (!is.null(spec$atoms)) {
    entry <- law_table[[spec$atoms$law]]
    atoms <- entry$atoms(as.list(stats::setNames(
      map_rows(spec$atoms$args, values)[1, ],
      names(entry$lower)
    )))
    probabilities <- atoms$probabilities * (atoms$values >= spec$atoms$from)
    nodes <- list(z = atoms$values, probabilities = probabilities / sum(probabilities), far = FALSE)
  } else {
    nodes <- cached("rules", spec[c("count", "reach")], {
      v <- seq(-4.25, 7.2, length.out = spec$count)
      probabilities <- stats::dlogis(sinh(v)) * cosh(v)
      list(
        s = stats::plogis(-sinh(v)),
        probabilities = probabilities / sum(probabilities),
        far = sinh(v) > spec$reach
      )
    })
  }
  c(nodes, list(values = map_rows(spec$program, values, nodes)[, 1]))
}

integrate_law <- function(spec, inputs) {
  nodes <- law_nodes(spec, inputs)
  parts <- nodes$values * nodes$probabilities
  if (all(is.finite(parts)) && sum(abs(parts[nodes$far])) <= 1e-3 * sum(abs(parts))) {
    return(list(mean = structure(sum(parts), size = sum(abs(parts)))))
  }
  if (!is.null(spec$why)) {
    abort_mcerror(
      c(
        "{spec$why}, and they have an infinite mean.",
        i = "Cap them with {.fn pmin}, or use a lighter tail."
      ),
      "infinite_mean"
    )
  }
  list(mean = Inf)
}

# Whether any of the list `roots` reads a state or the time.
reads_path <- function(roots) length(c(find_nodes(roots, "state"), find_nodes(roots, "column"))) > 0

# A list of list(state part, mark part) whose products add up to `effect`, or NULL if there is none.
separate_mark <- function(effect) {
  if (!depends_on(effect, list(mark_leaf()))) {
    return(list(list(effect, 1)))
  }
  if (!reads_path(list(effect))) {
    return(list(list(1, effect)))
  }
  if (!effect$op %in% c("add", "mul", "div")) {
    return(NULL)
  }
  sides <- lapply(effect$args, separate_mark)
  if (
    any(lengths(sides) == 0) ||
      (effect$op == "div" && length(sides[[2]]) > 1) ||
      prod(lengths(sides)) > 64
  ) {
    return(NULL)
  }
  if (effect$op == "add") {
    return(c(sides[[1]], sides[[2]]))
  }
  combine <- function(a, b) Map(function(u, v) apply_op(effect$op, list(u, v)), a, b)
  unlist(lapply(sides[[1]], function(a) lapply(sides[[2]], combine, a = a)), recursive = FALSE)
}

# The mean of `effect` over the mark, as a function of the states.
mean_effect <- function(mark, effect, why) {
  terms <- separate_mark(effect)
  if (is.null(terms)) {
    # State and mark are entangled, so each path needs a quadrature of its own.
    scores <- seq(-6, 6, length.out = 97)
    values <- lapply(stats::pnorm(scores), function(s) {
      replace_nodes(effect, list(mark_leaf()), list(mark$quantile(s)))
    })
    return(sum_of_products(as.list(proportions(stats::dnorm(scores))), values))
  }
  means <- lapply(terms, function(term) {
    if (is_number(term[[2]], 1)) 1 else mark$mean_of(term[[2]], why)
  })
  sum_of_products(lapply(terms, `[[`, 1), means)
}
