# The filter of a diffusion with hidden states, or whose states are seen through `observe`.

# A nonlinear hidden state takes this many steps between observations.
hidden_substeps <- 4

# An approximate step is refused if the drift's slope times its length is above this. Its relative
# error is about a twelfth of the square of that, as the trapezoid rule's is: here 2%.
most_hidden_pace <- 0.5

sde_filter <- function(model, frame) {
  hidden <- setdiff(model$states, frame$form$observed)
  if (has_jumps(model) || "t" %in% names_in(c(model$drift, model$diffusion))) {
    abort_mcerror(
      c(
        "Can't filter {.var {hidden}} in a model with jumps, or whose coefficients read {.var t}.",
        i = "Give a column for each state, or write a {.fn discrete_model}."
      ),
      "unobserved_state"
    )
  }
  sde <- hidden_equations(model, frame)
  sde_kalman(model, frame, sde) %||% sde_lattice(model, frame, sde, hidden)
}

# As sde_graph(), in the logarithm of each state that is `in_logs`.
hidden_equations <- function(model, frame) {
  sde <- sde_graph(model, frame$parameters, frame$time)
  logs <- sapply(model$states, logarithmic, sde, simplify = FALSE)
  sde$in_logs <- lengths(logs) > 0
  natural <- natural_values(sde$states, sde$in_logs)
  for (part in c("drift", "diffusion")) {
    sde[[part]] <- sapply(model$states, simplify = FALSE, function(state) {
      others <- model$states != state
      replace_nodes(
        logs[[state]][[part]] %||% sde[[part]][[state]],
        sde$states[others],
        natural[others]
      )
    })
  }
  sde
}

sde_observations <- function(model, frame, states) {
  values <- c(states, list(t = frame$time), frame$parameters)
  sapply(frame$form$observed, simplify = FALSE, function(column) {
    law <- model$observe[[column]]$law
    new_observation(column, law$name, law_arguments(law, values))
  })
}

sde_lattice <- function(model, frame, sde, hidden) {
  if (length(hidden) > 1) {
    refuse_hidden("Can't filter {.var {hidden}}: the model is not linear and Gaussian in them.")
  }
  seen <- setdiff(model$states, hidden)
  coefficients <- unname(c(sde$drift, sde$diffusion))
  if (length(seen) > 1 || any(each_depends_on(coefficients, unname(sde$states[seen])))) {
    refuse_hidden(
      "Can't filter {.var {hidden}} from {.var {seen}}.",
      "A nonlinear model needs one observed state, whose changes or log changes depend on
       {.var {hidden}} alone."
    )
  }
  line <- affine_in(sde$drift[[hidden]], sde$states[[hidden]])
  substeps <- if (is.null(line) && length(seen) == 0) hidden_substeps else 1
  if (substeps > 1) {
    frame$present <- frame$is_there
    frame$step <- if (is_node(frame$step)) frame$step else frame$step / substeps
  }
  system <- hidden_move(sde, hidden, line, frame)
  own <- frame$own(2)
  # The equations are in the logarithm already, but not in the root.
  ends <- if (system$coordinate == "root") lapply(own, lattice_coordinates$root$natural) else own
  natural <- lattice_coordinates[[system$coordinate]]$natural(own[[2]])
  system$state <- hidden
  system$shown <- stats::setNames(list(natural), hidden)
  system$observations <- if (length(seen) == 0) {
    sde_observations(model, frame, system$shown)
  } else {
    stats::setNames(list(joint_step(sde, seen, hidden, ends, frame)), seen)
  }
  if (is.null(line) || length(seen) > 0) {
    slope <- derivative_of(sde$drift[[hidden]], sde$states[[hidden]])
    slope <- replace_nodes(slope, sde$states[hidden], ends[2])
    system$pace <- list(node(abs(slope) * frame$step))
  }
  lattice_filter(system, frame, as.double(length(seen)), substeps)
}

