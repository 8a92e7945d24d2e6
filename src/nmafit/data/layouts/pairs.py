"""One row for each pair of treatments, so that a multi-arm trial repeats its arms."""

import re
from typing import NamedTuple

import numpy as np

from nmafit.arrays import Bools, Floats, Ints
from nmafit.data.build.unreported import without_incomplete, without_unreported
from nmafit.data.columns.cells import heading_key
from nmafit.data.columns.compound import taken_apart
from nmafit.data.columns.guesses import guessed
from nmafit.data.columns.limits import within
from nmafit.data.columns.meanings import with_measure
from nmafit.data.columns.no_outcome import no_outcome
from nmafit.data.columns.problems import Problems, rows
from nmafit.data.columns.questions import Question
from nmafit.data.columns.roles import lacking, named_arms, role_of, with_fallback
from nmafit.data.columns.sheet import Sheet, members
from nmafit.data.columns.side_by_side import outcome_names
from nmafit.data.columns.synonyms import RATIOS, SPREADS
from nmafit.data.convert.checks import check_given, check_positive
from nmafit.data.convert.kinds import REPORTED
from nmafit.data.convert.reported import baseline_se, contrasts
from nmafit.data.layouts.consistent import Inconsistent, NeedsReconciling, StudyPairs, from_baseline
from nmafit.data.layouts.shared_arms import OF_AN_ARM, once_each
from nmafit.data.layouts.slots import ARM_COLUMNS, BY_STUDY, Slot
from nmafit.data.layouts.wide import stacked
from nmafit.errors import InputError
from nmafit.spec.reading import Reading

ESTIMATES = ("diff", *RATIOS)
OF_A_PAIR = ("diff", "se", *REPORTED)
ARM_RESULTS = ("events", "mean", "y")


class Effects(NamedTuple):
    """Each row's effect on the link scale: (rows,)."""

    diff: Floats
    se: Floats
    baseline_se: Floats
    """NaN unless the row states it."""


def by_pair(sheet: Sheet, slots: list[Slot], reading: Reading) -> Sheet:
    """A row gives its two arms' outcomes, or the effect of one against the other."""
    arm_columns = {name: sheet.columns[name] for slot in slots for name in slot.columns.values()}
    effects = with_fallback(named_arms(sheet.without(*arm_columns)), "diff")
    if "y" in effects and "diff" not in effects:
        effects = effects.renamed({"y": "diff"})
    has_arms = any(role_of(stem) in ARM_COLUMNS - {"treatment", "n"} for slot in slots for stem in slot.columns)
    if any(role in effects for role in ESTIMATES):
        if not has_arms or reading.outcome_type in (None, "contrast"):
            effects = with_measure(taken_apart(effects), reading)
            base_first = slots[::-1] if _is_first_minus_second(effects, slots, reading) else slots
            return _of_effects(effects.having(**arm_columns), base_first, reading)
        sheet = effects.without(*OF_A_PAIR).having(**arm_columns)
    elif not has_arms and ("mean" in effects or all(len(slot.columns) == 1 for slot in slots)):
        raise _no_effect(effects)
    # A comparator goes first, as the study's baseline; numbered arms keep their order.
    arms, row, _ = stacked(sheet, slots[::-1] if sheet.layout else slots)
    if "y" in arms and "sd" not in arms and "y" not in map(role_of, slots[0].columns):
        arms = arms.renamed({"y": "diff"})
    repeats = len(sheet.labels("study").names) < len(sheet)
    distinct, _ = once_each(taken_apart(arms), row, np.ones(len(arms), bool), reading)
    return distinct.replace(layout=sheet.layout or ("one row for each pair of arms" if repeats else BY_STUDY))


def _no_effect(effects: Sheet) -> Question:
    """For rows that name two treatments, and give no outcome for each."""
    if "mean" in effects:
        heading = effects.heading("mean")
        return Question(
            f"{effects.source}: each row names two treatments, so its one '{heading}' cannot be the mean of both. "
            f"If it is the effect of one against the other, give --columns 'diff={heading}'.",
            [{"columns": {"mean": None, "diff": heading}}],
            source=effects.source,
        )
    question = lacking(effects, "each row names two treatments, but no heading shows their effect", ["diff"])
    question.answers += [answer for role in RATIOS for answer in guessed(effects, role)]
    question.answers += [{"outcome": name} for name in outcome_names(effects)]
    return question


def _is_first_minus_second(effects: Sheet, slots: list[Slot], reading: Reading) -> bool:
    if not any(role in effects for role in SPREADS if role != "sd"):
        raise no_outcome(effects)
    if reading.direction:
        return reading.direction == "first-minus-second"
    first, second = (
        next((effects.heading(name) for stem, name in slot.columns.items() if role_of(stem) == "treatment"), "")
        for slot in slots
    )
    effect = heading_key(effects.heading("diff"))
    # netmeta's TE is treat1 minus treat2, and CINeMA hands its `effect`, t1 and t2 to netmeta as those.
    if effects.layout or re.fullmatch(r"(log|ln)?te\d*", effect) or (effect, heading_key(first)) == ("effect", "t1"):
        return True
    raise Question(
        f"{effects.source}: nothing says which way the effects point. If they are of {first} against {second}, "
        "give --direction first-minus-second; if the reverse, --direction second-minus-first.",
        [{"direction": "first-minus-second"}, {"direction": "second-minus-first"}],
        is_choice=True,
        source=effects.source,
    )


