"""Rows under the header that are no data: blanks, comments, repeated headers, totals and notes."""

import re
from typing import Any, cast

import polars as pl

from lbfnn.tables.grid import Grid, Request, counted, spread_sample
from lbfnn.tables.numbers import read_numbers
from lbfnn.tables.spelling import SPACES, VALUE_KINDS, kind_of

FOOT_ROWS = 30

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


def trim(grid: Grid, request: Request, short: pl.Series | None = None) -> None:
    """Drop the rows that are no data. `short` has the lines that lack cells."""
    if grid.frame.is_empty():
        return
    valued = {column.name for column in grid.frame if _holds_values(column)}
    _drop_subtotals(grid, valued)
    empty = _empty_rows(grid.frame)
    _drop_foot(grid, valued, empty, short, request)
    empty = empty.head(grid.frame.height)
    _refuse_second_table(grid, valued, empty)
    skip = _unasked(grid, empty, short) if request.is_query else _noted(grid, empty, "empty")
    for why, found in (
        ("the header again", _headers(grid, valued)),
        ("comments", _comments(grid, valued, short)),
    ):
        skip = skip if found is None else skip | _noted(grid, found, why)
    if skip.any():
        grid.keep_rows(~skip)


def _noted(grid: Grid, rows: pl.Series, why: str) -> pl.Series:
    if rows.any():
        first = grid.line(rows.arg_true()[0])
        grid.notes.append(f"{counted(int(rows.sum()), 'row')} skipped, from line {first}: {why}")
    return rows


def _holds_values(column: pl.Series) -> bool:
    if column.dtype != pl.String:
        return True
    kinds = [kind_of(cell.strip(SPACES)) for cell in spread_sample(column, 20)]
    return sum(kind in VALUE_KINDS for kind in kinds) >= max(kinds.count("word"), 1)


def is_blank(column: pl.Series) -> pl.Series:
    if column.dtype != pl.String:
        return column.is_null()
    return (column.str.strip_chars(SPACES) == "").fill_null(True)


def _empty_rows(frame: pl.DataFrame) -> pl.Series:
    empty = pl.repeat(True, frame.height, eager=True)
    for column in sorted(frame, key=lambda column: column.dtype == pl.String):
        empty &= is_blank(column)
        if not empty.any():
            break
    return empty


def _unasked(grid: Grid, empty: pl.Series, short: pl.Series | None) -> pl.Series:
    """In a query a row of empty cells knows nothing; only blank lines and padding are skipped."""
    assert grid.lines is not None
    skip = empty & (False if short is None else grid.lines.is_in(short.implode()))
    padding = empty.reverse().cum_min().reverse()
    return skip | padding if 1 < (padding & ~skip).sum() < len(empty) else skip


def _cells(grid: Grid, row: int) -> dict[str, str]:
    """The cells of a row that are filled, as text."""
    cells = zip(grid.frame.columns, grid.frame.row(row), strict=True)
    texts = {name: str(cell).strip(SPACES) for name, cell in cells if cell is not None}
    return {name: text for name, text in texts.items() if text}


def _drop_foot(
    grid: Grid, valued: set[str], empty: pl.Series, short: pl.Series | None, request: Request
) -> None:
    """Drop the totals and notes that end the table."""
    foot = (~empty).arg_true().tail(FOOT_ROWS + 1).to_list()[1:]
    start, found = None, []
    for row in reversed(foot):
        lacks_cells = short is not None and grid.line(row) in short
        apart = lacks_cells or empty.slice(max(row - 3, 0), min(row, 3)).any()
        why = _why_no_data(grid, row, valued, bool(apart), request.is_query)
        if why is None:
            break
        found.append((row, why))
        start = row if why != "perhaps" else start
    # A row that only may be a statistic goes if a sure one stands above it.
    for row, why in reversed(found):
        if start is not None and row >= start:
            place = "last row" if row == foot[-1] else f"line {grid.line(row)}"
            grid.notes.append(f"{place} skipped: {'totals' if why == 'perhaps' else why}")
        elif any(_SUM_ALONE.fullmatch(cell[:60].lower()) for cell in _cells(grid, row).values()):
            grid.notes.append(f"line {grid.line(row)} kept: it is not the total of the rows above")
    if start is not None:
        grid.keep_first(start)


