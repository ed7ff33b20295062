# Models with one hidden state, as programs for src/filter/lattice.cpp.

lattice_points <- 4096L

# The lattice is even in one of these coordinates z. `log_slope` is that of the state in z.
lattice_coordinates <- list(
  plain = list(natural = identity, of = identity, log_slope = function(z) 0, lowest = -Inf),
  count = list(natural = identity, of = identity, log_slope = function(z) 0, lowest = 0),
  log = list(
    natural = function(z) node(exp(z)),
    of = function(x) node(log(x)),
    log_slope = identity,
    lowest = -Inf
  ),
  root = list(
    natural = function(z) node(z * z),
    of = function(x) node(sqrt(x)),
    log_slope = function(z) node(log(2 * z)),
    lowest = 0
  )
)

# A law on the lattice has its `log_density` at the column `to`, and about its `centre` and `sd`.
lattice_law <- function(name, args, coordinate, to) {
  entry <- law_table[[name]]
  form <- gaussian_form(name, args)
  if (!is.null(form) && coordinate == (if (name == "norm") "plain" else "log")) {
    return(normal_on_lattice(form, to))
  }
  map <- lattice_coordinates[[coordinate]]
  density <- node_add(entry$log_density(map$natural(to), args), map$log_slope(to))
  centre <- map$of(entry$mean(args))
  sd <- if (entry$discrete) {
    node(sqrt(centre + 1))
  } else {
    curvature <- derivative_of(derivative_of(density, to), to)
    node(1 / sqrt(-replace_nodes(curvature, list(to), list(centre))))
  }
  list(log_density = density, centre = centre, sd = sd)
}

normal_on_lattice <- function(law, to) {
  list(log_density = node(dnorm(to, law$mean, law$sd, log = TRUE)), centre = law$mean, sd = law$sd)
}

# The `system` has, in the two columns frame$own(2) for the coordinate before and after a step:
#   state, coordinate   its name, and that of its coordinate; `highest`, if it is a count
#   move                the lattice_law() after a step
#   start               a lattice_law(), "stationary" if that must be found by running the moves, or
#                       "diffuse"; it is the law after the first step if it `has_moved`
#   observations        see new_observation()
#   shown               the states to report, and `pace`, if the step is approximate
lattice_filter <- function(system, frame, begin = 0, substeps = 1) {
  ends <- frame$own(2)
  density <- observed_density(system$observations, frame)
  reads <- vapply(ends, function(x) depends_on(density, list(x)), NA)
  start <- system$start
  kind <- if (is.character(start)) start else "law"
  has_moved <- isTRUE(system$has_moved) || (kind == "diffuse" && !reads[[1]])
  plain <- function(values) compile_jets(values, frame, plain = TRUE)
  with_derivatives <- function(log_density) compile_jets(list(node(exp(log_density))), frame)
  programs <- list(
    move_reach = plain(system$move[c("centre", "sd")]),
    move = with_derivatives(system$move$log_density),
    emit = with_derivatives(density),
    locate = plain(list(density)),
    tails = plain(observed_tails(system$observations, frame)),
    shown = plain(c(system$shown, system$pace))
  )
  if (kind == "law") {
    programs$start_reach <- plain(start[c("centre", "sd")])
    programs$start <- with_derivatives(start$log_density)
  }
  is_count <- system$coordinate == "count"
  new_filter(
    "lattice",
    programs,
    c(
      start = match(kind, c("law", "stationary", "diffuse")) - 1,
      reads = if (all(reads)) 2 else as.double(reads[[1]]),
      moves = !has_moved,
      is_count = is_count,
      # The filter chooses these itself, unless they are above 0.
      spacing = 0,
      depth = 0,
      # Whole numbers are exact in a double as far as these.
      lowest = max(lattice_coordinates[[system$coordinate]]$lowest, -2^50),
      highest = min(system$highest, 2^50)
    ),
    laws = law_names(system$observations),
    carried = system$state,
    coordinates = system$coordinate,
    shown = names(system$shown),
    shape = filter_shape(list(density, system$move$log_density), frame),
    begin = begin,
    skipped = begin + (kind == "diffuse"),
    substeps = substeps,
    is_approximate = !is.null(system$pace),
    is_finite = is_count,
    has_clusters = moves_scale(system$observations, ends)
  )
}

refuse_hidden <- function(message, cure = NULL) {
  abort_mcerror(
    c(
      message,
      i = "Any number of states may be hidden in a linear Gaussian model, and one in any other.",
      i = cure
    ),
    "unobserved_state",
    parent.frame()
  )
}

