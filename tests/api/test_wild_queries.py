"""Queries on real columns with wild values, which a fuzzer that knows only the schema misses."""

import json

import jsonschema_rs
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.api.support import ARROW, CSV

names = st.sampled_from(["batch", "cement", "water", "age", "plant", "strength"])
numbers = st.floats(0, 400) | st.floats(allow_nan=False, allow_infinity=False) | st.integers()
labels = st.sampled_from(["north", " SOUTH", "", "NA", "12", "1e999", "nan", "\0"])
known = st.fixed_dictionaries(
    {},
    optional={
        **dict.fromkeys(["cement", "water", "age", "strength"], numbers | st.none()),
        "plant": st.sampled_from(["north", "south", None]),
        "batch": st.recursive(numbers | labels | st.booleans(), st.lists, max_leaves=2),
    },
)
rows = st.lists(known | st.dictionaries(names, numbers | labels | st.booleans()), max_size=3)
extras = st.sampled_from(["std", "probabilities", "modes", "covariance", "density"])
estimates = {
    "include": st.lists(extras, max_size=3),
    "quantiles": st.lists(st.floats(0, 1, exclude_min=True, exclude_max=True), max_size=2),
}
columns = st.lists(names, max_size=3)
ranges = st.fixed_dictionaries({}, optional={"min": numbers | labels, "max": numbers})
BODIES = {
    "predict": ({"rows": rows}, {"targets": columns, "keep": columns, **estimates}),
    "impute": ({"rows": rows}, estimates),
    "anomalies": ({"rows": rows}, {"keep": columns}),
    "evaluate": ({"rows": rows}, {"targets": columns}),
    "sample": (
        {"given": st.dictionaries(names, numbers | labels | ranges, max_size=2)},
        {"n": st.integers(1, 3), "seed": st.integers(0, 9)},
    ),
}


@pytest.fixture(scope="module")
def document(server):
    return server.call("GET", "/openapi.json")


@pytest.mark.parametrize("query", BODIES)
def test_an_answer_fits_its_schema_or_is_a_refusal(server, ref, document, query):
    answers = document["paths"][f"/v1/models/{{ref}}/{query}"]["post"]["responses"]
    schema = answers["200"]["content"]["application/json"]["schema"]
    validator = jsonschema_rs.validator_for(schema | {"components": document["components"]})
    required, optional = BODIES[query]

    @settings(max_examples=100, deadline=None, derandomize=True, database=None)
    @given(st.fixed_dictionaries(required, optional=optional), st.sampled_from(["*/*", CSV, ARROW]))
    def check(body, accept):
        path = f"/v1/models/{ref}/{query}"
        response = server.http.post(path, content=json.dumps(body), headers={"Accept": accept})
        assert response.status_code in (200, 422), server.log()[-2000:]
        if response.status_code == 200 and accept == "*/*":
            validator.validate(answer := response.json())
            assert all(None not in row.values() for row in answer.get("predictions", []))

    check()
