"""The question for a table whose outcome columns are not all there, with guesses at those that are lacking."""

import numpy as np

from nmafit.data.columns import synonyms
from nmafit.data.columns.cells import heading_key
from nmafit.data.columns.guesses import guessed, is_background, is_share, share_answers
from nmafit.data.columns.questions import Options, Question, column_answers
from nmafit.data.columns.roles import has_estimates, lacking
from nmafit.data.columns.sheet import Sheet
from nmafit.data.columns.side_by_side import outcome_names, which_outcome
from nmafit.data.columns.synonyms import SPREADS
from nmafit.errors import InputError, unknown


def no_outcome(sheet: Sheet, chosen: str | None = None) -> InputError:
    """`chosen` is the outcome that the user asked for."""
    if chosen and not (sheet.outcome or "outcome" in sheet):
        return unknown("outcome", chosen, outcome_names(sheet) or sheet.columns, "outcome")
    if has_estimates(sheet):
        return _no_spread(sheet)
    if "events" in sheet:
        question = lacking(sheet, "there are events, but no n or exposure column", ["n"])
        question.answers += guessed(sheet, "non_events")
        return question
    if sheet.stated & {"percent", "proportion"}:
        return lacking(sheet, "there is no n column", ["n"])
    has_spread = any(role in sheet for role in SPREADS)
    if not has_spread and (names := outcome_names(sheet)):
        advice = "Or say what the columns hold with --columns; for an ordered outcome, give --categories."
        question = which_outcome(sheet.source, names, advice)
        if len(names) == 1:
            question.answers += guessed(sheet, "events")
        if guessed(sheet, "sd"):  # whole numbers under `m` and `s` are no counts
            question.answers += guessed(sheet, "mean")
        return question
    cause = "there are no outcome columns (events and n; events and exposure; mean, sd and n; or diff and se)"
    if has_spread:
        question = lacking(sheet, cause, ["mean"])
        question.answers += [{"outcome": name} for name in outcome_names(sheet)]
    elif "n" in sheet:
        shares = [name for name in sheet.columns if is_share(name) and not is_background(name)]
        question = lacking(sheet, "there is no events column (or percent, or proportion)", ["events"])
        question.answers += _n_as_events(sheet) + share_answers(sheet, shares) + guessed(sheet, "mean")
    else:
        question = lacking(sheet, cause, ["n", "events"])
        question.answers += guessed(sheet, "events")
    return question


def _no_spread(sheet: Sheet) -> Question:
    """For means or effects with nothing to give their precision."""
    doubtful = [name for name in sheet.columns if heading_key(name) in ("v", "var", "s", "error", "err")]
    if not doubtful:
        question = lacking(sheet, "there is no se or sd column, and no interval", ["se"])
        question.answers = guessed(sheet, "sd") + question.answers + _interval_answers(sheet)
        if "diff" in sheet and "sd" in sheet and "n" not in sheet:
            question.answers += column_answers("se", [sheet.heading("sd")])  # an effect's SD is its SE
        return question
    name = doubtful[0]
    roles = ("variance", "se", "sd") if heading_key(name).startswith("v") else ("sd", "se", "variance")
    return Question(
        f"{sheet.source}: the column '{name}' could be an SE, an SD or a variance. Say which: "
        f"--columns se={name}, sd={name} or variance={name} (the square of the SE).",
        [{"columns": {role: name}} for role in roles],
        is_choice=True,
        source=sheet.source,
    )


def _interval_answers(sheet: Sheet) -> list[Options]:
    """The likeliest two ends of an interval, as one answer."""
    lower, upper = (guessed(sheet, role) for role in ("lower", "upper"))
    return [{"columns": lower[0]["columns"] | upper[0]["columns"]}] if lower and upper else []


def _n_as_events(sheet: Sheet) -> list[Options]:
    """Papers write n of N, so `n` may be the events among a larger column."""
    n = sheet.parsed("n", counts=True)[0]
    larger = [name for name in sheet.columns if name not in synonyms.ROLES and (sheet.parsed(name)[0] > n).all()]
    study = sheet.labels("study").code
    first_row = np.unique(study, return_index=True)[1][study]
    by_arm = [name for name in larger if (sheet.parsed(name)[0] != sheet.parsed(name)[0][first_row]).any()]
    return [{"columns": {"events": sheet.heading("n"), "n": sheet.heading(name)}} for name in by_arm]
