"""Several models of the same data, by deviance, DIC and cross-validation."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from nmafit.analyses.checks.cross_validation.by_study import MAX_K, loo_by_study, obstacle_to_loo, predictable
from nmafit.arrays import Floats, Ints
from nmafit.engine import FIXED
from nmafit.errors import InputError, listing
from nmafit.fitting.fitted import Fitted
from nmafit.model.effects.inconsistency import INCONSISTENCY_SD
from nmafit.results.columns import make_table
from nmafit.results.parameters import model_fit
from nmafit.table import Table

OUTCOME_COLUMNS = ("events", "n", "exposure", "mean", "diff", "se")
PATIENT_COLUMNS = ("y", "exposure", "time", "status", "time2", "entry")
LABELS = {
    "resdev": "Residual deviance",
    "pd": "pD",
    "dic": "DIC",
    "dic_difference": "Less least",
    "inconsistency_sd": "Inconsistency SD",
    "loo": "LOOIC",
    "loo_difference": "Less least",
    "loo_difference_se": "SE",
    "max_k": "Largest k",
    "k": "Pareto k",
    "loo_se": "SE of LOOIC",
    "p_loo": "p LOO",
    "unreliable": "Unreliable",
}


def require_same_data(fits: Mapping[str, Fitted]) -> None:
    """Treatments may be renamed or lumped, and rows reordered: the outcomes and their weights must be the same."""
    (first_name, first), *others = fits.items()
    own = _outcomes(first)
    for name, fit in others:
        theirs = _outcomes(fit)
        differ = [study for study in own | theirs if own.get(study) != theirs.get(study)]
        if differ:
            cause = f"they differ in the data that they use from {listing(differ)}"
        elif any(fit.spec.value_of(option) != first.spec.value_of(option) for option in ("quality", "power_prior")):
            cause = "they weight the studies differently"
        elif fit.model.has_residual_deviance != first.model.has_residual_deviance:
            cause = "one has a residual deviance and the other -2 log likelihood"
        else:
            continue
        raise InputError(f"'{first_name}' and '{name}' cannot be compared, as models of different data: {cause}.")


def deviance_table(fits: Mapping[str, Fitted]) -> Table:
    rows = [{"model": name, **model_fit(fit).row()} for name, fit in fits.items()]
    notes = ["Lower is better. SDs are posterior medians."]
    if len({row["points"] for row in rows}) > 1 and next(iter(fits.values())).model.network.kind == "ordered":
        points = max(row["points"] for row in rows)
        for row, spread in zip(rows, map(_deviance_within_arms, fits.values()), strict=True):
            row |= {"resdev": row["resdev"] + spread, "dic": row["dic"] + spread, "points": points}
        notes.append("Every model's deviance is here that of the patient rows, even if it fits only their totals.")
    least = min(row["dic"] for row in rows)
    for row in rows:
        row["dic_difference"] = row["dic"] - least
    scales = dict.fromkeys(name for fit in fits.values() for name in fit.model.hyperparameter_names)
    for scale in [name for name in scales if name.startswith("tau")] + [INCONSISTENCY_SD]:
        draws = [fit.hyperparameter_draws(scale) for fit in fits.values()]
        for row, own in zip(rows, draws, strict=True) if any(own is not None for own in draws) else ():
            row[scale.replace(",", "").replace(" ", "_")] = None if own is None else np.median(own)
    deviance = {} if all(fit.model.has_residual_deviance for fit in fits.values()) else {"resdev": "-2 log likelihood"}
    return make_table("Models", rows, notes=notes, labels=LABELS | deviance)


def _deviance_within_arms(fit: Fitted) -> float:
    """Of ordered patient rows about their own arm's shares, where the model's deviance is that of their totals."""
    from nmafit.model.likelihoods.ordered import OrderedArms

    data, has_rows = fit.model.problem.data, fit.model.network.has_patients
    assert isinstance(data, tuple)
    saturated = [(one.weight * one.saturated)[has_rows[one.arms]] for one in data if isinstance(one, OrderedArms)]
    return -2 * float(sum(own.sum() for own in saturated))


def comparison_tables(fits: Mapping[str, Fitted], loo: bool = True) -> dict[str, Table]:
    require_same_data(fits)
    models = deviance_table(fits)
    if not loo:
        return {"models": models}
    each = list(fits.values())
    if each[0].model.network.patients:
        from nmafit.analyses.checks.cross_validation.by_patient import obstacle_to_rows

        if not (cause := next(filter(None, map(obstacle_to_rows, each)), None)):
            return _with_loo_by_row(models, fits)
    elif not (cause := _obstacle(each)):
        if len(studies := _predictable_by_all(each)) >= 2:
            return _with_loo(models, fits, studies)
        cause = "fewer than two studies can be predicted from the rest"
    return {"models": models.replace(notes=(*models.notes, f"There is no cross-validation, because {cause}."))}


def _loo_columns(scores: Floats) -> dict[str, Floats]:
    """From each model's score on each unit."""
    gaps = scores - scores[scores.sum(1).argmin()]
    return {"loo": scores.sum(1), "loo_difference": gaps.sum(1), "loo_difference_se": _se_of_sum(gaps)}


