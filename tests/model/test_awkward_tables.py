"""Tables on which a plausible answer is easily a wrong one."""

import numpy as np
import polars as pl
import pytest

from lbfnn import Model, fit
from lbfnn.errors import InvalidInput
from tests.model.cases import ALL, JOINT, ask, line


def changed(table, column, rows, value):
    return table.with_columns(table[column].clone().scatter(rows, value))


@pytest.mark.parametrize("variant", ALL)
def test_answers_where_a_sensor_was_dead_are_flagged(variant):
    model = fit(changed(line(), "y", range(100, 200), None), variant=variant, targets=["y"])
    model = Model.from_bytes(model.to_bytes())
    assert model.predict([{"x": 0.3}, {"x": 0.6}]).extrapolating == [False, True]


def test_answers_for_a_site_without_the_sensor_are_flagged():
    table = line().with_columns(site=pl.Series(["a", "b"] * 100))
    model = fit(changed(table, "y", range(1, 200, 2), None))
    rows = [{"x": 0.5, "site": site} for site in "ab"]
    assert model.predict(rows).extrapolating == [False, True]
    assert model.predict(rows, targets=["x"]).extrapolating == [False, False]


@pytest.mark.parametrize(("column", "spike"), [("y", 9999), ("y", -500), ("x", 1e6)])
def test_a_lone_spike_is_a_gap_and_is_reported(column, spike):
    model = fit(changed(line(), column, 77, spike))
    answer = model.predict([{"x": 0.1}], quantiles=[0.05, 0.95])
    assert answer.quantiles[0]["y"] == pytest.approx([1.12, 1.28], abs=0.03)
    assert [note for note in model.notes if repr(column) in note and f"{spike:g}" in note]


@pytest.mark.parametrize("seed", range(5))
def test_a_heavy_tail_holds_no_spikes(seed):
    values = np.random.default_rng(seed).lognormal(0, 1.5, 200)
    assert fit(line().with_columns(z=values), params={"effort": "fast"}).notes == []


@pytest.mark.parametrize("targets", [None, ["y"]])
@pytest.mark.parametrize("seed", range(3))
def test_repeated_set_points_give_a_curve_and_no_staircase(seed, targets):
    x, between = np.repeat([0.0, 25, 50, 75, 100], 10), np.linspace(0, 100, 101)
    y = x + x**2 / 1000 + np.random.default_rng(seed).normal(0, 0.1, 50)
    model = fit(pl.DataFrame({"x": x, "y": y}), targets=targets)
    found = model.predict(pl.DataFrame({"x": between})).predictions["y"].to_numpy()
    assert np.abs(found - between - between**2 / 1000).max() < 0.5
    assert ask(model, "x", y=36.225) == pytest.approx(35, abs=1)


@pytest.mark.parametrize("variant", ["auto", "elliptical"])
def test_rows_without_the_target_do_it_no_harm(variant):
    rng = np.random.default_rng(0)
    x = rng.random(1000)
    table = pl.DataFrame({"x": x, "y": 2 * x + 1 + rng.normal(0, 0.05, 1000)})
    model = fit(changed(table, "y", range(20, 1000), None), variant=variant)
    assert [ask(model, "y", x=0.05), ask(model, "y", x=0.9)] == pytest.approx([1.1, 2.8], abs=0.08)


def test_a_column_with_one_value_is_left_out():
    model = fit(line().with_columns(z=pl.Series([5.0] + [None] * 199)), variant="elliptical")
    assert [(column.name, column.reason) for column in model.left_out] == [("z", "only one value")]


def test_a_column_that_spans_decades_is_right_at_both_ends():
    noise = np.random.default_rng(0).lognormal(0, 0.05, 200)
    table = line().select("x", y=10 ** (8 * (pl.col("x") - 1)) * noise)
    model = Model.from_bytes(fit(table).to_bytes())
    for x in (0.05, 0.5, 0.95):
        answer = model.predict([{"x": x}], include=["std", "density"], quantiles=[0.05, 0.95])
        truth, curve = 10 ** (8 * (x - 1)), answer.density[0]["y"]
        drawn = model.sample({"x": x}, n=20_000, seed=0).to_frame()["y"]
        assert answer.predictions[0]["y"] == pytest.approx(truth, rel=0.04)
        assert answer.quantiles[0]["y"] == pytest.approx([0.92 * truth, 1.085 * truth], rel=0.06)
        assert drawn.mean() == pytest.approx(answer.predictions[0]["y"], rel=0.003)
        assert drawn.std() == pytest.approx(answer.std[0]["y"], rel=0.05)
        assert np.trapezoid(curve["density"], curve["values"]) == pytest.approx(1, abs=0.02)
        assert ask(model, "x", y=truth) == pytest.approx(x, abs=0.005)
    errors = model.predict(table, targets=["y"]).predictions["y"] - table["y"]
    assert model.evaluate(table).metrics["y"].rmse == pytest.approx((errors**2).mean() ** 0.5)
    assert model.sample({"y": {"min": 0, "max": 1e-6}}, n=99, seed=0).to_frame()["x"].max() < 0.27
    assert model.predict([{"y": 0}, {"y": -1}]).extrapolating == [True, True]


