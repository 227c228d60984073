"""Parameters that several routes share."""

from typing import Annotated

from fastapi import Depends, Header, Path

from lbfnn.api.call import Call

Ref = Annotated[
    str,
    Path(
        description="`mixes@3`, `mixes@latest` or an alias such as `mixes@production`. "
        "A bare `mixes` means `@production` where that is set, else `@latest`.",
        examples=["mixes"],
    ),
]
_REPEAT = "Any unique text. Repeating the request with it gives the first answer again."


async def _own_key(
    call: Call,
    key: Annotated[
        str | None,
        Header(alias="Idempotency-Key", min_length=1, max_length=255, description=_REPEAT),
    ] = None,
) -> str | None:
    """Callers with different access keys never share an idempotency key."""
    return key and f"{call.scope.get('lbfnn.key_id', '')}:{key}"


IdempotencyKey = Annotated[str | None, Depends(_own_key)]
