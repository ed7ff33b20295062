# The density of a Levy increment by Fourier inversion. The jumps' measure is spread on a lattice by
# B-splines, whose transform is then divided out, so one FFT gives the exponent of any law.

max_cells <- 2^17

# Whether the noise of a step, jumps included, has a law that depends on the step's length alone.
has_levy_increments <- function(model, graph) {
  if (length(model$states) > 1) {
    return(FALSE)
  }
  parts <- lapply(model$jumps, function(source) {
    effects <- source_effects(source, graph, leaf("column", "mark"))
    c(effects$moves, list(parse_expr(source$rate %||% 1, graph$values)))
  })
  all(column_places(c(unlist(parts), graph$covariance)) %in% c("mark", "step"))
}

# The column `age` is the share of the step that is left after a jump. Moves under `tiny` may be
# infinitely many, and count through their first three moments alone.
compile_fourier <- function(model, graph, parameters) {
  move <- graph$moves[[1]]
  tiny <- leaf("column", "tiny")
  decay <- node(exp(move$growth * leaf("column", "age")))
  sources <- lapply(model$jumps, function(source) {
    one <- source_graph(source, graph)
    parts <- node({
      count <- one$rate * graph$step * one$weight
      size <- one$moves[[1]] * decay
      owed <- one$owed[[1]] * decay
      list(
        count = count,
        size = size,
        shift = count * if_less(abs(size), tiny, size - owed, -owed),
        variance = if_less(abs(size), tiny, count * size^2, 0),
        skew = if_less(abs(size), tiny, count * size^3, 0)
      )
    })
    list(rule = one$rule, parts = compile_duals(parts, parameters))
  })
  slope <- leaf("column", "slope")
  list(
    density = node(supplied("density", parameters) + custom_derivative(0, slope * move$deviation)),
    deviation = compile_rows(list(move$deviation)),
    diffusion = compile_duals(
      list(variance = graph$covariance[[1]], growth = move$growth),
      parameters
    ),
    sources = sources,
    rounding = 1e-13,
    supply = supply_fourier
  )
}

# Steps that differ by rounding alone share a law.
step_groups <- function(steps) {
  rounded <- signif(steps, 7)
  lapply(unique(rounded), function(step) which(rounded == step))
}

supply_fourier <- function(likelihood, theta, settings) {
  table <- likelihood$table
  y <- map_rows(likelihood$deviation, theta, table, settings)[, 1]
  found <- matrix(NaN, length(y), length(theta) + 2)
  for (rows in step_groups(table$step)) {
    row <- list(step = table$step[[rows[[1]]]])
    law <- increment_law(likelihood, theta, row, max(abs(y)), settings)
    if (is.null(law)) {
      return(NULL)
    }
    found[rows, ] <- invert_increment(law, y[rows])
  }
  c(list(slope = found[, 1]), dual_columns(found[, -1, drop = FALSE], "density"))
}

# The law of one step's noise, as duals: the `shift`, `variance` and `skew` of its small part, the
# `count` and `size` of the jumps that matter within `reach`, and the `total` count. NULL where the
# parameters give no law, or one too sharp for the lattice. The `cell` changes in leaps, so that
# between them the gradient is that of the very function computed.
increment_law <- function(likelihood, theta, row, farthest, settings) {
  diffusion <- map_duals(likelihood$diffusion, theta, row, settings)
  variance <- dual_value(diffusion$variance)
  cell <- 2^(floor(log2(variance / 9)) / 2)
  reach <- 2^(ceiling(2 * log2(farthest + 8 * sqrt(variance))) / 2)
  if (!isTRUE(8 * reach / cell < max_cells)) {
    return(NULL)
  }
  growth <- abs(dual_value(diffusion$growth))
  ages <- legendre_rule(
    if (growth == 0) 1 else min(2 + ceiling(growth * (4 + reach / cell / 16)), 16)
  )
  grain <- matrix(min(12 * cell, reach / 8))
  parts <- lapply(likelihood$sources, function(source) {
    nodes <- mark_nodes(source$rule, theta, row, grain, matrix(2 * reach), settings)
    if (!is.null(nodes)) aged_jumps(source, theta, nodes, ages, c(row, tiny = cell / 16), settings)
  })
  if (any(lengths(parts) == 0)) {
    return(NULL)
  }
  joined <- function(name) do.call(rbind, lapply(parts, `[[`, name))
  count <- joined("count")
  size <- joined("size")
  extent <- abs(dual_value(size))
  extent[is.na(extent)] <- Inf
  shift <- colSums(joined("shift"))
  kept <- extent >= cell / 16 & extent < 2 * reach + abs(shift[[length(shift)]])
  law <- list(
    shift = shift,
    variance = diffusion$variance[1, ] + colSums(joined("variance")),
    skew = colSums(joined("skew")),
    count = count[kept, , drop = FALSE],
    size = size[kept, , drop = FALSE],
    total = colSums(count[extent >= cell / 16, , drop = FALSE])
  )
  if (is.finite(sum(vapply(law, sum, 0)))) c(law, list(cell = cell, reach = reach))
}

