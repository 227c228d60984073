"""Numbers, markers, dates and labels."""

from datetime import datetime, time

import numpy as np
import pytest

from tests.tables.helpers import cells, one_column, read, refusal

NOISE = np.random.default_rng(0).uniform(size=60)


def values(texts, **options):
    return one_column(texts, **options).frame.to_series().to_list()


def column(texts, **options):
    return one_column(texts, **options).summary.columns[0]


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["1,234.5", "1,234"], [1234.5, 1234]),
        (["1.234,5", "1.234"], [1234.5, 1234]),
        (["1,234,567", "1,234"], [1234567, 1234]),
        (["0,125", "1,234"], [0.125, 1.234]),
        (["1.234", "2.500"], [1.234, 2.5]),
        (["1 234,5", "1\u202f000"], [1234.5, 1000]),
        (["1'234.5", "12,34,567"], [1234.5, 1234567]),
        (["12.5%", "-3 %"], [12.5, -3]),
        (["$1,200.50", "-$3", "$-4", "($5.00)", "$ -"], [1200.5, -3, -4, -5, None]),
        (["1,5 EUR", "2 EUR"], [1.5, 2]),
        (
            ["−1.5", "2.5-", "+3", ".5", "4.", "1e-3", "1.5D+02"],
            [-1.5, -2.5, 3, 0.5, 4, 0.001, 150],
        ),
        (["1,5E-03", "-2,5e2"], [0.0015, -250]),
        (["007.5", "010.0"], [7.5, 10]),
        (["1.5", "2,5"], [1.5, 2.5]),
        (["1", "NA", "n/a", "#DIV/0!", "-", "?", "None", "***", "NaN"], [1] + [None] * 8),
        (["1e308", "-1e308", "5e-324"], [1e308, -1e308, 5e-324]),
    ],
)
def test_numbers(texts, expected):
    assert values(texts) == expected


@pytest.mark.parametrize(("cell", "separator"), [("1,234", "\t"), ('"1,234"', ","), ("1.234", ";")])
def test_a_mark_that_could_be_either_is_refused(cell, separator):
    error = refusal(one_column, ["7", cell], separator=separator)
    assert (error.code, error.column, error.line) == ("ambiguous_decimal", "x", 3)
    assert "decimal" in error.detail
    read_as = {values([cell], separator=separator, decimal=mark)[0] for mark in ".,"}
    assert read_as == {1.234, 1234}


def test_other_columns_settle_the_mark():
    assert cells("a;b\n1.234;0,5\n") == {"a": [1234], "b": [0.5]}
    assert cells("a;b\n1,234;0.5\n") == {"a": [1234], "b": [0.5]}


@pytest.mark.parametrize(
    ("usual", "late", "expected"),
    [
        ("120;0,5", "1.000;0,5", 1000),
        ("1,5;0,5", "1.000;0,5", 1000),
        ("120;0.5", "007;0.5", "007"),
        ("120;0.5", "9007199254740993;0.5", "9007199254740993"),
        ("120;7", "9007199254740993;7", "9007199254740993"),
        ("0;7", "0.25;7", 0.25),
        ("1.5;7", "ERR;7", None),
    ],
)
def test_a_cell_far_from_both_ends_counts(usual, late, expected):
    rows = f"{usual}\n" * 3000
    assert read(f"a;b\n{rows}{late}\n{rows}").frame["a"][3000] == expected


def test_mixed_signs_are_refused():
    assert refusal(one_column, ["$5", "€6"]).code == "mixed_units"
    assert values(["$5", "€6"], type=["x:number"]) == [5, 6]


def test_a_few_stray_words_are_missing_and_listed():
    table = one_column([*NOISE, "ERR", "<0.1", "inf"])
    assert (table.summary.columns[0].type, table.summary.columns[0].missing) == ("number", 3)
    assert set(table.summary.reading.missing) == {"ERR", "<0.1", "inf"}
    assert column([*NOISE, *["<LOD"] * 40]).missing == 40


@pytest.mark.parametrize("texts", [["1", "2", "a", "b", "c"], ["1", "2", "3"] * 20 + ["4+"] * 3])
def test_labels_that_are_partly_numbers(texts):
    assert values(texts) == texts


