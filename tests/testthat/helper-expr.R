# Random formulas in the columns x and y and the parameters a and b.

# Each keeps its arguments inside its domain, and its value moderate.
formula_shapes <- expression(
  u + v,
  u - v,
  u * v,
  -u,
  u / (1 + v^2),
  (u + v) * u,
  u * v + v * u,
  u - u + v,
  u^2,
  u^3,
  (1 + u^2)^tanh(v),
  (2 + sin(u))^-1.5,
  sqrt(1 + u^2),
  exp(tanh(u)) * exp(cos(v)),
  log(exp(sin(u))),
  log(2 + cos(u)),
  log1p(u^2),
  expm1(sin(u)),
  log(1 + u^2, 10),
  abs(u),
  sqrt(u^2),
  pmax(u, v),
  pmin(u, v, 0.3),
  plogis(u),
  plogis(u, v, 2, lower.tail = FALSE),
  pnorm(u),
  pnorm(u, v, 1.5),
  dnorm(u, v, 1 + v^2),
  dnorm(u, log = TRUE),
  gamma(2 + sin(u)),
  lgamma(1.5 + u^2),
  ifelse(x > 0.1, u, v),
  ifelse(y <= a | !(x < b), u, v),
  (x < y & a >= y) * u + v
)

random_formula <- function(depth) {
  if (depth == 0 || runif(1) < 0.1) {
    return(sample(expression(x, y, x, y, a, b, a, b, 0, 1, 2, -0.7, pi), 1)[[1]])
  }
  parts <- list(u = random_formula(depth - 1), v = random_formula(depth - 1))
  do.call(substitute, list(sample(formula_shapes, 1)[[1]], parts))
}
