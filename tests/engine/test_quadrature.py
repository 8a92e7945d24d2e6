"""The engine against brute-force integration on tiny networks. The oracles share no code with it."""

import numpy as np
import pytest
from scipy import special, stats
from support.agreement import Z

import nmafit

INVERSE = {
    "logit": special.expit,
    "probit": special.ndtr,
    "cloglog": lambda eta: -np.expm1(-np.exp(np.minimum(eta, 50))),
    "log": lambda eta: np.exp(np.minimum(eta, 50)),
    "identity": lambda eta: eta,
}


def table(studies, size="n"):
    arms = [
        (f"S{index}", name, *arm) for index, pair in enumerate(studies) for name, arm in zip("AB", pair, strict=True)
    ]
    return dict(zip(("study", "treatment", "events", size), map(list, zip(*arms, strict=True)), strict=True))


def middles(lower, upper, count):
    return lower + (np.arange(count) + 0.5) * (upper - lower) / count


def binomial(link):
    def likelihood(eta, events, n):
        risk = INVERSE[link](eta)
        return np.where((risk >= 0) & (risk <= 1), stats.binom.pmf(events, n, np.clip(risk, 1e-200, 1)), 0)

    return likelihood


def poisson(eta, events, exposure):
    return stats.poisson.pmf(events, exposure * np.exp(np.minimum(eta, 50)))


def study_curve(likelihood, arms, eta, baseline_sd):
    """A study's likelihood at each difference on the grid's own spacing, its two predictors' mean integrated out."""
    control, treated = (likelihood(eta, *arm) for arm in arms)
    joint = np.outer(control, treated) * stats.norm.pdf(np.add.outer(eta, eta) / 2, 0, baseline_sd)
    return np.array([joint.trace(offset) for offset in range(1 - len(eta), len(eta))])


def posterior(likelihood, studies, eta, effect_sd, baseline_sd, tau=None, tau_prior=None):
    """Marginals of the effect and of tau for a pairwise meta-analysis.

    The mean of a study's two arm effects widens the prior of its baseline by a quarter of tau squared.
    """
    d = (eta[1] - eta[0]) * np.arange(1 - len(eta), len(eta))
    prior = stats.norm.pdf(d, 0, effect_sd)
    if tau is None:
        return (d, prior * np.prod([study_curve(likelihood, arms, eta, baseline_sd) for arms in studies], 0)), None
    joint = np.outer(tau_prior(tau), prior)
    for row, sd in zip(joint, tau, strict=True):
        kernel = stats.norm.pdf(d, 0, sd)
        for arms in studies:
            curve = study_curve(likelihood, arms, eta, np.hypot(baseline_sd, sd / 2))
            row *= np.convolve(curve, kernel / kernel.sum(), "same")
    return (d, joint.sum(0)), (tau, joint.sum(1))


def assert_matches(draws, summary, marginal):
    """The mean, and the share of draws below points through the whole distribution."""
    x, mass = marginal[0], marginal[1] / marginal[1].sum()
    assert abs(summary["mean"] - x @ mass) <= Z * summary["mcse"]
    for level in (0.025, 0.25, 0.5, 0.75, 0.975):
        cell = np.searchsorted(mass.cumsum(), level)
        share, below = mass.cumsum()[cell], draws < (x[cell] + x[cell + 1]) / 2
        error = max(below.mean(1).std(ddof=1) / np.sqrt(len(draws)), np.sqrt(share * (1 - share) / draws.size))
        assert abs(below.mean() - share) <= Z * error, level


USUAL = [((12, 40), (20, 41)), ((3, 25), (4, 22)), ((30, 90), (33, 88))]
RARE = [((0, 60), (2, 58)), ((1, 100), (0, 95)), ((0, 30), (0, 30)), ((1, 45), (3, 50))]
NO_EVENTS = [((4, 50), (0, 52)), ((7, 80), (0, 75))]
ONLY_EVENTS = [((20, 25), (24, 24)), ((9, 10), (11, 12))]
WIDE = middles(-24, 24, 400)


