# A functional is a list of families. A preset's formula calls its own arguments `.term$name`.

as_functional <- function(families) {
  structure(list(families = families, format = format_version), class = "mcerror_functional")
}

# The family for each case of the named list of vectors `arguments`, which `make(arguments, ...)`
# builds by passing the dots on to new_family().
make_family <- function(stem, arguments, make) {
  cases <- side_by_side(arguments[lengths(arguments) > 0])
  make(
    cases$values,
    stem = stem,
    labels = paste0(stem, cases$suffixes),
    rows = seq_along(cases$suffixes),
    varying = cases$varying
  )
}

new_functional <- function(stem, arguments, make) {
  as_functional(list(make_family(stem, arguments, make)))
}

# The families of a functional or a named list of them, with their terms numbered in order.
families_of <- function(functional) {
  if (inherits(functional, "mcerror_functional")) {
    return(current_functional(functional)$families)
  }
  if (
    !rlang::is_bare_list(functional) ||
      length(functional) == 0 ||
      !all(vapply(functional, inherits, NA, "mcerror_functional"))
  ) {
    abort_argument(
      functional,
      "functional",
      "a functional, such as expected_value(~ x, horizon = 1), or a named list of them"
    )
  }
  parts <- lapply(functional, families_of)
  counts <- vapply(parts, function(part) length(term_field(part, "rows")), 0L)
  check_term_count(sum(counts))
  place <- function(family, name, count, before) {
    family$rows <- family$rows + before
    if (nzchar(name)) {
      rename <- function(label) if (count == 1) name else paste0(name, ": ", label)
      family[c("stem", "labels")] <- lapply(family[c("stem", "labels")], rename)
    }
    family
  }
  before <- cumsum(counts) - counts
  placed <- Map(lapply, parts, list(place), rlang::names2(functional), counts, before)
  unlist(unname(placed), recursive = FALSE)
}

# A saved functional in today's format.
current_functional <- function(functional) {
  check_format(functional, "functional")
  if (functional$format == 1) as_functional(migrate_terms(functional$terms)) else functional
}

# Format 1 has a named list of single terms, whose labels hold what varies among them. A parameter
# then hid a variable of the same name, and it still does in these terms.
migrate_terms <- function(terms) {
  scope_of <- function(formula) {
    lapply(formula$numbers, function(numbers) list(numbers = numbers, is_own = FALSE))
  }
  migrate <- function(term, label, row) {
    parts <- migrate_label(label)
    is_ruin <- !is.null(term$barrier)
    new_family(
      term$kind,
      if (is_ruin) ruin_formula(quote(.term)) else term$expr,
      parts$stem,
      until = term$until$expr,
      labels = label,
      horizon = term$horizon,
      prob = term$prob,
      lower = term$range[[1]],
      upper = term$range[[2]],
      rows = row,
      numbers = if (is_ruin) list(barrier = term$barrier) else list(),
      measure = term$measure,
      varying = parts$varying,
      scope = list(expr = scope_of(term), until = scope_of(term$until))
    )
  }
  unname(Map(migrate, terms, names(terms), seq_along(terms)))
}

migrate_label <- function(label) {
  pattern <- ", ([[:alnum:]._]+) = (-?[0-9.]+(?:e[-+][0-9]+)?)(?=,|$)"
  found <- matrix(regmatches(label, gregexec(pattern, label, perl = TRUE))[[1]], 3)
  list(
    stem = gsub(pattern, "", label, perl = TRUE),
    varying = as.list(stats::setNames(as.numeric(found[3, ]), found[2, ]))
  )
}

ruin_formula <- function(whose) call("<", quote(minimum(x)), call("$", whose, quote(barrier)))
