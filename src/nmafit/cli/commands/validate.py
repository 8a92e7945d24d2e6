"""`nmafit validate`: the installation's record."""

from datetime import UTC, datetime

import click
import msgspec

from nmafit.cli.shared import emit, force_option, json_option
from nmafit.errors import InputError
from nmafit.files import check_output, is_forced, replacing

FAILED = 1


@click.command("validate")
@click.option("--out", metavar="FILE", help="The record, a new .txt or .json file (default: named by date and time).")
@click.option("--seed", type=click.IntRange(0), default=1, metavar="VALUE", help="For the refits (default 1).")
@json_option
@force_option
def command(out: str | None, seed: int, as_json: bool) -> None:
    """Check this installation against reference values, and write a record of it."""
    from nmafit.installation.record import validate

    now = datetime.now(UTC)
    path = check_output(out or f"nmafit-validation-{now:%Y%m%dT%H%M%S}Z.txt", ())
    if path.suffix.lower() not in (".txt", ".json"):
        raise InputError(f"Cannot write {path}: a record is a .txt or a .json file.")
    if path.exists() and not is_forced():  # even nmafit's own record may be the evidence in a quality file
        raise InputError(f"Will not replace the record {path}. Choose another name, or add --force.", option="force")
    record = validate(now, seed)
    with replacing(path) as partial:
        if path.suffix.lower() == ".json":
            partial.write_bytes(msgspec.json.format(msgspec.json.encode(record.to_dict())))
        else:
            partial.write_text(f"{record}\n", encoding="utf-8")
    emit(as_json, lambda: record.to_dict() | {"record": str(path)}, lambda: f"{record.summary()}\nRecord: {path}")
    if not record.passed:
        raise click.exceptions.Exit(FAILED)
