"""Columns that might fill a role that no known heading fills. A guess is never applied: it is tried, and offered."""

import re
from collections import Counter

import numpy as np

from nmafit.arrays import Floats
from nmafit.data.columns import synonyms
from nmafit.data.columns.cells import heading_key, heading_words
from nmafit.data.columns.joined import is_indicator
from nmafit.data.columns.questions import Options, column_answers
from nmafit.data.columns.sheet import Sheet, packed

SAMPLE = 2_000
MAX_GUESSES = 4
LEAST_DIFFERING = 0.25

WORDS = {
    "study": (r"stud.*|trial.*|author.*", r"name|ref.*|source|paper|article|publication|citation|id"),
    "treatment": (r"node|treat.*|trt.*|drugs?|interven.*|int|exp.*|medic.*|therap.*|regimen|agent", r"arms?|groups?|t"),
    "comparator": (r"compar.*|control.*|ctrl|ref.*|versus|vs",),
    "n": (r"randomi[sz]ed|analy[sz]ed|size|sample|patients|participants|subjects|denom.*", r"total|tot|n|num|number"),
    "non_events": (r"fail.*|alive|survivors",),
    "events": (r"events?|respon.*|cases?|deaths?|dead|died|success.*|pos|positives?|r|e",),
    "mean": (r"mean|m|avg|average", r"change|score|value|outcome|y"),
    "sd": (r"sd|s|std|stdev|deviation",),
    "se": (r"se|sem|se(log|ln|te|s?md).*|stderr|error",),
    "diff": (r"(log|ln).*|te|es|s?md|effect|estimate|est|diff.*|g|d|yi?", r"outcome|value"),
    "lower": (r"lower|low|lo|lci|lcl|ll|lb",),
    "upper": (r"upper|up|high|hi|uci|ucl|ul|ub",),
    "hr": (r"hr|hazard",),
    "or": (r"or|odds",),
    "rr": (r"rr",),
}
"""The words of a heading that speak for each role, the stronger first."""

NOT_AN_OUTCOME = (
    r"id|no|row|unnamed|other|index|code|years?|age|sex|males?|females?|men|women|f|dose|ddd|weeks?|months?|days?"
    r"|duration|time|rob|bias|indirectness|baseline|pre|bl|base|bmi|size|randomi[sz]ed|sponsor.*|incr|median|iqr"
)
SHARE = r"percent.*|pct|perc|prop|proportion|rate|risk|prob.*|incidence"


def guesses(sheet: Sheet, role: str) -> list[str]:
    """Headings whose words and values fit the role, likeliest first."""
    sheet = sheet.top(SAMPLE)
    free = [name for name in _free_columns(sheet) if _fits(sheet, name, role)]
    ranked = [name for pattern in WORDS.get(role, ()) for name in free if has_word(name, pattern)]
    if role == "treatment" and "class" in sheet:
        ranked.append("class")
    if role in ("study", "treatment"):
        ranked += [name for name in free if sheet.parsed(name)[1].any()]
    elif role == "non_events":
        ranked = [*filter(_counts_non_events, free), *ranked]
    elif role in ("events", "mean", "sd", "se"):
        ranked = [name for name in ranked if not is_background(name)]
    if role in ("sd", "se", "n"):
        # `sd_post` goes with `mean_post`, and `sd_pre` does not.
        words = {word.lower() for name in ("mean", "events") for word in heading_words(sheet.heading(name))}
        ranked = [name for name in ranked if has_word(name, "|".join(words))] or ranked
    if role in ("mean", "diff", *synonyms.RATIOS):
        ranked = [name for name in ranked if not has_word(name, r"sd|se|var|ci|lower|upper|n")]
    if role in ("diff", *synonyms.RATIOS):
        ranked = [name for name in ranked if _is_unlogged_ratio(name) == (role != "diff")]
    if role in ("n", "events"):
        ranked = [name for name in ranked if not is_share(name) and not _counts_non_events(name)]
    return [sheet.heading(name) for name in dict.fromkeys(ranked)][:MAX_GUESSES]


def guessed(sheet: Sheet, role: str) -> list[Options]:
    """The guesses, as options to try."""
    return column_answers(role, guesses(sheet, role))


def is_background(heading: str) -> bool:
    """Whether a heading names a label or a baseline characteristic, and so no outcome."""
    return heading.lower() in ("weight", "height", "arm") or has_word(heading, NOT_AN_OUTCOME)


def is_share(heading: str) -> bool:
    """Whether a heading names a percentage, a proportion or a rate, and so no count."""
    return "%" in heading or has_word(heading, SHARE)


