# From graph to bytecode. A program has three stages (src/vm/program.h): `setup` for what depends on
# the parameters alone, `rows` for what depends on a table's columns too, and `paths`.

# A program that computes the list `outputs` on each row of a table.
compile_rows <- function(outputs) {
  assemble(
    rows = without_custom_derivatives(outputs),
    sections = list(list()),
    outputs = list(list())
  )
}

# A program that carries states along paths. `sections` are lists of the states' new values, all
# computed from the old ones, and named by the keys of the states' leaves. The first starts a path:
# states that it leaves out start at 0. `outputs` has, for each section, a list of the states that
# are taken each time it has run. `motions` counts the Brownian motions, and `clock` is the state
# with the time of the next event, if there is one.
compile_paths <- function(sections, outputs, motions, clock = NULL) {
  sections <- lapply(sections, without_custom_derivatives)
  updates <- unlist(unname(sections), recursive = FALSE)
  live <- unique(keys_of(c(unlist(outputs), clock)))
  repeat {
    read <- union(live, keys_of(find_nodes(updates[names(updates) %in% live], "state")))
    if (length(read) == length(live)) {
      break
    }
    live <- read
  }
  sections <- lapply(sections, function(section) section[names(section) %in% live])
  sections[[1]][setdiff(live, names(sections[[1]]))] <- list(0)
  inputs <- c(list(key_leaf()), motion_leaves(motions))
  program <- assemble(list(), sections, outputs, inputs)
  if (!is.null(clock)) {
    program$paths$clock <- as.integer(motions + match(clock$key, names(sections[[1]])))
  }
  program
}

# A path's inputs: the key of its own random numbers, and each Brownian motion's increment.
key_leaf <- function() leaf("input", 1L, "key")

motion_leaves <- function(count) leaves("input", seq_len(count), "motion")

# Compiling takes longer than many runs, so recent programs are kept. `key` must hold all that
# `code` depends on.
remember <- function(key, code) cached("compiled", key, with_graph(code))

without_custom_derivatives <- function(roots) {
  if (length(find_nodes(roots, "custom_derivative")) == 0) {
    return(roots)
  }
  rewrite(roots, function(old, args) if (old$op == "custom_derivative") args[[1]])
}

# The values below `level` that `roots` are, or that their nodes at `level` read.
operands_below <- function(roots, level) {
  nodes <- Filter(function(x) x$level == level, reachable(roots))
  values <- c(unname(roots), unlist(lapply(nodes, `[[`, "args")))
  values <- Filter(function(x) level_of(x) < level, values)
  values[!duplicated(vapply(values, key_of, ""))]
}

at_level <- function(values, level) Filter(function(x) level_of(x) == level, values)

assemble <- function(rows, sections, outputs, inputs = list()) {
  sections <- lapply(sections, fuse, 3L)
  for_paths <- operands_below(unlist(sections), 3L)
  timed <- at_level(for_paths, 2L)
  rows <- fuse(c(unname(rows), timed), 2L)
  for_rows <- c(for_paths, operands_below(rows, 2L))
  once <- unique(Filter(function(x) x$op != "parameter", at_level(for_rows, 1L)))
  setup <- fuse(once, 1L)
  literals <- unique(at_level(c(for_rows, operands_below(setup, 1L)), 0L))
  parameters <- by_field(find_nodes(c(for_rows, setup), "parameter"))
  columns <- by_field(find_nodes(rows, "column"))
  slots <- c(literals, parameters$leaves, once, timed)
  slots <- stats::setNames(-seq_along(slots), keys_of(slots))
  before <- length(literals) + length(parameters$leaves) + c(0, length(once))
  list(
    literals = as.double(unlist(literals)),
    parameters = parameters$named,
    columns = columns$named,
    fields = list(parameter = parameters$fields, column = columns$fields),
    table = numeric(4),
    externals = externals_behind(parameters$fields$external),
    setup = emit_values(setup, list(), slots[seq_len(before[[1]])]),
    rows = emit_values(rows, columns$leaves, slots[seq_len(before[[2]])]),
    paths = emit_stage(sections, inputs, outputs, slots)
  )
}

# The `leaves` in the order in which a program takes them: those that are `named`, then the labels
# of the other `fields`.
by_field <- function(leaves) {
  fields <- vapply(leaves, `[[`, "", "field")
  groups <- split(leaves, factor(fields, union("named", fields)))
  labels <- lapply(groups, function(group) unlist(lapply(group, `[[`, "label")))
  list(leaves = unlist(unname(groups)), named = as.character(labels$named), fields = labels[-1])
}

