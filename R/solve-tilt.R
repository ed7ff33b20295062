# The stage that sets a run's importance sampling (R/path-tilt.R).
#
# A run wants a tilt for a heavy tail, as list(heaviness), or for a rare term, as list(focus): the
# place among its terms of the one that the tilt is fitted to. A rare term's centre is the value
# that most paths give, since its weights are large on just those.

tilt_stage <- function() {
  new_stage(
    "tilt",
    applies = function(run) !is.null(run$want),
    tune = function(run, paths) choose_tilts(run),
    extend_graph = function(ending, path, request) {
      if (path$tilts == 0 && !path$is_boosted) {
        return(ending)
      }
      centre <- term_leaf("centre")
      weight <- path_weight(path, ending$view)
      ending$integrand <- node((ending$value - centre) * boost_weight(path, ending$view))
      ending$value <- node(centre + (ending$value - centre) * weight)
      ending$shadow <- node_mul(weight, ending$shadow)
      ending
    }
  )
}

# The run with the tilts that it wants, or with none if none helps.
choose_tilts <- function(run) {
  run$values$phase <- phase_edges(run$times)
  tilts <- if (is.null(run$want$focus)) heavy_tilts(run) else rare_tilts(run)
  if (!is.null(run$plan$increments) && !increment_tilts_serve(tilts, run$times)) {
    return(choose_tilts(replan(run, may_invert = FALSE)))
  }
  is_centred <- !is.null(run$want$focus) && length(tilts) > 0
  run$tuned <- c("tilt", if (is_centred) "centre")
  run$stencils <- list()
  run$audited <- 0
  with_tilts(run, tilts)
}

with_tilts <- function(run, tilts) {
  replan(with_values(run, tilt_values(c(tilts, tilts[1]))), tilts = length(tilts))
}

# At this power a term times its weight is bounded, however large one mark is.
heavy_tilts <- function(run) {
  power <- min(max(1 / (1 - run$want$heaviness), 4), 16)
  list(utils::modifyList(
    new_tilt(run$plan$motions),
    list(power = power, share = 0.5 / mark_count(run))
  ))
}

rare_tilts <- function(run) {
  run$terms$columns$term$centre[] <- run$want$baseline
  run$terms <- pick_run_terms(run$terms, run$want$focus)
  run$narrowing <- 1
  tilted <- replan(run, tilts = 1, along = list(), differenced = logical())
  # A few paths can miss a good tilt by chance, so a refusal is checked on others.
  again <- tilted
  again$options$seed <- again$options$seed + 2^41
  fit_tilts(tilted) %||% fit_tilts(again)
}

# How many times its distance from its baseline each term's standard deviation is.
rarity <- function(sample) sample$sd[, 1] / abs(sample$mean[, 1] - sample$baseline)

rare_ratio <- function(run) thresholds$rare_ratio[[if (run$rate > 0) "jumps" else "diffusion"]]

# Under a tilt, a term counts as rare only if it is served far worse than the one it was fitted to.
is_rare <- function(sample, run) {
  ratio <- rarity(sample)
  limit <- max(rare_ratio(run), 2 * ratio[match(run$want$row, sample$rows)], na.rm = TRUE)
  # A mean near zero has a large ratio too, but its groups fall to both sides of it.
  straddles <- sample$baseline == 0 &
    run$terms$lower < 0 &
    run$terms$upper > 0 &
    sample$reach[, 1] > 1.01 * abs(sample$mean[, 1]) &
    sample$median[, 1] != 0
  is_fitted <- !is.null(run$want$focus) & (is.null(run$want$row) | sample$rows %in% run$want$row)
  (ratio >= limit & !straddles & !is_fitted) %in% TRUE
}

# Which terms of a run need a tilt of their own: those that no path has reached or one group
# carries, and the rare ones whose goals would take more paths than are given, or than fitting a
# tilt does.
needs_tilt <- function(run, verdict, goal) {
  sample <- run$sample
  is_unmet <- verdict$is_unseen | is_lopsided(sample, run$paths)
  needed <- run$paths * pmax.int(verdict$shortfall^1.5, sample$thinness^2)
  is_needy <- (is_unmet | sample$thinness > 0) &
    needed > (goal$paths %||% (64 * tilt_pilot_paths(run)))
  is_needy %in% TRUE & sample$can_vary & !sample$rows %in% run$want$row
}

# Whether one group of paths holds most of each term's variance.
is_lopsided <- function(sample, paths) {
  largest <- sample$largest[, 1] * paths / the$engine$groups
  paths >= fewest_paths & largest^2 > thresholds$lopsided_share * paths * sample$sd[, 1]^2
}

# The value that most paths may give each term: the nearest to its mean of 0, the ends of its range,
# and its groups' median if many agree on that or one stands far out from it.
baselines <- function(sample, run) {
  mean <- sample$mean[, 1]
  median <- sample$median[, 1]
  own <- sample$deviations[, seq_along(mean), drop = FALSE]
  scale <- sqrt(nrow(own) * (nrow(own) - 1))
  agreeing <- colSums(
    abs(t(t(own) * scale + mean - median)) <= rep(1e-9 * sample$largest[, 1], each = nrow(own))
  )
  # Sobol groups also agree on a common count, but their error is then far below that of one path.
  is_constant <- agreeing >= nrow(own) / 2 &
    sample$se[, 1] >= 0.3 * sample$sd[, 1] / sqrt(run$paths)
  is_constant <- is_constant | is_lopsided(sample, run$paths)
  nearest <- numeric(length(mean))
  for (other in list(run$terms$lower, run$terms$upper, replace(median, !is_constant, 0))) {
    closer <- which(abs(other - mean) < abs(nearest - mean))
    nearest[closer] <- other[closer]
  }
  nearest
}
