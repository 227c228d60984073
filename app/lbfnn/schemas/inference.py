"""The messages of the Open Inference Protocol."""

from typing import Annotated, Any, Literal

from pydantic import ConfigDict, Field, StrictBool

from lbfnn.schemas.base import Cell, Input, Output

Datatype = Literal[
    "BOOL",
    "UINT8",
    "UINT16",
    "UINT32",
    "UINT64",
    "INT8",
    "INT16",
    "INT32",
    "INT64",
    "FP16",
    "FP32",
    "FP64",
    "BYTES",
]
Size = Annotated[int, Field(strict=True, ge=0)]


class Message(Input):
    """Fields and parameters of extensions that this server lacks are passed over."""

    model_config = ConfigDict(extra="ignore")


class TensorParameters(Message):
    """The parameters of the binary tensor extension."""

    binary_data_size: Size | None = None
    """On an input: how many bytes of the body hold it, in place of `data`."""
    binary_data: StrictBool | None = None
    """On an output: send it as bytes."""
    binary_data_output: StrictBool = False
    """On a request: send every output as bytes."""


class InputTensor(Message):
    """A known column."""

    name: str
    shape: list[Size] = Field(min_length=1, max_length=2)
    """`[rows]` or `[rows, 1]`."""
    datatype: Datatype
    data: list[Any] | None = None
    """The cells. Null is unknown."""
    parameters: TensorParameters | None = None


class RequestedOutput(Message):
    """A wanted column, or a figure of one such as `slag:std`."""

    name: str
    parameters: TensorParameters | None = None


class InferenceRequest(Message):
    id: str | None = None
    inputs: list[InputTensor] = Field(min_length=1, max_length=10_000)
    outputs: list[RequestedOutput] | None = Field(default=None, max_length=10_000)
    """By default, every column that is not an input, and `:extrapolating`."""
    parameters: TensorParameters | None = None


class TensorMetadata(Output):
    name: str
    datatype: Datatype
    shape: list[int]


class OutputTensor(TensorMetadata):
    data: list[Cell] | None = None
    parameters: dict[str, int] | None = None


class InferenceResponse(Output):
    model_name: str
    model_version: str
    id: str | None = None
    outputs: list[OutputTensor]


class ModelMetadata(Output):
    name: str
    versions: list[str]
    platform: str
    inputs: list[TensorMetadata]
    outputs: list[TensorMetadata]


class ServerMetadata(Output):
    name: str
    version: str
    extensions: list[str]


class ServerLive(Output):
    live: bool


class ServerReady(Output):
    ready: bool


class ModelReady(Output):
    name: str
    ready: bool


class InferenceError(Output):
    error: str
