# Models that are linear and Gaussian in what is hidden, as programs for src/filter/kalman.cpp.

# How each state starts, as the C++ numbers them.
kalman_starts <- c(given = 0, stationary = 1, diffuse = 2)

# The filter, or NULL unless the `system` is linear. It has these, in the states' coordinates:
#   before, after   the states' leaves and their new values
#   in_logs         whether each coordinate is a logarithm
#   shocks          leaves with the `covariance`, a list of its entries
#   observations    each with its `column`, the `name` of its law, its `mean` and its `variance`
#   given           (mean_of) the `mean` and `sd` of each state that has an initial law
#   is_diffuse      (slopes) whether each state that has none starts diffuse
#   needed          the states on whose old values the likelihood depends
kalman_filter <- function(system, frame, shown, begin = 0, skipped = 0) {
  along <- unname(c(system$before, system$shocks))
  observations <- system$observations[frame$form$observed]
  lines <- affine_rows(system$after, along)
  means <- affine_rows(lapply(observations, `[[`, "mean"), along)
  variances <- unname(c(system$covariance, lapply(observations, `[[`, "variance")))
  if (is.null(lines) || is.null(means) || any(each_depends_on(variances, along))) {
    return(NULL)
  }
  observed <- Map(observations, means, f = function(one, line) {
    value <- frame$value[[one$column]]
    coordinate <- if (one$name == "lnorm") node(log(value)) else value
    jacobian <- if (one$name == "lnorm") node_sub(coordinate) else 0
    present <- frame$present[[one$column]]
    c(list(present, node_sub(coordinate, line[[1]]), one$variance, jacobian), line[-1])
  })
  terms <- c(system$covariance, do.call(c, lines), do.call(c, unname(observed)))
  states <- names(system$before)
  is_diffuse <- system$is_diffuse(lapply(lines, `[`, 1 + seq_along(states)))
  start <- function(mean_of) {
    given <- system$given(mean_of)
    is_diffuse <<- is_diffuse & !states %in% names(given)
    do.call(
      c,
      Map(states, is_diffuse, USE.NAMES = FALSE, f = function(state, is_diffuse) {
        law <- given[[state]]
        kind <- if (!is.null(law)) {
          "given"
        } else if (is_diffuse) {
          "diffuse"
        } else {
          "stationary"
        }
        list(kalman_starts[[kind]], law$mean %||% 0, square_of(law$sd %||% 0))
      })
    )
  }
  programs <- c(compile_start(start, frame), list(terms = compile_jets(terms, frame)))
  is_read <- states %in% system$needed
  new_filter(
    "kalman",
    programs,
    c(shocks = length(system$shocks), observed = length(observations)),
    laws = law_names(observations),
    carried = states,
    coordinates = ifelse(system$in_logs, "log", "plain"),
    shown = shown,
    shape = filter_shape(terms, frame),
    begin = begin,
    skipped = begin + max(skipped, ceiling(sum(is_diffuse & is_read) / length(observations)))
  )
}

# Whether each state has no stationary law at any parameters: it follows states whose `slopes` have
# a root that does not decay, and that no parameter moves. Two arbitrary values of the parameters
# stand for all. The slopes are those of a step, unless they `are_rates` in continuous time.
is_wandering <- function(slopes, are_rates = FALSE) {
  count <- length(slopes)
  if (count == 0) {
    return(logical())
  }
  cells <- do.call(c, slopes)
  unknown <- find_nodes(cells, c("parameter", "column"))
  trials <- lapply(c(0.37, 0.59), function(size) {
    values <- as.list(size / (1 + sqrt(seq_along(unknown))))
    found <- matrix(unlist(replace_in(cells, unknown, values)), count, byrow = TRUE)
    replace(found, !is.finite(found), size)
  })
  follows <- trials[[1]] != 0 | diag(count) > 0
  for (k in seq_len(count)) {
    follows <- follows %*% follows > 0
  }
  is_source <- vapply(seq_len(count), FUN.VALUE = NA, function(k) {
    block <- follows[k, ] & follows[, k]
    roots <- lapply(trials, function(x) eigen(x[block, block], only.values = TRUE)$values)
    growth <- lapply(roots, if (are_rates) Re else function(root) Mod(root) - 1)
    # A root that is repeated three times has only a third of the digits.
    error <- 1e-4 * if (are_rates) max(abs(trials[[1]][block, block])) else sum(block) > 1
    lasting <- growth[[1]][growth[[1]] >= -error]
    any(abs(outer(lasting, growth[[2]], "-")) <= error)
  })
  drop(follows %*% is_source) > 0
}

