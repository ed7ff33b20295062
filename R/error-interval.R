# Intervals for an answer's terms, as list(lower, upper).

wald_interval <- function(answer, level) {
  table <- answer$table
  half <- stats::qnorm((1 + level) / 2) * sqrt(table$stat_se^2 + table$mc_se^2)
  # Where all n paths agree, another outcome may still have a chance of about 3 / n.
  unseen <- ifelse(is.na(answer$unseen_in), 0, -expm1(log1p(-level) / answer$unseen_in))
  towards <- function(end) ifelse(is.finite(end), unseen * (end - table$estimate), 0)
  list(
    lower = table$estimate - half + towards(answer$range[1, ]),
    upper = table$estimate + half + towards(answer$range[2, ])
  )
}
