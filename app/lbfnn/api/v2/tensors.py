"""Tensors of the Open Inference Protocol, as JSON or as bytes, to and from columns."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from lbfnn.errors import InvalidInput
from lbfnn.schemas.base import Cell, Row
from lbfnn.schemas.inference import Datatype, InputTensor

Cells = list[Cell] | np.ndarray

_FEW_ROWS = 500  # up to here, a model reads plain rows faster than a frame
_LAYOUTS = {
    "BOOL": "u1",
    **{f"UINT{8 * size}": f"<u{size}" for size in (1, 2, 4, 8)},
    **{f"INT{8 * size}": f"<i{size}" for size in (1, 2, 4, 8)},
    **{f"FP{8 * size}": f"<f{size}" for size in (2, 4, 8)},
}
_CELLS: dict[str, tuple[set[type], type[pl.DataType]]] = {
    "BOOL": ({bool, type(None)}, pl.Boolean),
    "BYTES": ({str, type(None)}, pl.String),
}
_NUMBERS = ({int, float, type(None)}, pl.Float64)


def decode(inputs: list[InputTensor], binary: memoryview) -> list[Row] | pl.DataFrame:
    """The inputs as rows. `binary` is the part of the body that follows the JSON."""
    columns: dict[str, Cells] = {}
    for tensor in inputs:
        _check_shape(tensor, rows=inputs[0].shape[0])
        if tensor.name in columns:
            raise _invalid(tensor, "is given twice. Give each column once")
        size = tensor.parameters.binary_data_size if tensor.parameters else None
        if size is None:
            columns[tensor.name] = _from_json(tensor)
        else:
            columns[tensor.name] = _from_bytes(tensor, binary, size)
            binary = binary[size:]
    if binary:
        detail = f"No input claims the last {len(binary)} bytes. Check each binary_data_size."
        raise InvalidInput("invalid_tensor", detail)
    if 0 < inputs[0].shape[0] <= _FEW_ROWS:
        lists = map(_as_list, columns.values())
        return [dict(zip(columns, row, strict=True)) for row in zip(*lists, strict=True)]
    return pl.DataFrame([_as_series(tensor, columns[tensor.name]) for tensor in inputs])


def encode(
    name: str, cells: Cells, datatype: Datatype, shape: list[int], binary: bool
) -> tuple[dict[str, Any], bytes]:
    """A column as an output tensor, and the bytes that go with it after the JSON."""
    tensor: dict[str, Any] = {"name": name, "datatype": datatype, "shape": shape}
    if not binary:
        return {**tensor, "data": cells if isinstance(cells, list) else cells.tolist()}, b""
    if datatype == "BYTES":
        texts = [str(cell).encode() for cell in cells]
        data = b"".join(len(text).to_bytes(4, "little") + text for text in texts)
    else:
        data = np.asarray(cells, _LAYOUTS[datatype]).tobytes()
    return {**tensor, "parameters": {"binary_data_size": len(data)}}, data


def _as_list(cells: Cells) -> list[Cell]:
    return cells if isinstance(cells, list) else [c if c == c else None for c in cells.tolist()]


def _as_series(tensor: InputTensor, cells: Cells) -> pl.Series:
    _, dtype = _CELLS.get(tensor.datatype, _NUMBERS)
    return pl.Series(tensor.name, cells, dtype, nan_to_null=True)


def _invalid(tensor: InputTensor, fault: str) -> InvalidInput:
    return InvalidInput("invalid_tensor", f"The input {tensor.name!r} {fault}.", column=tensor.name)


def _check_shape(tensor: InputTensor, rows: int) -> None:
    if tensor.shape[1:] not in ([], [1]):
        raise _invalid(tensor, f"has shape {tensor.shape}. Send each column as [rows] or [rows, 1]")
    if tensor.shape[0] != rows:
        raise _invalid(tensor, f"has {tensor.shape[0]} rows, but the first input has {rows}")


def _check_length(tensor: InputTensor, length: int) -> None:
    if length != tensor.shape[0]:
        raise _invalid(tensor, f"holds {length} values, but its shape is {tensor.shape}")


def _from_json(tensor: InputTensor) -> Cells:
    cells = tensor.data
    if cells is None:
        raise _invalid(tensor, "has no values. Give it data, or a binary_data_size")
    if len(tensor.shape) == 2:
        cells = [cell[0] if type(cell) is list and len(cell) == 1 else cell for cell in cells]
    _check_length(tensor, len(cells))
    kinds, _ = _CELLS.get(tensor.datatype, _NUMBERS)
    if not kinds.issuperset(map(type, cells)):
        row = next(row for row, cell in enumerate(cells) if type(cell) not in kinds)
        raise _invalid(tensor, f"holds a value that is no {tensor.datatype}, in row {row}")
    return cells


def _from_bytes(tensor: InputTensor, binary: memoryview, size: int) -> Cells:
    if tensor.data is not None:
        raise _invalid(tensor, "has both data and a binary_data_size. Give one of them")
    if size > len(binary):
        raise _invalid(tensor, f"claims {size} bytes, but only {len(binary)} are left in the body")
    if tensor.datatype == "BYTES":
        texts: list[Cell] = list(_texts(tensor, binary[:size]))
        _check_length(tensor, len(texts))
        return texts
    layout = np.dtype(_LAYOUTS[tensor.datatype])
    if size != (needed := tensor.shape[0] * layout.itemsize):
        raise _invalid(tensor, f"has {size} bytes, but its shape and datatype need {needed}")
    values = np.frombuffer(binary[:size], layout)
    if tensor.datatype == "BOOL":
        return values != 0
    numbers = values.astype(np.float64)
    if np.count_nonzero(np.isinf(numbers)):
        row = int(np.isinf(numbers).argmax())
        raise _invalid(tensor, f"is infinite in row {row}. Send NaN for an unknown value")
    return numbers


def _texts(tensor: InputTensor, data: memoryview) -> Iterator[str | None]:
    """Each text comes after its length in four bytes. An empty one is unknown."""
    end = 0
    for _ in range(tensor.shape[0] + 1):
        if end == len(data):
            return
        start = end + 4
        end = start + int.from_bytes(data[end:start], "little")
        if end > len(data):
            raise _invalid(tensor, "ends in the middle of a value. Check its binary_data_size")
        try:
            yield str(data[start:end], "utf-8") or None
        except UnicodeDecodeError:
            raise _invalid(tensor, "holds text that is not UTF-8") from None
