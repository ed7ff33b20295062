# Draws problems from a grammar of models and functionals, and checks what must hold of them with no
# known answer. bench/generative.R runs it at length.

pick_one <- function(choices) choices[[sample.int(length(choices), 1)]]


fill_in <- function(expr, values) do.call(substitute, list(expr, values))

as_sided <- function(...) eval(as.call(c(quote(`~`), list(...))), baseenv())

# A law of positive sizes, whose mean is near 1.
draw_law <- function() {
  pick_one(list(
    list(law = quote(exp(p1)), theta = c(p1 = log_uniform(0.7, 1.5))),
    list(law = quote(gamma(p1, p2)), theta = c(p1 = 1, p2 = 1) * log_uniform(0.6, 4)),
    list(law = quote(lnorm(p1, p2)), theta = c(p1 = -0.3, p2 = log_uniform(0.3, 1.2))),
    list(law = quote(weibull(p1, p2)), theta = c(p1 = log_uniform(0.8, 3), p2 = 1.1)),
    list(law = quote(pareto(p1, p2)), theta = c(p1 = 1, p2 = 0.7) * log_uniform(3, 6)),
    list(law = quote(unif(0.2, p1)), theta = c(p1 = log_uniform(1.2, 2.5)))
  ))
}

# Each gives a model's formulas, its parameters and start, and about where its `state` ends by time
# 1: the `centre` and the `width`.
model_grammar <- list(
  brownian = function() {
    theta <- c(m = stats::runif(1, -0.5, 0.5), s = log_uniform(0.3, 2))
    list(
      drift = alist(x = m),
      diffusion = alist(x = s),
      theta = theta,
      x0 = c(x = 0),
      centre = theta[["m"]],
      width = theta[["s"]]
    )
  },
  geometric = function() {
    theta <- c(m = stats::runif(1, -0.1, 0.1), s = log_uniform(0.1, 0.6))
    list(
      drift = alist(x = m * x),
      diffusion = alist(x = s * x),
      theta = theta,
      x0 = c(x = 1),
      centre = 1,
      width = 0.7 * theta[["s"]]
    )
  },
  reverting = function() {
    theta <- c(k = log_uniform(0.3, 4), m = stats::runif(1, 0.5, 1.5), s = log_uniform(0.3, 1))
    list(
      drift = alist(x = k * (m - x)),
      diffusion = alist(x = s),
      theta = theta,
      x0 = c(x = 1),
      centre = 1,
      width = theta[["s"]] / sqrt(1 + 2 * theta[["k"]])
    )
  },
  square_root = function() {
    theta <- c(k = log_uniform(0.5, 2), m = 1.1, s = log_uniform(0.3, 1.2))
    list(
      drift = alist(x = k * (m - x)),
      diffusion = alist(x = s * sqrt(x)),
      theta = theta,
      x0 = c(x = 1),
      centre = 1,
      width = 0.4 * theta[["s"]]
    )
  },
  logistic = function() {
    theta <- c(r = log_uniform(0.5, 2), m = 1.2, s = log_uniform(0.1, 0.4))
    list(
      drift = alist(x = r * x * (1 - x / m)),
      diffusion = alist(x = s * x),
      theta = theta,
      x0 = c(x = 1),
      centre = 1.1,
      width = 0.6 * theta[["s"]]
    )
  },
  two_factors = function() {
    theta <- c(
      k = log_uniform(0.3, 2),
      s = log_uniform(0.3, 1),
      q = 0.5,
      rho = stats::runif(1, -0.8, 0.8)
    )
    list(
      drift = alist(x = k * (y - x), y = -0.5 * y),
      diffusion = alist(x = s, y = q),
      correlation = quote(rho),
      theta = theta,
      x0 = c(x = 0, y = 0.2),
      centre = 0.1,
      width = 0.7 * theta[["s"]]
    )
  },
  heston = function() {
    theta <- c(k = log_uniform(1, 3), m = 0.06, q = log_uniform(0.15, 0.5), rho = -0.5)
    list(
      drift = alist(x = 0.02 * x, y = k * (m - y)),
      diffusion = alist(x = sqrt(y) * x, y = q * sqrt(y)),
      correlation = quote(rho),
      theta = theta,
      x0 = c(x = 1, y = 0.05),
      centre = 1,
      width = 0.2
    )
  },
  shocks = function() {
    marks <- draw_law()
    theta <- c(
      k = log_uniform(0.2, 2),
      s = log_uniform(0.2, 0.8),
      l = pick_one(c(0.01, 0.4, 2, 4)),
      marks$theta
    )
    list(
      drift = alist(x = -k * x),
      diffusion = alist(x = s),
      rate = quote(l),
      law = marks$law,
      effect = quote(0.5 * z),
      theta = theta,
      x0 = c(x = 0),
      centre = 0.3 * theta[["l"]],
      width = 0.7 * sqrt(theta[["s"]]^2 + 0.3 * theta[["l"]])
    )
  },
  merton = function() {
    theta <- c(s = log_uniform(0.1, 0.3), l = log_uniform(0.2, 5), p1 = -0.05, p2 = 0.12)
    list(
      drift = alist(x = 0.05 * x),
      diffusion = alist(x = s * x),
      rate = quote(l),
      law = quote(norm(p1, p2)),
      effect = quote(x * expm1(z)),
      theta = theta,
      x0 = c(x = 1),
      centre = 0.95,
      width = 0.2
    )
  },
  draws = function() c(draw_law(), list(is_draw = TRUE, centre = 1, width = 0.4)),
  counts = function() {
    mean <- log_uniform(1, 30)
    list(
      law = quote(pois(p1)),
      theta = c(p1 = mean),
      is_draw = TRUE,
      has_atoms = TRUE,
      is_discrete = TRUE,
      centre = mean,
      width = sqrt(mean)
    )
  },
  claims = function() {
    marks <- draw_law()
    count <- log_uniform(0.5, 20)
    retained <- pick_one(alist(z, pmin(z, 1.1), pmax(z - 0.3, 0)))
    is_loss <- stats::runif(1) < 0.6
    list(
      law = marks$law,
      retained = retained,
      premium = count,
      theta = c(lambda = count, marks$theta),
      x0 = c(x = 1),
      has_atoms = TRUE,
      is_discrete = !identical(retained, quote(z)),
      state = if (is_loss) quote(loss),
      centre = if (is_loss) 0.8 * count else 1,
      width = 0.8 * sqrt(count)
    )
  }
)

