"""Stored models, their names and their aliases."""

from datetime import datetime
from typing import Annotated

from pydantic import Field

from lbfnn.schemas.base import NAME, Input
from lbfnn.schemas.description import Description

Name = Annotated[str, Field(max_length=100, pattern=NAME)]


class ModelInfo(Description):
    model: str
    """The name and version, as in `mixes@1`."""
    name: str
    version: int
    aliases: list[str]
    dataset: str | None
    """The dataset that it was trained on, which may be gone. Null if it was imported."""
    job: str | None
    created_at: datetime


class AliasTarget(Input):
    version: int = Field(strict=True, ge=1, lt=2**31)
