"""Settles each study's kind of outcome, and checks its numbers."""

from dataclasses import replace

import numpy as np

from nmafit.arrays import Bools, Floats
from nmafit.data.columns.meanings import SPREADS
from nmafit.data.columns.problems import Problems
from nmafit.data.columns.roles import RATIOS, lacking
from nmafit.data.columns.sheet import Sheet
from nmafit.data.network import Kind, Network
from nmafit.errors import InputError, listing
from nmafit.spec.reading import Reading

OUTCOME_COLUMNS: dict[Kind, tuple[str, ...]] = {
    "binary": ("events", "n"),
    "rate": ("events", "exposure", "n"),
    "continuous": ("mean", "se", "sd", "n"),
    "contrast": ("diff", "se", "n"),
    "ordered": ("n",),
    "survival": ("events", "exposure", "n"),
}
OUTCOMES = ("events", "exposure", "mean", "diff", "se", "sd", "n")
REPORTED = (*RATIOS, "lower", "upper", "ci_level", "se_diff", "variance", "se_baseline", "variance_baseline")
"""Forms that are turned into outcome columns."""
SMALLEST_SE = 1e-100


def with_outcomes(network: Network, sheet: Sheet, reading: Reading, problems: Problems) -> Network:
    """The network with each study's kind, and with checked outcome columns in their canonical form."""
    if reading.categories:
        from nmafit.data.convert.ordered import with_categories

        network = with_categories(network, reading, problems)
    else:
        network = replace(network, kinds=_kinds(network, sheet, reading, problems))
    if any(name in network.numbers for name in REPORTED):
        from nmafit.data.convert.reported import from_reported

        network = from_reported(network, sheet, problems)
    if reading.impute_sd or reading.impute_baseline_se:
        from nmafit.data.convert.imputed import with_imputed_baseline_ses, with_imputed_sds

        network = with_imputed_sds(network) if reading.impute_sd else network
        network = with_imputed_baseline_ses(network) if reading.impute_baseline_se else network
    _check_counts(network, problems)
    network = _checked_contrasts(_checked_means(network, problems), problems)
    return _own_columns(network)


def _kinds(network: Network, sheet: Sheet, reading: Reading, problems: Problems) -> tuple[Kind, ...]:
    def reports(*names: str) -> Bools:
        given = np.any([~np.isnan(network.column(name)) for name in names], axis=0)
        return np.bincount(network.study, given & ~problems.settled) > 0

    def count(name: str) -> Bools:
        return reports("events") & reports(name)

    found: dict[Kind, Bools] = {
        "binary": count("n"),
        "rate": count("exposure"),
        "continuous": reports("mean") & any(role in sheet for role in SPREADS),
        "contrast": reports("diff", *RATIOS),
    }
    if reading.outcome_type == "survival":
        raise lacking(sheet, "survival needs one row for each patient", ["time", "status"])
    for role, own in (("exposure", "rate"), ("n", "binary")):
        if not reading.outcome_type and {"exposure", "n"} & sheet.stated == {role}:
            found["binary" if own == "rate" else "rate"][:] = False
    if network.measure == "log hazard ratio" and not reading.outcome_type:
        # A hazard ratio uses the times of the events, which the same study's counts have lost.
        found = {kind: has if kind == "contrast" else has & ~found["contrast"] for kind, has in found.items()}
    if reading.outcome_type:
        chosen = found[reading.outcome_type]
        if not chosen.any() and reading.outcome_type != "contrast" and found["contrast"].all():
            chosen = found["contrast"]  # the type is that of the patient rows
        elif not chosen.any() and not problems.settled.any():
            raise lacking(
                sheet,
                f"no study has a {reading.outcome_type} outcome",
                OUTCOME_COLUMNS[reading.outcome_type][:2],
            )
        found = {kind: has if has is chosen else has & ~chosen for kind, has in found.items()}
        if reading.outcome_type != "contrast":
            found = {kind: has & (kind in (reading.outcome_type, "contrast")) for kind, has in found.items()}
    present = [kind for kind, has in found.items() if has.any()]
    both = sum(found.values()) > 1
    if len(set(present) - {"contrast"}) > 1 or np.any(both):
        where = network.where(network.first_arm[[int(found[kind].argmax()) for kind in present]])
        raise InputError(
            f"{where}: the columns give more than one kind of outcome ({listing(present)}). "
            f"Choose one, as in --outcome-type {present[0]}.",
            option="outcome_type",
        )
    usual = present[0] if present else reading.outcome_type or _kind_of_columns(sheet)
    kinds = np.full(len(network.studies), usual, object)
    kinds[found["contrast"]] = "contrast"
    return tuple(kinds)


def _kind_of_columns(sheet: Sheet) -> Kind:
    if "events" in sheet:
        return "binary" if "n" in sheet else "rate"
    return "continuous" if "mean" in sheet else "contrast"


def check_count(problems: Problems, name: str, values: Floats, among: Bools, least: int = 0) -> None:
    given = among & ~np.isnan(values)
    problems.each(given & (values < least), lambda at: f"{name} is {values[at]:.10g}, and must be {least} or more.")
    problems.each(
        given & (values >= least) & (values != np.round(values)),
        lambda at: f"{name} is {values[at]:.10g}, not a whole number. Give a count, not a percentage or a rate.",
    )