def test_codes_and_identifiers_keep_their_digits():
    assert values(["007", "120", "007"]) == ["007", "120", "007"]
    assert values(["12345678901234567890", "1"]) == ["12345678901234567890", "1"]
    assert read([{"x": 2**63 - 1}, {"x": 2**70}]).frame["x"][1] == str(2**70)
    assert column([5, 9, 7], name="sample_id").text_kind == "identifier"
    assert column([5, 9, 5], name="sample_id").type == "number"
    assert column([5, 9, 7], name="acid").type == column([5, 9, 7], name="NO").type == "number"


@pytest.mark.parametrize(
    ("readings", "markers"),
    [
        (NOISE * 60 - 20, [-999]),
        (NOISE * 5000, [-999]),
        (NOISE * 300, [-200]),
        (NOISE * 360, [999.9]),
        (NOISE * 60 - 20, [-9999, -999, 9999]),
        (np.ceil(NOISE * 5), [99]),
        (NOISE, [9.9e37]),
        (NOISE * 30, [-555]),
        (NOISE * 1000, [-32768]),
    ],
)
def test_markers(readings, markers):
    found = column([*readings, *markers, *markers])
    assert (found.markers, found.missing) == (markers, 2 * len(markers))
    assert (found.min, found.max) == (readings.min(), readings.max())


@pytest.mark.parametrize(
    "readings",
    [
        [*(NOISE * 10 + 500), *[0] * 40],
        [*(NOISE * 990), *[999] * 10],
        [*(NOISE * 3 + 95), *[99.9] * 10],
        [*(NOISE * 10), *[2000] * 10],
        [*(NOISE * 2000 - 1000), -999, -999],
        [*(NOISE * 300), *[-100] * 30],
        [*(NOISE * 300), *[-1] * 30],
        [*(NOISE * 10 - 195), -200, -200],
        [9, 19, 29, 99] * 5,
        [-200, -100, 0, 100, 200] * 5,
        [-200, 0, 200, 400] * 5,
        [-999] * 5,
        [*NOISE, -999],
    ],
)
def test_real_values_are_not_taken_for_markers(readings):
    assert values(readings) == readings


def test_a_marker_of_one_column_holds_in_others_unless_it_could_be_real():
    table = read(
        {"a": [*NOISE, -999, -999], "b": [*NOISE, 1, -999], "c": [*(NOISE * -2e3), 0, -999]}
    )
    assert [c.markers for c in table.summary.columns] == [[-999], [-999], []]


def test_missing_replaces_the_guessed_markers():
    assert values([*NOISE, -999, -999, 5], missing=["5"])[-3:] == [-999, -999, None]
    assert values([*NOISE, -999, -999], missing=[""])[-1] == -999
    assert values(["NA", "big", "gap"], missing=["gap"]) == ["NA", "big", None]
    assert values(["1,5", "-1,0"], missing=["-1"]) == [1.5, None]


@pytest.mark.parametrize(
    ("text", "iso"),
    [
        ("2024-01-31", "2024-01-31"),
        ("2024/1/31 7:05", "2024-01-31T07:05"),
        ("2024-01-31T07:05:09.25", "2024-01-31T07:05:09.25"),
        ("2024-01-31 07:05:09,123456789", "2024-01-31T07:05:09.123456"),
        ("2024-01-31T07:05:09Z", "2024-01-31T07:05:09"),
        ("2024-01-31T07:05:09+05:30", "2024-01-31T01:35:09"),
        ("2024-01-31 23:05-0130", "2024-02-01T00:35"),
        ("2024-01-31 24:00", "2024-02-01"),
        ("31/01/2024", "2024-01-31"),
        ("1/31/24 12:05 AM", "2024-01-31T00:05"),
        ("1/31/99 1:05:09 pm", "1999-01-31T13:05:09"),
        ("31.1.2024 18.30", "2024-01-31T18:30"),
        ("31.01.24", "2024-01-31"),
        ("31-Jan-24", "2024-01-31"),
        ("31JAN2024:07:05:09", "2024-01-31T07:05:09"),
        ("January 31st, 2024", "2024-01-31"),
        ("3. März 2024", "2024-03-03"),
        ("Wed, 31 Jan 2024 07:05:09 GMT", "2024-01-31T07:05:09"),
        ("Wed Jan 31 07:05:09 2024", "2024-01-31T07:05:09"),
        ("20240131T070509", "2024-01-31T07:05:09"),
        ("2024-03", "2024-03-01"),
        ("Mar 2024", "2024-03-01"),
    ],
)
def test_dates(text, iso):
    assert values([text, "", text]) == [
        datetime.fromisoformat(iso),
        None,
        datetime.fromisoformat(iso),
    ]


