"""The outcome under one treatment, to which relative effects are added (NICE TSD 5)."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from nmafit.analyses.effects.absolute.scale import NaturalScale
from nmafit.arrays import Bools, Floats, Ints
from nmafit.data.columns.problems import counted
from nmafit.data.network import Network
from nmafit.distributions import parse_amount
from nmafit.errors import InputError, listing
from nmafit.fitting.fit import fit_network
from nmafit.fitting.fitted import Fitted
from nmafit.model.outcomes.scale import link_offsets
from nmafit.spec import Spec
from nmafit.spec.decision import Absolute

OWN_SCALE = {"risk": ("beta", "risk"), "rate": ("gamma", "lognormal", "rate"), "mean": ()}
"""The distributions that describe the outcome itself, and not its link."""
FEWEST_STUDIES = 3
"""With fewer, the spread of baselines would come from its prior."""


class Baseline(NamedTuple):
    draws: Floats
    """On the link scale, for one unit of time."""
    kept: Ints
    source: str
    """Ends the sentence "The baseline is ..."."""


def baseline_draws(fit: Fitted, options: Absolute, scale: NaturalScale, treatment: str) -> Baseline:
    every = np.arange(fit.posterior.theta[:, :, 0].size)
    if options.baseline_outcome is not None:
        if options.baseline_from or options.baseline_study:
            raise InputError(
                "--baseline-outcome states the baseline: leave out --baseline-from and --baseline-study.",
                option="baseline_outcome",
            )
        return _stated(fit, options.baseline_outcome, scale, every)
    if fit.model.effect_names != fit.model.network.treatments or treatment not in fit.network.treatments:
        raise InputError(
            f"No treatment in the data is just {treatment}: state the baseline with --baseline-outcome.",
            option="baseline_outcome",
        )
    if options.baseline_from == "studies" or (len(options.baseline_study) == 1 and not options.baseline_from):
        return _fitted_studies(fit, options.baseline_study, treatment)
    return _separate_model(fit, options, treatment, every)


def _stated(fit: Fitted, stated: str | float, scale: NaturalScale, every: Ints) -> Baseline:
    own = OWN_SCALE[scale.quantity]
    uncertain = parse_amount(stated, f"--baseline-outcome, for a {scale.quantity},", ("normal", "fixed", *own))
    is_bare = uncertain.family == "fixed" and "(" not in str(stated)
    if is_bare and scale.link != "identity" and 0 < uncertain.values[0] < (1 if scale.quantity == "risk" else np.inf):
        raise InputError(
            f"--baseline-outcome {stated} could be a {scale.quantity} or its {scale.link}. "
            f"Write {scale.quantity}({stated}) for the first, or fixed({stated}) for the second.",
            option="baseline_outcome",
        )
    draws = uncertain.draw(fit.generator("baseline"), len(every))
    if uncertain.family in own:
        return Baseline(scale.to_link(draws), every, f"a {scale.quantity} of {uncertain}")
    return Baseline(draws, every, f"{uncertain}" + f" on the {scale.link} scale" * (scale.link != "identity"))


def _chosen_arms(network: Network, names: tuple[str, ...]) -> Bools:
    """The arms of these studies or, if none is named, of all that report arms."""
    has_level = ~network.of_kind("contrast")
    chosen = np.isin(network.study, [network.study_index(name) for name in names])
    if (chosen & ~has_level).any():
        raise network.error(
            chosen & ~has_level, "contrasts give no baseline. Use --baseline-outcome.", option="baseline_outcome"
        )
    return chosen if names else has_level


def _fitted_studies(fit: Fitted, names: tuple[str, ...], treatment: str) -> Baseline:
    """A study without an arm on the treatment gives what its own arms and the mean effects imply."""
    if not names:
        raise InputError("--baseline-from studies needs at least one --baseline-study.", option="baseline_from")
    model, network, kept = fit.model, fit.model.network, fit.posterior.arms.kept
    levels = []
    for study in sorted(set(network.study[_chosen_arms(network, names)].tolist())):
        arms = network.arms_of(study)
        own = arms[network.treatment[arms] == network.treatment_index(treatment)]
        used = own if len(own) else arms
        level = (fit.posterior.arms.eta[:, used] - link_offsets(network, model.outcome)[used]).mean(1)
        if not len(own):
            gap = model.effect_rows[model.effect_index(treatment)] - model.effect_rows[network.treatment[arms]].mean(0)
            if fit.spec.regression.is_used or any(model.caveat_labels(gap[None])):
                raise network.error(
                    arms, f"no arm is on {treatment}. Choose another --baseline-study.", option="baseline_study"
                )
            level = level + fit.combine(gap[None]).ravel()[kept]
        levels.append(level)
    average = "the average of the fitted values" if len(levels) > 1 else "the fitted value"
    return Baseline(np.mean(levels, axis=0), kept, f"{average} in {listing(names)}")


def _at_first_threshold(network: Network) -> Network:
    """The studies that report it, as binary ones."""
    counts = np.array([network.numbers[name] for name in network.categories])
    n, kinds = np.nansum(counts, axis=0), tuple("binary" if kind == "ordered" else kind for kind in network.kinds)
    binary = replace(network.having(events=n - counts[0], n=n), kinds=kinds, categories=())
    return binary.keep(network.by_study(np.isnan(counts[1])) == 0)


def _separate_model(fit: Fitted, options: Absolute, treatment: str, every: Ints) -> Baseline:
    """A random-effects model of one treatment's arms, which cannot disturb the relative effects."""
    network = _at_first_threshold(fit.network) if fit.network.kind == "ordered" else fit.network
    chosen = _chosen_arms(network, options.baseline_study)
    arms = chosen & (network.treatment == network.treatment_index(treatment))
    if options.baseline_study and (lacking := chosen & (network.by_study(arms) == 0)).any():
        raise network.error(lacking, f"no arm is on {treatment}. Use --baseline-from studies.", option="baseline_from")
    count = len(set(network.study[arms].tolist()))
    if count < FEWEST_STUDIES:
        raise InputError(
            f"{network.source}: the outcome under {treatment} is reported by {counted(count, 'study', 'studies')}, "
            f"and a model of baselines needs {FEWEST_STUDIES}. State it with --baseline-outcome"
            + ", or use --baseline-from studies with --baseline-study." * bool(count)
            + "." * (not count),
            option="baseline_outcome",
            source=network.source,
        )
    alone = replace(network.keep(arms), patients=None, texts={}, notes=())
    spec = Spec.of(link=fit.model.outcome.link, effects="common", baseline="exchangeable", seed=fit.spec.seed + 1)
    pooled = fit_network(alone, spec, progress=False)
    rng = fit.generator("baseline")
    found = {one.name: pooled.draws_of(one).ravel() for one in pooled.model.quantities if one.group == "baseline"}
    picks = np.resize(rng.permutation(len(found["mean"])), len(every))
    draws, which = found["mean"][picks], "the mean"
    if options.baseline_from == "predictive":
        draws, which = draws + found["sd"][picks] * rng.standard_normal(len(every)), "the value for a new study"
    priors = listing(f"{used.parameter} ~ {used.prior}" for used in pooled.model.priors)
    source = (
        f"{which} in a separate random-effects model of its arms in {count} studies (NICE TSD 5; mean "
        f"{found['mean'].mean():.3g} and SD {np.median(found['sd']):.3g} on the link scale; priors: {priors})"
    )
    return Baseline(draws, every, source)
