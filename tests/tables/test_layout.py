"""Separators, headers, and the rows and columns that are no data."""

import pytest

from tests.tables.helpers import cells, read, refusal

XY = {"x": [1.5, 2.5, 4.0], "y": [10.0, 30.0, 20.0]}
BODY = "1.5,10\n2.5,30\n4,20\n"


@pytest.mark.parametrize(
    "text",
    [
        "x,y\n" + BODY,
        "x,y\r1.5,10\r2.5,30\r4,20",
        "x,y\r\r\n1.5,10\r\r\n2.5,30\r\r\n4,20\r\r\n",
        "x;y\n1,5;10\n2,5;30\n4;20\n",
        "sep=;\nx;y\n1,5;10\n2,5;30\n4;20\n",
        "x\ty\n1,5\t10\n2,5\t30\n4\t20\n",
        "x|y\n1.5|10\n2.5|30\n4|20\n",
        "| x | y |\n|---|---|\n| 1.5 | 10 |\n| 2.5 | 30 |\n| 4 | 20 |\n",
        "  x    y\n1.5   10 \n2.5\t30\n  4   20\n\n",
        "x y\n1,5 10\n2,5 30\n4 20\n",
        " x , y \n 1.5 , 10 \n 2.5 , 30\n4 , 20\n",
        '"x", "y"\n"1.5", "10"\n"2.5", "30"\n"4", "20"\n',
        "x,y,\n1.5,10,\n2.5,30,\n4,20,\n",
        "x,y\n1.5,10,\n2.5,30,\n4,20,\n",
        ",,\n,x,y\n,1.5,10\n,,\n,2.5,30\n\n,4,20\n,,\n",
        "Test report\n\nx,y\n" + BODY,
        "Plant 3, March\nx,y\n" + BODY,
        "Run 7, line 2, day shift\nx,y\n" + BODY,
        "Operator,Ann\nGain,5\nRate,100\n\nx,y\n" + BODY,
        "Operator:,Ann\nGain:,5\nx,y\n" + BODY,
        "Date,2024-01-31\nx,y\n" + BODY,
        "# made by a logger, version 2\n# rate: 5\nx,y\n" + BODY,
        "# x,y\n" + BODY,
        "# A sweep\n# x y\n1.5 10\n2.5 30\n4 20\n",
        "Sweep results\nx y\n1.5 10\n2.5 30\n4 20\n",
        "# setting\n" * 400 + "x,y\n" + BODY,
        "x,y\nmm,kg\n" + BODY,
        "x,y\n[mm],[-]\n" + BODY,
        "x,y\n,°C\n" + BODY,
        "x,y\n-,-\n" + BODY,
        "x,y\n1,m/s\n" + BODY,
        "x,y\n1.5,10\n# paused, then resumed\n2.5,30\n4,20\n",
        "x,y\n1.5,10\nx,y\n2.5,30\n4,20\n",
        "x,y\n1.5,10\n\nx,y\n2.5,30\n4,20\n",
        "x,y\n" + BODY + "Total,60\n",
        "x,y\n" + BODY + "\nMean,20\nMax,30\n",
        "x,y\n" + BODY + "\nSource: our lab, 2024, rig 2\n",
        "x,y\n" + BODY + "END",
        "x,y\n" + BODY + "\x1a",
        ",x,y\n0,1.5,10\n1,2.5,30\n2,4,20\n",
        ",x,y\n17,1.5,10\n3,2.5,30\n8,4,20\n",
        ",Unnamed: 0,x,y\n0,0,1.5,10\n1,1,2.5,30\n2,2,4,20\n",
        "index,x,y\n0,1.5,10\n1,2.5,30\n2,4,20\n",
        '"x" "y"\n"1" 1.5 10\n"2" 2.5 30\n"3" 4 20\n',
    ],
)
def test_one_table_in_many_layouts(text):
    assert cells(text) == XY


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_encodings(encoding):
    table = read("T (°C);Preis\n1,5;2 €\n2,5;4 €\n".encode(encoding))
    assert table.frame.to_dict(as_series=False) == {"T (°C)": [1.5, 2.5], "Preis": [2.0, 4.0]}
    assert table.summary.reading.encoding == encoding.removesuffix("-sig")


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_one_accent_late_in_a_large_file(encoding):
    text = "x,town\n" + "1.5,Bern\n" * 1_200_000 + "2.5,Zürich\n"
    assert read(text.encode(encoding)).summary.columns[1].categories == ["Bern", "Zürich"]