def check_given(problems: Problems, name: str, values: Floats, among: Bools) -> None:
    problems.each(among & np.isnan(values), f"{name} is missing.")


def check_positive(problems: Problems, name: str, values: Floats, among: Bools) -> None:
    problems.each(among & (values < SMALLEST_SE), lambda at: f"{name} is {values[at]:.10g}, and must be above 0.")


def _check_counts(network: Network, problems: Problems) -> None:
    binary, rate = network.of_kind("binary"), network.of_kind("rate")
    events, n, exposure, followup = map(network.column, ("events", "n", "exposure", "followup"))
    check_given(problems, "events", events, binary | rate)
    check_count(problems, "events", events, binary | rate)
    check_given(problems, "n", n, binary)
    check_count(problems, "n", n, binary, least=1)
    check_positive(problems, "n", n, ~binary)
    problems.each(
        binary & (events > n) & (n > 0),
        lambda arm: f"{events[arm]:.10g} events exceed n = {n[arm]:.10g}. Are the two swapped?",
    )
    check_given(problems, "exposure", exposure, rate)
    check_positive(problems, "exposure", exposure, rate)
    check_positive(problems, "followup", followup, binary)


def _checked_means(network: Network, problems: Problems) -> Network:
    arms = network.of_kind("continuous")
    if not arms.any():
        return network
    mean, se, sd, n = map(network.column, ("mean", "se", "sd", "n"))
    check_given(problems, "mean", mean, arms)
    check_positive(problems, "se", se, arms)
    derived = arms & np.isnan(se)
    check_positive(problems, "sd", sd, arms)
    problems.each(
        derived & np.isnan(sd),
        f"{'sd' if 'sd' in network.numbers else 'se'} is missing. Give the arm's sd and n, its se, or its "
        "interval as lower and upper; or borrow an SD from the other arms with --impute-sd.",
    )
    problems.each(derived & ~np.isnan(sd) & np.isnan(n), "n is missing, and the sd is of no use without it.")
    return network.having(se=np.where(derived, sd / np.sqrt(np.where(n > 0, n, np.nan)), se))


def baselines(network: Network) -> Bools:
    """The baseline arms of contrast studies: without a difference, or with 0 and no SE as papers print it."""
    arms, diff = network.of_kind("contrast"), network.column("diff")
    empty = arms & np.isnan(diff)
    return empty | (arms & (diff == 0) & ~(network.column("se") > 0) & (network.by_study(empty) == 0))


def _checked_contrasts(network: Network, problems: Problems) -> Network:
    arms = network.of_kind("contrast")
    if not arms.any():
        return network
    base, diff = baselines(network), network.column("diff")
    se = np.where(base & (diff == 0), np.nan, network.column("se"))
    count, sizes = network.by_study(base), network.arm_counts[network.study]
    for study in dict.fromkeys(network.study[arms & (count != 1)].tolist()):
        own = network.arms_of(study)
        if base[own].any():
            problems.add(own[base[own]], "diff is missing on several rows; only the baseline arm goes without.")
        else:
            problems.add(own, "no row has an empty diff. Add a row for the arm that the others are against.")
    problems.each(arms & base & (sizes == 1), "the study has a baseline arm and nothing to compare with it.")
    sound = arms & (count == 1)
    check_given(problems, "se", se, arms & ~base)
    check_positive(problems, "se", se, arms & ~(base & ((sizes == 2) | (se == 0))))
    multi = sound & (sizes > 2)
    problems.each(
        multi & base & ~(se > 0) & ~(se < 0),
        "the baseline arm's se is missing. A multi-arm study needs it: its square is the covariance of the "
        "contrasts. It is sd/sqrt(n) for a mean, sqrt(1/events + 1/(n - events)) for log odds, or "
        "sqrt((vAB + vAC - vBC)/2) from the three pairs' variances. --impute-baseline-se approximates it.",
    )
    shared = network.by_study(np.where(base, se, 0))
    problems.each(
        multi & ~base & (se > 0) & (se < shared),
        lambda arm: (
            f"se is {se[arm]:.6g}, below the baseline arm's {shared[arm]:.6g}, so the variance implied for "
            f"{network.treatments[network.treatment[arm]]} is negative. A contrast's SE includes the baseline's."
        ),
    )
    return network.having(diff=np.where(base, np.nan, diff), se=np.where(base & (se <= 0), np.nan, se))


def _own_columns(network: Network) -> Network:
    """Empties the outcome cells that a study's kind does not use, and drops the forms that were converted."""
    numbers = {name: held for name, held in network.numbers.items() if name not in REPORTED}
    for name in OUTCOMES:
        users = [network.of_kind(kind) for kind in set(network.kinds) if name in OUTCOME_COLUMNS[kind]]
        if name in numbers and users:
            numbers[name] = np.where(np.any(users, axis=0), numbers[name], np.nan)
        elif name in numbers:
            del numbers[name]
    return replace(network, numbers=numbers)
