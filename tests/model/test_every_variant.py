"""What must hold whichever network is behind a model."""

import pickle

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lbfnn import fit, load
from lbfnn.errors import InvalidInput
from tests.model.cases import ALL, JOINT, ask, line, plane, trained

pytestmark = pytest.mark.parametrize("variant", ALL)
quick = settings(max_examples=3, deadline=None, derandomize=True, database=None)


def fit_y(table, variant, **params):
    return fit(table, variant=variant, params=params, targets=None if variant in JOINT else ["y"])


def answers(model, table):
    found = model.predict(table, targets=["y"], include=["std"], quantiles=[0.05]).to_frame()
    return found.drop(":extrapolating").to_numpy()


def test_far_query_is_finite_and_flagged(variant):
    model = trained(line, variant)
    answer = model.predict([{"x": 1000}, {"x": 0.5}], include=["std"], quantiles=[0.05, 0.95])
    assert answer.extrapolating == [True, False]
    assert np.isfinite(answer.to_frame().to_numpy().astype(float)).all()
    if variant == "grnn":
        assert answer.predictions[0]["y"] == pytest.approx(3, abs=0.2)


@pytest.mark.parametrize("x", [1e308, -1e308, 1e160, 1e100])
def test_what_cannot_be_represented_is_refused(variant, x):
    try:
        answer = trained(line, variant).predict([{"x": x}], include=["std"], quantiles=[0.5])
    except InvalidInput as error:
        assert (error.code, error.column, error.row) == ("out_of_range", "x", 0)
    else:
        assert answer.extrapolating == [True]
        assert np.isfinite(answer.to_frame().to_numpy().astype(float)).all()


def test_units_do_not_matter(variant):
    scaled = line().select(pl.col("x") * 1e9, pl.col("y") * 1e-9)
    expected = answers(trained(line, variant), line())
    assert answers(fit_y(scaled, variant), scaled) * 1e9 == pytest.approx(expected, rel=1e-5)


@quick
@given(scale=st.floats(1e-3, 1e3), shift=st.floats(-1e3, 1e3), order=st.permutations("aby"))
def test_rescaling_shifting_and_column_order_do_not_matter(variant, scale, shift, order):
    table, auto = plane(150), variant == "auto"
    shift = shift / 1e4 if auto else shift  # `auto` treats columns that are never negative apart
    moved = table.select((pl.col(name) + shift) * scale for name in order)
    found = answers(fit_y(moved, variant), moved) / scale - [shift, 0, shift]
    gaps = found - answers(fit_y(table, variant), table)
    # `auto` draws random numbers for each column, so another order acts like another seed.
    gap = np.sqrt(np.mean(gaps**2)) if auto and order != list("aby") else np.abs(gaps).max()
    assert gap < 0.02


def test_a_row_answers_the_same_alone_and_in_a_batch(variant):
    model, table = trained(plane, variant), plane()
    together = answers(model, table)
    for row in (0, 31, 32, 1000, 1999):
        assert answers(model, table.slice(row, 1).to_dicts())[0].tolist() == together[row].tolist()


def test_collinear_columns(variant):
    model = fit_y(line().with_columns(x2=pl.col("x") * 2.5, x3=pl.col("x")), variant)
    rows = [{"x": 0.5, "x2": 1.25, "x3": 0.5}, {"x": 0.2, "x2": 2, "x3": 0.2}]
    answer = model.predict(rows)
    assert answer.predictions[0]["y"] == pytest.approx(2, abs=0.1)
    assert np.isfinite(answer.predictions[1]["y"])
    assert answer.extrapolating == [False, True]


def test_constant_column(variant):
    model = fit_y(line().with_columns(c=0.1), variant)
    assert ask(model, "y", x=0.5, c=0.1) == pytest.approx(2, abs=0.1)
    assert ask(model, "y", x=0.5, c=0.2) == ask(model, "y", x=0.5, c=0.1)
    assert model.predict([{"x": 0.5, "c": 0.1}, {"x": 0.5, "c": 0.2}]).extrapolating == [
        False,
        True,
    ]
    if variant in JOINT:
        answer = model.predict([{"x": 0.5}], include=["std"], quantiles=[0.05])
        assert (answer.predictions[0]["c"], answer.std[0]["c"]) == (0.1, 0)
        assert answer.quantiles[0]["c"] == [0.1]
        assert model.metrics["c"].r2 is None


