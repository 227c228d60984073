"""Access keys."""

from datetime import datetime
from typing import Literal, get_args

from lbfnn.schemas.base import Input, Output
from lbfnn.schemas.datasets import Label

Scope = Literal["predict", "train", "admin"]
SECRET_PREFIX = "lbfnn_"
SCOPES: tuple[Scope, ...] = get_args(Scope)  # each includes those before it


class KeyRequest(Input):
    name: Label = "unnamed"
    """Who or what the key is for."""
    scope: Scope = "predict"


class Key(Output):
    id: str
    name: str
    scope: Scope
    created_at: datetime
    revoked_at: datetime | None


class NewKey(Key):
    key: str | None
    """The secret. It is shown once and not stored, so a repeated request gets null."""
