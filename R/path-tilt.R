# Importance sampling. A tilted path draws its noise from another law, and carries the log of the
# likelihood ratio. The tilt acts on the underlying uniform and normal numbers, so it suits any
# model, and the weight has no derivative in the parameters. It has four kinds of constant:
#   drift k  is added to Brownian motion k, and has a value for each phase of the horizon
#   rate     multiplies the intensity of jumps
#   power    a mark exceeded with probability u becomes one exceeded with probability u^power...
#   share    ...for this share of the marks. A small share suits one large jump among many.
# An event that can happen in several ways has several tilts. Each path follows one, and is weighted
# by their mixture. It also carries its weight under a `rival`, and the sums that fit a tilt.

tilt_name <- function(name, set) paste0("<tilt ", set, "> ", name, recycle0 = TRUE)

# `value(constant)`, for the constants of the tilt that the path follows.
own_tilt <- function(path, view, value) {
  values <- lapply(seq_len(path$tilts), function(set) value(tilt_constants(set)))
  chosen <- values[[1]]
  for (set in seq_along(values)[-1]) {
    chosen <- if_less(stored(view, "<choice>"), (set - 1) / path$tilts, chosen, values[[set]])
  }
  chosen
}

tilt_constants <- function(set) function(name) leaf("parameter", tilt_name(name, set))

own_constants <- function(path, view) {
  function(name) own_tilt(path, view, function(constant) constant(name))
}

add_to <- function(view, name, amount) {
  store(view, one(name, node_add(stored(view, name), stop_gradient(amount))))
}

# `log_ratio(constant)` is built for each set of constants.
add_weight <- function(path, view, log_ratio) {
  for (set in c(seq_len(path$tilts), "rival")) {
    add_to(view, tilt_name("weight", set), log_ratio(tilt_constants(set)))
  }
}

# 1 while the tilt acts. Tilting a path that is already ruined would only add noise.
gate_of <- function(path, view) if (is.null(path$goal)) 1 else stored(view, "<gate>")

update_gate <- function(path, view) {
  if (path$tilts > 0 && !is.null(path$goal)) {
    unflagged <- rewrite(list(path$goal), function(old, args) {
      if (old$op == "less") if_less(args[[1]], args[[2]], 1, 0)
    })
    store(view, list(`<gate>` = if_less(see(view, unflagged[[1]]), 0.999, 1, 0)))
  }
}

# The shares of the horizon near which phases start. A path that reverts is best pushed at the end.
phase_starts <- c(0, 1 / 4, 1 / 2, 3 / 4, 7 / 8, 15 / 16)

edge_names <- paste("<phase>", seq_along(phase_starts))

# The times of the grid at which the phases start. Those left over start at the horizon.
phase_edges <- function(times) {
  count <- length(phase_starts)
  edges <- if (length(times) > count + 1) {
    times[findInterval(phase_starts * max(times) * (1 + 1e-9), times)]
  } else {
    times
  }
  stats::setNames(c(unique(edges), rep(max(times), count))[seq_len(count)], edge_names)
}

# A row for each phase, and a column for each motion.
drift_names <- function(motions) {
  outer(seq_along(phase_starts), seq_len(motions), sprintf, fmt = "drift %2$d in %1$d")
}

phase_names <- paste("time in", seq_along(phase_starts))

tilted_noise <- function(path, view, noise, h) {
  if (path$tilts == 0) {
    return(noise)
  }
  gate <- gate_of(path, view)
  edges <- c(-Inf, lapply(leaves("parameter", edge_names[-1]), node_mul, 1 - 1e-9), Inf)
  is_in <- lapply(seq_along(phase_starts), function(k) {
    if_less(view$time, edges[[k]], 0, if_less(view$time, edges[[k + 1]], 1, 0))
  })
  add_by_phase <- function(names, amount) {
    Map(
      function(name, now) add_to(view, tilt_name(name, "sum"), node(now * gate * amount)),
      names,
      is_in
    )
  }
  add_by_phase(phase_names, h)
  lapply(seq_along(noise), function(k) {
    names <- drift_names(k)[, k]
    drift <- function(constant) sum_of_products(is_in, lapply(names, constant))
    shifted <- node(noise[[k]] + gate * own_tilt(path, view, drift) * h)
    add_weight(path, view, function(constant) {
      node(gate * drift(constant) * (0.5 * drift(constant) * h - shifted))
    })
    add_by_phase(names, shifted)
    shifted
  })
}

rate_tilt <- function(path, view) {
  if (path$tilts > 0) node(1 + gate_of(path, view) * (own_constants(path, view)("rate") - 1)) else 1
}

# `exposure` is the untilted intensity, integrated over a move.
weigh_waiting <- function(path, view, exposure) {
  if (path$tilts > 0) {
    exposure <- node_mul(gate_of(path, view), exposure)
    add_weight(path, view, function(constant) node((constant("rate") - 1) * exposure))
    add_to(view, tilt_name("exposure", "sum"), exposure)
  }
}

weigh_arrival <- function(path, view) {
  if (path$tilts > 0) {
    add_weight(path, view, function(constant) node(-gate_of(path, view) * log(constant("rate"))))
  }
}

tilted_uniform <- function(path, view, u) {
  if (path$tilts == 0) {
    return(u)
  }
  gate <- gate_of(path, view)
  own <- own_constants(path, view)
  share <- node_mul(gate, own("share"))
  rescaled <- node(if_less(u, share, u, u - share) / if_less(u, share, share, 1 - share))
  rarity <- node(pmin(pmax(-log(rescaled) * if_less(u, share, own("power"), 1), 2e-16), 700))
  boosted <- function(constant) {
    node(gate * constant("share") / constant("power") * exp(rarity * (1 - 1 / constant("power"))))
  }
  density <- function(constant) node(1 - gate * constant("share") + boosted(constant))
  add_weight(path, view, function(constant) node(-log(density(constant))))
  belongs <- node(boosted(own) / density(own))
  add_to(view, tilt_name("marks", "sum"), gate)
  add_to(view, tilt_name("boosted", "sum"), belongs)
  add_to(view, tilt_name("rarity", "sum"), node_mul(belongs, rarity))
  node(exp(-rarity))
}

# The likelihood ratio of the path so far.
path_weight <- function(path, view) {
  logs <- lapply(tilt_name("weight", seq_len(path$tilts)), stored, view = view)
  if (path$tilts < 2) {
    return(node(exp(Reduce(node_add, logs, 0))))
  }
  node(path$tilts / Reduce(node_add, lapply(logs, function(x) node(exp(-x)))))
}

tilt_sums <- function(motions) {
  tilt_name(c(phase_names, "exposure", "marks", "boosted", "rarity", drift_names(motions)), "sum")
}
