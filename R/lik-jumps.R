#' Fitting jumps and several states
#'
#' How [fit_model()] treats an [sde_model()] with jumps or with more than one state.
#'
#' @section Several states:
#' Every state must be observed. Columns are matched to the states by name, else by `value`, else
#' in order. A row that lacks any state counts as missing. Without jumps, the likelihoods are those
#' in [fit_model()].
#'
#' @section Jumps:
#' A state whose drift, diffusion and jumps are all proportional to it is fitted in logarithms. For
#' one state, a linear drift with a constant slope and diffusion is solved over each step, whatever
#' its level does in time. Any other smooth drift takes the implicit trapezoid rule, which leaves a
#' rate of reversion `kappa` too low by a share of about `(kappa * dt)^2 / 12`. A diffusion that
#' depends on the state is frozen at the step's start, and so are the drifts of several states
#' unless each is linear in its own. These approximations are not audited. `method = "auto"` takes
#' the first of these that applies.
#'
#' * `"mixture"`: one state, and one source whose jumps are normal, as Merton's are. It sums over
#'   the number of jumps in a step until the terms vanish. A rate or an effect that depends on the
#'   state is frozen. A jump that a linear drift wears down is given its exact mean and
#'   variance, so `"auto"` passes on to `"fourier"` if a step undoes over a tenth of a jump.
#' * `"fourier"`: one state, whose diffusion, rates and effects depend on neither it nor `t`. It
#'   inverts the characteristic function, for any laws and any [levy_jumps()]. Each distinct length
#'   of step costs an inversion, and `"auto"` allows 32 of them.
#' * `"threshold"`: any model. A step holds a jump if it is more than `sqrt(2 log(n))` robust
#'   standard deviations from the usual one, and the jumps that this misses are allowed for. It
#'   needs frequent data: few steps should hold a jump, and most jumps should stand out from the
#'   diffusion. Daily stock returns do not meet this. Its `logLik()` is an approximation, to be
#'   compared only with that of another fit by this method.
#'
#' `"exact"` is the first of the first two that freezes nothing.
#'
#' These likelihoods grow without limit as the diffusion shrinks to fit steps of exactly 0. The
#' estimate is the maximum in the interior. If repeated values draw the search away from it, a
#' warning gives their share, and an error follows if there is no such maximum. A record that shows
#' no jumps from which to estimate their law is an error too.
#'
#' @section No diffusion:
#' One state may have jumps and no diffusion. Its steps are given a small normal error, which is
#' made smaller until that no longer moves the estimate. Steps with no jump then fix the drift
#' almost exactly, and its standard error is that of the small error.
#'
#' @section Residuals:
#' Under `"mixture"` and `"fourier"`, the normal scores of each step's law, jumps included. Under
#' `"threshold"`, each step less what the drift explains, over the standard deviation of the
#' diffusion, so that jumps stand out. Several states give a matrix with a column for each.
#'
#' @references Shimizu, Y. and Yoshida, N. (2006). Estimation of parameters for diffusion processes
#'   with jumps from discrete observations. *Statistical Inference for Stochastic Processes* 9,
#'   227-277.
#' @examples
#' fit_model(merton_model(), EuStockMarkets[, "DAX"])
#'
#' pair <- sde_model(
#'   list(DAX ~ m1 * DAX, CAC ~ m2 * CAC),
#'   list(DAX ~ s1 * DAX, CAC ~ s2 * CAC),
#'   correlation = ~rho
#' )
#' fit_model(pair, EuStockMarkets)
#' @name fitting_jumps
NULL

jump_methods <- c("mixture", "fourier", "threshold")

max_step_lengths <- 32

# A fit's `hints` say whether its drift is `centred` (see centred_move()), and give the `blur` of a
# model with no diffusion (R/lik-blur.R).
jump_likelihood <- function(model, series, fixed, method, hints, rows) {
  centred <- is.null(hints) || isTRUE(hints$centred)
  form <- remember(list("jump form", model, fixed, centred), {
    jump_form(model, step_graph(model, fixed, centred = centred))
  })
  if (any(form$still)) {
    return(blurred_likelihood(model, series, fixed, method, hints, rows, form))
  }
  check_positive_states(model, series, form$positive, rows)
  table <- step_table(series)
  # Equal steps share one law, so their rounding is taken out.
  table$step[] <- common_step(series) %||% table$step
  moves <- lapply(stats::setNames(nm = model$states), observed_moves, table, form)
  method <- choose_jump_method(method, form, table, moves[[1]]$growth)
  compiled <- remember(list("jumps", model, fixed, method, centred), {
    free <- setdiff(model$parameters, names(fixed))
    graph <- step_graph(model, fixed, centred = centred)
    compile <- switch(
      method,
      mixture = compile_mixture,
      fourier = compile_fourier,
      threshold = compile_threshold
    )
    parts <- compile(model, graph, free)
    c(compile_density(node_add(parts$density, graph$log_jacobian), free), parts[-1])
  })
  table$limit <- lapply(moves, `[[`, "limit")
  table$excess <- do.call(pmax, lapply(moves[form$jumping], function(x) abs(x$surprise) / x$limit))
  seen <- sum(table$excess > 1, na.rm = TRUE)
  data <- c(
    compiled,
    if (method == "threshold") classify_rows(table, compiled$varying) else list(table = table),
    list(
      # One step may pass the threshold by chance.
      calm = seen <= 1,
      variances = form$variances,
      mark_parameters = intersect(compiled$parameters, unlist(lapply(model$jumps, mark_names))),
      typed = any(vapply(model$jumps, function(source) is.null(source$law), NA))
    )
  )
  row_objective(
    data,
    model,
    dependent = TRUE,
    method = method,
    hints = hints %||% c(jump_hints(model, series, fixed, moves, table), centred = TRUE),
    # The hints give a diffusion as large as the calm steps. That leads to the interior maximum,
    # where a wild start could lead to the spike at a diffusion of 0.
    search = search_plan(
      starts = if (data$calm) 1L else 4L,
      agreeing = 1L,
      near = TRUE,
      informative = max(seen, 1) / length(table$step)
    ),
    diagnose = diagnose_jumps
  )
}