def test_samples_hold_zeros_only_where_the_table_does():
    rng = np.random.default_rng(0)
    additive = np.where(rng.random(600) < 0.5, 0, rng.uniform(20, 100, 600))
    age = rng.choice([1, 3, 7, 28, 90, 365], 600)
    model = fit(
        pl.DataFrame({"additive": additive, "age": age, "y": additive + rng.normal(size=600)})
    )
    drawn = model.sample(n=4000, seed=0).to_frame()
    assert model.params["bounds"] == {"additive": [0, None], "age": [1, None]}
    assert (drawn["additive"] == 0).mean() == pytest.approx(0.5, abs=0.05)
    assert drawn["age"].min() == 1


def test_a_range_beyond_the_table_is_flagged():
    model = fit(line(), variant="elliptical", params={"components": 1})
    assert model.sample({"y": {"min": 3.6}}, n=20, seed=0).extrapolating
    assert not model.sample({"y": {"min": 2.5}}, n=20, seed=0).extrapolating


@pytest.mark.parametrize(("rows", "inputs"), [(10, 1), (12, 3), (20, 1), (50, 20)])
def test_intervals_from_few_rows_are_wide_enough(rows, inputs):
    def table(count, rng):
        x = rng.normal(size=(count, inputs))
        return pl.DataFrame(x).with_columns(y=x.sum(axis=1) + rng.normal(size=count))

    rngs = [np.random.default_rng(seed) for seed in range(10)]
    found = [
        fit(table(rows, rng), targets=["y"]).evaluate(table(500, rng), targets=["y"])
        for rng in rngs
    ]
    assert 0.85 <= np.mean([own.metrics["y"].coverage_90 for own in found]) <= 0.97


@pytest.mark.parametrize("variant", JOINT)
def test_rounding_noise_is_no_signal(variant):
    model = fit(line().with_columns(c=pl.Series([0.3, 0.1 + 0.2] * 100)), variant=variant)
    assert ask(model, "y", x=0.5, c=float(np.float32(0.3))) == pytest.approx(2, abs=0.1)


def test_an_empty_column_cannot_order_the_folds():
    table = line().with_columns(when=pl.lit(None, pl.Float64))
    with pytest.raises(InvalidInput, match="none can be held out"):
        fit(table, validation={"order_by": "when"}, progress=lambda *_: pytest.fail("it started"))


@pytest.mark.parametrize(
    ("params", "detail"),
    [
        ({"width": 0}, "width: Input should be greater than 0, or 'shared'."),
        ({"widht": 1}, "widht: Extra inputs are not permitted. The fields are 'seed', "),
    ],
)
def test_a_wrong_parameter_is_explained(params, detail):
    with pytest.raises(InvalidInput) as raised:
        fit(line(), variant="grnn", params=params)
    assert raised.value.detail.startswith(detail)


def test_a_totals_row_is_not_scored():
    table = line().select(pl.format("run {}", pl.int_range(200)).alias("id"), "x", "y")
    file = (table.write_csv() + f"Total,{table['x'].sum()},{table['y'].sum()}\n").encode()
    assert fit(file, variant="elliptical").evaluate(file).metrics["y"].rows == 200


def test_growth_is_not_carried_to_a_corner_without_rows():
    x = np.random.default_rng(0).dirichlet(np.ones(4), 500)[:, :3]  # never all large at once
    counts = np.random.default_rng(1).poisson(np.exp(8 * x.sum(axis=1) - 5) * (x[:, 0] > 0.1))
    model = fit(pl.DataFrame(x, list("abc")).with_columns(y=counts), targets=["y"])
    answer = model.predict([{"a": 0.7, "b": 0.7, "c": 0.7}])
    assert answer.extrapolating == [True]
    assert answer.predictions[0]["y"] < 3 * counts.max()
