# Problems with known answers, among which every solver supports some.
known_problems <- function() {
  outcomes <- simulator_model(function(p, n) rnorm(n, p[["mu"]], p[["sigma"]]), c("mu", "sigma"))
  call <- function(maturity) {
    function(mu, sigma) black_scholes_price(100, c(90, 110), maturity, 0.03, sigma)
  }
  list(
    list(known_stock, european_option(c(90, 110), 1, 0.03), 100, exact = call(1)),
    list(known_stock, european_option(c(90, 110), 0, 0.03), 100, exact = function(...) c(10, 0)),
    list(known_motion, ruin_probability(1:2), 1, exact = function(mu, sigma) {
      passage_probability(1, 1:2, -mu, sigma)
    }),
    list(known_motion, value_at_risk(~x, 0.9, 1), 0, exact = function(mu, sigma) {
      qnorm(0.9, mu, sigma)
    }),
    list(
      as_fit(outcomes, c(mu = 1, sigma = 2)),
      expected_value(~ x^2),
      NULL,
      exact = function(mu, sigma) mu^2 + sigma^2
    )
  )
}

for (name in names(all_solvers())) {
  test_that(paste("the", name, "solver keeps the solver contract"), {
    solver <- all_solvers()[[name]]
    options <- default_options()
    supported <- 0
    for (case in known_problems()) {
      problem <- problem_for(case[[1]], case[[2]], case[[3]])
      is_at_start <- identical(problem$families[[1]]$horizon[1], 0)
      has_dynamics <- !is.null(model_kind(case[[1]]$model)$dynamics)
      # The chooser asks no other solver of those two.
      if (is_at_start != (name == "intrinsic") || has_dynamics == (name == "simulator")) {
        next
      }
      reason <- solver$supports(problem, options)
      if (!is.null(reason)) {
        expect_true(rlang::is_string(reason))
        next
      }
      supported <- supported + 1
      expect_gte(solver$cost(problem, options), 0)
      jobs <- solver$prepare(problem, options)
      expect_identical(
        sort(unlist(lapply(jobs, function(job) problem_rows(job$problem)))),
        problem_rows(problem)
      )
      # A job is prepared at the estimate, and evaluated elsewhere too.
      theta <- 1.1 * problem$theta
      exact <- function(shift) do.call(case$exact, as.list(theta + shift))
      for (job in jobs) {
        rows <- problem_rows(job$problem)
        found <- solver$evaluate(job, theta, default_goal(case[[1]], tolerance = 0.01))
        expect_named(found, names(formals(new_estimate)))
        expect_identical(found$failure, rep(NA_character_, length(rows)))
        expect_true(all(
          abs(found$value - exact(0)[rows]) <= 4 * found$mc_se + 2 * abs(found$bias) + 1e-9
        ))
        slope <- (exact(c(0, 1e-5)) - exact(c(0, -1e-5)))[rows] / 2e-5
        expect_true(all(
          abs(found$gradient[, 2] - slope) <= 4 * found$gradient_se[, 2] + 0.01 * abs(slope)
        ))
        bare <- solver$evaluate(
          job,
          theta,
          new_goal(character(), engine_settings(), tolerance = 0.01)
        )
        expect_identical(dim(bare$gradient), c(length(rows), 0L))
      }
    }
    expect_gt(supported, 0)
  })
}

test_that("a contract's constructor names the field that is wrong", {
  expect_error(
    new_solver("none", identity, 1, identity, identity),
    "cost",
    class = "mcerror_internal"
  )
  expect_error(new_stage("none", identity, NULL), "tune", class = "mcerror_internal")
  expect_error(new_estimate(1:2, matrix(0), 0, 0, list(paths = 0, steps = 0), list()), "gradient")
})

test_that("terms that a solver can't resolve pass to the next, unless it was named", {
  failing <- new_solver(
    "grid",
    supports = function(problem, options) NULL,
    cost = function(problem, options) 0,
    prepare = function(problem, options) list(new_job("grid", problem)),
    evaluate = function(job, theta, goal) {
      strikes <- job$problem$families[[1]]$numbers$strike
      new_estimate(
        black_scholes_price(100, strikes, 1, 0.03, theta[["sigma"]]) * (strikes != 100),
        matrix(0, length(strikes), length(goal$parameters)),
        bias = 0,
        tolerance = 0,
        cost = list(paths = 0, steps = 0),
        method = list(),
        failure = ifelse(strikes == 100, "it is at the money", NA)
      )
    }
  )
  rlang::local_bindings(
    solvers = c(all_solvers()[c("intrinsic", "monte_carlo")], list(grid = failing)),
    .env = the
  )
  ask <- function(...) {
    mcerror::mc_error(known_stock, european_option(c(90, 100, 110), 1, 0.03), 100, seed = 1, ...)
  }
  answer <- ask()
  expect_identical(answer$solver, c("grid", "monte_carlo", "grid"))
  expect_estimate(answer, black_scholes_price(100, c(90, 100, 110), 1, 0.03, 0.25))
  expect_error(ask(solver = "grid"), "at the money", class = "mcerror_solver")
  expect_error(ask(solver = "grid", paths = 4096), "paths", class = "mcerror_bad_argument")
  expect_identical(ask(paths = 4096)$solver, rep("monte_carlo", 3))
})
