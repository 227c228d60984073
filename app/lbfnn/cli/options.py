"""Options that several commands share, and the reading of their values."""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from lbfnn.errors import InvalidInput

if TYPE_CHECKING:
    from lbfnn.client import Client

Url = Annotated[
    str | None,
    typer.Option(
        envvar="LBFNN_URL",
        show_default="http://127.0.0.1:8000",
        help="The server. Its key comes from LBFNN_KEY.",
    ),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Limit = Annotated[int | None, typer.Option(min=1, help="Show only the newest so many.")]
TableFile = Annotated[str, typer.Argument(help="A table file, or - for standard input.")]
ModelRef = Annotated[
    str, typer.Argument(help="A server's model, such as mixes or mixes@3, or a .lbfnn file.")
]
Output = Annotated[
    Path | None, typer.Option("--output", "-o", help="A .csv, .parquet or .arrows file to write.")
]
Read = Annotated[
    list[str] | None,
    typer.Option(
        metavar="NAME=VALUE",
        help="Override how the file is read: separator, decimal, header_line, sheet, missing, "
        "day_first or type.",
    ),
]


def connect(url: str | None) -> "Client":
    from lbfnn.client import Client

    return Client(url)


def open_model(ref: str, url: str | None) -> Any:
    """A local or a remote model. No name on a server holds a slash."""
    if "/" not in ref and not ref.endswith(".lbfnn"):
        return connect(url).model(ref)
    if not Path(ref).exists():
        raise InvalidInput("file_not_found", f"There is no file {ref!r}. Check the path.")
    from lbfnn.model import load

    return load(ref)


def is_remote(model: Any) -> bool:
    return hasattr(model, "client")


def table_of(file: str) -> str | bytes:
    return sys.stdin.buffer.read() if file == "-" else file


def pairs(entries: list[str] | None, *, lists: tuple[str, ...] = ()) -> dict[str, Any]:
    """NAME=VALUE entries as a dict. Only the names in `lists` may repeat."""
    found: dict[str, Any] = {}
    for entry in entries or ():
        name, equals, value = entry.partition("=")
        if not equals:
            raise typer.BadParameter(f"{entry!r} must have the form NAME=VALUE.")
        if name in found and name not in lists:
            raise typer.BadParameter(f"{name!r} is given twice.")
        found[name] = [*found.get(name, ()), value] if name in lists else value
    return found


def reading_of(entries: list[str] | None) -> dict[str, Any]:
    return pairs(entries, lists=("missing", "type"))


def json_or_text(value: str) -> Any:
    try:
        return json.loads(value)
    except ValueError:
        return value