# The fit of a `spec` at `theta`, with its amounts counted in `unit` and each parameter but an
# intensity or a correlation in `scale`. Its standard errors are a few percent.
spec_fit <- function(spec, theta = spec$theta, unit = 1, scale = 1) {
  scales <- ifelse(names(theta) %in% c("lambda", "rho"), 1, scale)
  own <- Map(
    function(name, by) if (by == 1) as.name(name) else call("/", as.name(name), by),
    names(theta),
    scales
  )
  amounts <- if (unit != 1) list(x = bquote(x / .(unit)))
  written <- function(expr, is_amount = FALSE) {
    expr <- fill_in(expr, c(own, amounts))
    if (is_amount && unit != 1) call("*", unit, expr) else expr
  }
  equations <- function(exprs) {
    unname(Map(
      function(state, expr) as_sided(as.name(state), written(expr, state == "x")),
      names(exprs),
      exprs
    ))
  }
  law <- as_sided(written(spec$law))
  model <- if (isTRUE(spec$is_draw)) {
    iid_model(law)
  } else if (!is.null(spec$premium)) {
    risk_model(
      law,
      premium = unit * spec$premium,
      retained = as_sided(written(spec$retained, TRUE))
    )
  } else {
    jumps <- if (!is.null(spec$rate)) {
      compound_poisson(as_sided(written(spec$rate)), law, as_sided(written(spec$effect, TRUE)))
    }
    correlation <- if (!is.null(spec$correlation)) as_sided(spec$correlation)
    sde_model(equations(spec$drift), equations(spec$diffusion), jumps, correlation)
  }
  as_fit(model, theta * scales, do.call(named_diagonal, as.list((spec_errors(spec) * scales)^2)))
}

spec_errors <- function(spec) {
  0.05 * pmax(abs(spec$theta), 0.2 * (names(spec$theta) %in% c("m", "rho")))
}

