#' Prices under another measure
#'
#' `risk_neutral()` replaces the drift of `x` so that it grows at `rate - dividend`, and discounts
#' the functional at `rate` from its horizon, or from the time that it stops. All other parameters
#' stay as fitted. `bond_price()` is the mean of `exp(-integral(x))` for a short rate `x`, under the
#' fitted drift minus `risk_premium` times the diffusion. The short rate is a decimal: a start that
#' looks like a percentage is refused, unless it is given as `x0 = I(value)`.
#'
#' @param functional A functional, such as one from [expected_value()], or a named list of them.
#' @param rate,dividend Numeric vectors: continuously compounded rates, as decimals.
#' @param maturity A numeric vector of positive times.
#' @param risk_premium A numeric vector: the market price of risk.
#' @return A functional, for [mc_error()].
#' @examples
#' stock <- as_fit(gbm_model(), c(mu = 0.08, sigma = 0.2))
#' power_call <- risk_neutral(expected_value(~ pmax(x^2 - 1, 0), horizon = 1), rate = 0.03)
#' mc_error(stock, power_call, x0 = 1, seed = 1)
#'
#' rates <- as_fit(cir_model(), c(kappa = 0.5, mu = 0.05, sigma = 0.1))
#' mc_error(rates, bond_price(maturity = c(1, 5)), x0 = 0.03, seed = 1)
#' @export
risk_neutral <- function(functional, rate, dividend = 0) {
  families <- families_of(functional)
  cases <- side_by_side(list(rate = check_rate(rate), dividend = check_rate(dividend)))
  if (!all(vapply(families, function(one) is.null(one$measure) && one$kind != "bond", NA))) {
    abort_mcerror(
      "{.arg functional} is already a price, so {.fn risk_neutral} would discount it twice.",
      "bad_argument"
    )
  }
  if (length(term_field(families, "prob")) > 0 || Inf %in% term_field(families, "horizon")) {
    abort_mcerror(
      "{.fn risk_neutral} prices a mean or a probability with a finite horizon.",
      "bad_argument"
    )
  }
  as_functional(renumber(lapply(families, function(family) {
    discount_range(cross_terms(family, cases, "measure", pricing_measure(cases$values)))
  })))
}

pricing_measure <- function(given) list(growth = given$rate - given$dividend, rate = given$rate)

discount_range <- function(family) {
  discount <- exp(-family$measure$rate * (family$horizon %||% 0))
  family[c("lower", "upper")] <- lapply(family[c("lower", "upper")], `*`, discount)
  family
}

#' @rdname risk_neutral
#' @export
bond_price <- function(maturity, risk_premium = 0) {
  check_numbers(maturity, above = 0)
  check_numbers(risk_premium)
  arguments <- list(maturity = maturity, risk_premium = risk_premium)
  new_functional("bond", arguments, function(given, ...) {
    measure <- if (any(risk_premium != 0)) list(premium = given$risk_premium)
    new_family(
      "bond",
      quote(exp(-integral(x))),
      horizon = given$maturity,
      lower = 0,
      measure = measure,
      ...
    )
  })
}

#' Options
#'
#' Each is priced as by [risk_neutral()] and paid at `maturity`. Vectors are taken side by side, and
#' give several prices from the same paths where they can.
#'
#' @param strike A numeric vector. For a lookback option, `NULL` is a floating strike.
#' @param maturity A numeric vector of times. At 0 an option is worth its intrinsic value.
#' @param rate,dividend Numeric vectors: continuously compounded rates, as decimals.
#' @param type A string: `"call"` or `"put"`.
#' @param fixings A whole number, or `NULL`: average at `maturity * (1:fixings) / fixings`.
#' @param times A numeric vector, or `NULL`: the dates at which the price is averaged or watched.
#'   With neither this nor `fixings`, it is watched in continuous time.
#' @param past A numeric vector, or `NULL`: prices already fixed, which join the average.
#' @param barrier A numeric vector: the level that knocks the option in or out.
#' @param knock A string: `"down-out"`, `"down-in"`, `"up-out"` or `"up-in"`.
#' @return A functional, for [mc_error()]. The Asian option is on the arithmetic average, and the
#'   digital option pays 1.
#' @examples
#' fit <- fit_model(gbm_model(), EuStockMarkets[, "DAX"])
#' mc_error(fit, asian_option(c(5000, 5500), maturity = 1, rate = 0.04, fixings = 12), seed = 1)
#' mc_error(fit, seed = 1, list(
#'   european = european_option(5500, 1, 0.04, type = "put"),
#'   digital = digital_option(5500, 1, 0.04),
#'   barrier = barrier_option(5500, barrier = 5000, 1, 0.04),
#'   lookback = lookback_option(1, 0.04)
#' ))
#' @name options
NULL

