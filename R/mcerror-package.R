#' @keywords internal
#' @section Options:
#' * `mcerror.threads`: the number of threads when a call gives none. By default, every core.
#' * `mcerror.resamples`: the number of refits in a bootstrap interval. By default, 999.
#' * `mcerror.instruction_set`: `"avx512"`, `"avx2"` or `"baseline"`. By default, the fastest that
#'   the processor has. Results agree across the sets to rounding.
#' @seealso [mcerror_data] for how data are read, and [mcerror_session] for seeds and workers.
#' @importFrom Rcpp loadModule
#' @importFrom RcppParallel RcppParallelLibs
#' @importFrom rlang %||%
#' @importFrom stats coef confint dnorm plogis pnorm qnorm simulate vcov
#' @useDynLib mcerror, .registration = TRUE
"_PACKAGE"

.onLoad <- function(libname, pkgname) {
  # nolint: object_name_linter.
  the$engine <- cpp_describe_engine()
  the$cores <- RcppParallel::defaultNumThreads()
  the$process <- Sys.getpid()
  the$model_kinds <- model_kinds()
  the$solvers <- all_solvers()
  the$stages <- tuning_stages()
}
