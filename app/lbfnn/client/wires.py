"""The few steps that differ between blocking and awaiting."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Iterator
from typing import Any, TypeVar

import httpx

T = TypeVar("T")


class BlockingWire:
    def __init__(self, **options: Any) -> None:
        self.http = httpx.Client(**options)

    async def send(self, request: httpx.Request) -> httpx.Response:
        return self.http.send(request, stream=True)

    async def pour(self, response: httpx.Response, sink: Callable[[bytes], object]) -> None:
        try:
            for chunk in response.iter_bytes():
                sink(chunk)
        finally:
            response.close()

    def stream(self, chunks: Iterator[bytes]) -> Iterator[bytes]:
        return chunks

    async def work(self, function: Callable[..., T], *args: Any) -> T:
        return function(*args)

    async def sleep(self, seconds: float) -> None:
        time.sleep(seconds)

    async def close(self) -> None:
        self.http.close()


class AwaitingWire:
    def __init__(self, **options: Any) -> None:
        self.http = httpx.AsyncClient(**options)

    async def send(self, request: httpx.Request) -> httpx.Response:
        return await self.http.send(request, stream=True)

    async def pour(self, response: httpx.Response, sink: Callable[[bytes], object]) -> None:
        try:
            async for chunk in response.aiter_bytes():
                sink(chunk)
        finally:
            await response.aclose()

    async def stream(self, chunks: Iterator[bytes]) -> AsyncIterator[bytes]:
        while chunk := await asyncio.to_thread(next, chunks, b""):
            yield chunk

    async def work(self, function: Callable[..., T], *args: Any) -> T:
        return await asyncio.to_thread(function, *args)

    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)

    async def close(self) -> None:
        await self.http.aclose()
