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
#   reach           the log-odds as far as which its quantiles can be trusted
#   atoms           if it is discrete, its `law`, that law's `args`, and the least value, `from`
#   mean_of(g, why) the mean of a node in mark_leaf(). An infinite one is an error that cites `why`.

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

# The `spec` with which law_nodes() gives g's values and their probabilities, and the `inputs` and
# the `step` for an external that reads them. The nodes are many enough to stand for g's law.
quadrature_of <- function(mark, g) {
  rule <- quadrature_over(mark_measure(mark, panels = 2048), list(g))
  outputs <- list(rule$at(g), rule$weight)
  list(
    spec = list(quadrature = rule$spec, program = compile_rows(outputs)),
    inputs = parameters_behind(outputs),
    step = 1e-4
  )
}

law_nodes <- function(spec, values) {
  nodes <- map_marks(spec$quadrature, spec$program, values)
  list(values = nodes[, 1], probabilities = nodes[, 2])
}

# As a mark's mean_of(). With no `why`, an infinite mean is Inf.
quadrature_mean <- function(mark, g, why) {
  rule <- quadrature_over(mark_measure(mark), list(g), settle = g)
  part <- node_mul(rule$weight, rule$at(g))
  size <- node(abs(part))
  far <- if (is.null(mark$atoms)) if_less(mark$reach, odds_at(coordinate_leaf()), size, 0) else 0
  inputs <- parameters_behind(list(part))
  program <- compile_rows(c(list(size, far), unname(gradient_of(part, inputs)), list(part)))
  spec <- list(quadrature = rule$spec, program = program, why = why)
  external_number(external("integrate_law", spec, inputs), "mean")
}

# The mean is taken as finite if it owes little to the marks beyond the reach.
integrate_law <- function(spec, values) {
  sums <- colSums(map_marks(spec$quadrature, spec$program, values))
  if (is.finite(sums[[1]]) && sums[[2]] <= 1e-3 * sums[[1]]) {
    mean <- with_gradient(rbind(sums[-(1:2)]))
    # A mark that overflows can spoil the derivatives of a bounded g. Differences then serve.
    return(list(mean = if (all(is.finite(sums))) mean else structure(c(mean), size = sums[[1]])))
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
    # State and mark are entangled, so each path needs a quadrature of its own, and a short one.
    # It reaches tail probabilities of 1e-9.
    rule <- cpp_gauss_rule(seq(-3.75, 3.75, length.out = 13))
    odds <- sinh(rule$nodes)
    values <- lapply(stats::plogis(-odds), function(s) {
      replace_nodes(effect, list(mark_leaf()), list(mark$quantile(s)))
    })
    weights <- proportions(rule$weights * stats::dlogis(odds) * cosh(rule$nodes))
    return(sum_of_products(as.list(weights), values))
  }
  means <- lapply(terms, function(term) {
    if (is_number(term[[2]], 1)) 1 else mark$mean_of(term[[2]], why)
  })
  sum_of_products(lapply(terms, `[[`, 1), means)
}
