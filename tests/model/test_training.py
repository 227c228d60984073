"""Choosing columns, holding rows out, and the two parametric networks."""

import os
import subprocess
import sys
from datetime import datetime, time, timedelta
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

from lbfnn import fit
from lbfnn.errors import InvalidInput
from lbfnn.model.folds import make_folds
from lbfnn.schemas.training import Validation
from tests.model.cases import ask, line, plane, plant, trained, two
from tests.numerics import reference

TABLES = Path(__file__).parents[3] / "shared" / "data" / "tables"
public_tables = pytest.mark.skipif(not TABLES.is_dir(), reason="the public tables are absent")


def log():
    days = [datetime(2024, 1, 1) + timedelta(days=day) for day in range(200)]
    return line().with_columns(day=pl.Series(days), id=pl.Series([f"run-{i}" for i in range(200)]))


def elliptical(table, **options):
    return fit(table, variant="elliptical", **options)


@pytest.mark.parametrize("variant", ["elliptical", "radial"])
def test_answers_follow_the_recall_rule_from_parameters(variant):
    rng = np.random.default_rng(0)
    a, b = rng.uniform(-2, 2, (2, 800))
    table = pl.DataFrame(
        {"a": 1e4 * a + 1e6, "k": 0.1, "b": b, "c": a * b, "d": np.sin(2 * a) / 1e3}
    )
    model = fit(table, variant=variant)
    found, spread = model.parameters(), np.maximum(table.to_numpy().std(axis=0), 1e-6)
    rows = np.where(rng.random((60, 5)) < 0.5, np.nan, table.head(60).to_numpy())
    answer = model.impute(pl.DataFrame(rows, found["columns"]).fill_nan(None)).rows.to_numpy()
    for row, filled in zip(rows, answer, strict=True):
        weights, means, _, _ = reference.condition(
            found["weights"], found["centers"], found["covariances"], row
        )
        gaps = np.isnan(row)
        assert (np.abs(weights @ means - filled[gaps]) < 1e-8 * spread[gaps]).all()


@pytest.mark.parametrize("criterion", ["bic", "cv"])
def test_the_size_is_chosen_from_the_data(criterion):
    rng = np.random.default_rng(0)
    points = np.array([[0, 0], [8, 0], [0, 8]])[rng.integers(3, size=900)] + rng.normal(
        size=(900, 2)
    )
    model = elliptical(pl.DataFrame(points, ["x", "y"]), params={"criterion": criterion})
    assert model.params["components"] == len(model.parameters()["weights"])
    assert model.params["components"] in ((3,) if criterion == "bic" else (3, 4, 5))


def test_equal_weights_and_regularization():
    model = elliptical(two(), params={"components": 3, "equal_weights": True})
    assert model.parameters()["weights"] == pytest.approx([1 / 3] * 3)
    found = elliptical(plane(), params={"components": 1, "regularization": 0.5}).parameters()
    scatter = np.cov(plane().to_numpy().T, bias=True)
    assert found["covariances"][0] == pytest.approx(scatter + 0.5 * np.diag(np.diag(scatter)))


def test_one_component_extrapolates_along_its_line():
    assert ask(elliptical(line(), params={"components": 1}), "y", x=1000) == pytest.approx(
        2000, rel=0.02
    )


def test_default_shrinkage_leaves_a_precise_relation_precise():
    answer = trained(plane, "elliptical").predict([{"a": 0, "b": 0}], include=["std"])
    assert answer.std[0]["y"] == pytest.approx(0.1, rel=0.15)


def test_the_model_does_not_depend_on_the_thread_count(tmp_path):
    script = (
        "import sys; from lbfnn import fit; from tests.model.cases import plane;"
        "fit(plane(30_000), variant='elliptical', params={'components': 9}).save(sys.argv[1])"
    )
    for threads in "13":
        command = [sys.executable, "-c", script, tmp_path / threads]
        root = Path(__file__).parents[2]
        subprocess.run(command, env=os.environ | {"LBFNN_THREADS": threads}, cwd=root, check=True)
    assert (tmp_path / "1").read_bytes() == (tmp_path / "3").read_bytes()


def test_text_and_dates_are_left_out_with_reasons():
    model = elliptical(log())
    assert [column.name for column in model.columns] == ["x", "y"]
    assert {c.name: c.reason.split(":")[0] for c in model.left_out} == {
        "day": "date",
        "id": "identifier",
    }
    assert model.validation == "5 blocks in order of 'day'"
    assert model.predict([{"x": 0.5, "id": "new"}]).ignored == ["id"]
    with pytest.raises(InvalidInput, match="left out 'day'"):
        model.predict([{"x": 0.5}], targets=["day"])


@pytest.mark.parametrize("options", [{"columns": ["day", "y"]}, {"targets": ["day"]}, None])
def test_dates_go_in_and_come_out_as_iso_8601(options):
    model = elliptical(log(), **options) if options else elliptical(log().drop("x"))
    assert ask(model, "y", day="2024-04-10") == pytest.approx(2, abs=0.05)
    answer = model.predict([{"y": 2}], targets=["day"], quantiles=[0.05, 0.95])
    low, high = answer.quantiles[0]["day"]
    assert "2024-03-25" < low < answer.predictions[0]["day"] < high < "2024-04-25"