# Each form has two or more `spellings` of one quantity in the amount A, the levels K < L and the
# probability P, and its `degree` in the unit of amounts. A form with a `parity` has two terms whose
# difference or sum is the third's.
form_grammar <- list(
  call = list(
    degree = 1,
    spellings = alist(
      expected_value(~ pmax(A - K, 0), H),
      expected_value(~ (A - K) * (A > K), H),
      expected_value(~ (abs(A - K) + A - K) / 2, H)
    ),
    parity = alist(expected_value(~ pmax(K - A, 0), H), expected_value(~ A - K, H))
  ),
  layer = list(
    degree = 1,
    spellings = alist(
      expected_value(~ pmin(pmax(A - K, 0), L - K), H),
      expected_value(~ pmax(A - K, 0) - pmax(A - L, 0), H),
      expected_value(~ ifelse(A > L, L - K, ifelse(A > K, A - K, 0)), H)
    )
  ),
  digital = list(
    degree = 0,
    spellings = alist(
      probability(~ A > K, H),
      expected_value(~ ifelse(A <= K, 0, 1), H),
      expected_value(~ ((A - K) / abs(A - K) + 1) / 2, H),
      probability(~ pmax(A - K, 0) != 0, H)
    ),
    parity = alist(expected_value(~ -(A <= K), H), expected_value(~ 1 + 0 * A, H))
  ),
  band = list(
    degree = 0,
    spellings = alist(
      probability(~ A > K & A < L, H),
      expected_value(~ (A > K) - (A >= L), H),
      probability(~ abs(A - (K + L) / 2) < (L - K) / 2, H)
    )
  ),
  atom = list(
    degree = 0,
    spellings = alist(
      probability(~ pmax(A - K, 0) == 0, H),
      probability(~ A <= K, H),
      probability(~ pmax(A, K) <= K, H)
    )
  ),
  quantile = list(
    degree = 1,
    can_leap = TRUE,
    spellings = alist(value_at_risk(~A, P, H), value_at_risk(~ pmax(A, K) + pmin(A, K) - K, P, H))
  ),
  capped_quantile = list(
    degree = 1,
    can_leap = TRUE,
    spellings = alist(
      value_at_risk(~ pmin(pmax(A - K, 0), L - K), P, H),
      value_at_risk(~ ifelse(A > K, pmin(A - K, L - K), 0), P, H)
    )
  ),
  shortfall = list(
    degree = 1,
    spellings = alist(
      expected_shortfall(~ pmax(A - K, 0), P, H),
      expected_shortfall(~ (A - K) * (A > K), P, H)
    )
  ),
  passage = list(
    degree = 0,
    is_path = TRUE,
    spellings = alist(
      probability(~ minimum(x) < D, H),
      ruin_probability(H, D),
      expected_value(~ x <= D, H, until = ~ x <= D)
    ),
    parity = alist(expected_value(~ -(minimum(x) >= D), H), expected_value(~ 1 + 0 * x, H))
  ),
  exit_time = list(
    degree = 0,
    is_path = TRUE,
    spellings = alist(
      expected_value(~t, H, until = ~ x < D | x > U),
      expected_value(~ integral(1 + 0 * x), H, until = ~ x > U | x < D),
      expected_value(~t, H, until = ~ !(x >= D & x <= U))
    )
  ),
  stopped = list(
    degree = 1,
    is_path = TRUE,
    spellings = alist(
      expected_value(~ pmax(x - D, 0), H, until = ~ x < D),
      expected_value(~ (minimum(x) >= D) * pmax(x - D, 0), H)
    )
  )
)

draw_problem <- function() {
  model <- sample(names(model_grammar), 1)
  spec <- model_grammar[[model]]()
  is_draw <- isTRUE(spec$is_draw)
  allowed <- Filter(function(form) !is_draw || is.null(form$is_path), form_grammar)
  form <- sample(names(allowed), 1)
  horizon <- if (!is_draw) pick_one(c(0.5, 1, 1, 1.5))
  dates <- horizon * 1:4 / 4
  amount <- spec$state %||%
    if (is_draw) {
      quote(x)
    } else {
      pick_one(c(
        as.list(expression(x, x, x, maximum(x), average(x), average(maximum(x)))),
        bquote(average(x, .(dates))),
        bquote(maximum(x, .(dates)))
      ))
    }
  low <- spec$centre + spec$width * pick_one(c(stats::runif(3, -0.8, 1.5), stats::runif(1, 1.5, 3)))
  start <- unname(spec$x0[1])
  if ("maximum" %in% all.names(amount)) {
    low <- max(low, start) + 0.3 * spec$width
  }
  property <- pick_one(setdiff(
    names(properties),
    if (is.null(form_grammar[[form]]$parity)) "parity"
  ))
  # Given paths keep a problem cheap, and its errors must be as true as any.
  solver <- pick_one(rep(c("auto", "monte_carlo", "paths"), c(3, 1, 5)))
  list(
    model = model,
    spec = spec,
    form = form,
    solver = solver,
    property = property,
    spellings = sample(length(form_grammar[[form]]$spellings), 2),
    amount = amount,
    numbers = list(H = horizon, P = pick_one(c(0.3, 0.6, 0.9, 0.99))),
    levels = list(
      K = low,
      L = low + spec$width * log_uniform(0.05, 1.5) + (model == "counts"),
      D = start - spec$width * stats::runif(1, 0.3, 1.3),
      U = start + spec$width * stats::runif(1, 0.3, 1.5)
    ),
    seed = sample.int(1e6, 1)
  )
}

