# The threshold estimator of Shimizu and Yoshida (2006). A step beyond the threshold holds a jump,
# blurred by the diffusion. The rest are normal, with the mean and variance of the jumps that the
# threshold misses added in, and the intensity counts only those that it catches. A step may also
# pass the threshold with no jump, or with several, whose sum is taken as normal.

# The integrals over the marks are computed in at most this many classes of like rows.
max_classes <- 32

# A jump of more thresholds than this is left out of the moments, which may not exist.
max_excess <- 1e3

compile_threshold <- function(model, graph, parameters) {
  limits <- lapply(model$states, state_column, field = "limit")
  sds <- lapply(diag(graph$covariance), function(variance) node(sqrt(variance)))
  sources <- lapply(model$jumps, function(source) {
    one <- source_graph(source, graph)
    one$sizes <- Map(function(size, move) node(size * exprel(move$growth)), one$moves, graph$moves)
    c(one, list(integrands = threshold_integrands(one, limits, sds, graph)))
  })
  # Each integrand of each source is a supplied dual, and the density of one jump comes last.
  counts <- vapply(sources, function(one) length(one$integrands), 0)
  dual_number <- function(k) supplied_dual((k - 1) * (length(parameters) + 1), parameters)
  # A moment of the moves of these states, summed over the marks, the sources and the step.
  total <- function(kind, ...) {
    is_wanted <- function(one) one$kind == kind && identical(one$states, as.integer(c(...)))
    integrals <- Map(
      function(source, before) {
        k <- Position(is_wanted, source$integrands)
        if (is.na(k)) 0 else dual_number(before + k)
      },
      sources,
      cumsum(counts) - counts
    )
    node_mul(graph$step, sum_of_products(lapply(sources, `[[`, "rate"), integrals))
  }
  caught <- total("caught")
  calm <- twice <- graph[c("deviations", "covariance")]
  mean_of <- function(i) node(limits[[i]] * total("caught", i) / pmax(caught, 1e-100))
  for (i in seq_along(limits)) {
    calm$deviations[[i]] <- node(calm$deviations[[i]] - limits[[i]] * total("missed", i))
    twice$deviations[[i]] <- node(calm$deviations[[i]] - 2 * mean_of(i))
    for (j in seq_len(i)) {
      product <- function(kind) node(limits[[i]] * limits[[j]] * total(kind, i, j))
      calm$covariance[[i, j]] <- node(calm$covariance[[i, j]] + product("missed"))
      between <- node(product("caught") / pmax(caught, 1e-100) - mean_of(i) * mean_of(j))
      twice$covariance[[i, j]] <- node(calm$covariance[[i, j]] + 2 * between)
    }
  }
  none <- do.call(joint_normal, calm)
  once <- node(log(pmax(dual_number(sum(counts) + 1), 1e-150)))
  more <- node(log(pmax(expm1(caught) - caught, 1e-100)) + do.call(joint_normal, twice))
  any_number <- log_add(none, log_add(once, more))
  varying <- c(do.call(c, lapply(sources, `[[`, "moves")), graph$covariance)
  along <- leaves("parameter", parameters)
  list(
    density = node(if_less(1, leaf("column", "excess"), any_number, none) - caught),
    deviations = compile_rows(c(calm$deviations, sds)),
    sds = compile_rows(sds),
    varying = setdiff(column_places(varying), column_places(list(coordinate_leaf()))),
    sources = lapply(sources, function(one) {
      blurred <- joint_normal(Map(node_sub, calm$deviations, one$sizes), calm$covariance)
      landing <- node(one$rate * graph$step * one$weight * exp(blurred))
      list(
        quadrature = one$quadrature,
        moves = compile_rows(one$moves),
        integrands = compile_duals(lapply(one$integrands, `[[`, "value"), along),
        landing = compile_duals(list(landing), along)
      )
    }),
    rounding = 1e-13,
    supply = supply_threshold
  )
}

log_add <- function(a, b) node(pmax(a, b) + log1p(exp(pmin(a, b) - pmax(a, b))))

# At each mark: the weight that is "caught", and the first and second moments of the states' moves
# when caught and when "missed", in units of the thresholds. The missed mean is net of compensation.
# Each integrand has that `kind`, the `states` whose moves it multiplies, and its `value`.
threshold_integrands <- function(source, limits, sds, graph) {
  moved <- which(!vapply(source$sizes, is_number, NA, 0, USE.NAMES = FALSE))
  sizes <- Map(function(size, limit) node(size / limit), source$sizes, limits)
  largest <- Reduce(function(a, size) node(pmax(a, abs(size))), sizes, 0)
  sizes <- lapply(sizes, function(size) if_less(largest, max_excess, size, 0))
  moments <- list(caught = lapply(sizes, function(size) list(mean = size, square = node(size^2))))
  moments$missed <- moments$caught
  missed <- 1
  for (i in moved) {
    moments$missed[[i]] <- missed_jump(sizes[[i]], node(sds[[i]] / limits[[i]]))
    missed <- node_mul(missed, moments$missed[[i]]$probability)
  }
  missed <- if_less(largest, max_excess, missed, 0)
  weights <- node(list(missed = source$weight * missed, caught = source$weight * (1 - missed)))
  integrand <- function(kind, states, value) list(list(kind = kind, states = states, value = value))
  integrands <- integrand("caught", integer(), weights$caught)
  for (kind in names(weights)) {
    of <- moments[[kind]]
    for (i in moved) {
      owed <- if (kind == "missed") source$owed[[i]] else 0
      owed <- node(source$weight * owed * exprel(graph$moves[[i]]$growth) / limits[[i]])
      integrands <- c(integrands, integrand(kind, i, node(weights[[kind]] * of[[i]]$mean - owed)))
      for (j in moved[moved <= i]) {
        product <- if (i == j) of[[i]]$square else node_mul(of[[i]]$mean, of[[j]]$mean)
        integrands <- c(integrands, integrand(kind, c(i, j), node_mul(weights[[kind]], product)))
      }
    }
  }
  integrands
}

