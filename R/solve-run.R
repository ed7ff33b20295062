# A Monte Carlo run: a compiled plan, the values and terms that it runs on, and its paths so far.

#   request, plan  what is compiled (R/solve-plan.R)
#   values         the program's parameters, by field
#   terms          for each term, its `family`, `horizon`, `row`, `label`, `columns` by field, and
#                  range from `lower` to `upper`; `families` counts the families
#   horizons       those that the grid reaches, which stay when terms leave
#   survey         survey_start(), and `rate`, the total at which jumps are drawn
#   bounds, se     of each of the request's `along`; `se` is 0 where there is none
#   options        mc_error()'s; `settings` and `report` are the goal's
#   want           NULL, or the tilt that it wants (R/solve-tilt.R)
#   tuned          the names of the tuning stages that are done
#   audited        on how many pilot paths its derivatives have been checked
#   stencils       for each derivative that is differenced, its stencil (R/solve-difference.R)
#   narrowing      what each term's bandwidths are multiplied by
#   times          the finest grid, after `refinements` halvings
#   batches        the sums on each grid of the `paths` so far, which give the `sample`
# `root` is the leaf that a quantile's search moves, as c(field, label). `number` names the number
# of the formulas that it stands for.
new_run <- function(
  problem,
  theta,
  goal,
  options,
  root = NULL,
  number = NULL,
  how = options$gradient
) {
  families <- problem$families
  model <- problem$setting$model
  start <- vapply(families[[1]]$start, `[[`, 0, 1)
  survey <- survey_start(problem$setting, theta, start)
  terms <- run_terms(families)
  is_endless <- is.infinite(terms$horizon[[1]])
  terms$horizon[is_endless] <- 1
  jumps <- jump_choices(problem, survey, theta, max(terms$horizon) * !is_endless, options)
  own <- function(x, otherwise) c(unname(x[goal$parameters]), if (!is.null(root)) otherwise)
  bounds <- cbind(own(model$lower, -Inf), own(model$upper, Inf))
  # On a bound the derivative is one-sided, and formulas such as sqrt(1 - rho^2) have none there.
  on_bound <- how == "auto" & rowSums(own(theta, 0) == bounds) > 0
  request <- new_request(
    setting = problem$setting,
    templates = lapply(families, new_template, number),
    scheme = options$scheme,
    shape = survey$shape,
    is_endless = is_endless,
    along = c(
      lapply(goal$parameters, function(name) c("named", name)),
      if (!is.null(root)) list(root)
    ),
    how = how,
    differenced = on_bound,
    is_boosted = any(jumps$least_rate > 0),
    is_busy = jumps$is_busy,
    may_control = jumps$may_control,
    may_stratify = jumps$may_stratify,
    may_invert = jumps$may_invert && !any(on_bound)
  )
  variances <- if (length(goal$covariances) > 0) diag(goal$covariances[[1]]) else 0 * theta
  run <- list(
    request = request,
    plan = NULL,
    values = list(
      named = theta,
      start = start,
      root = c(value = 0),
      least_rate = jumps$least_rate,
      stratified = stratified_jumps(jumps$rate * max(terms$horizon))
    ),
    terms = terms,
    horizons = unique(terms$horizon),
    survey = c(survey, list(rate = jumps$rate)),
    rate = jumps$rate,
    bounds = bounds,
    se = own(sqrt(variances), 0),
    options = options,
    sobol = options$sampling != "plain",
    settings = goal$settings,
    report = goal$report,
    want = NULL,
    tuned = character(),
    audited = 0,
    stencils = list(),
    narrowing = rep(1, length(terms$row)),
    refinements = 0,
    times = NULL,
    paths = 0,
    batches = list(),
    sample = NULL
  )
  replan(run)
}

run_terms <- function(families) {
  counts <- vapply(families, term_count, 0L)
  names <- unique(unlist(lapply(families, function(family) names(family$numbers))))
  number <- function(name) {
    unlist(Map(
      function(family, count) family$numbers[[name]] %||% numeric(count),
      families,
      counts
    ))
  }
  zeros <- numeric(sum(counts))
  list(
    families = length(families),
    family = rep(seq_along(families), counts),
    horizon = term_field(families, "horizon"),
    row = term_field(families, "rows"),
    label = term_field(families, "labels"),
    lower = term_field(families, "lower"),
    upper = term_field(families, "upper"),
    columns = list(
      number = lapply(stats::setNames(nm = names), number),
      term = list(centre = zeros, control = zeros),
      bandwidth = list()
    )
  )
}

pick_run_terms <- function(terms, which) {
  each <- setdiff(names(terms), c("families", "columns"))
  terms[each] <- lapply(terms[each], `[`, which)
  terms$columns <- lapply(terms$columns, lapply, `[`, which)
  terms
}

