"""The lecture's table pasted as text. It has lost its empty cells, so the comparison places the counts."""

import re
from collections.abc import Iterable

import numpy as np

from nmafit.data.columns.cells import tidy
from nmafit.data.columns.sheet import Sheet
from nmafit.data.files.grid import tabulate
from nmafit.errors import InputError

HEADER = r"(?i)comparison A ?:"
COUNTS = r"\d[\d.,]{0,15} ?/ ?\d[\d.,]*"


def is_pasted(head: str) -> bool:
    """With its empty cells still between tabs, it is an ordinary table."""
    return "\t\t" not in head and any(re.match(HEADER, tidy(line)) for line in head.split("\n"))


def from_pasted(text: Iterable[str], source: str) -> Sheet:
    header: list[str] = []
    rows, lines, faults, design = [], [], [], ""
    for number, line in enumerate(map(tidy, text), 1):
        if not header:
            header = re.split(r" (?=[A-Z] ?:)", line) if re.match(HEADER, line) else []
        elif line and not line.startswith(("#", "```")):
            counts, rest = re.findall(COUNTS, line), re.sub(COUNTS, "", line).strip().upper()
            letters = [heading[0].upper() for heading in header[1:]]
            design = rest or design
            if len(set(design) & set(letters)) == len(design) == len(counts):
                placed = dict(zip(design, counts, strict=True))
                rows.append([design, *(placed.get(letter, "") for letter in letters)])
                lines.append(number)
            else:
                faults.append(
                    f"{source}, row {number}: the comparison '{design[:40]}' does not fit {len(counts)} arms' counts."
                )
    if faults:
        raise InputError("\n".join(faults[:200]))
    return tabulate(source, header, [(rows, np.array(lines, np.intp))] if rows else [])
