"""The blocks of BUGS code that `jags` puts a model together from."""

TAU_PRIORS = {
    "normal": "dnorm({0}, pow({1}, -2)) T(0, )",
    "halfnormal": "dnorm(0, pow({0}, -2)) T(0, )",
    "halfcauchy": "dt(0, pow({0}, -2), 1) T(0, )",
    "halft": "dt(0, pow({1}, -2), {0}) T(0, )",
    "uniform": "dunif({0}, {1})",
    "lognormal": "dlnorm({0}, pow({1}, -2))",
    "lognormal_squared": "dlnorm({0} / 2, pow({1} / 2, -2))",
}
BOUNDED = """p[a] <- min(max({risk}, 1.0E-300), 1)
    possible[a] ~ dbern(step({risk}) * step(1 - {risk}))  # rules out a risk outside 0 to 1"""
RISKS = {
    "log": BOUNDED.format(risk="exp(eta[a])"),
    "identity": BOUNDED.format(risk="eta[a]"),
    "cloglog": "cloglog(p[a]) <- log_followup[a] + eta[a]",
    "logit": "logit(p[a]) <- eta[a]",
    "probit": "probit(p[a]) <- eta[a]",
}
LIKELIHOODS = {
    "binary": """{risk}
    events[a] ~ dbin(p[a], n[a])
    dev[a] <- 2 * (logdensity.bin(events[a], events[a] / n[a], n[a]) - logdensity.bin(events[a], p[a], n[a]))""",
    "rate": """log(expected[a]) <- log(exposure[a]) + eta[a]
    events[a] ~ dpois(expected[a])
    dev[a] <- 2 * (logdensity.pois(events[a], events[a]) - logdensity.pois(events[a], expected[a]))""",
    "continuous": """y[a] ~ dnorm(eta[a], pow(se[a], -2))
    dev[a] <- pow((y[a] - eta[a]) / se[a], 2)""",
}
ARMS = """  # Studies that report arms. A study's baseline, mu, is {level}.
  for (s in 1:n_baselines) {{
    mu[s] ~ dnorm({mean:.12g}, pow({sd:.12g}, -2))
    centre[s] <- {centre}
  }}
  for (a in 1:n_reported) {{
    eta[a] <- mu[baseline[a]] - centre[baseline[a]] + theta[arm[a]]
    {likelihood}
  }}"""
# Not dmnorm: with it, the glm module of JAGS 4.3 can give a wrong posterior.
CONTRASTS = """  # Studies that report contrasts. Those of a multi-arm study share the error of their baseline arm.
  for (c in 1:n_contrasts) {
    delta[c] <- theta[own[c]] - theta[against[c]]
    weight[c] <- 1 / max(pow(diff_se[c], 2) - pow(shared_se[block[c]], 2), 1.0E-9 * pow(diff_se[c], 2))
    diff[c] ~ dnorm(delta[c] + shared_se[block[c]] * error[block[c]], weight[c])
    gap[c] <- diff[c] - delta[c]
    pull[c] <- weight[c] * gap[c]
  }
  for (j in 1:n_blocks) {
    error[j] ~ dnorm(0, 1)
    block_dev[j] <- inprod(pull[start[j]:end[j]], gap[start[j]:end[j]]) -
      pow(shared_se[j] * sum(pull[start[j]:end[j]]), 2) / (1 + pow(shared_se[j], 2) * sum(weight[start[j]:end[j]]))
  }"""
EFFECTS = """  # Each effect against the reference has the prior normal({mean:.6g}, {sd:.6g}){alike}.
  d[reference] <- 0
  shared {shared}
  for (k in 1:n_others) {{
    d[other[k]] ~ dnorm(shared, pow({own:.12g}, -2))
  }}"""
RANDOM = """  # An arm's random effect has the variance share * tau^2. With a half on every arm, each contrast has
  # the variance tau^2 and any two in a study the correlation 0.5, as in NICE TSD 2.
  tau ~ {prior}
  for (i in 1:n_arms) {{
    z[i] ~ dnorm(0, 1)
    theta[i] <- d[treatment[i]] + sqrt(share[i]) * tau * z[i]
  }}"""
COMMON = """  for (i in 1:n_arms) {
    theta[i] <- d[treatment[i]]
  }"""
