"""Do the bridged studies that inform the same effect agree as well as the model of baselines says that they should?

The test is Cochran's Q among the studies, with the variances that the model gives them before any extra SD. Its
p-value is averaged over the posterior of those variances, which come from the trials alone wherever they can.
"""

from typing import NamedTuple

import numpy as np

from nmafit.arrays import Bools, Floats, group_sum
from nmafit.data.network import Network
from nmafit.errors import ConvergenceError, InputError, listing
from nmafit.fitting.fit import fit_network
from nmafit.fitting.fitted import Fitted
from nmafit.fitting.stages import flat_draws
from nmafit.model.baselines.anchors import BridgeShifts, Span
from nmafit.model.baselines.extra_sd import GROUP, NAME, disagreement_freedom
from nmafit.model.baselines.predicted import Stages
from nmafit.model.baselines.prepare import WEIGHT
from nmafit.model.outcomes.scale import arm_estimates
from nmafit.notices import LEAST_SAMPLED_P, Finding, p_text
from nmafit.results.families import PartResults
from nmafit.table import Table

DISAGREE = "bridged_studies_disagree"
LEVEL = 0.05
DRAWS = 400
REFIT_ESS = 400


class Expectation(NamedTuple):
    """Of each bridged arm's true outcome on the link scale. Each is (arms, draws)."""

    mean: Floats
    """Up to the unanchored effects."""
    study_sd: Floats
    """Of what the arms of a study share."""
    arm_sd: Floats


class Agreement(NamedTuple):
    studies: tuple[str, ...]
    departures: Floats
    """(studies,): each one's outcome, less that which the bridged studies together predict."""
    sds: Floats
    """(studies,): how far each is expected to stray."""
    q: float
    df: int
    p: float


def agreement_results(fit: Fitted) -> PartResults:
    """The table of the bridged studies' departures, and a finding if they are larger than chance explains."""
    agreement = bridge_agreement(fit)
    if agreement is None:
        return PartResults({})
    p_value = p_text(agreement.p, LEAST_SAMPLED_P)
    test = f"median Q = {agreement.q:.1f} on {agreement.df} df, mean {p_value}"
    rows = (
        {"study": study, "departure": departure, "expected_sd": sd}
        for study, departure, sd in zip(agreement.studies, agreement.departures, agreement.sds, strict=True)
    )
    note = (
        "A departure is from what the bridged studies together predict, on the link scale. The expected SDs are "
        f"uncertain, so Cochran's test is made in each posterior draw: {test}."
    )
    title, scale = "Agreement among the bridged studies", fit.model.outcome.measure.name
    tables = {"bridge_agreement": Table.of(title, rows, scale, [note], {"expected_sd": "Expected SD"})}
    if agreement.p >= LEVEL:
        return PartResults(tables)
    if (extra_sd := fit.hyperparameter_draws(f"{GROUP} {NAME}")) is not None:
        consequence = f"The unanchored intervals are widened for it, by an extra SD of about {np.median(extra_sd):.2g}"
    else:
        consequence = "This model allows them no extra SD, so its unanchored intervals may be too narrow"
        if not fit.spec.bridge.is_cut:
            consequence += ", and the disagreement can reach the randomised contrasts; --baseline predicted avoids both"
    finding = Finding(
        f"The bridged studies ({listing(agreement.studies)}) disagree by more than the model of baselines explains "
        f"({test}), which suggests that their patients are not like the trials'. {consequence}. No interval allows for "
        "a bias that they all share.",
        DISAGREE,
    )
    return PartResults(tables, (finding,))


def bridge_agreement(fit: Fitted) -> Agreement | None:
    """None unless two bridged studies with related baselines inform the same effect."""
    span = fit.model.part(Span)
    if span is None or fit.spec.bridge.baseline_model == "unrelated" or not span.rows.any():
        return None
    arms = np.count_nonzero(span.rows, axis=1) > 0
    network, design = span.network, span.rows[arms] @ span.directions
    if not (df := disagreement_freedom(network.study[arms], design)):
        return None
    if not fit.spec.bridge.is_cut and (without_feedback := _without_feedback(fit)):
        return bridge_agreement(without_feedback) or _agreement(fit, network, arms, design, df)
    return _agreement(fit, network, arms, design, df)


def _without_feedback(fit: Fitted) -> Fitted | None:
    """The fit under --baseline predicted, if there can be one.

    In a joint model, studies that disagree raise tau and the SD of baselines, and then seem to agree.
    """
    spec = fit.spec.replace(baseline="predicted", prior_bridge_sd=None, ess=min(fit.spec.ess or REFIT_ESS, REFIT_ESS))
    try:
        return fit_network(fit.network, spec, progress=False)
    except (InputError, ConvergenceError):
        return None


def _agreement(fit: Fitted, network: Network, arms: Bools, design: Floats, df: int) -> Agreement:
    """Among these `arms` of `network`. `design` (these arms, directions) is what each one informs."""
    from scipy.special import chdtrc

    studies, first_arms, study = np.unique(network.study[arms], return_index=True, return_inverse=True)
    expected = _expectation(fit, network, arms)
    y, variance = (by_arm[arms, None] for by_arm in arm_estimates(network, fit.model.outcome))
    variance = variance / network.numbers[WEIGHT][arms, None]
    # A study counts through the plain mean of its arms. Arrays are now (draws, studies).
    counts = np.bincount(study)[:, None]
    outcomes = (group_sum(study, y - expected.mean) / counts).T
    variances = (expected.study_sd[first_arms] ** 2 + group_sum(study, variance + expected.arm_sd**2) / counts**2).T
    standardised = outcomes / np.sqrt(variances)
    weighted_design = design[first_arms] / np.sqrt(variances)[:, :, None]
    residuals = standardised - (weighted_design @ (np.linalg.pinv(weighted_design) @ standardised[:, :, None]))[:, :, 0]
    q = (residuals**2).sum(1)
    return Agreement(
        studies=tuple(network.studies[index] for index in studies),
        departures=np.median(residuals * np.sqrt(variances), axis=0),
        sds=np.sqrt(np.median(variances, axis=0)),
        q=float(np.median(q)),
        df=df,
        p=float(chdtrc(df, q).mean()),
    )


def _expectation(fit: Fitted, network: Network, arms: Bools) -> Expectation:
    """At evenly spaced draws, and without any extra SD."""
    theta, phi = flat_draws(fit.posterior.theta), flat_draws(fit.posterior.phi)
    chosen = np.linspace(0, theta.shape[1] - 1, DRAWS).astype(int)
    theta, phi = theta[:, chosen], phi[:, chosen]
    if stages := fit.model.part(Stages):
        assert stages.links
        draws = stages.split(theta, phi)
        if stages.controls.matches is not None:  # a fit keeps no draws of them, so their own estimates stand in
            y, variance = arm_estimates(stages.controls.model.network, fit.model.outcome)
            levels = fit.generator("matched controls").normal(y, np.sqrt(variance), (DRAWS, len(y)))
            draws = draws._replace(levels=levels.T)
        problem, rows = stages.links.problem, np.ones(arms.sum(), bool)
        phi, mean = stages.conditions(draws._replace(extra_sd=phi[:0]))
    else:
        problem, rows = fit.model.problem, arms
        if shifts := fit.model.part(BridgeShifts):
            theta[shifts.columns] = 0
        mean = (problem.design @ theta + problem.study_mean.at(phi)[network.study])[arms]
    arm_sd = np.zeros_like(mean) if problem.arm_sd is None else problem.arm_sd.at(phi)[rows]
    return Expectation(mean, problem.study_sd.at(phi)[problem.study][rows], arm_sd)
