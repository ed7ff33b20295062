# A view is a path at one moment of a section. Formulas are written in leaves that stand for the
# running time, the states and the path statistics; see() ties them to a view. What a path carries
# from one section to the next is in registers, which are leaves too.

# A positive state is read as no less than this, so that its logarithm and powers are finite.
smallest_state <- 1e-100

# The time since the start of a path, before it is tied to a grid.
running_time <- function() leaf("column", 1L, "time")

register <- function(field, label = 1L) leaf("state", label, field)

# A list that gives each of the list of `registers` its value in the list `values`.
updates <- function(registers, values) stats::setNames(values, keys_of(registers))

update_of <- function(register, value) stats::setNames(list(value), register$key)

# The updates for the named list of the model's `states`.
state_updates <- function(states) updates(leaves("state", names(states), "stored"), states)

# `values` holds the updates that the section has made so far. `lag` is the time whose part of an
# integral is still to be added. `stage` is "running", "stopped" or "ended". `readers` has, by the
# key of each formula leaf, a function of the view that gives its value.
new_view <- function(readers, time, lag = 0, stage = "running", values = list()) {
  list2env(list(
    readers = readers,
    time = time,
    lag = lag,
    stage = stage,
    values = values,
    seen = list()
  ))
}

# A view like `view`, with further `updates`.
view_from <- function(
  view,
  updates = list(),
  time = view$time,
  lag = view$lag,
  stage = view$stage
) {
  values <- view$values
  values[names(updates)] <- updates
  new_view(view$readers, time, lag, stage, values)
}

carried <- function(view, register) view$values[[register$key]] %||% register

# A model's state, in the coordinate that is simulated.
stored <- function(view, state) carried(view, register("stored", state))

store <- function(view, updates) view$values[names(updates)] <- updates

set_register <- function(view, register, value) store(view, update_of(register, value))

add_to <- function(view, register, amount) {
  set_register(view, register, node_add(carried(view, register), amount))
}

see <- function(view, x) {
  if (level_of(x) < 2) {
    return(x)
  }
  states <- find_nodes(list(x), "state")
  read <- function(state) {
    if (is.null(view$seen[[state$key]])) {
      value <- view$readers[[state$key]](view)
      view$seen[[state$key]] <- value
    }
    view$seen[[state$key]]
  }
  replace_nodes(x, c(states, running_time()), c(lapply(states, read), view$time))
}

state_readers <- function(dynamics) {
  reader <- function(state, floored) {
    floor <- if (dynamics$absorbed[[state]]) 0 else smallest_state
    function(view) if (floored) node(pmax(stored(view, state), floor)) else stored(view, state)
  }
  updates(dynamics$states, Map(reader, names(dynamics$states), dynamics$floored))
}

# The path at the start of a step, with no event in it so far.
step_view <- function(path) {
  new_view(path$readers, leaf("column", "from"), node_mul(0.5, leaf("column", "earlier_h")))
}

# The path at one of the grid's times.
date_view <- function(path, stage = "running") {
  new_view(path$readers, leaf("column", "to"), node_mul(0.5, leaf("column", "h")), stage)
}
