"""Where a table can come from."""

import io
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, Union

import polars as pl

from lbfnn.errors import InvalidInput
from lbfnn.tables.output import is_pandas

if TYPE_CHECKING:
    import pandas as pd

Source: TypeAlias = Union[
    bytes, str, PathLike[str], list[dict[str, Any]], dict[str, Any], pl.DataFrame, "pd.DataFrame"
]


def load(source: Any) -> pl.DataFrame:
    if isinstance(source, str | PathLike):
        source = Path(source).read_bytes()
    try:
        if is_pandas(source):
            return pl.from_pandas(source)
        if not isinstance(source, bytes):
            return pl.DataFrame(source, infer_schema_length=None, strict=False)
        if source.startswith(b"PAR1"):
            return pl.read_parquet(io.BytesIO(source))
        if source.startswith(b"\xff\xff\xff\xff"):
            return pl.read_ipc_stream(io.BytesIO(source))
        return pl.read_csv(source, infer_schema_length=None, try_parse_dates=True)
    except pl.exceptions.PolarsError as error:
        raise InvalidInput("unreadable_file", f"The file cannot be read: {error}") from None
