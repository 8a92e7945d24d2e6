"""A heading fills a role only if its values fit, and no other column has as good a claim."""

from itertools import pairwise

import numpy as np

from nmafit.data.columns import synonyms
from nmafit.data.columns.cells import heading_key
from nmafit.data.columns.questions import Question, column_answers
from nmafit.data.columns.sheet import Sheet
from nmafit.errors import listing

MOST_STUDIES = 0.8


def check_roles(sheet: Sheet) -> None:
    """For a sheet with one row for each arm."""
    others = [name for name in sheet.columns if name not in synonyms.ROLES]
    if others:
        _check_one_outcome(sheet, others)
        _check_own_columns(sheet)
        _check_spread_is_the_means(sheet)
        _check_arm_sizes(sheet, others)


def _check_one_outcome(sheet: Sheet, others: list[str]) -> None:
    """`events` is the outcome, whatever stands beside it; `responders` beside `deaths` is one of two."""
    named_events = synonyms.NAMED_EVENTS.split()
    if "events" not in sheet or "events" in sheet.stated or heading_key(sheet.heading("events")) not in named_events:
        return
    rivals = [name for name in others if heading_key(name) in named_events and sheet.filled(name).any()]
    if rivals:
        from nmafit.data.columns.side_by_side import outcome_names, which_outcome

        names = dict.fromkeys([sheet.heading("events"), *rivals, *outcome_names(sheet)])
        raise which_outcome(sheet.source, list(names))


def _check_own_columns(sheet: Sheet) -> None:
    """Where the user named the outcome's column, as in mean=change, `change_sd` is its SD, and a plain `sd` is not."""
    for estimate in sheet.stated & {"events", "mean", "diff"}:
        from nmafit.data.columns.side_by_side import columns_of, outcome_of

        columns = columns_of(sheet, outcome_of(sheet.heading(estimate), estimate))
        for role in ("sd", "se", "n"):
            rivals = [role] if role == "n" else ["sd", "se"]
            taken = [name for name in rivals if name in sheet and name not in sheet.stated]
            if role in columns and role not in sheet.stated and taken and (estimate != "events" or role == "n"):
                heading, other = columns[role], sheet.heading(taken[0])
                raise Question(
                    f"{sheet.source}: '{heading}' seems to be the {role} of '{sheet.heading(estimate)}', and "
                    f"'{other}' that of something else. Say which to use, with --columns.",
                    [{"columns": {role: heading}} | ({} if taken == [role] else {"ignore_columns": (other,)})],
                    source=sheet.source,
                )


def _check_spread_is_the_means(sheet: Sheet) -> None:
    """In `age, sd, change`, the `sd` is that of age, even once the user has named `change` as the mean."""
    if "mean" not in sheet.stated or "mean" not in sheet:
        return
    from nmafit.data.columns.guesses import is_background

    for before, role in pairwise(sheet.columns):
        if role in ("sd", "se") and role not in sheet.stated and before not in synonyms.ROLES and is_background(before):
            heading = sheet.heading(role)
            raise Question(
                f"{sheet.source}: '{heading}' stands right after '{before}', and so may be its {role}. "
                f"If it is that of '{sheet.heading('mean')}', give --columns '{role}={heading}'.",
                option="columns",
                source=sheet.source,
            )


def _check_arm_sizes(sheet: Sheet, others: list[str]) -> None:
    """An `n` that is the same in all of a study's arms, and the sum of another column, is the study's total."""
    if "n" not in sheet:
        return
    study, n = sheet.labels("study").code, sheet.parsed("n", counts=True)[0]
    first_row = np.unique(study, return_index=True)[1]
    has_arms = (np.bincount(study) > 1) & (n[first_row] > 0)
    is_constant = has_arms & (np.bincount(study, n != n[first_row][study]) == 0)
    enough = max(MOST_STUDIES * has_arms.sum(), 1)
    if is_constant.sum() < enough:
        return

    def adds_up(name: str) -> bool:
        # Some of those randomised may be missing from the arms.
        share = np.bincount(study, sheet.parsed(name, counts=True)[0]) / n[first_row]
        return (is_constant & (share == 1)).any() and (is_constant & (share > 0.85) & (share <= 1)).sum() >= enough

    from nmafit.data.columns.guesses import guesses

    if sizes := [name for name in others if sheet.heading(name) in guesses(sheet, "n") and adds_up(name)]:
        raise Question(
            f"{sheet.source}: '{sheet.heading('n')}' is each study's total, since {listing(sizes)} adds up to it. "
            "n must be each arm's own size.",
            column_answers("n", map(sheet.heading, sizes)),
            source=sheet.source,
        )