def test_times_of_day_are_modelled():
    clock = pl.Series([time(8 + minute // 60, minute % 60) for minute in range(200)])
    model = elliptical(line().select("y", clock=clock))
    assert "09:35" < ask(model, "clock", y=2) < "09:45"


def test_last_rows():
    model = elliptical(line(), last_rows=50)
    assert (model.rows, model.columns[0].min) == (50, line()["x"][150])


def test_duplicates_groups_and_blocks_are_held_out_together():
    table = pl.DataFrame({"a": np.arange(300) % 60, "b": np.arange(300) % 20, "c": np.arange(300)})
    for modelled, validation, key in (
        (["a", "b"], None, "a"),
        (["a", "c"], Validation(group_by=["b"]), "b"),
    ):
        folds = make_folds(table, modelled, validation, 0).of_row
        assert table.select(key, fold=pl.Series(folds)).n_unique() == table[key].n_unique()
        assert np.bincount(folds).tolist() == [60] * 5
    blocks = make_folds(table, ["a"], Validation(order_by="c"), 0).of_row
    assert blocks.tolist() == np.repeat([4, 3, 2, 1, 0], 60).tolist()


def test_grouped_validation_exposes_what_random_folds_flatter():
    rng = np.random.default_rng(0)
    batch = np.repeat(np.arange(12), 30)
    x, y = rng.normal(size=(2, 12))[:, batch] + rng.normal(0, 0.001, (2, 360))
    table = pl.DataFrame({"batch": batch, "x": x, "y": y})
    options = {"columns": ["x", "y"], "params": {"components": 12, "regularization": 1e-6}}
    grouped = elliptical(table, validation={"group_by": ["batch"]}, **options)
    assert grouped.validation == "5 folds grouped by 'batch'"
    assert grouped.metrics["y"].r2 < 0.3 < 0.9 < elliptical(table, **options).metrics["y"].r2


@pytest.mark.parametrize(
    ("options", "code"),
    [
        ({"columns": ["x", "Y"]}, "unknown_column"),
        ({"columns": ["x"]}, "too_few_columns"),
        ({"columns": ["x", "x", "y"]}, "invalid_request"),
        ({"columns": ["x", "y", "id"]}, "unusable_column"),
        ({"columns": ["x", "y"], "targets": ["day"]}, "invalid_request"),
        ({"inputs": ["x"]}, "targets_required"),
        ({"inputs": ["x"], "targets": ["x"]}, "invalid_request"),
        ({"targets": ["x", "y"]}, "invalid_request"),
        ({"validation": {"order_by": "when"}}, "unknown_column"),
        ({"validation": {"group_by": ["same"]}, "columns": ["x", "y"]}, "invalid_validation"),
        ({"params": {"components": 0}}, "invalid_params"),
        ({"last_rows": 1}, "invalid_request"),
    ],
)
def test_requests_that_cannot_succeed(options, code):
    table = log().with_columns(same=1) if "validation" in options else log()
    with pytest.raises(InvalidInput) as raised:
        elliptical(table, **options)
    assert raised.value.code == code


def test_frames_in_give_frames_out():
    model = trained(plant, "elliptical")
    asked = pd.DataFrame({"load": [2.0, 4.0], "site": ["north", "south"]}, index=[7, 9])
    answer = model.predict(asked, targets=["heat"], include=["std"])
    assert answer.predictions.index.tolist() == answer.std.index.tolist() == [7, 9]
    assert answer.predictions["heat"].tolist() == pytest.approx([50, 40], abs=1)


def test_a_pandas_index_named_like_a_column_is_known():
    model, asked = trained(plant, "elliptical"), plant().head(3).to_pandas()
    frames = (asked, asked.set_index("load"))
    plain, indexed = (model.predict(f, targets=["heat"]).predictions["heat"] for f in frames)
    assert indexed.tolist() == plain.tolist()


def test_the_flat_table():
    answer = trained(plant, "elliptical").predict(
        plant().head(3).with_row_index("ticket"),
        targets=["heat", "site"],
        include=["std", "probabilities"],
        quantiles=[0.05],
        keep=["ticket", "heat"],
    )
    assert answer.to_frame().columns == [
        *("ticket", "heat:given", "heat", "heat:std", "heat:q0.05"),
        *("site", "site:p:north", "site:p:south", ":extrapolating"),
    ]


@public_tables
def test_one_abalone_model_predicts_sex_and_rings():
    metrics = fit(TABLES / "abalone.csv").metrics
    assert metrics["sex"].accuracy > 0.52
    assert metrics["rings"].r2 > 0.55


@public_tables
@pytest.mark.parametrize("variant", ["elliptical"])
def test_a_fifth_of_concrete_blanked_costs_at_most_a_quarter_more_error(variant):
    table = pl.read_csv(TABLES / "concrete.csv", infer_schema_length=None)
    rng, squares = np.random.default_rng(0), np.zeros(2)
    for test in np.array_split(rng.permutation(len(table)), 5):
        whole = np.delete(table.to_numpy(), test, axis=0)
        for place, values in enumerate(
            [whole, np.where(rng.random(whole.shape) < 0.2, np.nan, whole)]
        ):
            model = fit(
                pl.DataFrame(values, table.columns).fill_nan(None),
                variant=variant,
                targets=["strength"],
            )
            squares[place] += (
                model.evaluate(table[test], targets=["strength"]).metrics["strength"].rmse ** 2
            )
    assert np.sqrt(squares[1] / squares[0]) <= 1.25
