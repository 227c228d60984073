"""What one application holds. Nothing is global, so several can live in one process."""

import asyncio
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, suppress

from lbfnn.api.access import Authorize, Guard
from lbfnn.api.metrics import Meter
from lbfnn.api.pooling import Pool
from lbfnn.api.request_log import RequestLog
from lbfnn.services.runtime import Runtime
from lbfnn.settings import Settings

_SHARE_SECONDS = 1.0
_SPARE_THREADS = 4  # so that a middling query never waits for a large one to end


class Context:
    def __init__(self, settings: Settings, authorize: Authorize | None) -> None:
        if authorize:
            settings = settings.model_copy(update={"access": "open"})  # no first key is made
        self.settings = settings
        self.runtime = Runtime(settings)
        self.guard = Guard(self.runtime, authorize)
        self.meter = Meter(settings.metrics_dir)
        self.pool = Pool(self.meter)
        self.request_log = RequestLog(settings)
        self.threads = ThreadPoolExecutor(settings.max_large_requests + _SPARE_THREADS, "lbfnn")
        self.places = asyncio.Semaphore(settings.max_large_requests)
        self.turns = asyncio.Semaphore(_SPARE_THREADS)
        self.started = False

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        await asyncio.to_thread(self.runtime.start)
        self.started = True
        sharing = asyncio.create_task(self._share_metrics())
        try:
            yield
        finally:
            self.started = False
            sharing.cancel()
            await asyncio.to_thread(self.runtime.stop)
            self.request_log.flush()
            self.meter.share()

    async def _share_metrics(self) -> None:
        while self.settings.metrics_dir:
            await asyncio.sleep(_SHARE_SECONDS)
            with suppress(OSError):  # a full disk delays the counts, and loses none
                self.meter.share()
