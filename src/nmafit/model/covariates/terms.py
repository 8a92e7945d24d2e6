"""Slopes and interactions, across studies and within arms."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from nmafit.arrays import Floats, Ints
from nmafit.errors import InputError
from nmafit.model.builder import Linear, ModelBuilder
from nmafit.model.covariates.covariate import Covariate
from nmafit.model.covariates.interactions import Groups, even_out_prior, interaction_groups
from nmafit.model.effects.unrelated import EFFECT_SD
from nmafit.model.likelihoods.rows import RowDesign
from nmafit.model.outcomes.scale import arm_estimates
from nmafit.model.priors import halfnormal, normal

Level = Literal["across", "within", "pooled"]
"""What a slope is on: studies' or arms' means, patients' distances from their arm's mean, or both."""


@dataclass(frozen=True, eq=False)
class Term:
    """One covariate at one level, on the baseline or on the effects."""

    covariate: Covariate
    level: Level
    groups: Groups | None
    """`None` for a slope on the baseline."""
    columns: Ints
    """Of `theta`."""
    slopes: Floats
    """(covariate's columns, groups, columns): each slope in the covariate's own units."""

    def shift(self, change: Floats) -> Linear:
        """What this change (covariate's columns,) adds to each reported effect."""
        if self.groups is None or self.groups.effects is None:
            raise InputError(
                "--at needs effects that follow the treatments, which this model lacks. Use --centre.", option="at"
            )
        return Linear(self.columns, self.groups.effects @ np.tensordot(change, self.slopes, 1))


class Terms:
    """Adds terms to a model. In `theta` a slope is per `Covariate.spread`, so that units cannot upset arithmetic."""

    def __init__(self, builder: ModelBuilder) -> None:
        self.builder = builder
        self.added: list[Term] = []
        self._covariates: dict[str, Covariate] = {}

    def covariate(self, name: str) -> Covariate:
        """The same object, however the name is spelled."""
        builder, name = self.builder, self.builder.network.column_name(name)
        if name not in self._covariates:
            self._covariates[name] = Covariate(builder.network, builder.spec.regression, name, builder.note)
        return self._covariates[name]

    @cached_property
    def groups(self) -> Groups:
        return interaction_groups(self.builder)

    def _yardstick(self, least: float) -> float:
        """For default priors: a covariate may explain the spread of arms or of patients, and not only effects."""
        builder, network = self.builder, self.builder.network
        if not builder.outcome.has_units:
            return 1.0
        levels = arm_estimates(network, builder.outcome)[0][~network.of_kind("contrast")]
        sizes = [least]
        if len(levels):
            sizes.append(float(levels.std()))
        if network.patients:
            sizes.append(float(network.patients.numbers["y"].std()))
        return max(sizes)

    def _members(self, groups: Groups | None) -> Floats:
        """(arms, groups): a slope on the baseline has one group, of every arm."""
        return np.ones((len(self.builder.network), 1)) if groups is None else groups.arms

    def add(self, covariate: Covariate, level: Level, on_effects: bool) -> None:
        """Adds the covariate's interactions with treatment, or else its slope on the baseline."""
        groups = self.groups if on_effects else None
        parts = [
            self._add_columns(label, spread, level, groups)
            for label, spread in zip(covariate.labels, covariate.spread, strict=True)
        ]
        columns = np.concatenate([part.columns for part in parts])
        slopes = np.array([part.over(len(self.builder.names))[:, columns] for part in parts])
        term = Term(covariate, level, groups, columns, slopes)
        if level != "within":
            values = covariate.by_study if on_effects and level == "across" else covariate.by_arm
            if level == "across" and not covariate.exceeds_rounding(values - values[0]):
                raise InputError(
                    f"{covariate.name} is the same in every study, so it has no slope across studies.",
                    option="regress" if on_effects else "across",
                )
            away = values - covariate.centre
            self.builder.set_design(columns, np.einsum("ak,ag,kgc->ac", away, self._members(groups), slopes))
        self.added.append(term)
        self._report(term)

    def _add_columns(self, label: str, spread: float, level: Level, groups: Groups | None) -> Linear:
        """Each group's slope on one column of a covariate."""
        builder = self.builder
        slope_scale = builder.spec.regression.slope_scale or EFFECT_SD * self._yardstick(builder.unit())
        default = normal(0, slope_scale / spread)
        parameter = "each slope" if builder.spec.regression.prior_slope else f"each slope on {label}"
        mean, sd = np.array(builder.prior("prior_slope", parameter, default).prior.values) * spread
        names = _names(label, level, groups)
        if groups is None or groups.kind != "exchangeable":
            return Linear(builder.add_columns(names, None, mean, sd**-2), np.eye(len(names)) / spread)
        mean_name = f"{label}:mean of treatments ({level})"
        centre = builder.add_columns([mean_name], None, mean, sd**-2)
        builder.report("slopes", mean_name, centre, 1 / spread)
        default = halfnormal(self._yardstick(builder.sd_yardstick()) / spread)
        prior = builder.prior("prior_slope_sd", f"the SD of interactions with {label}", default, for_sd=True).prior
        # The deviations are in the covariate's own units, as their SD is reported.
        scale = builder.add_hyperparameter("slope_sd", f"{label} ({level})", prior.for_sd())
        deviations = builder.add_exchangeable(names, None, scale)
        return Linear(centre, np.full((len(names), 1), 1 / spread)).plus(Linear(deviations, np.eye(len(names))))

    def even_out_priors(self) -> None:
        """Where the reference stands in for a control, keeps its choice from moving any contrast."""
        slopes = {(term.covariate, term.level): term.columns for term in self.added if term.groups is None}
        for term in self.added:
            if term.groups is None or term.groups.has_control:
                continue
            # Across studies, it is their baselines that hold the slope under the reference.
            slope = np.empty(0, np.intp) if term.level == "across" else slopes[term.covariate, term.level]
            for index, interactions in enumerate(term.columns.reshape(len(term.covariate.labels), -1)):
                even_out_prior(self.builder, interactions, slope[index : index + 1])

    def _shown(self, term: Term) -> Ints:
        """The groups worth a row: within arms, those that have patients."""
        arms = self.builder.network.has_patients if term.level == "within" else slice(None)
        return np.flatnonzero(self._members(term.groups)[arms].any(0))

    def _report(self, term: Term) -> None:
        for label, slopes in zip(term.covariate.labels, term.slopes, strict=True):
            names = _names(label, term.level, term.groups)
            for group in self._shown(term):
                self.builder.report("slopes", names[group], term.columns, slopes[group])

    def report_ecological_bias(self) -> None:
        """The slope across studies less that within arms, wherever the model has both."""
        across = {(term.covariate, term.groups is None): term for term in self.added if term.level == "across"}
        for within in self.added:
            other = across.get((within.covariate, within.groups is None))
            if within.level != "within" or other is None:
                continue
            columns = np.concatenate([other.columns, within.columns])
            differences = np.concatenate([other.slopes, -within.slopes], axis=2)
            for label, rows in zip(within.covariate.labels, differences, strict=True):
                for group in self._shown(within):
                    name = f"{label}:{within.groups.names[group]}" if within.groups else label
                    self.builder.report("ecological_bias", name, columns, rows[group])

    def row_design(self) -> RowDesign:
        """What the terms add to each patient beyond the arm's predictor."""
        network = self.builder.network
        assert network.patients
        terms = [term for term in self.added if term.level != "across"]
        if not terms:
            return RowDesign.dense(np.empty(0, np.intp), np.empty((len(network.patients.arm), 0)), len(network))
        covariates = list(dict.fromkeys(term.covariate for term in terms))
        widths = np.array([len(covariate.labels) for covariate in covariates])
        first_column = dict(zip(covariates, widths.cumsum() - widths, strict=True))
        return RowDesign(
            columns=np.concatenate([term.columns for term in terms]),
            values=np.hstack([covariate.within_arms for covariate in covariates]),
            source=np.concatenate([first_column[term.covariate] + term.slopes.any(1).argmax(0) for term in terms]),
            factor=np.hstack([self._members(term.groups) @ term.slopes.sum(0) for term in terms]),
        )


def _names(label: str, level: Level, groups: Groups | None) -> list[str]:
    """Of one column's slopes, as results give them."""
    return [f"{label}:{name} ({level})" for name in groups.names] if groups else [f"{label} ({level})"]
