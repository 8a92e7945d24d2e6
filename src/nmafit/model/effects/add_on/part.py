"""Effects in add-on designs: spelled out in `terms`, or derived from `background` and `treatment`."""

from dataclasses import dataclass

import numpy as np

from nmafit.arrays import Bools, Floats, Ints
from nmafit.data.network import Network
from nmafit.data.regimens import Regimen, Step, Therapies
from nmafit.errors import InputError, unknown
from nmafit.model.builder import Linear, ModelBuilder
from nmafit.model.effects.add_on.regimens import adds_nothing, check_backgrounds, regimen_basis
from nmafit.model.effects.add_on.terms import natural_order, parse_sum
from nmafit.model.effects.unrelated import EFFECT_SD
from nmafit.model.evidence import single_arms
from nmafit.model.part import Part
from nmafit.model.priors import normal


@dataclass(frozen=True, eq=False)
class AddOn(Part):
    """Rows are over `columns` of `theta`."""

    therapies: Therapies
    columns: Ints
    terms: list[str]
    """Empty where the effects are derived."""
    regimens: dict[Regimen, Floats]
    """Empty where the effects are spelled out."""

    results = "nmafit.results.families.contrasts:add_on_results"

    def arm_effects(self, network: Network) -> Linear:
        """What each arm adds to its study's baseline."""
        if self.terms:
            sums = arm_terms(network)
            return Linear(self.columns, np.array([[cell.get(term, 0.0) for term in self.terms] for cell in sums]))
        steps = self.therapies.steps(network)
        return Linear(
            self.columns, np.array([self.regimens[step.regimen] - self.regimens[step.background] for step in steps])
        )

    def controls(self, network: Network) -> Bools:
        """The arms that add nothing."""
        return np.count_nonzero(self.arm_effects(network).weights, axis=1) == 0

    def steps(self, network: Network) -> dict[Step, Floats]:
        """The effect of each addition that was studied, unless `terms` give it in more ways than one."""
        by_step: dict[Step, list[Floats]] = {}
        for step, row in zip(self.therapies.steps(network), self.arm_effects(network).weights, strict=True):
            by_step.setdefault(step, []).append(row)
        return {step: rows[0] for step, rows in by_step.items() if not np.ptp(rows, axis=0).any()}


def add_add_on_effects(builder: ModelBuilder) -> None:
    """Unused studies count too, so that what they alone inform is named as not estimable."""
    whole = builder.whole_network
    therapies = Therapies(whole, builder.spec.bridge.control)
    steps = therapies.steps(whole)
    terms = sorted({term for cell in arm_terms(whole) for term in cell}, key=natural_order)
    if terms:
        _check_terms(builder, whole, adds_nothing(steps))
        names, regimens = terms, dict[Regimen, Floats]()
    else:
        check_backgrounds(whole, steps)
        names, regimens = regimen_basis(whole, steps, therapies)
    label = "each term" if terms else "each basic effect of an added treatment"
    mean, sd = builder.prior("prior_effect", label, normal(0, EFFECT_SD * builder.unit())).prior.values
    columns = builder.add_columns(names, None, mean, sd**-2)
    add_on = AddOn(therapies, columns, terms, regimens)
    builder.keep(add_on)
    builder.set_design(columns, add_on.arm_effects(builder.network).weights)
    if terms:
        builder.effects = Linear(columns, np.eye(len(terms)))
        builder.effect_names, builder.reference_name = tuple(terms), None
        builder.describe(
            "effects as spelled out in `terms`",
            "Each arm's effect over its study's baseline was a sum of terms that the data spelled out.",
        )
    else:
        _report_regimens(builder, add_on, steps)


def _report_regimens(builder: ModelBuilder, add_on: AddOn, steps: list[Step]) -> None:
    """Makes whole regimens the reported effects, against --reference or the simplest that was studied."""
    spec, whole = builder.spec, builder.whole_network
    therapies, regimens, columns = add_on.therapies, add_on.regimens, add_on.columns
    builder.effect_names = tuple(map(therapies.name, regimens))
    studied = {step.regimen for step in therapies.steps(builder.network)}
    simplest = next(regimen for regimen in regimens if regimen in studied)
    reference = simplest if spec.reference is None else therapies.read(spec.reference)
    if reference not in regimens:
        raise unknown("regimen", str(spec.reference), builder.effect_names, "reference")
    builder.effects = Linear(columns, np.array(list(regimens.values())) - regimens[reference])
    builder.reference_name = therapies.name(reference)
    builder.describe(
        "treatments added to background therapy",
        "Each regimen, which is a background therapy with what was added to it, had an effect of its own, whatever "
        "the order in which its therapies were started (Thom et al. 2015).",
    )
    builder.note(
        "Effects are those of whole regimens (`background` plus `treatment`). A treatment's effect may differ by "
        "background, and the order in which therapies were started is taken not to matter."
    )
    if not adds_nothing(steps).any():
        builder.note("Every arm is read as adding a therapy. If one treatment adds nothing, name it with --control.")
    if (blank := whole.by_study(np.array(whole.texts["background"]) != "") == 0).any():
        builder.note(f"{whole.where(blank)}: `background` is empty, and is read as none.")


def arm_terms(network: Network) -> list[dict[str, float]]:
    """For each arm, the coefficient of each term in its `terms` cell."""
    cells = network.texts.get("terms", ("",) * len(network))
    sums: dict[str, dict[str, float]] = {"0": {}}
    for arm, cell in enumerate(cells):
        try:
            sums[cell] = sums[cell] if cell in sums else parse_sum(cell)
        except ValueError as error:
            raise network.error(
                np.array([arm]),
                f"`terms` cannot be read from '{error}' on. "
                "Write a sum such as b1+b3-b2 or 0.5*b1, and leave a control arm's empty.",
            ) from None
    return [sums[cell] for cell in cells]


def _check_terms(builder: ModelBuilder, network: Network, inert: Bools) -> None:
    """An empty cell means no effect, so one that was merely forgotten would turn an active arm into a control."""
    empty = np.array(network.texts["terms"]) == ""
    # Where no treatment is known to be the control, it is one that trials have, and that never has terms.
    in_trials = np.isin(network.treatment, network.treatment[~single_arms(network)])
    is_control = inert if inert.any() else in_trials & ~np.isin(network.treatment, network.treatment[~empty])
    # Under unrelated baselines one arm of a trial may be what the others are measured from.
    alone = (network.by_study(empty) == 1) & (network.by_study(~empty) > 0) & (not builder.spec.bridge.is_used)
    first_empty = np.flatnonzero(empty)[np.searchsorted(network.study[empty], network.study[empty])]
    differs = np.zeros(len(network))
    differs[empty] = (network.treatment[empty] != network.treatment[first_empty]) & ~(inert[empty] & inert[first_empty])
    if (missing := empty & ~inert & ((~is_control & ~alone) | (network.by_study(differs) > 0))).any():
        raise network.error(
            missing,
            "`terms` is empty, which would make this a control arm. Spell out its effect, or write 0 if it has none.",
        )
    reference = builder.spec.reference
    if reference is not None and not empty[network.treatment == network.treatment_index(reference)].all():
        raise InputError(
            f"--reference {reference} cannot apply: `terms` name the effects in {network.source}. "
            "Ask for a difference of terms with --contrast.",
            option="reference",
            source=network.source,
        )
