# What is refused before any solver runs, and what an answer points out.

check_problem <- function(problem, fit, x0) {
  check_finite_means(problem)
  for (family in problem$families) {
    if (family$kind == "bond" && !inherits(x0, "AsIs")) check_short_rate(problem, family, fit)
  }
  if (!is.null(problem$setting$truncation)) {
    check_layer(problem)
  }
}

# A short rate whose start or long-run level is outside the range of decimal rates is in percent.
# Data that keep to that range are decimals, however far a weak fit puts their level.
check_short_rate <- function(problem, family, fit) {
  setting <- replace(problem$setting, "measure", list(NULL))
  program <- remember(list("short rate", setting), {
    sde <- measured_equations(setting)
    drift <- replace_nodes(sde$drift$x, list(running_time()), list(0))
    line <- affine_in(drift, sde$states$x)
    is_known <- !is.null(line) && max(vapply(line, level_of, 0L)) <= 1
    level <- if (is_known) if_less(line$slope, 0, node(-line$intercept / line$slope), 0) else 0
    compile_rows(list(level, if (setting$from_initial) sde$initial$x else 0))
  })
  found <- map_rows(program, c(list(named = problem$theta), grid_values(0:1)))
  is_odd <- function(rates) rates < -0.2 | rates > 1
  observed <- if ("x" %in% colnames(fit$series$values)) fit$series$values[, "x"]
  level <- if (is.null(observed) || any(is_odd(observed))) found[[1]]
  rates <- c(family$start$x, found[[2]], level)
  if (any(is_odd(rates), na.rm = TRUE)) {
    abort_mcerror(
      c(
        "The short rate starts at or tends to {signif(rates[which(is_odd(rates))[[1]]], 3)}, which
         can only be a percent.",
        i = "Rates are decimals: divide the data by 100. If such a rate is meant, write
             {.code x0 = I(start)}."
      ),
      "percent"
    )
  }
}

# Claims below the truncation were not recorded. A layer that starts above 0 and below it needs
# them, which shows as an amount that is 0 for small claims and not yet 0 at the truncation.
check_layer <- function(problem) {
  setting <- problem$setting
  if (setting$truncation <= 0 || identical(setting$model$retained, quote(z))) {
    return(invisible())
  }
  program <- remember(list("layer", setting$model, setting$fixed), {
    known <- c(list(z = leaf("column", "z")), parameter_values(setting$model, setting$fixed))
    compile_rows(list(parse_expr(setting$model$retained, known)))
  })
  sizes <- setting$truncation * c(1e-9, 2e-9, 1 - 1e-9)
  paid <- map_rows(program, problem$theta, list(z = sizes))
  if (isTRUE(all(paid[1:2] == 0) && paid[[3]] != 0)) {
    abort_mcerror(
      c(
        "The layer in {.arg retained} starts below the fit's {.arg truncation} of
         {setting$truncation}, and the claims between the two were not recorded.",
        i = "Start the layer at or above the truncation, or fit claims down to where it starts."
      ),
      "layer_below_truncation"
    )
  }
}

# Sentences on what the user may not expect of a job's terms.
describe_surprises <- function(job, fit) {
  setting <- job$problem$setting
  c(
    if (!is.null(setting$truncation)) {
      paste0(
        "Claims are those of at least ",
        signif(setting$truncation, 7),
        ", the fit's truncation."
      )
    },
    if (!is.null(setting$measure$growth) && length(setting$model$states) > 1) {
      "Only x is priced as an asset. The other states keep their fitted drifts."
    },
    if (setting$clock != 0) {
      paste0(
        "The model's clock goes on from ",
        format(setting$clock),
        ", while the functional's t counts from 0."
      )
    },
    unlist(lapply(job$problem$families, describe_breach, setting, job$problem$theta))
  )
}

describe_breach <- function(family, setting, theta) {
  is_watched <- !is.null(family$until) || any(called_in(family$expr) %in% c("maximum", "minimum"))
  if (!is_watched || family$kind == "capital") {
    return(NULL)
  }
  breached <- is_breached(family, setting, theta)
  if (any(breached)) {
    paste0("A barrier is already breached at the start in ", family$labels[breached][[1]], ".")
  }
}
