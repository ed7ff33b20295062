# Numbers as text, for messages and printing.

format_values <- function(values, digits = 3) paste(names(values), "=", signif(values, digits))

format_count <- function(n) format(n, big.mark = ",", scientific = FALSE)
