# Numbers that are carried through the substeps of each row of a table (src/fit/carry.h). Each is a
# dual: its derivative in each free parameter, and last its value.

# The leaves of the values of `count` carried numbers.
carried_leaves <- function(count, parameters) {
  leaves("column", seq_len(count) * (length(parameters) + 1L), "carried")
}

# The shares of its row's step that come `before` a substep and `after` it, and its own `share`.
substep_leaves <- function() leaves("parameter", c("before", "share", "after"), "substep")

# The values of those leaves, with a column for each of `count` equal substeps.
equal_substeps <- function(count) {
  rbind(before = seq_len(count) - 1, share = 1, after = count - seq_len(count)) / count
}

# A program for the duals of `outputs`, which are computed from the leaves `carried`.
compile_carried <- function(outputs, carried, parameters) {
  along <- leaves("parameter", parameters)
  dual <- function(output, derivatives) {
    total <- function(k) {
      tangents <- lapply(carried, function(x) {
        leaf("column", x$label - length(along) - 1L + k, "carried")
      })
      node_add(derivatives[[length(carried) + k]], sum_of_products(tangents, derivatives))
    }
    c(lapply(seq_along(along), total), list(output))
  }
  compile_rows(do.call(c, unname(Map(dual, outputs, gradients_of(outputs, c(carried, along))))))
}

# The columns of duals that have the list of `values`, and no derivatives, on each of the `rows`.
constant_duals <- function(values, parameters, rows) {
  zeros <- rep(list(numeric(rows)), length(parameters))
  do.call(c, lapply(unname(values), function(value) c(zeros, list(rep_len(value, rows)))))
}

# A matrix of the first `width` carried columns after the `substeps`, from their `start`. With
# `normals` (see bridge_normals()) it is the log of the mean weight, and `table$place` picks each
# row's design.
carry_rows <- function(
  program,
  values,
  substeps,
  start,
  table,
  settings,
  width = length(start),
  normals = numeric()
) {
  bound <- bind_externals(program, c(values, list(substep = substeps[, 1])))
  fields <- program$fields$parameter
  parameters <- matrix(bound$values, length(bound$values), ncol(substeps))
  varying <- length(program$parameters) + which(rep(names(fields), lengths(fields)) == "substep")
  parameters[varying, ] <- substeps[fields[["substep"]], ]

  fields <- program$fields$column
  kinds <- c(rep("named", length(program$columns)), rep(names(fields), lengths(fields)))
  plain <- !kinds %in% c("carried", "normal")
  columns <- c(start, bind_columns(program, c(table, list(carried = start, normal = start)))[plain])
  sources <- length(start) + cumsum(plain)
  sources[kinds == "carried"] <- as.integer(fields[["carried"]])
  sources[kinds == "normal"] <- length(columns) + as.integer(fields[["normal"]])
  designs <- if (length(normals) > 0) table$place %% ncol(normals) else integer()
  rows <- length(start[[1]])
  cpp_carry_rows(
    bound$program,
    parameters,
    columns,
    rows,
    sources - 1L,
    normals,
    designs,
    width,
    settings
  )
}
