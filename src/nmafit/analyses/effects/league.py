"""Every comparison in one grid."""

from nmafit.analyses.answer import Answer
from nmafit.fitting.fitted import Fitted
from nmafit.fitting.subject import LazyFit
from nmafit.results.effects import pairwise
from nmafit.results.estimands import effects_of
from nmafit.spec.options import Options
from nmafit.table import Table, show

MARKS = "*†‡§¶#"


def league(fit: Fitted) -> Table:
    """Each row's treatment against each column's: the median and 95% interval, as a ratio where there is one."""
    model = fit.model
    measure = effects_of(fit).measure
    names, ratio = model.effect_names, measure.ratio_name
    keys = ("ratio", "ratio_q025", "ratio_q975") if ratio else ("median", "q025", "q975")
    cells: dict[tuple[str, str], str] = {}
    marks: dict[str, str] = {}
    for row in pairwise(fit).rows():
        pair, caveat = (row["treatment"], row["against"]), row.get("caveat")
        middle, low, high = (row[key] for key in keys)
        if middle is None:
            cells[pair] = cells[pair[::-1]] = caveat or ""
            continue
        mark = (
            marks.setdefault(caveat, MARKS[len(marks) % len(MARKS)] * (1 + len(marks) // len(MARKS))) if caveat else ""
        )
        turned = [1 / max(value, 1e-300) if ratio else -value for value in (middle, high, low)]
        for key, values in ((pair, (middle, low, high)), (pair[::-1], turned)):
            cells[key] = "{} ({}, {})".format(*map(show, values)) + mark
    first = "treatment"
    while first in names:
        first += " "
    return Table.of(
        "League table: row against column",
        ({first: name} | {other: cells.get((name, other), "") for other in names} for name in names),
        f"{ratio or measure.name}, median and 95% interval",
        (f"{mark} {caveat}" for caveat, mark in marks.items()),
        {name: name for name in names},
    )


def run(subject: LazyFit, options: Options) -> Answer:

    return Answer({"league": league(subject.fit)})
