# From columns to a record of claims: their sample, and how many came in each unit of time.

max_periods <- 1e6

# The `series` is a sample (see read_iid_data()) with two more fields: the `counts` of claims in
# each period, and the periods' `spans`. Without times, the whole record is one period.
read_risk_data <- function(model, data, value, time, truncation, censored, exposure) {
  check_number(exposure, above = 0, null = TRUE)
  source <- as_columns(data)
  given <- sample_columns(source, value, time, truncation, censored)
  present <- !is.na(given$values)
  stamps <- time_stamps(source, time, present)
  record <- read_sample(source$columns, given)
  if (!all(present)) {
    # A bare vector was taken from its table, so it can't show that the rest of a row is empty.
    has_rows <- !is.null(dim(data)) || !is.null(stamps)
    cells <- c(source$columns, if (!is.null(stamps)) list(stamps))
    refuse_rows(
      given$values,
      replace(!present, !present, !has_rows | !are_empty(cells, which(!present))),
      given$label,
      "a claim's amount",
      "Leaving it out would lower lambda. Give the amount, or drop the row if it is no claim."
    )
    if (length(cells) == 1) {
      record <- with_note(
        record,
        cli::pluralize("{sum(!present)} empty row{?s} {?was/were} left out.")
      )
    }
  }
  if (length(record$series$truncation) > 1) {
    abort_mcerror(
      c(
        "A risk model takes one {.arg truncation} for all claims.",
        i = "Keep the claims at or above the highest threshold, or fit their sizes with
             {.fn iid_model}."
      ),
      "bad_argument"
    )
  }
  record <- above_truncation(record, "claim")
  # The claims below the truncation still show how long the record is.
  exposure <- read_exposure(stamps[present], exposure)
  periods <- if (is.null(stamps) || exposure > max_periods) {
    list(counts = as.double(length(record$rows)), spans = exposure)
  } else {
    position <- calendar_position(stamps)
    count_by_period(position[record$rows], range(position[present]), exposure)
  }
  record$series <- c(record$series, periods)
  record$notes <- c(
    record$notes,
    if (model$counts == "pois") overdispersion_note(periods, is.numeric(stamps))
  )
  c(record, list(truncation = record$series$truncation, exposure = exposure))
}

read_exposure <- function(stamps, exposure) {
  times <- if (is.numeric(stamps)) stamps else days_elapsed(stamps) / days_a_year
  span <- if (is.null(stamps)) 0 else max(times) - min(times)
  if (!is.null(exposure)) {
    # Leap years and rounding may put the span a little above it.
    if (span > 1.01 * exposure) {
      abort_mcerror(
        c(
          "{.arg exposure} is {exposure}, but the claims span {signif(span, 4)}.",
          i = "It is the length of the record, in years if {.arg time} holds dates. If the record
               has gaps, leave {.arg time} out."
        ),
        "bad_argument"
      )
    }
    return(as.double(exposure))
  }
  if (span == 0) {
    abort_mcerror(
      c(
        "The data do not say how long the record of claims is.",
        i = "Give {.arg exposure}, such as {.code exposure = 10} for ten years, or name a column of
             dates in {.arg time}."
      ),
      "missing_exposure"
    )
  }
  # With this many claims on its two ends, the span is short by half a standard error of lambda.
  if (sum(times %in% range(times)) > 2 + sqrt(length(times))) {
    warn_mcerror(
      c(
        "The exposure is taken as {signif(span, 4)}, from the first time to the last, but many
         claims share those times.",
        i = "If they stand for whole periods, the record is longer: give {.arg exposure}."
      ),
      "coarse_times"
    )
  }
  span
}

# Times on a scale whose whole numbers divide the periods. For dates those are calendar years.
calendar_position <- function(stamps) {
  if (is.numeric(stamps)) {
    return(stamps)
  }
  local <- as.POSIXlt(stamps)
  year <- local$year + 1900
  leap <- year %% 4 == 0 & (year %% 100 != 0 | year %% 400 == 0)
  year + (local$yday + (local$hour + local$min / 60) / 24) / (365 + leap)
}

# The record starts with a period, or else ends with one, if it can and still hold every claim.
# Otherwise it is centred on them. `ends` are the positions of the first and the last claim.
count_by_period <- function(position, ends, exposure) {
  first <- ends[[1]]
  last <- ends[[2]]
  start <- if (floor(first) + exposure >= last) {
    floor(first)
  } else if (ceiling(last) - exposure <= first) {
    ceiling(last) - exposure
  } else {
    (first + last - exposure) / 2
  }
  whole <- seq(floor(start), start + exposure) - start
  edges <- c(0, whole[whole > 1e-9 & whole < exposure - 1e-9], exposure)
  period <- findInterval(position - start, edges, all.inside = TRUE)
  list(counts = as.double(tabulate(period, length(edges) - 1)), spans = diff(edges))
}

# The counts' variance as a `ratio` to the Poisson one, and its degrees of `freedom`. With equal
# periods it is Pearson's statistic; unlike that, it is not thrown by a sliver of a period.
dispersion <- function(periods) {
  shares <- periods$spans / sum(periods$spans)
  total <- sum(periods$counts)
  if (length(shares) == 1) {
    return(list(ratio = 1, freedom = 1))
  }
  list(
    ratio = sum((periods$counts - total * shares)^2) / (total * (1 - sum(shares^2))),
    freedom = max(1 / sum(shares^2) - 1, 1)
  )
}

overdispersion_note <- function(periods, numeric_time) {
  scatter <- dispersion(periods)
  if (stats::pchisq(scatter$ratio * scatter$freedom, scatter$freedom) > 0.99) {
    strwrap(
      width = 80,
      sprintf(
        "The counts of claims %s are overdispersed: their variance is %.1f times their mean. The
       sandwich error of lambda allows for that; to simulate it too, use counts = \"nbinom\".",
        if (numeric_time) "in each unit of time" else "in each year",
        scatter$ratio
      )
    )
  }
}
