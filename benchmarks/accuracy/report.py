"""Markdown tables of results."""

from collections.abc import Sequence

import numpy as np

Row = dict[str, str | int | float | None]


class Share(float):
    """A number from 0 to 1, shown as a percentage."""


def markdown(rows: Sequence[Row]) -> str:
    """The rows, then the geometric mean and the worst of each column with "ratio" in its name."""
    if not rows:
        return "No table applies."
    names = list(dict.fromkeys(name for row in rows for name in row))
    lines = [names, ["---"] * len(names)]
    lines += [[_text(row.get(name)) for name in names] for row in [*rows, *_summary(rows, names)]]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)


def _summary(rows: Sequence[Row], names: list[str]) -> list[Row]:
    ratios = {
        name: np.array([row[name] for row in rows if row.get(name) is not None])
        for name in names
        if "ratio" in name
    }
    with np.errstate(divide="ignore"):
        means = {name: np.exp(np.log(each).mean()) for name, each in ratios.items() if each.size}
    worst = {name: ratios[name].max() for name in means}
    return (
        [{names[0]: "**geometric mean**", **means}, {names[0]: "worst", **worst}] if means else []
    )


def _text(cell: str | int | float | None) -> str:
    if isinstance(cell, Share):
        return f"{cell:.1%}"
    if isinstance(cell, float):
        return f"{cell:#.3g}" if abs(cell) < 99.9 else f"{cell:.0f}"
    return "" if cell is None else str(cell).replace("|", r"\|")