# Names the faults that are particular to jumps.
diagnose_jumps <- function(objective, optimum) {
  data <- objective$data
  fault <- function(kind) c(optimum[c("theta", "value")], list(fault = list(kind = kind)))
  if (optimum$value == -Inf) {
    return(if (data$typed) fault("not_levy") else optimum)
  }
  repeats <- repeated_shares(data$table)
  collapsed <- any(repeats > 0) && any(has_collapsed(data, optimum$theta)[repeats > 0])
  if (!collapsed && lacks_jumps(objective, optimum)) {
    return(fault("no_jumps"))
  }
  # The search may also have stopped short of the spike, or turned from it to a lower maximum.
  is_drawn <- optimum$met_spike || identical(optimum$fault$kind, "no_maximum")
  if (collapsed || (any(repeats > 0) && is_drawn)) {
    optimum$repeated <- max(repeats)
  }
  optimum
}

# Without jumps to hold them, the parameters of their law go to a bound or run away, towards
# countless tiny jumps that mimic the diffusion.
lacks_jumps <- function(objective, optimum) {
  marks <- objective$data$mark_parameters
  failed <- !is.null(optimum$fault) || any(optimum$on_bound %in% marks)
  tiny <- is.null(optimum$fault) && any(decades(objective, optimum$theta)[marks] > 4)
  tiny || (failed && length(marks) > 0 && objective$data$calm)
}

# The share of the steps in which each state does not move.
repeated_shares <- function(table) mapply(function(from, to) mean(from == to), table$from, table$to)

# Whether each state's diffusion is far smaller than its moves. A limit is 3 to 6 of their standard
# deviations, so a fiftieth of it is about a tenth of one.
has_collapsed <- function(data, theta) {
  ratios <- sqrt(map_rows(data$variances, theta, data$table)) / do.call(cbind, data$table$limit)
  (colMeans(ratios) < 1 / 50) %in% TRUE
}

mark_names <- function(source) jump_names(source[names(source) != "rate"])

# What the graph shows of a model, without the graph.
jump_form <- function(model, graph) {
  list(
    still = vapply(diag(graph$covariance), is_number, NA, 0),
    mixture = !is.null(normal_jump(model, graph)),
    fourier = has_levy_increments(model, graph),
    exact = all(move_flags(graph, "exact")),
    reverts = !is_number(graph$moves[[1]]$growth, 0),
    timed = depends_on(graph$sde$drift[[1]], list(graph$sde$time)),
    logged = move_flags(graph, "logged"),
    positive = move_flags(graph, "positive"),
    jumping = model$states %in% unlist(lapply(model$jumps, function(source) names(source$effect))),
    variances = compile_rows(diag(graph$covariance)),
    drivers = lapply(graph$moves, function(move) column_places(list(move$diffusion)))
  )
}

choose_jump_method <- function(method, form, table, growth) {
  allowed <- c(mixture = form$mixture, fourier = form$fourier, threshold = TRUE)
  if (method == "auto") {
    quick <- form$fourier && length(unique(signif(table$step, 7))) <= max_step_lengths
    # A drift that moves in time hides its `growth` from the data alone.
    worn <- quick && form$reverts && (form$timed || abs(growth) > 0.1)
    return(names(which(allowed & c(!worn, quick, TRUE)))[[1]])
  }
  if (method == "exact" && form$exact && form$fourier) {
    return(if (form$mixture && !form$reverts) "mixture" else "fourier")
  }
  if (!method %in% names(which(allowed))) {
    abort_mcerror(
      c(
        "This model with jumps has no {.val {method}} likelihood: see {.code ?fitting_jumps}.",
        i = "Set {.arg method} to {.or {.val {c('auto', names(which(allowed)))}}}."
      ),
      if (method == "exact") "no_exact_likelihood" else "bad_argument"
    )
  }
  method
}

# What the data alone show of a state's steps, on its scale: each one's `surprise` about a line in
# the state whose slope is the `growth` in a step, and the `limit` beyond which it holds a jump. The
# largest of n normal steps stays under sqrt(2 log n) standard deviations.
observed_moves <- function(state, table, form) {
  ends <- table[if (form$logged[[state]]) c("log_from", "log_to") else c("from", "to")]
  drivers <- form$drivers[[state]]
  multiple <- sqrt(2 * log(max(length(table$step), 100)))
  steps <- list(
    from = ends[[1]][[state]],
    to = ends[[2]][[state]],
    step = table$step,
    driver = if (length(drivers) > 0) table[[drivers[[1]]]] else numeric()
  )
  moves <- cpp_observed_moves(steps, multiple)
  list(
    surprise = moves$surprise,
    limit = multiple * moves$sd,
    growth = moves$reversion * mean(table$step)
  )
}
