# The solver for a horizon of 0, where a term is its formula at the start: an option's intrinsic
# value.

start_solver <- function() {
  new_solver(
    "intrinsic",
    supports = function(problem, options) {
      if (!identical(problem$families[[1]]$horizon[1], 0)) "the horizon is not 0"
    },
    cost = function(problem, options) 0,
    prepare = function(problem, options) list(new_job("intrinsic", problem)),
    evaluate = function(job, theta, goal) {
      found <- lapply(
        job$problem$families,
        values_at_start,
        job$problem$setting,
        theta,
        goal$parameters
      )
      found <- do.call(rbind, found)
      new_estimate(
        value = found[, 1],
        gradient = found[, -1, drop = FALSE],
        bias = 0,
        tolerance = 0,
        cost = list(paths = 0, steps = 0),
        method = list(sampling = NULL, scheme = NULL)
      )
    }
  )
}

# A row for each term: its value, and its derivatives in the names `parameters`.
values_at_start <- function(family, setting, theta, parameters) {
  map_start(list("value", parameters), family, setting, theta, function(parse) {
    value <- parse(family$expr)
    c(list(value), unname(gradient_of(value, leaves("parameter", parameters))))
  })
}

# For each term, whether its `until` holds at the start, or an extreme that it watches in continuous
# time is already beyond a level that it is compared with.
is_breached <- function(family, setting, theta) {
  breach <- function(test) {
    is_extreme <- function(side, name) rlang::is_call(test[[side]], name, n = 1)
    is_above <- rlang::is_call(test, c(">", ">="))
    rises <- is_extreme(2, "maximum") || is_extreme(3, "minimum")
    falls <- is_extreme(2, "minimum") || is_extreme(3, "maximum")
    if (xor(rises, falls)) list(if (rises == is_above) test else call("!", test))
  }
  found <- map_start("breach", family, setting, theta, function(parse) {
    calls <- calls_in(family$expr)
    tests <- c(unlist(lapply(calls[call_names(calls) %in% inequalities], breach)), family$until)
    list(Reduce(node_add, lapply(tests, parse), 0))
  })
  found[, 1] > 0 & !is.na(found[, 1])
}

# The `outputs(parse)` for each of the family's terms, where `parse(expr)` reads a formula at the
# start. `what` tells them apart from other outputs.
map_start <- function(what, family, setting, theta, outputs) {
  key <- list("at start", what, setting, family[c("expr", "until")], names(family$numbers))
  program <- remember(key, {
    sde <- measured_equations(setting)
    known <- c(sde$initial, t = 0, sde$parameters)
    known[names(family$start)] <- leaves("column", as.character(names(family$start)), "start")
    numbers <- leaves("column", as.character(names(family$numbers)), "number")
    along_path <- function(name, x, times) if (name == "integral") 0 else x
    compile_rows(outputs(function(expr) parse_term(expr, known, numbers, along_path)))
  })
  map_rows(
    program,
    theta,
    list(horizon = family$horizon, start = family$start, number = family$numbers)
  )
}
