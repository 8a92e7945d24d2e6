"""The report's content, in its order."""

from collections.abc import Iterable, Sequence
from datetime import date
from platform import python_version

import numpy as np

from nmafit import __version__
from nmafit.analyses.registry import Chapter
from nmafit.data.read import fingerprint
from nmafit.report.blocks import Block, Code, Points, Section, Text
from nmafit.report.chapters import chapters
from nmafit.report.exhibits import Exhibits
from nmafit.report.methods import command_line
from nmafit.report.opening import caveats, findings
from nmafit.report.prisma import prisma
from nmafit.report.review import OutcomeResult, Review
from nmafit.table import Table


def compose(review: Review, forms: Iterable[str] = ()) -> Section:
    """With its figures in each of these formats."""
    exhibits = Exhibits(forms=frozenset(forms))
    parts: list[dict[str, list[Block]]] = []
    for analysis in review.analyses:
        body = chapters(analysis, exhibits.within(analysis.name, analysis.caveats))
        everything = Section("", [block for blocks in body.values() for block in blocks])
        warnings = caveats(analysis, everything.walk())
        parts.append(
            body | {"Findings": _findings(analysis), "Caveats": [Points(warnings, warns=True)] * bool(warnings)}
        )
    blocks: list[Block] = [Text(review.description)] * bool(review.description)
    for title in ("Findings", "Caveats", *Chapter):
        if held := _by_outcome(review.analyses, [part[title] for part in parts]):
            blocks.append(Section(title, held))
    return Section(review.title, [*blocks, _reproducing(review, exhibits), prisma(review, exhibits)])


def _findings(analysis: OutcomeResult) -> list[Block]:
    blocks: list[Block] = [Text(analysis.description)] * bool(analysis.description)
    blocks += [Points(analysis.caveats, warns=True)] * bool(analysis.caveats)
    if failures := analysis.failures():
        blocks.append(Points([f"{len(failures)} of the planned analyses failed: see the caveats."], warns=True))
    found = findings(analysis)
    return blocks + [Points(items, lead=title if len(found) > 1 else "") for title, items in found.items()]


def _by_outcome(analyses: Sequence[OutcomeResult], shares: Sequence[list[Block]]) -> list[Block]:
    blocks: list[Block] = []
    for analysis, share in zip(analyses, shares, strict=True):
        blocks += [Section(analysis.name, share)] if analysis.name and share else share
    return blocks


def _reproducing(review: Review, exhibits: Exhibits) -> Section:
    facts = {
        "Written": date.today().isoformat(),
        "Software": f"nmafit {__version__}, Python {python_version()}, NumPy {np.__version__}",
        **{f"SHA-256 of {name}": digest for name, digest in review.hashes.items()},
    }
    commands = []
    for analysis in review.analyses:
        if fit := analysis.fit:
            own = f" ({analysis.name})" if analysis.name else ""
            facts[f"Fingerprint of the data as read{own}"] = fingerprint(fit.network)
            facts[f"Seed{own}"] = str(fit.spec.seed)
            commands.append(command_line(fit))
    table = Table.of("What a rerun needs", ({"item": item, "value": value} for item, value in facts.items()))
    blocks = exhibits.sheets({"reproducing": table})
    if review.plan:
        blocks += [Text("`nmafit run` on this plan repeats the analysis:"), Code(review.plan)]
    else:
        blocks += [Text("This command repeats the fit:"), *map(Code, commands)]
    return Section("Reproducing this report", blocks)
