"""A network as a program sees it: one that can describe itself."""

from dataclasses import fields
from html import escape

from nmafit.data import network
from nmafit.data.describe.summary import describe, tables
from nmafit.table import html_list


class Network(network.Network):
    """Checked evidence, from `nmafit.read`. Printing it shows what `nmafit check` does.

    Attributes
    ----------
    studies, treatments : tuple of str
        Their names, as the data spell them.
    notes : tuple of str
        What reading changed or noticed.

    Examples
    --------
    >>> network = nmafit.read("trials.csv")
    >>> "Placebo" in network.treatments
    True
    """

    @classmethod
    def of(cls, arms: network.Network) -> "Network":
        """The same data, with no copy."""
        if isinstance(arms, cls):
            return arms
        return cls(**{field.name: getattr(arms, field.name) for field in fields(arms)})

    def __str__(self) -> str:
        return describe(self)

    def __repr__(self) -> str:
        return (
            f"<Network of {self.source}: {self.kind} outcome, {len(self.studies)} studies, "
            f"{len(self.treatments)} treatments, {len(self)} arms>"
        )

    def _repr_html_(self) -> str:
        opening = describe(self).partition("\n\n")[0]
        shown = [table._repr_html_() for name, table in tables(self).items() if len(table) > (name == "parts")]
        lines = "<br>".join(map(escape, opening.splitlines()))
        return "".join([f"<p>{lines}</p>", *shown, html_list(self.notes)])
