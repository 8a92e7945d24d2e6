"""One row for each pair of treatments, so that a multi-arm trial repeats its arms."""

import numpy as np

from nmafit.arrays import Floats, Ints
from nmafit.data.columns.cells import heading_key
from nmafit.data.columns.compound import taken_apart
from nmafit.data.columns.limits import within
from nmafit.data.columns.meanings import SPREADS, no_outcome, with_measure
from nmafit.data.columns.problems import Problems, rows
from nmafit.data.columns.roles import RATIOS, named_arms, role_of, with_fallback
from nmafit.data.columns.sheet import Sheet, members
from nmafit.data.convert.checks import check_given, check_positive
from nmafit.data.convert.kinds import REPORTED
from nmafit.data.convert.reported import baseline_se, contrasts
from nmafit.data.layouts.consistent import Inconsistent, from_baseline
from nmafit.data.layouts.shared_arms import OF_AN_ARM, once_each
from nmafit.data.layouts.slots import BY_STUDY, Slot
from nmafit.data.layouts.wide import stacked
from nmafit.errors import InputError
from nmafit.spec.reading import Reading

ESTIMATES = ("diff", *RATIOS)
OF_A_PAIR = ("diff", "se", *REPORTED)


def by_pair(sheet: Sheet, slots: list[Slot], reading: Reading) -> Sheet:
    """A row gives its two arms' outcomes, or the effect of one against the other."""
    own = {name: sheet.columns[name] for slot in slots for name in slot.columns.values()}
    effects = with_fallback(named_arms(sheet.without(*own)), "diff")
    if "y" in effects and "diff" not in effects:
        effects = effects.renamed({"y": "diff"})
    has_arms = any(len(slot.columns) > 1 for slot in slots)
    if any(role in effects for role in ESTIMATES):
        if not has_arms or reading.outcome_type in (None, "contrast"):
            effects = with_measure(taken_apart(effects), reading)
            return _of_effects(effects.having(**own), slots[:: -_direction(effects, slots, reading)], reading)
        sheet = effects.without(*OF_A_PAIR).having(**own)
    # A comparator goes first, as the study's baseline; numbered arms keep their order.
    arms, row, _ = stacked(sheet, slots[::-1] if sheet.layout else slots)
    if "y" in arms and "sd" not in arms and "y" not in map(role_of, slots[0].columns):
        arms = arms.renamed({"y": "diff"})
    repeats = len(sheet.labels("study").names) < len(sheet)
    distinct, _ = once_each(taken_apart(arms), row, np.ones(len(arms), bool), reading)
    return distinct.replace(layout=sheet.layout or ("one row for each pair of arms" if repeats else BY_STUDY))


def _direction(effects: Sheet, slots: list[Slot], reading: Reading) -> int:
    """1 if an effect is the first treatment's against the second, -1 for the reverse."""
    if not any(role in effects for role in SPREADS if role != "sd"):
        raise no_outcome(effects)
    if reading.direction:
        return 1 if reading.direction == "first-minus-second" else -1
    first, second = (
        next((effects.heading(name) for stem, name in slot.columns.items() if role_of(stem) == "treatment"), "")
        for slot in slots
    )
    effect = heading_key(effects.heading("diff"))
    # netmeta's TE is treat1 minus treat2, and CINeMA hands its `effect`, t1 and t2 to netmeta as those.
    if effects.layout or effect == "te" or (effect, heading_key(first)) == ("effect", "t1"):
        return 1
    raise InputError(
        f"{effects.source}: nothing says which way the effects point. If they are of {first} against {second}, "
        "give --direction first-minus-second; if the reverse, --direction second-minus-first.",
        option="direction",
        source=effects.source,
    )


def _of_effects(sheet: Sheet, slots: list[Slot], reading: Reading) -> Sheet:
    """Effects are of the second slot against the first."""
    problems = sheet.problems()
    columns = {name: sheet.numbers(name, problems) for name in OF_A_PAIR}
    study = sheet.labels("study").code
    arms, row, _ = stacked(sheet.without(*OF_A_PAIR), slots)
    has_arms = any(name in arms for name in ("events", "mean", "y"))
    given = np.any([~np.isnan(columns[role]) for role in ESTIMATES], axis=0) | problems.settled
    # Where the scale is known, a study without an effect may give its arms instead.
    among = (np.bincount(study, given) > 0)[study] | (sheet.measure is None or not has_arms)
    diff, se, notes = contrasts(columns.__getitem__, sheet, among, problems)
    check_given(problems, sheet.heading(next(role for role in ESTIMATES if role in sheet)), diff, among)
    check_given(problems, "the SE or interval", se, among)
    check_positive(problems, "the SE", se, among)
    stated = baseline_se(columns.__getitem__, problems)
    named = np.bincount(row, ~arms.labels("treatment").among([""]), len(sheet))
    problems.each(among & (named < 2), "a treatment is missing.")
    problems.refuse()

    distinct, arm = once_each(arms, row, ~among[row], reading)
    start = np.searchsorted(row, np.arange(len(sheet)))
    studies = [pairs for pairs in members(study) if among[pairs[0]]]
    ends = [np.array([arm[start[pairs]], arm[start[pairs] + 1]]) for pairs in studies]
    found, rough = _solved(distinct, studies, ends, (diff, se, stated), problems)
    is_contrast = among[row[np.unique(arm, return_index=True)[1]]]
    # An `n` that is not one arm's own is the pair's.
    unused = [name for name in OF_AN_ARM if name in distinct and (name != "n" or "n" in sheet)]
    kept = {
        name: np.where(is_contrast, np.nan, distinct.parsed(name, counts=name in ("events", "n"))[0]) for name in unused
    }
    if among.all():
        distinct, kept = distinct.without(*unused), {}
        if has_arms and "events" not in sheet:
            kind = "binary" if "events" in unused else "continuous"
            notes.append(f"The effects in {sheet.source} are used, not its arms; --outcome-type {kind} uses those.")
    kept |= {"diff": found[0], "se": np.where(is_contrast, found[1], kept.get("se", np.nan))}
    layout = sheet.layout or "one row for each pair of treatments"
    return distinct.having(**kept).noting(*notes, *rough).replace(layout=layout, headings={}, stated=frozenset())


def _solved(
    arms: Sheet, studies: list[Ints], ends: list[Ints], columns: tuple[Floats, Floats, Floats], problems: Problems
) -> tuple[Floats, list[str]]:
    """The arms' `diff` and `se`, and notes. Each study is its rows, and `ends` has their two arms."""
    diff, se, stated = columns
    names, found = arms.labels("treatment").tolist(), np.full((2, len(arms)), np.nan)
    rough: list[int] = []
    for pairs, (base, other) in zip(studies, ends, strict=True):
        own, place = np.unique(np.concatenate([base, other]), return_inverse=True)
        within("arms in one study", len(own), f"{arms.source} ({problems.study(pairs[0])})")
        try:
            found[0, own], found[1, own], exact = from_baseline(
                [names[arm] for arm in own],
                place[: len(pairs)],
                place[len(pairs) :],
                diff[pairs],
                se[pairs],
                np.fmax.reduce(stated[pairs]),
            )
        except Inconsistent as error:
            problems.add(pairs, str(error))
        else:
            rough += [] if exact else pairs.tolist()
    problems.refuse()
    note = (
        f"{arms.source}, {rows(problems.line[rough])}: a multi-arm study's pairs agree only roughly, "
        "so the nearest consistent effects and SEs are used."
    )
    return found, [note] * bool(rough)