def _se_of_sum(scores: Floats) -> Floats:
    return scores.std(1, ddof=1) * np.sqrt(scores.shape[1])


def _extended(models: Table, columns: Mapping[str, Any], unit: str, notes: list[str]) -> Table:
    rows = [
        row | {name: own[index] for name, own in columns.items()} | {"loo_unit": unit}
        for index, row in enumerate(models.rows())
    ]
    return make_table(
        models.title, rows, notes=[*models.notes, *notes], labels={**models.labels, "loo_unit": "Left out"}
    )


def _with_loo_by_row(models: Table, fits: Mapping[str, Fitted]) -> dict[str, Table]:
    from nmafit.analyses.checks.cross_validation.by_patient import loo_by_row, rest_on_prior, unit_arms, unit_name

    first, orders = next(iter(fits.values())), _matching_orders(list(fits.values()))
    found = np.array([loo_by_row(fit)[:, order] for fit, order in zip(fits.values(), orders, strict=True)])
    scores, k, penalty = -2 * found[:, 0], found[:, 1], found[:, 2]
    alone = np.array([rest_on_prior(fit.model)[order] for fit, order in zip(fits.values(), orders, strict=True)])
    network, doubted = first.model.network, alone | ~(k <= MAX_K)
    unit = "patient" if network.has_patients.all() else "patient or arm"
    columns = _loo_columns(scores) | {"loo_se": _se_of_sum(scores), "p_loo": penalty.sum(1)}
    columns |= {"max_k": k.max(1), "unreliable": doubted.sum(1)}
    notes = [
        f"LOOIC leaves out one patient row{'' if unit == 'patient' else ' or one aggregate arm'} at a time, so it "
        "judges predictions within these studies. It cannot be set against a LOOIC that leaves out whole studies."
    ]
    study = network.study[unit_arms(network)[orders[0]]]
    by_study = [
        {
            "model": name,
            "study": network.studies[one],
            "units": int(own.sum()),
            "loo": scores[index, own].sum(),
            "k": k[index, own].max(),
            "unreliable": int(doubted[index, own].sum()),
        }
        for index, name in enumerate(fits)
        for one in range(len(network.studies))
        for own in [study == one]
    ]
    tables = {"pareto": make_table("Cross-validation by study", by_study, labels=LABELS | {"k": "Largest k"})}
    if doubted.any():
        named = [
            {"model": name, **unit_name(fit.model.network, order[one]), "loo": scores[index, one], "k": k[index, one]}
            | {"cause": "only the prior predicts it" if alone[index, one] else f"k is above {MAX_K}"}
            for index, ((name, fit), order) in enumerate(zip(fits.items(), orders, strict=True))
            for one in np.flatnonzero(doubted[index])
        ]
        caution = "These scores count in LOOIC, and are usually too good."
        tables["unreliable"] = make_table("Rows whose scores are unreliable", named, notes=[caution], labels=LABELS)
        if (trusted := ~doubted.any(0)).sum() > 1:
            labels = LABELS | {"loo": "LOOIC of the rest"}
            rest = _loo_columns(scores[:, trusted])
            rows = [{"model": name} | {key: own[at] for key, own in rest.items()} for at, name in enumerate(fits)]
            tables["reliable"] = make_table("Without the rows that are unreliable in any model", rows, labels=labels)
    return {"models": _extended(models, columns, unit, notes), **tables}


