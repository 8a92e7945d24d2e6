"""The target population and its baseline, as the user states them."""

from typing import NamedTuple

import numpy as np

from nmafit.arrays import Bools
from nmafit.data.columns.cells import heading_key, name_key
from nmafit.data.network import Network
from nmafit.distributions import parse_distribution
from nmafit.errors import InputError, blaming, listing, unknown
from nmafit.model.covariates.adjustment.covariates import Covariates, Moments
from nmafit.model.covariates.values import stated_number
from nmafit.model.outcomes.scale import family_of
from nmafit.model.priors import Prior
from nmafit.spec.population import Population


class Target(NamedTuple):
    moments: Moments
    borrowed: list[str]
    """The covariates whose SD is the network's, for want of one."""


def study_index(network: Network, name: str, flag: str) -> int:
    """The study that the user named in this flag."""
    with blaming(flag.removeprefix("--").replace("-", "_")):
        return network.study_index(name, f"study for {flag} named")


def stated_target(covariates: Covariates, options: Population) -> Target:
    """The population of --target, whose keys are NAME or NAME_mean, and NAME_sd."""
    mean, sd = np.full((2, len(covariates.names)), np.nan)
    places = {
        heading_key(name + ending): (moment, index)
        for moment, ending in ((sd, "_sd"), (mean, "_mean"), (mean, ""))
        for index, name in enumerate(covariates.names)
    }
    for name, value in options.target.items():
        if heading_key(name) not in places:
            raise unknown("adjusted covariate for --target named", name, covariates.names, "target")
        moment, index = places[heading_key(name)]
        moment[index] = stated_number("target", name, value)
    names, binary = np.array(covariates.names, object), covariates.binary

    def refuse(wrong: Bools, cause: str) -> None:
        if wrong.any():
            raise InputError(f"--target {cause} {listing(names[wrong])}.", option="target")

    refuse(np.isnan(mean), "needs the mean of")
    refuse(binary & ((mean < 0) | (mean > 1)), "needs a proportion, from 0 to 1, for")
    refuse(binary & ~np.isnan(sd), "takes a proportion and no SD for")
    refuse(sd < 0, "needs an SD of zero or more for")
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
    distribution = parse_distribution(text, "--target-baseline", ("normal", "beta"), option="target_baseline")
    if distribution.family == "beta" and family_of(network.kind).natural_scale != "risk":
        raise InputError(f"--target-baseline {text}: a beta is for a risk.", option="target_baseline")
    return Prior(*distribution)


def target_notes(network: Network, covariates: Covariates, options: Population) -> list[str]:
    """What a reader must know of the target. Its options are checked here, before any time is spent on sampling."""
    baseline = stated_baseline(network, options)
    if options.target and options.target_study:
        raise InputError("Give --target or --target-study, not both.", option="target")
    if baseline is not None and not (options.target or options.target_study):
        raise InputError(
            "--target-baseline needs a population: give --target or --target-study.", option="target_baseline"
        )
    if options.target_treatment:
        with blaming("target_treatment"):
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
