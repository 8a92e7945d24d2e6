"""Reads a pandas or polars frame, or a dict of lists."""

from collections.abc import Mapping, Sized
from typing import Any

import numpy as np

from nmafit.data.columns.cells import written
from nmafit.data.columns.limits import within
from nmafit.data.columns.sheet import Column, Sheet, packed
from nmafit.data.files.grid import sheet_of, with_marks
from nmafit.errors import InputError
from nmafit.spec.reading import Reading

EXACT_INTEGERS = 2**53
R_INTEGER_NA = -(2**31)
"""R stores a missing integer or logical as this number, and reticulate hands it over as it is."""


def from_frame(frame: Any, reading: Reading, source: str) -> Sheet:
    """Rows are numbered as in the frame's CSV file: the header is row 1."""
    columns = frame if isinstance(frame, Mapping) else _columns(frame, source)
    lengths = {
        len(column) if isinstance(column, Sized) and not isinstance(column, str) else -1 for column in columns.values()
    }
    if len(lengths) != 1 or -1 in lengths:
        raise InputError(f"{source}: each column must be a list, and all of one length.", source=source)
    rows = lengths.pop()
    within("rows", rows, source)
    within("columns", len(columns), source)
    within("cells", rows * len(columns), source)
    sheet = sheet_of(source, list(map(str, columns)), map(_column, columns.values()), np.arange(rows) + 2)
    return with_marks(sheet, reading, None)


def _columns(native: Any, source: str) -> dict[str, Any]:
    import narwhals.stable.v2 as nw

    try:
        frame = nw.from_native(_with_index(native))
    except TypeError:
        raise InputError(
            f"{source} must be a file's name, a pandas or polars frame or a dict of lists, not "
            f"{type(native).__name__}.",
            source=source,
        ) from None
    except ValueError as error:
        raise InputError(f"{source}: {error}", source=source) from None
    frame = frame.collect() if isinstance(frame, nw.LazyFrame) else frame
    return {
        series.name: series.to_numpy() if series.dtype.is_numeric() else series.to_list()
        for series in frame.iter_columns()
    }


def _with_index(frame: Any) -> Any:
    """A pandas frame with the named levels of its index as columns."""
    levels = getattr(getattr(frame, "index", None), "names", ())
    named = [name for name in levels if name is not None and name not in getattr(frame, "columns", (name,))]
    return frame.reset_index(named) if named else frame


def _column(values: Any) -> Column:
    if isinstance(values, np.ndarray) and values.ndim == 1 and values.dtype.kind in "fiub":
        numbers = values.astype(float)
        if values.dtype.kind == "f" or not (np.abs(numbers) > EXACT_INTEGERS).any():
            return np.where(numbers == R_INTEGER_NA, np.nan, numbers)
    texts = [value if type(value) is str else written(value) for value in values]
    r_missing = str(R_INTEGER_NA)
    return packed(["" if text == r_missing else text for text in texts] if r_missing in texts else texts)
