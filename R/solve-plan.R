# Compiles what a Monte Carlo run needs for some terms that share their paths.

# All that a plan depends on:
#   setting, templates   the model and the families
#   scheme, shape        as for path_dynamics()
#   is_endless           whether the horizon is infinite
#   along                the leaves to differentiate in, each as c(field, label)
#   how                  the user's `gradient`, or "local" for each path's value and weight, with
#                        the value's own derivative and nothing for what crosses a discontinuity
#   differenced          which of `along` must be differenced, whatever the graph shows
#   tilts, is_boosted    as for new_path()
#   is_busy              whether a path has so many jumps that intensities are differenced
#   may_...              whether to use kernels, a control variate, stratified arrivals, and Levy
#                        increments drawn by inversion, where they apply
new_request <- function(
  setting,
  templates,
  scheme,
  shape,
  is_endless,
  along,
  how,
  differenced,
  is_boosted,
  is_busy,
  may_control,
  may_stratify,
  may_invert,
  may_smooth = TRUE,
  tilts = 0
) {
  mget(names(formals()))
}

#   main          the part (R/path-sections.R) that gives the terms and their derivatives
#   slots         the place in it of the value and of each derivative, or NA
#   differenced   which of `along` need differences, and `is_read`, which have any effect
#   is_proved     whether the graph proves the derivatives valid
#   orders        each family's weak order
#   kernels       how many each family has; the part `gaps` gives their gaps, and then the weight
#   sums          the part that fits a tilt: the term less its centre, two weights, and `columns`
#   has_control, has_edge   whether each family has a control variate, and an inequality at its end
#   is_centred    whether the terms' centres matter
#   settled       a row program: whether the start alone may settle a term, for each family
#   dates         what every grid must have, with the whole units of time if it `has_units`
#   needs         what else the grid must resolve: grid_needs()
#   heights       for an infinite horizon, a row program: about how many a path draws
#   increments    if Levy increments are drawn by inversion, what says whether their table serves
new_plan <- function(
  main,
  differenced,
  settled,
  scheme,
  orders = Inf,
  is_read = TRUE,
  is_proved = TRUE,
  kernels = 0L,
  gaps = NULL,
  sums = NULL,
  has_control = FALSE,
  has_edge = FALSE,
  is_centred = FALSE,
  dates = NULL,
  has_units = FALSE,
  needs = NULL,
  motions = 0,
  has_floor = FALSE,
  has_small_jumps = FALSE,
  heights = NULL,
  increments = NULL
) {
  plan <- mget(names(formals()))
  count <- length(main$slots) - sum(!differenced)
  plan$slots <- c(
    main$slots[[1]],
    replace(rep(NA, length(differenced)), !differenced, main$slots[-seq_len(count)])
  )
  plan
}

plan_run <- function(request) {
  remember(list("plan", request), {
    # A quadratic step has an atom, and so no score.
    if (request$how == "score") {
      request$shape[c("is_root", "absorbed")] <- FALSE
    }
    dynamics <- path_dynamics(request$setting, request$scheme, request$shape)
    along <- lapply(request$along, function(one) leaf("parameter", one[[2]], one[[1]]))
    (if (request$is_endless) plan_ladder else plan_path)(dynamics, along, request)
  })
}

plan_ladder <- function(dynamics, along, request) {
  ladder <- ladder_path(dynamics, request$setting$model, request$templates[[1]]$literals$barrier)
  differenced <- request$differenced | request$how == "difference"
  new_plan(
    main = compile_part(ladder$moving, list(list(ladder$value)), along[!differenced]),
    differenced = differenced,
    settled = compile_rows(list(ladder$settled)),
    scheme = "ladder heights",
    heights = compile_rows(list(ladder$heights))
  )
}

plan_path <- function(dynamics, along, request) {
  path <- best_path(dynamics, request)
  dynamics <- path$dynamics
  needs <- grid_needs(path, along)
  view <- date_view(path, "ended")
  endings <- Map(new_ending, request$templates, path$values, list(view))
  chosen <- choose_estimators(path, endings, along, request)
  endings <- lapply(chosen$endings, function(ending) {
    Reduce(function(ending, stage) stage$extend_graph(ending, path, request), the$stages, ending)
  })
  moving <- chosen$moving
  results <- lapply(endings, function(ending) {
    if (request$how == "local") {
      list(ending$plain, path_weight(path, view))
    } else {
      list(custom_derivative(ending$value, ending$shadow))
    }
  })
  read <- c(unlist(moving$sections), unlist(results))
  each <- function(field, type) vapply(endings, `[[`, type, field)
  new_plan(
    main = compile_part(moving, results, along[!chosen$differenced], health_of(path, view)),
    differenced = chosen$differenced,
    settled = compile_rows(settled_by_start(path, moving$sections[[1]])),
    scheme = dynamics$scheme$label,
    orders = template_orders(path),
    is_read = keys_of(along) %in% keys_of(parameters_behind(read)),
    is_proved = is_lipschitz(path),
    kernels = lengths(lapply(endings, `[[`, "comparisons")),
    gaps = compile_gaps(path, moving, endings),
    sums = if (path$tilts > 0) compile_sums(path, moving, endings),
    has_control = each("has_control", NA),
    has_edge = each("has_edge", NA),
    is_centred = any(each("has_score", NA)) || path$tilts > 0 || path$is_boosted,
    dates = unlist(Filter(is.numeric, moving$timetable)),
    has_units = !is.null(dynamics$renewal),
    needs = needs,
    motions = moving$motions,
    has_floor = any(dynamics$floored),
    has_small_jumps = has_small_jumps(dynamics),
    increments = dynamics$increments
  )
}