def share_answers(sheet: Sheet, names: list[str]) -> list[Options]:
    """For each of these columns that could be a share of `n`, the option that says so."""
    answers: list[Options] = []
    for name in names:
        without_signs = packed([cell.replace("%", "") for cell in sheet.cells(name)])
        values, unread = sheet.having(**{name: without_signs}).parsed(name)
        largest = np.fmax.reduce(values)
        if largest <= 100 and not unread.any() and _differs_between_arms(sheet, name):
            role = "percent" if largest > 1 or "%" in sheet.heading(name) + sheet.cells(name)[0] else "proportion"
            answers.append({"columns": {role: sheet.heading(name)}})
    return answers


def component_answers(sheet: Sheet) -> list[Options]:
    """The option that makes the treatment from the columns of 0 and 1 that name components."""
    sheet = sheet.top(SAMPLE)
    if not _has_several_arms(sheet):
        return []
    # A component that both arms of each study have is a component too; so is one with an odd cell.
    names = [name for name in _free_columns(sheet) if np.isin(sheet.parsed(name)[0], (0, 1)).mean() > 0.5]
    names = [name for name in names if not is_background(name)]
    is_clear = all(is_indicator(sheet, name) for name in names)
    if not is_clear or sum(_differs_between_arms(sheet, name) for name in names) < 2:
        return []
    return column_answers("treatment", ["+".join(names)])


def _is_unlogged_ratio(heading: str) -> bool:
    return has_word(heading, r"hr|or|rr|ratio|odds") and not has_word(heading, r"(log|ln).*")


def _counts_non_events(heading: str) -> bool:
    """`no_events` could be the number of events too, and is then guessed as neither them nor n."""
    return has_word(heading, r"non.*|not|without|neg|negatives?") or heading_key(heading) == "noevents"


def count_columns(sheet: Sheet) -> list[str]:
    """The columns that could count events among `n`: whole numbers up to it, which differ between a study's arms."""
    sheet = sheet.top(SAMPLE)
    n = sheet.parsed("n", counts=True)[0]
    names = [name for name in _free_columns(sheet) if not is_background(name) and not is_share(name)]
    names = [name for name in names if heading_key(name) not in synonyms.MISSING and not _counts_non_events(name)]
    counts = {name: sheet.parsed(name, counts=True)[0] for name in names if _fits(sheet, name, "events")}
    non_events = n - sheet.parsed("events", counts=True)[0]
    counts = {name: values for name, values in counts.items() if not (values == non_events).all()}
    # A column that is mostly n itself is the size of some analysis.
    return [
        name
        for name, values in counts.items()
        if not (values > n).any() and (values == n).sum() <= np.isfinite(values).sum() / 2
    ]


def _free_columns(sheet: Sheet) -> list[str]:
    """Those without a role. `outcome` may hold an outcome's values, and not its name."""
    return [name for name in sheet.columns if name not in synonyms.ROLES or name == "outcome"]


def has_word(heading: str, pattern: str) -> bool:
    """Whether a whole word of the heading, in lower case and less any final digits, matches the pattern."""
    return any(re.fullmatch(pattern, word.lower().rstrip("0123456789")) for word in heading_words(heading))


def _fits(sheet: Sheet, name: str, role: str) -> bool:
    """Whether the column's values could be those of the role."""
    if not sheet.filled(name).any():
        return False
    if role == "study":
        return "treatment" not in sheet or "comparator" in sheet or 1.5 * len(sheet.labels(name).names) <= len(sheet)
    if role in ("treatment", "comparator"):
        return _differs_between_arms(sheet, name) or (
            bool(sheet.parsed(name)[1].any()) and not _has_several_arms(sheet)
        )
    is_count = role in (*synonyms.COUNTS, "non_events")
    values, unread = sheet.parsed(name, counts=is_count)
    if unread.any():
        return False
    given = values[~np.isnan(values)]
    if is_count and ((given % 1 != 0).any() or (given < (role == "n")).any()):
        return False
    if role in ("sd", "se", *synonyms.RATIOS):
        return bool((given >= 0).all())
    return role not in ("events", "mean") or is_by_arm(sheet, name, values)


def is_by_arm(sheet: Sheet, name: str, values: Floats) -> bool:
    """An outcome differs between the arms of many studies; a study's total, or its design, does in hardly any."""
    if not _has_several_arms(sheet):
        return True
    study = sheet.labels("study").code
    differing = _differing_studies(sheet, name)
    return differing > 0 and differing >= LEAST_DIFFERING * len(set(study[np.abs(values) > 0].tolist()))


def _has_several_arms(sheet: Sheet) -> bool:
    return "study" in sheet and 1.5 * len(sheet.labels("study").names) <= len(sheet)


def _differs_between_arms(sheet: Sheet, name: str) -> bool:
    """True too where the studies are not yet known."""
    return not _has_several_arms(sheet) or _differing_studies(sheet, name) > 0


def _differing_studies(sheet: Sheet, name: str) -> int:
    given = sheet.filled(name)
    study, value = sheet.labels("study").code[given], sheet.labels(name).code[given]
    distinct = set(zip(study.tolist(), value.tolist(), strict=True))
    return sum(count > 1 for count in Counter(study for study, _ in distinct).values())