# The `coordinate`, `move` and `start` of a hidden state whose drift is the `line`, if it is linear.
hidden_move <- function(sde, hidden, line, frame) {
  x <- sde$states[[hidden]]
  drift <- sde$drift[[hidden]]
  diffusion <- sde$diffusion[[hidden]]
  from <- frame$own(2)[[1]]
  to <- frame$own(2)[[2]]
  h <- frame$step
  root <- square_root_form(drift, diffusion, x)
  if (!is.null(root)) {
    return(hidden_root_move(root, from, to, h))
  }
  if (depends_on(diffusion, list(x)) || is_number(diffusion, 0)) {
    refuse_hidden(
      "Can't filter {.var {hidden}} with this diffusion.",
      "It must be constant or proportional to {.var {hidden}}, or, with a linear drift, to its
       square root. Write the model for a function of {.var {hidden}} that has one."
    )
  }
  sd <- node(abs(diffusion))
  # The drift is linearised, with Ito's term for its curvature (Shoji and Ozaki 1998). That is exact
  # if it is linear.
  slope <- derivative_of(drift, x)
  step <- gaussian_transition(0, h, drift, slope, sd)
  step$mean <- node(x + step$mean + 0.25 * (sd * h)^2 * derivative_of(slope, x))
  start <- if (is.null(line)) {
    "stationary"
  } else if (!is_node(line$slope) && line$slope >= 0) {
    "diffuse"
  } else {
    law <- node(list(mean = -line$intercept / line$slope, sd = sd / sqrt(-2 * line$slope)))
    normal_on_lattice(law, to)
  }
  list(
    coordinate = if (sde$in_logs[[hidden]]) "log" else "plain",
    move = normal_on_lattice(lapply(step, replace_nodes, list(x), list(from)), to),
    start = start
  )
}

# A square-root state has a non-central chi-squared step and a gamma stationary law (Cox, Ingersoll
# and Ross 1985). `from` and `to` are its roots.
hidden_root_move <- function(root, from, to, h) {
  span <- node(h * exprel(root$slope * h))
  rate <- node(2 / (root$variance * span))
  shape <- node(2 * root$intercept / root$variance)
  decayed <- node(exp(root$slope * h / 2) * from)
  bessel <- apply_op("log_bessel", node(list(shape - 1, 2 * rate * decayed * to)))
  move <- node(list(
    log_density = log(2 * rate * to) -
      rate * (to - decayed)^2 +
      bessel +
      (shape - 1) * log(to / decayed),
    centre = sqrt(decayed^2 + root$intercept * span),
    sd = sqrt(0.5 / rate)
  ))
  stationary <- list(shape = shape, rate = node(-2 * root$slope / root$variance))
  is_wandering <- !is_node(root$slope) && root$slope >= 0
  start <- if (is_wandering) "diffuse" else lattice_law("gamma", stationary, "root", to)
  list(coordinate = "root", move = move, start = start)
}

# The law of the state `seen` after a step, given the hidden state at its two `ends`. Integrals in
# time take the trapezoid rule, and the noise that the two share is read from the hidden state's own
# equation, as Broadie and Kaya (2006) do for Heston's model.
joint_step <- function(sde, seen, hidden, ends, frame) {
  v <- sde$states[[hidden]]
  h <- frame$step
  average <- function(x) {
    values <- lapply(ends, function(end) replace_nodes(x, list(v), list(end)))
    node(0.5 * (values[[1]] + values[[2]]))
  }
  rho <- sde$loadings[[2]][[1]]
  ratio <- divide_out(sde$diffusion[[seen]], sde$diffusion[[hidden]]) %||%
    node(sde$diffusion[[seen]] / sde$diffusion[[hidden]])
  ito <- node(0.5 * derivative_of(ratio, v) * square_of(sde$diffusion[[hidden]]))
  shared <- node(
    average(ratio) * (ends[[2]] - ends[[1]]) - h * average(ratio * sde$drift[[hidden]] + ito)
  )
  from <- if (sde$in_logs[[seen]]) node(log(frame$lag[[seen]])) else frame$lag[[seen]]
  name <- if (sde$in_logs[[seen]]) "lnorm" else "norm"
  args <- node(list(
    from + h * average(sde$drift[[seen]]) + rho * shared,
    sqrt((1 - rho^2) * h * average(square_of(sde$diffusion[[seen]])))
  ))
  new_observation(seen, name, stats::setNames(args, names(law_table[[name]]$lower)))
}
