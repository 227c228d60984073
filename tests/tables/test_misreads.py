"""Files that have a tempting wrong reading."""

from datetime import datetime

import pandas as pd
import polars as pl
import pytest

from lbfnn.tables import Codec, read_more, read_query
from tests.tables.helpers import cells, one_column, query, read, refusal, workbook

COMMAS = read("x;site\n0,5;New York\n29,5;San Jose\n3;Los Angeles\n")
GROUPED = read("x;y\n1.204,5;1\n980;2\n")
SAMPLES = "id,x,y\n" + "".join(f"S{i},{1.5 * i},{2 * i}\n" for i in range(30))


def values(texts, **options):
    return one_column(texts, **options).frame.to_series().to_list()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("x\n1,5\n2,25\n3,75\n", [1.5, 2.25, 3.75]),
        ("x\n7,5\n2,25", [7.5, 2.25]),
        ("x\n1 500\n2 250\n", [1500, 2250]),
        ("x\n1.5,\n2.5,\n", [1.5, 2.5]),
        ('"x"\n"1",5\n"2",25\n', [5, 25]),
        ("site\nNew York\nSan Jose\nLos Angeles\n", ["New York", "San Jose", "Los Angeles"]),
    ],
)
def test_a_query_of_one_column(text, expected):
    assert list(query(COMMAS, text).values()) == [expected]


def test_row_names_or_split_numbers():
    text = "x,y\n1,5,3\n2,25,4\n3,75,5\n"
    for doubtful in (text, "site,y\na,1,5\nb,2,5\nc,3,7\n"):
        error = refusal(read, doubtful)
        assert (error.code, error.line) == ("ambiguous_decimal", 2)
    assert cells(text, decimal=".") == {"x": [5, 25, 75], "y": [3, 4, 5]}
    assert cells('"x","y"\n"1",5,3\n"2",25,4\n') == {"x": [5, 25], "y": [3, 4]}
    assert cells("x,y\n1,5.5,3.5\n2,2.5,4.5\n") == {"x": [5.5, 2.5], "y": [3.5, 4.5]}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("id,x\nlow,1\nhigh,9\naverage,5", [1, 9, 5]),
        ("id,x\na,1\nb,2\na Total,3\nc,4\nd,5\nc Total,9\n", [1, 2, 3, 4, 5, 9]),
        ("id,x\na,1\nb,2\nNote: unknown,\n", [1, 2, None]),
        ("id,x\na,1\n,\n,\n", [1, None, None]),
        ("id,x\na,1\nb,2\n\nSource: our lab\n", [1, 2]),
        ("x,y\n1,2\n3,4\nTotal,6\n", [1, 3]),
    ],
)
def test_a_query_loses_only_rows_that_cannot_be_answered(text, expected):
    assert query(read(SAMPLES), text, ignore=["id"])["x"] == expected


def test_rows_to_score_leave_their_totals_out():
    summary, file = read(SAMPLES).summary, f"{SAMPLES}Total,652.5,870\n".encode()
    for skip, rows in ((False, 31), (True, 30)):
        frame = read_query(file, summary.columns, summary.reading, ignore=["id"], skip_totals=skip)
        assert frame.height == rows


def test_a_training_file_with_totals_is_a_query_too():
    text = "site,x\nn,1\ns,2\nn,3\ns,4\nTotal,10\nChecked by,JS\n"
    assert query(read(text), text) == cells(text) == {"site": list("nsns"), "x": [1, 2, 3, 4]}
    grades = read("grade,x\naverage,4\nlow,1\nhigh,8\n")
    assert query(grades, "grade,x\nlow,1\nhigh,9\naverage,5\n")["x"] == [1, 9, 5]


@pytest.mark.parametrize(
    "foot",
    [
        "Total,652.5,870\nChecked by,JS,\n",
        "Average,21.75,29\nCV %,60.7,60.7\n",
        "Mean,21.8,29\nRSD,61%,61%\n",
        "Total,652.5,870\nTarget,700,900\n",
        "\nTotal,652.5,870\nTarget,700,900\nGap,47.5,30\nShare,93,97\n\nSigned,JS,\nSeen,AB,\n",
        "Min,0,0\nMax,43.5,58\nMean,21.75,29\nRSD,61,61\n",
        "Total,652.5,870\nTarget 1,700,900\nTarget 2,800,950\n",
        "Razem,652.5,870\nPlan,700,900\n",
        ",652.5,870\nTarget,700,900\n",
    ],
)
def test_a_summary_ends_the_table(foot):
    assert cells(SAMPLES + foot) == cells(SAMPLES)


