"""The examples in the OpenAPI document, by operation id: a request's body, and its answer."""

from typing import Any

_TIME = "2026-03-02T09:30:00Z"
_ID = "5f0c2a7e9b1d4c3a8e6f7a2b4d9c1e03"
_COLUMNS = [
    {"name": "cement", "type": "number", "missing": 0, "min": 102, "max": 540, "mean": 281.2},
    {"name": "plant", "type": "category", "missing": 3, "categories": ["north", "south"]},
]
_METRICS = {
    "strength": {"inputs": ["cement"], "rows": 2, "rmse": 5.1, "r2": 0.91, "coverage_90": 1.0}
}
_DATASET = {
    "id": _ID,
    "name": "mixes",
    "rows": 1030,
    "columns": _COLUMNS,
    "reading": {"format": "csv", "separator": ";", "decimal": ",", "header_line": 1},
    "overrides": {},
    "created_at": _TIME,
}
_JOB = {
    "id": _ID,
    "dataset": _ID,
    "name": "mixes",
    "training": {"variant": "auto"},
    "status": "succeeded",
    "progress": 1.0,
    "stage": "done",
    "model": "mixes@1",
    "error": None,
    "created_at": _TIME,
    "started_at": _TIME,
    "finished_at": _TIME,
}
_INFERENCE = {
    "inputs": [{"name": "cement", "datatype": "FP64", "shape": [2], "data": [300, 450]}],
    "outputs": [{"name": "strength"}],
}

REQUESTS: dict[str, Any] = {
    "create_job": {"dataset": _ID, "name": "mixes", "targets": ["strength"]},
    "reread_dataset": {"type": ["age:category"]},
    "set_alias": {"version": 1},
    "create_key": {"name": "website", "scope": "predict"},
    "predict": {
        "rows": [{"cement": 300, "water": 180}, {"water": 160, "age": 28}],
        "targets": ["strength"],
        "include": ["std"],
    },
    "impute": {"rows": [{"cement": 300, "water": 180, "age": 28, "strength": None}]},
    "sample": {"given": {"age": 28, "strength": {"min": 40}}, "n": 1, "seed": 0},
    "anomalies": {"rows": [{"cement": 150, "water": 220, "age": 7, "strength": 80}]},
    "evaluate": {
        "rows": [{"cement": 300, "strength": 38}, {"cement": 450, "strength": 55}],
        "targets": ["strength"],
    },
    "v2_infer": _INFERENCE,
    "v2_infer_version": _INFERENCE,
}

ANSWERS: dict[str, Any] = {
    "create_dataset": _DATASET,
    "get_dataset": _DATASET,
    "list_rows": {"items": [{"cement": 300, "plant": "north"}], "next": "1", "total": 1030},
    "get_job": _JOB,
    "predict": {
        "model": "mixes@1",
        "predictions": [{"strength": 38.2}, {"strength": 44.0}],
        "extrapolating": [False, False],
        "std": [{"strength": 12.3}, {"strength": 13.9}],
    },
    "impute": {
        "model": "mixes@1",
        "rows": [{"cement": 300, "water": 180, "age": 28, "strength": 37.5}],
        "filled": [["strength"]],
        "extrapolating": [False],
    },
    "sample": {
        "model": "mixes@1",
        "rows": [{"cement": 412.7, "water": 166.1, "age": 28, "strength": 53.4}],
        "extrapolating": False,
    },
    "anomalies": {
        "model": "mixes@1",
        "log_density": [-41.7],
        "rank": [1.0],
        "suspects": [[{"column": "strength", "value": 80, "expected": 11.6}]],
    },
    "evaluate": {"model": "mixes@1", "metrics": _METRICS, "ignored": []},
    "v2_infer": {
        "model_name": "mixes",
        "model_version": "1",
        "outputs": [{"name": "strength", "datatype": "FP64", "shape": [2], "data": [37.3, 49.1]}],
    },
}
