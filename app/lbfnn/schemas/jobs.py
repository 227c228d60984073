"""Training jobs."""

from datetime import datetime
from typing import Literal

from lbfnn.schemas.base import Output
from lbfnn.schemas.models import Name
from lbfnn.schemas.training import Training

JobStatus = Literal["queued", "running", "succeeded", "failed", "cancelled"]
UNFINISHED = ("queued", "running")


class JobRequest(Training):
    dataset: str
    """The id of the dataset to train on."""
    name: Name | None = None
    """The model that gets a new version. By default, the dataset's name."""


class JobError(Output):
    code: str
    detail: str


class Job(Output):
    id: str
    dataset: str
    name: str
    training: Training
    status: JobStatus
    progress: float
    """From 0 to 1."""
    stage: str
    model: str | None
    """The version that it made, as in `mixes@1`."""
    error: JobError | None
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None

    @property
    def ended(self) -> bool:
        return self.status not in UNFINISHED
