"""Which items of the PRISMA extension for network meta-analysis (Hutton et al. 2015) a report gives material for."""

from nmafit.analyses.registry import find_analysis
from nmafit.report.blocks import Section, Text
from nmafit.report.exhibits import Exhibits
from nmafit.report.review import Review
from nmafit.table import Table

DISCLAIMER = (
    "This report gives material for the items below of the PRISMA extension for network meta-analysis (Hutton et "
    "al., Ann Intern Med 2015;162:777-784). That is no claim of compliance: the checklist covers a whole systematic "
    "review, and only its authors can complete it."
)


def prisma(review: Review, exhibits: Exhibits) -> Section:
    """The table of items. One is covered only if the analysis that it needs gave results."""
    answered = {asked.analysis for outcome in review.outcomes for asked in outcome.asked if asked.answer}
    has_fit = any(outcome.fit for outcome in review.outcomes)
    has_consistency = any(find_analysis(name).checks_consistency for name in answered)
    has_funnel = "funnel" in answered
    has_variants = bool(answered & {"priors", "leave_one_out"}) or any(outcome.variants for outcome in review.outcomes)
    items = [
        ("13", "Summary measures", "Methods", True),
        ("14", "Methods of analysis", "Methods", True),
        ("S2", "How inconsistency was assessed", "Checks", has_consistency),
        ("15", "How bias across studies was assessed", "Checks (small-study effects only)", has_funnel),
        (
            "16",
            "Methods of additional analyses",
            "Sensitivity analyses (not whether they were pre-specified)",
            has_variants,
        ),
        ("S3", "Network graph", "Evidence", has_fit),
        ("S4", "Summary of network geometry", "Evidence (counts only)", True),
        ("20", "Results of individual studies", "Evidence, and Results" if "direct" in answered else "Evidence", True),
        ("21", "Synthesis of results", "Results", True),
        ("S5", "Exploration for inconsistency", "Checks", has_consistency),
        ("22", "Bias across studies", "Checks (small-study effects only)", has_funnel),
        ("23", "Results of additional analyses", "Sensitivity analyses", has_variants),
    ]
    rows = (
        {"item": item, "topic": topic, "where": where if covered else "Not covered: the analysis was not run"}
        for item, topic, where, covered in items
    )
    note = "Not covered: items 1 to 12, S1, 17 to 19 and 24 to 27, from the search and risk of bias to funding."
    table = Table.of("PRISMA-NMA items", rows, notes=[note])
    return Section("PRISMA-NMA", [Text(DISCLAIMER), *exhibits.tables({"prisma": table})])
