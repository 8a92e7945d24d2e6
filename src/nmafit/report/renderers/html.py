"""One HTML file that needs no network and runs no script."""

from base64 import b64encode
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from nmafit.report.blocks import Picture, Section
from nmafit.report.readable import caption, first_rows, readable

MAX_OPEN_ROWS = 20
"""A longer table is folded away until the reader opens it."""
MAX_ROWS = 2000


def write(report: Section, path: Path) -> None:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    numbers = report.numbers()
    page = environment.get_template("page.html").render(
        report=report,
        kind=lambda block: type(block).__name__,
        number=lambda block: numbers[id(block)],
        readable=lambda table: readable(first_rows(table, MAX_ROWS)),
        caption=caption,
        address=_address,
        most_open_rows=MAX_OPEN_ROWS,
    )
    path.write_text(page, encoding="utf-8")


def _address(picture: Picture) -> str:
    """As an image, an SVG keeps its ids and styles to itself."""
    return "data:image/svg+xml;base64," + b64encode(picture.images["svg"]).decode()
