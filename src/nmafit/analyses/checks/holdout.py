"""Can the control arms predict one another? If not, they cannot stand in for a missing one."""

from nmafit.analyses.answer import Answer
from nmafit.errors import listing
from nmafit.fitting.subject import LazyFit
from nmafit.spec.options import Options


def run(subject: LazyFit, options: Options) -> Answer:
    from nmafit.results.families.bridge.predictions import holdout

    table = holdout(subject.network, subject.spec)
    rows = [row for row in table.rows() if row.get("inside") is not None]
    outside = [row["study"] for row in rows if not row["inside"]]
    findings = [
        f"{len(rows) - len(outside)} of {len(rows)} hidden control arms lie inside their 95% prediction interval"
        + (f"; outside: {listing(outside)}." if outside else "."),
        "Agreement among trials does not show that the patients of single-arm studies are like theirs.",
    ]
    if failed := len(table) - len(rows):
        findings.append(f"{failed} of the refits did not converge.")
    return Answer({"holdout": table}, tuple(findings), {"arms": len(rows), "inside": len(rows) - len(outside)})
