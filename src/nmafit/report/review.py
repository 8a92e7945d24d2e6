"""What a report is written from: fits, the answers to questions about them, and what failed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from nmafit.analyses.answer import Answer
from nmafit.data.read import fingerprint
from nmafit.fitting.fitted import Fitted
from nmafit.report.document import fit_document
from nmafit.results.effects import relative_effects
from nmafit.results.overview import family_tables
from nmafit.results.parameters import model_fit, parameters, priors
from nmafit.table import Table

Kind = Literal["models", "subgroups", "scenarios"]
KINDS: dict[Kind, str] = {"models": "model", "subgroups": "subgroup", "scenarios": "scenario"}
MAIN = "Main analysis"


@dataclass(frozen=True)
class Estimates:
    """A fit's tables without its draws: small enough to keep for every scenario."""

    effects: Table
    parameters: Mapping[str, Table]
    further: Mapping[str, Table]
    fit: Table
    priors: Table
    reference: str | None
    """What `effects` are against."""
    studies: int
    fingerprint: str
    """Of the arms that were used."""
    document: Mapping[str, Any]
    """What `nmafit fit --json` prints."""

    @classmethod
    def of(cls, fit: Fitted, against: str | None = None) -> "Estimates":
        """Effects are given `against` that treatment where the fit has it, so that analyses line up."""
        model = fit.model
        reference = against if model.reference is not None and against in model.effect_names else model.reference
        return cls(
            relative_effects(fit, reference),
            parameters(fit),
            family_tables(fit),
            model_fit(fit),
            priors(fit),
            reference,
            len(model.network.studies),
            fingerprint(model.network),
            fit_document(fit),
        )

    @property
    def tables(self) -> dict[str, Table]:
        return {"effects": self.effects, **self.parameters, **self.further, "fit": self.fit, "priors": self.priors}

    @property
    def pairwise(self) -> Table:
        effects = self.effects
        return Table.of("All pairwise comparisons", self.document["pairwise"], effects.scale, labels=effects.labels)

    @property
    def contrasts(self) -> list[dict[str, Any]]:
        """Those that the user asked for."""
        return self.further["contrasts"].rows() if "contrasts" in self.further else []

    @property
    def notes(self) -> list[str]:
        return self.document["notes"]

    @property
    def description(self) -> str:
        return self.document["model"]["description"]


@dataclass(frozen=True)
class Failure:
    cause: type[Exception]
    message: str


@dataclass(frozen=True)
class AnalysisResult:
    question: str
    options: Mapping[str, Any]
    result: Answer | Failure
    caveats: tuple[str, ...] = ()

    @property
    def answer(self) -> Answer | None:
        return self.result if isinstance(self.result, Answer) else None


@dataclass(frozen=True)
class Variant:
    """The main analysis with some options changed."""

    kind: Kind
    name: str
    changes: Mapping[str, Any]
    result: Estimates | Failure
    asked: Sequence[AnalysisResult] = ()
    description: str = ""
    caveats: tuple[str, ...] = ()
    is_main: bool = False
    """The main analysis itself, as it stands among the others."""

    @property
    def label(self) -> str:
        return f"{KINDS[self.kind].capitalize()} '{self.name}'"


@dataclass(frozen=True)
class OutcomeResult:
    """One outcome."""

    name: str
    result: Estimates | Failure
    fit: Fitted | None
    asked: Sequence[AnalysisResult] = ()
    variants: Sequence[Variant] = ()
    description: str = ""
    caveats: tuple[str, ...] = ()
    """The plan's and the data's own, to stand beside every table and figure."""
    model_name: str = MAIN
    places: Mapping[Kind, int] = field(default_factory=dict)
    """How many variants of a kind stand before the main analysis."""
    unwritten: Mapping[str, Failure] = field(default_factory=dict)
    """The exports that failed, by file."""

    def failures(self) -> dict[str, Failure]:
        results: dict[str, object] = {self.model_name: self.result}
        results |= {f"Question '{one.question}'": one.result for one in self.asked}
        for variant in self.variants:
            results[variant.label] = variant.result
            results |= {f"{variant.label}, question '{one.question}'": one.result for one in variant.asked}
        results |= {f"Writing {name}": failure for name, failure in self.unwritten.items()}
        prefix = f"{self.name}: " if self.name else ""
        return {prefix + label: result for label, result in results.items() if isinstance(result, Failure)}


@dataclass(frozen=True)
class Review:
    """Everything that one report covers."""

    title: str
    analyses: Sequence[OutcomeResult]
    description: str = ""
    plan: str = ""
    """The plan's text, if there was one."""
    hashes: Mapping[str, str] = field(default_factory=dict)
    """The SHA-256 of each input file."""

    def failures(self) -> dict[str, Failure]:
        return {label: failure for one in self.analyses for label, failure in one.failures().items()}
