"""The list of commands, and how their errors are shown."""

import sys

import typer

from lbfnn.cli import keys, server
from lbfnn.errors import LbfnnError

app = typer.Typer(
    help="Upload a table, train once, ask for any column given any others.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
)
for command in (server.serve, server.worker, server.migrate, server.backup, server.secrets):
    app.command(rich_help_panel="Running the service")(command)
app.add_typer(keys.app, name="keys", rich_help_panel="Running the service")


def main() -> None:
    try:
        app(prog_name="lbfnn")
    except (LbfnnError, OSError) as error:
        sys.exit(f"Error: {error}")