# The answer to the `call` of a functional, by default the problem's first spelling. Its figures are
# in the original units.
ask_problem <- function(
  problem,
  call = NULL,
  theta = problem$spec$theta,
  unit = 1,
  scale = 1,
  interval = "wald",
  solver = problem$solver
) {
  form <- form_grammar[[problem$form]]
  spec <- problem$spec
  amount <- if (isTRUE(spec$is_draw) && unit != 1) {
    call("*", unit, problem$amount)
  } else {
    problem$amount
  }
  values <- c(list(A = amount), problem$numbers, lapply(problem$levels, `*`, unit))
  functional <- eval(fill_in(call %||% form$spellings[[problem$spellings[[1]]]], values), topenv())
  x0 <- if (!is.null(spec$x0)) as.list(spec$x0 * ifelse(names(spec$x0) == "x", unit, 1))
  fit <- spec_fit(spec, theta, unit, scale)
  paths <- if (solver == "paths") 2^14
  solver <- if (solver == "paths") "monte_carlo" else solver
  answer <- mcerror::mc_error(
    fit,
    functional,
    x0,
    interval = interval,
    paths = paths,
    solver = solver,
    seed = problem$seed
  )
  table <- as.data.frame(answer)[1, ]
  back <- unit^-form$degree
  by_parameter <- function(x) x[1, names(theta)] * back * coef(fit)[names(theta)] / theta
  list(
    value = table$estimate * back,
    error = (4 * table$mc_se + 2 * abs(table$grid_bias)) * back,
    gradient = by_parameter(answer$gradient),
    gradient_error = 4 * by_parameter(answer$gradient_se),
    ends = c(table$lower, table$upper) * back
  )
}

# Words for how the sum of some answers, with these `signs`, differs from zero in its value or in
# its gradient by more than their errors allow; or NULL. A derivative may be off by 2% of what any
# parameter's standard error does to the value.
disagreement <- function(problem, answers, signs = c(1, -1)) {
  total <- function(field, signs) {
    Reduce(`+`, Map(function(one, sign) sign * one[[field]], answers, signs))
  }
  size <- max(vapply(answers, function(one) abs(one$value), 0))
  se <- spec_errors(problem$spec)
  effect <- max(vapply(answers, function(one) max(abs(one$gradient) * se), 0))
  if (abs(total("value", signs)) > total("error", abs(signs)) + 1e-7 * size + 1e-12) {
    return(paste(
      "values",
      toString(signif(vapply(answers, `[[`, 0, "value"), 6)),
      "within",
      signif(total("error", abs(signs)), 2)
    ))
  }
  off <- abs(total("gradient", signs)) >
    total("gradient_error", abs(signs)) + (0.02 * effect + 1e-7 * size + 1e-12) / se
  if (any(off)) {
    name <- names(se)[off][[1]]
    paste(
      "derivatives in",
      name,
      toString(signif(vapply(answers, function(one) one$gradient[[name]], 0), 4))
    )
  }
}

