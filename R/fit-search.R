# The highest maximum of a likelihood, with no starting values from the user. Nothing here is
# random, so a fit neither needs nor disturbs R's seed.

# The inspected maximum (see inspect_optimum()). `start` may name any of the parameters. If it names
# them all, with the likelihood's own, and leads to a proper maximum, there is no search.
maximise <- function(likelihood, start = NULL, settings = engine_settings()) {
  if (!is.null(likelihood$parts)) {
    return(maximise_parts(likelihood, start, settings))
  }
  if (!is.null(likelihood$optimum) && length(likelihood$parameters) > 0) {
    return(likelihood$optimum(likelihood, settings))
  }
  own <- likelihood$hints$start
  start <- c(start, own[!names(own) %in% names(start)])
  if (length(start) == length(likelihood$parameters)) {
    theta <- approach(likelihood, start[likelihood$parameters], settings)
    optimum <- finish(likelihood, theta, settings)
    if (is.null(optimum$fault) || length(start) == 0) {
      return(optimum)
    }
  }
  # A sample of a long table finds the maximum sooner, unless it says too little of a parameter.
  search <- function(sample) {
    found <- search_from(sample, likelihood, start, settings)
    finish(likelihood, found$theta, settings, found$met_spike)
  }
  sample <- thin(likelihood, 4096)
  optimum <- search(sample)
  is_final <- is.null(optimum$fault) || optimum$fault$kind == "not_identified"
  if (is_final || sample$rows == likelihood$rows) optimum else search(likelihood)
}

