# Importance sampling (Glasserman 2004, section 4.6). A tilted path draws its noise from another
# law, and carries the log of the likelihood ratio. The tilt acts on the underlying uniform and
# normal numbers, so it suits any model, and the weight has no derivative in the parameters.
#   drift  is added to the Brownian motions: a row for each phase of the horizon, a column for each
#   rate   multiplies the intensity of jumps
#   power  a mark exceeded with probability u becomes one exceeded with probability u^power...
#   share  ...for this share of the marks. A small share suits one large jump among many.
# An event that can happen in several ways has several tilts. Each path follows one, and is weighted
# by their mixture. It also carries its weight under one more, the rival, and the sums that fit a
# tilt.
new_tilt <- function(motions) {
  list(rate = 1, power = 1, share = 1, drift = matrix(0, length(phase_starts), motions))
}

# The program's values for a list of `tilts`, the last of which is the rival.
tilt_values <- function(tilts) {
  field <- function(name) unlist(lapply(tilts, `[[`, name))
  list(
    tilt_rate = field("rate"),
    tilt_power = field("power"),
    tilt_share = field("share"),
    tilt_drift = field("drift")
  )
}

# The leaves of the `set`-th tilt.
tilt_leaves <- function(path, set) {
  count <- length(phase_starts) * motion_count(path$dynamics)
  drift <- leaves("parameter", as.integer((set - 1) * count + seq_len(count)), "tilt_drift")
  own <- function(field) leaf("parameter", as.integer(set), field)
  list(
    rate = own("tilt_rate"),
    power = own("tilt_power"),
    share = own("tilt_share"),
    drift = matrix(drift, length(phase_starts))
  )
}

# `value(tilt)`, for the tilt that the path follows.
own_tilt <- function(path, view, value) {
  values <- lapply(seq_len(path$tilts), function(set) value(tilt_leaves(path, set)))
  choice <- carried(view, register("tilt_choice"))
  chosen <- values[[1]]
  for (set in seq_along(values)[-1]) {
    chosen <- if_less(choice, (set - 1) / path$tilts, chosen, values[[set]])
  }
  chosen
}

# The log-likelihood ratio of each tilt, and then of the rival.
log_weights <- function(path) leaves("state", seq_len(path$tilts + 1), "log_weight")

# `log_ratio(tilt)` is built for each of them.
add_weight <- function(path, view, log_ratio) {
  weights <- log_weights(path)
  for (set in seq_along(weights)) {
    add_to(view, weights[[set]], stop_gradient(log_ratio(tilt_leaves(path, set))))
  }
}

# The registers that fit a tilt: the `time` and the `noise` in each phase, the `exposure` to jumps,
# the number of `marks`, how many of them were `raised`, and those marks' total `rarity`.
tilt_sums <- function(path) {
  phases <- length(phase_starts)
  own <- function(name) list(register("tilt_sum", name))
  list(
    time = leaves("state", seq_len(phases), "tilt_time"),
    noise = leaves("state", seq_len(phases * motion_count(path$dynamics)), "tilt_noise"),
    exposure = own("exposure"),
    marks = own("marks"),
    raised = own("raised"),
    rarity = own("rarity")
  )
}

add_to_sum <- function(view, name, amount) {
  add_to(view, register("tilt_sum", name), stop_gradient(amount))
}

# 1 while the tilt acts. Tilting a path that is already ruined would only add noise.
gate_of <- function(path, view) if (is.null(path$goal)) 1 else carried(view, register("gate"))

update_gate <- function(path, view) {
  if (path$tilts > 0 && !is.null(path$goal)) {
    tests <- find_nodes(list(path$goal), "less")
    unflagged <- lapply(tests, function(test) if_less(test$args[[1]], test$args[[2]], 1, 0))
    goal <- see(view, replace_nodes(path$goal, tests, unflagged))
    set_register(view, register("gate"), if_less(goal, 0.999, 1, 0))
  }
}

# The shares of the horizon near which phases start. A path that reverts is best pushed at the end.
phase_starts <- c(0, 1 / 4, 1 / 2, 3 / 4, 7 / 8, 15 / 16)

