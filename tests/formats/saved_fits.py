"""Makes the saved fits that guard the format, one for each family of model. All of the data are simulated.

    python tests/formats/saved_fits.py

It writes only those that `saved/` lacks, since a released file is never written again. To add a family, add a function.
"""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np

import nmafit
from nmafit.data.read import fingerprint

FOLDER = Path(__file__).parent / "saved"
EFFECTS = {"A": 0.0, "B": 0.6, "C": 0.3, "D": 0.9}
DESIGNS = ("AB", "AC", "BC", "AD")
SIMULATED = "These data are simulated."
DRAWS = 40
"""From each chain: too few for inference, and enough to pin down what each parameter means."""


def frame(rows):
    return {name: [row[name] for row in rows] for name in rows[0]} | {"caveat": [SIMULATED] * len(rows)}


def arms(outcome, designs=DESIGNS, label="Trial"):
    """`outcome` gives an arm's cells from its treatment."""
    return [
        {"study": f"{label} {number}", "treatment": treatment, **outcome(treatment)}
        for number, design in enumerate(designs, 1)
        for treatment in design
    ]


def patients(rng, outcome, designs):
    """`outcome` gives a patient's cells from the linear predictor."""
    return frame(
        [
            arm | {"age": age, **outcome(EFFECTS[arm["treatment"]] + 0.4 * age)}
            for arm in arms(lambda _: {}, designs, "Cohort")
            for age in rng.standard_normal(30).round(2).tolist()
        ]
    )


def means(rng):
    return lambda treatment: {"mean": round(rng.normal(EFFECTS[treatment], 0.2), 3), "se": 0.2}


def counts(rng):
    return lambda treatment: {"events": int(rng.binomial(80, 0.4 + EFFECTS[treatment] / 4)), "n": 80}


def bridge(rng):
    return frame(arms(means(rng), ("AB", "AC", "AB", "D"))), {"baseline": "exchangeable"}


def predicted(rng):
    return frame(arms(counts(rng), ("AB", "AC", "AB", "D"))), {"baseline": "predicted", "effects": "common"}


def regression(rng):
    rows = patients(rng, lambda eta: {"y": round(rng.normal(eta), 3)}, ["AB"])
    data = arms(lambda treatment: means(rng)(treatment) | {"age": round(rng.normal(), 2)}, ["AB", "AC"])
    return frame(data), {"ipd": rows, "within": "age", "interact": "age", "effects": "common"}


def population(rng):
    rows = patients(rng, lambda eta: {"y": int(eta + rng.logistic() > 0)}, ["AB"])
    data = arms(lambda treatment: counts(rng)(treatment) | {"age_mean": 0.5, "age_sd": 1.0}, ["AB"])
    return frame(data), {"ipd": rows, "adjust": "age", "target": "age_mean=1,age_sd=1", "effects": "common"}


def survival(rng, hazard="weibull"):
    def outcome(eta):
        time = rng.exponential(np.exp(eta))
        return {"time": round(min(time, 3), 3) + 0.001, "status": int(time < 3)}

    return patients(rng, outcome, ["AB"]), {"hazard": hazard, "horizon": 3, "time_unit": "years", "effects": "common"}


def spline(rng):
    return survival(rng, "mspline")


def ordered(rng):
    def outcome(treatment):
        levels = np.digitize(rng.normal(EFFECTS[treatment], 1, 80), [0, 1])
        return dict(zip(("none", "some", "full"), np.bincount(levels, minlength=3).tolist(), strict=True))

    return frame(arms(outcome, DESIGNS[:2])), {"categories": "none,some,full", "effects": "common"}


def classes(rng):
    data = arms(
        lambda treatment: means(rng)(treatment) | {"class": "Control" if treatment == "A" else "Active"},
        ("AB", "AC", "AD"),
    )
    return frame(data), {"classes": "exchangeable", "effects": "common"}


FAMILIES = {
    one.__name__: one for one in (bridge, predicted, regression, population, survival, spline, ordered, classes)
}


def shortened(fit):
    posterior, arms = fit.posterior, fit.posterior.arms
    chain, draw = np.divmod(arms.kept, posterior.theta.shape[1])
    stays = draw < DRAWS
    arms = arms._replace(kept=(chain * DRAWS + draw)[stays], eta=arms.eta[stays], intercept=arms.intercept[stays])
    few = replace(posterior, theta=posterior.theta[:, :DRAWS], phi=posterior.phi[:, :DRAWS], arms=arms)
    return replace(fit, posterior=few)


def record(fit):
    """What reopening must give back. Curves and populations rest on parameters that a fit does not report."""
    document = fit.to_dict()
    found = {"data": fingerprint(fit.network), **{key: document[key] for key in ("effects", "fit", *fit.parameters())}}
    if fit.network.kind == "survival":
        found["restricted_mean"] = fit.curves()["restricted_mean"].columns
    if fit.spec.population.adjust:
        found["populations"] = fit.ask("populations")["conditional_effects"].columns
    return found | {"notes": document["notes"]}


def main():
    FOLDER.mkdir(exist_ok=True)
    for name, family in FAMILIES.items():
        if not (path := FOLDER / f"{name}.nmafit").exists():
            data, options = family(np.random.default_rng(1))
            fit = shortened(nmafit.fit(data, ess=100, **options))
            path.with_suffix(".json").write_text(json.dumps(record(fit)) + "\n", encoding="utf-8")
            fit.save(path)
            print(f"Wrote {path.name}, of {path.stat().st_size:,} bytes")


if __name__ == "__main__":
    main()
