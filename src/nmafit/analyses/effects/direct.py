from nmafit.analyses.answer import Answer
from nmafit.errors import listing
from nmafit.fitting.subject import LazyFit
from nmafit.notices import FROM_PRIOR
from nmafit.spec.options import Options


def run(subject: LazyFit, options: Options) -> Answer:
    from nmafit.results.direct import direct_and_mixed, study_estimates
    from nmafit.results.marginalise import stays_conditional

    table = direct_and_mixed(subject.fit)
    pulled = [
        "{treatment} against {against}".format(**row)
        for row in table.rows()
        if not stays_conditional(subject.fit)
        and None not in (row["direct"], row["network"])
        and FROM_PRIOR.label not in row.get("caveat", "")
        and not row["direct_lower"] <= row["network"] <= row["direct_upper"]
    ]
    finding = f"The network's estimate lies outside the direct evidence's 95% interval for: {listing(pulled)}."
    return Answer({"comparisons": table, "trials": study_estimates(subject.fit)}, (finding,) if pulled else ())