gaussian_observation <- function(one) {
  form <- gaussian_form(one$name, one$args)
  if (!is.null(form)) c(one, list(mean = form$mean, variance = square_of(form$sd)))
}

natural_values <- function(leaves, in_logs) {
  Map(function(x, logged) if (logged) node(exp(x)) else x, leaves, in_logs)
}

# A column with `gaps` is a hidden state, which is seen without noise where it is present.
discrete_kalman <- function(model, frame, gaps) {
  laws <- lapply(model$steps[draws_of(model$steps)], function(step) step$law$name)
  if (!all(laws %in% c("norm", "lnorm"))) {
    return(NULL)
  }
  known <- setdiff(frame$form$observed, gaps)
  states <- setdiff(model$states, setdiff(known, names(model$first)))
  in_logs <- stats::setNames(states %in% names(laws)[laws == "lnorm"], states)
  before <- leaves("state", states)
  shocks <- variances <- seen <- list()
  draw <- function(state, name, args) {
    form <- gaussian_form(name, args)
    shocks[[state]] <<- leaf("input", length(shocks) + 1L, "shock")
    variances[[state]] <<- square_of(form$sd)
    value <- node_add(form$mean, shocks[[state]])
    if (state %in% gaps) {
      seen[[state]] <<- list(column = state, name = name, mean = value, variance = 0)
    }
    form$natural(value)
  }
  step <- observed_step(model, frame, natural_values(before, in_logs), draw, known)
  in_coordinate <- function(x, state) if (in_logs[[state]]) node(log(x)) else x
  after <- Map(in_coordinate, step$states[states], states)
  observations <- c(lapply(step$observations, gaussian_observation), seen)
  # An update that nothing carries need not be linear, and is then left out.
  is_linear <- function(x) !is.null(affine_rows(list(x), unname(c(before, shocks))))
  read <- c(lapply(observations, `[[`, "mean"), lapply(observations, `[[`, "variance"), variances)
  needed <- needed_states(unname(c(read, before[names(model$first)])), before, after)
  lost <- before[setdiff(intersect(states, model$carried), needed)]
  kept <- states[
    states %in%
      needed |
      vapply(
        after,
        function(x) {
          is_linear(x) && !depends_on(x, unname(lost))
        },
        NA
      )
  ]
  given <- function(mean_of) {
    Map(model$first, names(model$first), f = function(first, state) {
      if (is.null(first$law)) {
        return(list(mean = in_coordinate(initial_value(first$expr, frame, mean_of), state), sd = 0))
      }
      if (first$law$name != (if (in_logs[[state]]) "lnorm" else "norm")) {
        abort_mcerror(
          "The {.arg initial} law of {.var {state}} must be of the same family as its draw.",
          "bad_formula"
        )
      }
      gaussian_form(first$law$name, law_arguments(first$law, frame$parameters))
    })
  }
  count <- length(shocks)
  covariance <- replace(as.list(numeric(count^2)), which(diag(count) == 1), variances)
  system <- list(
    before = before[kept],
    after = after[kept],
    in_logs = in_logs[kept],
    shocks = shocks,
    covariance = covariance,
    observations = observations,
    needed = needed,
    given = given,
    is_diffuse = function(slopes) is_wandering(slopes) | kept %in% intersect(gaps, model$carried)
  )
  begin <- length(setdiff(lagged_states(model, frame), gaps)) > 0
  kalman_filter(system, frame, setdiff(kept, known), as.double(begin))
}

