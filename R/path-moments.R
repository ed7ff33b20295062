# Which terms have a finite mean, by reasoning. A sum of jumps has the moments of one jump (Sato
# 1999, theorem 25.3). So each term is written as a function of one large mark, and its growth is
# set against the order at which the mark's moments end.

# The marks are tried at these sizes, as far as the term stays finite.
trial_marks <- 2^(-40:100)

# For each of the problem's terms, its growth as a share of what its mean can bear: it has a mean
# below 1, and a variance below 1/2. A quantile or a probability is bounded, and has 0.
term_heaviness <- function(problem, theta) {
  setting <- problem$setting
  model <- setting$model
  by_family <- lapply(problem$families, function(family) {
    is_bounded <- family$kind %in%
      c("quantile", "capital") ||
      all(is.finite(family$lower + family$upper))
    is_light <- all(vapply(model_laws(model), `[[`, "", "name") == "norm")
    if (is_bounded || is_light && is.null(model$law) && length(model$jumps) == 0) {
      return(numeric(term_count(family)))
    }
    key <- list("moments", setting, family[c("expr", "until")], names(family$numbers))
    found <- family_heaviness(remember(key, compile_growth(setting, family)), family, theta)
    # The draws of a discrete model have no tilt for a heavy tail, so only an infinite mean counts.
    if (model_kind(model)$is_discrete) replace(found, found < 1, 0) else found
  })
  unlist(by_family)
}

family_heaviness <- function(growths, family, theta) {
  count <- term_count(family)
  heaviness <- numeric(count)
  values <- c(list(named = theta), grid_values(0:1))
  for (growth in growths) {
    facts <- map_rows(growth$facts, values)[1, ]
    for (side in which(
      facts[[1]] > 0 & is.infinite(facts[2:3]) & is.finite(pmin(facts[4:5], facts[6:7]))
    )) {
      each <- function(x) rep(x, each = length(trial_marks))
      table <- list(
        z = rep((2 * side - 3) * trial_marks, count),
        horizon = each(family$horizon),
        start = lapply(family$start, each),
        number = lapply(family$numbers, each)
      )
      sizes <- matrix(map_rows(growth$size, values, table), length(trial_marks))
      found <- cpp_growth_rates(sizes, trial_marks)
      own <- pmax(
        found$power / facts[[3 + side]],
        found$exponential / facts[[5 + side]],
        0,
        na.rm = TRUE
      )
      # Nonlinear dynamics may wear a large jump down, so then nothing is proved to be infinite.
      heaviness <- pmax(heaviness, if (growth$is_linear) own else pmin(own, 0.95))
    }
  }
  heaviness
}

# For each source of marks: the `size` of a term after one mark `z`, and the `facts` about the
# source: its rate, the two ends of its range, and where its power and exponential moments end.
compile_growth <- function(setting, family) {
  sde <- measured_equations(setting)
  sources <- Filter(function(source) !is.null(source$mark$moments), sde$sources)
  if (!is.null(sde$draw)) {
    sources <- list(list(rate = 1, mark = sde$draw, effect = list(x = mark_leaf())))
  }
  if (!is.null(sde$heavy_draws)) {
    sources <- sde$heavy_draws()
  }
  given <- names(sde$states) %in% names(family$start)
  before <- sde$initial[names(sde$states)]
  before[given] <- leaves("column", names(sde$states)[given], "start")
  time <- leaf("column", "horizon")
  leaves <- c(sde$states, list(running_time(), mark_leaf()))
  at <- function(x, states) replace_nodes(x, leaves, c(states, list(time, leaf("column", "z"))))
  is_linear <- all(vapply(
    unlist(lapply(c(sde$drift, sde$diffusion), gradient_of, sde$states)),
    function(derivative) level_of(derivative) < 3,
    NA
  ))
  lapply(sources, function(source) {
    after <- before
    for (state in names(source$effect)) {
      after[[state]] <- node_add(before[[state]], at(source$effect[[state]], before))
    }
    # A state that does not jump follows those that its drift reads.
    for (state in rep(setdiff(names(before), names(source$effect)), 2)) {
      others <- replace(after, state, before[state])
      after[[state]] <- node(before[[state]] + time * at(sde$drift[[state]], others))
    }
    size <- term_after_jump(family, sde, function(x, jumped) at(x, if (jumped) after else before))
    moments <- source$mark$moments
    facts <- c(
      list(if (level_of(source$rate) > 1) 1 else source$rate),
      source$mark$support,
      moments$power,
      moments$exponential
    )
    list(size = compile_rows(list(size)), facts = compile_rows(facts), is_linear = is_linear)
  })
}

# The size of the family's formula on a path that jumps once, midway. `at(x, jumped)` gives a node
# before or after the jump. Only the upper tail counts for a shortfall.
term_after_jump <- function(family, sde, at) {
  known <- c(sde$states, list(t = running_time()), sde$parameters)
  along_path <- function(name, x, times) {
    early <- at(x, FALSE)
    switch(
      name,
      maximum = node(pmax(early, x)),
      minimum = node(pmin(early, x)),
      at = x,
      total = ,
      average = node(0.5 * (early + x)),
      integral = node(0.5 * (early + x) * running_time())
    )
  }
  numbers <- leaves("column", as.character(names(family$numbers)), "number")
  value <- at(parse_term(family$expr, known, numbers, along_path), TRUE)
  if (family$kind == "shortfall") node(pmax(value, 0)) else node(abs(value))
}

# For each term of the job, a number that is positive while its mean is finite at `theta`.
moment_margin <- function(job, theta) 1 - term_heaviness(job$problem, theta)