emit_values <- function(values, inputs, slots) {
  outputs <- leaves("state", seq_along(values), "output")
  emit_stage(list(stats::setNames(values, keys_of(outputs))), inputs, list(outputs), slots)
}

# Inputs and states keep their registers throughout. The rest are lent to intermediate values.
emit_stage <- function(sections, inputs, outputs, slots) {
  states <- names(sections[[1]])
  fixed <- c(keys_of(inputs), states)
  places <- c(slots, stats::setNames(seq_along(fixed) - 1L, fixed))
  homes <- stats::setNames(length(inputs) + seq_along(states) - 1L, states)
  code <- lapply(sections, function(section) {
    # Later states read earlier ones, so going backwards lets most be overwritten in place.
    section <- rev(section)
    emit_section(section, homes[names(section)], places, length(fixed))
  })
  registers <- max(length(fixed), vapply(code, function(words) max(words[2, ], -1L) + 1L, 0L))
  if (registers > the$engine$max_registers) {
    abort_mcerror(
      c("The calculation needs {registers} registers.", i = "Ask for fewer terms."),
      "too_large"
    )
  }
  list(
    registers = registers,
    inputs = length(inputs),
    carried = length(fixed),
    clock = 0L,
    sections = unname(code),
    outputs = lapply(unname(outputs), function(taken) as.integer(homes[keys_of(taken)]))
  )
}

# The nodes to compute, each just after its arguments.
evaluation_order <- function(roots, places) {
  graph <- the$graph
  done <- as.character(seq_along(graph$nodes)) %in% names(places)
  order <- integer()
  stack <- rev(ids_of(roots))
  top <- length(stack)
  while (top > 0) {
    id <- stack[[top]]
    waiting <- if (!done[[id]]) graph$children[[id]][!done[graph$children[[id]]]]
    if (length(waiting) > 0) {
      top <- top + 1
      stack[[top]] <- waiting[[1]]
    } else {
      if (!done[[id]]) {
        order[[length(order) + 1]] <- id
      }
      done[[id]] <- TRUE
      top <- top - 1
    }
  }
  graph$nodes[order]
}

# A matrix with a column for each instruction: opcode, target and four operands.
emit_section <- function(roots, homes, places, first_free) {
  nodes <- evaluation_order(roots, places)
  root_keys <- vapply(roots, key_of, "")
  keys <- c(names(places), vapply(nodes, key_of, ""))
  where <- c(unname(places), integer(length(nodes)))
  args <- lapply(nodes, function(x) vapply(x$args, key_of, ""))
  reader <- rep(seq_along(nodes), lengths(args))
  read <- match(unlist(args), keys)
  results <- match(root_keys, keys)
  last_read <- integer(length(keys))
  last_read[read] <- reader
  last_read[results] <- length(nodes) + 1L
  args <- split(read, reader)

  words <- matrix(0L, 6, length(nodes))
  words[1, ] <- match(vapply(nodes, `[[`, "", "op"), the$engine$opcodes) - 1L
  free <- integer()
  top <- first_free
  for (i in seq_along(nodes)) {
    used <- args[[i]]
    words[2 + seq_along(used), i] <- where[used]
    free <- c(unique(where[used][last_read[used] == i & where[used] >= first_free]), free)
    own <- length(places) + i
    home <- homes[match(own, results)]
    if (!is.na(home) && last_read[[match(home, places)]] <= i) {
      where[[own]] <- home
    } else {
      if (length(free) == 0) {
        top <- (free <- top) + 1L
      }
      where[[own]] <- free[[1]]
      free <- free[-1]
    }
    words[2, i] <- where[[own]]
  }
  cbind(words, closing_copies(where[results], homes, top))
}

# Moves results to their states. A source that is about to be overwritten is saved first.
closing_copies <- function(from, to, first_free) {
  moved <- from != to
  from <- from[moved]
  to <- unname(to[moved])
  at_risk <- which(from %in% to)
  saved <- first_free + seq_along(at_risk) - 1L
  sources <- c(from[at_risk], replace(from, at_risk, saved))
  words <- matrix(0L, 6, length(sources))
  words[1, ] <- match("copy", the$engine$opcodes) - 1L
  words[2, ] <- c(saved, to)
  words[3, ] <- sources
  words
}
