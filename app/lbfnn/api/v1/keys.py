"""Access keys."""

from typing import Annotated

from fastapi import Query

from lbfnn.api.call import Call
from lbfnn.api.routing import Routes
from lbfnn.api.v1.parameters import IdempotencyKey
from lbfnn.schemas.keys import Key, KeyRequest, NewKey
from lbfnn.schemas.pages import Page, Paging
from lbfnn.services import keys

routes = Routes("keys")


@routes.post("/v1/keys", needs="admin", status_code=201)
def create_key(call: Call, body: KeyRequest, key: IdempotencyKey) -> NewKey:
    """Make a key. From then on every call needs one, so make an `admin` key first."""
    return keys.create(call.runtime, body, idempotency_key=key)


@routes.get("/v1/keys", needs="admin")
def list_keys(call: Call, query: Annotated[Paging, Query()]) -> Page[Key]:
    """Every key, revoked ones too, without its secret."""
    return keys.page(call.runtime, query)


@routes.delete("/v1/keys/{id}", needs="admin")
def revoke_key(call: Call, id: str) -> Key:
    """End a key, on every server within a second."""
    return keys.revoke(call.runtime, id)
