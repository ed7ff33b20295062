# From graph to bytecode. A program has three stages (src/vm/program.h): `setup` for what depends on
# the parameters alone, `rows` for what depends on a table's columns too, and `paths`.

# A program that computes the list `outputs` on each row of a table.
compile_rows <- function(outputs) {
  assemble(
    rows = without_custom_derivatives(outputs),
    sections = list(list()),
    emitted = character()
  )
}

# A program that carries states along paths. `sections` are named lists of the states' new values,
# all computed from the old ones. The first starts a path: states that it leaves out start at 0.
# `emitted` names the states that are the outputs, and `motions` counts the Brownian motions.
# `clock` names the state with the time of the next event, if there is one.
compile_paths <- function(sections, emitted, motions, clock = NULL) {
  sections <- lapply(sections, without_custom_derivatives)
  updates <- unlist(unname(sections), recursive = FALSE)
  live <- union(emitted, clock)
  repeat {
    read <- union(live, leaf_names(updates[names(updates) %in% live], "state"))
    if (length(read) == length(live)) {
      break
    }
    live <- read
  }
  sections <- lapply(sections, function(section) section[names(section) %in% live])
  sections[[1]][setdiff(live, names(sections[[1]]))] <- list(0)
  program <- assemble(list(), sections, emitted, inputs = c("key", seq_len(motions)))
  if (!is.null(clock)) {
    program$paths$clock <- as.integer(motions + match(clock, names(sections[[1]])))
  }
  program
}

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

assemble <- function(rows, sections, emitted, inputs = character()) {
  sections <- lapply(sections, fuse, 3L)
  for_paths <- operands_below(unlist(sections), 3L)
  timed <- at_level(for_paths, 2L)
  rows <- fuse(c(unname(rows), timed), 2L)
  for_rows <- c(for_paths, operands_below(rows, 2L))
  once <- unique(Filter(function(x) x$op != "parameter", at_level(for_rows, 1L)))
  setup <- fuse(once, 1L)
  literals <- unique(at_level(c(for_rows, operands_below(setup, 1L)), 0L))
  parameters <- leaf_names(c(for_rows, setup), "parameter")
  columns <- leaf_names(rows, "column")

  slots <- c(literals, leaves("parameter", parameters), once, timed)
  slots <- stats::setNames(-seq_along(slots), vapply(slots, key_of, ""))
  before <- length(literals) + length(parameters) + c(0, length(once))
  states <- names(sections[[1]])
  list(
    literals = as.double(unlist(literals)),
    parameters = parameters,
    columns = columns,
    table = numeric(4),
    externals = externals_behind(parameters),
    setup = emit_values(setup, list(), slots[seq_len(before[[1]])]),
    rows = emit_values(rows, leaves("column", columns), slots[seq_len(before[[2]])]),
    paths = emit_stage(sections, leaves("input", inputs), leaves("state", states), emitted, slots)
  )
}

emit_values <- function(values, inputs, slots) {
  names(values) <- sprintf("output %d", seq_along(values))
  emit_stage(list(values), inputs, leaves("state", names(values)), names(values), slots)
}

# Inputs and states keep their registers throughout. The rest are lent to intermediate values.
emit_stage <- function(sections, inputs, states, emitted, slots) {
  fixed <- c(inputs, states)
  places <- c(slots, stats::setNames(seq_along(fixed) - 1L, vapply(fixed, key_of, "")))
  homes <- stats::setNames(length(inputs) + seq_along(states) - 1L, names(states))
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
    outputs = unname(homes[emitted])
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
