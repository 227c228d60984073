"""Totals and notes under a table's data, and subtotals among them."""

import re
from typing import Any, cast

import polars as pl

from lbfnn.tables.grid import Grid
from lbfnn.tables.numbers import read_numbers
from lbfnn.tables.spelling import SPACES, VALUE_KINDS, body_kind

FOOT_ROWS = 30
_MOST_FOOTERS = 10

_SUMS = r"(?:grand |sub[- ]?)?tota(?:ls?|le|al|ux)|sums?|(?:zwischen)?summe|gesamt|insgesamt|σ"
_SUM = re.compile(rf"(?:.*\W)?(?:{_SUMS})(?:\W.*)?")
_SUM_ALONE = re.compile(rf"(?:.*\W)?(?:{_SUMS})(?:[\W\d]*| (?:for|of|all)\b.*| ?\(.*)")
_MEAN = re.compile(r"(?:mean|average|avg|mittelwert|durchschnitt|moyenne|overall)\W*")
_OTHER_STATISTIC = re.compile(
    r"(?:min(?:imum)?|max(?:imum)?|median|count|n|sd|st\w*\.? ?dev\w*|std|variance|all)\W*"
)
_NOTE = re.compile(
    r"[#*†©(\[]|//|.*[:=]|(?:end|eof|sources?|notes?|generated|exported|created|page)\b"
    r"|[0-9]+ (?:rows|records)",
    re.IGNORECASE,
)


def filled_cells(grid: Grid, row: int) -> dict[str, str]:
    """The cells of a row that are filled, as text."""
    cells = zip(grid.frame.columns, grid.frame.row(row), strict=True)
    texts = {name: str(cell).strip(SPACES) for name, cell in cells if cell is not None}
    return {name: text for name, text in texts.items() if text}


def find_foot(
    grid: Grid, valued: set[str], empty: pl.Series, short: pl.Series | None, strict: bool
) -> dict[int, str]:
    """The totals and notes that end the table: each one's row, and which of the two it is."""
    foot = (~empty).arg_true().tail(FOOT_ROWS + 1).to_list()[1:]
    found: dict[int, str] = {}
    doubtful: list[int] = []
    for row in reversed(foot):
        lacks_cells = short is not None and grid.line(row) in short
        apart = lacks_cells or empty.slice(max(row - 3, 0), min(row, 3)).any()
        why = _why_no_data(grid, row, valued, bool(apart), strict)
        if why is None:
            break
        doubtful.append(row)
        if why != "perhaps":  # a row that only may be a statistic goes with a sure one above it
            found |= dict.fromkeys(doubtful, "totals") | {row: why}
            doubtful = []
    found = _closing(grid, valued, foot, found) | found
    for row in foot[-_MOST_FOOTERS - 1 :]:
        if row not in found and _says_sum(grid, row):
            grid.notes.append(f"line {grid.line(row)} kept: it is not the total of the rows above")
    return found


def _closing(
    grid: Grid, valued: set[str], foot: list[int], found: dict[int, str]
) -> dict[int, str]:
    """The first late row whose numbers sum up the rows above, and the footers that follow it."""
    left = [row for row in foot if row not in found]
    for after, row in reversed(list(enumerate(reversed(left[-_MOST_FOOTERS - 1 :])))):
        if after <= max(_reach(row), 3) and _is_borne_out(grid, row, valued):
            close = left[len(left) - after :] if after <= _reach(row) else []
            return {row: "totals"} | {r: "under the totals" for r in close if _is_odd(grid, r, row)}
    return {}