# The parts of a source at each mark and age where it has any weight.
aged_jumps <- function(source, theta, nodes, ages, constants, settings) {
  count <- length(nodes$mark)
  table <- c(
    list(
      mark = rep(nodes$mark, length(ages$nodes)),
      width = c(outer(nodes$width, ages$weights)),
      age = rep(ages$nodes, each = count)
    ),
    lapply(constants, rep, count * length(ages$nodes))
  )
  parts <- map_duals(source$parts, theta, table, settings)
  used <- which(rowSums(abs(parts$count)) > 0)
  parts <- lapply(parts, function(dual) dual[used, , drop = FALSE])
  counts <- dual_value(parts$count)
  sizes <- dual_value(parts$size) / constants$tiny
  if (
    if (source$rule$typed) is_levy_measure(table$mark[used], counts, sizes) else all(counts >= 0)
  ) {
    parts
  }
}

# For each of `y`, the log-density's slope and then its dual. An FFT is accurate only relative to
# the peak, so values far below it are found again under a law tilted to have its mean among them.
invert_increment <- function(law, y) {
  found <- tilted_density(law, y, 0)
  for (round in 1:6) {
    lost <- which(is.na(found[, 1]))
    if (length(lost) == 0) {
      break
    }
    target <- y[lost][[which.max(abs(y[lost] - law$shift[[length(law$shift)]]))]]
    found[lost, ] <- tilted_density(law, y[lost], saddle_point(law, target))
    if (is.na(found[match(target, y), 1])) break
  }
  found
}

saddle_point <- function(law, target) {
  last <- length(law$shift)
  size <- dual_value(law$size)
  log_count <- log(dual_value(law$count))
  excess <- function(tilt) {
    jumps <- sum(size * exp(pmin(log_count + tilt * size, 300)))
    asinh((law$shift[[last]] + tilt * law$variance[[last]] + jumps - target) / law$cell)
  }
  ends <- c(-1, 1) / law$reach
  stats::uniroot(excess, ends, extendInt = "upX", tol = 1e-3 / law$reach)$root
}

# As invert_increment(), under the law times exp(tilt * y). Rows that are lost in rounding are NaN.
tilted_density <- function(law, y, tilt) {
  last <- length(law$shift)
  size <- dual_value(law$size)
  boost <- exp(pmin(tilt * size, 700))
  count <- dual_value(law$count) * boost
  centre <- law$shift[[last]] + tilt * law$variance[[last]] + sum(count * size)
  spread <- sqrt(law$variance[[last]] + sum(count * size^2))
  span <- max(abs(y - centre)) + max(12 * spread, (if (tilt == 0) 4 else 8) * law$reach)
  cells <- 2^ceiling(log2(span / law$cell))
  if (!isTRUE(cells <= 2 * max_cells)) {
    return(matrix(NaN, length(y), last + 1))
  }
  # Above the frequency 9 / sd the normal factor is below rounding. The negative frequencies mirror
  # the positive ones.
  highest <- min(9 / sqrt(law$variance[[last]]) * cells * law$cell / (2 * pi), cells / 2 - 1)
  angle <- pi * 0:highest / cells
  kept <- seq_along(angle)
  blur <- c(1, spline_blur(angle[-1]))
  s <- complex(real = tilt, imaginary = 2 * angle / law$cell)
  transform <- function(masses) {
    live <- colSums(masses != 0) > 0
    lattice <- spread_on_lattice(size / law$cell, masses[, live, drop = FALSE], cells)
    result <- matrix(0i, length(s), last)
    result[, live] <- stats::mvfft(lattice, inverse = TRUE)[kept, , drop = FALSE] / blur
    result
  }
  exponent <- transform(law$count * boost) +
    s * transform(cbind(law$size[, -last, drop = FALSE], numeric(length(size))) * count) +
    cbind(s, s^2 / 2, s^3 / 6, -1) %*% rbind(law$shift, law$variance, law$skew, law$total)
  height <- Re(exponent[1, last])
  terms <- exp(exponent[, last] - height) / blur * ifelse(angle == 0, 1, 2) / (cells * law$cell)
  spectrum <- matrix(0i, cells, last + 1)
  spectrum[kept, ] <- terms * cbind(-s, exponent[, -last, drop = FALSE], 1)
  lattice <- Re(stats::mvfft(spectrum))
  found <- gather_from_lattice(y / law$cell, lattice)
  density <- dual_value(found)
  density[!(density > 1e-9 * max(dual_value(lattice)))] <- NaN
  cbind(found[, seq_len(last), drop = FALSE] / density, log(density) + height - tilt * y)
}
