"""A treatment that is spread over several columns: a drug and its dose, or a 0 or 1 under each component."""

import numpy as np

from nmafit.data.columns.sheet import Sheet, packed

NO_COMPONENT = "No component"


def with_joined_treatment(sheet: Sheet, headings: list[str]) -> Sheet:
    """The sheet with a `treatment` made from these columns: "edu + beh" from marks, "Velotan 20" from other values."""
    names = list(filter(None, map(sheet.find, headings)))
    if all(is_indicator(sheet, name) for name in names):
        levels = np.column_stack([sheet.parsed(name)[0] for name in names])
        treatments = [_regimen(names, row) for row in levels.tolist()]
    else:
        rows = zip(*(sheet.labels(name).tolist() for name in names), strict=True)
        treatments = [" ".join(filter(None, row)) for row in rows]
    origin = " + ".join(map(sheet.origin, names))
    # A column that is headed "treatment" steps aside for the joined one.
    sheet = sheet.renamed({"treatment": "treatment (other)"} if "treatment" in sheet else {})
    return sheet.having(treatment=packed(treatments)).replace(
        origins=sheet.origins | {"treatment": origin}, stated=sheet.stated | {"treatment"}
    )


def _regimen(components: list[str], levels: list[float]) -> str:
    """A level above 1 stays in the name, so that no arms are merged which the file tells apart."""
    present = [(name, level) for name, level in zip(components, levels, strict=True) if level]
    return " + ".join(name if level == 1 else f"{name} {level:g}" for name, level in present) or NO_COMPONENT


def is_indicator(sheet: Sheet, name: str) -> bool:
    """Whether every cell is 0, for a component that is absent, or a level from 1 to 9."""
    return bool(np.isin(sheet.parsed(name)[0], range(10)).all())
