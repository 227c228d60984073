"""The Open Inference Protocol: named inputs are the known columns, and outputs the wanted ones."""

from collections.abc import Callable
from importlib.metadata import version as package_version
from typing import Any

import orjson
import polars as pl
from fastapi import Depends
from starlette.responses import Response

from lbfnn.api.call import SMALL_BYTES, Call, effort_of
from lbfnn.api.formats import BYTES, JsonResponse
from lbfnn.api.health import readiness
from lbfnn.api.routing import Routes
from lbfnn.api.v2 import outputs, tensors
from lbfnn.errors import InvalidInput, unknown_column
from lbfnn.model import Answer, Model
from lbfnn.schemas import inference
from lbfnn.schemas.base import Row, validated
from lbfnn.schemas.inference import InferenceRequest, RequestedOutput

routes = Routes("open inference")

JSON_LENGTH = "Inference-Header-Content-Length"


def _named(name: str) -> None: ...


def _versioned(name: str, version: str) -> None: ...


def _inferring(body: InferenceRequest) -> None: ...


_MODEL_PATHS: list[tuple[str, str, Callable[..., None]]] = [
    ("/v2/models/{name}", "", _named),
    ("/v2/models/{name}/versions/{version}", "_version", _versioned),
]


def _on_model(method: str, path: str, *described: Any, **options: Any) -> Callable[[Any], Any]:
    """Register an endpoint twice: for a name alone, and for a name with a version."""

    def register(endpoint: Any) -> Any:
        for prefix, suffix, parameters in _MODEL_PATHS:
            routes.add(
                method,
                prefix + path,
                needs="predict",
                lean=True,
                operation_id=endpoint.__name__ + suffix,
                dependencies=[Depends(parameters), *map(Depends, described)],
                **options,
            )(endpoint)
        return endpoint

    return register


@routes.get("/v2", needs="predict")
def v2_get_server() -> inference.ServerMetadata:
    version = package_version("lbfnn")
    return inference.ServerMetadata(
        name="lbfnn", version=version, extensions=["binary_tensor_data"]
    )


@routes.get("/v2/health/live", needs=None)
async def v2_get_live() -> inference.ServerLive:
    return inference.ServerLive(live=True)


@routes.get("/v2/health/ready", needs=None, responses={503: {"model": inference.ServerReady}})
async def v2_get_ready(call: Call, response: Response) -> inference.ServerReady:
    ready, _ = readiness(call)
    response.status_code = 200 if ready else 503
    return inference.ServerReady(ready=ready)


@_on_model("GET", "", response_model=inference.ModelMetadata)
async def v2_get_model(call: Call) -> Response:
    """Unless the model has a fixed split, every input is optional and may be an output too."""
    model = await _model(call)
    name = model.name
    refs = {version.ref.partition("@") for version in call.runtime.catalog.versions.values()}
    metadata = inference.ModelMetadata(
        name=name,
        versions=sorted((number for other, _, number in refs if other == name), key=int),
        platform="lbfnn",
        inputs=outputs.describe_inputs(model),
        outputs=outputs.describe_outputs(model),
    )
    return JsonResponse(metadata.model_dump())


@_on_model("GET", "/ready", response_model=inference.ModelReady)
async def v2_get_model_ready(call: Call) -> Response:
    """Load the model, if it is not loaded yet."""
    model = await _model(call)
    return JsonResponse({"name": model.name, "ready": True})


@_on_model(
    "POST",
    "/infer",
    _inferring,
    response_model=inference.InferenceResponse,
    takes=[BYTES],
    gives=[BYTES],
    errors=[429],
)
async def v2_infer(call: Call) -> Response:
    """Predict the outputs from the inputs. Tensors may be JSON, or bytes that follow it."""
    model = await _model(call)
    body = await call.read(call.context.settings.max_json_bytes)
    length = _json_length(call, len(body))
    message, binary = await call.parse(body[:length]), memoryview(body)[length:]
    request, known = await call.compute(_decoded, message, binary, quick=len(body) <= SMALL_BYTES)
    wanted = request.outputs or outputs.default_outputs(model, request.inputs)
    options = outputs.options_for(model, [output.name for output in wanted])
    quick = await call.weigh(model, len(known), effort_of(options))

    def infer() -> tuple[Response, Answer]:
        answer = model.predict(known, **options)
        return _encoded(model, request, wanted, answer.to_columns()), answer

    response, answer = await call.compute(infer, quick=quick)
    call.context.meter.count_rows(model.model, *answer.counts)
    return response


async def _model(call: Call) -> Model:
    name, version = call.path_params["name"], call.path_params.get("version")
    return await call.model(f"{name}@{version}" if version else name)


def _json_length(call: Call, size: int) -> int:
    length = call.raw_headers.get(JSON_LENGTH.lower().encode(), b"%d" % size)
    if not (length.isdigit() and len(length) < 20 and int(length) <= size):
        detail = f"{JSON_LENGTH} must be the length of the JSON in the body's {size} bytes."
        raise InvalidInput("invalid_request", detail)
    return int(length)


def _decoded(message: Any, binary: memoryview) -> tuple[InferenceRequest, list[Row] | pl.DataFrame]:
    request = validated(InferenceRequest, message)
    return request, tensors.decode(request.inputs, binary)


def _encoded(
    model: Model,
    request: InferenceRequest,
    wanted: list[RequestedOutput],
    table: dict[str, tensors.Cells],
) -> Response:
    if absent := [output.name for output in wanted if output.name not in table]:
        raise unknown_column(absent[0], table)
    shape = request.inputs[0].shape
    parts = [
        tensors.encode(
            o.name, table[o.name], outputs.datatype_of(model, o.name), shape, _as_bytes(o, request)
        )
        for o in wanted
    ]
    name, _, version = model.model.partition("@")
    message = {"model_name": name, "model_version": version, "outputs": [t for t, _ in parts]}
    if request.id is not None:
        message["id"] = request.id
    if not any("parameters" in tensor for tensor, _ in parts):
        return JsonResponse(message)
    head = orjson.dumps(message)
    body = b"".join([head, *(data for _, data in parts)])
    return Response(body, headers={JSON_LENGTH: str(len(head))}, media_type=BYTES)


def _as_bytes(output: RequestedOutput, request: InferenceRequest) -> bool:
    if output.parameters and output.parameters.binary_data is not None:
        return output.parameters.binary_data
    return request.parameters is not None and request.parameters.binary_data_output
