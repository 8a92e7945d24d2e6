"""Commands as the user would type them, for hints and reports."""

import os
import re
import shlex
import sys
from collections.abc import Iterable

PLAIN_ON_WINDOWS = re.compile(r"[\w+=:./\\-]+")
"""Neither Command Prompt nor PowerShell reads anything into these. A comma would make a list in PowerShell."""
EXPANDED_BY_POWERSHELL = re.compile('[$`"\u201c\u201d\u201e]')
"""PowerShell acts on these even between double quotes."""


def command_text(words: Iterable[str | os.PathLike[str]], *, windows: bool | None = None) -> str:
    """The words of a command, quoted for the shell of this system, or for that of Windows if `windows`.

    On Windows, double quotes serve both Command Prompt and PowerShell. The rare word that no quoting suits in
    both, such as one with a dollar sign, is quoted for PowerShell, which is the default there.
    """
    texts = [os.fspath(word) for word in words]
    if windows is None:
        windows = sys.platform == "win32"
    return " ".join(map(_quote_for_windows, texts)) if windows else shlex.join(texts)


def _quote_for_windows(word: str) -> str:
    if PLAIN_ON_WINDOWS.fullmatch(word):
        return word
    if EXPANDED_BY_POWERSHELL.search(word):
        return "'" + re.sub("(['\u2018\u2019])", r"\1\1", word) + "'"
    # A backslash before the closing quote would escape it.
    return '"' + re.sub(r"(\\+)$", r"\1\1", word) + '"'
