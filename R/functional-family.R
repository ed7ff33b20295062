# A family is a set of terms that share their formulas and differ only in numbers, as the strikes of
# a smile do. It is compiled once, however many terms it has.

term_kinds <- c("value", "probability", "ruin", "bond", "quantile", "shortfall", "capital")

# The same for every term:
#   kind         one of `term_kinds`
#   expr, until  expressions. In them `.env$name` is the term's number of that name.
#   stem         the label, without what varies
# A value for each term, or NULL:
#   labels
#   horizon, prob
#   lower, upper  bounds on the term's value
#   rows          its place in the answer, once it has one
# Named lists with a value for each term:
#   numbers   those that the formulas read. Ruin and capital have a `barrier`.
#   measure   NULL as fitted. Else the discount `rate` and the `growth` of x, or a risk `premium`.
#   start     by state, once the term has a start. It is empty for a model's `initial`.
#   varying   the arguments that tell the terms apart, for plots
# A functional that has not met its model keeps what its formulas' bare names stand for in `scope`.
new_family <- function(
  kind,
  expr,
  stem,
  until = NULL,
  labels = stem,
  horizon = NULL,
  prob = NULL,
  lower = -Inf,
  upper = Inf,
  rows = NULL,
  numbers = list(),
  measure = NULL,
  start = list(),
  varying = list(),
  scope = NULL
) {
  family <- mget(names(formals()))
  check_fields(family, "family", function(x) rlang::is_string(x, term_kinds), "kind")
  pick_terms(family, seq_along(labels))
}

term_vectors <- c("labels", "horizon", "prob", "lower", "upper", "rows")
term_lists <- c("numbers", "measure", "start", "varying")

# The family with the terms `which`, in that order. A single value stands for every term.
pick_terms <- function(family, which) {
  pick <- function(values) if (length(values) == 1) rep(values, length(which)) else values[which]
  family[term_vectors] <- lapply(family[term_vectors], pick)
  given <- term_lists[lengths(family[term_lists]) > 0]
  family[given] <- lapply(family[given], lapply, pick)
  family
}

term_count <- function(family) length(family$labels)

# One of `term_vectors`, for all the terms of a list of families.
term_field <- function(families, field) unlist(lapply(families, `[[`, field), use.names = FALSE)

# For each term, the first that agrees with it in all of the list of `vectors`.
first_alike <- function(vectors, count) {
  group <- rep(1L, count)
  for (values in vectors) {
    pair <- complex(real = group, imaginary = match(values, values))
    group <- match(pair, pair)
  }
  group
}

# The family cut into those whose terms agree in all of the list of `vectors`.
split_family <- function(family, vectors) {
  group <- first_alike(vectors, term_count(family))
  if (all(group == 1)) {
    return(list(family))
  }
  lapply(unname(split(seq_along(group), group)), pick_terms, family = family)
}

# The families, with their terms' rows counting from 1 in the order that they have.
renumber <- function(families) {
  rows <- sort(term_field(families, "rows"))
  check_term_count(length(rows))
  lapply(families, function(family) replace(family, "rows", list(match(family$rows, rows))))
}

max_terms <- 2000L

check_term_count <- function(count) {
  if (count > max_terms) {
    abort_mcerror("A call may have {max_terms} terms, not {count}.", "too_large")
  }
}

# The named list of `vectors` as equally long `values`, those of them that are `varying`, and the
# `suffixes` that tell the cases apart, as in ", strike = 90".
side_by_side <- function(vectors) {
  sizes <- lengths(vectors)
  count <- max(sizes, 1)
  if (any(sizes != 1 & sizes != count)) {
    abort_mcerror(
      c(
        "{.arg {names(sizes)[sizes > 1]}} have different lengths: {sizes[sizes > 1]}.",
        i = "Vectors are taken side by side. For every combination, use {.fn expand.grid}."
      ),
      "bad_argument"
    )
  }
  check_term_count(count)
  values <- lapply(vectors, function(x) rep_len(as.double(x), count))
  varying <- values[sizes > 1]
  list(values = values, varying = varying, suffixes = label_suffixes(varying, count))
}

label_suffixes <- function(varying, count) {
  suffixes <- character(count)
  for (name in names(varying)) {
    x <- varying[[name]]
    suffixes <- paste0(suffixes, ", ", name, " = ", ifelse(abs(x) < 1e7, signif(x, 7), round(x)))
  }
  suffixes
}

# Each term of the family once for each of the `cases` from side_by_side(), whose values join the
# list `field`. The new terms' rows are fractions until they are renumbered.
cross_terms <- function(family, cases, field, values = cases$values) {
  count <- length(cases$suffixes)
  if (count > 1) {
    check_term_count(count * term_count(family))
    family <- pick_terms(family, rep(seq_len(term_count(family)), each = count))
    family$labels <- paste0(family$labels, cases$suffixes)
    family$rows <- family$rows + (seq_len(count) - 1) / count
    family$varying[names(cases$varying)] <- lapply(cases$varying, rep_len, term_count(family))
  }
  family[[field]] <- c(family[[field]], lapply(values, rep_len, term_count(family)))
  family
}

# The graph of one of a family's formulas. `known` has the value of each bare name, `numbers` that
# of each of the family's, and `along_path(name, inner, times)` that of a call such as maximum(),
# where `inner` is the graph of its first argument.
parse_term <- function(expr, known, numbers, along_path) {
  parse <- function(expr) parse_expr(expr, known, special)
  special <- function(call) {
    name <- as.character(call[[1]])
    if (name == "$") {
      numbers[[as.character(call[[3]])]]
    } else {
      along_path(name, parse(call[[2]]), if (length(call) == 3) call[[3]])
    }
  }
  parse(expr)
}

check_condition <- function(family, value) {
  if (family$kind == "probability" && !is_binary(value)) {
    abort_mcerror(
      c(
        "{.fn probability} needs a condition, such as {.code x > 1}, not
         {.code {deparse1(family$expr)}}.",
        i = "For a mean, use {.fn expected_value}."
      ),
      "bad_formula"
    )
  }
}
