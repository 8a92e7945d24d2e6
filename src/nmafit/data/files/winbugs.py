"""A WinBUGS data listing, as in NICE's Technical Support Documents."""

import re
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from nmafit.data.columns.cells import label, tidy, written
from nmafit.data.columns.limits import within
from nmafit.data.columns.problems import Problems
from nmafit.data.columns.sheet import Sheet, packed
from nmafit.data.files.grid import sheet_of
from nmafit.errors import InputError

HEADING = r"[\w.]{1,40} ?\[ ?(?:, ?\d+ ?)?\]"


class Row(NamedTuple):
    line: int
    cells: dict[str, str]
    comment: str


def is_listing(head: str) -> bool:
    lines = (tidy(line.partition("#")[0]) for line in head.split("\n"))
    return any(map(_is_header, lines)) or bool(re.search(r"structure\(\s*\.Data|^\s*list\([^()]*=\s*c\(", head, re.M))


def _is_header(code: str) -> bool:
    return "[" in code and not re.sub(HEADING, "", code).strip()


def from_listing(text: Iterable[str], source: str) -> Sheet:
    """Comments above the table may give the treatments' names, and one after a row its study's."""
    lines = [
        (_without_exponents(tidy(code)), tidy(comment.replace("#", " ")))
        for code, _, comment in (line.partition("#") for line in text)
    ]
    tables = _tables(lines, source) or [_arrays(lines, source)]
    if not all(tables):
        raise InputError(f"{source} has a header but no rows of data.", source=source)
    rows = _joined(tables, source)
    whole = " ".join(code for code, _ in lines)
    said = sum(int(count) for count in re.findall(r"\bns(?:\.?[act]|[2-5])? ?= ?(\d{1,9})", whole))
    names = dict.fromkeys(name for row in rows for name in row.cells)
    within("cells", len(names) * len(rows), source)
    columns = {name: [row.cells.get(name, "") for row in rows] for name in names}
    comments = [label(row.comment) for row in rows]
    is_long = "t" in columns
    if "s" in columns and is_long:  # s[] t[] r[] n[]
        columns["study"] = columns.pop("s")
    elif any(comments) and not is_long:
        columns = {"study": [comment or str(place) for place, comment in enumerate(comments, 1)]} | columns
    header = ["followup" if name == "time" and "r1" in names and "n1" in names else name for name in columns]
    sheet = sheet_of(source, header, map(packed, columns.values()), [row.line for row in rows])
    if said and said != len(rows) and not is_long:
        sheet = sheet.noting(f"{source} says ns = {said}, but lists {len(rows)} studies. All {len(rows)} are read.")
    return sheet.replace(
        layout=f"one row for each {'arm' if is_long else 'study'} (WinBUGS)",
        codes=_treatment_names(lines, rows),
    )


def _treatment_names(lines: list[tuple[str, str]], rows: list[Row]) -> dict[str, str]:
    """The key in the comments outside the table, if it names every code in use."""
    used = {label(cell) for row in rows for name, cell in row.cells.items() if re.fullmatch(r"(?i)t\d*", name)} - {""}
    data_lines = {row.line for row in rows}
    key = _key([comment for number, (_, comment) in enumerate(lines, 1) if number not in data_lines])
    return key if used <= key.keys() else {}


def _without_exponents(code: str) -> str:
    """R writes the code 1 as 1.00000E+00."""
    return re.sub(r"(?<![\w.])\d\.\d+[Ee][-+]\d{1,2}\b", lambda number: written(float(number[0])), code)


