from nmafit.analyses.answer import Answer
from nmafit.fitting.subject import LazyFit
from nmafit.model.outcomes.scale import require_better
from nmafit.spec.options import Options


def run(subject: LazyFit, options: Options) -> Answer:
    from nmafit.results.ranks import rank_probabilities, ranks

    require_better(subject.spec.better)
    table = ranks(subject.fit)
    leaders: dict[int | None, dict] = {}
    for row in table.rows():
        if row["sucra"] is not None:
            leaders.setdefault(row.get("part"), row)
    findings = tuple(
        ("" if part is None else f"In part {part}, ")
        + "{treatment} has the best mean rank ({mean_rank:.1f}; 95% interval {q025} to {q975}), ".format(**row)
        + f"and a {row['p_best']:.0%} probability of being best."
        + (f" Caveat: {caveats}." if (caveats := _caveats(table.rows(), part)) else "")
        for part, row in leaders.items()
    )
    tables = {"ranks": table, "probabilities": rank_probabilities(subject.fit)}
    return Answer(tables, findings or ("This model compares no two whole treatments, so nothing is ranked.",))


def _caveats(rows: list[dict], part: int | None) -> str:
    from nmafit.results.untyped import join_labels

    return join_labels(*(row.get("caveat", "") for row in rows if row.get("part") == part))
