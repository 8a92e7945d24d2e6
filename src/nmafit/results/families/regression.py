"""Effects at chosen values of the covariates that change them."""

import numpy as np

from nmafit.fitting.fitted import Fitted
from nmafit.model.covariates.settings import Setting, Settings
from nmafit.model.outcomes.scale import arm_estimates
from nmafit.results.families import PartResults
from nmafit.results.untyped import Summary, contrast_cells, contrast_table_of_cells
from nmafit.table import Table

LINE_POINTS = 25


def regression_results(fit: Fitted) -> PartResults:
    settings = fit.model.require(Settings).settings
    return PartResults({"effects_at": effects_at(fit, settings)} if len(settings) > 1 else {})


def effects_at(fit: Fitted, settings: list[Setting]) -> Table:
    model = fit.model
    shown = [index for index, name in enumerate(model.effect_names) if name != model.reference]
    varied = [name for name in settings[0].values if len({setting.values[name] for setting in settings}) > 1]
    names: list[Summary] = [
        {"at": setting.label, **({"value": setting.values[varied[0]]} if len(varied) == 1 else {})}
        | {"treatment": model.effect_names[index]}
        for setting in settings
        for index in shown
    ]
    rows = np.concatenate([setting.effects.over(len(model.names))[shown] for setting in settings])
    against = f" against {model.reference}" if model.reference else ""
    return contrast_table_of_cells(fit, f"Effects{against} by covariate", names, contrast_cells(fit, rows))


def regression_lines(fit: Fitted) -> dict[str, Table]:
    """For bubble plots: each effect along each study-level number, and the trials that compare with the reference."""
    model, network = fit.model, fit.model.network
    part = model.part(Settings)
    lines = part.lines if part else []
    if not lines or model.effect_names != network.treatments or model.reference is None:
        return {}
    reference = model.effect_index(model.reference)
    others = np.delete(np.arange(len(model.effect_rows)), reference)
    y, variance = arm_estimates(network, model.outcome)
    controls = {network.study[arm]: arm for arm in np.flatnonzero(network.treatment == reference)[::-1]}
    pairs = [
        (arm, controls[study])
        for arm, study in enumerate(network.study)
        if study in controls and network.treatment[arm] != reference
    ]
    fitted: list[Summary] = []
    observed: list[Summary] = []
    for line in lines:
        slopes = line.slopes.over(len(model.names))
        for value in np.linspace(line.by_arm.min(), line.by_arm.max(), LINE_POINTS):
            summaries = contrast_cells(fit, (model.effect_rows + (value - line.at) * slopes)[others])
            fitted += [
                {"covariate": line.covariate, "value": value, "treatment": model.effect_names[index]}
                | {"against": model.reference, **{name: summary[name] for name in ("mean", "q025", "q975", "caveat")}}
                for index, summary in zip(others, summaries, strict=True)
            ]
        observed += [
            {"covariate": line.covariate, "value": line.by_arm[arm], "study": network.studies[network.study[arm]]}
            | {"treatment": network.treatments[network.treatment[arm]], "against": model.reference}
            | {"observed": y[arm] - y[control], "se": np.sqrt(variance[arm] + variance[control])}
            for arm, control in pairs
        ]
    scale, notes = model.outcome.measure.name, ["Observed counts have half an event added, for display alone."]
    return {
        "lines": Table.of("Effects along each covariate", fitted, scale),
        "studies": Table.of("Observed effects", observed, scale, notes * (model.outcome.kind in ("binary", "rate"))),
    }