def test_data_under_a_summary_stay():
    assert cells(SAMPLES + "Total,652.5,870\nS30,45,60\n") == cells(SAMPLES + "S30,45,60\n")
    assert read(SAMPLES + "Total,50,70\nShell,45,60\n").summary.rows == 32
    assert read("grade,x\nlow,1\nhigh,9\naverage,5\ntop,12\n").summary.rows == 4


@pytest.mark.parametrize("width", [4, 6, 8, 10])
@pytest.mark.parametrize("serial", ["48213", "E4821"])
def test_a_loggers_settings_are_no_header(width, serial):
    names = ["TIMESTAMP", "RECORD", *(f"T{i}_Avg" for i in range(width - 2))]
    rows = [
        ["TOA5", "Site1", "CR1000", serial, "CR1000.Std.32", "CPU:met.CR1", "5120", "Table1"],
        names,
        ["TS", "RN", *["Deg C"] * (width - 2)],
        ["", "", *["Avg"] * (width - 2)],
        *([f"2024-01-01 00:{i}0:00", str(i), *[f"{i}.5"] * (width - 2)] for i in range(6)),
    ]
    table = read("".join(",".join(row) + "\n" for row in rows))
    assert (table.frame.columns, table.summary.rows) == (names, 6)


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("a,b\n1,10\n2,20\nb,a\n30,3\n", 4),
        ("a,b\n1,10\n2,20\n\nb,a\n30,3\n", 5),
        ("a,b\n1,10\n2,20\nB,A\n30,3\n", 4),
        ("a,b,c\n1,2,3\n4,5,6\na,c,d\n7,8,9\n", 4),
        ("site,x\nn,1\ns,2\nx,site\n3,n\n4,s\n", 4),
        ("site,x\nn,1\ns,2\n\nx,site\n" + "3,n\n" * 40, 5),
        ("a,b\n" + "1,10\n" * 3000 + "b,a\n" + "10,1\n" * 3000, 3002),
        (workbook(s=[["a", "b"], [1, 10], [2, 20], ["b", "a"], [30, 3]]), 4),
    ],
    ids=range(8),
)
def test_a_header_that_returns_changed_is_refused(text, line):
    error = refusal(read, text)
    assert (error.code, error.line) == ("several_tables", line)


def test_labels_may_equal_the_names():
    assert read("a,b\nb,a\na,c\nc,b\n").summary.rows == 3


@pytest.mark.parametrize(
    "source",
    [
        "x\n1.234\n",
        "x;site\n1.234;\n",
        "x\tsite\n1.234\t\n",
        "x\n1.234\n2,5\n",
        [{"x": "1.23"}, {"x": "1.234"}],
    ],
)
def test_a_point_is_no_thousands_mark_without_a_sign_of_one(source):
    assert refusal(query, COMMAS, source).code == "ambiguous_decimal"


def test_thousands_marks_in_later_rows():
    assert refusal(read_more, b"x;site\n1.250;a\n", COMMAS.summary).code == "ambiguous_decimal"
    assert query(COMMAS, "x\n1.234\n", decimal=".") == {"x": [1.234]}
    assert query(COMMAS, "x\n1.234\n2.000,5\n") == {"x": [1234, 2000.5]}
    for text in ("x\n1.234\n", "x;y\n1.234;1\n", "x\ty\n1.234\t1\n"):
        assert query(GROUPED, text)["x"] == [1234]
    assert refusal(query, GROUPED, "y\n1.234\n").code == "ambiguous_decimal"
    assert refusal(query, read(SAMPLES), "x\n1,234\n").code == "ambiguous_decimal"
    codec = Codec(GROUPED.summary.columns, ["x"], GROUPED.summary.reading)
    rows = [{"x": "1.23"}, {"x": "0.125"}, {"x": 1.234}, {"x": "1,5"}]
    assert codec.from_rows(rows)[0].ravel().tolist() == [1.23, 0.125, 1.234, 1.5]
    assert refusal(codec.from_rows, [{"x": "1.234"}]).code == "ambiguous_decimal"


