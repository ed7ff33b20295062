# One question put to several fits, and their answers bound into one.

# `arguments` are the rest of those of mc_error().
mc_error_each <- function(several, at, arguments) {
  cases <- if (inherits(several, "mcerror_process")) {
    process_fits(several, at)
  } else if (is.null(at)) {
    listed_fits(several)
  } else {
    abort_mcerror(
      c("{.arg at} applies only to an MLE-process.", i = "Leave it out, or see {.fn mle_process}."),
      "bad_argument"
    )
  }
  arguments$seed <- as_seed(arguments$seed)
  answers <- lapply(cases$fits, function(fit) do.call(mc_error, c(list(fit), arguments)))
  bind_answers(answers, cases$columns)
}

listed_fits <- function(fits) {
  if (!rlang::is_bare_list(fits) || length(fits) == 0) {
    abort_argument(fits, "fit", "a fit, an MLE-process or a named list of fits")
  }
  if (!rlang::is_named(fits) || anyDuplicated(names(fits))) {
    abort_argument(fits, "fit", "a list with a different name for each fit")
  }
  for (name in names(fits)) {
    check_class(fits[[name]], "mcerror_fit", "a fit from fit_model() or as_fit()", name)
  }
  aic <- vapply(fits, stats::AIC, 0, USE.NAMES = FALSE)
  # Likelihoods can be compared only on the same data. A fit with no likelihood has none.
  fitted_to <- function(fit) {
    list(sort(fit$series$values), fit$nobs, sum(fit$series$censored), fit[["exposure"]])
  }
  if (length(unique(lapply(fits[!is.na(aic)], fitted_to))) > 1) {
    aic[] <- NA
  }
  list(fits = fits, columns = list(model = names(fits), aic = aic))
}

# A matrix for each of `parts`, one under another, with NA where a part lacks a column.
stack_by_name <- function(parts) {
  names <- unique(unlist(lapply(parts, colnames)))
  stacked <- do.call(
    rbind,
    lapply(parts, function(part) part[, match(names, colnames(part)), drop = FALSE])
  )
  `colnames<-`(stacked, names)
}

# How each field of an answer is bound. Any other is left in the `parts`.
field_binders <- list(
  list(fields = c("gradient", "gradient_se"), bind = stack_by_name),
  list(
    fields = c("vcov", "tolerance", "unseen_in", "measure", "start", "solver", "stems"),
    bind = unlist
  ),
  list(fields = "range", bind = function(parts) do.call(cbind, parts)),
  list(fields = c("paths", "steps"), bind = function(parts) max(unlist(parts))),
  list(
    fields = c("level", "interval", "model", "seed", "sampling", "scheme", "notes"),
    bind = function(parts) unique(unlist(parts))
  ),
  list(fields = "covariances", bind = function(parts) do.call(c, parts))
)

# An answer with a row for each term of each of `answers`. `columns` is a named list of vectors with
# a value for each answer, of which the first tells them apart.
bind_answers <- function(answers, columns) {
  answers <- unname(answers)
  tables <- lapply(answers, `[[`, "table")
  owner <- rep(seq_along(answers), vapply(tables, nrow, 0L))
  table <- list2DF(c(lapply(columns, `[`, owner), do.call(rbind, tables)))
  bound <- list(table = table, parts = answers, columns = columns)
  for (binder in field_binders) {
    for (field in binder$fields) {
      bound[field] <- list(binder$bind(lapply(answers, `[[`, field)))
    }
  }
  bound$varying <- gather_varying(answers, vapply(tables, nrow, 0L))
  bound$is_sampled <- unlist(lapply(answers, function(one) {
    one$is_sampled %||% logical(nrow(one$table))
  }))
  cases <- format(table[[1]], trim = TRUE, justify = "none")
  bound$labels <- make.unique(paste0(table$term, ", ", names(table)[[1]], " = ", cases), " #")
  rownames(bound$gradient) <- rownames(bound$gradient_se) <- bound$labels
  structure(bound, class = c("mcerror_answers", "mcerror_answer"))
}
