import pytest

from tests.api.support import csv, mixes, problem

JSON = {"Content-Type": "application/json"}


@pytest.mark.parametrize(
    ("body", "code"),
    [
        (b'{"rows": [{"cement": 300}', "malformed_json"),
        (b'{"rows": [{"cement": "\xff"}]}', "malformed_json"),
        (b'{"rows": [{"\\ud800": 1}]}', "malformed_json"),
        (b'{"rows": [{"cement": 3\x000}]}', "malformed_json"),
        (b'{"rows": ' + b"[" * 100_000, "malformed_json"),
        (b'{"rows": [], "targets": ' + b"[" * 500 + b"]" * 500 + b"}", "invalid_request"),
        (b'{"rows": [{"cement": NaN}]}', "not_finite"),
        (b'{"rows": [{"cement": -Infinity}]}', "not_finite"),
        (b'{"rows": [{"cement": 1e999}]}', "not_finite"),
        (b'{"rows": [], "quantiles": [NaN]}', "not_finite"),
        (b'{"cement": 300}', "invalid_request"),
        (b'{"rows": "pyproject.toml"}', "invalid_request"),
        (b'{"rows": {"cement": [300]}}', "invalid_request"),
        (b'{"rows": [], "target": ["strength"]}', "invalid_request"),
        (b'{"rows": [], "targets": "strength"}', "invalid_request"),
        (b'{"rows": [], "include": [{}], "quantiles": 3}', "invalid_request"),
        (b'{"rows": [], "quantiles": [1]}', "invalid_request"),
        (b'{"rows": [300]}', "invalid_row"),
        (b'{"rows": [{"cement": [300]}]}', "unreadable_cell"),
        (b'{"rows": [{"ce\\u0000ment": 300}]}', "unknown_column"),
    ],
    ids=lambda value: str(value)[:50],
)
@pytest.mark.parametrize("headers", [JSON, {}], ids=["declared", "undeclared"])
def test_a_bad_query_body(server, ref, body, code, headers):
    problem(server.http.post(f"/v1/models/{ref}/predict", content=body, headers=headers), 422, code)


@pytest.mark.parametrize(
    ("rows", "code", "column", "named"),
    [
        ([{}, {"Cement": 1}], "unknown_column", "Cement", "Did you mean 'cement'?"),
        ([{}, {"cement": "a lot"}], "unreadable_cell", "cement", "a lot"),
        ([{"plant": "north"}, {"plant": "east"}], "unknown_category", "plant", "'north', 'south'"),
    ],
)
def test_a_bad_cell_is_located(server, ref, rows, code, column, named):
    refusal = problem(server.http.post(f"/v1/models/{ref}/predict", json={"rows": rows}), 422, code)
    assert (refusal["row"], refusal["column"]) == (1, column)
    assert named in refusal["detail"]


@pytest.mark.parametrize("query", ["predict", "predict?keep=cement", "evaluate?targets=cement"])
def test_a_bad_cell_of_a_file_is_located(server, ref, query):
    response = server.http.post(f"/v1/models/{ref}/{query}", content=b"cement,age\n1,2\nlots,3\n")
    refusal = problem(response, 422, "unreadable_cell")
    assert (refusal["line"], refusal["column"]) == (3, "cement")


@pytest.mark.parametrize(
    ("query", "request_", "named"),
    [
        ("?target=strength", {"content": csv(mixes(3))}, "'targets'"),
        ("?quantiles=nan", {"content": csv(mixes(3))}, "quantiles"),
        ("?targets=age", {"json": {"rows": [], "targets": ["age"]}}, "once"),
        ("?decimal=,", {"json": {"rows": []}}, "file"),
        ("", {"json": 3}, "rows"),
        ("", {"content": b""}, "no cells"),
    ],
)
def test_bad_query_options(server, ref, query, request_, named):
    response = server.http.post(f"/v1/models/{ref}/predict{query}", **request_)
    assert named in problem(response, 422)["detail"]


@pytest.mark.parametrize(
    ("method", "path", "body", "status", "code"),
    [
        ("GET", "/v1/nothing", None, 404, "not_found"),
        ("GET", "/docs/%00", None, 404, "not_found"),
        ("GET", "/v1/jobs/", None, 404, "not_found"),
        ("GET", "/v1/jobs/none", None, 404, "job_not_found"),
        ("GET", "/v1/jobs/none/events", None, 404, "job_not_found"),
        ("POST", "/v1/models/none/predict", b'{"rows": []}', 404, "model_not_found"),
        ("GET", "/v1/models/%ED%A0%80", None, 404, "model_not_found"),
        ("GET", "/v1/models/a@" + "9" * 5000, None, 404, "model_not_found"),
        ("POST", "/v1/jobs", b'{"dataset": "none"}', 404, "dataset_not_found"),
        ("POST", "/v1/jobs", b'{"dataset": "\\\\u0000"}', 404, "dataset_not_found"),
        ("GET", "/v1/jobs?state=queued", None, 422, "unknown_parameter"),
        ("GET", "/v1/variants?limit=1", None, 422, "unknown_parameter"),
        ("GET", "/v1/jobs?limit=0", None, 422, "invalid_request"),
        ("GET", "/v1/jobs?cursor=x", None, 422, "invalid_request"),
        ("GET", "/v1/jobs/none?wait=nan", None, 422, "invalid_request"),
        ("POST", "/v1/models", b"", 422, "invalid_request"),
        ("POST", "/v1/jobs", b"", 422, "invalid_request"),
        ("POST", "/v1/jobs", b"null", 422, "invalid_request"),
        ("POST", "/v1/jobs", b"{", 422, "malformed_json"),
        ("POST", "/v1/jobs", b'{"dataset": "\\udc00"}', 422, "malformed_json"),
        ("POST", "/v1/jobs", b'{"dataset": "a", "params": {"seed": NaN}}', 422, "not_finite"),
        ("POST", "/v1/jobs", b'{"dataset": "\\u0000"}', 422, "nul_character"),
        ("GET", "/v1/datasets/a%00", None, 422, "nul_character"),
        ("GET", "/v1/datasets?name=%00", None, 422, "nul_character"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_bad_request(server, method, path, body, status, code):
    problem(server.http.request(method, path, content=body), status, code)


def test_a_deeply_nested_parameter(server, dataset):
    nested = "[" * 900 + "]" * 900
    body = f'{{"dataset": "{dataset["id"]}", "params": {{"seed": {nested}}}}}'
    problem(server.http.post("/v1/jobs", content=body), 422)


@pytest.mark.parametrize(
    ("method", "path", "allowed"),
    [
        ("GET", "/v1/models/m/predict", "POST"),
        ("PUT", "/v1/datasets/d", "DELETE, GET, HEAD, PATCH"),
    ],
)
def test_a_wrong_method_lists_the_right_ones(server, method, path, allowed):
    response = server.http.request(method, path)
    problem(response, 405, "method_not_allowed")
    assert response.headers["allow"] == allowed
