"""Short ways to write a file and read it."""

import io
from datetime import date, datetime, time

import pytest
import xlsxwriter

from lbfnn.errors import LbfnnError
from lbfnn.schemas.tables import ReadOptions
from lbfnn.tables import read_query, read_table


def as_source(source):
    return source.encode() if isinstance(source, str) else source


def read(source, **options):
    return read_table(as_source(source), ReadOptions(**options))


def cells(source, **options):
    return read(source, **options).frame.to_dict(as_series=False)


def one_column(values, name="x", separator="\t", **options):
    """A table of `values` beside a column of labels."""
    lines = [f"{name}{separator}side", *(f"{value}{separator}left" for value in values)]
    return read("\n".join(lines) + "\n", **options)


def query(table, source, ignore=(), **options):
    summary = table.summary
    frame = read_query(
        as_source(source),
        summary.columns,
        summary.reading,
        options=ReadOptions(**options),
        ignore=ignore,
    )
    return frame.to_dict(as_series=False)


def refusal(call, *arguments, **options):
    with pytest.raises(LbfnnError) as caught:
        call(*arguments, **options)
    return caught.value


def workbook(hidden=(), **sheets):
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer, {"in_memory": True}) as book:
        forms = {datetime: "yyyy-mm-dd hh:mm", date: "dd/mm/yyyy", time: "hh:mm:ss"}
        styles = {kind: book.add_format({"num_format": form}) for kind, form in forms.items()}
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            sheet.hide() if name in hidden else sheet.activate()
            for r, row in enumerate(rows):
                for c, cell in enumerate(row):
                    sheet.write(r, c, cell, styles.get(type(cell)))
    return buffer.getvalue()
