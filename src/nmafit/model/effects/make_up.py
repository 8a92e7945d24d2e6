"""What class and component models keep for their results."""

from dataclasses import dataclass

from nmafit.model.part import Part


@dataclass(frozen=True)
class MakeUp(Part):
    heading: str
    """`class` or `components`."""
    by_treatment: tuple[str, ...]

    results = "nmafit.results.families.structure:structure_results"
