"""A server of the benchmarks' own, and each way to put a query to a model."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from functools import partial
from http.client import HTTPConnection
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple
from urllib.parse import urlencode

import orjson
import polars as pl

from benchmarks.serving import KEY
from benchmarks.workloads import Query
from lbfnn import Client
from lbfnn.api.formats import JSON, TABLE_TYPES
from lbfnn.model import Model
from lbfnn.tables import write_table
from tests.support.processes import Server

Work = Callable[[], Any]


@contextmanager
def serve(**settings: object) -> Iterator[Server]:
    """`lbfnn serve` with a key, on a fresh database. It has no worker unless asked."""
    with TemporaryDirectory() as folder:
        settings = {"worker": False, "bootstrap_key": KEY, **settings}
        with Server(data_dir=Path(folder) / "data", **settings) as server:
            yield server


def publish(server: Server, model: Model, name: str = "mixture") -> str:
    return server.call("POST", f"/v1/models?name={name}", 201, content=model.to_bytes())["model"]


def post(connection: HTTPConnection, path: str, body: bytes, headers: Mapping[str, str]) -> bytes:
    """The bytes of the answer. This client adds less time of its own than httpx."""
    connection.request("POST", path, body, {"Authorization": f"Bearer {KEY}", **headers})
    response = connection.getresponse()
    content = response.read()
    assert response.status == 200, (path, response.status, content[:1000])
    return content


def inference(rows: pl.DataFrame, outputs: list[str]) -> bytes:
    """A /v2 request in JSON."""
    inputs = [
        {
            "name": column.name,
            "shape": [len(rows)],
            "datatype": "BYTES" if column.dtype == pl.String else "FP64",
            "data": column.to_list(),
        }
        for column in rows
    ]
    return orjson.dumps({"inputs": inputs, "outputs": [{"name": name} for name in outputs]})


class Interfaces(NamedTuple):
    """One model, here and on a server. A method prepares a call, or gives None if there is none."""

    model: Model
    remote: Any
    connection: HTTPConnection

    def json(self, query: Query, rows: pl.DataFrame, accept: str = JSON) -> Work:
        given = {"n": len(rows)} if query.method == "sample" else {"rows": rows.to_dicts()}
        return self._post(query, orjson.dumps(given | query.options), JSON, accept)

    def file(self, query: Query, rows: pl.DataFrame, kind: str) -> Work:
        """A file in, and the same kind out where the answer is a table."""
        media = TABLE_TYPES[kind]
        if query.method == "sample":
            return self.json(query, rows, media)
        accept = JSON if query.method == "evaluate" else media
        options = "?" + urlencode(query.options, doseq=True)
        return self._post(query, write_table(rows, kind), media, accept, options)

    def tensors(self, query: Query, rows: pl.DataFrame) -> Work | None:
        if query.method != "predict" or "include" in query.options:
            return None
        outputs = ["y", *(f"y:q{level}" for level in query.options.get("quantiles", []))]
        path = f"/v2/models/{self.remote.model.replace('@', '/versions/')}/infer"
        return partial(post, self.connection, path, inference(rows, outputs), {})

    def _post(self, query: Query, body: bytes, media: str, accept: str, options: str = "") -> Work:
        path = f"/v1/models/{self.remote.model}/{query.method}{options}"
        return partial(post, self.connection, path, body, {"Content-Type": media, "Accept": accept})


WAYS: dict[str, Callable[[Interfaces, Query, pl.DataFrame], Work | None]] = {
    "frame": lambda ways, query, rows: partial(query.ask, ways.model, rows),
    "dicts": lambda ways, query, rows: partial(query.ask, ways.model, rows.to_dicts()),
    "JSON": Interfaces.json,
    "CSV": partial(Interfaces.file, kind="csv"),
    "Parquet": partial(Interfaces.file, kind="parquet"),
    "Arrow": partial(Interfaces.file, kind="arrow"),
    "/v2 JSON": Interfaces.tensors,
    "client, frame": lambda ways, query, rows: partial(query.ask, ways.remote, rows),
    "client, dicts": lambda ways, query, rows: partial(query.ask, ways.remote, rows.to_dicts()),
}


@contextmanager
def interfaces(server: Server, model: Model) -> Iterator[Interfaces]:
    connection = HTTPConnection("127.0.0.1", server.settings["port"], timeout=300)
    with Client(server.url, key=KEY) as client, closing(connection):
        yield Interfaces(model, client.model(publish(server, model)), connection)
