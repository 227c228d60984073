"""What all schemas share."""

from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from lbfnn.errors import InvalidInput

Cell = float | bool | str | None
Row = dict[str, Cell]


class Input(BaseModel):
    """Something a user sends: unknown fields and non-finite numbers are refused."""

    model_config = ConfigDict(
        extra="forbid",
        allow_inf_nan=False,
        frozen=True,
        defer_build=True,
        use_attribute_docstrings=True,
    )


class Output(BaseModel):
    """Something the product answers. A client passes over fields that it does not know."""

    model_config = ConfigDict(frozen=True, defer_build=True, use_attribute_docstrings=True)


S = TypeVar("S", bound=BaseModel)


def validated(schema: type[S], values: Any, *, code: str = "invalid_request") -> S:
    """`values` as an instance of `schema`, or an `InvalidInput` that names the fields at fault."""
    try:
        return schema.model_validate(values)
    except ValidationError as error:
        raise InvalidInput(code, explain(error.errors())) from None


def explain(errors: Any) -> str:
    """The first few of pydantic's findings, in one line."""
    findings = [(".".join(map(str, error["loc"])), error["msg"]) for error in errors[:5]]
    return "; ".join(f"{where}: {what}" if where else what for where, what in findings) + "."