def test_reading_reports_the_decisions():
    reading = read("Report\n\na;b\nmm;kg\n1,5;2\n2,5;n/a\n3,5;4\nTotal;6\n").summary.reading
    assert (reading.format, reading.separator, reading.decimal) == ("csv", ";", ",")
    assert (reading.header_line, reading.subheaders, reading.missing) == (
        3,
        [["mm", "kg"]],
        ["n/a"],
    )
    assert "last row skipped: totals" in reading.notes
    assert "line 1 skipped: above the table" in reading.notes


@pytest.mark.parametrize(
    "text",
    [
        "1,2,3\n4,5,6\n7,8,9\n",
        "0,1,2,3\n4,5,6,7\n8,9,10,11\n",
        "10,20,30\n1,2,3\n2,3,1\n",
        "0,1\n0.5,2.2\n1.5,3.1\n2.5,4.7\n3.5,5.2\n",
        "0,0,0\n0.5,1.2,7.5\n1.5,1.1,3.5\n2.5,1.7,2.5\n3.5,1.2,1.5\n",
        "M,0.4,15\nF,0.5,7\nM,0.3,9\n",
        "I,0.4,15\nF,0.5,7\nM,0.3,9\n",
        "?,0.4,15\n1.5,0.5,7\n2.5,0.3,9\n",
        "ERR,0.4,15,3\n1.5,0.5,7,2\n2.5,0.3,9,4\n3.5,0.2,9,4\n",
        "2024-01-01,5\n2024-01-02,7\n2024-01-03,6\n",
        "1,5;2,5\n3,5;4,5\n",
        "1.5,,,\n2.5,1,2,3\n3.5,4,5,6\n",
        "1.5\n2.5\n3.5\n",
    ],
)
def test_a_first_row_of_data_is_no_header(text):
    table = read(text)
    assert table.summary.reading.header_line == 0
    assert table.summary.rows == text.count("\n")
    assert table.frame.columns[0] == "column_1"


@pytest.mark.parametrize(
    "text",
    [
        "country,2019,2020,2021\nA,1.5,2.5,3.5\nB,2.5,3.5,1.5\n",
        "2019,2020\n1.5,2.5\n2.5,3.5\n",
        "t,400,410,420\n0.5,0.1,0.2,0.3\n1.5,0.2,0.3,0.1\n",
        "0,1,2\n0.5,1.2,7.5\n-1.5,1.1,3.5\n2.5,1.7,2.5\n3.5,1.2,1.5\n",
        "0,1,2,3,4\n5,3,8,1,9\n2,7,1,8,2\n",
        "400,450,500\n.1,.2,.3\n.3,.1,.2\n.2,.3,.1\n.2,.2,.4\n",
        "a,b,2020\n1,2,3\n4,5,6\n",
        "town,2020-01-22,2020-01-23\nA,1,2\nB,3,4\nC,3,4\n",
        "x^2,y\n1,2\n3,4\n",
        "#,y\n5,2\n3,4\n",
        "m,s,kg\n1,2,3\n4,5,6\n",
        "colour,size\nred,big\nblue,small\n",
        "Time:,Load:\n1,2\n3,4\n",
    ],
)
def test_unusual_headers(text):
    table = read(text)
    assert table.frame.columns == text.split("\n")[0].split(",")
    assert table.summary.rows == text.count("\n") - 1


