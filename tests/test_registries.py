"""A new outcome family, model part or analysis is one module and one line in a registry.

This module is that module for three small ones, which CONTRIBUTING.md goes through.
"""

import sys
from dataclasses import dataclass, replace
from typing import Annotated, ClassVar

import numpy as np
import pytest
from support import published, run_json
from support.agreement import Z
from support.reporting import words

import nmafit
from nmafit.analyses import registry
from nmafit.analyses.answer import Answer, Result
from nmafit.analyses.registry import Analysis, Chapter
from nmafit.fitting.subject import LazyFit
from nmafit.model import parts
from nmafit.model.outcomes import scale
from nmafit.model.outcomes.base import Measure, OutcomeFamily
from nmafit.model.part import Part
from nmafit.notices import Finding
from nmafit.results.effects import contrasts_against
from nmafit.results.families import PartResults
from nmafit.spec.options import Options, about


@pytest.fixture(autouse=True)
def importable(monkeypatch, no_figures):
    monkeypatch.setitem(sys.modules, "extension", sys.modules[__name__])


class WidthOptions(Options, frozen=True):
    wider_than: Annotated[float, about("The width from which an interval is named.")] = 1.0


@dataclass(frozen=True)
class Widths(Result):
    by_treatment: dict[str, float]
    limit: float

    def tables(self):
        rows = [{"treatment": name, "width": width} for name, width in self.by_treatment.items()]
        return {"widths": nmafit.Table.of("Widths of the intervals", rows)}

    def findings(self):
        return [Finding(f"{name} is imprecise.") for name, width in self.by_treatment.items() if width > self.limit]


def run(subject: LazyFit, options: WidthOptions) -> Answer:
    widths = {one.treatment: one.estimate.q975 - one.estimate.q025 for one in contrasts_against(subject.fit)}
    return Answer.of(Widths(widths, options.wider_than))


def test_an_analysis(monkeypatch, tmp_path, smoking):
    entry = Analysis("widths", "Precision", "The width of each interval.", Chapter.CHECKS, "extension:run")
    monkeypatch.setattr(registry, "ANALYSES", (*registry.ANALYSES, entry))
    monkeypatch.setattr("nmafit.cli.group.ANALYSES", registry.ANALYSES)
    expected = smoking.ask("widths", wider_than=1.3).findings
    assert len(expected) == 2
    assert tuple(run_json("widths", published("smoking.csv"), "--wider-than", 1.3)["findings"]) == expected
    plan = tmp_path / "plan.toml"
    plan.write_text(f"data = '{published('smoking.csv')}'\nreport = 'r.html'\n[ask.widths]\nwider_than = 1.3\n")
    nmafit.run(plan, tmp_path / "out")
    assert expected[0] in words(tmp_path / "out" / "r.html")


@dataclass(frozen=True)
class SponsorBias(Part):
    sponsored_arms: int

    results = "extension:sponsor_results"


def add_sponsor_bias(builder):
    sponsored = builder.network.column("sponsored")
    builder.report("bias", "sponsor", builder.add_columns(["sponsor"], sponsored[:, None], mean=0.0, precision=1e-6))
    builder.describe("a sponsor's bias", "The sponsor's own arm was allowed a bias.")
    builder.keep(SponsorBias(int(sponsored.sum())))


def sponsor_results(fit):
    return PartResults({}, (Finding(f"{fit.model.require(SponsorBias).sponsored_arms} arm is sponsored."),))


def test_a_model_part(monkeypatch, table, tmp_path):
    entry = parts.PartEntry(lambda builder: "sponsored" in builder.network.numbers, "extension:add_sponsor_bias")
    monkeypatch.setattr(parts, "PARTS", (*parts.PARTS[:4], entry, *parts.PARTS[4:]))
    data = table("study,treatment,mean,se,sponsored; 1,A,0,0.1,0; 1,B,1,0.1,0; 2,A,0,0.1,0; 2,B,3,0.1,1")
    fit = nmafit.fit(data, effects="common")
    bias = fit.to_dict()["bias"]["sponsor"]
    assert abs(bias["mean"] - 2) < Z * bias["mcse"]
    fit.report(tmp_path / "r.html")
    assert "allowed a bias" in words(tmp_path / "r.html") and "1 arm is sponsored" in words(tmp_path / "r.html")


class RatioOfMeans(OutcomeFamily):
    name = "ratio of means"
    likelihood_name = "log-normal"
    measures: ClassVar = {"log": Measure("log ratio of means", "ratio of means")}
    natural_scale = "rate"
    is_normal = True

    def arm_estimates(self, network, link):
        mean = network.column("mean")
        return np.log(mean), (network.column("se") / mean) ** 2


def test_an_outcome_family(monkeypatch, table, tmp_path):
    monkeypatch.setitem(scale.OUTCOME_FAMILIES, RatioOfMeans.name, "extension:RatioOfMeans")
    network = nmafit.read(table("study,treatment,mean,se; 1,A,10,1; 1,B,20,2; 2,A,5,0.5; 2,B,10,1"))
    fit = nmafit.fit(replace(network, kinds=(RatioOfMeans.name,) * 2), effects="common", better="higher")
    effect = fit.relative_effects().row()
    assert abs(effect["mean"] - np.log(2)) < Z * effect["mcse"]
    assert fit.ranks().row()["treatment"] == "B" and "ratio of means" in str(fit)
    fit.report(tmp_path / "r.html")
    assert "log-normal" in words(tmp_path / "r.html")
