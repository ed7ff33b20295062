# The highest maximum of a likelihood, with no starting values from the user. Nothing here is
# random, so a fit neither needs nor disturbs R's seed.

max_starts <- 16L

# The inspected maximum (see inspect_optimum()). `start` may name any of the parameters. If it names
# them all, with the likelihood's own, and leads to a proper maximum, there is no search.
maximise <- function(likelihood, start = NULL, settings = engine_settings()) {
  if (!is.null(likelihood$parts)) {
    return(maximise_parts(likelihood, start, settings))
  }
  if (!is.null(likelihood$solver) && length(likelihood$parameters) > 0) {
    return(likelihood$solver(likelihood, settings))
  }
  own <- likelihood$hints$start
  start <- c(start, own[!names(own) %in% names(start)])
  if (length(start) == length(likelihood$parameters)) {
    optimum <- finish(likelihood, start[likelihood$parameters], settings)
    if (is.null(optimum$fault) || length(start) == 0) {
      return(optimum)
    }
  }
  if (!is.null(likelihood$search)) {
    return(likelihood$search(likelihood, start, settings))
  }
  # A sample of a long table finds the maximum sooner, unless it says too little of a parameter.
  for (size in unique(pmin(c(4096, Inf), row_count(likelihood)))) {
    optimum <- finish(likelihood, search_starts(thin(likelihood, size), start, settings), settings)
    if (is.null(optimum$fault) || optimum$fault$kind == "not_identified") break
  }
  optimum
}

maximise_parts <- function(likelihood, start, settings) {
  free <- likelihood$parameters
  optima <- lapply(unname(likelihood$parts), function(part) {
    maximise(part, start[names(start) %in% part$parameters], settings)
  })
  gather <- function(field) do.call(c, lapply(optima, `[[`, field))
  optimum <- list(theta = c(start[0], gather("theta"))[free], value = sum(gather("value")))
  faults <- Filter(Negate(is.null), lapply(optima, `[[`, "fault"))
  if (length(faults) > 0) {
    return(c(optimum, list(fault = faults[[1]])))
  }
  blocks <- gather("covariances")
  optimum$covariances <- sapply(unique(names(blocks)), simplify = FALSE, function(type) {
    whole <- matrix(0, length(free), length(free), dimnames = list(free, free))
    for (block in blocks[names(blocks) == type]) {
      whole[rownames(block), rownames(block)] <- block
    }
    whole
  })
  c(optimum, list(on_bound = gather("on_bound")))
}

finish <- function(likelihood, theta, settings) {
  theta <- prefer_positive(thin(likelihood, 512), theta, settings)
  inspect_optimum(likelihood, optimise_locally(likelihood, theta, settings), settings)
}

# Climbs from one start after another, until enough of them agree on the best maximum so far.
search_starts <- function(likelihood, start, settings) {
  sample <- thin(likelihood, 256)
  best <- list(theta = trial_start(likelihood, 1), value = -Inf)
  votes <- 0
  for (k in seq_len(max_starts)) {
    theta <- trial_start(likelihood, k)
    given <- if (k == 1) names(start)
    theta <- scan_coordinates(sample, replace(theta, given, start[given]), given, settings)
    point <- optimise_through_ridge(likelihood, theta, settings)
    if (point$value == -Inf || on_spike(likelihood, point, settings)) {
      next
    }
    if (point$value > best$value + 1e-3) {
      votes <- 0
    }
    if (point$value > best$value - 1e-3) {
      if (votes == 0 || point$settled) {
        best <- point
      }
      votes <- votes + point$settled
    }
    if (votes >= 2 + likelihood$kinked - isTRUE(likelihood$unimodal)) break
  }
  best$theta
}

# A likelihood can grow without limit as the variance of a single observation shrinks. That is no
# estimate, and a proper maximum is preferred although it is lower.
on_spike <- function(likelihood, point, settings) {
  if (point$settled) {
    return(FALSE)
  }
  squares <- row_scores(likelihood, point$theta, settings)[, seq_along(point$theta), drop = FALSE]^2
  isTRUE(any(apply(squares, 2, max) > 0.99 * colSums(squares)))
}

