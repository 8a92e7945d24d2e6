"""A finished model: the engine's problem, and what its numbers mean."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from nmafit.arrays import Floats, Ints
from nmafit.data.network import Network
from nmafit.engine import Problem
from nmafit.errors import InputError
from nmafit.model.builder import Linear, ModelBuilder, PriorUsed, Quantity
from nmafit.model.identification import informing_rows, leans_on, loose_directions, null_space
from nmafit.model.notes import notes_on_data
from nmafit.model.outcomes.scale import OutcomeScale
from nmafit.model.part import Description, Part, SomePart, find_part
from nmafit.notices import FROM_PRIOR, NOT_ESTIMABLE, Caveat, Caveats, Note, caveat_text


@dataclass(frozen=True, eq=False)
class Model:
    """The fields mean what they do in `ModelBuilder`."""

    network: Network
    outcome: OutcomeScale
    problem: Problem
    names: tuple[str, ...]
    hyperparameter_names: tuple[str, ...]
    effect_names: tuple[str, ...]
    reference: str | None
    effect_rows: Floats
    """Each effect against the reference, as a row over `theta`."""
    caveats: Mapping[Caveat, Floats]
    """For each, directions of `theta` as columns."""
    quantities: tuple[Quantity, ...]
    priors: tuple[PriorUsed, ...]
    points: Floats
    deviance_shifts: Floats
    has_residual_deviance: bool
    default_ess: int
    descriptions: tuple[Description, ...]
    notes: tuple[Note, ...]
    parts: tuple[Part, ...]

    def part(self, kind: type[SomePart]) -> SomePart | None:
        """The part of this class, if the model has one."""
        return find_part(self.parts, kind)

    def require(self, kind: type[SomePart]) -> SomePart:
        """The part of this class, for code that runs only where the model has one."""
        part = self.part(kind)
        assert part is not None, f"The model has no {kind.__name__}"
        return part

    @property
    def description(self) -> tuple[str, ...]:
        """Phrases that say what the model is."""
        return tuple(description.phrase for description in self.descriptions if description.phrase)

    def caveats_of(self, contrasts: Floats) -> list[Caveats]:
        """What must be said beside each row of `contrasts` (rows, theta). `NOT_ESTIMABLE` stands alone."""
        applies = {caveat: leans_on(contrasts, directions).tolist() for caveat, directions in self.caveats.items()}
        by_row = [tuple(caveat for caveat in applies if applies[caveat][row]) for row in range(len(contrasts))]
        return [(NOT_ESTIMABLE,) if NOT_ESTIMABLE in caveats else caveats for caveats in by_row]

    def caveat_labels(self, contrasts: Floats) -> list[str]:
        return [caveat_text(caveats) for caveats in self.caveats_of(contrasts)]

    def comparable(self) -> Ints:
        """A number for each effect, equal where two can be compared."""
        groups = np.full(len(self.effect_rows), -1)
        while (left := np.flatnonzero(groups < 0)).size:
            apart = leans_on(self.effect_rows[left] - self.effect_rows[left[0]], self.caveats[NOT_ESTIMABLE])
            groups[left[~apart]] = groups.max() + 1
        return groups

    def anchors(self) -> Ints:
        """For each effect that is not estimable, the first with which it can be compared; -1 for any other."""
        _, firsts, groups = np.unique(self.comparable(), return_index=True, return_inverse=True)
        return np.where(leans_on(self.effect_rows, self.caveats[NOT_ESTIMABLE]), firsts[groups], -1)

    def effect_index(self, name: str) -> int:
        return replace(self.network, treatments=self.effect_names).treatment_index(name)


def finish(builder: ModelBuilder) -> Model:
    network, size = builder.network, len(builder.names)
    rows = informing_rows(builder, np.ones(len(network), bool))
    unseen = null_space(rows)
    if unseen.shape[1] == size:
        raise InputError(
            f"{network.source}: no study compares two different treatments, so there is nothing to fit.",
            source=network.source,
        )
    loose = loose_directions(builder, unseen)
    effects = builder.effects.over(size)
    reported = [one.source.over(size) for one in builder.quantities if isinstance(one.source, Linear)]
    monitored = np.concatenate([effects, _bounded_contrasts(effects, loose), *reported])
    # Effects within other parts are contrasts of those against the reference, and are columns of their own.
    monitored = np.concatenate([np.eye(size), monitored[np.count_nonzero(monitored, axis=1) > 1]])
    problem = Problem(
        study=network.study,
        design=builder.design,
        offset=builder.offset,
        data=builder.data,
        prior_mean=builder.prior_mean,
        prior_precision=builder.prior_precision,
        study_mean=builder.study_mean,
        study_sd=builder.study_sd,
        arm_sd=builder.arm_sd,
        loading=builder.loading,
        hyperparameters=tuple(builder.hyperparameters),
        penalties=tuple(builder.penalties),
        unbounded_directions=loose,
        monitored=monitored if len(monitored) > size else None,
    )
    caveats = {NOT_ESTIMABLE: unseen, FROM_PRIOR: loose}
    caveats |= {label: directions.over(size).T for label, directions in builder.caveats.items()}
    return Model(
        network=network,
        outcome=builder.outcome,
        problem=problem,
        names=tuple(builder.names),
        hyperparameter_names=tuple(builder.hyperparameter_names),
        effect_names=builder.effect_names,
        reference=builder.reference_name,
        effect_rows=effects,
        caveats=caveats,
        quantities=tuple(builder.quantities),
        priors=tuple(builder.priors),
        points=builder.points,
        deviance_shifts=builder.deviance_shifts,
        has_residual_deviance=builder.has_residual_deviance,
        default_ess=builder.default_ess,
        descriptions=tuple(builder.descriptions),
        notes=(*builder.notes, *map(Note, notes_on_data(builder, loose))),
        parts=tuple(builder.parts),
    )


def _bounded_contrasts(effects: Floats, loose: Floats) -> Floats:
    """Between effects that a loose direction moves together, since its spread would hide how well they mix."""
    moves = [tuple(row) for row in (effects @ loose).round(6).tolist()]
    return (effects - effects[[moves.index(move) for move in moves]])[[any(move) for move in moves]]
