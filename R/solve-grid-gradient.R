# The grid solver's gradient: differences of the discrete solution, on the meshes and steps that the
# values had. That solution is smooth in the parameters to about eleven digits, so a step that moves
# some term by a share of itself in the first range leaves about four.
grid_step_effects <- list(smooth = c(1e-7, 1e-3), noisy = c(3e-4, 1e-2))

# `solves_at(theta)` gives the solves, and `sums` is what they found at `theta`.
grid_gradient <- function(job, solves_at, sums, theta, goal) {
  model <- job$problem$setting$model
  count <- length(sums$value)
  is_used <- is.finite(sums$value + sums$error) & (!sums$is_short | sums$error < 0.01 * sums$size)
  gradient <- matrix(0, count, length(goal$parameters), dimnames = list(NULL, goal$parameters))
  moving <- intersect(goal$parameters, job$plan$parameters)
  if (any(is_used) && length(moving) > 0) {
    values_at <- function(theta) {
      solves <- solves_at(theta)
      figures <- .mapply(rerun_solve, list(solves, sums$found), list(theta, goal$settings))
      sum_solves(solves, figures, count)
    }
    centre <- values_at(theta)
    cancels <- any((sums$scale > 1e3 * sums$size)[is_used])
    is_noisy <- cancels || any(vapply(sums$found, has_sliver, NA))
    variances <- if (length(goal$covariances) > 0) diag(goal$covariances[[1]]) else 0 * theta
    for (name in moving) {
      change <- function(step) {
        moved <- theta[[name]] + step
        if (moved <= model$lower[[name]] || moved >= model$upper[[name]]) {
          return(NaN * centre)
        }
        tryCatch(values_at(replace(theta, name, moved)), mcerror_error = function(e) NaN) - centre
      }
      sizes <- c(abs(theta[[name]]), sqrt(variances[[match(name, goal$parameters)]]), 1)
      gradient[, name] <- grid_derivative(
        change,
        3e-5 * sizes[sizes > 0][[1]],
        sums,
        is_used,
        is_noisy
      )
    }
  }
  gradient[!is_used, ] <- NaN
  gradient
}

# Whether an element is so much narrower than the next that rounding may spoil a difference.
has_sliver <- function(found) any(abs(diff(log10(diff(as.double(found$mesh$edges))))) > 4)

# A forward difference serves if the `first` step has the right effect. Otherwise the step is
# sought, and the differences are central where both sides exist. Where the value `is_noisy` the
# step is wide, and a derivative stands only if half the step confirms it.
grid_derivative <- function(change, first, sums, is_used, is_noisy) {
  effect_of <- function(moved) {
    shares <- (abs(moved) / pmax.int(sums$size, 1e-300))[is_used]
    if (any(is.finite(shares))) max(shares[is.finite(shares)]) else NA
  }
  range <- if (is_noisy) grid_step_effects$noisy else grid_step_effects$smooth
  ahead <- change(first)
  if (!is_noisy && all(is.finite(ahead[is_used])) && findInterval(effect_of(ahead), range) == 1) {
    return(ahead / first)
  }
  steps <- numeric()
  changes <- list()
  central <- function(step) {
    if (!step %in% steps) {
      sides <- cbind(if (step == first) ahead else change(step), -change(-step))
      steps <<- c(steps, step)
      changes <<- c(changes, list(rowMeans(replace(sides, !is.finite(sides), NA), na.rm = TRUE)))
    }
    changes[[match(step, steps)]]
  }
  step <- difference_step(function(step) effect_of(central(step)), first, range[[1]], range[[2]])
  moved <- central(step)
  if (is_noisy) {
    doubt <- abs(moved - 2 * central(step / 2))
    moved[!(doubt <= 1e-3 * abs(moved) + 3e-9 * step / first * sums$size) %in% TRUE] <- NaN
  }
  replace(moved, which(abs(moved) < 1e-12 * sums$scale), 0) / step
}

rerun_solve <- function(solve, found, theta, settings) {
  if (solve$piece$kind == "constant") {
    constant_values(solve, theta, settings)
  } else if (length(found$mesh$edges) == 0) {
    found$value
  } else {
    cpp_grid_solve_on(bind_piece(solve$piece, theta), solve$question, found$mesh, settings)
  }
}

# For each of `count` terms, the weighted sum of its `figures` in each of the solves.
sum_solves <- function(solves, figures, count) {
  if (length(figures[[1]]) == count && all(lengths(figures) == count)) {
    total <- 0
    for (k in seq_along(solves)) {
      total <- total + solves[[k]]$weight * figures[[k]]
    }
    return(total)
  }
  gather <- function(field) unlist(lapply(solves, `[[`, field), use.names = FALSE)
  as.vector(rowsum(gather("weight") * unlist(figures, use.names = FALSE), gather("term")))
}

constant_values <- function(solve, theta, settings) {
  payoffs <- solve$question$payoffs
  unread <- rep(list(numeric(ncol(payoffs))), 3)
  table <- list(role = c(unread, lapply(seq_len(nrow(payoffs)), function(k) payoffs[k, ])))
  map_rows(solve$piece$program, theta, table, settings)[solve$question$terms[, "payoff"] + 1]
}
