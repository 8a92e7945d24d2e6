"""Each command's help shows the options that apply to it, the usual ones first."""

import re

import pytest
from support import run

from nmafit.analyses.registry import ANALYSES
from nmafit.spec import Spec
from nmafit.spec.options import declared


def flags(command):
    return re.findall(r"^  (--[a-z-]+)", run(command, "--help").stdout, re.MULTILINE)


def test_the_usual_options_come_first():
    assert {"--reference", "--better", "--effects", "--report", "--json"} <= set(flags("fit")[:10])
    assert {"--adjust", "--anchor", "--target-study"} <= set(flags("maic")[:12])


@pytest.mark.parametrize(
    ("command", "shown", "hidden"),
    [
        ("maic", "--ipd", ["--prior-tau", "--ess", "--hazard", "--workers", "--baseline"]),
        ("nodesplit", "--workers", ["--classes", "--baseline", "--split"]),
        ("frequentist", "--effects", ["--seed", "--prior-effect", "--adjust"]),
        ("league", "--report", ["--workers"]),
    ],
)
def test_options_that_do_not_apply_are_left_out(command, shown, hidden):
    listed = flags(command)
    assert shown in listed and not set(hidden) & set(listed)


@pytest.mark.parametrize("analysis", ANALYSES, ids=lambda analysis: analysis.name)
def test_the_registry_names_real_options(analysis):
    options = declared(Spec)
    assert set(analysis.usual_options) <= set(options)
    assert set(analysis.idle_options) <= {*options, *(option.group for option in options.values())}
