"""A treatment that is spread over several columns: a drug and its dose, or a 0 or 1 under each component."""

import numpy as np

from nmafit.data.columns.sheet import Sheet, packed

NO_COMPONENT = "No component"


def with_joined_treatment(sheet: Sheet, headings: list[str]) -> Sheet:
    """The sheet with a `treatment` made from these columns: "edu + beh" from marks, "Velotan 20" from other values."""
    names = list(filter(None, map(sheet.find, headings)))
    if all(is_indicator(sheet, name) for name in names):
        marks = np.column_stack([sheet.parsed(name)[0] == 1 for name in names])
        treatments = [" + ".join(np.array(names, object)[row]) or NO_COMPONENT for row in marks]
    else:
        rows = zip(*(sheet.labels(name).tolist() for name in names), strict=True)
        treatments = [" ".join(filter(None, row)) for row in rows]
    origin = " + ".join(map(sheet.origin, names))
    # A column that is headed "treatment" steps aside for the joined one.
    sheet = sheet.renamed({"treatment": "treatment (other)"} if "treatment" in sheet else {})
    return sheet.having(treatment=packed(treatments)).replace(
        origins=sheet.origins | {"treatment": origin}, stated=sheet.stated | {"treatment"}
    )


def is_indicator(sheet: Sheet, name: str) -> bool:
    """Whether every cell is 0 or 1."""
    values = sheet.parsed(name)[0]
    return bool(((values == 0) | (values == 1)).all())
