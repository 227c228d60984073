"""Stored tables."""

from datetime import datetime
from typing import Annotated

from pydantic import Field

from lbfnn.schemas.tables import ReadOptions, TableSummary

Label = Annotated[str, Field(min_length=1, max_length=200, pattern=r"^[^\x00-\x1f\x7f]+$")]


class Dataset(TableSummary):
    id: str
    name: str
    overrides: ReadOptions
    """The overrides that the upload was last read with."""
    created_at: datetime
