#' How data and their times are read
#'
#' [fit_model()] and [mle_process()] take a vector, a matrix, a `ts`, `zoo` or `xts` series, a
#' `Surv` object or a data frame, as [read.csv()] and its siblings give it. What can be read in only
#' one way is read. What is ambiguous is an error, whose message has the line of R that settles it.
#'
#' @section Columns and rows:
#' A column's name matches in any letter case, and as `read.csv()` respells it, if only one does.
#' With no `value`, empty columns and the row numbers of `write.csv()` are passed over.
#'
#' A wholly empty row is dropped, unless a series has no times but the order of its rows. The rows
#' of a series are put in time order, and a missing value makes a longer step. A missing draw is
#' left out with a message. A claim with no amount is an error, since leaving it out would lower the
#' intensity.
#'
#' A `Surv` object of the survival package brings its own censoring, which must be on the right. Its
#' entry times, if any, are each row's truncation.
#'
#' Claims below `truncation` are left out with a message that counts them, and so are draws under
#' the `gpd` and `pareto1` laws. This fits the peaks over a threshold. Under another law a draw
#' below `truncation` is an error.
#'
#' @section Numbers:
#' Text, factors and `integer64` are converted.
#'
#' | text | read as |
#' | --- | --- |
#' | `""`, `"."`, `"NA"`, `"N/A"`, `"#N/A"`, `"NaN"`, `"null"`, in any case | missing |
#' | `"84,381.2"`, `"84.381,2"`, `"84 381.2"`, `"$84,381.20"` | 84381.2 |
#' | `"1,234"` | as the rest of the column shows; an error if nothing does |
#' | `"4%"` | an error |
#'
#' @section Dates:
#' Dates are `Date`, `POSIXct`, `yearmon`, `yearqtr`, or text with a four-digit year.
#'
#' | text | notes |
#' | --- | --- |
#' | `"2020-04-03"`, `"2020/4/3"`, `"20200403"`, `"1946-12"`, `"1946"` | the year first |
#' | `"3 Apr 2020"`, `"April 3, 2020"`, `"Dec 1946"` | the month's English name |
#' | `"31/01/2020"`, `"1/31/2020"` | if only one order reads the whole column |
#' | `"2020-04-03 16:30"`, `"2020-04-03T16:30:00-05:00"` | with `Z`, `UTC`, an offset or `PM` |
#'
#' Two kinds of times are an error that gives their conversion:
#' * numbers that look like coded dates: Unix times, a spreadsheet's days, 20200403, or 1990.01 to
#'   1990.12;
#' * dates that show a misread two-digit year: in the first century, or with the earliest ones a
#'   century late.
#'
#' `I()` around the column says that they are meant. So does `dt`, unless misread dates would
#' reorder the rows.
#'
#' @section Time:
#' The steps come from `dt`; else from `time`; else from the frequency of a `ts` or the index of a
#' `zoo` series. The model's `t` is 0 at the first observation, except that a numeric `time` stands
#' as it is. Dates count in years of 365.25 days.
#'
#' | dates | steps |
#' | --- | --- |
#' | monthly or quarterly | equal |
#' | daily, without weekends | one a row, with as many rows a year as the data show |
#' | intraday, with closed hours | by the clock while open, and one step over each closure |
#' | any others | by the calendar |
#'
#' A closure is a stretch of the day, such as a night or a lunch break, in which there is never an
#' observation; or else such a stretch of the week. Its step is as long as the open hours in which
#' the series moves as much, so the yearly volatility agrees with that of the daily closes. Bars
#' from one day alone show no closure, and need `dt`. On trading time, only a hole of more than two
#' weeks is a longer step.
#'
#' @section Faults in a series:
#' One or two steps that carry most of a series' variance, as a split or a price in pence does, get
#' a warning that names the row. Under a model with jumps, the step must also change a
#' positive value by a factor of 1.4 or more.
#'
#' @examples
#' quotes <- data.frame(
#'   DAY = c("1/29/2024", "1/30/2024", "1/31/2024", "2/1/2024", "2/2/2024", "2/5/2024"),
#'   CLOSE = c("1,027.90", "1,024.15", "null", "1,006.30", "1,018.65", "1,012.80")
#' )
#' fit_model(gbm_model(), quotes, value = "close", time = "day")
#'
#' # The peaks over a threshold.
#' fit_model(iid_model("gpd"), rivers, truncation = 600)
#' @name mcerror_data
NULL
