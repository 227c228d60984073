from urllib.parse import unquote

import numpy as np

from lbfnn import load
from tests.api.support import csv, fresh_name, imported, mixes, problem

ROW = {"cement": 300, "water": 180}


def answering(server, ref):
    return server.predict(ref, ROW)["model"]


def test_a_model_describes_itself(server, ref):
    model = server.call("GET", f"/v1/models/{ref}")
    assert (model["model"], model["version"], model["aliases"]) == (ref, 1, [])
    assert (model["variant"], model["params"]["components"]) == ("elliptical", 2)
    assert [column["name"] for column in model["left_out"]] == ["batch"]
    assert model["metrics"]["strength"]["r2"] > 0.9
    assert model["metrics"]["plant"]["accuracy"] > 0.9
    assert server.call("GET", "/v1/models", params={"name": model["name"]})["items"] == [model]


def test_a_retrain_never_replaces_a_promoted_model(server, local_model):
    name = fresh_name()
    first, second = (imported(server, local_model, name) for _ in range(2))
    assert answering(server, name) == second
    promoted = server.call("PUT", f"/v1/models/{name}/aliases/production", json={"version": 1})
    assert promoted["aliases"] == ["production"]
    third = imported(server, local_model, name)
    asked = [name, f"{name}@production", f"{name}@latest", second]
    assert [answering(server, ref) for ref in asked] == [first, first, third, second]
    server.call("DELETE", f"/v1/models/{name}/aliases/production", 204)
    assert answering(server, name) == third


def test_deleting_is_explicit_and_numbers_are_never_reused(server, local_model):
    name = fresh_name()
    first, second = (imported(server, local_model, name) for _ in range(2))
    server.call("PUT", f"/v1/models/{name}/aliases/stable", json={"version": 1})
    problem(server.http.delete(f"/v1/models/{name}"), 422, "version_required")
    problem(server.http.delete(f"/v1/models/{first}"), 409, "model_aliased")
    answering(server, second)
    server.call("DELETE", f"/v1/models/{second}", 204)
    problem(server.http.post(f"/v1/models/{second}/predict", json={"rows": []}), 404)
    problem(server.http.delete(f"/v1/models/{name}?all=true"), 409, "model_aliased")
    server.call("DELETE", f"/v1/models/{name}/aliases/stable", 204)
    server.call("DELETE", f"/v1/models/{name}?all=true", 204)
    assert imported(server, local_model, name) == f"{name}@3"


def test_a_repeat_does_not_report_what_was_deleted(server, local_model):
    for path, content in (("datasets", csv(mixes())), ("models", local_model.to_bytes())):
        name = fresh_name()
        request = {"content": content, "headers": {"Idempotency-Key": name}}
        stored = server.http.post(f"/v1/{path}?name={name}", **request)
        server.call("DELETE", stored.headers["Location"], 204)
        problem(server.http.post(f"/v1/{path}?name={name}", **request), 409, "deleted_since")


def test_an_export_answers_the_same_elsewhere(server, tmp_path):
    ref = server.train(csv(mixes()), f"béton-{fresh_name()}")
    export = server.http.get(f"/v1/models/{ref}/export")
    assert unquote(export.headers["lbfnn-model"]) == ref
    assert unquote(export.headers["content-disposition"]).endswith(ref.replace("@", "-") + ".lbfnn")
    (file := tmp_path / "model.lbfnn").write_bytes(export.content)
    name = f"模型-{fresh_name()}"
    stored = server.http.post("/v1/models", params={"name": name}, files={"file": export.content})
    copy = server.call("GET", stored.headers["location"])["model"]
    expected = server.predict(ref, ROW)["predictions"]
    assert server.predict(copy, ROW)["predictions"] == expected
    assert load(file).predict([ROW]).predictions == expected


def test_an_import_is_checked_and_stored_once(server, local_model):
    name, file = fresh_name(), local_model.to_bytes()
    path = f"/v1/models?name={name}"
    for broken in (b"", b"not a model", file[:-8], file[:-1] + bytes([file[-1] ^ 1])):
        problem(server.http.post(path, content=broken), 422, "invalid_model_file")
    request = {"content": file, "headers": {"Idempotency-Key": name}}
    assert {server.call("POST", path, 201, **request)["model"] for _ in range(2)} == {f"{name}@1"}


def test_dependence_held_out_and_fields(server, ref, local_model):
    dependence = server.call("GET", f"/v1/models/{ref}/dependence")
    assert dependence["columns"] == ["cement", "water", "age", "plant", "strength"]
    np.testing.assert_allclose(dependence["matrix"], local_model.dependence().matrix)
    held_out = server.call("GET", f"/v1/models/{ref}/held-out?column=strength")
    assert np.corrcoef(held_out["actual"], held_out["predicted"])[0, 1] > 0.95
    assert len(server.call("GET", f"/v1/models/{ref}/fields?x=cement&y=water")["fields"]) == 2
    problem(server.http.get(f"/v1/models/{ref}/held-out?column=Age"), 422, "unknown_column")