def _reach(row: int) -> int:
    """How many rows under a summary may be footers."""
    return min(_MOST_FOOTERS, row // 2)


def _is_odd(grid: Grid, row: int, summary: int) -> bool:
    """Whether a row starts with a gap or a word unlike those above `summary`. S31 is like S30."""
    first = grid.frame.to_series()
    above, cell = first.head(summary).tail(500), first[row]
    if cell is None:
        return not above.null_count()
    if first.dtype != pl.String or body_kind(cell.strip(SPACES)) in VALUE_KINDS:
        return False
    shapes = above.str.replace_all("[0-9]+", "0")
    return re.sub("[0-9]+", "0", cell) not in shapes and (first.slice(summary) == cell).sum() == 1


def _is_borne_out(grid: Grid, row: int, valued: set[str]) -> bool:
    cells = filled_cells(grid, row)
    name, label = _label(cells) or ("", "")
    if not label or not _is_new(grid, row, name):
        return _is_odd(grid, row, row) and _adds_up(grid, row, cells)
    pairs = [pair for other in valued if (pair := _numbers(grid, other, 0, row))]
    if _SUM_ALONE.fullmatch(label):
        fits = [len(above) > 1 and _is_near(value, above.sum(), 0.005) for above, value in pairs]
        return any(fits) and 2 * sum(fits) >= len(fits)
    if row < 5:  # among a few rows, one is near the mean by chance
        return False
    if label.startswith(("min", "max")):
        ends = [value == (a.min() if label.startswith("min") else a.max()) for a, value in pairs]
        return len(ends) > 1 and all(ends)
    return _MEAN.fullmatch(label) is not None and _are_means(pairs)


def _are_means(pairs: list[tuple[pl.Series, float]]) -> bool:
    return 2 * sum(_is_near(value, above.mean(), 0.02) for above, value in pairs) > len(pairs)


def _says_sum(grid: Grid, row: int) -> bool:
    return any(_SUM_ALONE.fullmatch(cell[:60].lower()) for cell in filled_cells(grid, row).values())


def _label(cells: dict[str, str]) -> tuple[str, str] | None:
    """The column and the word of a cell such as `Total` or `Mean`."""
    words = ((name, cell) for name, cell in cells.items() if body_kind(cell) == "word")
    return next(((name, cell.lower()) for name, cell in words if _is_statistic(cell)), None)


def _why_no_data(grid: Grid, row: int, valued: set[str], apart: bool, strict: bool) -> str | None:
    cells = filled_cells(grid, row)
    name = next(iter(cells))
    label = _label(cells)
    if label and len(cells) > 1:
        is_sure = _is_summary(grid, row, valued, *label) or _adds_up(grid, row, cells)
        return "totals" if is_sure else "perhaps"
    if body_kind(cells[name]) == "word" and _is_note(
        grid, row, cells, name in valued, apart, strict
    ):
        return "a note"
    return "totals" if _adds_up(grid, row, cells) else None


def _is_statistic(cell: str) -> bool:
    lower = cell.lower()
    patterns = (_SUM, _MEAN, _OTHER_STATISTIC)
    return len(cell) < 60 and any(pattern.fullmatch(lower) for pattern in patterns)


def _is_note(
    grid: Grid, row: int, cells: dict[str, str], misfit: bool, apart: bool, strict: bool
) -> bool:
    name, first = next(iter(cells.items()))
    if not re.search(r"[^\W\d]{2}|^[-=*#`\x1a]+$", first):
        return False
    marked, sentence = _NOTE.match(first) is not None, first.count(" ") >= 2
    if grid.frame.width == 1:
        return misfit and (marked or sentence)
    if len(cells) > 1:
        few = len(cells) <= max(2, grid.frame.width // 2)
        if apart and marked and (misfit or sentence):
            return True
        return few and (marked or sentence) and (apart or (misfit and marked))
    if misfit:
        return apart or marked or sentence or not strict
    return (apart and (marked or " " in first)) or (marked and _is_new(grid, row, name))


def _is_new(grid: Grid, row: int, name: str) -> bool:
    column = grid.frame.get_column(name)
    return not (column.head(row) == column[row]).any()


def _numbers(grid: Grid, name: str, start: int, row: int) -> tuple[pl.Series, float] | None:
    """A column's numbers from `start` up to `row`, and the number in `row`."""
    column = grid.frame.get_column(name).slice(start, row + 1 - start)
    if column.dtype == pl.String:
        if body_kind((column[-1] or "").strip(SPACES)) != "number":
            return None
        text = column.str.strip_chars(SPACES)
        commas = text.str.contains(r",(?:[0-9]{1,2}|[0-9]{4,})\b|\b0,").any()
        column = read_numbers(text, "," if commas else ".")
    above = column.head(-1).cast(pl.Float64).drop_nulls()
    return None if column[-1] is None or above.is_empty() else (above, float(column[-1]))


def _is_near(value: float, target: Any, tolerance: float) -> bool:
    return target != 0 and abs(value - target) <= tolerance * abs(target)


def _is_summary(grid: Grid, row: int, valued: set[str], name: str, label: str) -> bool:
    """Whether a row with a label such as `Total` sums up the rest, or is a thing of that name."""
    if name in valued:
        return (
            name == next(iter(filled_cells(grid, row))) or _SUM_ALONE.fullmatch(label) is not None
        )
    pairs = [pair for other in valued if (pair := _numbers(grid, other, 0, row))]
    if _SUM_ALONE.fullmatch(label):  # not "total nitrogen"
        bare = re.fullmatch(rf"(?:{_SUMS})\W*", label) is not None and _is_new(grid, row, name)
        return any(
            (len(above) > 1 and _is_near(value, above.sum(), 0.005))
            or (bare and value > 1.5 * abs(cast(float, above.max())))
            for above, value in pairs
        )
    return _MEAN.fullmatch(label) is not None and _is_new(grid, row, name) and _are_means(pairs)


def _adds_up(grid: Grid, row: int, cells: dict[str, str]) -> bool:
    """Whether a row holds the exact sums of the rows above it."""
    sums = 0
    for name in (name for name, cell in cells.items() if body_kind(cell) == "number"):
        above, value = _numbers(grid, name, 0, row) or (pl.Series([0.0]), 1.0)
        if value == 0 and above.sum() == 0:
            continue
        if not _is_near(value, above.sum(), 1e-6) or (above != 0).sum() < 3:
            return False
        sums += 1
    # One column can add up by chance, as 1, 2, 3, 6 does. Gaps and a long table make that rare.
    has_gaps = len(cells) < grid.frame.width
    return sums > 0 and sums + has_gaps + (row >= 6) >= 3


def find_subtotals(grid: Grid, valued: set[str]) -> list[int]:
    """The rows labelled as totals that do sum the rows since the last such row."""
    labels = [column for column in grid.frame[:, :2] if column.dtype == pl.String]
    found = [column.str.contains_any(["otal", "OTAL", "umme"]).arg_true() for column in labels]
    rows = sorted({row for part in found for row in part.head(500)})
    start, subtotals = 0, []
    for row in rows if len(rows) < 500 else []:
        if _says_sum(grid, row):
            pairs = [pair for name in valued if (pair := _numbers(grid, name, start, row))]
            sums = [_is_near(value, above.sum(), 1e-3) for above, value in pairs]
            if sums and 2 * sum(sums) >= len(sums):
                subtotals.append(row)
            start = row + 1
    is_early = any(grid.frame.height - 1 - row > max(_reach(row), 3) for row in subtotals)
    return subtotals if len(subtotals) > 1 or is_early else []
