# What fitted objects record: our own, and those of other packages. Checked against fitdistrplus
# 1.2-6, MASS 7.3-66, yuima 1.15.34, fGarch 4052.93, evd 2.3-7.1 and evir 1.7-4.

# For each law, our arguments in terms of the others that R and actuar accept in their place.
other_arguments <- list(
  gamma = list(ours = "rate", theirs = "scale", formula = quote(1 / scale)),
  burr = list(ours = "scale", theirs = "rate", formula = quote(1 / rate)),
  invgauss = list(ours = "shape", theirs = "dispersion", formula = quote(1 / dispersion)),
  nbinom = list(ours = "mu", theirs = "prob", formula = quote(size * (1 - prob) / prob))
)

is_fitted_object <- function(x) isS4(x) || (is.object(x) && is.list(x) && !is.data.frame(x))

# All is under the object's own names.
#   coef         the estimates
#   covariances  a named list, as in a fit. An entry is NULL if the object has lost it.
#   robust       as in a fit, and so are `clusters`
#   fixed        the arguments that were held
#   defaults     values for parameters that the object did not have as arguments
#   aliases      our names for its own
#   laws         each law's `name`, the `parameters` in it, and its `arguments` under our names
#   diffusion    for one state, its `state` and the `expr` of its diffusion coefficient
#   truncation   the least value that was fitted
#   has_claims   whether `lambda` counts the claims at or above `truncation`
#   loglik       the log-likelihood at the estimate
#   likelihood   the function of all its arguments that the estimate maximises, if it holds its data
#   sample       the data, if they are a plain sample from the law
#   count        the size of such a sample, if the estimate maximises its likelihood
#   is_suspect   whether the covariance is known to go wrong in such a fit
new_estimates <- function(
  coef,
  covariance = NULL,
  covariances = list(given = covariance),
  robust = NULL,
  clusters = NULL,
  fixed = NULL,
  defaults = NULL,
  aliases = character(),
  laws = list(),
  diffusion = NULL,
  truncation = NULL,
  has_claims = FALSE,
  loglik = NULL,
  likelihood = NULL,
  sample = NULL,
  count = NULL,
  is_suspect = FALSE
) {
  mget(setdiff(names(formals()), "covariance"))
}

read_estimates <- function(object) {
  # evd's fits are also of the class "gev", so it comes before evir.
  readers <- list(
    mcerror_fit = own_estimates,
    mcerror_process = process_estimates,
    fitdist = fitdistrplus_estimates,
    fitdistcens = fitdistrplus_estimates,
    fitdistr = mass_estimates,
    fGARCH = fgarch_estimates,
    yuima.qmle = yuima_estimates,
    yuima.CP.qmle = yuima_estimates,
    mle = stats4_estimates,
    evd = evd_estimates,
    gpd = evir_estimates,
    gev = evir_estimates,
    potd = evir_estimates
  )
  class <- Find(function(class) inherits(object, class), names(readers))
  found <- if (is.null(class)) generic_estimates(object) else readers[[class]](object)
  if (
    !is.numeric(found$coef) || !rlang::is_named2(found$coef) || anyDuplicated(names(found$coef))
  ) {
    abort_argument(object, "coef", "a named vector, or a fitted object with a coef() method")
  }
  found
}

generic_estimates <- function(object) {
  extract <- function(s3, s4) {
    tryCatch(suppressWarnings(if (isS4(object)) s4(object) else s3(object)), error = function(e) {
      NULL
    })
  }
  values <- extract(stats::coef, stats4::coef)
  covariance <- extract(stats::vcov, stats4::vcov)
  covariance <- if (!is.null(dim(covariance))) as.matrix(covariance)
  # S4 fits in the manner of stats4 list the fixed arguments among their coefficients.
  estimated <- rownames(covariance) %||% colnames(covariance)
  held <- isS4(object) &
    all(estimated %in% names(values)) &
    !names(values) %in% (estimated %||% names(values))
  new_estimates(
    if (any(held)) values[!held] else values,
    covariance,
    fixed = if (any(held)) values[held]
  )
}

