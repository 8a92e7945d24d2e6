"""Options as a report shows them: in a sentence, in a table, and in the command that repeats it."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from nmafit.analyses.registry import find_analysis
from nmafit.fitting.fitted import Fitted
from nmafit.report.review import AnalysisResult
from nmafit.shell import command_text
from nmafit.spec import Spec
from nmafit.spec.options import declared, flag_of
from nmafit.table import Table


def options_table(fit: Fitted) -> Table:
    known = declared(Spec)
    rows = (
        {"option": known[name].flag, "value": value_text(value), "meaning": known[name].help}
        for name, value in _given(fit).items()
    )
    return Table.of("Options that differ from the defaults", rows)


def options_text(options: Mapping[str, Any]) -> str:
    """As in "effects = common; exclude = S1, S2"."""
    return "; ".join(f"{name} = {value_text(value)}" for name, value in options.items())


def value_text(value: Any) -> str:
    if value is None:
        return "(default)"
    if isinstance(value, bool):
        return str(value).lower()
    return ", ".join(_items(value)) or "(none)"


def command_line(fit: Fitted, asked: Sequence[AnalysisResult] = (), report: Path | None = None) -> str:
    """The command that fits this model, runs what was `asked` and writes the `report`, quoted for this shell.

    It is empty where no command can: for data that came from a frame, or for several analyses at once.
    """
    if len(asked) > 1 or not _was_read_from_files(fit):
        return ""
    command, options = "fit", _given(fit)
    if asked:
        command, options = find_analysis(asked[0].analysis).command, options | dict(asked[0].options)
    words = ["nmafit", command, fit.network.source]
    for name, value in options.items():
        flag = flag_of(name)
        if value is True:
            words.append(flag)
        else:
            words += [word for item in _items(value) for word in (flag, item)]
    if report is not None:
        words += ["--report", report.name]
    return command_text(words)


def _was_read_from_files(fit: Fitted) -> bool:
    network = fit.network
    files = {Path(name).name for name in network.inputs}
    sources = [network.source, network.patients.source] if network.patients else [network.source]
    # The source of a workbook goes on to name its sheet.
    return all(any(name in source for name in files) for source in sources)


def _given(fit: Fitted) -> dict[str, Any]:
    """A network that was read beforehand holds its own options."""
    return fit.spec.given() | fit.network.reading.given()


def _items(value: Any) -> list[str]:
    """One text for each time that the option's flag would be given."""
    if isinstance(value, Mapping):
        return [f"{key}={item}" for key, item in value.items()]
    if isinstance(value, tuple | list):
        return [str(item) for item in value]
    return [str(value)]
