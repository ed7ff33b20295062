# Importance sampling. A tilted path draws its noise from another law, and carries the log of the
# likelihood ratio. The tilt acts on the underlying uniform and normal numbers, so it suits any
# model, and the weight has no derivative in the parameters. It has four kinds of constant:
#   drift k  is added to Brownian motion k
#   rate     multiplies the intensity of jumps
#   power    a mark exceeded with chance u becomes one exceeded with chance u^power...
#   share    ...for this share of the marks. A small share suits one large jump among many.
# A path also carries its weight under a `rival` tilt, and the sums from which a tilt is fitted.

tilt_name <- function(name, set = "tilt") paste0("<", set, "> ", name, recycle0 = TRUE)

tilt_leaf <- function(name, set = "tilt") leaf("parameter", tilt_name(name, set))

add_to <- function(view, name, amount) {
  store(view, one(name, node_add(stored(view, name), hold(amount))))
}

# `log_ratio(constant)` is built for each set of constants.
add_weight <- function(view, log_ratio) {
  for (set in c("tilt", "rival")) {
    add_to(view, tilt_name("weight", set), log_ratio(function(name) tilt_leaf(name, set)))
  }
}

# 1 while the tilt acts. Tilting a path that is already ruined would only add noise.
gate_of <- function(path, view) if (is.null(path$goal)) 1 else stored(view, "<gate>")

update_gate <- function(path, view) {
  if (path$tilted && !is.null(path$goal)) {
    unflagged <- rewrite(list(path$goal), function(old, args) {
      if (old$op == "less") if_less(args[[1]], args[[2]], 1, 0)
    })
    store(view, list(`<gate>` = if_less(see(view, unflagged[[1]]), 0.999, 1, 0)))
  }
}

tilted_noise <- function(path, view, noise, h) {
  if (!path$tilted) {
    return(noise)
  }
  gate <- gate_of(path, view)
  add_to(view, tilt_name("time", "sum"), node_mul(gate, h))
  lapply(seq_along(noise), function(k) {
    name <- paste("drift", k)
    shifted <- node(noise[[k]] + gate * tilt_leaf(name) * h)
    add_weight(view, function(constant) {
      node(gate * constant(name) * (0.5 * constant(name) * h - shifted))
    })
    add_to(view, tilt_name(name, "sum"), node_mul(gate, shifted))
    shifted
  })
}

rate_tilt <- function(path, view) {
  if (path$tilted) node(1 + gate_of(path, view) * (tilt_leaf("rate") - 1)) else 1
}

# `exposure` is the untilted intensity, integrated over a move.
weigh_waiting <- function(path, view, exposure) {
  if (path$tilted) {
    exposure <- node_mul(gate_of(path, view), exposure)
    add_weight(view, function(constant) node((constant("rate") - 1) * exposure))
    add_to(view, tilt_name("exposure", "sum"), exposure)
  }
}

weigh_arrival <- function(path, view) {
  if (path$tilted) {
    add_weight(view, function(constant) node(-gate_of(path, view) * log(constant("rate"))))
  }
}

tilted_uniform <- function(path, view, u) {
  if (!path$tilted) {
    return(u)
  }
  gate <- gate_of(path, view)
  share <- node_mul(gate, tilt_leaf("share"))
  rescaled <- node(if_less(u, share, u, u - share) / if_less(u, share, share, 1 - share))
  rarity <- node(pmin(pmax(-log(rescaled) * if_less(u, share, tilt_leaf("power"), 1), 2e-16), 700))
  boosted <- function(constant) {
    node(gate * constant("share") / constant("power") * exp(rarity * (1 - 1 / constant("power"))))
  }
  density <- function(constant) node(1 - gate * constant("share") + boosted(constant))
  add_weight(view, function(constant) node(-log(density(constant))))
  belongs <- node(boosted(tilt_leaf) / density(tilt_leaf))
  add_to(view, tilt_name("marks", "sum"), gate)
  add_to(view, tilt_name("boosted", "sum"), belongs)
  add_to(view, tilt_name("rarity", "sum"), node_mul(belongs, rarity))
  node(exp(-rarity))
}

# The likelihood ratio of the path so far.
path_weight <- function(path, view) {
  if (path$tilted) node(exp(stored(view, tilt_name("weight")))) else 1
}

tilt_sums <- function(motions) {
  tilt_name(
    c(
      "time",
      "exposure",
      "marks",
      "boosted",
      "rarity",
      paste("drift", seq_len(motions), recycle0 = TRUE)
    ),
    "sum"
  )
}
