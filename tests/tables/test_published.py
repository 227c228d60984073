"""Public files, byte for byte as their publishers wrote them. They are not in the repository."""

from pathlib import Path

import pytest

from lbfnn.tables import read_query, read_table

FOLDER = Path(__file__).parents[3] / "shared" / "data" / "as-published"
pytestmark = pytest.mark.skipif(not FOLDER.is_dir(), reason="the public files are absent")

# rows, columns, header line, separator, decimal mark, missing cells
EXPECTED = {
    "Advertising.csv": (200, 4, 1, ",", ".", 0),
    "AirQualityUCI.csv": (9357, 15, 1, ";", ",", 16701),
    "auto-mpg.data": (398, 9, 1, "whitespace", ".", 6),
    "Concrete_Data.xls": (1030, 9, 1, None, None, 0),
    "ENB2012_data.xlsx": (768, 10, 1, None, None, 0),
    "GLB.Ts+dSST.csv": (143, 19, 2, ",", ".", 2),
    "pvwatts_8760_rackmount.csv": (8760, 11, 18, ",", ".", 0),
    "sam-library-cec-inverters-2019-03-05.csv": (3264, 17, 1, ",", ".", 2351),
    "SeoulBikeData.txt": (8760, 14, 1, ",", ".", 0),
    "winequality-red.csv": (1599, 12, 1, ";", ".", 0),
    "yacht_hydrodynamics.txt": (308, 7, 0, "whitespace", ".", 0),
}
NOT_NUMBERS = {
    "AirQualityUCI.csv": {"Date": "datetime", "Time": "time"},
    "auto-mpg.data": {"car_name": "text"},
    "sam-library-cec-inverters-2019-03-05.csv": {
        "Name": "text",
        "CEC_Date": "datetime",
        "CEC_Type": "category",
    },
    "SeoulBikeData.txt": {"Date": "datetime"}
    | dict.fromkeys(["Seasons", "Holiday", "Functioning Day"], "category"),
}
FIRST_DATES = {"AirQualityUCI.csv": "2004-03-10", "SeoulBikeData.txt": "2017-12-01"}


@pytest.mark.parametrize("name", EXPECTED)
def test_published_files_need_no_override(name):
    table = read_table(FOLDER / name)
    columns, reading = table.summary.columns, table.summary.reading
    layout = (reading.header_line, reading.separator, reading.decimal)
    assert (*table.frame.shape, *layout, sum(c.missing for c in columns)) == EXPECTED[name]
    assert {c.name: c.type for c in columns if c.type != "number"} == NOT_NUMBERS.get(name, {})
    if name in FIRST_DATES:
        assert table.frame["Date"][0].date().isoformat() == FIRST_DATES[name]
    assert read_query(FOLDER / name, columns, reading).equals(table.frame)
