"""How the fits here were saved, by nmafit 0.1.0. Never write them again. All of the data are simulated.

Each has a JSON file of what that release made of it: the results, and the arrays of its model.
"""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np

import nmafit

DRAWS = 8
DESIGNS = ("AB", "AC", "BC", "AB", "AC", "AB")
RATINGS = ("high", "low", "some", "high", "low", "some")


def frame(rows):
    return {name: [row[name] for row in rows] for name in rows[0]}


def arms(rng, designs=DESIGNS, **names):
    return frame(
        [
            {"study": f"S{study}", "treatment": names.get(name, name), "events": int(rng.binomial(80, 0.3)), "n": 80}
            | {"age": 50 + 3 * study, "quality": RATINGS[study % 6]}
            for study, design in enumerate(designs)
            for name in design
        ]
    )


def patients(rng):
    """The studies' outcomes lie far apart."""
    return frame(
        [
            {"study": f"S{study}", "treatment": name, "y": round(rng.normal(9 * study), 2)}
            | {"age": round(rng.normal(50, 8)), "weight": round(rng.normal(70, 9)), "sex": "fmm"[row % 3]}
            for study, design in enumerate([("Placebo", "A"), ("Placebo", "B")])
            for name in design
            for row in range(6)
        ]
    )


def cases(rng):
    return {
        "reference": (arms(rng, C="PBO"), {"prior_effect": "normal(0.5,1)"}),
        "unrecognised_control": (arms(rng, C="PBO"), {"regress": "age"}),
        "no_control": (arms(rng), {"regress": "age", "reference": "B"}),
        "two_controls": (arms(rng, B="Control", C="Placebo"), {"regress": "age", "reference": "Placebo"}),
        "active_arms": (arms(rng), {"heterogeneity": "active-arms", "effects": "random"}),
        "constructed": (arms(rng, [*DESIGNS, "D"], C="Sham"), {"constructed_control": 0.3}),
        "baseline_risk": (arms(rng, A="placebo"), {"baseline_risk": True}),
        "groups": (arms(rng, A="placebo"), {"regress": "quality"}),
        "mixed_groups": (patients(rng), {"within": "sex", "interact": "sex", "pool_slopes": True}),
        "adjusted": (patients(rng), {"adjust": "age,weight", "interactions": "shared", "reference": "A"}),
    }


def shortened(fit):
    posterior, kept = fit.posterior, fit.posterior.arms
    chain, draw = np.divmod(kept.kept, posterior.theta.shape[1])
    stays = (draw < DRAWS) & (chain < 4)
    kept = kept._replace(kept=(chain * DRAWS + draw)[stays], eta=kept.eta[stays], intercept=kept.intercept[stays])
    few = replace(posterior, theta=posterior.theta[:4, :DRAWS], phi=posterior.phi[:4, :DRAWS], arms=kept)
    return replace(fit, posterior=few)


def record(fit):
    result, problem = fit.to_dict(), fit.model.problem
    means = {
        f"{key} {name}": cells["mean"] for key in ("effects", "slopes") for name, cells in result.get(key, {}).items()
    }
    arrays = {"design": problem.design, "precision": problem.prior_precision, "prior_mean": problem.prior_mean}
    arrays |= {"study_mean": problem.study_mean.factor, "study_sd": problem.study_sd.factor}
    if problem.arm_sd is not None:
        arrays["arm_sd"] = problem.arm_sd.factor
    return {"reference": result["reference"], "means": means, "arrays": {k: v.tolist() for k, v in arrays.items()}}


if __name__ == "__main__":
    for name, (data, options) in cases(np.random.default_rng(1)).items():
        if not (path := Path(__file__).with_name(f"{name}.nmafit")).exists():
            fit = shortened(nmafit.fit(data, **{"effects": "common", "ess": 100} | options))
            path.with_suffix(".json").write_text(json.dumps(record(fit)) + "\n", encoding="utf-8")
            fit.save(path)