laws_of <- function(model) {
  Filter(Negate(is.null), c(list(model$law), lapply(model$jumps, `[[`, "law")))
}

# Those of the law's arguments that the named vector `values` settles.
arguments_at <- function(law, values) {
  settled <- Filter(function(arg) all(names_in(list(arg)) %in% names(values)), law$args)
  unlist(with_graph(lapply(settled, parse_expr, as.list(values))))
}

diffusion_of <- function(model) {
  if (length(model$diffusion) == 1) list(state = model$states, expr = model$diffusion[[1]])
}

own_estimates <- function(fit) {
  fit <- current_fit(fit)
  describe <- function(law) {
    arguments <- arguments_at(law, c(fit$coef, fit$fixed))
    list(name = law$name, parameters = names_in(law$args), arguments = arguments)
  }
  new_estimates(
    fit$coef,
    covariances = fit$covariances,
    robust = fit$robust,
    clusters = fit$clusters,
    fixed = fit$fixed,
    laws = lapply(laws_of(fit$model), describe),
    diffusion = diffusion_of(fit$model),
    truncation = fit$truncation,
    has_claims = model_kind(fit$model)$has_claims
  )
}

process_estimates <- function(process) {
  check_format(process, "MLE-process")
  covariances <- list(given = stats::vcov(process))
  own_estimates(new_fit(process$model, stats::coef(process), process$fixed, covariances))
}

# The `laws` of an outside fit of the law `name`, with the arguments `values`.
outside_law <- function(name, values, aliases = character()) {
  parameters <- names(values)
  names(values) <- ifelse(parameters %in% names(aliases), aliases[parameters], parameters)
  change <- other_arguments[[name]]
  if (!is.null(change) && all(all.vars(change$formula) %in% names(values))) {
    values[[change$ours]] <- eval(change$formula, as.list(values), baseenv())
  }
  list(list(name = name, parameters = union(parameters, names(values)), arguments = values))
}

# With `keepdata = FALSE` it holds only some of the rows. With bounds, version 1.2 takes its Hessian
# at the starting values.
fitdistrplus_estimates <- function(object) {
  fixed <- unlist(lapply(object[["fix.arg"]], unname))
  data <- object[["censdata"]] %||% object[["data"]]
  is_mle <- (object[["method"]] %||% "mle") == "mle"
  is_plain <- is.null(object[["censdata"]]) && is.null(object$weights)
  is_whole <- NROW(data) == (object[["n"]] %||% NROW(data))
  new_estimates(
    object$estimate,
    object$vcov,
    fixed = fixed,
    laws = outside_law(object$distname, c(object$estimate, fixed)),
    loglik = object$loglik,
    likelihood = if (is_mle && is_whole) named_likelihood(object$distname, data, object$weights),
    sample = if (is_plain && is_whole) data,
    count = if (is_mle && is_plain) object$n,
    is_suspect = any(c("lower", "upper") %in% names(object$dots)) || defeats_optim(object)
  )
}

# The log-likelihood of values, or of a data frame of intervals whose open ends are NA. It finds the
# law's functions by name, as fitdistrplus does.
named_likelihood <- function(name, data, weights) {
  ends <- if (is.data.frame(data)) data else list(left = data, right = data)
  exact <- (ends$left == ends$right) %in% TRUE
  function(values) {
    law <- function(prefix, x) {
      do.call(paste0(prefix, name), c(list(x), as.list(values)), envir = globalenv())
    }
    below <- function(x, open) replace(rep(open, length(x)), !is.na(x), law("p", x[!is.na(x)]))
    terms <- replace(numeric(length(exact)), exact, law("d", ends$left[exact]))
    if (!all(exact)) {
      terms[!exact] <- below(ends$right[!exact], 1) - below(ends$left[!exact], 0)
    }
    sum((weights %||% 1) * log(terms))
  }
}

# optim() takes its Hessian by steps of 0.001. They are too wide for an estimate below 0.05, and are
# lost in rounding once a standard error passes about 100.
defeats_optim <- function(object) !isTRUE(all(abs(object$estimate) > 0.05 & object$sd < 100))

