"""The clients and their remote models, each in a blocking and an awaiting manner."""

from collections.abc import Mapping
from typing import Any, Self, TypeVar

import httpx

from lbfnn.client.datasets import DatasetCalls
from lbfnn.client.jobs import JobCalls
from lbfnn.client.manners import Awaiting, Blocking, on_model, operation
from lbfnn.client.models import ModelCalls
from lbfnn.client.queries import QueryCalls
from lbfnn.client.service import ServiceCalls
from lbfnn.client.session import DEFAULT_TIMEOUT, Session, http_options
from lbfnn.client.wires import AwaitingWire, BlockingWire
from lbfnn.schemas.models import ModelInfo

M = TypeVar("M")


class _Model:
    """One version on a server. The fields of `description`, such as `metrics`, are attributes."""

    def __init__(self, client: Any, description: ModelInfo) -> None:
        self.client, self.description, self.model = client, description, description.model

    predict = on_model(QueryCalls.predict)
    impute = on_model(QueryCalls.impute)
    sample = on_model(QueryCalls.sample)
    anomalies = on_model(QueryCalls.anomalies)
    evaluate = on_model(QueryCalls.evaluate)
    answer_to_file = on_model(QueryCalls.answer_to_file)
    dependence = on_model(ModelCalls.dependence)
    parameters = on_model(ModelCalls.parameters)
    held_out = on_model(ModelCalls.held_out)
    fields = on_model(ModelCalls.fields)
    save = on_model(ModelCalls.export_model)

    def __getattr__(self, name: str) -> Any:
        if name not in ModelInfo.model_fields:
            raise AttributeError(f"a model has no attribute {name!r}")
        return getattr(self.description, name)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.model!r}, variant={self.description.variant!r})"


class RemoteModel(_Model, Blocking):
    """One version on a server, with the query methods of a local model."""


class AsyncRemoteModel(_Model, Awaiting):
    """A `RemoteModel` whose methods are awaited."""


class _Client(DatasetCalls, JobCalls, ModelCalls[M], ServiceCalls):
    _wire: type[BlockingWire | AwaitingWire]

    def __init__(
        self,
        url: str | None = None,
        *,
        key: str | None = None,
        timeout: float | httpx.Timeout | None = DEFAULT_TIMEOUT,
        retries: int = 3,
        headers: Mapping[str, str] | None = None,
        transport: httpx.BaseTransport | httpx.AsyncBaseTransport | None = None,
    ) -> None:
        """`url` and `key` default to LBFNN_URL and LBFNN_KEY. No request is made yet."""
        options = http_options(url, key, headers or {})
        wire = self._wire(**options, timeout=timeout, transport=transport)
        self._session, self._versions = Session(wire, retries), {}

    @operation
    async def close(self) -> None:
        await self._session.wire.close()


class Client(_Client[RemoteModel], Blocking):
    """A connection to one server. Threads may share it."""

    _wire, _remote = BlockingWire, RemoteModel

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class AsyncClient(_Client[AsyncRemoteModel], Awaiting):
    """A `Client` for asyncio, whose methods are awaited."""

    _wire, _remote = AwaitingWire, AsyncRemoteModel

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()