@pytest.mark.parametrize("joint", "/.-")
def test_dates_that_could_be_either_are_refused(joint):
    texts = [text.replace("/", joint) for text in ("01/01/2024", "01/02/2024")]
    error = refusal(one_column, texts)
    assert (error.code, error.line) == ("ambiguous_dates", 3)
    assert "day_first" in error.detail
    assert values(texts, day_first=True)[1] == datetime(2024, 2, 1)
    assert values(texts, day_first=False)[1] == datetime(2024, 1, 2)


def test_the_order_of_dates():
    assert cells("a,b\n01/02/2024,25/02/2024\n")["a"] == [datetime(2024, 2, 1)]
    assert refusal(one_column, ["25/01/2024", "01/25/2024"]).code == "conflicting_dates"
    assert refusal(one_column, ["25/01/2024"], day_first=False).code == "conflicting_dates"
    short = ["24-01-15", "24-01-16", "24-01-17"]
    assert refusal(one_column, short).code == "ambiguous_dates"
    assert values(short, day_first=False)[0] == datetime(2024, 1, 15)


def test_time_zones():
    table = one_column(["2024-03-31T01:30+01:00", "2024-03-31T03:30+02:00"])
    found = table.summary.columns[0]
    assert (found.min, found.max) == ("2024-03-31T00:30:00Z", "2024-03-31T01:30:00Z")
    assert (
        refusal(one_column, ["2024-01-01T10:00Z", "2024-01-01T11:00"]).code == "conflicting_dates"
    )


def test_times_of_day():
    expected = [time(7, 5), time(18, 0, 1, 500000), time(0, 30), time(15), time(0)]
    assert values(["7:05", "18:00:01.5", "12:30 AM", "3 pm", "24:00"]) == expected
    assert values(["18.00.00", "10.03.04"]) == [time(18), time(10, 3, 4)]
    assert column(["10:30"] * 20 + ["45:10"]).type == "category"


def test_numbers_as_dates():
    day = [datetime(2024, 1, 31)]
    assert values([20240131], name="date") == values([45322], name="Start date") == day
    assert values([1706659200], type=["x:datetime"]) == day
    assert values([20240131]) == [20240131]


@pytest.mark.parametrize("texts", [["1.2.10", "1.3.11"], ["10-45-33", "55-61-02", "01-02-03"]])
def test_versions_and_part_numbers_are_no_dates(texts):
    assert values(texts) == texts


def test_labels():
    assert values(["North", " north ", "north", "SOUTH", "n/a"]) == ["north"] * 3 + ["SOUTH", None]
    assert values(["TRUE", "false", "None"]) == [True, False, None]
    assert values(["M", "F", "NA"]) == ["M", "F", None]
    for texts in (["yes", "no"], ["None", "Low"], ["EU", "APAC", "NA"], ["Na", "K"], ["+", "-"]):
        assert values(texts) == texts


def test_what_counts_as_text():
    assert column([f"p{i % 1000}" for i in range(3000)]).type == "category"
    assert column([f"p{i % 1001}" for i in range(3000)]).text_kind == "too many labels"
    assert column([f"p{i}" for i in range(30)]).text_kind == "identifier"
    assert column([f"it was wet on day {i} again" for i in range(30)]).text_kind == "free text"


def test_type_overrides():
    assert values([4, 6, 4], type=["x:category"]) == ["4", "6", "4"]
    assert values(["1.50", "2.50"], type=["x:text"]) == ["1.50", "2.50"]
    assert values(["007", "a", "b"], type=["x:number"]) == [7, None, None]
    assert values([1, 2], name="a:b", type=["a:b:text"]) == ["1", "2"]
    assert refusal(one_column, ["a", "b"], type=["x:number"]).code == "unreadable_cell"
    assert refusal(one_column, range(1001), type=["x:category"]).code == "too_many_labels"


def test_an_empty_column_keeps_its_place():
    table = read("a,b,c\n1,,3\n4,,6\n")
    assert [(c.name, c.missing) for c in table.summary.columns] == [("a", 0), ("b", 2), ("c", 0)]