# `sde` is from hidden_equations().
sde_kalman <- function(model, frame, sde) {
  before <- sde$states
  lines <- affine_rows(sde$drift, unname(before))
  if (is.null(lines) || max(vapply(c(do.call(c, lines), sde$diffusion), level_of, 0L)) > 1) {
    return(NULL)
  }
  loadings <- Map(function(size, row) lapply(row, node_mul, size), sde$diffusion, sde$loadings)
  step <- linear_transition(lines, unname(loadings), frame$step)
  shocks <- leaves("input", seq_along(before), "shock")
  after <- Map(step$lines, shocks, f = function(line, shock) {
    node_add(sum_of_products(line, c(1, unname(before))), shock)
  })
  names(after) <- names(before)
  observations <- if (is.null(model$observe)) {
    sapply(frame$form$observed, simplify = FALSE, function(state) {
      name <- if (sde$in_logs[[state]]) "lnorm" else "norm"
      list(column = state, name = name, mean = after[[state]], variance = 0)
    })
  } else {
    lapply(sde_observations(model, frame, natural_values(after, sde$in_logs)), gaussian_observation)
  }
  if (any(lengths(observations) == 0)) {
    return(NULL)
  }
  system <- list(
    before = before,
    after = after,
    in_logs = sde$in_logs,
    shocks = shocks,
    covariance = step$covariance,
    observations = observations,
    needed = model$states,
    given = function(mean_of) list(),
    is_diffuse = function(slopes) is_wandering(lapply(lines, `[`, -1), are_rates = TRUE)
  )
  shown <- setdiff(model$states, frame$form$observed)
  kalman_filter(system, frame, shown, skipped = as.double(is.null(model$observe)))
}

# The exact step of length h of dx = (c + A x) dt + B dW, from the rows of (c, A) in `lines` and of
# B in `loadings`: the new `lines`, and the entries of the `covariance`. It is a Taylor series over
# a short step, which is then doubled (Van Loan 1978; Moler and Van Loan 2003).
linear_transition <- function(lines, loadings, h, doublings = 14) {
  if (length(lines) == 1) {
    line <- lines[[1]]
    law <- gaussian_transition(0, h, line[[1]], line[[2]], loadings[[1]][[1]])
    rows <- list(list(law$mean, node(exp(line[[2]] * h))))
    return(list(lines = rows, covariance = list(square_of(law$sd))))
  }
  flip <- function(a) lapply(seq_along(a[[1]]), function(j) lapply(a, `[[`, j))
  times <- function(a, b) {
    columns <- flip(b)
    lapply(a, function(row) lapply(columns, sum_of_products, row))
  }
  plus <- function(...) Reduce(function(a, b) Map(Map, list(node_add), a, b), list(...))
  scaled <- function(a, factor) lapply(a, lapply, node_mul, factor)
  square <- function(a) lapply(a, `[`, -1)
  short <- node(h / 2^doublings)
  # `change` is the step less the identity, which keeps its digits.
  change <- power <- scaled(lines, short)
  covariance <- term <- scaled(times(loadings, flip(loadings)), short)
  for (k in 2:5) {
    rates <- scaled(square(lines), node(short / k))
    power <- times(rates, power)
    half <- times(rates, term)
    term <- plus(half, flip(half))
    change <- plus(change, power)
    covariance <- plus(covariance, term)
  }
  for (k in seq_len(doublings)) {
    half <- plus(covariance, times(square(change), covariance))
    covariance <- plus(covariance, half, times(half, flip(square(change))))
    change <- plus(change, change, times(square(change), change))
  }
  for (k in seq_along(change)) {
    change[[k]][[k + 1]] <- node_add(change[[k]][[k + 1]], 1)
  }
  list(lines = change, covariance = do.call(c, covariance))
}