@pytest.mark.parametrize(
    "texts",
    [[f"24/01/{day:02}" for day in range(1, 29)], ["24/01/01", "24/07/01", "25/01/01"]],
)
def test_a_short_year_may_come_first(texts):
    assert "false for year, month, day" in refusal(one_column, texts).detail
    assert values(texts, day_first=False)[0] == datetime(2024, 1, 1)
    notes = one_column(texts, day_first=True).summary.reading.notes
    assert "'x': dates have the day first, so '24/01/01' is 2001-01-24" in notes


def test_timestamps_of_several_forms():
    texts = ["31/01/2024 07:05", "01/02/2024 23:59:58", "01/02/2024 24:00", "1/2/2024 1:05 pm", ""]
    assert values(texts) == [
        datetime(2024, 1, 31, 7, 5),
        datetime(2024, 2, 1, 23, 59, 58),
        datetime(2024, 2, 2),
        datetime(2024, 2, 1, 13, 5),
        None,
    ]
    assert refusal(one_column, [texts[0], "31/01/2024 07:05 UTC"]).code == "conflicting_dates"


@pytest.mark.parametrize(
    ("texts", "expected", "unit"),
    [
        (["1.5 mm", "2mm", "n/a", "0"], [1.5, 2, None, 0], "mm"),
        (["20 °C", "-3,5°C"], [20, -3.5], "°C"),
        (["1,200.5 kg/m3", "1e3 kg/m3"], [1200.5, 1000], "kg/m3"),
        (["9.81 m/s²", "2 m/s²"], [9.81, 2], "m/s²"),
        (["1 day", "28 days"], [1, 28], "day"),
        (["5 A", "6 A", "7"], [5, 6, 7], "A"),
        (["5%", "0", "7"], [5, 0, 7], "%"),
    ],
)
def test_units_in_cells(texts, expected, unit):
    table = one_column(texts)
    assert table.frame["x"].to_list() == expected
    assert f"'x': {unit!r} dropped, and the numbers kept as written" in table.summary.reading.notes
    assert query(table, [{"x": text} for text in texts]) == {"x": expected}
    assert refusal(query, table, "x\n5 kN\n").code == "unreadable_cell"


def test_units_and_the_layout():
    assert cells("x\n1 mm\n2 mm\n3 mm\n") == {"x": [1, 2, 3]}
    assert cells("1 mm,5 s\n2 mm,6 s\n") == {"column_1": [1, 2], "column_2": [5, 6]}
    assert cells("id,x\na,1 kg\nb,2 kg\nTotal,3 kg\n")["x"] == [1, 2]
    assert cells("10 m,20 m\n1,2\n3,4\n") == {"10 m": [1, 3], "20 m": [2, 4]}
    for labels in (["5A", "5B", "6A"], ["1st", "2nd"], ["5 min", "1 h", "long", "short"]):
        assert values(labels) == labels


@pytest.mark.parametrize(
    "texts", [["1.5 mm", "2 cm"], ["5%", "0.04"], ["0.5%", "0.4"], ["1500 mm", "1.6"]]
)
def test_mixed_units(texts):
    assert refusal(one_column, texts).code == "mixed_units"
    assert values(texts, type=["x:category"]) == texts


@pytest.mark.parametrize(
    "frame",
    [
        pd.DataFrame({"x": pd.Categorical([1, 5, 2, None])}),
        pl.DataFrame({"x": ["1", "5", "2", None]}, {"x": pl.Categorical}),
        pl.DataFrame({"x": ["1", "5", "2", None]}, {"x": pl.Enum(["1", "2", "5"])}),
    ],
)
def test_a_declared_category_stays_one(frame):
    table = read(frame)
    assert table.summary.columns[0].categories == ["1", "2", "5"]
    assert query(table, frame) == {"x": ["1", "5", "2", None]}
    assert cells(frame, type=["x:number"]) == {"x": [1, 5, 2, None]}
