# Where a frequency, such as w in sin(w * x), or a location, such as m in exp(-(t - m)^2), may have
# its highest maximum. The likelihood has a great many in it, so no set of starts could be trusted
# to find that one.
#
# A feature is a part of the log-density that reads the data only through such waves and bumps. The
# derivative of each row's log-density in it is a residual. To second order, the gain from a wave of
# another frequency is that residual's periodogram, and from a bump elsewhere its local sum squared.

# A `program` with three outputs for each frequency or location: the residual; the wave's phase or
# the distance from the location; and the phase's derivative, or the bump's value. A location has
# the `direction` in which it moves its distance. Each of the `places` has its `name`, whether it is
# `periodic`, and the other parameters that `shape` its bump. NULL if there are none.
compile_features <- function(density, parameters) {
  along <- leaves("parameter", parameters)
  probe <- leaf("parameter", 1L, "probe")
  outputs <- found <- list()
  for (feature in find_features(density)) {
    probed <- replace_nodes(density, list(feature), list(node_add(feature, probe)))
    residual <- replace_nodes(derivative_of(probed, probe), list(probe), list(0))
    nodes <- on_rows(feature)
    phases <- lapply(on_rows(feature, wave_ops), function(wave) wave$args[[1]])
    offsets <- lapply(nodes, bump_offsets)
    inside <- intersect(parameters, leaf_names(nodes[lengths(offsets) > 0], "parameter"))
    places <- c(phases, unlist(offsets))
    for (k in which(!duplicated(keys_of(places)))) {
      periodic <- k <= length(phases)
      # A frequency stretches its phase, and a location shifts its distance.
      is_wanted <- function(x) if (periodic) level_of(x) > 1 else !is_node(x) && x != 0
      derivatives <- Filter(is_wanted, gradient_of(places[[k]], along))
      for (name in names(derivatives)) {
        derivative <- derivatives[[name]]
        outputs <- c(outputs, list(residual, places[[k]], if (periodic) derivative else feature))
        found <- c(
          found,
          list(list(
            name = name,
            periodic = periodic,
            direction = if (!periodic) derivative,
            shape = setdiff(inside, name)
          ))
        )
      }
    }
  }
  if (length(found) > 0) list(program = compile_rows(outputs), places = found)
}

# The names of the frequencies among compiled `features`.
frequencies_of <- function(features) {
  unique(unlist(lapply(features$places, function(place) place$name[place$periodic])))
}

# The nodes behind `x` that read the data, arguments first.
on_rows <- function(x, ops = NULL) find_nodes(list(x), ops, 2L)

wave_ops <- c("sin", "cos")

is_wave <- function(x) x$op %in% wave_ops

# If `x` is no polynomial and reads only the time or a state, its sums of data and a parameter.
bump_offsets <- function(x) {
  is_polynomial <- switch(
    x$op,
    add = ,
    mul = ,
    column = TRUE,
    div = level_of(x$args[[2]]) <= 1,
    pow = !is_node(x$args[[2]]) && x$args[[2]] > 0,
    FALSE
  )
  columns <- if (!is_polynomial && !is_wave(x)) column_places(list(x))
  if (length(columns) == 1 && columns[[1]][[1]] %in% c("time", "from", "log_from")) {
    Filter(function(y) any(vapply(y$args, level_of, 0) == 1), on_rows(x, "add"))
  }
}

# The features that are no part of a larger one.
find_features <- function(density) {
  nodes <- on_rows(density)
  is_seed <- vapply(nodes, function(x) is_wave(x) || length(bump_offsets(x)) > 0, NA)
  features <- keys_of(nodes[is_seed])
  largest <- list()
  for (x in if (any(is_seed)) nodes[!is_seed]) {
    varying <- Filter(function(arg) level_of(arg) > 1, x$args)
    is_feature <- keys_of(varying) %in% features
    if (length(varying) > 0 && all(is_feature)) {
      features <- c(features, key_of(x))
    } else {
      largest <- c(largest, varying[is_feature])
    }
  }
  largest[!duplicated(keys_of(largest))]
}

# Where other maxima may lie: lists of those `far` from `theta` and of those `near` it. Each is a
# named vector of the parameters that change. `outputs` are those of `features` at `theta`.
likely_values <- function(features, outputs, theta) {
  found <- lapply(seq_along(features$places), function(k) {
    place <- features$places[[k]]
    find <- if (place$periodic) likely_frequencies else likely_locations
    find(place, theta, outputs[, 3 * k - 2], outputs[, 3 * k - 1], outputs[, 3 * k])
  })
  gather <- function(reach) unique(do.call(c, lapply(found, `[[`, reach)))
  # Two waves may each have settled on the other's frequency.
  waves <- abs(theta[frequencies_of(features)])
  swap <- function(pair) stats::setNames(pair, rev(names(pair)))
  swaps <- if (length(waves) > 1) utils::combn(waves, 2, swap, simplify = FALSE)
  list(far = c(gather("far"), swaps), near = gather("near"))
}

peaks_tried <- 3L

likely_frequencies <- function(place, theta, residual, phase, derivative) {
  value <- theta[[place$name]]
  # The phase grows as this power of the parameter: 1 for a frequency, and -1 for a period.
  moved <- value * derivative
  power <- stats::cov(moved, phase) / stats::var(phase)
  if (!is.finite(power + 1 / power)) {
    return(NULL)
  }
  scaled <- function(factors) value * factors[factors > 0]^(1 / power)
  peaks <- cpp_periodogram_peaks(phase, residual, peaks_tried)
  # A phase that is far from 0, as calendar years give, has a maximum at each half turn of its mean.
  turns <- if (abs(mean(moved)) > stats::sd(moved)) c(-1, 1, -2, 2) * pi * power / mean(moved)
  # The square or the size of a wave has twice its frequency. The sign matters if no other
  # parameter can turn the wave over.
  far <- scaled(c(peaks, utils::head(peaks, 1) / 2))
  values <- list(far = c(far, -utils::head(far, 2)), near = scaled(1 + turns))
  lapply(values, lapply, stats::setNames, place$name)
}

# A local sum is followed if it is over three standard deviations, as smaller ones are common, and
# over a tenth of the present bump's, which a move gives up. The best location is also tried with a
# bump that is much narrower or wider.
likely_locations <- function(place, theta, residual, distance, bump) {
  present <- sqrt(sum(((residual - mean(residual)) * (bump - mean(bump)))^2))
  peaks <- cpp_window_peaks(distance, residual, peaks_tried, max(3, present / 10))
  far <- lapply(theta[[place$name]] - peaks / place$direction, stats::setNames, place$name)
  for (name in if (length(far) > 0) place$shape) {
    far <- c(far, lapply(c(1 / 16, 16), function(factor) c(far[[1]], theta[name] * factor)))
  }
  list(far = far)
}
