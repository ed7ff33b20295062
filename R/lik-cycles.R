# Where a frequency, such as w in sin(w * x) or sin(2 * pi * t / w), may have its highest maximum.
# The likelihood has a great many in it, so no set of starts could be trusted to find that one.
#
# A cycle is a part of the log-density that reads the data only through sin() and cos(). The
# derivative of each row's log-density in it is a residual, and the gain from a cycle of another
# frequency is, to second order, that residual's periodogram against the phase.

# A `program` with three outputs for each cycle and each of its frequencies: the residual, the
# phase, and the phase's derivative in the logarithm of the frequency, which `parameters` names.
# NULL if there is no frequency.
compile_cycles <- function(density, parameters) {
  if (length(find_waves(density)) == 0) {
    return(NULL)
  }
  along <- leaves("parameter", parameters)
  probe <- leaf("parameter", 1L, "probe")
  outputs <- list()
  frequencies <- character()
  for (cycle in find_cycles(density)) {
    probed <- replace_nodes(density, list(cycle), list(node_add(cycle, probe)))
    residual <- replace_nodes(derivative_of(probed, probe), list(probe), list(0))
    phases <- lapply(find_waves(cycle), function(wave) wave$args[[1]])
    for (phase in phases[!duplicated(keys_of(phases))]) {
      derivatives <- Filter(function(x) level_of(x) > 1, gradient_of(phase, along))
      for (name in names(derivatives)) {
        outputs <- c(outputs, list(residual, phase, node_mul(along[[name]], derivatives[[name]])))
        frequencies <- c(frequencies, name)
      }
    }
  }
  if (length(outputs) > 0) list(program = compile_rows(outputs), parameters = frequencies)
}

find_waves <- function(x) c(find_nodes(list(x), "sin"), find_nodes(list(x), "cos"))

# The cycles that are no part of a larger one.
find_cycles <- function(density) {
  cyclic <- character()
  largest <- list()
  for (x in Filter(function(x) level_of(x) > 1, reachable(list(density)))) {
    varying <- Filter(function(arg) level_of(arg) > 1, x$args)
    is_cyclic <- keys_of(varying) %in% cyclic
    if (x$op %in% c("sin", "cos") || (length(varying) > 0 && all(is_cyclic))) {
      cyclic <- c(cyclic, key_of(x))
    } else {
      largest <- c(largest, varying[is_cyclic])
    }
  }
  largest[!duplicated(keys_of(largest))]
}

# Where each frequency may have other maxima: a list with its `name`, the values `far` away at which
# the periodogram is highest, and those of the maxima `near` it. `outputs` are those of
# compile_cycles() at `theta`.
likely_frequencies <- function(outputs, parameters, theta) {
  found <- lapply(seq_along(parameters), function(k) {
    residual <- outputs[, 3 * k - 2]
    phase <- outputs[, 3 * k - 1]
    moved <- outputs[, 3 * k]
    # The phase grows as this power of the parameter: 1 for a frequency, and -1 for a period.
    power <- stats::cov(moved, phase) / stats::var(phase)
    if (!is.finite(sum(residual) + power + 1 / power)) {
      return(NULL)
    }
    scaled <- function(factors) theta[[parameters[[k]]]] * factors[factors > 0]^(1 / power)
    peaks <- periodogram_peaks(phase, residual)
    # A phase that is far from 0, as calendar years give, has a maximum at each half turn of its
    # mean.
    turns <- if (abs(mean(moved)) > stats::sd(moved)) c(-1, 1, -2, 2) * pi * power / mean(moved)
    # The square or the size of a wave has twice its frequency.
    list(name = parameters[[k]], far = scaled(c(peaks, peaks[[1]] / 2)), near = scaled(1 + turns))
  })
  found[lengths(found) > 0]
}

# The `count` angular frequencies at which the periodogram of `values` against `place` is highest.
# It runs up to Nyquist's frequency for the usual step in `place` from one row to the next.
periodogram_peaks <- function(place, values, count = 3) {
  span <- diff(range(place))
  step <- max(typical_size(diff(place)), span / (4 * length(place)))
  # Bins of half a step, and room for four frequencies within each maximum.
  size <- stats::nextn(max(ceiling(8 * span / step), 64))
  bin <- round((place - min(place)) / (step / 2)) + 1
  binned <- numeric(size)
  binned[sort(unique(bin))] <- rowsum(values - mean(values), bin)
  power <- Mod(stats::fft(binned))[1 + seq_len(size %/% 4)]
  4 * pi / (size * step) * highest_maxima(power, count)
}

# The positions of the `count` highest local maxima of `values`, the highest first.
highest_maxima <- function(values, count) {
  rises <- diff(c(-Inf, values, -Inf)) > 0
  tops <- which(rises[-length(rises)] & !rises[-1])
  utils::head(tops[order(-values[tops])], count)
}