discrete_lattice <- function(model, frame, hidden, gaps) {
  if (length(gaps) > 0) {
    refuse_hidden(
      "{.var {gaps}} {?has/have} missing values that formulas read, so each is a hidden state.",
      "Drop those rows, or fit a stretch that has none."
    )
  }
  if (length(hidden) > 1 || is.null(model$steps[[hidden]]$law)) {
    refuse_hidden(
      "Can't filter {.var {hidden}}: the model is not linear and Gaussian in {?it/them}."
    )
  }
  name <- model$steps[[hidden]]$law$name
  coordinate <- draw_coordinate(name, hidden)
  ends <- lapply(frame$own(2), lattice_coordinates[[coordinate]]$natural)
  others <- leaves("state", setdiff(model$carried, c(hidden, lagged_states(model, frame))))
  args <- NULL
  step <- observed_step(model, frame, c(stats::setNames(ends[1], hidden), others), function(...) {
    args <<- ..3
    ends[[2]]
  })
  read <- c(list(observed_density(step$observations, frame)), unname(args))
  carried <- needed_states(read, others, step$states)
  if (length(carried) > 0) {
    refuse_hidden(
      "Can't filter {.var {hidden}} while {.var {carried}} {?is/are} carried beside it."
    )
  }
  own <- frame$own(2)
  is_shown <- !vapply(step$states, depends_on, NA, unname(c(own[1], others)))
  most <- law_table[[name]]$support(args)[[2]]
  system <- list(
    state = hidden,
    coordinate = coordinate,
    highest = if (is_node(most)) Inf else most,
    move = lattice_law(name, args, coordinate, own[[2]]),
    observations = step$observations,
    shown = step$states[is_shown & !model$states %in% frame$form$observed]
  )
  first <- model$first[[hidden]]
  if (is.null(first)) {
    still <- stationary_draw(name, args, own[[1]])
    system$start <- if (is.list(still)) lattice_law(name, still, coordinate, own[[2]]) else still
  } else if (!is.null(first$law)) {
    args <- law_arguments(first$law, frame$parameters)
    system$start <- lattice_law(first$law$name, args, coordinate, own[[2]])
  } else {
    if (depends_on(read[[1]], own[1]) || "mean" %in% all.names(first$expr)) {
      refuse_hidden("Can't filter {.var {hidden}} from this value.", "Give {.arg initial} a law.")
    }
    value <- lattice_coordinates[[coordinate]]$of(parse_expr(first$expr, frame$parameters))
    system$start <- lapply(system$move, replace_nodes, own[1], list(value))
    system$has_moved <- TRUE
  }
  lattice_filter(system, frame, as.double(length(lagged_states(model, frame)) > 0))
}

# Only laws whose tails fall at least exponentially in the coordinate fit on a lattice.
draw_coordinate <- function(name, state) {
  if (law_table[[name]]$discrete) {
    return("count")
  }
  switch(
    name,
    norm = "plain",
    lnorm = ,
    gamma = ,
    exp = ,
    weibull = ,
    invgauss = "log",
    refuse_hidden(
      "Can't filter {.var {state}}, whose {name} law has an edge or a heavy tail.",
      "A hidden draw may be a count, or norm, lnorm, gamma, exp, weibull or invgauss."
    )
  )
}

# The stationary law of a draw whose `args` read its old coordinate `z`: the arguments of a law of
# the same family if that is known, "diffuse" if there is none, and else "stationary".
stationary_draw <- function(name, args, z) {
  if (!any(each_depends_on(unname(args), list(z)))) {
    return(args)
  }
  at <- function(x, value) replace_nodes(x, list(z), list(value))
  if (name == "binom" && is_number(args$size, 1)) {
    enters <- at(args$prob, 0)
    return(list(size = 1, prob = node(enters / (enters + 1 - at(args$prob, 1)))))
  }
  form <- gaussian_form(name, args)
  line <- if (!is.null(form)) affine_in(form$mean, z)
  if (is.null(line)) {
    return("stationary")
  }
  if (!is_node(line$slope) && abs(line$slope) >= 1) {
    return("diffuse")
  }
  if (depends_on(form$sd, list(z))) {
    return("stationary")
  }
  law <- node(list(line$intercept / (1 - line$slope), form$sd / sqrt(1 - line$slope^2)))
  stats::setNames(law, names(args))
}
