# A view is a path at one moment of a section. Formulas are written in leaves that stand for the
# running time, the states and the statistics' readings; see() ties them to a view.

# `values` holds what the section has changed so far. `lag` is the time whose part of an integral
# is still to be added. `stage` is "running", "stopped" or "ended". `readers` has, for each leaf's
# name, a function of the view that gives its value.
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

# A view like `view`, with new `values` for `names`.
view_from <- function(
  view,
  values = list(),
  names = base::names(values),
  time = view$time,
  lag = view$lag,
  stage = view$stage
) {
  changed <- view$values
  changed[names] <- values
  new_view(view$readers, time, lag, stage, changed)
}

stored_name <- function(name) paste0("=", name, recycle0 = TRUE)

stored <- function(view, name) view$values[[name]] %||% leaf("state", stored_name(name))

store <- function(view, values) view$values[names(values)] <- values

see <- function(view, x) {
  rewrite(list(x), function(old, args) {
    if (old$op == "state") {
      if (is.null(view$seen[[old$label]])) {
        value <- view$readers[[old$label]](view)
        view$seen[[old$label]] <- value
      }
      view$seen[[old$label]]
    } else if (old$op == "column") {
      view$time
    }
  })[[1]]
}

# The section that leaves a path as `view` has it.
as_section <- function(view) stats::setNames(view$values, stored_name(names(view$values)))

state_readers <- function(dynamics) {
  Map(
    function(state, floored) {
      function(view) {
        if (floored) node(pmax(stored(view, state), smallest_state)) else stored(view, state)
      }
    },
    names(dynamics$states),
    dynamics$floored
  )
}