@pytest.mark.parametrize(
    ("studies", "link", "eta"),
    [
        (USUAL, "logit", middles(-6, 3, 400)),
        (USUAL, "probit", middles(-4, 2, 400)),
        (USUAL, "cloglog", middles(-6, 2, 400)),
        (USUAL, "log", middles(-6, 0, 400)),
        (USUAL, "identity", middles(0, 1, 400)),
        (RARE, "logit", WIDE),
        (RARE, "identity", middles(0, 0.4, 800)),
        (NO_EVENTS, "logit", WIDE),
        (ONLY_EVENTS, "log", middles(-2, 0, 800)),
    ],
)
@pytest.mark.parametrize("effects", ["common", "random"])
def test_binomial(studies, link, eta, effects):
    scale = {"identity": 0.03, "log": 0.2}.get(link, 1)
    priors = {"prior_effect": "normal(0,3)", "prior_baseline": "normal(0,4)", "prior_tau": f"halfnormal({scale})"}
    fit = nmafit.fit(table(studies), link=link, effects=effects, **priors)
    tau = middles(0, 4.5 * scale, 45) if effects == "random" else None
    d, tau = posterior(binomial(link), studies, eta, 3, 4, tau, stats.halfnorm(0, scale).pdf)
    assert_matches(fit.effect_draws[1], fit.relative_effects().rows()[0], d)
    if tau:
        assert_matches(fit.hyperparameter_draws("tau"), fit.to_dict()["tau"], tau)


@pytest.mark.parametrize(
    ("text", "density"),
    [
        ("uniform(0,3)", stats.uniform(0, 3).pdf),
        ("lognormal(-0.7,0.4)", stats.lognorm(0.4, scale=np.exp(-0.7)).pdf),
    ],
)
@pytest.mark.parametrize("studies", [[((0, 120.0), (3, 110.0)), ((5, 300.0), (2, 310.0))], [((8, 50.0), (3, 45.0))]])
def test_rates_in_one_or_two_studies(studies, text, density):
    priors = {"prior_effect": "normal(0,3)", "prior_baseline": "normal(0,4)", "prior_tau": text}
    fit = nmafit.fit(table(studies, "exposure"), **priors)
    d, tau = posterior(poisson, studies, middles(-20, 4, 400), 3, 4, middles(0, 3, 60), density)
    assert_matches(fit.effect_draws[1], fit.relative_effects().rows()[0], d)
    assert_matches(fit.hyperparameter_draws("tau"), fit.to_dict()["tau"], tau)


def contrast_posterior(y, covariance, design, same_study, effect_sd, tau, tau_prior):
    """Tau's marginal, and the mean and variance of the effects, in the usual multivariate form."""
    between = (same_study + np.eye(len(y))) / 2
    mass, first, second = [], [], []
    for sd in tau:
        noise = covariance + sd**2 * between
        mass.append(stats.multivariate_normal(cov=noise + effect_sd**2 * design @ design.T).pdf(y) * tau_prior(sd))
        variance = np.linalg.inv(design.T @ np.linalg.solve(noise, design) + np.eye(design.shape[1]) / effect_sd**2)
        first.append(variance @ design.T @ np.linalg.solve(noise, y))
        second.append(np.diag(variance) + first[-1] ** 2)
    mass = np.array(mass) / np.sum(mass)
    return mass, mass @ first, mass @ second - (mass @ first) ** 2