# `payoff` is a formula in the `numbers`, or a function of the maturity that gives one.
new_option <- function(name, type, numbers, maturity, rate, dividend, payoff, most = Inf) {
  check_choice(type, c("call", "put"))
  check_numbers(maturity, from = 0)
  numbers <- numbers[lengths(numbers) > 0]
  arguments <- c(
    numbers,
    list(maturity = maturity, rate = check_rate(rate), dividend = check_rate(dividend))
  )
  family <- make_family(paste(name, type), arguments, function(given, ...) {
    new_family(
      "value",
      payoff,
      horizon = given$maturity,
      lower = 0,
      upper = most,
      numbers = given[names(numbers)],
      measure = pricing_measure(given),
      ...
    )
  })
  family <- discount_range(family)
  if (!is.function(payoff)) {
    return(as_functional(list(family)))
  }
  as_functional(lapply(split_family(family, list(family$horizon)), function(part) {
    replace(part, "expr", list(payoff(part$horizon[[1]])))
  }))
}

intrinsic_value <- function(type, price, strike = quote(.term$strike)) {
  if (identical(type, "call")) {
    bquote(pmax(.(price) - .(strike), 0))
  } else {
    intrinsic_value("call", strike, price)
  }
}

along_path <- function(name, times) {
  as.call(c(as.name(name), quote(x), if (!is.null(times)) list(as.double(times))))
}

#' @rdname options
#' @export
european_option <- function(strike, maturity, rate, type = "call", dividend = 0) {
  check_numbers(strike)
  payoff <- intrinsic_value(type, quote(x))
  new_option("European", type, list(strike = strike), maturity, rate, dividend, payoff)
}

#' @rdname options
#' @export
digital_option <- function(strike, maturity, rate, type = "call", dividend = 0) {
  check_numbers(strike)
  payoff <- call(if (identical(type, "call")) ">" else "<", quote(x), quote(.term$strike))
  new_option("digital", type, list(strike = strike), maturity, rate, dividend, payoff, most = 1)
}

#' @rdname options
#' @export
asian_option <- function(
  strike,
  maturity,
  rate,
  fixings = NULL,
  times = NULL,
  type = "call",
  dividend = 0,
  past = NULL
) {
  check_numbers(strike)
  check_number(fixings, from = 1, to = max_steps, whole = TRUE, null = TRUE)
  check_numbers(times, from = 0, null = TRUE)
  if (length(past) > 0) {
    check_numbers(past)
  }
  if (!is.null(fixings) && !is.null(times)) {
    abort_mcerror("Give {.arg fixings} or {.arg times}, not both.", "bad_argument")
  }
  if (length(past) > 0 && is.null(fixings %||% times)) {
    abort_mcerror(
      "{.arg past} prices can't join a continuous average. Give {.arg fixings} or {.arg times}.",
      "bad_argument"
    )
  }
  payoff <- function(maturity) {
    dates <- if (is.null(fixings)) times else maturity * seq_len(fixings) / fixings
    average <- along_path("average", dates)
    if (length(past) > 0) {
      count <- length(past) + length(dates)
      average <- bquote(.(sum(past) / count) + .(length(dates) / count) * .(average))
    }
    intrinsic_value(type, average)
  }
  new_option("Asian", type, list(strike = strike), maturity, rate, dividend, payoff)
}

#' @rdname options
#' @export
barrier_option <- function(
  strike,
  barrier,
  maturity,
  rate,
  knock = "down-out",
  times = NULL,
  type = "call",
  dividend = 0
) {
  check_numbers(strike)
  check_numbers(barrier)
  check_choice(knock, c("down-out", "down-in", "up-out", "up-in"))
  check_numbers(times, from = 0, null = TRUE)
  safe <- if (startsWith(knock, "down")) {
    call(">", along_path("minimum", times), quote(.term$barrier))
  } else {
    call("<", along_path("maximum", times), quote(.term$barrier))
  }
  pays <- if (endsWith(knock, "out")) safe else call("!", safe)
  payoff <- call("*", pays, intrinsic_value(type, quote(x)))
  new_option(
    knock,
    type,
    list(strike = strike, barrier = barrier),
    maturity,
    rate,
    dividend,
    payoff
  )
}

#' @rdname options
#' @export
lookback_option <- function(
  maturity,
  rate,
  strike = NULL,
  type = "call",
  dividend = 0,
  times = NULL
) {
  check_numbers(strike, null = TRUE)
  check_numbers(times, from = 0, null = TRUE)
  is_lowest <- is.null(strike) == identical(type, "call")
  extreme <- along_path(if (is_lowest) "minimum" else "maximum", times)
  payoff <- if (is.null(strike)) {
    intrinsic_value(type, quote(x), extreme)
  } else {
    intrinsic_value(type, extreme)
  }
  new_option("lookback", type, list(strike = strike), maturity, rate, dividend, payoff)
}
