# The kinds of model, by their class. Each is put together here, above all the layers that it uses.

model_kinds <- function() {
  list(
    mcerror_sde = new_model_kind(
      read = function(model, data, value, time, dt) {
        read_hidden_data(model, data, value, time, dt) %||%
          read_sde_data(model, data, value, time, dt)
      },
      likelihood = function(model, series, ...) {
        (if (is_filtered(series)) filter_likelihood else sde_likelihood)(model, series, ...)
      },
      residuals = unless_hidden(sde_residuals, filter_residuals),
      dynamics = sde_system,
      started_states = function(model) model$states,
      check_terms = check_sde_terms,
      design = unless_hidden(series_design, filtered_design),
      equations = format_equations,
      describe = unless_hidden(describe_steps, describe_filtered),
      filter = sde_filter,
      start_law = start_law,
      is_series = TRUE
    ),
    mcerror_discrete = new_model_kind(
      read = read_discrete_data,
      likelihood = filter_likelihood,
      residuals = filter_residuals,
      dynamics = discrete_system,
      started_states = function(model) model$carried,
      check_terms = check_discrete_terms,
      design = filtered_design,
      equations = discrete_equations,
      describe = describe_filtered,
      filter = discrete_filter,
      start_law = start_law,
      is_discrete = TRUE,
      is_series = TRUE
    ),
    mcerror_iid = new_model_kind(
      read = read_iid_data,
      likelihood = iid_likelihood,
      residuals = iid_residuals,
      dynamics = iid_system,
      started_states = no_started_states,
      check_terms = check_iid_terms,
      design = sample_design,
      equations = iid_equations,
      describe = describe_sample
    ),
    mcerror_risk = new_model_kind(
      read = read_risk_data,
      likelihood = risk_likelihood,
      residuals = iid_residuals,
      dynamics = risk_system,
      started_states = function(model) "x",
      check_terms = check_risk_terms,
      design = claims_design,
      equations = risk_equations,
      describe = describe_sample,
      has_claims = TRUE
    ),
    mcerror_simulator = new_model_kind(
      read = refuse_simulator,
      likelihood = refuse_simulator,
      residuals = refuse_simulator,
      dynamics = NULL,
      started_states = no_started_states,
      check_terms = check_simulated_terms,
      design = refuse_simulated_records,
      at_values = tried_simulator,
      equations = simulator_equations,
      describe = refuse_simulator
    )
  )
}

# A function of a diffusion's fit, which is `hidden` if some of its states are, and else `seen`.
unless_hidden <- function(seen, hidden) {
  function(fit, ...) {
    (if (is_filtered(fit$series) || !is.null(fit$model$observe)) hidden else seen)(fit, ...)
  }
}