# In kappa * (mu - x), a maximum on the other side of kappa = 0 draws kappa to 0 and mu to infinity.
# The ridge goes on from minus infinity, so the parameters that ran away are tried on that side.
optimise_through_ridge <- function(likelihood, theta, settings) {
  point <- optimise_locally(likelihood, theta, settings)
  far <- far_from_scale(likelihood, point$theta)
  if (point$settled || !any(far)) {
    return(point)
  }
  excess <- decades(likelihood, point$theta)[far]
  theta <- point$theta
  theta[far] <- -theta[far] * 10^(sign(excess) * (1.5 - min(abs(excess))))
  other <- optimise_locally(likelihood, within_bounds(likelihood, theta), settings)
  if (other$value > point$value) other else point
}

# The first start has each parameter at its likely size. The rest are spread about it by a
# Kronecker sequence, ever more widely and with either sign.
trial_start <- function(likelihood, k) {
  hints <- likelihood$hints
  count <- length(hints$scales)
  steps <- matrix(sqrt(seq_len(2 * count) * pi + 1), count)
  spread <- (0.5 + (k - 1) * steps) %% 1
  theta <- hints$scales *
    10^((2 * spread[, 1] - 1) * min(k / 3, 2)) *
    ifelse(k > 2 & spread[, 2] < 0.3, -1, 1)
  for (name in names(hints$landmarks)) {
    places <- hints$landmarks[[name]]
    theta[[name]] <- places[[ceiling(spread[names(theta) == name, 1] * length(places))]]
  }
  inside_bounds(theta, likelihood$lower, likelihood$upper, hints$scales)
}

# Values beyond a bound are reflected to within it, since the likelihood may be flat or void on it.
inside_bounds <- function(values, lower, upper, scales) {
  room <- (upper - lower) / 2
  low <- values <= lower
  high <- values >= upper
  values[low] <- (lower + pmin.int(lower - values + scales / 100, room))[low]
  values[high] <- (upper - pmin.int(values - upper + scales / 100, room))[high]
  values
}

scan_multiples <- 10^c(0, -0.5, 0.5, -1, 1, -2, 2, -4, 4, 1.5, 3)

# Mends gross errors in `theta` one parameter at a time, leaving alone those `kept`. A small gain on
# a sample of the rows is chance, and is not followed.
scan_coordinates <- function(likelihood, theta, kept, settings) {
  for (sweep in 1:4) {
    before <- theta
    for (name in setdiff(names(theta), kept)) {
      scale <- likelihood$hints$scales[[name]]
      places <- likelihood$hints$landmarks[[name]]
      beyond <- if (!is.null(places)) range(places) + c(-0.1, 0.1, -1, 1) * diff(range(places))
      values <- c(
        theta[[name]],
        inside_bounds(
          c(scale * scan_multiples, places, beyond, -scale * scan_multiples),
          likelihood$lower[[name]],
          likelihood$upper[[name]],
          scale
        )
      )
      heights <- log_likelihood(likelihood, varied(theta, name, values), settings)$value
      theta[[name]] <- values[[which.max(heights >= max(heights) - 8)]]
    }
    if (identical(theta, before)) break
  }
  theta
}

# Where a change of sign in a parameter, alone or with a later one, leaves the likelihood as it is,
# that parameter is made positive. A volatility is the usual case.
prefer_positive <- function(likelihood, theta, settings) {
  for (j in seq_along(theta)) {
    if (theta[[j]] >= 0) {
      next
    }
    partners <- j:length(theta)
    trials <- varied(theta, j, rep(-theta[[j]], length(partners)))
    trials[cbind(partners, seq_along(partners))] <- -theta[partners]
    heights <- log_likelihood(likelihood, cbind(theta, trials), settings)$value
    allowed <- colSums(trials != within_bounds(likelihood, trials)) == 0
    equal <- which(allowed & abs(heights[-1] - heights[[1]]) <= 1e-13 * abs(heights[[1]]))
    if (length(equal) > 0) theta[] <- trials[, equal[[1]]]
  }
  theta
}
