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
    !reads_path(effects)
  )
}

# The external that tabulates the increment. A Levy density's jumps are compensated in it, and those
# of a law in the drift.
increment_table <- function(dynamics) {
  in_logs <- dynamics$in_logs[[1]]
  step <- leaf("column", "step")
  sources <- lapply(dynamics$sources, function(source) {
    effect <- source$effect[[1]]
    size <- if (in_logs) log_of_growth(effect) else effect
    is_levy <- is.null(source$mark)
    measure <- if (is_levy) source$side$measure else mark_measure(source$mark)
    rule <- quadrature_over(measure, list(size))
    count <- node((if (is_levy) 1 else source$rate) * step * rule$weight)
    owed <- if (is_levy) rule$at(effect) else 0
    list(quadrature = rule$spec, parts = jump_parts(count, rule$at(size), owed))
  })
  variance <- list(node(dynamics$diffusion[[1]]^2 * step))
  inputs <- parameters_behind(c(variance, do.call(c, lapply(sources, `[[`, "parts"))))
  spec <- list(
    variance = compile_duals(variance, inputs),
    sources = lapply(sources, function(source) {
      list(quadrature = source$quadrature, parts = compile_duals(source$parts, inputs))
    }),
    in_logs = in_logs
  )
  external("tabulate_increment", spec, inputs, list(step = grid_leaf("step")))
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

# The quantiles at `increment_knots`, or NaN if they cannot serve.
tabulate_increment <- function(spec, values) {
  table <- values["step"]
  variance <- map_rows(spec$variance, values, table)
  sources <- lapply(spec$sources, bind_jumps, values, table)
  duals <- cpp_increment_quantiles(sources, variance, increment_knots, engine_settings())
  if (is.null(duals) || !is_gentle(duals[nrow(duals), ], spec$in_logs)) {
    duals <- matrix(NaN, length(variance), length(increment_knots))
  }
  list(quantile = with_gradient(t(duals)))
}

# A steep quantile has a noisy derivative, a sharp one falls between the knots, and a wide one would
# lose a price's far tail.
is_gentle <- function(quantile, in_logs) {
  rises <- diff(quantile)
  typical <- stats::median(rises)
  max(rises) < 50 * typical &&
    max(abs(diff(quantile[abs(increment_knots) < 5], differences = 4))) < 0.1 * typical &&
    !(in_logs && sum(rises) > 10)
}
