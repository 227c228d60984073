"""What a trained model says of itself."""

from typing import Any

from lbfnn.schemas.base import Cell, Output
from lbfnn.schemas.tables import Column
from lbfnn.schemas.training import VariantName


class LeftOut(Output):
    name: str
    reason: str


class NumberMetrics(Output):
    """Errors in the column's units; for dates and times, in seconds."""

    inputs: list[str]
    rows: int
    """How many rows were scored."""
    rmse: float | None
    r2: float | None
    """Null where the scored values are all the same."""
    coverage_90: float | None
    """The share of values that lay between the 5% and 95% quantiles."""


class CategoryMetrics(Output):
    inputs: list[str]
    rows: int
    accuracy: float | None
    log_loss: float | None


Metrics = dict[str, NumberMetrics | CategoryMetrics]


class Description(Output):
    variant: VariantName
    params: dict[str, Any]
    """The parameters, with those chosen from the data filled in."""
    rows: int
    """How many rows it was trained on."""
    columns: list[Column]
    left_out: list[LeftOut]
    notes: list[str] = []
    """What training decided about particular columns."""
    inputs: list[str] | None
    targets: list[str] | None
    validation: str
    """How rows were held out for `metrics`."""
    metrics: Metrics


class Dependence(Output):
    model: str
    columns: list[str]
    matrix: list[list[float]]
    """`matrix[i][j]` is how much column i alone says about column j, from 0 to 1."""


class HeldOut(Output):
    """A sample of the answers behind one column's `metrics`."""

    model: str
    column: str
    actual: list[Cell]
    predicted: list[Cell]


class Outline(Output):
    weight: float
    x: list[Cell]
    y: list[Cell]


class ReceptiveFields(Output):
    """The heaviest basis functions in the plane of two columns, at one standard deviation."""

    model: str
    x: str
    y: str
    fields: list[Outline]
