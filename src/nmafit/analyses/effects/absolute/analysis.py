from nmafit.analyses.answer import Answer
from nmafit.fitting.subject import LazyFit
from nmafit.spec.decision import Absolute
from nmafit.table import show


def run(subject: LazyFit, options: Absolute) -> Answer:
    from nmafit.analyses.effects.absolute.predict import absolute_outcomes, anchor
    from nmafit.analyses.effects.absolute.tables import outcome_tables

    outcomes = absolute_outcomes(subject.fit, options)
    against = anchor(subject.fit, outcomes, options)
    tables = outcome_tables(outcomes, against, subject.spec.better)
    rows = tables["outcomes"].rows()
    known = sorted((row for row in rows if row["mean"] is not None), key=lambda row: row["median"])
    low, high = (
        f"{show(row['median'])} under {row['treatment']}" + f" ({row.get('caveat')})" * bool(row.get("caveat"))
        for row in (known[0], known[-1])
    )
    finding = f"The {outcomes.measure} runs from {low} to {high} (posterior medians)."
    by_name = {row.pop("treatment"): row if row["mean"] is not None else None for row in rows}
    return Answer(tables, (finding,), {"measure": outcomes.measure, "outcomes": by_name})
