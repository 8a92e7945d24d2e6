"""Searches over covariate terms by DIC: by quadrature for normal data, and by refits for any other."""

from collections.abc import Iterable, Sequence
from itertools import combinations
from typing import NamedTuple, Protocol

import numpy as np

from nmafit.analyses.refits import Refit, run_refits
from nmafit.arrays import Floats
from nmafit.data.columns.cells import heading_key
from nmafit.data.network import Network
from nmafit.engine import Normal
from nmafit.engine.marginal.subsets import Subset, Sweep, split_terms
from nmafit.errors import ConvergenceError, InputError, listing
from nmafit.fitting.fitted import Fitted
from nmafit.model.assemble import assemble
from nmafit.model.baselines.prepare import without_bridge
from nmafit.model.covariates.covariate import BASELINE_RISK, Covariate
from nmafit.model.covariates.regression import why_not_across, why_not_within
from nmafit.model.covariates.slopes import Slopes
from nmafit.model.usable import usable_evidence
from nmafit.spec import Spec

LEVELS = ("across", "within", "interact")
MAX_SWEPT, MAX_OF_A_KIND, MAX_REFITS = 21, 16, 10
"""Terms that `--search all` takes: by quadrature, by quadrature on arms or on patients alone, and by refits."""
REFIT_ESS = 4000
TRUSTED = 0.3
"""The least `Scored.trust` at which a model is not given nodes of its own."""
MAX_SWEEPS = 4
DOUBT = 10.0
"""How far above the listed models an untrusted DIC must lie to be left as it is."""


class Term(NamedTuple):
    level: str
    covariate: Covariate

    @property
    def key(self) -> tuple[str, str, bool]:
        """As `Slopes.columns` knows it."""
        is_within = self.level != "across" and self.covariate.varies_within_arms
        return self.covariate.name, "within" if is_within else "across", self.level == "interact"


class Score(NamedTuple):
    """NaN for a refit that did not converge."""

    dic: float
    pd: float


class Space:
    """The terms to choose among. Those that the specification has already stay in every model."""

    def __init__(self, network: Network, spec: Spec, candidates: Sequence[str], levels: Sequence[str]) -> None:
        self.network, self.spec = network, spec
        self.notes: list[str] = []
        used, options = usable_evidence(network, spec)[0], spec.regression
        names = dict.fromkeys(map(network.column_name, candidates))
        covariates = [Covariate(used, options, name, lambda text, code: self.notes.append(text)) for name in names]
        self.terms: list[Term] = []
        for level in (level for level in LEVELS if level in levels):
            offered = [Term(level, covariate) for covariate in covariates if not self._is_given(level, covariate)]
            self.terms += [term for term in offered if self._is_possible(term)]
            if passed := [term.covariate.name for term in offered if term not in self.terms]:
                self.notes.append(
                    f"Not tried, because these data and baselines cannot judge it: --{level} {listing(passed)}."
                )
        if not self.terms:
            raise InputError(" ".join(["There is no term to choose among.", *self.notes]))
        full = spec.replace(**self.names(range(len(self.terms))))
        # Predicted control arms feed nothing back, so the DIC is that of the trials alone.
        self.full = assemble(network, without_bridge(full) if spec.bridge.predicts else full)

    def _is_given(self, level: str, covariate: Covariate) -> bool:
        options = self.spec.regression
        given = options.value_of(level) + options.regress * (level == "interact" and not covariate.varies_within_arms)
        return covariate.name in map(self.network.column_name, given)

    def _is_possible(self, term: Term) -> bool:
        bridge = self.spec.bridge
        if term.level == "across":
            return not (bridge.is_cut or why_not_across(self.spec, term.covariate))
        if term.level == "interact" and not term.covariate.varies_within_arms:
            return not bridge.predicts
        return not why_not_within(term.covariate)

    def names(self, subset: Iterable[int]) -> dict[str, list[str]]:
        """The covariates at each level."""
        terms = [self.terms[index] for index in sorted(subset)]
        given = {level: list(map(self.network.column_name, self.spec.value_of(level))) for level in LEVELS}
        return {
            level: given[level] + [term.covariate.name for term in terms if term.level == level] for level in LEVELS
        }

    def spec_of(self, subset: Subset) -> Spec:
        """Without the values that were given for covariates that this model lacks."""
        options, names = self.spec.regression, self.names(subset)
        regressed = [
            one.covariate.name for one in map(self.terms.__getitem__, subset) if one.key[1:] == ("across", True)
        ]
        given = [*options.regress, *options.interact, BASELINE_RISK]

        def among(stated: Iterable[str], *used: Iterable[str]) -> list[str]:
            keys = {heading_key(name) for held in (*used, given) for name in held}
            return [name for name in stated if heading_key(name) in keys]

        return self.spec.replace(
            **names,
            at={name: options.at[name] for name in among(options.at, names["interact"])},
            centre={name: options.centre[name] for name in among(options.centre, names["across"], regressed)},
            categorical=among(options.categorical, *names.values()),
        )


class Scorer(Protocol):
    method: str

    def some(self, subsets: Sequence[Subset]) -> list[Score]: ...

    def best(self, count: int) -> dict[Subset, Score]:
        """Scores every subset, and gives at least the best `count`."""


def scorer_for(space: Space) -> Scorer:
    options = space.spec.regression
    is_plain = space.spec.bridge.baseline_model != "exchangeable-trials" and not options.pool_slopes
    if isinstance(space.full.problem.data, Normal) and is_plain and options.interactions != "exchangeable":
        return Quadrature(space)
    return Refits(space)


