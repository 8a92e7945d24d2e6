"""When can a bridge be trusted? A simulation study on a network like that of Thom et al. (2015).

python -m validation.bridge_study [--replicates N] [--workers N] [--scheduler ADDRESS] [--resume DIR]

The studies, arms, standard errors and covariates are those of the bundled PAH network, with one invented
single-arm study that is large enough to mislead. Every outcome is simulated.
"""

import argparse
import csv
from collections.abc import Iterator
from importlib.resources import files
from typing import Any

from nmafit.analyses.simulate.options import StatedTruth
from nmafit.analyses.simulate.performance import performance_table, selection_table
from nmafit.analyses.simulate.replicates import Competitor, Replicate, Search, run_replicates
from nmafit.analyses.simulate.truth import choose_truth
from nmafit.data.network import Network
from nmafit.data.read import read
from nmafit.fitting.batch import running
from nmafit.fitting.fit import fit_network
from nmafit.spec import Spec
from nmafit.spec.running import Running

ESS = 400
LARGE_STUDY = {
    **{"study": "Invented", "design": "before-after", "background": "ERA+PDE5i", "treatment": "New", "terms": "b12"},
    **{"n": "150", "mean": "30", "se": "5", "age": "38", "male": "0.2", "walk": "345", "status": "2.9", "pvr": "1000"},
}
TRUTH = {
    "true_effect": {f"b{number}": 30 for number in range(1, 13)},
    "true_tau": 10,
    "true_baseline": 0,
    "true_baseline_sd": 10,
}
SCENARIOS: dict[str, dict[str, Any]] = {
    "No drift": {},
    "Drift 20 m": {"drift": 20},
    "Drift 40 m": {"drift": 40},
    "Age, -3 m a year": {"true_across": {"age": -3}},
}
COLUMNS = {
    # b12 rests on the large single arm alone, and b6 on one of 10 patients. Trials inform b3, as do single arms.
    "Bias, m": ("b12", "bias", 1),
    "RMSE, m": ("b12", "rmse", 1),
    "Coverage, %": ("b12", "coverage", 100),
    "Power, %": ("b12", "power", 100),
    "Width, m": ("b12", "width", 1),
    "Small arm: coverage, %": ("b6", "coverage", 100),
    "Randomised: bias, m": ("b3", "bias", 1),
}
CANDIDATES = ("age", "male", "walk", "status", "pvr")

EXCHANGEABLE = Spec.of(baseline="exchangeable", heterogeneity="active-arms", sd_yardstick="largest-difference")
MODELS = {
    "exchangeable": EXCHANGEABLE,
    "predicted": EXCHANGEABLE.replace(baseline="predicted"),
    "down-weighted": EXCHANGEABLE.replace(quality={"before-after": 0.1}),
}
# The DIC of a predicted bridge is that of its trials, and cannot choose slopes of baselines. As in the paper,
# covariates are chosen once, under exchangeable baselines at full weight, and carried to the other models.
SEARCH = Search(EXCHANGEABLE, CANDIDATES, ("across",))
COMPETITORS = {name: Competitor(spec) for name, spec in MODELS.items()} | {
    f"{name} + select": Competitor(spec, SEARCH) for name, spec in MODELS.items()
}


def pah_like() -> Network:
    with (files("nmafit") / "examples" / "pah.csv").open(encoding="utf-8") as file:
        arms = [*csv.DictReader(file), LARGE_STUDY]
    return read({column: [arm.get(column, "") for arm in arms] for column in arms[0]}, EXCHANGEABLE.reading)


def study(count: int) -> dict[str, tuple[list[Replicate], dict[str, float]]]:
    """By scenario, the replicates and the true values. Scenarios share their random numbers."""
    fit, results = fit_network(pah_like(), EXCHANGEABLE.replace(ess=ESS)), {}
    for name, changes in SCENARIOS.items():
        truth = choose_truth(fit, StatedTruth.of(**TRUTH, **changes))
        results[name] = run_replicates(truth, COMPETITORS, count, ESS, seed=1), truth.values
    return results


def markdown(results: dict[str, tuple[list[Replicate], dict[str, float]]]) -> Iterator[str]:
    yield f"| Scenario | Model | {' | '.join(COLUMNS)} |\n|---|---|{'--:|' * len(COLUMNS)}"
    lost = 0
    for scenario, (replicates, values) in results.items():
        table = performance_table(replicates, values, "metres")
        for model in COMPETITORS:
            rows = {parameter: table.row(parameter=parameter, model=model) for parameter, _, _ in COLUMNS.values()}
            cells = [_cell(rows[parameter], name, factor) for parameter, name, factor in COLUMNS.values()]
            lost += len(replicates) - min(row["used"] for row in rows.values())
            yield f"| {scenario} | {model} | {' | '.join(cells)} |"
    yield "\n| Scenario | Chose no covariate, % | Chose age, % |\n|---|--:|--:|"
    for scenario, (replicates, _) in results.items():
        shares = {
            row["term"]: _cell(row, "share", 100)
            for row in selection_table(replicates, ["exchangeable + select"]).rows()
        }
        yield f"| {scenario} | {shares.get('nothing', 0)} | {shares.get('--across age', 0)} |"
    yield f"\nAnalyses that gave no result: {lost}."


def _cell(row: dict[str, Any], name: str, factor: int) -> str:
    return f"{row[name] * factor:z.1f} ({row[f'{name}_mcse'] * factor:.1f})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replicates", type=int, default=200)
    for name in ("workers", "scheduler", "resume"):
        parser.add_argument(f"--{name}")
    options = vars(parser.parse_args())
    count = options.pop("replicates")
    with running(Running.of(**options)):
        results = study(count)
    print(f"Simulated data: {count:,} networks in each scenario, with Monte Carlo standard errors in brackets.\n")
    print(*markdown(results), sep="\n")


if __name__ == "__main__":
    main()