def _tables(lines: list[tuple[str, str]], source: str) -> list[list[Row]]:
    """The rectangular tables, each from its header to END. A line is its code and its comment."""
    tables: list[list[Row]] = []
    header: list[str] = []
    problems = Problems(source, np.arange(len(lines)) + 1, lambda index: lines[index][1])
    for index, (code, comment) in enumerate(lines):
        if _is_header(code):
            header = [
                re.sub(r"\.[a-z](?=\[)|[\[\], ]", "", name.replace(" ", "")) for name in re.findall(HEADING, code)
            ]
            within("columns", len(header), source)
            if len(set(header)) < len(header):
                problems.add([index], "a heading is there twice.")
            tables.append([])
        elif code.upper() == "END":
            header = []
        elif header and code and not code.startswith(("list", "```")):
            cells = code.split()
            if len(cells) != len(header):
                problems.add(
                    [index],
                    f"there are {len(cells)} values under {len(header)} headings. "
                    "Write NA for an empty one, and # before a name.",
                )
            tables[-1].append(Row(index + 1, dict(zip(header, cells, strict=False)), comment))
        elif tables and re.fullmatch(r"(?:[-\d.]+ |NA ){3,}[-\d.NA]+", code):
            problems.add([index], "this row of data comes after END.")
    problems.refuse()
    return tables


def _arrays(lines: list[tuple[str, str]], source: str) -> list[Row]:
    """The form `list(r = structure(.Data = c(...), .Dim = c(6, 3)), na = c(...))`, which is filled by row."""
    whole = "".join(code for code, _ in lines).replace(" ", "")
    matrices = re.findall(r"(\w{1,40})=structure\(\.Data=c\(([^()]*)\),\.Dim=c\((\d{1,9}),(\d{1,4})\)\)", whole)
    vectors = re.findall(r"(?<![\w.])(\w{1,40})=c\(([^()]*)\)", whole)
    studies = {int(count) for _, _, count, _ in matrices}
    if "structure(" not in whole and vectors:  # the long form, in which each vector has a value for every arm
        studies = {max(values.count(",") + 1 for _, values in vectors)}
    if len(studies) != 1 or any(values.count(",") + 1 != int(count) * int(arms) for _, values, count, arms in matrices):
        raise InputError(
            f"{source}: each array must have one row for each study, and as many values as its .Dim says.",
            source=source,
        )
    count = studies.pop()
    within("arms", count, source)
    columns = {
        f"{name}{arm + 1}": values.split(",")[arm :: int(arms)]
        for name, values, _, arms in matrices
        for arm in range(int(arms))
    }
    columns |= {name: values.split(",") for name, values in vectors if values.count(",") + 1 == count}
    return [Row(row + 1, {name: values[row] for name, values in columns.items()}, "") for row in range(count)]


def _joined(tables: list[list[Row]], source: str) -> list[Row]:
    """A table with treatments holds further studies; one without holds further columns of the last."""
    groups: list[list[Row]] = []
    for table in tables:
        if not groups or ("t1" in table[0].cells and "t1" in groups[-1][0].cells):
            groups.append(table)
        elif len(table) == len(groups[-1]):
            groups[-1] = [
                row._replace(cells=row.cells | more.cells) for row, more in zip(groups[-1], table, strict=True)
            ]
        else:
            raise InputError(
                f"{source}, row {table[0].line}: this table has no treatments, and not as many rows as the last.",
                source=source,
            )
    return [row for group in groups for row in _with_y_named(group)]


def _with_y_named(table: list[Row]) -> list[Row]:
    """Without a y[,1], each y is a difference from arm 1; one file may have a table of each kind."""
    firsts = {label(row.cells.get("y1", "")) for row in table}
    if firsts == {"0"}:
        return table  # means or differences: the user is asked
    stem = "mean" if any(firsts) else "diff"
    names = {name: re.sub(r"^y(?=\d+$)", stem, name) for name in table[0].cells}
    return [row._replace(cells={names[name]: cell for name, cell in row.cells.items()}) for row in table]


def _key(comments: list[str]) -> dict[str, str]:
    """Names from comments such as `1 = Placebo, 2 = Aspirin`, on one line or on several."""
    key: dict[str, str] = {}
    for comment in comments:
        _, *parts = re.split(r"(?:^|[\s,;:(])(\d{1,6}) ?[=:]", re.sub(r"^(\d+) ?[-.)] ", r"\1=", comment))
        for code, name in zip(parts[::2], parts[1::2], strict=True):
            name = label(name.strip(" ,;."))
            # Two keys, such as one for studies too, leave the codes as they are.
            if not name or key.setdefault(code, name) != name:
                return {}
    return key if len(set(key.values())) == len(key) else {}
