"""Ordered outcomes: counts for each category in an arm, or each patient's category."""

from dataclasses import replace

import numpy as np

from nmafit.arrays import Floats
from nmafit.data.columns.cells import name_key
from nmafit.data.columns.problems import Problems
from nmafit.data.columns.sheet import Sheet
from nmafit.data.convert.checks import check_count, check_given
from nmafit.data.network import Network
from nmafit.errors import InputError, listing, unknown
from nmafit.spec.reading import Reading

LOWEST = "below"
"""The category under the first of the cumulative counts."""


def category_names(reading: Reading) -> tuple[str, ...]:
    """All the categories, lowest first."""
    names = (LOWEST, *reading.categories) if reading.cumulative else reading.categories
    if len(set(map(name_key, names))) < max(len(names), 2):
        raise InputError(
            "--categories needs two or more different columns, lowest first. With --cumulative, leave out the "
            f"lowest category: it is worked out, and named '{LOWEST}'.",
            option="categories",
        )
    if taken := {"study", "treatment", "n", "y"} & {*names}:
        raise InputError(
            f"--categories names the count columns, and {listing(sorted(taken))} is not one.", option="categories"
        )
    return names


def has_counts(sheet: Sheet, reading: Reading) -> bool:
    """Whether the rows are arms: a patient has `y`, or 0 or 1 under each category."""
    columns = [name for category in reading.categories if (name := _column(sheet, category))]
    return bool(columns) and ("n" in sheet or any((sheet.parsed(name)[0] > 1).any() for name in columns))


def named_counts(sheet: Sheet, reading: Reading) -> Sheet:
    """Gives the count columns their categories' names. `NAME_r` may stand for `NAME`, with `NAME_n` as `n`."""
    category_names(reading)
    new = {}
    for category in reading.categories:
        name = _column(sheet, category)
        if name is None:
            raise unknown(f"column of {sheet.source}", category, sheet.columns)
        new[name] = category
    sizes = [name for category in reading.categories if (name := sheet.find(f"{category}_n"))]
    if sizes:
        problems = sheet.problems()
        n = np.array([sheet.numbers(name, problems, counts=True) for name in sizes])
        problems.each(
            np.fmax.reduce(n) > np.fmin.reduce(n), f"{listing(sizes)} differ, but an arm's categories share one n."
        )
        problems.refuse()
        sheet = sheet.without(*sizes).having(n=np.fmax.reduce(n))
    return sheet.renamed(new)


def _column(sheet: Sheet, category: str) -> str | None:
    return sheet.find(category) or sheet.find(f"{category}_r") or sheet.find(f"{category}_events")


def with_categories(network: Network, reading: Reading, problems: Problems) -> Network:
    """The network with exclusive counts for each category."""
    everywhere = np.ones(len(network), bool)
    counts = np.column_stack([network.column(name) for name in reading.categories])
    for name, column in zip(reading.categories, counts.T, strict=True):
        check_count(problems, name, column, everywhere)
    n = network.column("n")
    check_count(problems, "n", n, everywhere, least=1)
    if reading.cumulative:
        check_given(problems, "n", n, everywhere)
        counts = _exclusive(np.column_stack([n, counts]))
        problems.each((counts < 0).sum(axis=1) > 0, "cumulative counts cannot exceed n, or rise from one to the next.")
    else:
        total = np.nansum(counts, axis=1)
        check_given(problems, reading.categories[0], counts[:, 0], everywhere)
        problems.each(
            (total != n) & ~np.isnan(n),
            lambda arm: (
                f"the categories add up to {total[arm]:.10g}, not to n = {n[arm]:.10g}. Name the lowest "
                "category too, or give --cumulative if each counts those who reached at least it."
            ),
        )
        problems.each(total == 0, "no category has a patient.")
        n = total
    problems.each(np.isnan(counts[:, 1:]).all(axis=1), "no threshold is reported.")
    names = category_names(reading)
    network = network.having(n=n, **dict(zip(names, counts.T.copy(), strict=True)))
    return replace(network.all_of_kind("ordered"), categories=names)


def _exclusive(at_least: Floats) -> Floats:
    """Counts in each category from counts of reaching at least it, both (arms, categories); NaN stays NaN."""
    counts, above = np.empty_like(at_least), np.zeros(len(at_least))
    for column in reversed(range(at_least.shape[1])):
        counts[:, column] = at_least[:, column] - above
        above = np.where(np.isnan(at_least[:, column]), above, at_least[:, column])
    return counts


def patients_categories(sheet: Sheet, reading: Reading, problems: Problems) -> tuple[Floats, list[str]]:
    """Each patient's category, from 0, and the columns that it was read from."""
    names = category_names(reading)
    columns = [name for category in reading.categories if (name := sheet.find(category))]
    if len(columns) == len(reading.categories):
        flags = np.column_stack([sheet.numbers(name, problems) for name in columns])
        problems.each(
            ~((flags == 0) | (flags == 1)).all(axis=1), f"each of {listing(columns)} must be 0 or 1.", settles=True
        )
        if reading.cumulative:
            problems.each((np.diff(flags) > 0).sum(axis=1) > 0, "a higher threshold is reached without a lower one.")
            return flags.sum(axis=1), columns
        problems.each(flags.sum(axis=1) != 1, f"exactly one of {listing(columns)} must be 1; or give --cumulative.")
        return flags.argmax(axis=1).astype(float), columns
    if "y" not in sheet:
        raise InputError(
            f"{sheet.source} needs a column y, or 0/1 columns {listing(reading.categories)}.", source=sheet.source
        )
    labels = sheet.labels("y")
    place = {name_key(name): index for index, name in enumerate(names)}
    if not all(name_key(name) in place for name in labels.names):
        place = {str(index): index for index in range(len(names))}
    y = np.array([place.get(name_key(name), np.nan) for name in labels.names], float)[labels.code]
    problems.each(
        np.isnan(y),
        lambda row: f"y is '{labels.at(row)}'; it must be 0 to {len(names) - 1}, or one of {listing(names)}.",
    )
    return y, ["y"]
