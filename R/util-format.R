# Numbers as text, for messages and printing.

format_values <- function(values, digits = 3) paste(names(values), "=", signif(values, digits))

format_count <- function(n) format(n, big.mark = ",", scientific = FALSE)

# One number to so many significant `digits`, with separators between its thousands.
format_figure <- function(x, digits) {
  if (!is.finite(x) || x == 0) {
    return(format(x))
  }
  is_plain <- abs(x) >= 1e-4 && abs(x) < 1e15
  text <- formatC(
    signif(x, digits),
    digits = digits,
    format = if (is_plain) "fg" else "g",
    big.mark = ",",
    flag = if (is_plain && digits < 7) "#" else ""
  )
  sub("[.]$", "", trimws(text))
}
