"""What commands print. Results go to standard output, and remarks to standard error."""

import json
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from typing import Any

import typer

_UNBOUNDED = 1 << 20


def plain(text: str) -> str:
    """`text` with whatever a terminal might obey spelled out."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def cell(value: Any) -> str:
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return f"{value:.0f}" if 1e5 <= abs(value) < 1e15 else f"{value:.5g}"
    if isinstance(value, datetime):
        return f"{value.astimezone():%Y-%m-%d %H:%M}"
    if isinstance(value, list):
        return ", ".join(map(cell, value))
    if isinstance(value, dict):
        return ", ".join(f"{cell(name)}: {cell(inner)}" for name, inner in value.items())
    return plain(str(value))


def line(text: str) -> None:
    typer.echo(plain(text))


def remark(text: str) -> None:
    typer.echo(plain(text), err=True)


def as_json(value: Any) -> None:
    typer.echo(json.dumps(value, default=_jsonable))


def _jsonable(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else value.model_dump(mode="json")


def result(value: Any, in_json: bool, in_words: Callable[[Any], object]) -> None:
    (as_json if in_json else in_words)(value)


def table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Columns that are empty are left out, and no cell is ever cut short."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    body = list(rows)
    places = [p for p in range(len(header)) if not body or any(cell(row[p]) for row in body)]
    drawn = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for place in places:
        numeric = all(type(row[place]) in (int, float, type(None)) for row in body)
        name = Text(plain(header[place]))
        drawn.add_column(name, justify="right" if numeric else "left", overflow="fold")
    for row in body:
        drawn.add_row(*(Text(cell(row[place])) for place in places))
    fits = sys.stdout.isatty() and len(places) <= 8  # more columns would fold into slivers
    Console(width=None if fits else _UNBOUNDED).print(drawn)


def records(items: Iterable[Any], *fields: str) -> None:
    table(fields, ([getattr(item, name, None) for name in fields] for item in items))


def metrics(scores: dict[str, Any]) -> None:
    fields = ("rows", "rmse", "r2", "coverage_90", "accuracy", "log_loss")
    rows = ([name, *(getattr(score, f, None) for f in fields)] for name, score in scores.items())
    table(["column", *fields], rows)


def described(found: Any, in_json: bool) -> None:
    """A local or a remote model's description."""
    if in_json:
        as_json({"model": found.model, **found.description.model_dump(mode="json")})
        return
    line(f"{found.model}: {found.variant}, trained on {found.rows:,} rows")
    if aliases := getattr(found, "aliases", None):
        line(f"Aliases: {cell(aliases)}")
    for column in found.left_out:
        line(f"Left out: {column.name} ({column.reason})")
    for note in found.notes:
        line(f"Note: {note}")
    line(f"Measured on {found.validation}:")
    metrics(found.metrics)


@contextmanager
def progress_bar() -> Iterator[Callable[[float, str], None]]:
    """A bar that is drawn only on a terminal, and is gone at the end."""
    from rich import progress
    from rich.console import Console

    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
    )
    console, hidden = Console(stderr=True), not sys.stderr.isatty()
    with progress.Progress(*columns, console=console, transient=True, disable=hidden) as bar:
        task = bar.add_task("starting", total=1)
        yield lambda done, stage: bar.update(task, completed=done, description=plain(stage))


def reading(notes: list[str]) -> None:
    for note in notes:
        remark(f"Reading: {note}")
