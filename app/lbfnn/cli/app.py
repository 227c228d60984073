"""The list of commands, and how their errors end."""

import json
import sys
from collections.abc import Callable

import typer

from lbfnn import errors
from lbfnn.cli import datasets, jobs, keys, models, questions, server, training
from lbfnn.cli.show import plain
from lbfnn.errors import LbfnnError

EXIT_CODES = {  # 2 is a wrong command line, and 1 is anything else
    errors.InvalidInput: 3,
    errors.TooLarge: 3,
    errors.NotFound: 4,
    errors.Conflict: 5,
    errors.Unauthorized: 6,
    errors.Forbidden: 6,
    errors.Busy: 7,
    errors.Unavailable: 7,
}

app = typer.Typer(
    help="Upload a table, train once, ask for any column given any others.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
)
command: Callable[..., None]
for command in (training.train, training.variants, *questions.COMMANDS):
    app.command(rich_help_panel="Training and asking")(command)
for group in (datasets.app, jobs.app, models.app, models.aliases):
    app.add_typer(group, rich_help_panel="What a server stores")
for command in (server.serve, server.worker, server.migrate, server.backup, server.secrets):
    app.command(rich_help_panel="Running the service")(command)
app.add_typer(keys.app, name="keys", rich_help_panel="Running the service")


def main(arguments: list[str] | None = None) -> None:
    arguments = sys.argv[1:] if arguments is None else arguments
    try:
        app(arguments, prog_name="lbfnn")
    except OSError as error:
        _fail(LbfnnError("os_error", str(error)), "--json" in arguments)
    except LbfnnError as error:
        _fail(error, "--json" in arguments)


def _fail(error: LbfnnError, as_json: bool) -> None:
    fields = {name: getattr(error, name) for name in ("code", "detail", "column", "row", "line")}
    known = {name: value for name, value in fields.items() if value is not None}
    typer.echo(json.dumps(known) if as_json else f"Error: {plain(error.detail)}", err=True)
    sys.exit(1 if error.code == "invalid_setting" else EXIT_CODES.get(type(error), 1))
