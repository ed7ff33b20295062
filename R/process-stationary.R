# The stationary law of a diffusion. Its density is proportional to exp(integral of 2 a / b^2) / b^2
# for the drift a and the diffusion b, on the interval about the data where b is not zero.

# A side of the law is followed until its distance from the centre has doubled, or that from its
# edge has halved, this many times.
max_doublings <- 40

# A kink in the drift may keep the last digits from converging, and the value reached will do.
integral_of <- function(f, from, to, ...) {
  stats::integrate(f, from, to, ..., rel.tol = 1e-7, stop.on.error = FALSE)$value
}

# The two sides of the law about the middle of `values`, or NULL if its mass is not finite.
stationary_law <- function(process, theta, values) {
  program <- remember(list("stationary", process$model, process$fixed), {
    equation <- equation_at(process, leaf("column", "x"))
    compile_rows(node(list(2 * equation$drift / square_of(equation$diffusion), equation$diffusion)))
  })
  settings <- engine_settings()
  coefficients <- function(x) map_rows(program, theta, list(x = x), settings)
  centre <- stats::median(values)
  sides <- lapply(c(-1, 1) * stats::sd(values), function(reach) {
    follow_side(coefficients, side_scale(coefficients, centre, reach))
  })
  if (all(lengths(sides) > 0)) sides
}

# The `place` of the state, and the log of its `stretch`, on a scale u that counts the doublings.
side_scale <- function(coefficients, centre, reach) {
  sign_inside <- sign(coefficients(centre)[, 2])
  inside <- function(x) (coefficients(x)[, 2] * sign_inside > 0) %in% TRUE
  grid <- c(centre + reach * (2^(0:max_doublings) - 1), if (centre * reach < 0) 0)
  grid <- grid[order(grid * reach)]
  out <- match(FALSE, inside(grid))
  if (is.na(out) || out == 1) {
    return(list(place = function(u) centre + reach * (2^u - 1), stretch = function(u) {
      log(abs(reach)) + u * log(2)
    }))
  }
  edge <- if (grid[[out]] == 0 && inside(centre * 2^-max_doublings)) {
    0
  } else {
    stats::uniroot(function(x) inside(x) - 0.5, grid[out - 0:1], tol = 1e-15 * abs(reach))$root
  }
  list(place = function(u) edge + (centre - edge) * 2^-u, stretch = function(u) {
    log(abs(centre - edge)) - u * log(2)
  })
}

# Adds the `log_density` on the side's scale, its `highest` value, and the `end` beyond which there
# is no mass to speak of. NULL if the density does not fall away.
follow_side <- function(coefficients, side) {
  rise <- function(from, to) {
    slope <- function(x) {
      values <- coefficients(x)[, 1]
      replace(values, !is.finite(values), 0)
    }
    ends <- side$place(c(from, to))
    integral_of(slope, ends[[1]], ends[[2]])
  }
  rest <- function(u) side$stretch(u) - 2 * log(abs(coefficients(side$place(u))[, 2]))
  levels <- 0
  heights <- rest(0)
  for (end in seq_len(max_doublings)) {
    levels[[end + 1]] <- levels[[end]] + rise(end - 1, end)
    heights[[end + 1]] <- levels[[end + 1]] + rest(end)
    if (!isTRUE(heights[[end + 1]] > max(heights) - 40)) break
  }
  if (isTRUE(heights[[end + 1]] < heights[[end]] - 0.01)) {
    log_density <- function(u) levels[floor(u) + 1] + mapply(rise, floor(u), u) + rest(u)
    c(side, list(log_density = log_density, highest = max(heights), end = end))
  }
}

# The mean of each column of `f(x)` under `law`.
stationary_means <- function(law, f) {
  highest <- max(law[[1]]$highest, law[[2]]$highest)
  totals <- lapply(law, function(side) {
    # The integrals share most of their nodes, and the density at each costs an integral of its own.
    seen <- list()
    weighted <- function(u) {
      key <- sprintf("%a %a", u[[1]], u[[2]])
      if (is.null(seen[[key]])) {
        values <- exp(side$log_density(u) - highest) * cbind(1, f(side$place(u)))
        seen[[key]] <<- replace(values, !is.finite(values), 0)
      }
      seen[[key]]
    }
    vapply(
      seq_len(1 + ncol(f(side$place(0)))),
      function(k) {
        column <- function(u) weighted(u)[, k]
        integral_of(column, 0, side$end, abs.tol = 0)
      },
      0
    )
  })
  total <- totals[[1]] + totals[[2]]
  total[-1] / total[[1]]
}

# The information of one step, of the mean length among the first `steps`. NaN if there is no
# stationary law at `theta`.
stationary_information <- function(process, theta, steps) {
  table <- sample_steps(process, steps, 1024)
  program <- compile_process(process)$program
  settings <- engine_settings()
  information <- function(x) {
    # A step from each of x to itself, and between them steps that are dropped.
    series <- list(
      time = rep(c(0, mean(table$step %||% 0)), length(x)),
      values = matrix(rep(x, each = 2), dimnames = list(NULL, process$model$states))
    )
    rows <- table_rows(step_table(series, fields_read(program)), c(TRUE, FALSE))
    terms <- map_rows(program, process_values(process, theta), rows, settings)
    terms[, -seq_along(theta), drop = FALSE]
  }
  law <- stationary_law(process, theta, table$from[[1]])
  if (is.null(law)) {
    NaN * information(table$from[[1]][[1]])[1, ]
  } else {
    stationary_means(law, information)
  }
}
