"""The curves that a fit gives: each arm's own, and each treatment's in each population."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from nmafit.arrays import Floats, batches
from nmafit.fitting.fitted import Fitted
from nmafit.model.outcomes.survival.hazards import Hazards
from nmafit.model.outcomes.survival.quadrature import GaussRule
from nmafit.model.outcomes.survival.scope import LEVEL_ONLY, baseline_study
from nmafit.notices import FROM_PRIOR, NOT_ESTIMABLE
from nmafit.results.families.population.populations import kept_theta, populations, target_population
from nmafit.results.families.survival.curve import Curve
from nmafit.results.untyped import join_labels

MAX_CURVES = 40
"""Past this many pairs of a study and a treatment, each study shows its own arms unless one is chosen."""
NODES = 12
"""Of the Gauss rule that stands in for a population's predictors, in each draw."""


class Population(NamedTuple):
    name: str
    study: int
    """Whose baseline hazard it has."""
    points: Floats | None
    """(points, covariates), in an adjusted model."""


class Prediction(NamedTuple):
    population: str
    treatment: str
    curve: Curve | None
    """None if it is not estimable."""
    caveat: str
    followed_to: float
    """Past this time the curve is extrapolated: the end of the study's follow-up, or of any on the treatment."""


class Predictor:
    """Draws are those in `fit.posterior.arms.kept`."""

    def __init__(self, fit: Fitted) -> None:
        self.fit, self.network = fit, fit.model.network
        hazards = fit.model.require(Hazards)
        self.records, self.shapes, self.adjustment = hazards.records, hazards.shapes, hazards.adjustment
        self.theta, self.eta = kept_theta(fit), fit.posterior.arms.eta.T
        self.strata = {int(arm): stratum for stratum in self.shapes.strata for arm in stratum.arms}
        self.last_times = np.zeros(len(self.network))
        self.last_times[list(self.strata)] = [self.records.of_arms(np.array([arm])).last_time for arm in self.strata]
        self.studies = sorted({int(self.network.study[arm]) for arm in self.strata})
        self.chosen = baseline_study(self.network, fit.spec)

    def follow_up(self, study: int) -> float:
        return float(self.last_times[self.network.study == study].max())

    def unseen_start(self, study: int) -> float:
        """The time before which nobody in the study is followed, unless that is too short to matter."""
        own = self.records.of_arms(self.network.arms_of(study))
        return float(own.entry.min()) if own.entry.min() > np.median(own.time) / 50 else 0.0

    def _row(self, treatment: int, covariates: Floats | None) -> Floats:
        """Over `theta`: this treatment at these covariates, against the reference at the centre."""
        row = self.fit.model.effect_rows[treatment].copy()
        if self.adjustment and covariates is not None:
            row[self.adjustment.columns] += self.adjustment.rows(covariates, treatment)
        return row

    def _arm_row(self, arm: int) -> Floats:
        means = self.adjustment.covariates.means[arm] if self.adjustment else None
        return self._row(self.network.treatment[arm], means)

    @cached_property
    def transports(self) -> bool:
        """Whether effects, and any adjustment, are all that sets arms apart, so that they carry to other studies."""
        model, network = self.fit.model, self.network
        if self.fit.spec.survival.shape_by == "arm" or model.problem.loading is not None:
            return False
        if model.effect_names[: len(network.treatments)] != network.treatments:
            return False
        rest = model.problem.design - [self._arm_row(arm) for arm in range(len(network))]
        return np.allclose(rest, rest[network.first_arm[network.study]])

    @property
    def is_crowded(self) -> bool:
        return self.chosen is None and len(self.studies) * len(self.network.treatments) > MAX_CURVES

    @cached_property
    def populations(self) -> list[Population]:
        """The target comes last, if there is one and it has a baseline."""
        studies = self.studies if self.chosen is None else [self.chosen]
        if not self.adjustment:
            return [Population(self.network.studies[study], study, None) for study in studies]
        by_study, target = {one.study: one for one in populations(self.fit)}, target_population(self.fit)
        found = [Population(by_study[study].name, study, by_study[study].points) for study in studies]
        if target and len(studies) == 1 and target.study != studies[0]:
            found.append(Population(target.name, studies[0], target.points))
        return found

    def predictions(self, population: Population) -> list[Prediction]:
        treatments = np.arange(len(self.network.treatments))
        if self.is_crowded or not self.transports:
            treatments = np.sort(self.network.treatment[self.network.arms_of(population.study)])
        return [self._predict(population, treatment) for treatment in treatments.tolist()]

    def _predict(self, population: Population, treatment: int) -> Prediction:
        """The baseline is the study's reference arm or else the mean of its arms; effects are the network's means."""
        network, adjustment, points = self.network, self.adjustment, population.points
        arms, mean = network.arms_of(population.study), None if points is None else points.mean(0)
        if self.transports:
            on_reference = [
                arm for arm in arms if network.treatments[network.treatment[arm]] == self.fit.model.reference
            ]
            anchors = on_reference or list(arms)
            shift = self._row(treatment, mean) - np.mean([self._arm_row(arm) for arm in anchors], axis=0)
        else:
            anchors, shift = list(arms[network.treatment[arms] == treatment]), np.zeros(len(self.theta))
            if adjustment and mean is not None:
                shift[adjustment.columns] = adjustment.rows(mean, treatment, adjustment.covariates.means[anchors[0]])
        shift[np.abs(shift) < 1e-12] = 0
        [caveat], name = self.fit.model.caveat_labels(shift[None]), network.treatments[treatment]
        caveat = join_labels(caveat.replace(LEVEL_ONLY.label, ""))  # a curve has the shape too
        given = network.treatment == treatment
        if caveat == NOT_ESTIMABLE.label or not given.any():
            return Prediction(population.name, name, None, NOT_ESTIMABLE.label, 0.0)
        spread = None
        if adjustment and points is not None:
            spread = adjustment.spread_rows(points, treatment, points.mean(0))
        curve = self._curve(anchors[0], treatment, self.eta[anchors].mean(0) + shift @ self.theta, spread)
        if not network.column("events")[arms].any():
            caveat = join_labels(caveat, FROM_PRIOR.label)
        if self.unseen_start(population.study):
            return Prediction(population.name, name, curve, caveat, 0.0)
        own = self.last_times[anchors[0]] if self.fit.spec.survival.shape_by == "arm" else self.last_times[given].max()
        return Prediction(population.name, name, curve, caveat, min(self.follow_up(population.study), own or np.inf))

    def fitted(self, arm: int) -> Curve:
        """For the arm's own patients, with its own random effect: what its Kaplan-Meier estimate should follow."""
        adjustment, spread = self.adjustment, None
        if adjustment and adjustment.integrated[arm]:
            spread = adjustment.point_rows(np.array([arm]))[0]
        elif adjustment:
            spread = adjustment.patient_rows()[adjustment.covariates.arm == arm]
        return self._curve(arm, self.network.treatment[arm], self.eta[arm], spread)

    def _curve(self, arm: int, treatment: int, level: Floats, spread: Floats | None) -> Curve:
        predictor, shares = level[None], np.ones((1, len(level)))
        if self.adjustment and spread is not None:
            distinct, counts = np.unique(spread, axis=0, return_counts=True)
            slopes = self.theta[self.adjustment.columns].T
            parts = batches(len(slopes), len(distinct), 20_000)
            rules = (GaussRule(slopes[part] @ distinct.T, counts / counts.sum(), NODES) for part in parts)
            nodes, shares = np.concatenate([(rule.nodes, rule.weights) for rule in rules], axis=1).transpose(0, 2, 1)
            predictor = level + nodes
        stratum, study = self.strata[int(arm)], self.network.study[arm]
        shape = self.shapes.of(stratum, treatment)
        own = self.records.of_arms(self.network.arms_of(study))
        times = own.event_times if len(own.event_times) else own.time[own.time > 0]
        landmarks = np.quantile(times, np.linspace(0, 1, 9)[1:])
        return Curve(stratum.family, shape.weights @ self.theta[shape.columns], predictor, shares, landmarks)
