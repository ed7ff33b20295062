# Records for MLE-processes, and plain R twins of their sums.

cubic_model <- function() sde_model(~ -(x - theta)^3, ~1)

cubic_record <- function(n, seed = 1) euler_path(cubic_model(), c(theta = 1), 1, 0.05, n, seed)

# Exact steps of an Ornstein-Uhlenbeck process with kappa = 1, mu = 5 and sigma = 2.
ou_record <- function(n, dt, seed = 1) {
  noise <- withr::with_seed(seed, stats::rnorm(n, sd = 2 * sqrt(-expm1(-2 * dt) / 2)))
  5 + c(stats::filter(noise, exp(-dt), "recursive"))
}

# The cubic model's score and information over the steps `rows`.
cubic_score <- function(x, theta, rows) {
  y <- x[rows] - theta
  sum(3 * y^2 * (x[rows + 1] - x[rows] + y^3 * 0.05))
}

cubic_information <- function(x, theta, rows) sum(9 * (x[rows] - theta)^4) * 0.05

time_average <- function(values, dt) c(theta = mean(values))

# The distance from a process's last estimate to a fit's, in standard errors.
distance_to <- function(process, fit) max(abs(coef(process) - coef(fit)) / standard_errors(fit))