# The times of the grid at which the phases start. Those left over start at the horizon.
phase_edges <- function(times) {
  count <- length(phase_starts)
  edges <- if (length(times) > count + 1) {
    times[findInterval(phase_starts * max(times) * (1 + 1e-9), times)]
  } else {
    times
  }
  c(unique(edges), rep(max(times), count))[seq_len(count)]
}

tilted_noise <- function(path, view, noise, h) {
  if (path$tilts == 0) {
    return(noise)
  }
  gate <- gate_of(path, view)
  phases <- seq_along(phase_starts)
  edges <- c(-Inf, lapply(leaves("parameter", phases[-1], "phase"), node_mul, 1 - 1e-9), Inf)
  is_in <- lapply(phases, function(k) {
    if_less(view$time, edges[[k]], 0, if_less(view$time, edges[[k + 1]], 1, 0))
  })
  sums <- tilt_sums(path)
  add_by_phase <- function(registers, amount) {
    for (k in phases) {
      add_to(view, registers[[k]], stop_gradient(node(is_in[[k]] * gate * amount)))
    }
  }
  add_by_phase(sums$time, h)
  lapply(seq_along(noise), function(k) {
    drift <- function(tilt) sum_of_products(is_in, tilt$drift[, k])
    shifted <- node(noise[[k]] + gate * own_tilt(path, view, drift) * h)
    add_weight(path, view, function(tilt) {
      node(gate * drift(tilt) * (0.5 * drift(tilt) * h - shifted))
    })
    add_by_phase(matrix(sums$noise, length(phases))[, k], shifted)
    shifted
  })
}

rate_tilt <- function(path, view) {
  if (path$tilts == 0) {
    return(1)
  }
  node(1 + gate_of(path, view) * (own_tilt(path, view, function(tilt) tilt$rate) - 1))
}

# `exposure` is the untilted intensity, integrated over a move.
weigh_waiting <- function(path, view, exposure) {
  if (path$tilts > 0) {
    exposure <- node_mul(gate_of(path, view), exposure)
    add_weight(path, view, function(tilt) node((tilt$rate - 1) * exposure))
    add_to_sum(view, "exposure", exposure)
  }
}

weigh_arrival <- function(path, view) {
  if (path$tilts > 0) {
    add_weight(path, view, function(tilt) node(-gate_of(path, view) * log(tilt$rate)))
  }
}

tilted_uniform <- function(path, view, u) {
  if (path$tilts == 0) {
    return(u)
  }
  gate <- gate_of(path, view)
  own <- lapply(c(share = "share", power = "power"), function(name) {
    own_tilt(path, view, function(tilt) tilt[[name]])
  })
  share <- node_mul(gate, own$share)
  rescaled <- node(if_less(u, share, u, u - share) / if_less(u, share, share, 1 - share))
  rarity <- node(pmin(pmax(-log(rescaled) * if_less(u, share, own$power, 1), 2e-16), 700))
  raised <- function(tilt) {
    node(gate * tilt$share / tilt$power * exp(rarity * (1 - 1 / tilt$power)))
  }
  density <- function(tilt) node(1 - gate * tilt$share + raised(tilt))
  add_weight(path, view, function(tilt) node(-log(density(tilt))))
  belongs <- node(raised(own) / density(own))
  add_to_sum(view, "marks", gate)
  add_to_sum(view, "raised", belongs)
  add_to_sum(view, "rarity", node_mul(belongs, rarity))
  node(exp(-rarity))
}

# The likelihood ratio of the path so far under its mixture of tilts.
tilt_weight <- function(path, view) {
  logs <- lapply(log_weights(path)[seq_len(path$tilts)], carried, view = view)
  if (path$tilts < 2) {
    return(node(exp(Reduce(node_add, logs, 0))))
  }
  node(path$tilts / Reduce(node_add, lapply(logs, function(x) node(exp(-x)))))
}

boost_weight <- function(path, view) {
  if (path$is_boosted) node(exp(carried(view, register("boost")))) else 1
}

path_weight <- function(path, view) node_mul(tilt_weight(path, view), boost_weight(path, view))