def test_the_names_are_found_among_several_header_rows():
    logger = (
        '"TOA5","Station","CR1000","1234","OS32","prog.cr1","99","Table1"\n'
        '"TIMESTAMP","Batt","Temp"\n"TS","Volts","Deg C"\n"","Min","Avg"\n'
        '"2024-01-01 00:00:00",12.5,3.1\n"2024-01-01 00:10:00",12.4,3.3\n'
    )
    assert read(logger).frame.columns == ["TIMESTAMP", "Batt", "Temp"]
    assert read("Inputs,,Outputs,\na,b,c,d\n1,2,3,4\n5,6,7,9\n").frame.columns == list("abcd")
    spaced = "Time (s)  Load [kN]\n1  2.5\n2  3.5\n"
    assert cells(spaced) == {"Time (s)": [1, 2], "Load [kN]": [2.5, 3.5]}


def test_titles_and_spaced_names_over_whitespace():
    assert read("Temp A  Temp B\n1.5  2.5\n3.5  4.5\n").frame.columns == ["Temp A", "Temp B"]
    assert read("% comment\n1 2 3\n4 5 7\n").frame.shape == (2, 3)
    assert read("Name: test\nRate: 5 Hz\n1.5\t2\n2.5\t3\n").frame.shape == (2, 2)


def test_repeated_empty_and_pattern_like_names():
    table = read('a,a,a_2,,*,^b$,"two\nlines"\n1,2,3,x,5,6,7\n')
    assert table.frame.columns == ["a", "a_3", "a_2", "column_4", "*_", "^b$_", "two lines"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("x\n1,5\n2,25\n", [1.5, 2.25]),
        ("x\nNew York\nSan Jose\nOslo\n", ["New York", "San Jose", "Oslo"]),
        ("x\nPump 1\nPump 2\nPump 1\n", ["Pump 1", "Pump 2", "Pump 1"]),
        ("x\n1 234\n12 500\n", [1234, 12500]),
    ],
)
def test_a_single_column_is_not_split(text, expected):
    assert cells(text) == {"x": expected}


def test_separators_and_quotes_inside_cells():
    assert cells("x,tags\n1.5,a;b\n2.5,c;d\n")["tags"] == ["a;b", "c;d"]
    assert cells("pump name\tx\nPump 1\t5\nPump 2\t6\n")["x"] == [5, 6]
    assert cells('size,x\n12" pipe,1\nflange,2\n6" pipe,3\n')["size"][::2] == [
        '12" pipe',
        '6" pipe',
    ]
    assert cells('a,x\n"say ""hi"",\nthen go",1\nb,2\n')["a"] == ['say "hi",\nthen go', "b"]


@pytest.mark.parametrize(
    "text",
    [
        "x,y\nNA,NA\n1,2\n3,4\n",
        "site,y\nnorth,ERR\nsouth,2\nnorth,4\nsouth,5\n",
        "site,y\nwest,\nsouth,2\nnorth,4\n",
        "day,y\n2024-01-01,ERR\n2024-01-02,2\n2024-01-03,4\n2024-01-04,5\n",
        "x,y\n1,1\n2,2\n3,3\n6,6\n",
        "firm,sales\nShell,40\nEni,25\nTotal,30\n",
        "name,age\nAnn,40\nBo,25\nMax,40\n",
        "site,y\nnorth,1\nsouth,2\nwest,\n",
        "site,y\nnorth,1\nsouth,2\nupper east side,\n",
        "x,y\n0,0\n0,0\n0,0\n0,0\n0,0\n",
        "x,note\n1,\n2,\n3,Total loss\n",
        "item,y\nTotal carbon,5\nTotal sulfur,6\nTotal nitrogen,11\n",
        "part,y\n#1 pump,1\n#2 pump,2\n",
    ],
)
def test_rows_of_data_are_not_taken_for_units_totals_or_notes(text):
    assert read(text).summary.rows == text.count("\n") - 1


