# Draws all the noise of a step, jumps included, as one increment: its quantile at the step's normal
# number. A path is then smooth in its Brownian motion and in every parameter, intensities too, and
# costs the same however many jumps it has.

# The quantile is tabulated at these normal numbers. An FFT cannot see much further out.
increment_knots <- seq(-6.5, 6.5, by = 1 / 32)

# The model's dynamics with increments for steps, or NULL unless its one state is a Levy process
# whose steps have a smooth density.
levy_dynamics <- function(setting, scheme, shape) {
  dynamics <- path_dynamics(c(setting, keeps_densities = TRUE), scheme, shape)
  if (!has_levy_steps(dynamics)) {
    return(NULL)
  }
  table <- increment_table(dynamics)
  step <- function(state, dynamics, before, h) {
    list(
      mean = node(stored(before, state) + dynamics$drift[[state]] * h),
      scale = 1,
      reshape = function(noise) {
        external_curve(table, "quantile", node(noise[[1]] / sqrt(h)), increment_knots)
      }
    )
  }
  dynamics$diffusion[[1]] <- 1
  dynamics$loadings[[1]] <- list(1)
  dynamics$sources <- list()
  dynamics$increments <- compile_rows(list(external_curve(table, "quantile", 0, increment_knots)))
  dynamics$scheme <- list(label = "exact, with jumps summed", order = Inf, when = 0, step = step)
  dynamics
}

has_levy_steps <- function(dynamics) {
  effects <- unlist(lapply(dynamics$sources, `[[`, "effect"))
  has_density <- any(vapply(dynamics$sources, function(source) is.null(source$mark), NA))
  all(
    has_events(dynamics),
    length(dynamics$states) == 1,
    is.infinite(dynamics$scheme$order),
    has_density || !is_number(dynamics$diffusion[[1]], 0),
    level_of(dynamics$drift[[1]]) <= 1,
    !rate_varies(dynamics),
    !reads_path(effects),
    # An effect that jumps has too rough a quadrature to be differenced finely.
    length(find_nodes(effects, "less")) == 0
  )
}

increment_table <- function(dynamics) {
  in_logs <- dynamics$in_logs[[1]]
  rules <- lapply(dynamics$sources, function(source) {
    size <- if (in_logs) log_of_growth(source$effect[[1]]) else source$effect[[1]]
    if (!is.null(source$mark)) {
      rule <- quadrature_of(source$mark, size)
      return(list(spec = replace(rule$spec, "count", 2^12), inputs = rule$inputs))
    }
    outputs <- list(replace_nodes(size, list(mark_leaf()), list(source$side$z)), source$side$mass)
    spec <- replace(source$side$spec, "program", list(compile_rows(outputs)))
    list(spec = spec, inputs = parameters_behind(outputs))
  })
  coefficients <- unname(c(dynamics$diffusion, lapply(dynamics$sources, `[[`, "rate")))
  inputs <- c(parameters_behind(coefficients), do.call(c, lapply(rules, `[[`, "inputs")))
  spec <- list(
    coefficients = compile_rows(coefficients),
    rules = lapply(rules, `[[`, "spec"),
    in_logs = in_logs
  )
  external(
    "tabulate_increment",
    spec,
    inputs[!duplicated(keys_of(inputs))],
    list(step = grid_leaf("step"))
  )
}

# A drift cannot push a path towards one large increment among many, or past the end of their table.
increment_tilts_serve <- function(tilts, times) {
  drifts <- vapply(tilts, function(tilt) tilt$drift[[1]], 0)
  length(tilts) > 0 && length(times) == 2 && all(drifts^2 * max(times) <= 20)
}

# Whether the table behind a dynamics' `increments` can be made at these values.
increments_serve <- function(increments, values) is.finite(map_rows(increments, values)[[1]])

# One table serves equal steps. These are the fewest that reach all the `dates`.
equal_dates <- function(dates) {
  dates <- merge_times(dates)
  for (count in seq(length(dates) - 1, max(length(dates), 1024))) {
    places <- dates * (count / max(dates))
    if (all(abs(places - round(places)) < 0.1 * time_resolution * count)) {
      return(max(dates) * seq_len(count) / count)
    }
  }
}

