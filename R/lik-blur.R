# The likelihood of one state with jumps and no diffusion. Its law may have an atom or a peak that
# no lattice resolves, so it is given a small diffusion, the `blur`, which the audit (R/fit-audit.R)
# makes smaller for as long as that moves the maximum.

# The first blur is an eighth of the steps' standard deviation, and each next one is this share of
# the last. Fourier inversion is limited by its lattice (src/transform/levy_increment.cpp).
blur_ratio <- 1 / 3

finest_blur <- c(mixture = 1e-6, fourier = 1 / 2500)

# `form` is the model's jump_form().
blurred_likelihood <- function(model, series, fixed, method, hints, rows, form) {
  if (length(model$states) > 1 || !(form$mixture || form$fourier) || method == "threshold") {
    abort_mcerror(
      c(
        "{.var {model$states[form$still]}} {?has/have} no diffusion. Such a model can be fitted only
         with one state, whose jumps are normal or depend on neither it nor {.var t}.",
        i = "Give a diffusion, or estimate the parameters elsewhere and use {.fn as_fit}."
      ),
      "no_diffusion"
    )
  }
  check_positive_states(model, series, form$positive, rows)
  moves <- diff(if (form$logged) log(series$values[, 1]) else series$values[, 1])
  scale <- stats::sd(moves / sqrt(diff(series$time)))
  if (method == "auto") {
    method <- if (form$mixture && !(form$reverts && form$fourier)) "mixture" else "fourier"
  }
  blurred <- function(blur, hints) {
    model$diffusion[[1]] <- if (form$logged) call("*", blur, as.name(model$states)) else blur
    objective <- jump_likelihood(model, series, fixed, method, hints, rows)
    objective$hints$blur <- blur
    objective$diagnose <- function(objective, optimum) {
      if (optimum$value == -Inf) diagnose_jumps(objective, optimum) else optimum
    }
    objective$finer <- function(objective) {
      if (blur * blur_ratio > scale * finest_blur[[method]]) {
        blurred(blur * blur_ratio, objective$hints)
      }
    }
    objective
  }
  blurred(hints$blur %||% (scale / 8), hints)
}
