# Draws all the noise of a step, jumps included, as one lump: its quantile at the step's normal
# number. A path is then smooth in its Brownian motion and in every parameter, intensities too, and
# costs the same however many jumps it has.

# The quantile is tabulated at these normal numbers. An FFT cannot see much further out.
lump_knots <- seq(-6.5, 6.5, by = 1 / 32)

# Calls `work(job)`, and again with each jump drawn singly if lumps turn out not to serve.
lumped_or_singly <- function(job, work) {
  tryCatch(work(job), mcerror_no_lumps = function(e) work(c(job, singly = TRUE)))
}

refuse_lumps <- function() rlang::abort("Jumps must be drawn singly.", "mcerror_no_lumps")

# Whether the one state is a Levy process that diffuses, with jumps of light tails at a finite rate.
can_lump <- function(dynamics) {
  is_steady <- function(source) {
    moving <- c(leaf_names(source$effect, "state"), leaf_names(source$effect, "column"))
    length(moving) == 0 && !isTRUE(source$is_small)
  }
  has_events(dynamics) &&
    length(dynamics$states) == 1 &&
    is.infinite(dynamics$scheme$order) &&
    !is_number(dynamics$diffusion[[1]], 0) &&
    level_of(dynamics$drift[[1]]) <= 1 &&
    !rate_varies(dynamics) &&
    all(vapply(dynamics$sources, is_steady, NA))
}

# Only dates and integrals can be read from a path that does not know when it jumped.
needs_single_jumps <- function(path) {
  !all(vapply(path$watchers, function(w) !is.null(w$times) || isTRUE(w$is_integral), NA))
}

lumped_dynamics <- function(dynamics) {
  in_logs <- dynamics$in_logs[[1]]
  rules <- lapply(dynamics$sources, function(source) {
    effect <- source$effect[[1]]
    quadrature_of(source$mark, if (in_logs) log_of_growth(effect) else effect)
  })
  coefficients <- unname(c(dynamics$diffusion, lapply(dynamics$sources, `[[`, "rate")))
  inputs <- c(
    parameters_behind(coefficients),
    do.call(c, lapply(rules, `[[`, "inputs")),
    leaves("parameter", "<step>")
  )
  # A rule for an effect that jumps is too rough to be differenced finely.
  if (any(vapply(rules, `[[`, 0, "step") > 1e-4)) {
    refuse_lumps()
  }
  spec <- list(
    coefficients = compile_rows(coefficients),
    rules = lapply(rules, function(rule) replace(rule$spec, "count", 2^12)),
    in_logs = in_logs
  )
  table <- external("tabulate_lump", spec, inputs[!duplicated(names(inputs))])
  dynamics$sources <- list()
  dynamics$scheme <- list(
    label = "exact, with a step's jumps summed",
    order = Inf,
    when = 0,
    step = function(state, dynamics, before, h) {
      list(
        mean = node(stored(before, state) + dynamics$drift[[state]] * h),
        scale = 1,
        reshape = function(increment) {
          external_curve(table, "quantile", node(increment / sqrt(h)), lump_knots)
        }
      )
    }
  )
  dynamics
}

# One table serves equal steps. These are the fewest that reach all the `dates`.
equal_dates <- function(dates) {
  dates <- merge_times(dates)
  for (count in seq(length(dates) - 1, max(length(dates), 1024))) {
    places <- dates * (count / max(dates))
    if (all(abs(places - round(places)) < 0.1 * time_resolution * count)) {
      return(max(dates) * seq_len(count) / count)
    }
  }
  refuse_lumps()
}

tabulate_lump <- function(spec, inputs) {
  step <- inputs[["<step>"]]
  coefficients <- map_rows(spec$coefficients, inputs)[1, ]
  nodes <- lapply(spec$rules, law_nodes, inputs)
  size <- unlist(lapply(nodes, `[[`, "values"))
  count <- step * unlist(Map(function(x, rate) rate * x$chances, nodes, coefficients[-1]))
  kept <- which(count > 1e-18)
  sd <- abs(coefficients[[1]]) * sqrt(step)
  quantile <- if (length(kept) > 0) lump_quantile(sd, size[kept], count[kept])
  # A steep quantile has a noisy derivative, and a wide one would lose a price's far tail.
  slopes <- diff(quantile)
  if (is.null(quantile) || min(slopes) < max(slopes) / 50 || (spec$in_logs && sum(slopes) > 10)) {
    refuse_lumps()
  }
  list(quantile = quantile)
}

# The quantiles, at `lump_knots`, of a normal variable plus Poisson numbers of jumps: a mean `count`
# of each `size`. NULL if the lattice would be too long.
lump_quantile <- function(sd, size, count) {
  cell <- sd / 8
  centre <- sum(count * size)
  reach <- 10 * sqrt(sd^2 + sum(count * size^2)) + 2 * max(abs(size))
  cells <- 2^ceiling(log2(2 * reach / cell))
  if (!isTRUE(cells <= 2^15)) {
    return(NULL)
  }
  # Above the frequency 9 / sd the normal factor is below rounding.
  waves <- seq_len(cells %/% 5)
  angle <- pi * waves / cells
  s <- complex(imaginary = 2 * angle / cell)
  lattice <- spread_on_lattice(size / cell, cbind(count), cells)
  jumps <- stats::fft(lattice[, 1], inverse = TRUE)[1 + waves] / spline_blur(angle) - sum(count)
  first <- centre - cell * cells / 2
  spectrum <- exp(jumps + (s * sd)^2 / 2 - s * first) / (-s * cell * cells)
  ripple <- 2 * Re(stats::fft(c(0, spectrum, complex(cells - length(waves) - 1))))
  chance <- (seq_len(cells) - 1) / cells + ripple - ripple[[1]]
  inside <- which(pmin(chance, 1 - chance) > 4e-12)
  normal <- stats::qnorm(chance[inside])
  if (length(inside) > 0.9 * cells || is.unsorted(normal, strictly = TRUE)) {
    return(NULL)
  }
  stats::spline(normal, first + cell * (inside - 1), xout = lump_knots)$y
}
