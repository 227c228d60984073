"""`lbfnn keys`. These go straight to the database, so they need no key themselves."""

import json
from typing import TYPE_CHECKING, Annotated

import typer

from lbfnn.cli.server import DataDir, opened

if TYPE_CHECKING:
    from lbfnn.storage.database import Database

app = typer.Typer(help="Create, list and revoke access keys.", no_args_is_help=True)
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]


@app.command()
def create(
    name: Annotated[str, typer.Option(help="Who or what the key is for.")] = "unnamed",
    scope: Annotated[str, typer.Option(help="predict, train or admin.")] = "predict",
    data_dir: DataDir = None,
    as_json: AsJson = False,
) -> None:
    """Make a key and print it, this once. From then on every request needs a key."""
    from lbfnn.schemas.base import validated
    from lbfnn.schemas.keys import KeyRequest
    from lbfnn.services import keys

    request = validated(KeyRequest, {"name": name, "scope": scope})
    key = keys.create(opened(data_dir, _say_if_new), request)
    typer.echo(f"Key {key.id} has the scope {key.scope}. It is not shown again.", err=True)
    typer.echo(key.model_dump_json() if as_json else key.key)


@app.command("list")
def list_keys(data_dir: DataDir = None, as_json: AsJson = False) -> None:
    """Show every key, newest first, without its secret."""
    from lbfnn.services import keys

    found = keys.every(opened(data_dir, _require))
    if as_json:
        typer.echo(json.dumps([key.model_dump(mode="json") for key in found]))
        return
    for key in found:
        state = "revoked" if key.revoked_at else "active"
        typer.echo(f"{key.id}  {key.created_at:%Y-%m-%d}  {key.scope:7}  {state:7}  {key.name}")


@app.command()
def revoke(
    id: Annotated[str, typer.Argument(help="The id that `list` shows, or the key itself.")],
    data_dir: DataDir = None,
) -> None:
    """End a key. Every server refuses it within a second."""
    from lbfnn.services import keys

    typer.echo(f"Key {keys.revoke(opened(data_dir, _require), id).id} is revoked.")


def _require(database: "Database") -> None:
    database.require_file()


def _say_if_new(database: "Database") -> None:
    """A key in a mistyped folder would leave the real server open."""
    if database.is_sqlite and not database.file.exists():
        typer.echo(f"Making a new database, {database.file.resolve()}.", err=True)
