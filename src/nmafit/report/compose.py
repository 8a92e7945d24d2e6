"""The report's content, in its order."""

from collections.abc import Iterable
from datetime import date
from platform import python_version

import numpy as np

from nmafit import __version__
from nmafit.analyses.registry import Chapter
from nmafit.data.read import fingerprint
from nmafit.report.blocks import Block, Code, Points, Section, Text, points
from nmafit.report.chapters import chapters
from nmafit.report.exhibits import Exhibits
from nmafit.report.opening import caveats, findings
from nmafit.report.prisma import prisma
from nmafit.report.review import OutcomeResult, Review
from nmafit.table import Table

FROM_PYTHON = (
    "This report was written from Python, and no one command repeats it. Fit the same data with the options that the "
    "methods list, and call `fit.report`."
)


def compose(review: Review, forms: Iterable[str] = ()) -> Section:
    """The whole report, with its figures in each of these formats. Each chapter goes through the outcomes in turn."""
    exhibits = Exhibits(forms=frozenset(forms))
    contents: dict[str, list[Block]] = {title: [] for title in ("Findings", "Caveats", *Chapter)}
    for outcome in review.outcomes:
        shares = chapters(outcome, exhibits.within(outcome.name, outcome.caveats))
        shares |= {"Findings": _findings(outcome), "Caveats": points(caveats(outcome), warns=True)}
        for title, share in shares.items():
            if share and outcome.name:
                contents[title].append(Section(outcome.name, share))
            else:
                contents[title] += share
    blocks: list[Block] = [Text(review.description)] if review.description else []
    blocks += [Section(title, content) for title, content in contents.items() if content]
    return Section(review.title, [*blocks, _reproducing(review, exhibits), prisma(review, exhibits)])


def _findings(outcome: OutcomeResult) -> list[Block]:
    blocks: list[Block] = [Text(outcome.description)] if outcome.description else []
    blocks += points(outcome.caveats, warns=True)
    if failures := outcome.failures():
        blocks.append(Points([f"{len(failures)} of the planned analyses failed: see the caveats."], warns=True))
    by_chapter = findings(outcome)
    for chapter, sentences in by_chapter.items():
        blocks.append(Points(sentences, lead=chapter if len(by_chapter) > 1 else ""))
    return blocks


def _reproducing(review: Review, exhibits: Exhibits) -> Section:
    """The versions, digests and seeds of the run, and the plan or command that repeats it."""
    facts = {
        "Written": date.today().isoformat(),
        "Software": f"nmafit {__version__}, Python {python_version()}, NumPy {np.__version__}",
        **{f"SHA-256 of {name}": digest for name, digest in review.hashes.items()},
    }
    for outcome in review.outcomes:
        whose = f" ({outcome.name})" if outcome.name else ""
        if outcome.evidence is not None:
            facts[f"Fingerprint of the data as read{whose}"] = fingerprint(outcome.evidence)
        if outcome.fit:
            facts[f"Seed{whose}"] = str(outcome.fit.spec.seed)
    table = Table.of("What a rerun needs", ({"item": item, "value": value} for item, value in facts.items()))
    blocks = exhibits.tables({"reproducing": table})
    if review.plan:
        blocks += [Text("`nmafit run` on this plan repeats the analysis:"), Code(review.plan)]
    elif review.command:
        blocks += [Text("This command repeats the analysis and this report:"), Code(review.command)]
    else:
        blocks.append(Text(FROM_PYTHON))
    return Section("Reproducing this report", blocks)
