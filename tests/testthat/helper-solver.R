# The tests are of Monte Carlo unless they name another solver, or "auto".
mc_error <- function(..., solver = "monte_carlo") mcerror::mc_error(..., solver = solver)