# Each returns NULL if it holds of the problem.
properties <- list(
  # Simpson's rule on the gradient gives the change in the value along a line.
  gradient = function(problem) {
    step <- spec_errors(problem$spec) * stats::runif(length(problem$spec$theta), -1.5, 1.5)
    at <- lapply(-1:1, function(side) {
      ask_problem(problem, theta = problem$spec$theta + side * step)
    })
    if (isTRUE(form_grammar[[problem$form]]$can_leap) && isTRUE(problem$spec$is_discrete)) {
      return(NULL)
    }
    slopes <- vapply(at, function(one) sum(one$gradient * step), 0)
    noise <- vapply(at, function(one) sqrt(sum((one$gradient_error * step)^2)), 0)
    promised <- sum(c(1, 4, 1) * slopes) / 3
    kink <- abs(sum(c(1, -2, 1) * slopes))
    allowed <- at[[1]]$error +
      at[[3]]$error +
      sum(c(1, 4, 1) * noise) / 3 +
      kink +
      0.02 * sum(abs(at[[2]]$gradient * step))
    change <- at[[3]]$value - at[[1]]$value
    if (abs(change - promised) > allowed + 1e-9 * abs(at[[2]]$value) + 1e-12) {
      paste(
        "the value changes by",
        signif(change, 4),
        "and the gradient promises",
        signif(promised, 4)
      )
    }
  },
  spelling = function(problem) {
    calls <- form_grammar[[problem$form]]$spellings[problem$spellings]
    disagreement(problem, lapply(calls, ask_problem, problem = problem))
  },
  units = function(problem) {
    other <- ask_problem(
      problem,
      unit = 10^pick_one(c(-6, -2, 3, 9)),
      scale = 10^pick_one(c(-5, 0, 4))
    )
    disagreement(problem, list(ask_problem(problem), other))
  },
  parity = function(problem) {
    others <- lapply(form_grammar[[problem$form]]$parity, ask_problem, problem = problem)
    disagreement(problem, c(list(ask_problem(problem)), others), c(1, -1, -1))
  },
  # A term's answer does not depend on the terms that are asked with it.
  company = function(problem) {
    call <- form_grammar[[problem$form]]$spellings[[problem$spellings[[1]]]]
    others <- alist(
      expected_value(~ A - A + 1, H),
      probability(~ A > L, H),
      expected_value(~ 1e6 + A, H)
    )
    together <- as.call(c(quote(list), call, sample(others, 2)))
    disagreement(problem, list(ask_problem(problem), ask_problem(problem, together)))
  },
  solvers = function(problem) {
    disagreement(
      problem,
      lapply(c("auto", setdiff(c(problem$solver, "paths"), "auto")[[1]]), function(solver) {
        ask_problem(problem, solver = solver)
      })
    )
  },
  # The point is well inside the 95% region, on a side that matters.
  interval = function(problem) {
    centre <- ask_problem(problem, interval = "auto")
    se <- spec_errors(problem$spec)
    pull <- centre$gradient * se
    direction <- stats::rnorm(length(se)) +
      if (any(pull != 0)) pick_one(c(-3, 3)) * pull / sqrt(sum(pull^2)) else 0
    inside <- ask_problem(
      problem,
      theta = problem$spec$theta + 1.75 * se * direction / sqrt(sum(direction^2))
    )
    slack <- inside$error + 1e-9 * abs(inside$value)
    if (inside$value < centre$ends[[1]] - slack || inside$value > centre$ends[[2]] + slack) {
      paste("the value", signif(inside$value, 5), "is outside", toString(signif(centre$ends, 5)))
    }
  }
)

# One row on the problem that `seed` draws. Its `outcome` is "held", "warned", "refused" or "wrong".
check_generated <- function(seed) {
  withr::with_seed(seed, {
    problem <- draw_problem()
    warned <- NULL
    note <- function(w) {
      warned <<- w
      invokeRestart("muffleWarning")
    }
    seconds <- system.time(
      fault <- tryCatch(
        withCallingHandlers(properties[[problem$property]](problem), mcerror_warning = note),
        error = identity
      ),
      gcFirst = FALSE
    )
  })
  told <- if (inherits(fault, "condition")) fault else warned
  outcome <- if (inherits(fault, "mcerror_error")) {
    "refused"
  } else if (inherits(fault, "error") || (is.null(warned) && !is.null(fault))) {
    "wrong"
  } else {
    if (is.null(warned)) "held" else "warned"
  }
  data.frame(
    problem[c("model", "form", "property", "solver")],
    amount = substr(deparse1(problem$amount), 1, 16),
    spelling = problem$spellings[[1]],
    seed = seed,
    outcome = outcome,
    seconds = sum(seconds[1:2]),
    detail = gsub("\\s+", " ", if (is.null(told)) paste0(fault, "") else conditionMessage(told))
  )
}
