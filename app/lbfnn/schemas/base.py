"""What all schemas share."""

import re
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from lbfnn.errors import InvalidInput, listing

Cell = float | bool | str | None
Row = dict[str, Cell]

# How pydantic names the branches of a union, in an error's place.
_BRANCH = re.compile(r"float|bool|str|Range|constrained-\w+|(?:literal|function-\w+)\[.*\]")
NAME = r"^\w[\w.-]*$"
CURSOR = r"^[0-9]{1,15}$"
LABEL = r"^[^\x00-\x1f\x7f]+$"
_RULES = {
    NAME: "It takes only letters, digits and '_', and after the first also '.' and '-'",
    CURSOR: "It must be the `next` of an earlier page",
    LABEL: "It must hold no control characters",
}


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
        errors = error.errors()
        detail = explain(errors)
        if any(found["type"] == "extra_forbidden" and len(found["loc"]) == 1 for found in errors):
            detail += f" The fields are {listing(schema.model_fields)}."
        raise InvalidInput(code, detail) from None


def explain(errors: Any) -> str:
    """The first few of pydantic's findings in one line, with a field's alternatives together."""
    findings: dict[str, list[str]] = {}
    for error in errors[:12]:
        where = ".".join(part for part in map(str, error["loc"]) if not _BRANCH.fullmatch(part))
        findings.setdefault(where, []).append(
            _RULES.get(error.get("ctx", {}).get("pattern"), error["msg"])
        )
    lines = [
        (f"{where}: " if where else "")
        + first
        + "".join(
            m.replace("Input should be", ", or") for m in rest if m.startswith("Input should be")
        )
        for where, (first, *rest) in list(findings.items())[:5]
    ]
    return "; ".join(lines) + "."
