"""A frequentist analysis of the same model, as a cross-check that involves no prior and no sampling."""

from functools import cached_property
from typing import Any

import numpy as np

from nmafit.engine import FIXED
from nmafit.errors import InputError
from nmafit.model.covariates.settings import Settings
from nmafit.model.loops import require_consistency
from nmafit.model.model import Model
from nmafit.model.pairs import pairs_of
from nmafit.notices import NOT_ESTIMABLE
from nmafit.results.columns import Z95, make_table
from nmafit.results.direct import comparison_rows
from nmafit.results.estimands import comparable_sets
from nmafit.results.least_squares import LeastSquares, Test, moment_tau2
from nmafit.results.observed import evidence_notes, observed_arms, pooled
from nmafit.spec import Spec
from nmafit.table import Table

LABELS = {"q": "Q", "df": "df", "i2": "I-squared", "tau2": "Tau-squared", "p_score": "P-score"}


class Frequentist:
    """Weighted least squares on the model's own design, so component and covariate models work too."""

    def __init__(self, model: Model, spec: Spec) -> None:
        _require_fixed_effects_form(model, spec)
        self.model, self.spec, self.observed = model, spec, observed_arms(model)
        self.pairs, self.used = pairs_of(model), ~self.observed.blank
        if not self.used.any():
            raise InputError(
                f"{model.network.source}: no study has a classical estimate, for want of events.",
                source=model.network.source,
            )
        self._every_arm = LeastSquares(model.network.study, model.problem.design, *self.observed[:2])
        self.common = self._every_arm.of_arms(self.used)
        self.tau2 = moment_tau2(self.common) if spec.effects == "random" else 0.0
        self.solution = self.common.with_heterogeneity(self.tau2)

    def effects(self) -> Table:
        from scipy.special import stdtrit

        model, df, scores = self.model, self.common.test.df, self._p_scores()
        sets = [] if scores is None else comparable_sets(model)
        parts = {one: number + 1 for number, members in enumerate(sets) for one in members if len(sets) > 1}
        rows = []
        for index, (estimate, se) in enumerate(zip(*self.solution.estimate(model.effect_rows), strict=True)):
            row: dict[str, Any] = {"treatment": model.effect_names[index], "estimate": estimate, "se": se}
            row |= {"lower": estimate - Z95 * se, "upper": estimate + Z95 * se}
            if self.spec.effects == "random":
                reach = stdtrit(df, 0.975) * np.sqrt(se**2 + self.tau2) if df else np.nan
                row |= {"prediction_lower": estimate - reach, "prediction_upper": estimate + reach}
            if row["treatment"] == model.reference:
                row = dict.fromkeys(row) | {"treatment": model.reference, "estimate": 0.0}
            row |= {"part": parts[index]} if parts else {}
            row |= {} if scores is None else {"p_score": scores[index]}
            rows.append(row | {"caveat": NOT_ESTIMABLE.label * bool(np.isnan(estimate))})
        title = f"Frequentist {self.spec.effects} effects" + (f" against {model.reference}" if model.reference else "")
        labels = LABELS | {"prediction_lower": "New study lower", "prediction_upper": "Upper"}
        notes = [*self.observed.notes, *evidence_notes(model), *self._setting()]
        notes += ["P-scores rank treatments within a part, never across parts."] * bool(parts)
        return make_table(title, rows, model.outcome.measure.name, notes, labels)

    def heterogeneity(self) -> Table:
        test, known = self.common.test, 1 if self.common.test.df else np.nan
        spread = {"tau": known * self.tau2**0.5, "tau2": known * self.tau2} if self.spec.effects == "random" else {}
        row = {**spread, "i2": known * max(1 - test.df / max(test.q, 1e-300), 0.0), **test.row()}
        notes = ["Tau is the generalised DerSimonian-Laird estimate."] if spread else []
        if not test.df:
            notes = [
                "No comparison is repeated or closes a loop, so heterogeneity cannot be estimated and is taken as 0."
            ]
        return make_table("Heterogeneity", [row], notes=notes, labels=LABELS)

    def decomposition(self) -> Table:
        """Q within and between designs (Krahn et al. 2013), and the latter allowing for heterogeneity."""
        parts, total = list(self._by_design.values()), self.common.test
        within, tau2 = _summed(parts), moment_tau2(*parts)
        widened = self.common.with_heterogeneity(tau2).test.less(
            _summed([one.with_heterogeneity(tau2) for one in parts])
        )
        tests = {
            "total": total,
            "within designs": within,
            "between designs": total.less(within),
            "between designs, random effects": widened,
        }
        note = f"The last row allows for the heterogeneity within designs, tau = {tau2**0.5:.3g}."
        return make_table("Q", ({"source": name, **test.row()} for name, test in tests.items()), "", [note], LABELS)

    def designs(self) -> Table:
        """Each design's own Q, and the Q between designs once it is detached from the rest."""
        between = self.common.test.less(_summed(list(self._by_design.values())))
        rows = []
        for design, own in self._by_design.items():
            others = self.used & ~self.pairs.designs[design]
            rest = self._every_arm.of_arms(others).test if others.any() else Test(0, 0)
            left = between.less(self.common.test.less(own.test).less(rest))
            detached = left.row() if left.df < between.df else dict.fromkeys(left.row())
            row = {"design": self.pairs.design_name(design), "studies": len(set(own.study.tolist())), **own.test.row()}
            rows.append(row | {f"detached_{name}": value for name, value in detached.items()})
        note = "Q is within the design. Detached Q is that between designs when this one has effects of its own."
        return make_table("Designs", rows, "", [note], LABELS | {"detached_q": "Detached Q", "detached_df": "df"})

    def splits(self) -> Table:
        """Indirect estimates by back-calculation from the direct and the network's (Koenig et al. 2013)."""
        from scipy.special import ndtr

        pairs = self.pairs
        estimate, variance = self.observed.of_pairs(pairs)
        direct, direct_variance = pooled(pairs, estimate, variance + self.tau2)
        network, se = self.solution.estimate(comparison_rows(self.model, pairs))
        share = se**2 / direct_variance
        rest = np.where(share < 1 - 1e-8, 1 - share, np.nan)
        indirect, indirect_variance = (network - share * direct) / rest, se**2 / rest
        columns = {
            "studies": np.bincount(pairs.comparison, np.isfinite(estimate)).astype(int),
            "direct_share": share,
            "network": network,
            "network_se": se,
            "direct": direct,
            "direct_se": np.sqrt(direct_variance),
            "indirect": indirect,
            "indirect_se": np.sqrt(indirect_variance),
            "p": 2 * ndtr(-np.abs(direct - indirect) / np.sqrt(direct_variance + indirect_variance)),
        }
        rows = (pairs.names(one) | {name: cells[one] for name, cells in columns.items()} for one in range(len(share)))
        labels = dict.fromkeys(("network_se", "direct_se", "indirect_se"), "SE")
        return make_table(
            "Direct and indirect estimates, by back-calculation", rows, self.model.outcome.measure.name, (), labels
        )

    def _setting(self) -> list[str]:
        part = self.model.part(Settings)
        return [f"Effects are given at {part.settings[0].label}."] if part else []

    @cached_property
    def _by_design(self) -> dict[tuple[int, ...], LeastSquares]:
        network, found = self.pairs.network, {}
        for design, arms in self.pairs.designs.items():
            if (arms := arms & self.used).any():
                indicators = 1.0 * (network.treatment[arms, None] == design)
                found[design] = LeastSquares(network.study[arms], indicators, *(own[arms] for own in self.observed[:2]))
        return found

    def _p_scores(self) -> np.ndarray | None:
        """The mean certainty of beating each other treatment that can be compared (Ruecker and Schwarzer 2015)."""
        from scipy.special import ndtr

        if not self.spec.better or self.model.reference is None:
            return None
        effects, scores = self.model.effect_rows, []
        for index, own in enumerate(effects):
            estimate, se = self.solution.estimate(own - np.delete(effects, index, axis=0))
            z = (self.model.outcome.direction(self.spec.better) * estimate / np.maximum(se, 1e-300))[
                np.isfinite(estimate)
            ]
            scores.append(ndtr(z).mean() if len(z) else np.nan)
        return np.array(scores)


def _summed(parts: list[LeastSquares]) -> Test:
    return Test(sum(part.test.q for part in parts), sum(part.test.df for part in parts))


def _require_fixed_effects_form(model: Model, spec: Spec) -> None:
    require_consistency(spec)
    problem, network = model.problem, model.network
    obstacles = {
        f"{model.outcome.kind} outcomes": not model.outcome.family.has_one_number,
        "bridges, weighted evidence or add-on options": spec.bridge.is_given,
        "population adjustment": spec.population.adjust,
        "covariates on patient rows": spec.regression.is_used and network.patients,
        "regression on the baseline": problem.loading is not None or (problem.study_sd.scale != FIXED).any(),
        "exchangeable effects": any(penalty.arm is None for penalty in problem.penalties),
        f"--heterogeneity {spec.heterogeneity}": spec.effects == "random" and spec.heterogeneity != "correlated",
    }
    if found := [name for name, present in obstacles.items() if present]:
        raise InputError(f"The frequentist cross-check is plain least squares, and has no counterpart to {found[0]}.")