def forward(scorer: Scorer, terms: int) -> tuple[list[Subset], dict[Subset, Score]]:
    """The path of chosen models from the empty one on, and every model scored."""
    path: list[Subset] = [()]
    scores = dict(zip(path, scorer.some(path), strict=True))
    if np.isnan(scores[()].dic):
        raise ConvergenceError(
            "The model without the candidates did not converge, so there is nothing to compare with."
        )
    while larger := [(*path[-1], term) for term in range(terms) if term not in path[-1]]:
        scores |= zip(larger, scorer.some(larger), strict=True)
        better = [subset for subset in larger if scores[subset].dic < scores[path[-1]].dic]
        if not better:
            break
        path.append(min(better, key=scores.__getitem__))
    return path, scores


def _subsets(terms: Iterable[int]) -> list[Subset]:
    held = tuple(terms)
    return sorted(subset for size in range(len(held) + 1) for subset in combinations(held, size))


def _too_many(terms: int, most: int, why: str) -> InputError:
    return InputError(
        f"--search all would score {2**terms:,} models, and its limit {why} is {2**most:,}. "
        "Give fewer --candidates or --levels, or use --search forward.",
        option="search",
    )


class Quadrature:
    method = "DICs come from quadrature over the SDs, and have no Monte Carlo noise."

    def __init__(self, space: Space) -> None:
        model, terms, self.refits = space.full, space.terms, Refits(space)
        self.problem, self.shifts = model.problem, model.deviance_shifts.sum(1)
        self.columns = [model.require(Slopes).columns[term.key] for term in terms]
        self.kinds = split_terms(self.problem, self.columns)
        self.sweep = Sweep(self.problem, self.columns, ())

    def _scored(self, on_arms: Sequence[Subset], on_patients: Sequence[Subset]) -> Floats:
        """DIC, pD and trust, by subset of each kind."""
        mean, plug_in, trust = self.sweep.score(on_arms, on_patients)
        pd = mean - plug_in + self.shifts[0] - self.shifts[1]
        return np.array([mean + self.shifts[0] + pd, pd, trust])

    def some(self, subsets: Sequence[Subset]) -> list[Score]:
        halves = [[tuple(term for term in subset if term in kind) for subset in subsets] for kind in self.kinds]
        distinct = [list(dict.fromkeys(half)) for half in halves]
        rows, columns = ([own.index(subset) for subset in half] for half, own in zip(halves, distinct, strict=True))
        found = self._scored(*distinct)[:, rows, columns]
        while len(doubtful := np.flatnonzero(found[2] < TRUSTED)):
            # The likeliest winner comes last, since the next step of a search starts from its nodes.
            self.sweep = Sweep(self.problem, self.columns, subsets[home := doubtful[found[0, doubtful].argmax()]])
            again = self._scored(*distinct)[:, rows, columns]
            if again[2, home] < TRUSTED:  # not even its own nodes suit it, as when it has several modes
                again[:2, home] = self.refits.some([subsets[home]])[0]
                self.method = f"{Quadrature.method} A few models that it did not suit were fitted instead."
            again[2, home] = 1
            found = np.where(again[2] > found[2], again, found)
        return [Score(*values) for values in found[:2].T.tolist()]

    def best(self, count: int) -> dict[Subset, Score]:
        if len(self.columns) > MAX_SWEPT:
            raise _too_many(len(self.columns), MAX_SWEPT, "for normal data")
        if (most := max(map(len, self.kinds))) > MAX_OF_A_KIND:
            raise _too_many(most, MAX_OF_A_KIND, "on arms alone or on patients alone")
        on_arms, on_patients = map(_subsets, self.kinds)

        def subset(index: int) -> Subset:
            return on_arms[index // len(on_patients)] + on_patients[index % len(on_patients)]

        # A forward search leaves the nodes near the best models, where they matter most.
        forward(self, len(self.columns))
        found = self._scored(on_arms, on_patients).reshape(3, -1)
        for _ in range(MAX_SWEEPS - 1):
            last = np.partition(found[0], place := min(count, found.shape[1]) - 1)[place]
            doubtful = np.flatnonzero((found[2] < TRUSTED / 4) & (found[0] < last + DOUBT))
            if not len(doubtful):
                break
            self.sweep = Sweep(self.problem, self.columns, subset(doubtful[found[0, doubtful].argmin()]))
            again = self._scored(on_arms, on_patients).reshape(3, -1)
            found = np.where(again[2] > found[2], again, found)
        leaders = [subset(index) for index in np.argsort(found[0])[: 2 * count]]
        return dict(zip(leaders, self.some(leaders), strict=True))


class Refits:
    def __init__(self, space: Space) -> None:
        self.space, self.ess = space, space.spec.ess or REFIT_ESS
        self.method = f"Each model was fitted to a bulk ESS of {self.ess:,}; --ess changes that."
        if not isinstance(space.full.problem.data, Normal):
            self.method += " DICs have Monte Carlo noise of a few tenths."

    def some(self, subsets: Sequence[Subset]) -> list[Score]:
        space = self.space
        refits = [Refit(str(space.names(subset)), space.network, space.spec_of(subset)) for subset in subsets]
        found = run_refits(refits, _score, self.ess, "Models")
        return [score if isinstance(score, Score) else Score(np.nan, np.nan) for score in found]

    def best(self, count: int) -> dict[Subset, Score]:
        if len(self.space.terms) > MAX_REFITS:
            raise _too_many(len(self.space.terms), MAX_REFITS, "where each must be fitted")
        subsets = _subsets(range(len(self.space.terms)))
        return dict(zip(subsets, self.some(subsets), strict=True))


def _score(fit: Fitted) -> Score:
    mean, plug_in = fit.deviances.sum(1).tolist()
    return Score(2 * mean - plug_in, mean - plug_in)
