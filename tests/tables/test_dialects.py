"""Random tables, written in random dialects, read back as they were."""

import csv
import gzip
import io
import json
from datetime import datetime, timedelta

from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from lbfnn.errors import LbfnnError
from tests.tables.helpers import cells, query, read, workbook

quick = settings(
    max_examples=120,
    derandomize=True,
    deadline=None,
    phases=[Phase.generate],
    suppress_health_check=list(HealthCheck),
)

NAMES = ["load", "T (°C)", "flow, net", "Größe", "a b", "x", "p;q", "rate %", "site"]
LABELS = ["north", "Zürich", "a, b", "p;q", 'say "hi"', "two words", "x|y"]
DATE_FORMS = ["%Y-%m-%d %H:%M", "%d/%m/%Y %H:%M", "%m/%d/%Y %I:%M %p", "%d.%m.%Y %H:%M:%S"]
START = datetime(2024, 1, 25)  # its day settles the order


def is_no_marker(hundredths):
    return "999" not in str(hundredths) and abs(hundredths) not in (900, 990, 9900)


CELLS = {
    "fraction": st.integers(-9000, 10**8).filter(is_no_marker).map(lambda n: n / 100),
    "whole": st.integers(-8, 90),
    "label": st.sampled_from(LABELS),
    "code": st.sampled_from(["007", "010", "120"]),
    "flag": st.booleans(),
    "date": st.integers(0, 10**6).map(lambda n: START + timedelta(minutes=n)),
}
FIRST = {"code": "007", "date": START}


@st.composite
def tables(draw):
    """The first column is full and numeric, and so is the first row."""
    rows = draw(st.integers(3, 25))
    kinds = ["fraction", *draw(st.lists(st.sampled_from(list(CELLS)), min_size=1, max_size=5))]
    table = {}
    for name, kind in zip(draw(st.permutations(NAMES)), kinds, strict=False):
        cell = CELLS[kind] | st.none() if table else CELLS[kind]
        rest = draw(st.lists(cell, min_size=rows - 1, max_size=rows - 1))
        table[name] = [FIRST.get(kind) or draw(CELLS[kind]), *rest]
    return table


@st.composite
def spellings(draw):
    decimal, grouped = draw(st.sampled_from(".,")), draw(st.booleans())
    marks = str.maketrans(".,", ".," if decimal == "." else ",.")
    missing = draw(st.sampled_from(["", "NA", "n/a", "NULL", "?"]))
    dates = draw(st.sampled_from(DATE_FORMS))

    def spell(cell):
        if isinstance(cell, float):
            return format(cell, ",.2f" if grouped else ".2f").translate(marks)
        if isinstance(cell, datetime):
            return cell.strftime(dates)
        return missing if cell is None else str(cell)

    return spell


@st.composite
def sheets(draw, table, spell):
    """The table's rows, among titles, units, blank rows and totals."""
    rows = [[spell(cell) for cell in row] for row in zip(*table.values(), strict=True)]
    if draw(st.booleans()):
        rows.insert(draw(st.integers(1, len(rows))), [])
    head = [list(table), *draw(st.sampled_from([[], [["mm"] * len(table)]]))]
    titles = draw(st.sampled_from([[], [["Trial 4"]], [["Site:", "Bern"], ["Gain:", "5"], []]]))
    foot = draw(
        st.sampled_from([[], [["Total", *["7"] * (len(table) - 1)]], [[], ["Source: lab"]]])
    )
    return titles + head + rows + foot


@st.composite
def texts(draw, rows):
    separator = draw(st.sampled_from(",;\t| "))
    quoting = csv.QUOTE_ALL if separator == " " else draw(st.sampled_from([0, csv.QUOTE_ALL]))
    if separator != " " and draw(st.booleans()):
        width = max(map(len, rows)) + draw(st.integers(0, 2))
        rows = [row + [""] * (width - len(row)) for row in rows]
    text = io.StringIO()
    ending = draw(st.sampled_from(["\n", "\r\n", "\r"]))
    csv.writer(text, delimiter=separator, quoting=quoting, lineterminator=ending).writerows(rows)
    data = text.getvalue().encode(draw(st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"])))
    return gzip.compress(data) if draw(st.booleans()) else data


@quick
@given(tables(), spellings(), st.data())
def test_text(table, spell, data):
    file = data.draw(texts(data.draw(sheets(table, spell))))
    found = read(file)
    assert found.frame.to_dict(as_series=False) == table
    assert query(found, file)[next(iter(table))][0] == next(iter(table.values()))[0]


@settings(quick, max_examples=50)
@given(tables(), spellings(), st.booleans(), st.data())
def test_workbooks(table, spell, typed, data):
    rows = data.draw(sheets(table, (lambda cell: cell) if typed else spell))
    assert cells(workbook(data=rows)) == table


@settings(quick, max_examples=50)
@given(tables(), spellings(), st.booleans())
def test_json_and_python_rows(table, spell, as_lines):
    rows = [dict(zip(table, row, strict=True)) for row in zip(*table.values(), strict=True)]
    spelled = [{name: spell(cell) for name, cell in row.items()} for row in rows]
    text = "\n".join(map(json.dumps, spelled)) if as_lines else json.dumps(spelled)
    assert cells(text) == cells(rows) == table


@settings(quick, max_examples=400)
@given(st.lists(st.sampled_from([*',;\t "\n\r#:/.-1a', "\n", "12", "NA", "Total", "1/2/03"])))
def test_any_text_is_read_or_refused_for_a_named_cause(pieces):
    try:
        table = read("".join(pieces))
    except LbfnnError as error:
        assert error.__cause__ is None
    else:
        assert table.summary.rows == table.frame.height > 0