# The `probability` that a jump plus normal noise stays between -1 and 1, and what it then adds to
# the step's `mean` and `square`. Near the threshold that is less than its own, because the noise
# must have gone against it. All are relative to a step with no jump, so tiny jumps are always
# missed.
missed_jump <- function(size, sd) {
  truncated <- function(centre) {
    node({
      low <- (-1 - centre) / sd
      high <- (1 - centre) / sd
      probability <- pmax(pnorm(high) - pnorm(low), 1e-100)
      list(
        probability = probability,
        mean = centre + sd * (dnorm(low) - dnorm(high)) / probability,
        square = centre^2 +
          sd * ((centre - 1) * dnorm(low) - (centre + 1) * dnorm(high)) / probability
      )
    })
  }
  extent <- node(abs(size))
  jump <- truncated(extent)
  none <- truncated(0)
  node(list(
    probability = if_less(extent, 1e-4, 1, jump$probability / none$probability),
    mean = if_less(extent, 1e-4, size, if_less(size, 0, -jump$mean, jump$mean)),
    square = if_less(extent, 1e-4, size^2, jump$square - none$square)
  ))
}

# Adds to the table each row's `class`, and gives the table of the classes' middle rows.
classify_rows <- function(table, varying) {
  varying <- Filter(function(name) diff(range(table[[name]])) > 0, varying)
  count <- max(2, floor(max_classes^(1 / max(length(varying), 1))))
  key <- numeric(length(table$step))
  for (name in utils::head(varying, log2(max_classes))) {
    key <- key * count + ceiling(count * rank(table[[name]]) / length(key))
  }
  table$class <- match(key, unique(key))
  middle <- function(column) vapply(split(column, table$class), stats::median, 0, USE.NAMES = FALSE)
  list(table = table, classes = rapply(table, middle, how = "list"))
}

supply_threshold <- function(data, theta, settings) {
  table <- data$table
  limits <- do.call(cbind, data$classes$limit)
  sds <- map_rows(data$sds, theta, data$classes, settings)
  if (!isTRUE(all(sds > limits / 200))) {
    return(NULL)
  }
  integrals <- lapply(data$sources, function(source) {
    cpp_class_integrals(
      bind_quadrature(source$quadrature, theta),
      bind_integrand(source$moves, theta, data$classes),
      bind_integrand(source$integrands, theta, data$classes),
      limits,
      grains = pmin(3 * 2^floor(log2(sds)), limits),
      reaches = limits * (2 + 1.5 * max(table$excess)),
      settings
    )
  })
  if (any(lengths(integrals) == 0)) {
    return(NULL)
  }
  totals <- do.call(cbind, lapply(integrals, `[[`, "totals"))
  beyond <- which(table$excess > 1)
  jumped <- rep(list(numeric(length(table$step))), length(theta) + 1)
  if (length(beyond) > 0) {
    rows <- table_rows(table, beyond)
    rows$supplied <- lapply(supplied_columns(totals), `[`, rows$class)
    landed <- landings(data, lapply(integrals, `[[`, "large"), theta, rows, settings)
    jumped <- Map(replace, jumped, list(beyond), supplied_columns(landed))
  }
  list(supplied = c(lapply(supplied_columns(totals), `[`, table$class), jumped))
}

# The dual of the density with which one jump takes each of `rows` where it went. `rules` has each
# source's nodes. Only those within 9 standard deviations are summed, with some slack, since a move
# is that of the row's class and takes no account of the drift.
landings <- function(data, rules, theta, rows, settings) {
  found <- map_rows(data$deviations, theta, rows, settings)
  states <- seq_along(rows$limit)
  count <- length(data$classes$step)
  windows <- 9 * found[, -states] + (if (count > 1) 0.5 else 0.05) * abs(found[, states])
  by_source <- Map(
    function(source, rule) {
      cpp_sum_landings(
        rule,
        bind_integrand(source$moves, theta, data$classes),
        count,
        bind_integrand(source$landing, theta, rows),
        rows$class,
        found[, states],
        windows,
        settings
      )
    },
    data$sources,
    rules
  )
  Reduce(`+`, by_source)
}