mass_estimates <- function(object) {
  new_estimates(object$estimate, object$vcov, count = object$n, is_suspect = defeats_optim(object))
}

# `coef` has what was estimated, and `fullcoef` what was fixed as well.
stats4_estimates <- function(object) {
  full <- object@fullcoef
  coef <- object@coef
  # Brent's method loses the name of its one estimate.
  names(coef) <- names(coef) %||% names(full)[match(coef, full)]
  new_estimates(
    coef,
    object@vcov,
    fixed = full[!names(full) %in% names(coef)],
    loglik = -object@min,
    likelihood = function(values) -do.call(object@minuslogl, as.list(values))
  )
}

# Its `minuslogl` is a function of the package, with no data.
yuima_estimates <- function(object) {
  found <- stats4_estimates(object)
  found["likelihood"] <- list(NULL)
  model <- object@model
  if (length(model@state.variable) == 1 && identical(lengths(model@diffusion), 1L)) {
    found$diffusion <- list(state = model@state.variable, expr = model@diffusion[[1]][[1]])
  }
  found
}

fgarch_estimates <- function(object) {
  fit <- object@fit
  held <- fit$params$params[!names(fit$params$params) %in% names(fit$coef)]
  new_estimates(fit$coef, fit$cvar, defaults = held, laws = outside_law("GARCH", fit$coef))
}

# The log-likelihood of the generalised extreme value law, or with a `threshold` of the generalised
# Pareto law (Coles, 2001, An Introduction to Statistical Modeling of Extreme Values, 3.7 and 4.10).
extremes_likelihood <- function(x, threshold, aliases = character()) {
  function(values) {
    names(values) <- ifelse(
      names(values) %in% names(aliases),
      aliases[names(values)],
      names(values)
    )
    z <- (x - (threshold %||% values[["loc"]])) / values[["scale"]]
    shape <- values[["shape"]]
    y <- if (shape == 0) z else log1p(shape * z) / shape
    -sum(log(values[["scale"]]) + (1 + shape) * y + if (is.null(threshold)) exp(-y) else 0)
  }
}

# A point process, or a law with a trend, has the same names for other things.
evd_estimates <- function(object) {
  values <- c(object$estimate, object[["fixed"]])
  law <- if (inherits(object, "pot")) {
    if ("loc" %in% names(values)) "point process" else "gpd"
  } else if (inherits(object, "gev")) {
    if (is.null(object$nsloc)) "gev" else "gev with a trend"
  } else {
    class(object)[[1]]
  }
  threshold <- if (law == "gpd") unname(object$threshold)
  x <- object[["exceedances"]] %||% object$data
  new_estimates(
    object$estimate,
    object$var.cov,
    fixed = object[["fixed"]],
    defaults = c(loc = threshold),
    laws = outside_law(law, values),
    truncation = threshold,
    loglik = -object$deviance / 2,
    likelihood = if (law %in% c("gpd", "gev")) extremes_likelihood(x[!is.na(x)], threshold)
  )
}

# pot() lists `beta`, which follows from its three estimates, after them.
evir_estimates <- function(object) {
  aliases <- c(xi = "shape", beta = "scale", sigma = "scale", mu = "loc")
  law <- if (inherits(object, "potd")) "point process" else class(object)[[1]]
  coef <- object$par.ests[names(object$par.ses)]
  fixed <- if (!"xi" %in% names(coef)) c(xi = 0)
  threshold <- if (law == "gpd") unname(object$threshold)
  has_maximum <- law != "point process" && !identical(object[["method"]], "pwm")
  new_estimates(
    coef,
    object$varcov,
    fixed = fixed,
    defaults = c(loc = threshold),
    aliases = aliases,
    laws = outside_law(law, c(coef, fixed), aliases),
    truncation = threshold,
    loglik = -object$nllh.final,
    likelihood = if (has_maximum) extremes_likelihood(as.numeric(object$data), threshold, aliases)
  )
}
