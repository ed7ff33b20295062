# The data of an MLE-process. Steps are numbered from 1 and kept in pages, each a table that the
# engine reads as it stands, so that adding a step copies one page and not the record. `pages` are
# full, and `open` is the last. Beside the engine's columns a page has `end`, the time at the end of
# each step, and its `date` in days if the data have dates.

page_size <- 8192

probe_size <- 512

series_rows <- function(series, rows) {
  series$time <- series$time[rows]
  series$values <- series$values[rows, , drop = FALSE]
  series$date <- series$date[rows]
  series
}

with_dates <- function(series, stamps, present = NULL) {
  if (is.object(stamps)) {
    series$date <- days_elapsed(stamps)[present %||% TRUE]
  }
  series
}

# `series` starts with the last observation that `process` has.
add_steps <- function(process, series) {
  fields <- union(c("from", "to"), fields_read(compile_process(process)$program))
  count <- length(series$time)
  done <- 1
  while (done < count) {
    size <- min(page_size - length(process$open$end), count - done)
    after <- (done + 1):(done + size)
    page <- step_table(series_rows(series, done:(done + size)), fields)
    page$end <- series$time[after]
    page$date <- series$date[after]
    process$open <- if (is.null(process$open)) page else join_tables(list(process$open, page))
    if (length(process$open$end) == page_size) {
      process$pages <- c(process$pages, list(process$open))
      process["open"] <- list(NULL)
    }
    done <- done + size
  }
  process$count <- process$count + count - 1
  process$last <- series_rows(series, count)
  process
}

# The rows of a list of tables, one table after another.
join_tables <- function(tables) {
  join <- function(...) if (is.list(..1)) Map(c, ...) else c(...)
  do.call(Map, c(list(join), tables))
}

# A list of tables that hold the steps after `from`, up to `to`.
pages_between <- function(process, from, to) {
  if (to <= from) {
    return(list())
  }
  lapply((from %/% page_size):((to - 1) %/% page_size), function(k) {
    page <- if (k < length(process$pages)) process$pages[[k + 1]] else process$open
    first <- max(from - k * page_size, 0) + 1
    last <- min(to - k * page_size, page_size)
    if (last - first + 1 == length(page$end)) page else table_rows(page, first:last)
  })
}

record_column <- function(process, name, from = 0, to = process$count) {
  unlist(lapply(pages_between(process, from, to), `[[`, name), use.names = FALSE)
}

series_until <- function(process, steps) {
  first <- process$first
  first$time <- c(first$time, record_column(process, "end", to = steps))
  first$values <- rbind(first$values, cbind(record_column(process, "to", to = steps)))
  first$date <- c(first$date, record_column(process, "date", to = steps))
  first
}

# A table of at most `size` steps, spread over the first `steps`.
sample_steps <- function(process, steps, size) {
  rows <- even_rows(steps, size) - 1
  pages <- c(process$pages, list(process$open))
  page <- rows %/% page_size + 1
  ends <- cumsum(rle(page)$lengths)
  parts <- Map(
    function(first, last) table_rows(pages[[page[[last]]]], rows[first:last] %% page_size + 1),
    c(0, ends[-length(ends)]) + 1,
    ends
  )
  join_tables(parts)
}

# The number of steps observed by each of the times `at`.
steps_at <- function(process, at) {
  if (length(at) == 0 || anyNA(at)) {
    abort_argument(at, "at", "one or more times")
  }
  times <- as_times(at, "at")
  dated <- is.object(times)
  if (dated && is.null(process$first$date)) {
    abort_argument(at, "at", "numbers, because the data have no dates")
  }
  ends <- record_column(process, if (dated) "date" else "end")
  times <- if (dated) days_elapsed(times) else times
  step <- (ends[[process$count]] - ends[[1]]) / (process$count - 1)
  steps <- findInterval(times + 1e-6 * step, ends)
  outside <- steps < process$learning_steps | times > ends[[process$count]] + 1.5 * step
  if (any(outside)) {
    limits <- ends[c(process$learning_steps, process$count)]
    limits <- if (dated) format(.Date(limits)) else signif(limits, 6)
    abort_mcerror(
      c(
        "{.arg at} holds {format(at[outside][1])}, where the process has no estimate.",
        i = "It runs from {limits[[1]]}, where the learning interval ends, to {limits[[2]]}."
      ),
      "outside_record"
    )
  }
  steps
}

# `process` in the present format. Format 1 had a plain column for each end of a step, and other
# names for `even_step` and `summed`.
current_process <- function(process) {
  check_format(process, "MLE-process")
  if (process$format > 1) {
    return(process)
  }
  series <- series_until(process, process$count)
  process[c("even_step", "summed")] <- list(unname(process$constants), process$mark)
  process[c("constants", "mark")] <- NULL
  process[c("pages", "open", "count", "format")] <- list(list(), NULL, 0, format_version)
  process <- add_steps(process, series)
  process$probe <- sample_steps(process, process$anchor$steps, probe_size)
  process
}
