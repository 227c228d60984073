"""The answer of a health check."""

from typing import Literal

from lbfnn.schemas.base import Output


class Health(Output):
    status: Literal["up", "starting", "ready", "degraded", "draining"]
    """`degraded` means that the database is out of reach, while loaded models still answer."""
