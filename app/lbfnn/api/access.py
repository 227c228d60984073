"""Who may make a call: a key's holder, this machine's user, or whoever the host lets in."""

import inspect
import re
from asyncio import to_thread
from collections.abc import Awaitable, Callable
from functools import partial

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request

from lbfnn.errors import Forbidden, Unauthorized
from lbfnn.schemas.keys import SCOPES, SECRET_PREFIX, Scope
from lbfnn.services.runtime import Runtime

Authorize = Callable[[Request, Scope], Awaitable[bool] | bool]

_LOOPBACK = r"(localhost|(::ffff:)?127(\.\d{1,3}){3}|::1|\[::1\])"
_LOCAL_HOST = re.compile(rf"{_LOOPBACK}(:\d+)?".encode(), re.IGNORECASE)
_LOCAL_PEER = re.compile(_LOOPBACK)
_FORWARDED = frozenset(
    b"forwarded via x-real-ip x-forwarded-for x-forwarded-host x-forwarded-proto".split()
)


class Guard:
    def __init__(self, runtime: Runtime, authorize: Authorize | None) -> None:
        self._catalog = runtime.catalog
        self._access = runtime.settings.access
        self._origins = {origin.encode() for origin in runtime.settings.cors_origins}
        self._authorize = authorize

    async def admit(self, request: Request, needed: Scope) -> None:
        """Raise unless the request may do what the scope `needed` covers."""
        if self._authorize:
            await _ask_host(self._authorize, request, needed)
            return
        if self._access == "open":
            return
        keyless = self._access == "local" and not self._catalog.ever_had_keys
        secret, catalog = _bearer(request), self._catalog
        # One of our keys, sent to a server that has none, was made in another database.
        if keyless and not secret.startswith(SECRET_PREFIX) and not self._foreign(request):
            return
        key = secret and (catalog.peek_key(secret) or await to_thread(catalog.find_key, secret))
        if not key:
            raise self._refusal(request, keyless)
        request.scope["lbfnn.key_id"] = key.id
        if SCOPES.index(key.scope) < SCOPES.index(needed):
            detail = f"This call needs a key of scope {needed!r}, and yours has {key.scope!r}."
            raise Forbidden("insufficient_scope", detail)

    def _foreign(self, request: Request) -> str | None:
        """What shows that a request may come from another machine, or from a web page."""
        headers, peer = request.scope["lbfnn.headers"], request.scope.get("client")
        if not _FORWARDED.isdisjoint(headers):
            return "was forwarded by a proxy"
        if not (peer and _LOCAL_PEER.fullmatch(peer[0])):
            return "comes from another machine"
        if not _LOCAL_HOST.fullmatch(host := headers.get(b"host", b"")):
            return "names a foreign Host"
        origin = headers.get(b"origin")
        if origin is None or origin in self._origins or origin.partition(b"://")[2] == host:
            return None
        return "comes from a foreign Origin"

    def _refusal(self, request: Request, keyless: bool) -> Exception:
        if keyless and self._foreign(request):
            detail = (
                f"Until a key exists only local requests are served, and this one "
                f"{self._foreign(request)}. Make a key with `lbfnn keys create`, and send it."
            )
            return Forbidden("not_local", detail)
        if b"authorization" in request.scope["lbfnn.headers"]:
            detail = "The key is unknown or revoked. Send one as 'Authorization: Bearer KEY'."
            return Unauthorized("invalid_key", detail)
        return Unauthorized("key_required", "Send a key as 'Authorization: Bearer KEY'.")


def _bearer(request: Request) -> str:
    header = request.scope["lbfnn.headers"].get(b"authorization", b"").decode("latin-1")
    return header[7:].strip() if header[:7].lower() == "bearer " else ""


async def _ask_host(authorize: Authorize, request: Request, needed: Scope) -> None:
    blocks = not inspect.iscoroutinefunction(authorize)
    ask = partial(authorize, request, needed)
    verdict = await run_in_threadpool(ask) if blocks else ask()
    if inspect.isawaitable(verdict):
        verdict = await verdict
    if verdict is not True:
        detail = f"This call needs the scope {needed!r}, which the application did not grant you."
        raise Forbidden("forbidden", detail)
