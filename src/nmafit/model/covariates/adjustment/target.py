"""The target population and its baseline, as the user states them."""

import re
from typing import NamedTuple

import numpy as np

from nmafit.data.columns.cells import heading_key, name_key
from nmafit.data.network import Network
from nmafit.errors import InputError, listing, unknown
from nmafit.model.covariates.adjustment.covariates import Covariates, Moments, stated_number
from nmafit.model.priors import Prior, parse_prior
from nmafit.spec.population import Population

BETA = re.compile(r"\s*beta\s*\((.*),(.*)\)\s*", re.IGNORECASE)


class Target(NamedTuple):
    moments: Moments
    borrowed: list[str]
    """The covariates whose SD is the network's, for want of one."""


def study_index(network: Network, name: str, flag: str) -> int:
    return network.study_index(name, f"study for {flag} named")


def stated_target(covariates: Covariates, options: Population) -> Target:
    places = {
        heading_key(name + ending): (row, index)
        for row, ending in ((1, "_sd"), (0, "_mean"), (0, ""))
        for index, name in enumerate(covariates.names)
    }
    mean, sd = given = np.full((2, len(covariates.names)), np.nan)
    for name, value in options.target.items():
        if heading_key(name) not in places:
            raise unknown("adjusted covariate for --target named", name, covariates.names)
        given[places[heading_key(name)]] = stated_number("--target", name, value)
    names, binary = np.array(covariates.names, object), covariates.binary
    for wrong, cause in (
        (np.isnan(mean), "needs the mean of"),
        (binary & ((mean < 0) | (mean > 1)), "needs a proportion, from 0 to 1, for"),
        (binary & ~np.isnan(sd), "takes a proportion and no SD for"),
        (sd < 0, "needs an SD of zero or more for"),
    ):
        if wrong.any():
            raise InputError(f"--target {cause} {listing(names[wrong])}.", option="target")
    sd[binary] = np.sqrt(mean[binary] * (1 - mean[binary]))
    borrowed = np.isnan(sd)
    sd[borrowed] = np.sqrt(np.average(np.nan_to_num(covariates.sds) ** 2, 0, covariates.sizes))[borrowed]
    return Target(Moments(mean, sd), names[borrowed].tolist())


def stated_baseline(network: Network, options: Population) -> Prior | int | None:
    """A distribution, or the study that lends its baseline."""
    text = options.target_baseline
    if text is None:
        return None
    if name_key(text) in map(name_key, network.studies) or "(" not in text:
        study = study_index(network, text, "--target-baseline")
        if network.kinds[study] == "contrast":
            raise InputError(
                f"--target-baseline: {network.studies[study]} gives contrasts only, so has no baseline.",
                option="target_baseline",
            )
        return study
    if not (match := BETA.fullmatch(text)):
        return parse_prior(text, "--target-baseline, if neither a study nor beta(a,b),", ("normal",))
    try:
        shapes = tuple(map(float, match.groups()))
    except ValueError:
        shapes = (0, 0)
    if not all(0 < shape < 1e12 for shape in shapes) or network.kind not in ("binary", "ordered"):
        raise InputError(
            f"--target-baseline {text}: a beta is for a risk, and takes two numbers above zero.",
            option="target_baseline",
        )
    return Prior("beta", shapes)


def target_notes(network: Network, covariates: Covariates, options: Population) -> list[str]:
    """Checks the options before any time is spent on sampling."""
    baseline = stated_baseline(network, options)
    if options.target and options.target_study:
        raise InputError("Give --target or --target-study, not both.", option="target")
    if baseline is not None and not (options.target or options.target_study):
        raise InputError(
            "--target-baseline needs a population: give --target or --target-study.", option="target_baseline"
        )
    if options.target_treatment:
        network.treatment_index(options.target_treatment)
        if not isinstance(baseline, Prior):
            raise InputError("--target-treatment needs a distribution in --target-baseline.", option="target_treatment")
    if options.target_study:
        study_index(network, options.target_study, "--target-study")
    if not options.target:
        return []
    target, notes = stated_target(covariates, options), []
    if beyond := covariates.outside(target.moments.mean):
        notes.append(f"The target lies outside the patient data, so its results extrapolate: {'; '.join(beyond)}.")
    if target.borrowed:
        notes.append(
            f"--target gives no SD of {listing(target.borrowed)}, so the network's within-arm SD stands in. "
            "Conditional effects do not depend on it."
        )
    return notes
