# Estimates from the fitted objects of other packages.

# For each law, our arguments in terms of the others that R and actuar accept in their place.
other_arguments <- list(
  gamma = list(ours = "rate", theirs = "scale", formula = quote(1 / scale)),
  burr = list(ours = "scale", theirs = "rate", formula = quote(1 / rate)),
  invgauss = list(ours = "shape", theirs = "dispersion", formula = quote(1 / dispersion)),
  nbinom = list(ours = "mu", theirs = "prob", formula = quote(size * (1 - prob) / prob))
)

is_fitted_object <- function(x) isS4(x) || (is.object(x) && is.list(x) && !is.data.frame(x))

# The `coef`, `vcov` and `fixed` of `object`, in the model's parameters. The user's `vcov` replaces
# the object's, and the user's `fixed` adds to it.
read_fitted_object <- function(object, model, vcov, fixed) {
  fixed <- as_named_numbers(fixed, c(model$parameters, vapply(other_arguments, `[[`, "", "theirs")))
  extract <- function(s3, s4) {
    tryCatch(suppressWarnings(if (isS4(object)) s4(object) else s3(object)), error = function(e) {
      NULL
    })
  }
  values <- extract(stats::coef, stats4::coef)
  if (!is.numeric(values) || !rlang::is_named(values)) {
    abort_argument(object, "coef", "a named vector, or a fitted object with a coef() method")
  }
  vcov <- vcov %||% extract(stats::vcov, stats4::vcov)
  if (!is.matrix(vcov)) {
    abort_mcerror(
      c(
        "The fitted object has no covariance.",
        i = "Fit it by maximum likelihood, or give {.arg vcov}. To take its parameters as known,
             pass {.code coef(object)}."
      ),
      "no_covariance"
    )
  }
  if (is.null(dimnames(vcov)) && all(dim(vcov) == length(values))) {
    dimnames(vcov) <- list(names(values), names(values))
  }
  if (inherits(object, c("fitdist", "fitdistcens"))) {
    check_same_law(object$distname, model$law)
  }
  held <- held_arguments(object, values, rownames(vcov))
  values <- values[!names(values) %in% names(held)]
  both <- intersect(names(held), names(fixed))
  check_apart(held[both][held[both] != fixed[both]], fixed, "coef")
  fixed <- c(held, fixed[!names(fixed) %in% both])
  in_our_arguments(
    list(coef = values, vcov = read_covariance(vcov, names(values)), fixed = fixed),
    model
  )
}

# The arguments that `object` did not estimate. stats4 and yuima list them among its `values`.
held_arguments <- function(object, values, estimated) {
  if (isS4(object)) {
    values[!names(values) %in% estimated]
  } else if (inherits(object, "mcerror_fit")) {
    object$fixed
  } else {
    unlist(lapply(object[["fix.arg"]], unname))
  }
}

# Many laws have a shape and a scale, so names alone would let one pass for another.
check_same_law <- function(name, law) {
  if (length(law$implicit) > 0 && name != law$name) {
    abort_mcerror(
      c(
        "{.arg coef} is a fit of the {.val {name}} law, but the model's is {.val {law$name}}.",
        i = "If they are the same law, pass {.code coef(object)} and {.code vcov(object)}."
      ),
      "bad_argument"
    )
  }
}

# The covariance is carried over by the delta method.
in_our_arguments <- function(found, model) {
  change <- if (length(model$law$implicit) > 0) other_arguments[[model$law$name]]
  values <- c(found$coef, found$fixed)
  inputs <- all.vars(change$formula)
  if (is.null(change) || !all(inputs %in% names(values)) || change$ours %in% names(values)) {
    return(found)
  }
  value <- eval(stats::deriv(change$formula, inputs), as.list(values[inputs]), baseenv())
  free <- names(found$coef)
  moving <- intersect(inputs, free)
  kept <- setdiff(free, change$theirs)
  found$fixed <- found$fixed[names(found$fixed) != change$theirs]
  if (length(moving) == 0) {
    found$fixed[[change$ours]] <- value[[1]]
    return(found)
  }
  jacobian <- matrix(0, length(kept) + 1, length(free), dimnames = list(c(kept, change$ours), free))
  jacobian[cbind(kept, kept)] <- 1
  jacobian[change$ours, moving] <- attr(value, "gradient")[, moving]
  found$coef <- c(found$coef[kept], stats::setNames(value[[1]], change$ours))
  found$vcov <- delta_covariance(jacobian, found$vcov)
  found
}
