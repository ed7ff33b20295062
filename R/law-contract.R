# What every law provides, and the laws that are made from others.

# In each function `p` is a named list of the law's arguments. They and the results are numbers or
# nodes, unless said otherwise. The `x` and `u` of a discrete law are whole numbers.
#
#   lower         each argument's strict lower bound, which also gives their names and order
#   upper         NULL, or the upper bounds of some of them
#   whole         the argument, if any, that is a whole number, and so is not estimated
#   shapes        the arguments on which a table behind `quantile` depends
#   above         names, for an argument, another that it must exceed
#   support       (p) the two ends of the range
#   edges         the arguments that move those ends
#   threshold     the argument, if any, that is given and not estimated
#   open          whether the density may be undefined on the ends
#   flat          whether the density is constant, so that its edges alone decide a likelihood
#   normal        (p) the `mean` and `sd`, if the law is normal
#   log_density   (x, p) inside the range
#   log_tail      (x, p) log P(X > x), inside the range
#   quantile      (s, p) the value that is exceeded with probability s
#   reach         the log-odds as far as which quantiles can be trusted
#   atoms         (p) if the law is discrete: its `values` and their `probabilities`, for numbers
#   mean          (p) where it is finite
#   limited_mean  (u, p) E[min(X, u)], for any finite u. The formula given need hold only inside
#                 the range.
#   moments       (p) see finite_moments()
#   start         (x) rough estimates of the arguments from a sample, as numbers
new_law <- function(
  lower,
  support,
  log_density,
  log_tail,
  quantile,
  mean,
  limited_mean,
  moments,
  start,
  upper = NULL,
  whole = NULL,
  shapes = NULL,
  above = NULL,
  edges = NULL,
  threshold = NULL,
  open = FALSE,
  flat = FALSE,
  normal = NULL,
  reach = 600,
  atoms = NULL
) {
  law <- as.list(environment())
  takes <- function(count, ...) all(lengths(lapply(list(...), formals)) == count)
  stopifnot(
    is.double(lower) && !anyNA(lower) && rlang::is_dictionaryish(lower),
    c(names(upper), whole, shapes, names(above), above, edges, threshold) %in% names(lower),
    threshold %in% edges,
    rlang::is_bool(open) && rlang::is_bool(flat) && rlang::is_scalar_double(reach),
    takes(1, support, mean, moments, start, normal %||% identity, atoms %||% identity),
    takes(2, log_density, log_tail, quantile, limited_mean)
  )
  law$discrete <- !is.null(atoms)
  law$limited_mean <- function(u, p) {
    ends <- support(p)
    inside <- limited_mean(u, p)
    if (!is_number(ends[[2]], Inf)) {
      inside <- if_less(u, ends[[2]], inside, mean(p))
    }
    if_less(ends[[1]], u, inside, u)
  }
  law
}

# Where the moments end, on the `left` and on the `right`. On the right, `power` is the supremum of
# the k for which E[max(X, 0)^k] is finite, and `exponential` that of the s for which E[exp(s X)]
# is. On the left they are those of -X. The defaults describe a bounded side.
finite_moments <- function(
  power = Inf,
  exponential = Inf,
  left_power = Inf,
  left_exponential = Inf
) {
  list(
    power = list(left = left_power, right = power),
    exponential = list(left = left_exponential, right = exponential)
  )
}

# The order at which the absolute moments end, or NULL if it is known that they never do.
tail_index_of <- function(moments) {
  ending <- Filter(function(order) !is_number(order, Inf), moments$power)
  Reduce(formula_functions$pmin, ending)
}

# log P(X >= x), for any x.
log_at_least <- function(law, x, p) {
  if_less(law$support(p)[[1]], x, law$log_tail(node_sub(x, as.double(law$discrete)), p), 0)
}

# The law given that its value is at least `from`, a number. Its means are differences of the
# whole law's, so they lose as many digits as the probability of being kept has leading zeros.
truncated_law <- function(law, from) {
  if (law$discrete) {
    from <- ceiling(from)
  }
  log_kept <- function(p) log_at_least(law, from, p)
  # E[min(X, u) | X >= from], from E[min(X, u)].
  given_kept <- function(limited, p) {
    node(from + (limited - law$limited_mean(from, p)) * exp(-log_kept(p)))
  }
  new_law(
    lower = law$lower,
    upper = law$upper,
    whole = law$whole,
    shapes = law$shapes,
    above = law$above,
    support = function(p) {
      ends <- law$support(p)
      list(formula_functions$pmax(ends[[1]], from), ends[[2]])
    },
    edges = law$edges,
    threshold = law$threshold,
    open = law$open,
    flat = law$flat,
    log_density = function(x, p) node_sub(law$log_density(x, p), log_kept(p)),
    log_tail = function(x, p) node_sub(law$log_tail(x, p), log_kept(p)),
    quantile = function(s, p) law$quantile(node(s * exp(log_kept(p))), p),
    reach = law$reach,
    atoms = if (law$discrete) {
      function(p) {
        atoms <- law$atoms(p)
        kept <- atoms$values >= from
        list(values = atoms$values[kept], probabilities = proportions(atoms$probabilities[kept]))
      }
    },
    mean = function(p) given_kept(law$mean(p), p),
    limited_mean = function(u, p) given_kept(law$limited_mean(u, p), p),
    moments = function(p) {
      whole <- law$moments(p)
      finite_moments(whole$power$right, whole$exponential$right)
    },
    start = law$start
  )
}
