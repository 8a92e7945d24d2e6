"""Finds the way on from a refusal. A hint is a promise: each set of options has read the data into a sound network."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from nmafit.data.columns.problems import counted
from nmafit.data.columns.questions import Options, Question
from nmafit.data.describe.summary import reading_line
from nmafit.data.graph import connected_parts
from nmafit.data.network import Network
from nmafit.errors import InputError
from nmafit.shell import command_text
from nmafit.spec.options import declared
from nmafit.spec.reading import Reading

MAX_SHOWN = 3
MAX_DEPTH = 7
"""Questions in a row, each raised by the answer to the last."""


class WayOn(NamedTuple):
    reading: Reading
    network: Network


class Search:
    """Reads the data under each answer, and under the answers to the questions that this raises in turn."""

    def __init__(self, read: Callable[[Reading], Network], attempts: int) -> None:
        self.read, self.attempts_left = read, attempts

    def ways_on(self, question: Question, reading: Reading, depth: int = 0) -> Iterator[WayOn]:
        """Every answer to a choice gives one way on; of guesses at a column, only the first that works does."""
        for answer in question.answers:
            changed = answered(reading, answer)
            if changed == reading:
                continue
            ways = self.under(changed, depth + 1)
            if first := next(ways, None):
                yield first
                if not question.is_choice:
                    yield from ways
                    return

    def under(self, reading: Reading, depth: int = 0) -> Iterator[WayOn]:
        if self.attempts_left <= 0 or depth > MAX_DEPTH:
            return
        self.attempts_left -= 1
        try:
            network = self.read(reading)
        except Question as further:
            yield from self.ways_on(further, reading, depth)
        except InputError:
            return
        else:
            if is_plausible(network):
                yield WayOn(reading, network)


def answered(reading: Reading, answer: Options) -> Reading:
    """The user's options with an answer added."""
    changes = dict(answer)
    for name, value in answer.items():
        before = reading.value_of(name)
        if isinstance(value, dict):
            changes[name] = {key: item for key, item in {**before, **value}.items() if item is not None}
        elif isinstance(value, tuple):
            changes[name] = tuple(dict.fromkeys((*before, *value)))
    return reading.replace(**changes)


def is_plausible(network: Network) -> bool:
    """Most studies compare treatments, and share them with others; and the arms' outcomes are not all alike."""
    differs = network.treatment != network.treatment[network.first_arm][network.study]
    compares = np.bincount(network.study, differs) > 0
    if compares.mean() < 0.5 or connected_parts(network).max() + 1 > max(2, len(network.studies) / 2):
        return False
    outcomes = np.column_stack([network.column(name) for name in ("events", "mean", "diff", *network.categories)])
    outcomes = np.nan_to_num(outcomes)
    return bool((outcomes != outcomes[network.first_arm][network.study]).any())


def with_ways_on(question: Question, reading: Reading, search: Search) -> InputError:
    """The question, with the options that were found to read the data."""
    lines = []
    for way in search.ways_on(question, reading):
        lines += [f"  {as_flags(way.reading)}", f"    gives {_result(way.network)}"]
        if len(lines) == 2 * MAX_SHOWN:
            break
    if lines:
        lines.insert(0, "These options were tried, and read the data. Check that the reading is what you mean:")
    message = "\n".join([str(question), *lines])
    return InputError(message, option=question.option, source=question.source, rows=question.rows)


def as_flags(reading: Reading) -> str:
    """All the options for reading, as the user's own shell takes them."""
    words: list[str] = []
    for name, value in reading.given().items():
        option = declared(Reading)[name]
        if value is True:
            words.append(option.flag)
            continue
        if isinstance(value, tuple):
            items = list(value)
        elif hasattr(value, "items"):
            items = [f"{key}={item}" for key, item in value.items()]
        else:
            items = [f"{value:g}" if isinstance(value, float) else str(value)]
        for item in [",".join(items)] if option.commas else items:
            words += [option.flag, item]
    return command_text(words)


def _result(network: Network) -> str:
    studies, treatments = counted(len(network.studies), "study", "studies"), len(network.treatments)
    return f"{studies} of {treatments} treatments ({network.kind}): {reading_line(network)}"
