"""The comparison-adjusted funnel (Chaimani and Salanti 2012), and a regression test of its symmetry."""

from collections.abc import Sequence
from typing import Annotated

import numpy as np

from nmafit.analyses.answer import Answer
from nmafit.arrays import Floats, Ints
from nmafit.data.network import Network
from nmafit.errors import InputError, listing
from nmafit.fitting.subject import LazyFit
from nmafit.model.assemble import assemble
from nmafit.model.model import Model
from nmafit.model.pairs import pairs_of
from nmafit.results.columns import make_table
from nmafit.results.least_squares import LeastSquares
from nmafit.results.observed import evidence_notes, observed_arms, pooled
from nmafit.spec.options import Options, about
from nmafit.table import Table

MIN_STUDIES = 10
"""For a test; with fewer it cannot tell asymmetry from chance."""


def funnel_tables(model: Model, order: Sequence[str] = ()) -> dict[str, Table]:
    """`order` lists the treatments from oldest to newest, and each effect is then the newer against the older."""
    pairs, observed = pairs_of(model), observed_arms(model)
    network = pairs.network
    estimate, variance = observed.of_pairs(pairs)
    known = np.isfinite(estimate)
    repeated = np.bincount(pairs.comparison, known)[pairs.comparison] > 1
    centred = np.where(repeated, estimate - pooled(pairs, estimate, variance)[0][pairs.comparison], 0)
    if order:
        age = _ages(network, order)
        sign = np.sign(age[pairs.treatment] - age[pairs.against])[pairs.comparison]
        directed, which = np.ones(len(sign), bool), "newer against older treatments"
    else:
        sign = np.ones(len(estimate))
        directed = np.array([name == model.reference for name in network.treatments])[pairs.against[pairs.comparison]]
        which = f"comparisons with {model.reference}; --order would give the others a direction"
    rows = []
    for pair in np.flatnonzero(known):
        names = pairs.names(pairs.comparison[pair])
        rows.append(
            {
                "study": network.studies[pairs.study[pair]],
                **dict(zip(names, list(names.values())[:: int(sign[pair])], strict=True)),
                "observed": sign[pair] * estimate[pair],
                "centred": sign[pair] * centred[pair] + 0.0,
                "se": np.sqrt(variance[pair]),
            }
        )
    notes = ["Centred is a study's estimate less the common-effect mean of its comparison.", *observed.notes]
    notes += evidence_notes(model)
    tested = known & directed & repeated
    enough = len(set(pairs.study[tested].tolist())) >= MIN_STUDIES
    test = _egger(pairs.comparison[tested], (sign * estimate)[tested], variance[tested]) if enough else []
    remarks = [f"It uses {which}.", "Comparisons within a multi-arm study are taken as independent."] if test else []
    return {
        "funnel": make_table("Comparison-adjusted funnel", rows, model.outcome.measure.name, notes),
        "asymmetry": make_table(
            "Egger's regression on the standard error, within comparisons", test, "", remarks, {"df": "df"}
        ),
    }


def _ages(network: Network, order: Sequence[str]) -> Ints:
    listed = [network.treatment_index(name) for name in order]
    if wrong := [name for index, name in enumerate(network.treatments) if listed.count(index) != 1]:
        raise InputError(
            f"--order must list every treatment once, but it omits or repeats: {listing(wrong)}.", option="order"
        )
    return np.argsort(listed)


def _egger(comparison: Ints, estimate: Floats, variance: Floats) -> list[dict[str, float]]:
    """One row, or none if the standard errors do not vary."""
    from scipy.special import stdtr

    solution = LeastSquares(comparison, np.sqrt(variance)[:, None], estimate, variance)
    ([slope], [se]), (q, df) = solution.estimate(np.ones((1, 1))), solution.test
    if not (se > 0 and df > 0 and q > 0):
        return []
    se *= np.sqrt(q / df)
    return [{"slope": slope, "se": se, "df": df, "p": 2 * stdtr(df, -abs(slope) / se)}]


class Funnel(Options, frozen=True):
    order: Annotated[
        tuple[str, ...], about("Every treatment, from oldest to newest: A,B,C, or give it once for each.")
    ] = ()


def run(subject: LazyFit, options: Funnel) -> Answer:

    if subject.spec.bridge.constructed_control is not None:
        raise InputError(
            "A funnel shows what studies observed: leave out --constructed-control.", option="constructed_control"
        )
    order = options.order[0].split(",") if len(options.order) == 1 else options.order
    tables = funnel_tables(assemble(subject.network, subject.spec), order)
    if not len(tables["asymmetry"]):
        finding = f"Asymmetry is not tested: that needs {MIN_STUDIES} studies of varied size in repeated comparisons."
    elif (test := tables["asymmetry"].row())["p"] < 0.05:
        side = "higher" if test["slope"] > 0 else "lower"
        finding = (
            f"Smaller studies report {side} effects (p = {test['p']:.2g}); publication bias is one possible cause."
        )
    else:
        finding = f"Smaller studies do not clearly differ from larger ones (p = {test['p']:.2g})."
    return Answer(tables, (finding,))