@pytest.mark.parametrize("last", ["Total,10,100", "Grand total:,10,", ",10,100", "Razem,10,100"])
def test_totals_under_a_column_of_labels(last):
    text = "site,a,b\n" + "n,1,10\ns,2,20\nn,3,30\ns,4,40\n" + "n,0,0\n" * 3 + last + "\n"
    assert read(text).summary.rows == 7


def test_subtotals():
    text = "site,a\nn,1\nn,2\nn Total,3\ns,4\ns,5\ns Total,9\nGrand Total,12\n"
    assert cells(text) == {"site": list("nnss"), "a": [1, 2, 4, 5]}


@pytest.mark.parametrize(
    ("header", "values"),
    [("", [2001, 2002, 2003]), ("", [0, 10, 20]), ("x", [0, 1, 2]), ("index", [97, 103, 101])],
)
def test_measured_columns_are_not_taken_for_an_index(header, values):
    table = read(f"{header},y\n" + "".join(f"{value},1.5\n" for value in values))
    assert table.frame.to_series().to_list() == values


@pytest.mark.parametrize(
    ("text", "code", "line"),
    [
        ("a,b,c\n1,2,3\n4,5\n6,7,8\n", "ragged_line", 3),
        ("a,b,c\n1,2,3\n4,5,6,7\n6,7,8\n", "ragged_line", 3),
        ("a,b,c\n1,2,x\n4,5,y\n6,7", "ragged_line", 4),
        ("a,b,c\nx,2,3\ny,5,6\nnor", "ragged_line", 4),
        ("a b c\n1 2 3\n4 5\n6 7 8\n", "ragged_line", 3),
        ("a,b\n1,5,2,5\n3,5,4,5\n", "ragged_line", 2),
        ("a,b\n1,5,2\n3,5,4\n2,5,7\n", "ragged_line", 2),
        ('a,b\n"x\ny",2\nz,3\nw\nv,4\n', "ragged_line", 5),
        ('a,b\n1,x\n2,"open\n3,y\n', "malformed_file", 3),
        ("a,b\n1,2\n3,4\n5,6\n\nc,d\n7,8\n9,1\n", "several_tables", 6),
        ("a,b\n", "empty_table", None),
        ("\n \n", "empty_table", None),
    ],
)
def test_refusals_name_the_line(text, code, line):
    error = refusal(read, text)
    assert (error.code, error.line) == (code, line)


def test_a_ragged_line_far_from_both_ends():
    rows = "1.5,2.5,3.5\n" * 5000
    for bad in ("1.5,2.5\n", "1.5,2.5,3.5,4.5\n"):
        assert refusal(read, "a,b,c\n" + rows + bad + rows).line == 5002


def test_lines_may_leave_out_their_last_cells():
    assert cells("a,b,remark\n1,2\n3,4,wet\n5,6\n")["remark"] == [None, "wet", None]
    assert cells("a,b\n1\n2,5\n3\n4\n5,6\n")["b"] == [None, 5, None, None, 6]


def test_overrides():
    assert cells("a:b\n1:2\n", separator=":") == {"a": [1], "b": [2]}
    assert cells("1,2\n3,4\n", header_line=1) == {"1": [3], "2": [4]}
    assert cells("a,b\nc,d\n", header_line=0) == {"column_1": ["a", "c"], "column_2": ["b", "d"]}
    assert cells("9,9\n" * 300 + "x,y\n" + BODY, header_line=301) == XY
    for options in ({"separator": "ab"}, {"header_line": 9}, {"type": ["x"]}, {"type": ["x:int"]}):
        assert refusal(read, "x,y\n" + BODY, **options).code == "invalid_option"
    assert refusal(read, "x,y\n" + BODY, type=["X:text"]).code == "unknown_column"