@pytest.mark.parametrize(
    ("text", "density"),
    [
        ("halfnormal(0.5)", stats.halfnorm(0, 0.5).pdf),
        ("half-cauchy(0.3)", stats.halfcauchy(0, 0.3).pdf),
        ("halft(4,0.5)", stats.t(4, 0, 0.5).pdf),
        ("lognormal_squared(-2,1.5)", lambda tau: stats.lognorm(1.5, scale=np.exp(-2)).pdf(tau**2) * tau),
    ],
)
def test_contrasts_with_a_three_arm_trial(text, density):
    data = {
        "study": list("1112233445566"),
        "treatment": list("ABCABBCACABBC"),
        "diff": [None, 0.4, 1.1, None, 0.9, None, 0.1, None, 0.3, None, 0.2, None, 0.8],
        "se": [0.2, 0.3, 0.35, None, 0.25, None, 0.4, None, 0.3, None, 0.2, None, 0.3],
    }
    y, covariance = np.array([0.4, 1.1, 0.9, 0.1, 0.3, 0.2, 0.8]), np.diag([0.3, 0.35, 0.25, 0.4, 0.3, 0.2, 0.3]) ** 2
    covariance[0, 1] = covariance[1, 0] = 0.2**2
    design = np.array([[1, 0], [0, 1], [1, 0], [-1, 1], [0, 1], [1, 0], [-1, 1]])
    study, tau = np.array([1, 1, 2, 3, 4, 5, 6]), middles(0, 8, 800)
    mass, mean, variance = contrast_posterior(y, covariance, design, study[:, None] == study, 5, tau, density)
    fit = nmafit.fit(data, prior_effect="normal(0,5)", prior_tau=text, ess=50_000)
    assert_matches(fit.hyperparameter_draws("tau"), fit.to_dict()["tau"], (tau, mass))
    draws = fit.effect_draws[1:].reshape(2, -1)
    squares = (draws - mean[:, None]) ** 2
    assert (np.abs(draws.mean(1) - mean) <= Z * np.sqrt(variance / draws.shape[1])).all()
    assert (np.abs(squares.mean(1) - variance) <= Z * squares.std(1) / np.sqrt(draws.shape[1])).all()


@pytest.mark.parametrize("treated", [(110_000, 220_500, 54_000), (110_000, 217_400, 55_100)], ids=["spread", "alike"])
def test_a_million_patients_in_each_arm(treated):
    """At this size each log odds ratio is normal to within a few millionths."""
    control, n = np.array([100_000, 200_000, 50_000]), 1_000_000
    studies = [((int(a), n), (b, n)) for a, b in zip(control, treated, strict=True)]
    y = special.logit(np.array(treated) / n) - special.logit(control / n)
    variance = sum(1 / events + 1 / (n - events) for events in (control, np.array(treated)))
    tau = middles(0, 0.1, 1000)
    mass, mean, _ = contrast_posterior(
        y, np.diag(variance), np.ones((3, 1)), np.eye(3), 10, tau, stats.halfnorm(0, 0.02).pdf
    )
    fit = nmafit.fit(table(studies), prior_tau="halfnormal(0.02)")
    effect = fit.relative_effects().rows()[0]
    assert_matches(fit.hyperparameter_draws("tau"), fit.to_dict()["tau"], (tau, mass))
    assert abs(effect["mean"] - mean[0]) <= Z * effect["mcse"]


def test_the_dic_of_normal_data_is_exact():
    """Under a common effect and flat priors, pD counts the parameters, and the rest is least squares."""
    mean, se = np.array([1.0, 2.5, 0.3, 0.9, 4.0, 6.0]), np.array([0.5, 0.4, 0.3, 0.6, 0.7, 0.2])
    data = {"study": list("112233"), "treatment": list("ABABAB"), "mean": list(mean), "se": list(se)}
    fit = nmafit.fit(data, effects="common", prior_effect="normal(0,1e4)", prior_baseline="normal(0,1e4)")
    y, weight = mean[1::2] - mean[::2], 1 / (se[1::2] ** 2 + se[::2] ** 2)
    q = weight @ (y - weight @ y / weight.sum()) ** 2
    assert fit.model_fit().rows() == [pytest.approx({"resdev": q + 4, "pd": 4, "dic": q + 8, "points": 6})]