def _why_no_data(grid: Grid, row: int, valued: set[str], apart: bool, strict: bool) -> str | None:
    cells = _cells(grid, row)
    name = next(iter(cells))
    words = {name: cell for name, cell in cells.items() if kind_of(cell) == "word"}
    label = next(((n, cell.lower()) for n, cell in words.items() if _is_statistic(cell)), None)
    if label and len(cells) > 1:
        is_sure = _is_summary(grid, row, valued, *label) or _adds_up(grid, row, cells)
        return "totals" if is_sure else "perhaps"
    if name in words and _is_note(grid, row, cells, name in valued, apart, strict):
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
        if kind_of((column[-1] or "").strip(SPACES)) != "number":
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
        return name == next(iter(_cells(grid, row))) or _SUM_ALONE.fullmatch(label) is not None
    pairs = [pair for other in valued if (pair := _numbers(grid, other, 0, row))]
    if _SUM_ALONE.fullmatch(label):  # not "total nitrogen"
        bare = re.fullmatch(rf"(?:{_SUMS})\W*", label) is not None and _is_new(grid, row, name)
        return any(
            (len(above) > 1 and _is_near(value, above.sum(), 0.005))
            or (bare and value > 1.5 * abs(cast(float, above.max())))
            for above, value in pairs
        )
    if not _MEAN.fullmatch(label) or not _is_new(grid, row, name):
        return False
    means = [_is_near(value, above.mean(), 0.02) for above, value in pairs]
    return 2 * sum(means) > len(means)


def _adds_up(grid: Grid, row: int, cells: dict[str, str]) -> bool:
    """Whether a row holds the exact sums of the rows above it."""
    sums = 0
    for name in (name for name, cell in cells.items() if kind_of(cell) == "number"):
        above, value = _numbers(grid, name, 0, row) or (pl.Series([0.0]), 1.0)
        if value == 0 and above.sum() == 0:
            continue
        if not _is_near(value, above.sum(), 1e-6) or (above != 0).sum() < 3:
            return False
        sums += 1
    # One column can add up by chance, as 1, 2, 3, 6 does. Gaps and a long table make that rare.
    has_gaps = len(cells) < grid.frame.width
    return sums > 0 and sums + has_gaps + (row >= 6) >= 3


def _refuse_second_table(grid: Grid, valued: set[str], empty: pl.Series) -> None:
    """Other names after a blank line start another table, whose rows must not join this one."""
    if not empty.any():
        return
    starts = (empty.shift(1, fill_value=False) & ~empty).arg_true().head(50)
    for row in (r for start in starts for r in (start, start + 1) if 0 < r < len(empty) - 1):
        cells = _cells(grid, row)
        words = {cell for cell in cells.values() if kind_of(cell) == "word"}
        misfits = [name for name in valued if cells.get(name) in words]
        is_comment = any(word.startswith("#") for word in words)
        if misfits and 1 < len(words) == len(cells) and words - set(grid.names) and not is_comment:
            detail = "starts a second table. Keep one table in each file or sheet."
            raise grid.error("several_tables", detail, row)


def _headers(grid: Grid, valued: set[str]) -> pl.Series | None:
    """The header, as it recurs in files that were joined."""
    named = [(name, column) for name, column in zip(grid.names, grid.frame, strict=False) if name]
    words = any(kind_of(name) == "word" and column.name in valued for name, column in named)
    if not words or any(column.dtype != pl.String for _, column in named):
        return None
    found = pl.repeat(True, grid.frame.height, eager=True)
    for name, column in named:
        found &= (column.str.strip_chars(SPACES) == name).fill_null(False)
        if not found.any():
            return None
    return found


def _comments(grid: Grid, valued: set[str], short: pl.Series | None) -> pl.Series | None:
    first = grid.frame.to_series()
    if first.dtype != pl.String or not first.str.starts_with("#").any():
        return None
    found = first.str.contains(r"^#(?:$|[ #]|\pL+ )").fill_null(False)
    if first.name in valued:
        return found
    return (
        None if short is None or grid.lines is None else found & grid.lines.is_in(short.implode())
    )


def _drop_subtotals(grid: Grid, valued: set[str]) -> None:
    """Drop the rows labelled as totals that do sum the rows since the last such row."""
    labels = [column for column in grid.frame[:, :2] if column.dtype == pl.String]
    found = [column.str.contains_any(["otal", "OTAL", "umme"]).arg_true() for column in labels]
    rows = sorted({row for part in found for row in part.head(500)})
    start, subtotals = 0, []
    for row in rows if len(rows) < 500 else []:
        if any(_SUM_ALONE.fullmatch(cell[:60].lower()) for cell in _cells(grid, row).values()):
            pairs = [pair for name in valued if (pair := _numbers(grid, name, start, row))]
            sums = [_is_near(value, above.sum(), 1e-3) for above, value in pairs]
            if sums and 2 * sum(sums) >= len(sums):
                subtotals.append(row)
            start = row + 1
    if len(subtotals) > 1 or any(row < grid.frame.height - 4 for row in subtotals):
        summed = pl.repeat(False, grid.frame.height, eager=True).scatter(subtotals, True)
        grid.keep_rows(~_noted(grid, summed, "totals"))
