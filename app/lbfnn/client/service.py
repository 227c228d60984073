"""Calls on keys, and on the server itself."""

from lbfnn.client.manners import operation
from lbfnn.client.session import Call, Calls, Session, once, path_of
from lbfnn.errors import Unavailable
from lbfnn.schemas.health import Health
from lbfnn.schemas.keys import Key, NewKey, Scope
from lbfnn.schemas.pages import Page


class ServiceCalls(Calls):
    @operation
    async def create_key(
        self, name: str = "unnamed", *, scope: Scope = "predict", idempotency_key: str | None = None
    ) -> NewKey:
        """Make a key. Only this answer holds its secret."""
        body, headers = {"name": name, "scope": scope}, once(idempotency_key)
        call = Call("POST", path_of("keys"), body=body, headers=headers, repeatable=False)
        return await self._session.get(call, NewKey)

    @operation
    async def keys(self, *, limit: int | None = None) -> list[Key]:
        return await self._session.every(path_of("keys"), Page[Key], limit)

    @operation
    async def revoke_key(self, id: str) -> Key:
        return await self._session.get(Call("DELETE", path_of("keys", id)), Key)

    @operation
    async def health(self) -> Health:
        """Succeeds as long as the server's process is up."""
        return await self._session.get(Call("GET", "/healthz"), Health)

    @operation
    async def ready(self) -> bool:
        """Whether the server takes requests just now."""
        try:
            await Session(self._session.wire, retries=0).get(Call("GET", "/readyz"), Health)
        except Unavailable:
            return False
        return True

    @operation
    async def server_metrics(self) -> str:
        """The server's metrics, in the text format of Prometheus."""
        return (await self._session.send(Call("GET", "/metrics"))).content.decode()
