"""Upload a table, train once, ask for any column given any others."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from lbfnn.client import AsyncClient, Client
    from lbfnn.errors import LbfnnError
    from lbfnn.model import Model, fit, load

__all__ = ["AsyncClient", "Client", "LbfnnError", "Model", "fit", "load"]

# Exports load on first use, so that a program which only calls a server never imports numba.
_HOMES = {
    "AsyncClient": "client",
    "Client": "client",
    "LbfnnError": "errors",
    "Model": "model",
    "fit": "model",
    "load": "model",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'lbfnn' has no attribute {name!r}")
    return getattr(import_module(f"lbfnn.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
