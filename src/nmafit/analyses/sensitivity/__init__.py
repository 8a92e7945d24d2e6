"""How far the results depend on priors, studies and covariates."""
