"""COLUMN=VALUE arguments as a row, by the model's column types."""

import math
from typing import Any

import typer


def row_of(model: Any, entries: list[str], *, ranges: bool = False) -> dict[str, Any]:
    """An empty value is unknown. With `ranges`, LOW..HIGH is a range, and either end may go."""
    types = {column.name: column.type for column in model.columns}
    row: dict[str, Any] = {}
    for entry in entries:
        # A column's name may itself hold an equals sign.
        fitting = [name for name in types if entry.startswith(f"{name}=")]
        name = max(fitting, key=len, default=entry.partition("=")[0])
        if name == entry:
            raise typer.BadParameter(f"{entry!r} must have the form COLUMN=VALUE.")
        if name in row:
            raise typer.BadParameter(f"{name!r} is given twice.")
        text, kind = entry[len(name) + 1 :], types.get(name)
        if ranges and ".." in text and kind != "category":
            low, _, high = text.partition("..")
            row[name] = {"min": _cell(low, kind), "max": _cell(high, kind)}
        else:
            row[name] = _cell(text, kind)
    return row


def _cell(text: str, kind: str | None) -> float | str | None:
    """What is not plainly a number goes as text, for the model to read or refuse."""
    try:
        return number if kind == "number" and math.isfinite(number := float(text)) else text or None
    except ValueError:
        return text or None
