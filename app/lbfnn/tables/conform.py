"""Cells in the types that a dataset has stored."""

from typing import Any

import polars as pl

from lbfnn.errors import InvalidInput
from lbfnn.schemas.tables import ColumnSpec, Reading
from lbfnn.tables.scale import stored_type


def conform_cells(spec: ColumnSpec, cells: dict[int, Any], reading: Reading) -> pl.Series:
    for row, cell in cells.items():
        if spec.type != "category" or not isinstance(cell, str):
            detail = f"Row {row} has {cell!r} in {spec.name!r}, which is no {spec.type}."
            raise InvalidInput("unreadable_cell", detail, column=spec.name, row=row)
    return pl.Series(spec.name, list(cells.values()), dtype=stored_type(spec))