def test_duplicates(variant):
    params = {} if variant in ("grnn", "auto") else {"components": 5}
    model = fit_y(pl.DataFrame({"x": [0.0, 1.0] * 500, "y": [0.0, 10.0] * 500}), variant, **params)
    assert [ask(model, "y", x=0), ask(model, "y", x=1)] == pytest.approx([0, 10], abs=0.05)
    if variant in JOINT:
        assert np.isfinite(model.anomalies([{"x": 0, "y": 0}, {"x": 0, "y": 10}]).log_density).all()


@pytest.mark.parametrize(("rows", "columns"), [(2, 2), (3, 2), (5, 20)])
def test_defaults_adapt_to_few_rows(variant, rows, columns):
    names = ["y", *(f"x{i}" for i in range(1, columns))]
    table = pl.DataFrame(np.random.default_rng(0).normal(size=(rows, columns)), names, orient="row")
    assert np.isfinite(answers(fit_y(table, variant), table)).all()


def test_too_few_rows_are_refused_with_the_numbers(variant):
    with pytest.raises(InvalidInput, match=r"at least 2 rows.* 1"):
        fit_y(line().head(1), variant)
    if variant not in ("grnn", "auto"):
        with pytest.raises(InvalidInput, match=r"5 components .* 3 rows"):
            fit_y(line().head(3), variant, components=5)


def test_keys_in_any_order_and_a_typo(variant):
    model = fit_y(plane().select("b", "y", "a"), variant)
    tolerance = 0.3 if variant in ("radial", "grnn") else 0.05
    assert ask(model, "y", a=1, b=-0.5) == pytest.approx(-0.5, abs=tolerance)
    assert ask(model, "y", b=-0.5, a=1) == ask(model, "y", a=1, b=-0.5)
    with pytest.raises(InvalidInput, match="Did you mean 'a'"):
        ask(model, "y", A=1, b=-0.5)


def test_empty_column_is_left_out(variant):
    table = line().select("x", gap=pl.lit(None, pl.Float64), y="y")
    model = fit_y(table, variant)
    assert [(column.name, column.reason) for column in model.left_out] == [("gap", "empty")]
    assert answers(model, table).tolist() == answers(trained(line, variant), line()).tolist()
    assert model.predict([{"x": 0.5, "gap": 1}]).ignored == ["gap"]


def test_categories_as_inputs(variant):
    table = line().with_columns(kind=pl.Series(["a", "b"] * 100))
    model = fit_y(table.with_columns(pl.col("y") + 5 * (pl.col("kind") == "b")), variant)
    found = [ask(model, "y", x=0.5, kind=kind) for kind in "ab"]
    assert found == pytest.approx([2, 7], abs=0.35)
    with pytest.raises(InvalidInput, match="'a', 'b'") as raised:
        model.predict([{"x": 0.5, "kind": kind} for kind in "azb"])
    assert (raised.value.row, raised.value.column) == (1, "kind")


def test_the_same_seed_gives_the_same_file(variant):
    assert fit_y(line(), variant).to_bytes() == trained(line, variant).to_bytes()


def test_a_saved_model_answers_the_same(variant, tmp_path):
    model = trained(plane, variant)
    model.save(tmp_path / "plane.lbfnn")
    for again in (load(tmp_path / "plane.lbfnn"), pickle.loads(pickle.dumps(model))):
        assert again.description == model.description
        assert answers(again, plane()).tolist() == answers(model, plane()).tolist()


def test_progress_rises_and_can_cancel(variant):
    seen = []
    fit(line(), variant=variant, targets=["y"], progress=lambda done, stage: seen.append(done))
    assert seen == sorted(seen)
    assert (seen[0], seen[-1]) == (0, 1)
    assert len(set(seen)) > 4

    def cancel(done, stage):
        if done > 0.2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fit(line(), variant=variant, targets=["y"], progress=cancel)


def test_metrics_match_fresh_rows(variant):
    model, fresh = trained(plane, variant), plane(5000)
    own, found = model.metrics["y"], model.evaluate(fresh).metrics["y"]
    assert found.rmse == pytest.approx(own.rmse, rel=0.2)
    assert found.coverage_90 == pytest.approx(own.coverage_90, abs=0.05)
    errors = model.predict(fresh, targets=["y"]).predictions["y"] - fresh["y"]
    assert found.rmse == pytest.approx((errors**2).mean() ** 0.5)


def test_no_rows(variant):
    answer = trained(line, variant).predict([], targets=["y"], include=["std"], quantiles=[0.5])
    assert (answer.predictions, answer.std, answer.quantiles) == ([], [], [])


@pytest.mark.parametrize("params", [{"nonsense": 1}, {"seed": -1}, {"standardize": "no"}])
def test_wrong_parameters_are_named(variant, params):
    with pytest.raises(InvalidInput, match=next(iter(params))):
        fit_y(line(), variant, **params)
