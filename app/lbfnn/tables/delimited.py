"""CSV, TSV and whitespace-separated text."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import chain, islice

import numpy as np
import polars as pl

from lbfnn.errors import InvalidInput
from lbfnn.tables.grid import Grid, Request, counted
from lbfnn.tables.layout import HEAD_ROWS, Layout, Row, find_layout
from lbfnn.tables.separators import (
    NONE,
    SPACED_CELL,
    WHITESPACE,
    find_separator,
    named_separator,
    split,
    unclosed_quote,
)
from lbfnn.tables.spelling import SPACES, VALUE_KINDS, kind_of
from lbfnn.tables.trimming import FOOT_ROWS, is_blank, trim

_HEAD_BYTES = 1 << 18
_LONGEST_LINE = 1 << 23
_BLOCK = 1 << 18
_WHOLE = re.compile(r"(?:-?(?:0|[1-9][0-9]{0,14}))?")
_PLAIN = re.compile(r"(?:[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)?")
_SURE_POINT = re.compile(r"(?![-+]?[1-9][0-9]{0,2}\.[0-9]{3}$).*\.")


def read_delimited(data: bytes, request: Request) -> Grid:
    """`data` is UTF-8."""
    if b"\r" in data[:_HEAD_BYTES] and b"\n" not in data[:_HEAD_BYTES]:
        data = data.replace(b"\r", b"\n")
    elif b"\r\r\n" in data[:_HEAD_BYTES]:
        data = data.replace(b"\r\r\n", b"\n")
    lines = _head_lines(data, request)
    separator = _separator(lines, request)
    head = list(split(_without_hash(lines), separator))
    request.limits.check_shape(0, max((len(row.filled) for row in head), default=0))
    layout = find_layout(head, request, by_spaces=separator == WHITESPACE)
    sample = [row for row in head if row.line >= layout.data_line and row.filled]
    names = layout.header.cells if layout.header else []
    body = memoryview(data)[_offset(data, layout.data_line) :]
    grid, short = _Body(body, separator, names, sample, layout, request).read()
    grid.facts = {
        "format": _format(separator),
        "separator": None if separator == NONE else separator,
    }
    grid.facts |= layout.facts()
    grid.notes = layout.notes()
    trim(grid, request, short)
    _check_long_rows(grid, layout, sample)
    _check_short_rows(grid, short, data, separator)
    return grid


def _format(separator: str) -> str:
    return {"\t": "tsv", WHITESPACE: "text"}.get(separator, "csv")


def _head_lines(data: bytes, request: Request) -> list[str]:
    stream, lines, size = io.BytesIO(data), list[str](), 0
    skipped = request.options.header_line or 0
    while len(lines) < skipped + (HEAD_ROWS if size < _HEAD_BYTES else 25):
        line = stream.readline(_LONGEST_LINE)
        if not line:
            break
        if len(line) == _LONGEST_LINE:
            detail = f"Line {len(lines) + 1} is over {_LONGEST_LINE:,} bytes long. Send a table."
            raise InvalidInput("malformed_file", detail, line=len(lines) + 1)
        request.limits.check_shape(0, min(max(map(line.count, b",;\t")) // 10, 10**9))
        lines.append(line.decode().rstrip("\r\n").replace("\r", " ") + "\n")
        size += len(line)
    return lines


def _separator(lines: list[str], request: Request) -> str:
    declared = re.fullmatch(r'"?sep=(.)"?\s*', lines[0]) if lines else None
    if declared:
        lines[0] = "\n"
    name = request.options.separator or (declared[1] if declared else None)
    return named_separator(name) if name else find_separator(lines, request)


def _without_hash(lines: list[str]) -> list[str]:
    """The last of the opening comments may be the header, as NumPy and gnuplot write it."""
    opening = next((i for i, line in enumerate(lines) if not line.startswith("#")), 0)
    following = re.split(r"[\s,;|]+", lines[opening].strip()) if opening else []
    if not any(kind_of(cell) in VALUE_KINDS for cell in following):
        return lines
    bare = re.sub(r"^#+ +(?![,;\t])|^#(?=\w)", "", lines[opening - 1])
    return [*lines[: opening - 1], bare, *lines[opening:]]


def _offset(data: bytes, line: int) -> int:
    offset = 0
    for _ in range(line - 1):
        offset = data.find(b"\n", offset) + 1 or len(data)
    return offset


def _blocks(data: bytes, overlap: int = 0) -> Iterator[np.ndarray]:
    codes = np.frombuffer(data, np.uint8)
    return (codes[start : start + _BLOCK + overlap] for start in range(0, len(codes), _BLOCK))


def _count(data: bytes, character: str) -> int:
    return sum(int(np.count_nonzero(block == ord(character))) for block in _blocks(data))


class _Body:
    """The lines under the header, split by polars."""

    def __init__(
        self,
        body: memoryview,
        separator: str,
        names: list[str],
        sample: list[Row],
        layout: Layout,
        request: Request,
    ) -> None:
        self.first_line, self.request, self.sample = layout.data_line, request, sample
        self.width = max([len(names), 1, *(len(row.cells) for row in sample)])
        self.names = names or [""] * _usual_width(sample)
        self.separator = NONE if separator == WHITESPACE else separator
        # A first line of our own fixes the width, and keeps polars from seeing a magic number.
        self.data = b"".join([self._first_line(), body])
        self.rows = _count(self.data, "\n") - self.data.endswith(b"\n")
        request.limits.check_shape(self.rows, min(self.width, len(self.names) + 1))
        request.limits.check_bytes(self.rows * self.width * 8)
        if separator == WHITESPACE:
            self.data = _joined_by_none(self.data)

    def _first_line(self) -> bytes:
        return (self.separator.join(map(str, range(self.width))) + "\n").encode()

    def read(self) -> tuple[Grid, pl.Series]:
        """The cells, and the lines that have fewer cells than there are names."""
        padded_quote = f'{self.separator} "'.encode()
        if padded_quote not in self.data[:_HEAD_BYTES]:
            for types in self._schemas():
                frame = self._parsed(types)
                if frame is not None:
                    return self._grid(frame)
        return self._read_leniently()

    def _schemas(self) -> Iterator[list[pl.DataType]]:
        """Types to try in turn. Numbers that are plain in the sample are parsed while splitting."""
        text: list[pl.DataType] = [pl.String()] * self.width
        tail = self.data[-_HEAD_BYTES // 4 :].decode(errors="ignore").split("\n")[1:]
        rows = self.sample[:50] + [
            Row(0, line.rstrip("\r").split(self.separator))
            for line in tail[-FOOT_ROWS:]
            if '"' not in line
        ]
        types = [self._plain_type(place, rows) for place in range(self.width)]
        fractions = [pl.String() if kind == pl.Int64 else kind for kind in types]
        if types != fractions and not self._has_leading_zeros():
            yield types
        if fractions != text:
            yield fractions
        yield text

    def _plain_type(self, place: int, rows: list[Row]) -> pl.DataType:
        request, cells = self.request, [row.at(place) for row in rows]
        name = self.names[place] if place < len(self.names) else ""
        is_known_number = name in request.known and request.known[name].type == "number"
        is_labels = bool(request.known) and not is_known_number and name not in request.ignore
        if request.options.type or is_labels or not any(cells):
            return pl.String()
        if name in request.known and not is_known_number:
            return pl.String()
        if all(map(_WHOLE.fullmatch, cells)):
            return pl.Int64()
        plain = all(map(_PLAIN.fullmatch, cells)) and any(map(_SURE_POINT.match, cells))
        return pl.Float64() if plain else pl.String()

    def _has_leading_zeros(self) -> bool:
        """Whether any cell may be a code such as 007, which a parse as a number would spoil."""
        for block in _blocks(self.data, overlap=2):
            before = block[:-2]
            starts = (before == ord(self.separator)) | (before <= ord('"'))
            if (starts & (block[1:-1] == ord("0")) & (block[2:] - np.uint8(ord("0")) < 10)).any():
                return True
        return False

    def _parsed(self, types: list[pl.DataType]) -> pl.DataFrame | None:
        schema = {str(place): kind for place, kind in enumerate(types)}
        try:
            return pl.read_csv(self.data, separator=self.separator, schema=schema)
        except pl.exceptions.PolarsError:
            return None

    def _grid(self, frame: pl.DataFrame) -> tuple[Grid, pl.Series]:
        starts = pl.int_range(frame.height, dtype=pl.Int64, eager=True)
        if frame.height != self.rows:
            breaks = pl.col(pl.String).str.count_matches("\n", literal=True)
            extra = frame.select(pl.sum_horizontal(breaks, pl.lit(0))).to_series()
            starts += extra.cum_sum() - extra
        marks = {"."} if pl.Float64 in frame.dtypes else set()
        grid = Grid(list(self.names), frame, starts + self.first_line, marks=marks)
        doubtful = starts.filter(frame.to_series(max(len(self.names), 1) - 1).is_null())
        if doubtful.is_empty():
            return grid, doubtful
        lines = pl.read_lines(self.data).to_series().gather(doubtful + 1)
        bare = lines.str.replace_all(r'"[^"]*"', "") if b'"' in self.data else lines
        is_short = bare.str.count_matches(self.separator, literal=True) + 1 < len(self.names)
        is_short &= ~bare.str.contains('"', literal=True)
        return grid, doubtful.filter(is_short) + self.first_line

    def _read_leniently(self) -> tuple[Grid, pl.Series]:
        """For inch signs, spaces before quotes and lines of many widths, which polars refuses."""
        end = "\x1e"
        lines = islice(io.TextIOWrapper(io.BytesIO(self.data), "utf-8", newline="\n"), 1, None)
        cleaned = (line.rstrip("\r\n").replace("\r", " ") + "\n" for line in lines)
        reader = csv.reader(chain(cleaned, [end]), delimiter=self.separator, skipinitialspace=True)
        rewritten, starts, short, line = io.StringIO(), [], [], self.first_line
        writer = csv.writer(rewritten, delimiter=self.separator, lineterminator="\n")
        try:
            for cells in reader:
                if cells and cells[-1].endswith(end):
                    break
                self.width = max(self.width, len(cells))
                short += [line] * (len(cells) < len(self.names))
                starts.append(line)
                writer.writerow(cells)
                line = self.first_line + reader.line_num
        except csv.Error:
            raise unclosed_quote(line) from None
        if cells != [end]:
            raise unclosed_quote(line)
        self.request.limits.check_shape(len(starts), self.width)
        data = self._first_line() + rewritten.getvalue().encode()
        frame = pl.read_csv(data, separator=self.separator, infer_schema=False)
        grid = Grid(list(self.names), frame, pl.Series(starts, dtype=pl.Int64))
        return grid, pl.Series(short, dtype=pl.Int64)


def _usual_width(sample: list[Row]) -> int:
    widths = sorted(len(row.cells) for row in sample)
    return widths[len(widths) // 2] if widths else 1


def _joined_by_none(data: bytes) -> bytes:
    """Whitespace-separated lines, with one unit separator between cells."""
    line = pl.col("line").str.strip_chars(SPACES)
    if any(mark in data for mark in (b'"', b"(", b"[")):
        line = line.str.extract_all(SPACED_CELL).list.join(NONE)
    else:
        line = line.str.replace_all(r"[ \t]+", NONE)
    joined = io.BytesIO()
    pl.scan_lines(data).select(line).sink_csv(joined, include_header=False, quote_style="never")
    return joined.getvalue()


def _check_long_rows(grid: Grid, layout: Layout, sample: list[Row]) -> None:
    """Cells beyond the header are refused, unless each row starts with a name, as R writes."""
    width = len(grid.names)
    filled = [~is_blank(column) for column in grid.frame[:, width:]]
    if len(filled) == 1 and layout.header and _starts_with_row_names(grid, filled[0], sample):
        grid.names = ["", *grid.names]
        return
    rows = [beyond.arg_true()[0] for beyond in filled if beyond.any()]
    if rows:
        detail = (
            f"has more cells than the table's {counted(width, 'column')}. Put quotes around cells "
            "that hold the separator, or set separator or header_line."
        )
        raise grid.error("ragged_line", detail, min(rows))
    grid.keep_columns(list(range(width)))


def _starts_with_row_names(grid: Grid, beyond: pl.Series, sample: list[Row]) -> bool:
    first = grid.frame.to_series()
    if not beyond.any() or any(len(row.cells) <= len(grid.names) for row in sample[:20]):
        return False
    numbers = first.cast(pl.Int64, strict=False)
    if numbers.null_count() == 0:
        return len(numbers) > 1 and numbers[0] in (0, 1) and (numbers.diff() == 1).all()
    return first.n_unique() == len(first) > 2 and kind_of(str(first[0])) == "word"


def _check_short_rows(grid: Grid, short: pl.Series, data: bytes, separator: str) -> None:
    """A line that lacks cells is refused, unless it is plain that it lacks only the last ones."""
    assert grid.lines is not None
    is_short = grid.lines.is_in(short.implode())
    if not is_short.any():
        return
    if is_short[-1] and not data.endswith(b"\n") and is_short.sum() == 1:
        detail = "ends before its last cell, so the file seems cut short. Send the whole file."
        raise grid.error("ragged_line", detail, len(is_short) - 1)
    rows, whole = grid.frame.filter(is_short), grid.frame.filter(~is_short)
    is_habit = rows.height >= max(3, len(is_short) / 20) and not is_blank(whole[:, -1]).any()
    if separator == WHITESPACE or not is_habit:
        # Past the last column of values, a line may leave out its remarks.
        valued = [c.name for c in whole if any(kind_of(str(v)) in VALUE_KINDS for v in _first(c))]
        lacking = rows.select(pl.all_horizontal(pl.nth(_from(grid, valued)).is_null())).to_series()
        if lacking.any():
            detail = (
                f"has fewer cells than the table's {counted(len(grid.names), 'column')}, so it is "
                "unclear which are missing. Mend the line, or set separator or header_line."
            )
            raise grid.error("ragged_line", detail, is_short.arg_true()[lacking.arg_true()[0]])
    grid.notes.append(f"{counted(rows.height, 'line')} ended early: the last cells are missing")


def _first(column: pl.Series) -> pl.Series:
    return column.drop_nulls().head(5)


def _from(grid: Grid, valued: list[str]) -> list[int]:
    """The places from the last column of values to the end."""
    return list(range(int(valued[-1]) if valued else 0, grid.frame.width))
