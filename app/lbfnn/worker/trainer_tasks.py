"""What runs in a training process. It sees files, and never the database."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from lbfnn import model
from lbfnn.schemas.tables import TableSummary
from lbfnn.schemas.training import Training
from lbfnn.tables import Table

REPORT_SECONDS = 0.1


def warm_up() -> None:
    """Make the default variant ready. The others load, or compile, when a job asks for them."""
    x = np.linspace(0, 1, 40)
    model.fit({"x": x.tolist(), "y": np.sin(6 * x).tolist()})


def train(
    report: Callable[[float, str], None],
    training: dict[str, Any],
    summary: dict[str, Any],
    parts: list[Path],
    file: Path,
) -> dict[str, Any]:
    """Write the model to `file`, and return its description."""
    reported = 0.0

    def progress(fraction: float, stage: str) -> None:
        nonlocal reported
        if time.monotonic() - reported > REPORT_SECONDS:
            reported = time.monotonic()
            report(float(fraction), stage)

    table = Table.from_parquet([part.read_bytes() for part in parts], TableSummary(**summary))
    trained = model.train(table, Training(**training), progress)
    file.write_bytes(trained.to_bytes())
    return trained.description.model_dump(mode="json")
