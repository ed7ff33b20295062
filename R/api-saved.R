# Answers that an earlier release saved.

# The answer in today's format.
current_answer <- function(answer) {
  if (inherits(answer, "mcerror_answers")) {
    lapply(answer$parts, check_format, "answer")
    is_current <- !is.null(answer$stems)
    return(
      if (is_current) answer else bind_answers(lapply(answer$parts, current_answer), answer$columns)
    )
  }
  check_format(answer, "answer")
  if (answer$format == 1) migrate_answer(answer) else answer
}

# In format 1 every term was simulated, and a job had a named list of terms and one start.
migrate_answer <- function(answer) {
  question <- answer$question
  fit <- question$fit
  migrate_job <- function(job) {
    families <- Map(migrate_terms(job$terms), job$rows, f = function(family, row) {
      family <- resolve_names(family, fit$model, job$setting$clock)
      replace(family, c("rows", "start"), list(row, as.list(job$start)))
    })
    solver <- if (is.null(model_kind(fit$model)$dynamics)) "simulator" else "monte_carlo"
    new_job(solver, new_problem(job$setting, families, fit$coef), NULL)
  }
  answer$question$jobs <- lapply(question$jobs, migrate_job)
  answer$question$options$solver <- "monte_carlo"
  parts <- lapply(answer$table$term, migrate_label)
  count <- length(parts)
  answer$stems <- vapply(parts, `[[`, "", "stem")
  answer$varying <- gather_varying(parts, rep(1, count))
  answer$solver <- rep("monte_carlo", count)
  answer$is_flat <- logical(count)
  answer$format <- format_version
  answer
}
