"""Effects in a new study, and the probability that an effect passes a margin."""

import numpy as np

from nmafit.analyses.answer import Answer
from nmafit.arrays import Floats
from nmafit.errors import InputError, listing
from nmafit.fitting.fitted import Fitted
from nmafit.fitting.subject import LazyFit
from nmafit.model.effects.inconsistency import INCONSISTENCY_SD
from nmafit.notices import NOT_ESTIMABLE
from nmafit.results.columns import MEDIANS, make_table
from nmafit.results.estimate import STATISTICS
from nmafit.results.untyped import contrast_cells, posterior_cells, ratio_labels, summary_cells, with_ratio
from nmafit.spec.options import Options
from nmafit.table import Table


def effect_rows(fit: Fitted) -> tuple[list[dict], Floats]:
    """The effects against the reference: their names, and their rows over `theta`."""
    model = fit.model
    others = [index for index, name in enumerate(model.effect_names) if name != model.reference]
    return [{"treatment": model.effect_names[one], "against": model.reference} for one in others], model.effect_rows[
        others
    ]


def obstacle_to_prediction(fit: Fitted) -> str | None:
    bridge = fit.spec.bridge
    if fit.model.problem.arm_sd is None:
        return "a common effect is the same in every study; use --effects random"
    if bridge.tau_by or bridge.tau_per_addition or bridge.design_effects:
        return "its heterogeneity depends on the kind of study; leave out the options that divide it"
    return None if fit.hyperparameter_draws("tau") is not None else "it has no single tau"


def new_study_draws(fit: Fitted, means: Floats) -> Floats:
    """Given draws of effects against the reference, those in a new two-arm study (of a new design, if designs vary)."""
    if obstacle := obstacle_to_prediction(fit):
        raise InputError(f"This model predicts no effect for a new study: {obstacle}.")
    sds = [draws for name in ("tau", INCONSISTENCY_SD) if (draws := fit.hyperparameter_draws(name)) is not None]
    return means + np.linalg.norm(sds, axis=0) * fit.generator("new study").standard_normal(means.shape)


def new_study(fit: Fitted) -> Table:
    names, rows = effect_rows(fit)
    predicted, found = summary_cells(new_study_draws(fit, fit.combine(rows))), []
    for name, new, mean in zip(names, predicted, contrast_cells(fit, rows), strict=True):
        new = dict.fromkeys(STATISTICS) if mean["caveat"] == NOT_ESTIMABLE.label else new
        found.append(
            name | with_ratio(fit, new) | posterior_cells("effect", mean, "median") | {"caveat": mean["caveat"]}
        )
    labels = ratio_labels(fit) | {"effect": "Mean effect"}
    return make_table("The true effect in a new study", found, fit.model.outcome.measure.name, [MEDIANS], labels)


def margin_probabilities(fit: Fitted, margin: float) -> Table:
    """Where each effect lies against plus and minus `margin`, on the link scale."""
    names, rows = effect_rows(fit)
    draws, size = fit.combine(rows), abs(margin)
    below, above = (draws < -size).mean((1, 2)), (draws > size).mean((1, 2))
    columns = {"p_below": below, "p_within": (np.abs(draws) <= size).mean((1, 2)), "p_above": above}
    if fit.spec.better:
        good, bad = (above, below)[:: fit.model.outcome.direction(fit.spec.better)]
        columns |= {"p_better": good, "p_not_worse": 1 - bad}
    if not obstacle_to_prediction(fit):
        new = new_study_draws(fit, draws)
        columns |= {"new_p_below": (new < -size).mean((1, 2)), "new_p_above": (new > size).mean((1, 2))}
    found = [
        name
        | {key: None if caveat == NOT_ESTIMABLE.label else own[index] for key, own in columns.items()}
        | {"caveat": caveat}
        for index, (name, caveat) in enumerate(zip(names, fit.model.caveat_labels(rows), strict=True))
    ]
    outcome = fit.model.outcome
    low, high = (f"{np.exp(end) if outcome.ratio else end + 0.0:.4g}" for end in (-size, size))
    labels = {
        "p_below": f"P(< {low})",
        "p_within": "P(between)",
        "p_above": f"P(> {high})",
        "p_better": "P(better by more)",
        "p_not_worse": "P(not worse by more)",
        "new_p_below": f"New study: P(< {low})",
        "new_p_above": f"P(> {high})",
    }
    return make_table("Effects against the margin", found, outcome.ratio or outcome.measure.name, labels=labels)


def run(subject: LazyFit, options: Options) -> Answer:

    table = new_study(subject.fit)
    unsure = [
        row["treatment"]
        for row in table.rows()
        if row["mean"] is not None and row["effect_q025"] * row["effect_q975"] > 0 > row["q025"] * row["q975"]
    ]
    finding = f"A new study's interval crosses the null, while the mean effect's does not, for: {listing(unsure)}."
    return Answer({"new_study": table}, (finding,) if unsure else ())
