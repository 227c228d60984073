"""Tables and checks that the HTTP tests share."""

import re
from pathlib import Path
from uuid import uuid4

import numpy as np
import polars as pl

ROOT = Path(__file__).parents[2]
CSV = "text/csv"
PARQUET = "application/vnd.apache.parquet"
ARROW = "application/vnd.apache.arrow.stream"
READERS = {CSV: pl.read_csv, PARQUET: pl.read_parquet, ARROW: pl.read_ipc_stream}


def mixes(rows=400, seed=0):
    """Strength rises with cement and age and falls with water. The north uses more cement."""
    rng = np.random.default_rng(seed)
    north = rng.random(rows) < 0.5
    cement = rng.normal(250 + 120 * north, 30)
    water, age = rng.normal(180, 15, rows), rng.uniform(1, 90, rows)
    strength = 0.1 * cement - 0.2 * water + 0.1 * age + 40 + rng.normal(0, 1, rows)
    return pl.DataFrame(
        {
            "batch": [f"B-{seed}-{row:05}" for row in range(rows)],
            "cement": cement.round(1),
            "water": water.round(1),
            "age": age.round(),
            "plant": np.where(north, "north", "south"),
            "strength": strength.round(2),
        }
    )


def csv(frame):
    return frame.write_csv().encode()


def fresh_name():
    return f"api-{uuid4().hex[:8]}"


def bearer(key):
    return {"Authorization": f"Bearer {key}"}


def problem(response, status, code=None):
    """The body of a response that must be this problem document."""
    assert response.status_code == status, response.text
    assert response.headers["content-type"] == "application/problem+json"
    body = response.json()
    assert body["status"] == status
    assert body["request_id"] == response.headers["x-request-id"]
    assert re.fullmatch(code or "[a-z_]+", body["code"]), body
    assert body["detail"]
    return body


def imported(server, model, name=None):
    """The ref of `model`, once it is stored on `server`."""
    request = {"params": {"name": name or fresh_name()}, "content": model.to_bytes()}
    return server.call("POST", "/v1/models", 201, **request)["model"]


def blocks(page, language):
    """The code blocks of a page under docs/."""
    text = (ROOT / "docs" / page).read_text()
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL)
