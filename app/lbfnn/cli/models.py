"""`lbfnn models` and `lbfnn aliases`."""

from pathlib import Path
from typing import Annotated

import typer

from lbfnn.cli import show
from lbfnn.cli.options import AsJson, Limit, ModelRef, Url, connect, open_model

app = typer.Typer(help="List, export and import models.", no_args_is_help=True)
aliases = typer.Typer(help="Promote and roll back models.", no_args_is_help=True)
Ref = Annotated[str, typer.Argument(help="Such as mixes@3.")]
Alias = Annotated[str, typer.Argument(help="Such as production.")]


@app.command("list")
def list_models(
    name: Annotated[str | None, typer.Option(help="List only this model's versions.")] = None,
    limit: Limit = None,
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """List every version with its aliases, newest first."""
    found = connect(url).models(name=name, limit=limit)
    fields = ("model", "aliases", "variant", "rows", "created_at")
    show.result(found, as_json, lambda _: show.records(found, *fields))


@app.command("show")
def show_model(model: ModelRef, url: Url = None, as_json: AsJson = False) -> None:
    """Show a model's columns and held-out metrics."""
    show.described(open_model(model, url), as_json)


@app.command()
def parameters(model: ModelRef, url: Url = None) -> None:
    """Print the network as JSON, in the data's units."""
    show.as_json(open_model(model, url).parameters())


@app.command()
def export(
    model: Ref,
    file: Annotated[Path, typer.Argument(help="The .lbfnn file to write.")],
    url: Url = None,
) -> None:
    """Write a model to one file."""
    show.line(connect(url).export_model(model, file))


@app.command("import")
def import_model(
    file: Annotated[Path, typer.Argument(help="A .lbfnn file.")],
    name: Annotated[
        str | None, typer.Option(help="The model's name.", show_default="the file's")
    ] = None,
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """Store a model file as a name's next version."""
    show.described(connect(url).import_model(file, name=name or file.stem), as_json)


@app.command()
def delete(
    model: Ref,
    all: Annotated[bool, typer.Option("--all", help="Delete every version of a name.")] = False,
    url: Url = None,
) -> None:
    """Delete a version by its number."""
    connect(url).delete_model(model, all=all)
    show.remark(f"{model} is deleted.")


@aliases.command("set")
def set_alias(model: Ref, alias: Alias, url: Url = None, as_json: AsJson = False) -> None:
    """Point an alias at a version."""
    client = connect(url)
    version = client.model(model)
    found = client.set_alias(version.name, alias, version.version)
    show.result(found, as_json, lambda _: show.line(f"{found.name}@{alias} is {found.model}"))


@aliases.command("delete")
def delete_alias(
    name: Annotated[str, typer.Argument(help="The model's name.")], alias: Alias, url: Url = None
) -> None:
    """Remove an alias. Its version stays."""
    connect(url).delete_alias(name, alias)
    show.remark(f"{name}@{alias} is deleted.")
