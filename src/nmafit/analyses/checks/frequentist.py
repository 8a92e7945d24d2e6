from nmafit.analyses.answer import Answer
from nmafit.fitting.subject import LazyFit
from nmafit.model.assemble import assemble
from nmafit.spec.options import Options


def run(subject: LazyFit, options: Options) -> Answer:
    from nmafit.results.frequentist import Frequentist

    spec = subject.spec
    model = assemble(subject.network, spec)
    analysis = Frequentist(model, spec)
    tables = {"effects": analysis.effects(), "heterogeneity": analysis.heterogeneity()}
    overall, findings = tables["heterogeneity"].row(), []
    if overall["df"]:
        findings.append(
            "Q is {q:.1f} on {df} degrees of freedom (p = {p:.2g}); I-squared is {i2:.0%}.".format(**overall)
        )
    if not spec.regression.is_used and model.reference is not None:  # else a design's studies differ
        tables |= {"q": analysis.decomposition(), "designs": analysis.designs(), "splits": analysis.splits()}
        between = tables["q"].rows()[3 if spec.effects == "random" else 2]
        if between["df"]:
            findings.append("Between designs, Q is {q:.1f} on {df} degrees of freedom (p = {p:.2g}).".format(**between))
    return Answer(tables, tuple(findings))
