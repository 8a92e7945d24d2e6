"""Makes the fits beside it, from invented data. Only nmafit 0.1.0 can: they are never written again."""

import json
from dataclasses import replace
from pathlib import Path

import nmafit

DRAWS = 10


def arms(names, text):
    rows = [row.split() for row in text.split(";")]
    return dict(zip(["study", "treatment", *names.split()], map(list, zip(*rows, strict=True)), strict=True))


LOOP = "1 placebo 0 .3; 1 A -2 .3; 2 placebo 1 .3; 2 A -1.5 .3; 3 placebo 0 .3; 3 B -9 .3; 4 A -2 .3; 4 B -8 .3"
PARTS = arms("mean se", LOOP + "; 5 C 0 .3; 5 D 30 .3")
SINGLES = arms("mean se", LOOP + "; 5 New 0 .3; 6 New 4 .3")
DESIGNS = arms("mean se", LOOP) | {"design": ["registry"] * 2 + ["rct"] * 6}
RATIOS = {
    "study": [1, 1],
    "treatment": ["placebo", "A"],
    "hr": [None, 0.6],
    "lower": [None, 0.5],
    "upper": [None, 0.72],
}
CASES = {
    "parts": (PARTS, {}),
    "inconsistency": (arms("mean se", LOOP), {"inconsistency": "design"}),
    "registries": (DESIGNS, {}),
    "designs": (DESIGNS, {"design_effects": True}),
    "predicted": (SINGLES, {"baseline": "predicted"}),
    "cut": (SINGLES, {"baseline": "exchangeable-trials"}),
    "marks": (PARTS | {"class": [*"papapbabac"]}, {"classes": "exchangeable"}),
    "ratios": (RATIOS, {"better": "higher", "effects": "common"}),
}

if __name__ == "__main__":
    expected = {}
    for name, (data, options) in CASES.items():
        fit = nmafit.fit(data, ess=100, **options)
        posterior, by_arm = fit.posterior, fit.posterior.arms
        stays = by_arm.kept < DRAWS
        by_arm = by_arm._replace(kept=by_arm.kept[stays], eta=by_arm.eta[stays], intercept=by_arm.intercept[stays])
        few = replace(posterior, theta=posterior.theta[:, :DRAWS], phi=posterior.phi[:, :DRAWS], arms=by_arm)
        fit = replace(fit, posterior=few)
        fit.save(Path(__file__).with_name(f"{name}.nmafit"))
        document = fit.to_dict()
        medians = {drug: effect and effect["median"] for drug, effect in document["effects"].items()}
        expected[name] = {"medians": medians, "dic": document["fit"]["dic"], "priors": fit.priors()["prior"]}
    Path(__file__).with_name("expected.json").write_text(json.dumps(expected, indent=1) + "\n", encoding="utf-8")
