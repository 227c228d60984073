"""One body of code, in two manners.

Every call is written once, as a coroutine. On an `Awaiting` object it is just that. On a
`Blocking` one, nothing that it awaits ever suspends, so it runs to its end with no event loop.
"""

from collections.abc import Callable, Coroutine
from functools import wraps
from inspect import signature
from typing import Any, Concatenate, Generic, ParamSpec, TypeVar, overload

P = ParamSpec("P")
T = TypeVar("T")
Pending = Coroutine[Any, Any, T]


class Blocking:
    """Its operations return their results."""


class Awaiting:
    """Its operations are awaited."""


class operation(Generic[P, T]):
    """A method that blocks or is awaited, as its object's class says."""

    def __init__(self, body: Callable[Concatenate[Any, P], Pending[T]]) -> None:
        @wraps(body)
        def blocking(owner: Any, /, *args: P.args, **kwargs: P.kwargs) -> T:
            return finished(body(owner, *args, **kwargs))

        self.body, self._blocking = body, blocking

    @overload
    def __get__(self, instance: None, owner: type) -> Callable[Concatenate[Any, P], Pending[T]]: ...
    @overload
    def __get__(self, instance: Blocking, owner: type) -> Callable[P, T]: ...
    @overload
    def __get__(self, instance: Awaiting, owner: type) -> Callable[P, Pending[T]]: ...
    def __get__(self, instance: Any, owner: type) -> Any:
        function: Any = self._blocking if issubclass(owner, Blocking) else self.body
        return function.__get__(instance, owner)


def on_model(call: Callable[Concatenate[Any, str, P], Pending[T]]) -> operation[P, T]:
    """A client's operation on a ref, as an operation of the remote model with that ref."""

    @wraps(call)
    async def body(model: Any, /, *args: P.args, **kwargs: P.kwargs) -> T:
        return await call(model.client, model.model, *args, **kwargs)

    whole = signature(call)
    without_ref = [parameter for name, parameter in whole.parameters.items() if name != "ref"]
    body.__signature__ = whole.replace(parameters=without_ref)  # type: ignore[attr-defined]
    return operation(body)


def finished(pending: Pending[T]) -> T:
    try:
        pending.send(None)
    except StopIteration as end:
        return end.value
    raise RuntimeError("a blocking call was suspended")
