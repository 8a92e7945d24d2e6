"""Columns that might fill a role that no known heading fills. A guess is never applied: it is tried, and offered."""

import re

import numpy as np

from nmafit.data.columns import synonyms
from nmafit.data.columns.cells import heading_words
from nmafit.data.columns.sheet import Sheet

SAMPLE = 2_000
MAX_GUESSES = 4

WORDS = {
    "study": (r"stud.*|trial.*|author.*", r"name|ref.*|source|paper|article|publication|citation|id"),
    "treatment": (r"node|treat.*|trt.*|drugs?|interven.*|int|exp.*|medic.*|therap.*|regimen|agent", r"arms?|groups?|t"),
    "comparator": (r"compar.*|control.*|ctrl|ref.*|versus|vs",),
    "n": (r"randomi[sz]ed|analy[sz]ed|size|sample|patients|participants|subjects|denom.*", r"total|tot|n|no|num.*"),
    "events": (r"events?|respon.*|cases?|deaths?|dead|died|success.*|r",),
    "mean": (r"mean|m|avg|average", r"change|score|value|outcome|y"),
    "sd": (r"sd|s|std|stdev|deviation",),
    "se": (r"se.*|stderr|error",),
    "diff": (r"(log|ln).*|te|es|s?md|effect|estimate|est|diff.*|g|d|yi?", r"outcome|value"),
    "lower": (r"lower|low|lo|lci|lcl|ll|lb",),
    "upper": (r"upper|up|high|hi|uci|ucl|ul|ub",),
    "hr": (r"hr|hazard",),
}
"""The words of a heading that speak for each role, the stronger first."""

NOT_AN_OUTCOME = (
    r"id|no|row|unnamed|other|index|code|arms?|years?|age|sex|males?|females?|men|women|f|dose|ddd|weeks?|months?|days?"
    r"|duration|time|rob|bias|indirectness|baseline|bl|base|bmi|size|randomi[sz]ed|sponsor.*|percent.*|pct|incr"
)


def guesses(sheet: Sheet, role: str) -> list[str]:
    """Headings whose words and values fit the role, likeliest first."""
    sheet = sheet.top(SAMPLE)
    free = [name for name in _free_columns(sheet) if _fits(sheet, name, role)]
    ranked = [name for pattern in WORDS.get(role, ()) for name in free if _has_word(name, pattern)]
    if role in ("study", "treatment"):
        ranked += [name for name in free if sheet.parsed(name)[1].any()]
    elif role in ("events", "mean"):
        ranked = [name for name in ranked if not is_background(name)]
    if role in ("mean", "diff", "hr"):
        ranked = [name for name in ranked if not _has_word(name, r"sd|se|var|ci|lower|upper|n")]
    return [sheet.heading(name) for name in dict.fromkeys(ranked)][:MAX_GUESSES]


def is_background(heading: str) -> bool:
    """Whether a heading names a label, a percentage or a baseline characteristic, and so no outcome."""
    return "%" in heading or heading.lower() in ("weight", "height") or _has_word(heading, NOT_AN_OUTCOME)


def count_columns(sheet: Sheet) -> list[str]:
    """The columns that could count events among `n`: whole numbers up to it, which differ between a study's arms."""
    sheet = sheet.top(SAMPLE)
    n = sheet.parsed("n", counts=True)[0]
    names = [name for name in _free_columns(sheet) if not is_background(name)]
    counts = {name: sheet.parsed(name, counts=True)[0] for name in names if _fits(sheet, name, "events")}
    # A column that is mostly n itself is the size of some analysis.
    return [
        name
        for name, values in counts.items()
        if not (values > n).any() and (values == n).sum() <= np.isfinite(values).sum() / 2
    ]


def _free_columns(sheet: Sheet) -> list[str]:
    """Those without a role. `outcome` may hold an outcome's values, and not its name."""
    return [name for name in sheet.columns if name not in synonyms.ROLES or name == "outcome"]


def _has_word(heading: str, pattern: str) -> bool:
    return any(re.fullmatch(pattern, word.lower().rstrip("0123456789")) for word in heading_words(heading))


def _fits(sheet: Sheet, name: str, role: str) -> bool:
    if not sheet.filled(name).any():
        return False
    if role == "study":
        return "treatment" not in sheet or "comparator" in sheet or 1.5 * len(sheet.labels(name).names) <= len(sheet)
    if role in ("treatment", "comparator"):
        return _differs_between_arms(sheet, name) or (
            bool(sheet.parsed(name)[1].any()) and not _has_several_arms(sheet)
        )
    values, unread = sheet.parsed(name, counts=role in synonyms.COUNTS)
    if unread.any():
        return False
    given = values[~np.isnan(values)]
    if role in synonyms.COUNTS and ((given % 1 != 0).any() or (given < (role == "n")).any()):
        return False
    if role in ("sd", "se", "hr"):
        return bool((given >= 0).all())
    return role not in ("events", "mean") or _differs_between_arms(sheet, name)


def _has_several_arms(sheet: Sheet) -> bool:
    return "study" in sheet and 1.5 * len(sheet.labels("study").names) <= len(sheet)


def _differs_between_arms(sheet: Sheet, name: str) -> bool:
    """True too where the studies are not yet known."""
    if not _has_several_arms(sheet):
        return True
    given = sheet.filled(name)
    study, value = sheet.labels("study").code[given], sheet.labels(name).code[given]
    return len(set(zip(study.tolist(), value.tolist(), strict=True))) > len(set(study.tolist()))
