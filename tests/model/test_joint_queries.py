"""The queries that every network of all the columns answers."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from lbfnn import fit
from lbfnn.errors import InvalidInput, TooLarge
from tests.model.cases import JOINT, ask, line, plane, plant, trained, two

pytestmark = pytest.mark.parametrize("variant", JOINT)


def test_spread_of_two_peaks(variant):
    answer = trained(two, variant).predict(
        [{"x": 0.5}], include=["std", "modes"], quantiles=[0.05, 0.95]
    )
    tolerance = 0.6 if variant in ("radial", "grnn") else 0.25
    assert answer.std[0]["y"] == pytest.approx(3.04, abs=0.15)
    assert answer.quantiles[0]["y"] == pytest.approx([-3.64, 3.64], abs=tolerance)
    modes = answer.modes[0]["y"]
    assert sorted(mode["value"] for mode in modes) == pytest.approx([-3, 3], abs=0.25)
    assert modes[0]["weight"] >= modes[1]["weight"] > 0.35


def test_unknown_columns_are_integrated_out(variant):
    answer = trained(plane, variant).predict([{"a": 0}, {}], include=["std", "covariance"])
    assert answer.std[0]["y"] == pytest.approx(3.0, abs=0.25)
    assert answer.covariance[0]["y"]["b"] == pytest.approx(3, abs=0.5)
    assert answer.covariance[0]["y"]["y"] == pytest.approx(answer.std[0]["y"] ** 2)
    assert [list(row) for row in answer.predictions] == [["b", "y"], ["a", "b", "y"]]
    assert answer.extrapolating == [False, False]


def test_rows_may_know_different_columns(variant):
    model = trained(plant, variant)
    rows = [{"load": 2, "site": "north"}, {"heat": 20, "load": None}, {"busy": True}, {}]
    options = {"include": ["std", "probabilities", "modes", "covariance"], "quantiles": [0.5]}
    together = model.predict(rows, **options).to_dict()
    for place, row in enumerate(rows):
        alone = model.predict([row], **options).to_dict()
        for field in ("predictions", "std", "probabilities", "modes", "quantiles", "extrapolating"):
            assert alone[field] == [together[field][place]]


def test_a_frame_with_rows_but_no_columns(variant):
    model = trained(plane, variant)
    assert model.predict(pl.DataFrame(height=2)).to_dict() == model.predict([{}, {}]).to_dict()


def test_categories_are_known_or_wanted(variant):
    model = trained(plant, variant)
    answer = model.predict([{"load": 2, "heat": 50}], include=["probabilities"])
    assert answer.predictions == [{"site": "north", "busy": False}]
    assert answer.probabilities[0]["site"]["north"] > 0.9
    assert sum(answer.probabilities[0]["busy"].values()) == pytest.approx(1)
    assert set(answer.probabilities[0]["busy"]) == {"true", "false"}
    assert ask(model, "heat", load=2, site="north") == pytest.approx(50, abs=2)
    assert model.metrics["site"].accuracy > 0.95


def test_a_table_of_categories_alone(variant):
    table = pl.DataFrame({"a": ["x", "y", "z"] * 30, "b": ["p", "q", "q"] * 30})
    model = fit(table, variant=variant)
    assert [ask(model, "b", a=label) for label in "xyz"] == ["p", "q", "q"]
    assert {row["a"] for row in model.sample({"b": "q"}, n=50, seed=0).rows} >= {"y", "z"}


def test_gaps_in_training_drop_no_row(variant):
    values = plane().to_numpy()
    values[np.arange(2000), np.arange(2000) % 3] = np.nan  # no row is complete
    model = fit(pl.DataFrame(values, ["a", "b", "y"]).fill_nan(None), variant=variant)
    assert model.rows == 2000
    assert ask(model, "y", b=0.5) == pytest.approx(1.5, abs=0.35)
    assert ask(model, "b", y=3) == pytest.approx(0.9, abs=0.2)


def test_impute_fills_only_gaps(variant):
    model, rows = (
        trained(plane, variant),
        [{"a": 1, "b": None, "y": 4}, {"a": 0.1, "b": 0.2, "y": 0.3}],
    )
    answer = model.impute(rows, include=["std"])
    assert answer.rows == [{"a": 1, "b": ask(model, "b", a=1, y=4), "y": 4}, rows[1]]
    assert answer.filled == [["b"], []]
    assert [list(row) for row in answer.std] == [["b"], []]
    assert model.impute(pl.DataFrame(rows)).rows.to_dicts() == answer.rows


def test_samples_follow_their_seed_and_hold_both_peaks(variant):
    model = trained(two, variant)
    first, again, other = (model.sample({"x": 0.5}, n=100, seed=seed).rows for seed in (0, 0, 1))
    assert first == again != other
    assert {row["x"] for row in first} == {0.5}
    assert 25 < sum(row["y"] > 0 for row in first) < 75


def test_samples_agree_with_predictions(variant):
    model, known = trained(plant, variant), {"load": 2.5, "site": "south", "busy": False}
    heat = model.sample(known, n=20_000, seed=0).to_frame()["heat"]
    answer = model.predict([known], include=["std"], quantiles=[0.1, 0.9])
    std = answer.std[0]["heat"]
    assert heat.mean() == pytest.approx(answer.predictions[0]["heat"], abs=0.05 * std)
    assert [heat.quantile(0.1), heat.quantile(0.9)] == pytest.approx(
        answer.quantiles[0]["heat"], abs=0.1 * std
    )


def test_samples_meet_ranges(variant):
    model = trained(plane, variant)
    given = {"y": {"min": 5}, "a": {"min": -0.5, "max": 0}}
    drawn = model.sample(given, n=500, seed=0).to_frame()
    assert drawn["y"].min() >= 5
    assert drawn["a"].is_between(-0.5, 0).all()
    assert drawn["b"].mean() == pytest.approx(2.1, abs=0.3)
    with pytest.raises(InvalidInput, match="too unlikely"):
        model.sample({"y": {"min": 100}})
    with pytest.raises(InvalidInput, match="range"):
        model.sample({"y": {"min": 2, "max": 1}})


def test_anomalies_rank_rows_and_blame_cells(variant):
    model = trained(plant, variant)
    usual = {"load": 2, "site": "south", "heat": 20, "busy": False}
    answer = model.anomalies([usual, usual | {"heat": 200}, {"load": 2}, {}])
    assert answer.log_density[0] > answer.log_density[1]
    assert answer.rank[0] < 0.9 < answer.rank[1]
    assert answer.suspects[0] == answer.suspects[2] == []
    expected = {"column": "heat", "value": 200, "expected": pytest.approx(20, abs=2)}
    assert answer.suspects[1] == [expected]


@pytest.mark.parametrize("columns", [["a", "b", "y"], ["b", "y"], ["a"]])
def test_ranks_of_usual_rows_are_uniform(variant, columns):
    ranks = trained(plane, variant).anomalies(plane(1000).select(columns)).rank
    assert np.quantile(ranks, [0.25, 0.5, 0.9]) == pytest.approx([0.25, 0.5, 0.9], abs=0.12)


def test_dependence_is_the_share_of_variance_explained(variant):
    found = trained(plane, variant).dependence()
    assert found.columns == ["a", "b", "y"]
    expected = [[1, 0, 0.1], [0, 1, 0.9], [0.1, 0.9, 1]]
    assert np.array(found.matrix) == pytest.approx(np.array(expected), abs=0.07)


def test_usual_rows_are_seldom_extrapolation(variant):
    model, fresh = trained(plane, variant), plane(3000)
    for targets in (["y"], ["a", "b"]):
        assert np.mean(model.predict(fresh, targets=targets).extrapolating) < 0.02
    assert model.predict([{"a": 2, "b": 2, "y": -8}]).extrapolating == [True]
    if variant in ("auto", "elliptical"):  # the others never answer beyond the range
        assert model.predict([{"b": 0, "y": 5}]).extrapolating == [True]


def test_curves_and_fields_describe_the_model(variant):
    model = trained(line, variant)
    curve = model.predict([{"x": 0.5}], include=["density"]).density[0]["y"]
    assert np.trapezoid(curve["density"], curve["values"]) == pytest.approx(1, abs=0.01)
    outline = model.fields("x", "y").fields[0]
    assert np.mean(outline.y) == pytest.approx(2 * np.mean(outline.x) + 1, abs=0.2)
    held_out = model.held_out("y")
    errors = np.subtract(held_out.actual, held_out.predicted)
    assert np.sqrt(np.mean(errors**2)) == pytest.approx(model.metrics["y"].rmse)


def test_large_answers_are_refused(variant):
    model = trained(line, variant).served("line@1", max_cells=100)
    assert model.predict(line().head(100), targets=["y"]).model == "line@1"
    for query in (lambda: model.predict(line(), targets=["y"]), lambda: model.sample(n=51)):
        with pytest.raises(TooLarge):
            query()


def test_a_long_query_is_answered_like_its_parts(variant):
    model, rows = trained(plant, variant), plant().sample(13_000, with_replacement=True, seed=0)
    rows = rows.with_columns(rows["site"].clone().scatter(range(0, 13_000, 3), None)).drop("heat")
    options = {"include": ["std", "probabilities", "covariance"], "quantiles": [0.5]}
    whole, tail = (model.predict(part, **options).to_frame() for part in (rows, rows.tail(99)))
    assert_frame_equal(whole.tail(99), tail, rel_tol=1e-12)
    if variant in ("auto", "elliptical"):
        with pytest.raises(InvalidInput) as raised:
            model.predict(rows.with_columns(rows["load"].clone().scatter(12_900, 1e308)))
        assert (raised.value.row, raised.value.column) == (12_900, "load")
