"""The pairs of treatments that studies compare head to head, and the studies' designs."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nmafit.arrays import Bools, Floats, Ints, group_sum
from nmafit.data.network import Network


@dataclass(frozen=True, eq=False)
class Pairs:
    """Every two treatments within each study, grouped by comparison.

    A node is a study's arms on one treatment: usually a single arm.
    """

    network: Network
    node: Ints
    """Each arm's."""
    node_study: Ints
    node_treatment: Ints
    high: Ints
    low: Ints
    """Each pair's two nodes; its effect is `high` less `low`."""
    comparison: Ints
    """Each pair's."""
    treatment: Ints
    against: Ints
    """Each comparison's two treatments."""

    @classmethod
    def of(cls, network: Network, reference: str | None = None) -> "Pairs":
        """A comparison is against the reference if it has it, and otherwise against its first-listed treatment."""
        count = len(network.treatments)
        order = np.argsort([name != reference for name in network.treatments], kind="stable")
        # Sorted by these keys, a study's nodes stand together, so its pairs are the nodes 1, 2 ... places apart.
        keys, node = np.unique(network.study * count + np.argsort(order)[network.treatment], return_inverse=True)
        study, place = np.divmod(keys, count)
        gaps = range(1, max(network.arm_counts.max(), 2))
        lows = [np.flatnonzero(study[gap:] == study[:-gap]) for gap in gaps]
        low = np.concatenate(lows)
        high = np.concatenate([nodes + gap for gap, nodes in zip(gaps, lows, strict=True)])
        compared, comparison = np.unique(place[low] * count + place[high], return_inverse=True)
        against, treatment = order[compared // count], order[compared % count]
        rows = np.lexsort((low, comparison))
        return cls(network, node, study, order[place], high[rows], low[rows], comparison[rows], treatment, against)

    @cached_property
    def study(self) -> Ints:
        """Each pair's."""
        return self.node_study[self.high]

    @cached_property
    def study_counts(self) -> Ints:
        """Each comparison's."""
        return np.bincount(self.comparison)

    @cached_property
    def sizes(self) -> Ints:
        """The number of treatments in each study."""
        return np.bincount(self.node_study)

    @cached_property
    def designs(self) -> dict[tuple[int, ...], Bools]:
        """For each set of treatments that a study compares, the arms of the studies that compare just those."""
        by_study = [tuple(nodes.tolist()) for nodes in np.split(self.node_treatment, np.cumsum(self.sizes)[:-1])]
        distinct = sorted(set(by_study), key=lambda design: (len(design), design))
        number = {design: index for index, design in enumerate(distinct)}
        by_arm = np.array([number[design] for design in by_study])[self.network.study]
        return {design: by_arm == index for design, index in number.items() if len(design) > 1}

    def design_name(self, design: tuple[int, ...]) -> str:
        return " : ".join(self.network.treatments[treatment] for treatment in design)

    def names(self, comparison: int) -> dict[str, str]:
        treatments = self.network.treatments
        return {"treatment": treatments[self.treatment[comparison]], "against": treatments[self.against[comparison]]}

    def pair_names(self, pair: int) -> dict[str, str]:
        return {**self.names(self.comparison[pair]), "study": self.network.studies[self.study[pair]]}

    def arms_with(self, comparison: int) -> Bools:
        """The arms of the studies that make this comparison."""
        return np.isin(self.network.study, self.study[self.comparison == comparison])

    def signs(self, comparison: int) -> Floats:
        """For each arm of those studies, 1 on the comparison's treatment and -1 on the other; else 0."""
        treatment = self.network.treatment
        signs = (treatment == self.treatment[comparison]).astype(float) - (treatment == self.against[comparison])
        return self.arms_with(comparison) * signs

    def node_totals(self, by_arm: Floats) -> Floats:
        """From (arms, ...) to (nodes, ...)."""
        return group_sum(self.node, by_arm)

    def sums(self, by_arm: Floats) -> Floats:
        """For each pair, over the arms of both its nodes."""
        by_node = self.node_totals(by_arm)
        return by_node[self.high] + by_node[self.low]

    def differences(self, by_arm: Floats, weight: Floats | None = None) -> Floats:
        """For each pair, along the first axis. The arms of one node are averaged, with these weights."""
        weight = np.ones(len(self.node)) if weight is None else weight
        means = self.node_totals((by_arm.T * (weight / self.node_totals(weight)[self.node])).T)
        return means[self.high] - means[self.low]

    def averages(self, by_pair: Floats) -> Floats:
        """For each comparison, the plain mean over its studies."""
        return (group_sum(self.comparison, by_pair).T / self.study_counts).T
