# Checks of arguments.

describe_value <- function(x) {
  if (is.atomic(x) && !is.object(x) && length(x) %in% 1:5) {
    return(deparse1(x))
  }
  if (is.null(x)) "NULL" else sprintf("a <%s> of length %d", class(x)[[1]], length(x))
}

abort_argument <- function(x, name, wanted) {
  abort_mcerror("{.arg {name}} must be {wanted}, not {describe_value(x)}.", "bad_argument")
}

# `x`, or its doubles if it is an integer64, whose raw bits base R would take for tiny numbers.
from_integer64 <- function(x) {
  if (!inherits(x, "integer64")) {
    return(x)
  }
  rlang::check_installed("bit64", "to read 64-bit integers.")
  # bit64 warns beyond 2^53, where a double still holds 15 digits.
  numbers <- suppressWarnings(bit64::as.double.integer64(x))
  attributes(numbers) <- attributes(unclass(x))
  if (inherits(x, "AsIs")) I(numbers) else numbers
}

# `above` and `below` are strict bounds, `from` and `to` inclusive ones. If the caller's variable
# `name` is an integer64, it becomes a double there, so that no checked argument keeps its raw bits.
check_numbers <- function(
  x,
  above = -Inf,
  below = Inf,
  from = -Inf,
  to = Inf,
  whole = FALSE,
  single = FALSE,
  null = FALSE,
  name = deparse1(substitute(x)),
  caller = parent.frame()
) {
  if (missing(x)) {
    abort_mcerror("{.arg {name}} is missing, with no default.", "bad_argument")
  }
  if (null && is.null(x)) {
    return(invisible())
  }
  if (inherits(x, "integer64")) {
    force(name)
    is_held <- name %in% names(caller) && identical(caller[[name]], x)
    x <- from_integer64(x)
    if (is_held) caller[[name]] <- x
  }
  fits <- is.numeric(x) &&
    length(x) >= 1 &&
    !(single && length(x) > 1) &&
    isTRUE(all(x > above & x < below & x >= from & x <= to & (!whole | x == round(x))))
  if (fits) {
    return(invisible())
  }
  bounds <- c(above = above, `at least` = from, below = below, `at most` = to)
  bounds <- bounds[is.finite(bounds)]
  kind <- if (whole) "whole number" else "finite number"
  wanted <- if (single) paste("a", kind) else paste0(kind, "s")
  limits <- paste(names(bounds), vapply(bounds, format, ""), collapse = " and ")
  abort_argument(x, name, trimws(paste(wanted, limits)))
}

check_number <- function(x, ..., name = deparse1(substitute(x))) {
  check_numbers(x, ..., single = TRUE, name = name, caller = parent.frame())
}

check_choice <- function(x, choices, name = deparse1(substitute(x))) {
  if (!rlang::is_string(x, choices)) {
    abort_argument(x, name, paste("one of", toString(dQuote(choices, FALSE))))
  }
}

check_flag <- function(x, name = deparse1(substitute(x))) {
  if (!rlang::is_bool(x)) abort_argument(x, name, "TRUE or FALSE")
}

check_class <- function(x, class, wanted, name = deparse1(substitute(x))) {
  if (!inherits(x, class)) abort_argument(x, name, wanted)
}

# Returns `x`, a named vector or list of numbers, as a named double vector with names in `known`.
as_named_numbers <- function(x, known, finite = TRUE, name = deparse1(substitute(x))) {
  force(name)
  if (length(x) == 0) {
    return(stats::setNames(numeric(), character()))
  }
  if (is.list(x) && all(lengths(x) == 1)) {
    x <- unlist(lapply(x, function(value) unname(from_integer64(value))))
  }
  x <- from_integer64(x)
  if (!is.numeric(x) || !rlang::is_named(x) || anyDuplicated(names(x))) {
    abort_argument(x, name, "a numeric vector with a different name for each value")
  }
  unknown <- setdiff(names(x), known)
  if (length(unknown) > 0) {
    abort_mcerror(
      c("{.arg {name}} has the unknown name{?s} {.val {unknown}}.", i = "Use {.val {known}}."),
      "unknown_name"
    )
  }
  bad <- names(x)[if (finite) !is.finite(x) else is.na(x)]
  if (length(bad) > 0) {
    abort_mcerror("{.arg {name}} needs a finite number for {.val {bad}}.", "bad_argument")
  }
  stats::setNames(as.double(x), names(x))
}

# The range beyond which a rate can only be a percent.
decimal_rates <- c(-0.2, 1)

# Returns `rate` as plain numbers. I() around it says that any size is meant.
check_rate <- function(rate, name = deparse1(substitute(rate))) {
  check_numbers(rate, name = name)
  numbers <- stats::setNames(as.double(from_integer64(rate)), names(rate))
  value <- numbers[numbers < decimal_rates[[1]] | numbers > decimal_rates[[2]]][1]
  if (!is.na(value) && !inherits(rate, "AsIs")) {
    abort_mcerror(
      c(
        "{.arg {name}} is {value}, which is {100 * value}%. Is it in percent?",
        i = "Rates are decimals, so write {.code {name} = {value / 100}}. If {100 * value}% is
             meant, write {.code {name} = I({value})}."
      ),
      "percent"
    )
  }
  invisible(numbers)
}

# For the constructors of contracts: stops unless each of the `fields` of `x` passes `test`. A
# failure is the package's own fault, not the user's.
check_fields <- function(x, contract, test, fields) {
  for (field in fields) {
    if (!test(x[[field]])) {
      abort_mcerror("Internal error: the {contract} has a bad {.field {field}}.", "internal")
    }
  }
}

or_null <- function(test) function(x) is.null(x) || test(x)