# The path, on exact dynamics if there are any that suit what it watches.
best_path <- function(dynamics, request) {
  build <- function(dynamics) {
    new_path(dynamics, request$templates, request$tilts, request$is_boosted)
  }
  path <- build(dynamics)
  # On a ladder of grids a square-root step's further draws would not line up, and add much noise.
  needs_no_grid <- all(vapply(path$statistics, function(one) is.infinite(one$order), NA))
  # That step has no score and, with few degrees of freedom, no pathwise derivative.
  unfit <- c("score", if (any(request$shape$root_draws > 1)) "pathwise")
  is_free <- request$scheme == "auto" && !request$how %in% unfit
  roots <- if (any(dynamics$is_root)) closely_read_roots(path, request$how == "local")
  better <- if (needs_no_grid && is_free && has_root_step(dynamics)) {
    path_dynamics(request$setting, "exact", request$shape)
  } else if (is_free && length(roots) > 0) {
    with_exact_roots(dynamics, roots)
  } else if (request$how != "score" && has_gaussian_integrals(path)) {
    with_integral_noise(dynamics)
  } else if (request$may_invert && has_events(dynamics) && is_read_smoothly(path)) {
    levy_dynamics(request$setting, request$scheme, request$shape)
  }
  if (!is.null(better)) {
    path <- build(better)
  }
  path$is_stratified <- request$may_stratify && is_read_smoothly(path)
  path
}

# How a family's terms end, which the tuning stages build on. It has the `value` and the `shadow`
# whose derivatives it takes, the `plain` value with no stage's changes, and the `integrand` that a
# tilt should follow. `comparisons` are the inequalities that need a kernel.
new_ending <- function(template, formula, view) {
  value <- see(view, formula)
  comparisons <- final_comparisons(formula, view)
  list(
    template = template,
    view = view,
    plain = value,
    value = value,
    shadow = value,
    integrand = value,
    comparisons = comparisons,
    has_edge = length(comparisons) > 0,
    has_score = FALSE,
    has_control = FALSE
  )
}

# The `moving` sections, which of `along` are `differenced`, and the `endings` with only the
# comparisons that the rest move.
choose_estimators <- function(path, endings, along, request) {
  how <- request$how
  comparisons <- lapply(endings, `[[`, "comparisons")
  gaps <- lapply(unlist(comparisons, recursive = FALSE), `[[`, "gap")
  moved <- scored_path(path, along, gaps, how)
  jumping <- moved$inside | colSums(moved$gaps) > 0
  if (how %in% c("pathwise", "score")) {
    abort_wrong_gradient(how, along[jumping], "a jump in the functional or the model")
  }
  if (how == "pathwise") {
    abort_wrong_gradient(how, along[moved$score], "an intensity or a discrete law")
  }
  differenced <- request$differenced | how == "difference"
  if (how == "auto") {
    rates <- if (request$is_busy) lapply(path$dynamics$sources, `[[`, "rate")
    is_intensity <- keys_of(along) %in% keys_of(parameters_behind(rates))
    rough <- names(path$dynamics$states)[request$shape$is_rough & path$dynamics$is_root]
    if (length(rough) > 0) {
      registers <- leaves("state", rough, "stored")
      differenced <- differenced | colSums(moves(registers, moved$moving$sections, along)) > 0
    }
    differenced <- differenced | is_intensity | if (request$may_smooth) moved$inside else jumping
  }
  is_smoothed <- how == "auto" & rowSums(moved$gaps[, !differenced, drop = FALSE]) > 0
  owner <- rep(seq_along(endings), lengths(comparisons))
  for (k in seq_along(endings)) {
    endings[[k]]$comparisons <- comparisons[[k]][is_smoothed[owner == k]]
    endings[[k]]$has_score <- any(moved$score & !differenced)
  }
  list(moving = moved$moving, differenced = differenced, endings = endings)
}

compile_gaps <- function(path, moving, endings) {
  gaps <- lapply(endings, function(ending) lapply(ending$comparisons, `[[`, "gap"))
  most <- max(lengths(gaps))
  weight <- path_weight(path, endings[[1]]$view)
  if (most > 0) {
    compile_part(moving, lapply(gaps, function(own) c(own, numeric(most - length(own)), weight)))
  }
}

compile_sums <- function(path, moving, endings) {
  sums <- tilt_sums(path)
  weights <- log_weights(path)[c(1, path$tilts + 1)]
  part <- compile_part(
    moving,
    lapply(endings, function(ending) {
      c(list(ending$integrand), weights, unlist(unname(sums)))
    })
  )
  names <- factor(rep(names(sums), lengths(sums)), names(sums))
  c(part, list(columns = split(3 + seq_along(names), names)))
}
