import shlex

import pytest

from nmafit.shell import command_text


def test_a_posix_shell_gets_the_words_back():
    words = ["nmafit", "fit", "my trials.csv", "--only", "year>2000", "--exclude", "O'Neill $1"]
    assert shlex.split(command_text(words, windows=False)) == words


@pytest.mark.parametrize(
    ("word", "quoted"),
    [
        (r"C:\data\trials.csv", r"C:\data\trials.csv"),
        ("my trials.csv", '"my trials.csv"'),
        ("normal(0,100)", '"normal(0,100)"'),
        ("age,sex", '"age,sex"'),
        ("O'Neill", '"O\'Neill"'),
        ("", '""'),
        ("my folder\\", '"my folder\\\\"'),
        ("O'Neill $1", "'O''Neill $1'"),
    ],
)
def test_quoting_for_windows(word, quoted):
    assert command_text([word], windows=True) == quoted