# A source's jumps in a unit of time: the mean `count` of each `size`, and whether they are a Levy
# density's, which the increment must compensate.
jump_nodes <- function(rule, rate, inputs) {
  if (is.null(rule$sign)) {
    nodes <- law_nodes(rule, inputs)
    return(cbind(size = nodes$values, count = rate * nodes$probabilities, is_levy = 0))
  }
  rows <- levy_rows(rule, inputs, 1 / 64)
  square <- rows$size^2 * rows$mass
  # A power near the limit keeps some of its variance below the smallest node.
  if (isTRUE(square[[length(square)]] > 1e-9 * sum(square, na.rm = TRUE))) {
    return(cbind(size = NaN, count = 1, is_levy = 1))
  }
  cbind(size = rows$size, count = rows$mass / 64, is_levy = 1)
}

tabulate_increment <- function(spec, inputs) {
  step <- inputs$step
  coefficients <- map_rows(spec$coefficients, inputs)[1, ]
  jumps <- do.call(rbind, Map(jump_nodes, spec$rules, coefficients[-1], list(inputs)))
  jumps <- jumps[which(jumps[, "count"] * step > 1e-18), , drop = FALSE]
  quantile <- if (nrow(jumps) > 0 && all(is.finite(jumps))) {
    increment_quantile(
      coefficients[[1]]^2 * step,
      jumps[, "size"],
      jumps[, "count"] * step,
      jumps[, "is_levy"] > 0,
      spec$in_logs
    )
  }
  if (is.null(quantile) || !is_gentle(quantile, spec$in_logs)) {
    quantile <- NaN * increment_knots
  }
  list(quantile = quantile)
}

# A steep quantile has a noisy derivative, a sharp one falls between the knots, and a wide one would
# lose a price's far tail.
is_gentle <- function(quantile, in_logs) {
  slopes <- diff(quantile)
  typical <- stats::median(slopes)
  max(slopes) < 50 * typical &&
    max(abs(diff(quantile[abs(increment_knots) < 5], differences = 4))) < 0.1 * typical &&
    !(in_logs && sum(slopes) > 10)
}

# The quantiles, at `increment_knots`, of a normal variable plus Poisson numbers of jumps: a mean
# `count` of each `size`. Those that are `compensated` add nothing to the mean of the state, which
# may be `in_logs`. NULL if the law is too sharp or too wide for a lattice.
increment_quantile <- function(variance, size, count, compensated = FALSE, in_logs = FALSE) {
  sd <- sqrt(variance + sum(count * size^2))
  reach <- 10 * sd + 2 * max(abs(size))
  # Only the normal part and a density's endless small jumps are sure to damp a wave.
  damping <- function(wave) {
    variance * wave^2 / 2 + sum((count * pmin((wave * size)^2 / 2, 1))[compensated])
  }
  highest <- Find(function(wave) damping(wave) > 36, 2^(6:24 / 2) / sd, nomatch = Inf)
  cell <- 1 / highest
  cells <- 2^ceiling(log2(2 * reach / cell))
  if (cells > 2^16) {
    return(NULL)
  }
  angle <- pi * seq_len(cells %/% 5) / cells
  s <- complex(imaginary = 2 * angle / cell)
  # Jumps far smaller than a cell count through their first moments.
  tiny <- abs(size) < cell / 4
  moments <- vapply(2:4, function(k) sum(count[tiny] * size[tiny]^k) / factorial(k), 0)
  owed <- compensated * if (in_logs) expm1(size) else size
  excess <- ifelse(compensated, -in_logs * size^2 * (1 / 2 + size / 6 + size^2 / 24), size)
  shift <- sum(count * ifelse(tiny, excess, -owed))
  first <- shift + sum((count * size)[!tiny]) - cell * cells / 2
  lattice <- spread_on_lattice(size[!tiny] / cell, cbind(count[!tiny]), cells)
  exponent <- stats::fft(lattice, inverse = TRUE)[1 + seq_along(s)] /
    spline_blur(angle) -
    sum(count[!tiny]) +
    s * (shift - first + s * (variance / 2 + moments[[1]] + s * (moments[[2]] + s * moments[[3]])))
  spectrum <- c(0, exp(exponent) / (-s * cell * cells), complex(cells - length(s) - 1))
  ripple <- 2 * Re(stats::fft(spectrum))
  probability <- (seq_len(cells) - 1) / cells + ripple - ripple[[1]]
  inside <- which(pmin(probability, 1 - probability) > 4e-12)
  normal <- stats::qnorm(probability[inside])
  if (length(inside) > 0.9 * cells || is.unsorted(normal, strictly = TRUE)) {
    return(NULL)
  }
  stats::spline(normal, first + cell * (inside - 1), xout = increment_knots)$y
}