def _of_effects(sheet: Sheet, slots: list[Slot], reading: Reading) -> Sheet:
    """Effects are of the second slot against the first."""
    arm_results = [name for slot in slots for stem, name in slot.columns.items() if role_of(stem) in ARM_RESULTS]
    arm_results += [role for role in ARM_RESULTS if role in sheet]  # on rows that each give one arm
    # Where the scale is known, a study without an effect may give its arms instead.
    may_use_arms = bool(arm_results) and sheet.measure is not None
    sheet = without_unreported(sheet, [*ESTIMATES, *SPREADS, *(arm_results if may_use_arms else ())])
    if not sheet:
        raise InputError(f"{sheet.source}: no study reports an effect.", source=sheet.source)
    problems = sheet.problems()
    columns = {name: sheet.numbers(name, problems) for name in OF_A_PAIR}
    study = sheet.labels("study").code
    arms, row, _ = stacked(sheet.without(*OF_A_PAIR), slots)
    given = np.any([~np.isnan(columns[role]) for role in ESTIMATES], axis=0) | problems.settled
    has_effects = (np.bincount(study, given) > 0)[study] | (not may_use_arms)
    diff, se, notes = contrasts(columns.__getitem__, sheet, has_effects, problems)
    check_given(problems, sheet.heading(next(role for role in ESTIMATES if role in sheet)), diff, has_effects)
    check_given(problems, "the SE or interval", se, has_effects)
    if reading.skip_incomplete and problems.incomplete.any():
        return _of_effects(without_incomplete(sheet, problems.incomplete, least_rows=1), slots, reading)
    check_positive(problems, "the SE", se, has_effects)
    effects = Effects(diff, se, baseline_se(columns.__getitem__, problems))
    named = np.bincount(row, ~arms.labels("treatment").unnamed(), len(sheet))
    problems.each(has_effects & (named < 2), "a treatment is missing.")
    problems.refuse()

    distinct, arm = once_each(arms, row, ~has_effects[row], reading)
    first_entry = np.searchsorted(row, np.arange(len(sheet)))
    studies = [pairs for pairs in members(study) if has_effects[pairs[0]]]
    # A row without an effect may hold one arm alone, and its second is never used.
    ends = arm[np.minimum([first_entry, first_entry + 1], len(arm) - 1)]
    distinct, diff, se = _solved(distinct, studies, ends, effects, problems, reading)
    is_contrast = has_effects[row[np.unique(arm, return_index=True)[1]]]
    if is_contrast.all() and arm_results and "events" not in sheet:
        kind = "binary" if "events" in distinct else "continuous"
        notes.append(f"The effects in {sheet.source} are used, not its arms; --outcome-type {kind} uses those.")
    return _with_contrasts(distinct.noting(*notes), sheet, diff, se, is_contrast)


def _with_contrasts(arms: Sheet, pairs: Sheet, diff: Floats, se: Floats, is_contrast: Bools) -> Sheet:
    """The arms with their `diff` and `se`, in place of any outcome of their own."""
    # An `n` that is not one arm's own is the pair's.
    outcome = [name for name in OF_AN_ARM if name in arms and (name != "n" or "n" in pairs)]
    columns = {}
    if is_contrast.all():
        arms = arms.without(*outcome)
    else:
        for name in outcome:
            columns[name] = np.where(is_contrast, np.nan, arms.parsed(name, counts=name in ("events", "n"))[0])
    columns |= {"diff": diff, "se": np.where(is_contrast, se, columns.get("se", np.nan))}
    origins = {
        "diff": " / ".join(pairs.origin(role) for role in ESTIMATES if role in pairs),
        "se": " / ".join(
            pairs.origin(role) for role in ("se_diff", "se", "variance", "lower", "upper") if role in pairs
        ),
    }
    return arms.having(**columns).replace(
        layout=pairs.layout or "one row for each pair of treatments",
        headings={},
        origins=arms.origins | origins,
        stated=frozenset(["diff", "se", "study", "treatment"]),
    )


def _solved(
    arms: Sheet, studies: list[Ints], ends: Ints, effects: Effects, problems: Problems, reading: Reading
) -> tuple[Sheet, Floats, Floats]:
    """The arms with notes, and their `diff` and `se`. Each study is its rows; `ends` has rows' two arms: (2, rows)."""
    names, (diff, se) = arms.labels("treatment").tolist(), np.full((2, len(arms)), np.nan)
    rough: list[int] = []
    for study in studies:
        study_arms, place = np.unique(ends[:, study].ravel(), return_inverse=True)
        within("arms in one study", len(study_arms), f"{arms.source} ({problems.study(study[0])})")
        base, other = place.reshape(2, -1)
        pairs = StudyPairs([names[arm] for arm in study_arms], base, other, effects.diff[study], effects.se[study])
        try:
            solved = from_baseline(pairs, np.fmax.reduce(effects.baseline_se[study]), reconcile=reading.reconcile_pairs)
        except Inconsistent as error:
            answers = [{"reconcile_pairs": True}] if isinstance(error, NeedsReconciling) else []
            problems.add(study, str(error), answers=answers)
            continue
        diff[study_arms], se[study_arms] = solved.diff, solved.se
        if solved.moved:
            arms = arms.noting(f"--reconcile-pairs moved, in {problems.study(study[0])}: {solved.moved}.")
        elif not solved.is_exact:
            rough += study.tolist()
    problems.refuse()
    if rough:
        arms = arms.noting(
            f"{arms.source}, {rows(problems.line[rough])}: a multi-arm study's pairs agree only roughly, "
            "so the nearest consistent effects and SEs are used."
        )
    return arms, diff, se
