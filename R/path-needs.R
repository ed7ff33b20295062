# What a path asks of its grid in time.

# The times of `switches`, which every grid must have, and whether anything `varies_in_time` so
# freely that a coarse grid could step over it. No leaf of `along` may move a switch.
grid_needs <- function(path, along) {
  roots <- running_nodes(path)
  timed <- find_nodes(roots, levels = 2)
  moving <- intersect(
    leaf_names(along, "parameter"),
    leaf_names(Filter(function(x) x$op == "less", timed), "parameter")
  )
  if (length(moving) > 0) {
    abort_mcerror(
      c(
        "{.var {moving}} set{?s/} the time of a jump in a formula, and can't be differentiated.",
        i = "Give {.var {moving}} in {.arg fixed}, or use a smooth switch such as {.fn plogis}."
      ),
      "wrong_gradient"
    )
  }
  is_tame <- function(x) {
    x$op %in%
      c("column", "add", "mul", "div", "if_less") ||
      (x$op == "exp" && !is.null(affine_in(x$args[[1]], running_time())))
  }
  switches <- switching_times(roots)
  list(switches = switches[switches > 0], varies_in_time = !all(vapply(timed, is_tame, NA)))
}

# The times at which a coefficient or an integrand jumps, as with `ifelse(t < 1, a, b)`.
switching_times <- function(roots) {
  times <- lapply(find_nodes(roots, "less"), function(test) {
    form <- affine_in(node_sub(test$args[[1]], test$args[[2]]), running_time())
    if (!is.null(form) && !is_node(form$intercept) && !is_node(form$slope)) {
      -form$intercept / form$slope
    }
  })
  Filter(is.finite, as.double(unlist(times)))
}
