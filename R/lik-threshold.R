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
  # An integral over the marks, summed over the sources and the step.
  total <- function(...) {
    name <- paste(...)
    having <- which(vapply(sources, function(one) name %in% names(one$integrands), NA))
    integrals <- lapply(paste(name, having, recycle0 = TRUE), supplied, parameters)
    node_mul(graph$step, sum_of_products(lapply(sources[having], `[[`, "rate"), integrals))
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
      spread <- node(product("caught") / pmax(caught, 1e-100) - mean_of(i) * mean_of(j))
      twice$covariance[[i, j]] <- node(calm$covariance[[i, j]] + 2 * spread)
    }
  }
  none <- do.call(joint_normal, calm)
  once <- node(log(pmax(supplied("jumped", parameters), 1e-150)))
  more <- node(log(pmax(expm1(caught) - caught, 1e-100)) + do.call(joint_normal, twice))
  any_number <- log_add(none, log_add(once, more))
  varying <- c(unlist(lapply(sources, `[[`, "moves")), graph$covariance)
  list(
    density = node(if_less(1, leaf("column", "excess"), any_number, none) - caught),
    deviations = compile_rows(c(calm$deviations, sds)),
    sds = compile_rows(sds),
    varying = setdiff(column_places(varying), list("mark")),
    sources = lapply(sources, function(one) {
      blurred <- joint_normal(Map(node_sub, calm$deviations, one$sizes), calm$covariance)
      landing <- node(one$rate * graph$step * one$weight * exp(blurred))
      list(
        rule = one$rule,
        weight = compile_rows(list(one$weight)),
        integrands = compile_duals(one$integrands, parameters),
        landing = compile_duals(list(landing = landing), parameters)
      )
    }),
    rounding = 1e-13,
    supply = supply_threshold
  )
}

log_add <- function(a, b) node(pmax(a, b) + log1p(exp(pmin(a, b) - pmax(a, b))))

# At each mark: the weight that is "caught", and the first and second moments of the states' moves
# when caught and when "missed", in units of the thresholds. The missed mean is net of compensation.
threshold_integrands <- function(source, limits, sds, graph) {
  moved <- which(!vapply(source$sizes, is_number, NA, 0))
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
  integrands <- weights["caught"]
  for (kind in names(weights)) {
    of <- moments[[kind]]
    for (i in moved) {
      owed <- if (kind == "missed") source$owed[[i]] else 0
      owed <- node(source$weight * owed * exprel(graph$moves[[i]]$growth) / limits[[i]])
      integrands[[paste(kind, i)]] <- node(weights[[kind]] * of[[i]]$mean - owed)
      for (j in moved[moved <= i]) {
        product <- if (i == j) of[[i]]$square else node_mul(of[[i]]$mean, of[[j]]$mean)
        integrands[[paste(kind, i, j)]] <- node_mul(weights[[kind]], product)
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
  table$class <- match(key, unique(key)) + 0
  middle <- function(column) vapply(split(column, table$class), stats::median, 0, USE.NAMES = FALSE)
  list(table = table, classes = rapply(table, middle, how = "list"))
}

supply_threshold <- function(likelihood, theta, settings) {
  table <- likelihood$table
  classes <- likelihood$classes
  limits <- do.call(cbind, classes$limit)
  sds <- map_rows(likelihood$sds, theta, classes, settings)
  if (!isTRUE(all(sds > limits / 200))) {
    return(NULL)
  }
  grain <- pmin(3 * 2^floor(log2(sds)), limits)
  reach <- limits * (2 + 1.5 * max(table$excess))
  columns <- list()
  marks <- list()
  for (k in seq_along(likelihood$sources)) {
    source <- likelihood$sources[[k]]
    nodes <- mark_nodes(source$rule, theta, classes, grain, reach, settings)
    marks[k] <- list(
      if (!is.null(nodes)) class_marks(source, theta, nodes, classes, limits, settings)
    )
    if (is.null(marks[[k]])) {
      return(NULL)
    }
    for (name in names(marks[[k]]$totals)) {
      total <- marks[[k]]$totals[[name]][table$class, , drop = FALSE]
      columns <- c(columns, dual_columns(total, paste(name, k)))
    }
  }
  beyond <- which(table$excess > 1)
  rows <- table_rows(c(table, columns), beyond)
  jumped <- matrix(0, length(table$step), length(theta) + 1)
  if (length(beyond) > 0) {
    for (k in seq_along(marks)) {
      jumped[beyond, ] <- jumped[beyond, ] +
        landings(likelihood, k, marks[[k]], theta, rows, settings)
    }
  }
  c(columns, dual_columns(jumped, "jumped"))
}

# The `totals` of a source's integrands in each class, and the `nodes` whose jumps are not small,
# with their `sizes` by state as matrices of classes by nodes.
class_marks <- function(source, theta, nodes, classes, limits, settings) {
  weights <- map_rows(source$weight, theta, nodes, settings)[, 1]
  used <- which(weights != 0)
  count <- nrow(limits)
  class <- rep(seq_len(count), length(used))
  pairs <- c(table_rows(nodes, rep(used, each = count)), table_rows(classes, class))
  if (length(used) == 0) {
    return(NULL)
  }
  sizes <- map_rows(source$rule$moves, theta, pairs, settings)
  largest <- rowSums(abs(sizes) / limits[class, ])
  if (
    source$rule$typed && !is_levy_measure(pairs$mark, rep(weights[used], each = count), largest)
  ) {
    return(NULL)
  }
  large <- which(colSums(matrix(largest > 0.1, count), na.rm = TRUE) > 0)
  list(
    totals = lapply(map_duals(source$integrands, theta, pairs, settings), rowsum, class),
    nodes = table_rows(nodes, used[large]),
    sizes = lapply(seq_len(ncol(sizes)), function(i) {
      matrix(sizes[, i], count)[, large, drop = FALSE]
    })
  )
}

# The dual of the density with which source k takes each of `rows` where it went. Only the marks
# whose jumps land near there are summed.
landings <- function(likelihood, k, marks, theta, rows, settings) {
  found <- map_rows(likelihood$deviations, theta, rows, settings)
  count <- length(marks$sizes)
  slack <- if (length(likelihood$classes$step) > 1) 0.5 else 0.05
  near <- TRUE
  for (i in seq_len(count)) {
    gap <- abs(marks$sizes[[i]][rows$class, , drop = FALSE] - found[, i])
    near <- near & gap < 9 * found[, count + i] + slack * abs(found[, i])
  }
  pairs <- which(near, arr.ind = TRUE)
  total <- matrix(0, nrow(found), length(theta) + 1)
  if (nrow(pairs) > 0) {
    landing <- likelihood$sources[[k]]$landing
    read <- rows[intersect(names(rows), fields_read(landing$program))]
    table <- c(table_rows(marks$nodes, pairs[, 2]), table_rows(read, pairs[, 1]))
    parts <- map_duals(landing, theta, table, settings)$landing
    total[sort(unique(pairs[, 1])), ] <- rowsum(parts, pairs[, 1])
  }
  total
}