# Mends a start on a sample of a long table, until the sample's score test no longer rejects it.
# Beyond that the sample would lead only towards its own noise.
approach <- function(likelihood, theta, settings) {
  sample <- thin(likelihood, 4096)
  if (sample$rows > likelihood$rows / 4) {
    return(theta)
  }
  found <- optimise_locally(sample, theta, settings, stats::qchisq(0.99, length(theta)))$theta
  heights <- log_likelihood(likelihood, cbind(theta, found), settings)$value
  if (heights[[2]] > heights[[1]]) found else theta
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

finish <- function(likelihood, theta, settings, met_spike = FALSE) {
  point <- optimise_locally(likelihood, theta, settings)
  theta <- prefer_positive(thin(likelihood, 512), point$theta, settings)
  if (!identical(theta, point$theta)) {
    point <- optimise_locally(likelihood, theta, settings)
  }
  optimum <- inspect_optimum(likelihood, point, settings)
  optimum <- likelihood$diagnose(likelihood, c(optimum, met_spike = met_spike))
  # A diagnosis may offer a smoother form of the objective, to go on with.
  if (is.null(optimum$retry)) optimum else finish(optimum$retry, optimum$theta, settings, met_spike)
}

# As search_starts() on a `sample` of the likelihood. A weak wave or a narrow bump
# may not show in a sample, so those are sought in all the rows.
search_from <- function(sample, likelihood, start, settings) {
  found <- search_starts(sample, start, settings)
  if (!is.null(likelihood$alternatives)) {
    found$theta <- search_alternatives(likelihood, found$theta, settings)
  }
  found
}

# Maxima that differ by less than this in log-likelihood are taken for one.
same_height <- 1e-3

# Optimises from one start after another, until enough of them agree on the best maximum so far.
# Gives its `theta`, and whether any start `met_spike`.
search_starts <- function(likelihood, start, settings) {
  sample <- thin(likelihood, 256)
  best <- list(theta = trial_start(likelihood, 1), value = -Inf)
  fallback <- NULL
  votes <- 0
  for (k in seq_len(likelihood$search$starts)) {
    theta <- trial_start(likelihood, k)
    given <- if (k == 1) names(start)
    theta <- scan_coordinates(sample, replace(theta, given, start[given]), given, settings)
    point <- optimise_through_ridge(likelihood, theta, settings)
    if (point$value == -Inf) {
      next
    }
    if (on_spike(likelihood, point, settings)) {
      fallback <- fallback %||% point
      next
    }
    if (point$value > best$value + same_height) {
      votes <- 0
    }
    if (point$value > best$value - same_height) {
      if (votes == 0 || point$settled) {
        best <- point
      }
      votes <- votes + point$settled
    }
    if (votes >= likelihood$search$agreeing) break
  }
  if (best$value == -Inf) {
    best <- fallback %||% best
  }
  list(theta = best$theta, met_spike = !is.null(fallback))
}

# A likelihood can grow without limit as the variance of some observations shrinks: a single one, or
# all those that repeat a value. That is no estimate, and a proper maximum is preferred although it
# is lower. Each such observation gains at least 1/2 as the parameter falls by a factor of e.
on_spike <- function(likelihood, point, settings) {
  if (point$settled) {
    return(FALSE)
  }
  falling <- decades(likelihood, point$theta) < -2 & point$theta * point$gradient < -0.25
  if (any(falling)) {
    return(TRUE)
  }
  squares <- row_scores(likelihood, point$theta, settings)[, seq_along(point$theta), drop = FALSE]^2
  isTRUE(any(apply(squares, 2, max) > 0.99 * colSums(squares)))
}

# From `theta`, moves to better maxima among the likelihood's alternatives for as long as there are
# any: first to distant ones, then from each to its neighbours.
search_alternatives <- function(likelihood, theta, settings) {
  point <- optimise_locally(likelihood, theta, settings)
  found <- likelihood$alternatives(likelihood$data, point$theta, settings)
  for (reach in c("far", "near")) {
    for (round in 1:64) {
      before <- point$value
      point <- best_alternative(likelihood, point, found[[reach]], settings)
      if (point$value <= before + same_height) {
        break
      }
      found <- likelihood$alternatives(likelihood$data, point$theta, settings)
    }
  }
  point$theta
}

# The best of `point` and the maxima that are reached after each of the `changes` to it. The changed
# parameters are held while the others adjust. A tie goes to the new maximum, since an old frequency
# may be its alias beyond Nyquist's. A limit, such as a bump of no width, displaces a proper maximum
# only if the data clearly prefer it.
best_alternative <- function(likelihood, point, changes, settings) {
  far <- far_from_scale(likelihood, point$theta)
  start <- replace(point$theta, far, trial_start(likelihood, 1)[far])
  for (change in changes) {
    theta <- within_bounds(likelihood, replace(start, names(change), change))
    held <- likelihood
    held$lower[names(change)] <- held$upper[names(change)] <- theta[names(change)]
    found <- optimise_locally(likelihood, optimise_locally(held, theta, settings)$theta, settings)
    needed <- if (found$settled) -same_height / 10 else 2 * point$settled
    if (found$value > point$value + needed) {
      point <- found
    }
  }
  point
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

# The first start has each parameter at its likely size, or at most half its range. The rest are
# scattered about it by a Kronecker sequence, ever more widely and with either sign.
trial_start <- function(likelihood, k) {
  hints <- likelihood$hints
  count <- length(hints$scales)
  steps <- matrix(sqrt(seq_len(2 * count) * pi + 1), count)
  shares <- (0.5 + (k - 1) * steps) %% 1
  theta <- pmin(hints$scales, (likelihood$upper - likelihood$lower) / 2) *
    10^((2 * shares[, 1] - 1) * min(k / 3, 2)) *
    ifelse(k > 2 & shares[, 2] < 0.3, -1, 1)
  for (name in names(hints$landmarks)) {
    places <- hints$landmarks[[name]]
    theta[[name]] <- places[[ceiling(shares[names(theta) == name, 1] * length(places))]]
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

# Mends gross errors in `theta` one parameter at a time, leaving alone those `kept`. A small gain on
# a sample of the rows may be luck, and is not followed.
scan_coordinates <- function(likelihood, theta, kept, settings) {
  height <- log_likelihood(likelihood, theta, settings)$value
  for (sweep in 1:4) {
    before <- height
    for (name in setdiff(names(theta), kept)) {
      values <- scan_values(likelihood, theta, name)
      heights <- c(height, log_likelihood(likelihood, varied(theta, name, values), settings)$value)
      best <- which.max(heights >= max(heights) - 8)
      theta[[name]] <- c(theta[[name]], values)[[best]]
      height <- heights[[best]]
    }
    # Only a gross error can have misled the scans of the parameters before it.
    if (!isTRUE(height > before + 50)) break
  }
  theta
}

scan_multiples <- 10^c(0, -0.5, 0.5, -1, 1, -2, 2, -4, 4, 1.5, 3)

# The values that a scan tries for one parameter, the likeliest first.
scan_values <- function(likelihood, theta, name) {
  lower <- likelihood$lower[[name]]
  upper <- likelihood$upper[[name]]
  if (likelihood$search$near) {
    values <- theta[[name]] * c(1 / 3, 3, -1)
    return(values[values > lower & values < upper])
  }
  scale <- likelihood$hints$scales[[name]]
  places <- likelihood$hints$landmarks[[name]]
  beyond <- if (!is.null(places)) range(places) + c(-0.1, 0.1, -1, 1) * diff(range(places))
  values <- c(scale * scan_multiples, places, beyond, -scale * scan_multiples)
  inside_bounds(values, lower, upper, scale)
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