# What may be done about the noise of jumps, and the `least_rate` at which each source is drawn.
jump_choices <- function(problem, survey, theta, horizon, options) {
  setting <- problem$setting
  counts <- survey$rates * horizon
  is_rare <- counts < thresholds$rare_jumps & !survey$endless & horizon > 0
  least_rate <- is_rare * thresholds$boosted_jumps / (max(sum(is_rare), 1) * max(horizon, 1e-300))
  rate <- sum(pmax(survey$rates, least_rate))
  is_busy <- !model_kind(setting$model)$has_claims && any(counts > thresholds$busy_jumps)
  is_plain <- options$sampling == "plain"
  is_free <- is.null(options$steps) && options$gradient == "auto" && !is_plain
  list(
    rate = rate,
    least_rate = least_rate,
    is_busy = is_busy,
    may_control = is_busy && !is.null(setting$measure$growth) && options$sampling == "auto",
    may_stratify = !is_plain && rate * horizon > 2,
    # A source that seldom jumps would hide in the far tail of an increment.
    may_invert = is_free && length(counts) > 0 && all(counts >= 0.1 | survey$endless)
  )
}

with_values <- function(run, values) {
  run$values[names(values)] <- values
  run
}

# The values with each of the request's `along` moved by its share of `shifts`.
shifted_values <- function(run, shifts) {
  values <- run$values
  for (j in which(shifts != 0)) {
    place <- run$request$along[[j]]
    values[[place]] <- values[[place]] + shifts[[j]]
  }
  values
}

# The run with none of its paths.
restart <- function(run) replace(run, c("paths", "batches", "sample"), list(0, list(), NULL))

# The run with its plan and its grid made again, for a request that differs in `...`.
replan <- function(run, ...) {
  changes <- list(...)
  run$request[names(changes)] <- changes
  run$plan <- plan_run(run$request)
  run["times"] <- list(grid_times(run))
  increments <- run$plan$increments
  if (!is.null(increments)) {
    if (
      is.null(run$times) || !increments_serve(increments, c(run$values, grid_values(run$times)))
    ) {
      return(replan(run, may_invert = FALSE))
    }
  }
  run$rate <- if (!is.null(run$plan$heights)) {
    map_rows(run$plan$heights, run$values)[[1]]
  } else if (is.null(increments)) {
    run$survey$rate
  } else {
    0
  }
  bandwidths <- run$terms$columns$bandwidth
  wanted <- max(run$plan$kernels, length(bandwidths))
  run$terms$columns$bandwidth <- c(
    bandwidths,
    rep(list(run$narrowing), wanted - length(bandwidths))
  )
  restart(run)
}

# The part that gives the terms alone, on the same paths as the run's own.
values_part <- function(run) {
  if (length(run$request$along) == 0) {
    return(run$plan$main)
  }
  plan_run(replace(run$request, c("along", "differenced"), list(list(), logical())))$main
}

# The range of paths from `first`. Pilot paths, for tuning, are independent of the run's own.
path_draw_of <- function(run, paths, first = 0, is_pilot = FALSE) {
  list(
    seed = if (is_pilot) (run$options$seed + 2^40) %% 2^52 else run$options$seed,
    sobol = run$sobol,
    first = first,
    paths = paths,
    events = event_count(run$rate, run$plan$has_small_jumps, run$times)
  )
}

# The grid on which a `part` runs the `terms`, with the engine's column before each term's first.
part_grid <- function(run, part, span = 1L, terms = run$terms) {
  grid <- path_grid(run$times, part$timetable, span, terms)
  grid$offsets <- (order(grid$order) - 1L) * part$width
  grid
}

# The batch of a part's outputs `slots` for each term, which also says whether a path has `exploded`
# and whether any `has_noise`.
average_part <- function(run, part, grid, draw, slots = 1L, values = run$values) {
  result <- average_paths(part$program, values, grid, draw, run$settings)
  sizes <- group_sizes(draw$paths)
  health <- ncol(result$means)
  ends <- result$means[sizes > 0, health - length(part$faults):0, drop = FALSE]
  check_faults(ends[, -ncol(ends), drop = FALSE], part$faults)
  columns <- grid$offsets + rep(slots, each = length(grid$offsets))
  means <- result$means[, columns, drop = FALSE]
  means[, is.na(columns)] <- 0
  means[sizes == 0, ] <- 0
  c(
    new_batch(sizes, means, replace(result$scatter[columns], is.na(columns), 0)),
    list(
      exploded = !all(is.finite(ends[, ncol(ends)])),
      has_noise = !isTRUE(result$scatter[[health]] == 0)
    )
  )
}

# The outputs `kept` on each of some pilot paths, and the `offsets` of the terms among them.
keep_pilot <- function(run, part, paths) {
  grid <- part_grid(run, part)
  draw <- path_draw_of(run, paths, is_pilot = TRUE)
  list(
    kept = keep_paths(part$program, run$values, grid, draw, run$settings),
    offsets = grid$offsets
  )
}

# The summary of the terms' values over a few pilot paths.
glimpse_terms <- function(run, paths = 1024) {
  part <- run$plan$main
  draw <- path_draw_of(run, paths, is_pilot = TRUE)
  summarise_batch(average_part(run, part, part_grid(run, part), draw))
}

# Whether the start alone may settle each term.
is_settled <- function(run) {
  terms <- run$terms
  table <- c(list(to = terms$horizon), terms$columns["number"])
  settled <- map_rows(run$plan$settled, c(run$values, grid_values(run$times)), table)
  settled[cbind(seq_along(terms$family), terms$family)] > 0
}
