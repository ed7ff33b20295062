# From a column to numbers.

missing_marks <- c("", ".", "na", "n/a", "#n/a", "nan", "null")

is_text <- function(column) is.character(column) || is.factor(column)

# Bytes that are not valid text are spelled out, so that a message can show them.
as_utf8 <- function(text) iconv(enc2utf8(as.character(text)), "UTF-8", "UTF-8", sub = "byte")

# Trimmed text, with NA for what is missing.
as_text <- function(column) {
  text <- trimws(as_utf8(column), whitespace = "[\\h\\v]")
  short <- which(nchar(text, "bytes") <= max(nchar(missing_marks)))
  replace(text, short[tolower(text[short]) %in% missing_marks], NA)
}

# Finite doubles, with NA for what is missing.
as_numbers <- function(column, label) {
  column <- if (is_text(column)) text_to_numbers(as_text(column), label) else from_integer64(column)
  if (NCOL(column) > 1 || !(is.numeric(column) || all(is.na(column)))) {
    refuse_type(column, label, "numbers")
  }
  column <- as.double(column)
  refuse_rows(column, is.infinite(column), label, "finite", "Correct it, or set it to NA.")
  column
}

# TRUE and FALSE, as such or as text, become 1 and 0.
as_flags <- function(column) {
  if (is_text(column)) {
    text <- as_text(column)
    flags <- as.logical(text)
    return(ifelse(is.na(flags), text, as.character(as.integer(flags))))
  }
  if (is.logical(column)) column + 0 else column
}

# The numbers in `text` if the first of the two `marks` is the decimal one. The other, a space or an
# apostrophe may separate thousands, or the lakhs and crores of India.
parse_numbers <- function(text, marks) {
  separator <- paste0("[", marks[[2]], "'\\h]")
  whole <- sprintf(
    "^[+-]?[1-9]\\d{0,2}(%1$s\\d{2,3})*%1$s\\d{3}([%2$s]\\d*)?$",
    separator,
    marks[[1]]
  )
  grouped <- grepl(whole, text, perl = TRUE)
  text[grouped] <- gsub(separator, "", text[grouped], perl = TRUE)
  suppressWarnings(as.numeric(chartr(paste(marks, collapse = ""), ".,", text)))
}

# A column is read in whichever of the two conventions reads all of it. If both do, points are
# decimal ones, unless they only ever close a group of three, as in "950" and "2.000".
text_to_numbers <- function(text, label) {
  plain <- without_currency(sub("\u2212", "-", text, fixed = TRUE))
  readings <- lapply(list(c(".", ","), c(",", ".")), parse_numbers, text = plain)
  failures <- vapply(readings, function(numbers) sum(is.na(numbers) & !is.na(text)), 0L)
  if (all(failures == 0)) {
    has_whole <- any(readings[[1]] == readings[[2]] & readings[[1]] != 0, na.rm = TRUE)
    row <- grep(if (has_whole) ",|[.]\\d\\d0$" else ",", text)[1]
    if (!is.na(row)) refuse_marks(text, row, label)
  }
  numbers <- readings[[which.min(failures)]]
  refuse_rows(
    text,
    is.na(numbers) & !is.na(text),
    label,
    "a number",
    paste(
      "Correct it, or write a missing value as NA. Remove a unit as in",
      replacement_code(label, 'sub("%", "", @)')
    )
  )
  numbers
}

# Amounts in several currencies keep their signs, and are refused.
without_currency <- function(text) {
  signs <- unique(regmatches(text, regexpr("\\p{Sc}", text, perl = TRUE)))
  if (length(signs) == 1) trimws(sub(signs, "", text, fixed = TRUE), whitespace = "\\h") else text
}

# The R code that reads a column with each decimal mark.
decimal_readings <- c(
  point = 'as.numeric(gsub("[^0-9.-]", "", @))',
  comma = 'as.numeric(chartr(",", ".", gsub("[^0-9,-]", "", @)))'
)

refuse_marks <- function(text, row, label) {
  abort_mcerror(
    c(
      "{.var {label}} holds {.val {text[[row]]}} in row {row}, and nothing shows whether the comma
       or the point marks its decimals.",
      i = "For the point: {.code {replacement_code(label, decimal_readings[['point']])}}",
      i = "For the comma: {.code {replacement_code(label, decimal_readings[['comma']])}}"
    ),
    "bad_data"
  )
}

# The line of R that replaces the column `label` by `code`, in which @ stands for it. A bare vector
# is labelled by its argument, in I() if a column may well have that name.
replacement_code <- function(label, code) {
  is_bare <- label %in% c("data", "at") || inherits(label, "AsIs")
  column <- if (is_bare) label else deparse1(call("$", quote(data), as.name(label)))
  paste(column, "<-", gsub("@", column, code, fixed = TRUE))
}
