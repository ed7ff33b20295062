# The threshold estimator of Shimizu and Yoshida (2006). A step beyond the threshold holds a jump,
# blurred by the diffusion. The rest are normal, with the mean and variance of the jumps that the
# threshold misses added in, and the intensity counts only those that it catches.

# The integrals over the marks are computed in at most this many classes of like rows.
max_classes <- 32

compile_threshold <- function(model, graph, parameters) {
  states <- model$states
  limits <- lapply(states, state_column, kind = "limit")
  sds <- lapply(diag(graph$covariance), function(variance) node(sqrt(variance)))
  sources <- lapply(model$jumps, source_graph, graph)
  deviations <- graph$deviations
  covariance <- graph$covariance
  caught <- 0
  for (k in seq_along(sources)) {
    count <- node_mul(sources[[k]]$rate, graph$step)
    total <- function(name) node_mul(count, supplied(paste(name, k), parameters))
    caught <- node_add(caught, total("caught"))
    for (i in which(states %in% names(model$jumps[[k]]$effect))) {
      deviations[[i]] <- node(deviations[[i]] - limits[[i]] * total(paste("mean", i)))
      covariance[[i, i]] <- node(covariance[[i, i]] + limits[[i]]^2 * total(paste("square", i)))
    }
  }
  calm <- joint_normal(deviations, covariance)
  jumped <- node(log(supplied("jumped", parameters) * exprel(-caught)))
  either <- node(pmax(calm - caught, jumped) + log1p(exp(-abs(calm - caught - jumped))))
  reached <- leaf("column", paste("jumped", length(parameters) + 1))
  compiled <- Map(
    function(one, source) {
      sizes <- Map(function(size, move) node(size * exprel(move$growth)), one$moves, graph$moves)
      moved <- which(states %in% names(source$effect))
      integrands <- missed_jumps(one, sizes, moved, limits, sds, graph)
      blurred <- joint_normal(Map(node_sub, deviations, sizes), covariance)
      landing <- node(one$rate * graph$step * one$weight * exp(blurred))
      list(
        rule = one$rule,
        weight = compile_rows(list(one$weight)),
        integrands = compile_duals(integrands, parameters),
        landing = compile_duals(list(landing = landing), parameters)
      )
    },
    sources,
    model$jumps
  )
  varying <- c(unlist(lapply(sources, `[[`, "moves")), graph$covariance)
  list(
    density = if_less(0, reached, either, node(calm - caught)),
    deviations = compile_rows(c(deviations, sds)),
    sds = compile_rows(sds),
    varying = setdiff(leaf_names(varying, "column"), "mark"),
    sources = compiled,
    supply = supply_threshold
  )
}

# At each mark: its weight if it is `caught`, and for each state that is `moved` the mean and square
# of what is missed, in units of the threshold. The mean is net of compensation.
missed_jumps <- function(source, sizes, moved, limits, sds, graph) {
  missed <- 1
  calm <- 1
  for (i in moved) {
    within <- function(size) {
      node(pnorm((limits[[i]] - abs(size)) / sds[[i]]) - pnorm((-limits[[i]] - abs(size)) / sds[[i]]))
    }
    missed <- node_mul(missed, within(sizes[[i]]))
    calm <- node_mul(calm, within(0))
  }
  # Relative to a step with no jump, so that infinitely many tiny jumps are all missed.
  missed <- node(missed / calm)
  largest <- Reduce(
    function(a, i) node(pmax(a, abs(sizes[[i]]) / limits[[i]])),
    moved,
    0
  )
  missed <- if_less(largest, 1e-4, 1, if_less(largest, 1e3, missed, 0))
  integrands <- list(caught = node(source$weight * (1 - missed)))
  for (i in moved) {
    size <- if_less(0, missed, node(sizes[[i]] / limits[[i]]), 0)
    owed <- node(source$owed[[i]] * exprel(graph$moves[[i]]$growth) / limits[[i]])
    integrands[[paste("mean", i)]] <- node(source$weight * (missed * size - owed))
    integrands[[paste("square", i)]] <- node(source$weight * missed * size^2)
  }
  integrands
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
  list(table = table, classes = lapply(table, middle))
}

supply_threshold <- function(likelihood, theta, settings) {
  table <- likelihood$table
  classes <- likelihood$classes
  states <- names(likelihood$positive)
  limits <- do.call(cbind, classes[paste("limit", states)])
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
    marks[k] <- list(if (!is.null(nodes)) class_marks(source, theta, nodes, classes, limits, settings))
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
      jumped[beyond, ] <- jumped[beyond, ] + landings(likelihood, k, marks[[k]], theta, rows, settings)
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
  if (source$rule$typed && !is_levy_measure(pairs$mark, rep(weights[used], each = count), largest)) {
    return(NULL)
  }
  large <- which(colSums(matrix(largest > 0.1, count), na.rm = TRUE) > 0)
  list(
    totals = lapply(map_duals(source$integrands, theta, pairs, settings), rowsum, class),
    nodes = table_rows(nodes, used[large]),
    sizes = lapply(seq_len(ncol(sizes)), function(i) matrix(sizes[, i], count)[, large, drop = FALSE])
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
    read <- rows[intersect(names(rows), landing$program$columns)]
    table <- c(table_rows(marks$nodes, pairs[, 2]), table_rows(read, pairs[, 1]))
    parts <- map_duals(landing, theta, table, settings)$landing
    total[sort(unique(pairs[, 1])), ] <- rowsum(parts, pairs[, 1])
  }
  total
}