def _matching_orders(fits: list[Fitted]) -> list[Ints]:
    """Each fit's patients and aggregate arms, sorted by their data, so that they pair up in any order of file."""
    from nmafit.analyses.checks.cross_validation.by_patient import unit_arms

    held = [patients for fit in fits if (patients := fit.model.network.patients)]
    shared = sorted(set.intersection(*({*patients.numbers, *patients.texts} for patients in held)))
    orders = []
    for fit, patients in zip(fits, held, strict=True):
        network, columns = fit.model.network, {**patients.numbers, **patients.texts}
        arms = unit_arms(network)
        by_row = [patients.line, *(_ranks(columns[name]) for name in shared)]
        by_arm = [_arm_outcomes(fit), np.array(network.studies)[network.study]]
        keys = [np.pad(key, (0, len(arms) - len(key))) for key in by_row]
        orders.append(np.lexsort([*keys, *(_ranks(key)[arms] for key in by_arm)]))
    return orders


def _ranks(values: Any) -> Ints:
    return np.unique(np.asarray(values), return_inverse=True)[1]


def _with_loo(models: Table, fits: Mapping[str, Fitted], studies: list[str]) -> dict[str, Table]:
    found = []
    for fit in fits.values():
        place = {study: index for index, study in enumerate(fit.model.network.studies)}
        order = [place[study] for study in studies]
        found.append([column[order] for column in loo_by_study(fit, np.isin(np.arange(len(place)), order))])
    elpd, k, refitted = (np.array(column) for column in zip(*found, strict=True))
    known = np.isfinite(elpd).all(0)
    columns = _loo_columns(-2 * elpd[:, known]) | {"max_k": k.max(1), "refits": refitted.sum(1)}
    notes = [
        "LOOIC leaves out whole studies, with their own baseline and effects integrated out; only differences matter.",
        f"Where Pareto k is above {MAX_K} the model was refitted without the study.",
    ]
    if left := [study for study in next(iter(fits.values())).model.network.studies if study not in studies]:
        notes.append(f"Not scored, for having no events or an effect that no other study bounds: {listing(left)}.")
    if not known.all():
        notes.append(f"Not scored, because a refit did not converge: {listing(np.array(studies)[~known])}.")
    by_study = [
        {
            "model": name,
            "study": studies[one],
            "loo": -2 * elpd[index, one],
            "k": k[index, one],
            "refitted": refitted[index, one],
        }
        for index, name in enumerate(fits)
        for one in np.argsort(-k[index], kind="stable")
    ]
    return {
        "models": _extended(models, columns, "study", notes),
        "pareto": make_table("Cross-validation by study", by_study, labels=LABELS),
    }


def _obstacle(fits: list[Fitted]) -> str | None:
    if len({fit.model.outcome.link for fit in fits}) > 1:
        return "a vague baseline means something different under each link"
    if len({int((fit.model.problem.study_sd.scale == FIXED).sum()) for fit in fits}) > 1:
        return "some of these models predict a study's baseline and others leave it free"
    return next(filter(None, map(obstacle_to_loo, fits)), None)


def _predictable_by_all(fits: list[Fitted]) -> list[str]:
    each = [set(np.array(fit.model.network.studies, object)[predictable(fit.model)]) for fit in fits]
    return [study for study in fits[0].model.network.studies if all(study in own for own in each)]


def _outcomes(fit: Fitted) -> dict[str, list[Any]]:
    """Each study's arms as numbers, in an order of their own."""
    network, arms = fit.model.network, _arm_outcomes(fit)
    return {name: sorted(arms[arm] for arm in network.arms_of(study)) for study, name in enumerate(network.studies)}


def _arm_outcomes(fit: Fitted) -> list[str]:
    network = fit.model.network
    columns = [network.column(name) for name in (*OUTCOME_COLUMNS, *network.categories)]
    columns.append(1.0 * network.has_patients)
    if patients := network.patients:
        held = [np.nan_to_num(patients.numbers[name]) for name in PATIENT_COLUMNS if name in patients.numbers]
        columns += [np.bincount(patients.arm, own**2, len(network)) for own in held]
    return [" ".join(f"{value:.9g}" for value in arm) for arm in zip(*columns, strict=True)]
