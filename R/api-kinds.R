# The kinds of model, by their class. Each is put together here, above all the layers that it uses.

model_kinds <- function() {
  list(
    mcerror_sde = new_model_kind(
      read = read_sde_data,
      likelihood = sde_likelihood,
      residuals = sde_residuals,
      dynamics = sde_system,
      started_states = function(model) model$states,
      check_terms = check_sde_terms,
      design = series_design,
      equations = format_equations,
      describe = describe_steps,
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
