test_that("models of laws print their equations and parameters", {
  expect_output(print(iid_model(~ gamma(a, a / m))), "shape = a, rate = a/m.*Parameters: a, m")
  model <- risk_model("exp", loading = 0.2, diffusion = TRUE, interest = 0.03, counts = "nbinom")
  expect_output(print(model), "(1.2 lambda E[z] + 0.03 x) dt - dloss + sigma dW", fixed = TRUE)
  expect_output(print(risk_model("exp", retained = ~ pmin(z, 5))), "claims\n  loss = sum of pmin")
})
