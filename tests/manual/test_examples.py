"""Every example in the manual runs.

A page's examples run in order, in a folder with the bundled examples and the first analysis's table.
A `csv` or `toml` block is saved under the last file name, in backticks, of the paragraph before it.
"""

import re
import shlex
import shutil
from importlib.resources import files
from pathlib import Path

import pytest
from support import run

import nmafit
from tools import manual

ROOT = Path(__file__).resolve().parents[2]
BLOCK = re.compile(r"((?:^.+\n)*)\n?^```(\w+)\n((?s:.*?))^```$", re.MULTILINE)
NEEDS_A_CLUSTER = "--scheduler"


def blocks(page):
    return BLOCK.findall(page.read_text(encoding="utf-8"))


def commands(text):
    lines = (shlex.split(line, comments=True) for line in text.replace("\\\n", " ").splitlines())
    return [words[1:] for words in lines if words[:1] == ["nmafit"] and NEEDS_A_CLUSTER not in words]


def save(lead, language, text):
    for name in re.findall(rf"`([\w.-]+\.{language})`", lead)[-1:]:
        Path(name).write_text(text, encoding="utf-8")


PAGES = [
    page
    for page in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
    if any(language == "python" or (language == "sh" and commands(text)) for _, language, text in blocks(page))
]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch):
    shutil.copytree(str(files("nmafit") / "examples"), tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    save(*next(block for block in blocks(ROOT / "docs/first-analysis.md") if block[1] == "csv"))
    names = {"nmafit": nmafit}
    for lead, language, text in blocks(page):
        if language in ("csv", "toml"):
            save(lead, language, text)
        elif language == "python":
            exec(compile(text, page.name, "exec"), names)
        elif language == "sh":
            for words in commands(text):
                result = run(*words)
                assert result.exit_code == 0, (words, result.stderr)


def test_links_between_pages_lead_somewhere():
    pages = [*ROOT.glob("*.md"), *(ROOT / "docs").glob("*.md")]
    links = [(page, link) for page in pages for link in re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text("utf-8"))]
    assert links
    assert [(page.name, link) for page, link in links if not (page.parent / link).exists()] == []


def test_the_reference_pages_are_current():
    stale = [path.name for path, text in manual.pages().items() if path.read_text(encoding="utf-8") != text]
    assert not stale, "Run python -m tools.manual"


def test_the_site_lists_every_page():
    listed = set(re.findall(r"[\w-]+\.md", (ROOT / "mkdocs.yml").read_text(encoding="utf-8")))
    assert listed == {page.name for page in (ROOT / "docs").glob("*.md")}
