"""Stored tables."""

from datetime import datetime
from typing import Annotated

from pydantic import Field

from lbfnn.schemas.base import LABEL
from lbfnn.schemas.tables import ReadOptions, TableSummary

Label = Annotated[str, Field(min_length=1, max_length=200, pattern=LABEL)]


class Dataset(TableSummary):
    id: str
    name: str
    overrides: ReadOptions
    """The overrides that the upload was last read with."""
    created_at: datetime
