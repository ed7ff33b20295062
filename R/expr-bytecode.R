# From graph to bytecode. See src/expr/bytecode.h.

# A program that computes the list `outputs` on each row of a table.
compile_rows <- function(outputs) finish_program(cpp_compile_rows(outputs))

# A program that carries states along paths. `sections` are lists of the states' new values, all
# computed from the old ones, and named by the keys of the states' leaves. The first starts a path:
# states that it leaves out start at 0. `outputs` has, for each section, a list of the states that
# are taken each time it has run. `motions` counts the Brownian motions, and `clock` is the state
# with the time of the next event, if there is one.
compile_paths <- function(sections, outputs, motions, clock = NULL) {
  inputs <- c(list(key_leaf()), motion_leaves(motions))
  finish_program(cpp_compile_paths(sections, outputs, inputs, clock))
}

finish_program <- function(program) {
  registers <- max(program$setup$registers, program$rows$registers, program$paths$registers)
  if (registers > the$engine$max_registers) {
    abort_mcerror(
      c("The calculation needs {registers} registers.", i = "Ask for fewer terms."),
      "too_large"
    )
  }
  program$externals <- externals_behind(program$fields$parameter[["external"]])
  program
}

# A path's inputs: the key of its own random numbers, and each Brownian motion's increment.
key_leaf <- function() leaf("input", 1L, "key")

motion_leaves <- function(count) leaves("input", seq_len(count), "motion")

# Compiling takes longer than many runs, so recent programs are kept. `key` must hold all that
# `code` depends on.
remember <- function(key, code) cached("compiled", key, with_graph(code))
