# Comparisons that are decided somewhere other than where their formula is read.

# The conditions in `x` that read the time and no state.
time_conditions <- function(x) find_nodes(list(x), "less", 2)

# `x` as `view` sees it, but with the list of its `conditions` decided in the view `judge`.
see_judged <- function(view, x, conditions, judge) {
  if (length(conditions) == 0) {
    return(see(view, x))
  }
  blanks <- leaves("column", seq_along(conditions), "condition")
  open <- see(view, replace_nodes(x, conditions, blanks))
  replace_nodes(open, blanks, lapply(conditions, see, view = judge))
}

# The grid has a point wherever a condition on time changes, so the middle of a move decides such a
# condition for the whole move. At its ends rounding would.
move_middle <- function(before, move) view_from(before, time = node(before$time + 0.5 * move$h))

see_in_move <- function(view, x, before, move) {
  see_judged(view, x, time_conditions(x), move_middle(before, move))
}
