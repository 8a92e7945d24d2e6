"""What a class or component model shows: its make-up, and how it fits beside unrelated treatments."""

import msgspec
import numpy as np

from nmafit.errors import ConvergenceError, InputError
from nmafit.fitting.fit import fit_network
from nmafit.fitting.fitted import Fitted
from nmafit.model.assemble import assemble
from nmafit.model.effects.make_up import MakeUp
from nmafit.results.families import PartResults
from nmafit.results.frequentist import Frequentist
from nmafit.results.parameters import model_fit
from nmafit.spec import Spec
from nmafit.spec.structure import Structure
from nmafit.table import Table

CLEAR_DIC = 5
"""A smaller difference in DIC is not taken to favour either model."""


def structure_tables(fit: Fitted) -> dict[str, Table]:
    full = msgspec.structs.replace(fit.spec, structure=Structure())
    tables = {"structure": make_up(fit), "structure_comparison": against_full_model(fit, full)}
    return tables | ({"structure_test": test} if (test := classical_test(fit, full)) else {})


def make_up(fit: Fitted) -> Table:
    """Each treatment's class or components, and whether its effect can be estimated."""
    model = fit.model
    part = model.require(MakeUp)
    column, values = part.heading, part.by_treatment
    rows = (
        {"treatment": name, column: value, "against_reference": caveat or "estimable"}
        for name, value, caveat in zip(model.effect_names, values, model.caveat_labels(model.effect_rows), strict=True)
    )
    return Table.of("Make-up of the treatments", rows)


def against_full_model(fit: Fitted, spec: Spec) -> Table:
    """Refits with an unrelated effect for every treatment."""
    own = "Class model" if fit.spec.structure.classes else "Component model"
    rows = [_row(own, fit)]
    try:
        full = fit_network(fit.network, spec, progress=False)
    except ConvergenceError:
        rows.append({"model": "Unrelated treatments"})
        verdict = "The model with unrelated treatments did not converge, so there is no comparison."
    else:
        rows.append(_row("Unrelated treatments", full))
        gap = rows[0]["dic"] - rows[1]["dic"]
        verdict = f"The {own.lower()}'s DIC is {abs(gap):.1f} {'higher' if gap > 0 else 'lower'}: " + (
            "the data speak against its assumption."
            if gap > CLEAR_DIC
            else "the data do not speak against its assumption, where they can test it."
        )
    labels = model_fit(fit).labels | {"tau": "Median tau"}
    return Table.of("Comparison with the full model", rows, notes=[verdict], labels=labels)


def classical_test(fit: Fitted, full: Spec) -> Table | None:
    """The rise in Q that the structure causes, where least squares can fit both models."""
    try:
        own, unrelated = Frequentist(fit.model, fit.spec), Frequentist(assemble(fit.network, full), full)
    except InputError:
        return None
    test = own.common.test.less(unrelated.common.test)
    note = "Under a common effect, so heterogeneity makes p too small."
    notes = [note, *own.observed.notes] if test.df else ["These data cannot test the assumption at all."]
    return Table.of("Rise in Q over the full model", [test.row()], notes=notes, labels={"q": "Q", "df": "df"})


def _row(name: str, fit: Fitted) -> dict:
    tau = fit.hyperparameter_draws("tau")
    return {"model": name, **model_fit(fit).rows()[0]} | ({} if tau is None else {"tau": np.median(tau)})


def structure_results(fit: Fitted) -> PartResults:
    return PartResults(structure_tables(fit))
