"""The `grnn`: its kernels against plain formulas, and what its search finds."""

import numpy as np
import polars as pl
import pytest
from scipy.special import expit, softmax
from scipy.stats import norm

from lbfnn import fit
from lbfnn.errors import InvalidInput
from lbfnn.numerics import grnn, leave_one_out
from lbfnn.numerics.grnn_recall import Grnn
from lbfnn.numerics.mixture import Mixture
from lbfnn.numerics.widths import Rows
from tests.model.cases import ask, plant
from tests.numerics.reference import random_rows

THETA = np.array([-0.5, 0.2, -1.0, 0.3, -1.5])


def wave(rows, seed=0):
    """y follows `a` quickly and `b` slowly, and has nothing to do with `idle`."""
    rng = np.random.default_rng(seed)
    a, b, idle = rng.random((3, rows))
    y = np.sin(12 * a) + b + rng.normal(0, 0.1, rows)
    return pl.DataFrame({"a": a, "b": b, "idle": idle, "y": y})


def searched_rows():
    """Three numbers and two categories, with gaps and groups."""
    rng = np.random.default_rng(0)
    z = random_rows(rng, 150, 3, (2, 4), gaps=0.15)
    gaps = np.isnan(z[:, :3])
    centers, doubts = np.where(gaps, rng.normal(size=gaps.shape), z[:, :3]), gaps * 0.7
    frequencies = [np.array([0.4, 0.6]), np.array([0.1, 0.2, 0.3, 0.4])]
    return Rows(
        z, rng.integers(60, size=150), centers, doubts, np.ones(3), frequencies, lambda: None
    )


def plain_gates(rows, row, inputs):
    logits = np.where(rows.groups == rows.groups[row], -np.inf, 0)
    for j in (j for j in inputs if not np.isnan(rows.z[row, j])):
        if j < 3:
            spread = np.sqrt(np.exp(2 * THETA[j]) + rows.doubts[:, j])
            logits += norm.logpdf(rows.z[row, j], rows.centers[:, j], spread)
        else:
            usual, swap = rows.frequencies[j - 3][int(rows.z[row, j])], expit(THETA[j])
            kept = np.where(np.isnan(rows.z[:, j]), usual, rows.z[:, j] == rows.z[row, j])
            logits += np.log((1 - swap) * kept + swap * usual)
    return softmax(logits)


def test_left_out_rows_are_answered_by_eq_4():
    rows, inputs, stretches = searched_rows(), [0, 2, 3, 4], np.array([0.5, 2])
    question, kernels = rows.question(1, inputs, 70), rows.kernels(THETA)
    means = rows.run(leave_one_out.weighted_means, kernels, question, False)[0]
    normals = rows.run(leave_one_out.weighted_normals, kernels, question, stretches)
    spreads = stretches[:, None] * np.sqrt(np.exp(2 * THETA[1]) + rows.doubts[:, 1])
    for at, row in enumerate(np.flatnonzero(~np.isnan(rows.z[:, 1]))[:70]):
        gates, answer = (
            plain_gates(rows, row, inputs),
            (rows.z[row, 1], rows.centers[:, 1], spreads),
        )
        assert means[at] == pytest.approx(gates @ rows.centers[:, 1], abs=1e-12)
        assert normals[::2, at] == pytest.approx(norm.cdf(*answer) @ gates, abs=1e-12)
        assert normals[1::2, at] == pytest.approx(norm.pdf(*answer) @ gates, abs=1e-12)


@pytest.mark.parametrize("target", range(5))
def test_the_gradient_of_the_search_matches_finite_differences(target):
    rows = searched_rows()
    questions = [rows.question(target, [j for j in range(5) if j != target], 100)]
    steps = [
        (rows.loss(THETA + step, questions)[0] - rows.loss(THETA - step, questions)[0]) / 2e-6
        for step in 1e-6 * np.eye(5)
    ]
    assert rows.loss(THETA, questions)[1] == pytest.approx(steps, abs=1e-7)


@pytest.mark.parametrize("width", [1e-3, 0.05, 3])
@pytest.mark.parametrize("size", [1, 33, 512, 513, 5000])
def test_the_tree_gives_the_mixtures_answers(size, width):
    rng = np.random.default_rng(size)
    widths, no_labels = (
        np.tile(width**2 * np.array([1, 2, 0.5]), (size, 1)),
        np.zeros((size, 0), int),
    )
    parts = (np.full(size, 1 / size), rng.normal(size=(size, 3)).round(2), widths, (), no_labels)
    mixture = Mixture(*parts, np.zeros(0), widening=rng.uniform(0.5, 2, (4, 3)))
    z, wanted = random_rows(rng, 200, 3, gaps=0.4), np.array([0, 2])
    network, lacking = Grnn(mixture), np.isnan(z[:, wanted])
    found, expected = network.recall(z, wanted), mixture.recall(z, wanted)
    assert network.tree is not None
    assert found.mean[lacking] == pytest.approx(expected.mean[lacking], abs=1e-8)
    assert found.variance[lacking] == pytest.approx(expected.variance[lacking], rel=1e-7)
    assert found.log_density == pytest.approx(expected.log_density, rel=1e-9, abs=1e-9)
    assert found.distance == pytest.approx(expected.distance, rel=1e-9, abs=1e-9)


@pytest.mark.parametrize("standardize", [True, False])
def test_a_given_width_is_eq_4(standardize):
    table = wave(1500).with_columns(pl.col("b") * 3)
    model = fit(table, variant="grnn", params={"width": 0.2, "standardize": standardize})
    z, x = table.to_numpy(), np.array([0.3, 1.1])
    widths = 0.2 * (z.std(axis=0) if standardize else np.ones(4))
    gates = softmax(-(((x - z[:, :2]) / widths[:2]) ** 2).sum(axis=1) / 2)
    mean = gates @ z[:, 3]
    answer = model.predict([{"a": x[0], "b": x[1]}], targets=["y"], include=["std"])
    assert answer.predictions[0]["y"] == pytest.approx(mean, abs=1e-10)
    assert answer.std[0]["y"] ** 2 == pytest.approx(gates @ (z[:, 3] - mean) ** 2 + widths[3] ** 2)


@pytest.mark.parametrize("width", [0, -1, "own"])
def test_a_width_must_be_positive_or_shared(width):
    with pytest.raises(InvalidInput, match="width"):
        fit(wave(20), variant="grnn", params={"width": width})


@pytest.mark.parametrize("width", [1e-100, 1e100])
def test_extreme_widths_give_the_nearest_row_or_the_mean(width):
    table = plant()
    model = fit(table, variant="grnn", params={"width": width})
    expected = table["heat"][5] if width < 1 else table["heat"].mean()
    assert ask(model, "heat", load=table["load"][5] + 1e-9) == pytest.approx(expected)


def test_each_column_gets_the_width_it_needs():
    own, shared = (
        fit(wave(1000), variant="grnn", targets=["y"], params=params)
        for params in ({}, {"width": "shared"})
    )
    a, b, idle, _ = own.parameters()["widths"]
    assert 3 * a < b < idle / 2
    errors = [model.evaluate(wave(1000, 1)).metrics["y"].rmse for model in (own, shared)]
    assert errors[0] < min(0.14, 0.7 * errors[1])
    assert own.metrics["b"].r2 > 0.6


@pytest.mark.parametrize("standardize", [True, False])
def test_a_shared_width_is_reported_and_has_the_least_error(standardize):
    table, params = wave(300).select("a", pl.col("y") * 5), {"standardize": standardize}
    model = fit(table, variant="grnn", targets=["y"], params=params | {"width": "shared"})
    width, (a, y) = model.parameters()["widths"][0], table.to_numpy().T
    assert model.params["width"] == pytest.approx(width / (a.std() if standardize else 1))

    def error(width):
        logits = -(((a[:, None] - a) / width) ** 2) / 2 - 1e300 * np.eye(300)
        return np.mean((softmax(logits, axis=1) @ y - y) ** 2)

    assert error(width) < 1.01 * min(map(error, np.geomspace(1e-3, 1, 40)))


@pytest.mark.parametrize("validation", [None, {"group_by": ["a"]}])
def test_repeated_rows_do_not_collapse_the_widths(validation):
    once = wave(300).select("a", "y")
    again = once.with_columns(pl.col("y") + 1e-6) if validation else once
    found = [
        fit(table, variant="grnn", targets=["y"], validation=validation).parameters()["widths"][0]
        for table in (once, pl.concat([once, again]))
    ]
    assert found[1] == pytest.approx(found[0], rel=0.25)


def test_a_sampled_search_is_as_good(monkeypatch):
    table, fresh = wave(6000).drop("idle"), wave(1000, 1).drop("idle")
    whole = fit(table, variant="grnn", targets=["y"]).evaluate(fresh).metrics["y"].rmse
    monkeypatch.setattr(grnn, "_SEARCHED_CELLS", 0)
    sampled = fit(table, variant="grnn", targets=["y"]).evaluate(fresh).metrics["y"].rmse
    assert whole != sampled == pytest.approx(whole, rel=0.03)


@pytest.mark.parametrize("known", [["a", "b", "idle"], ["a"], ["idle"]])
def test_intervals_are_not_too_narrow_nor_twice_too_wide(known):
    model = fit(wave(1000), variant="grnn", targets=["y"])
    fresh = wave(2000, 1).select(*known, "y")
    found = model.evaluate(fresh, targets=["y"]).metrics["y"]
    std = model.predict(fresh, targets=["y"], include=["std"]).std["y"]
    assert found.coverage_90 > 0.87
    assert 0.9 < (std**2).mean() ** 0.5 / found.rmse < 2


def test_smoothing_ignores_a_label_that_says_nothing():
    rng = np.random.default_rng(0)
    labels = {name: pl.Series(rng.choice(list("pqrst"), 600)) for name in ("shift", "noise")}
    table = wave(600).select("a", "y", **labels)
    table = table.with_columns(pl.col("y") + 2 * (pl.col("shift") == "p"))
    found = fit(table, variant="grnn", targets=["y"]).parameters()["categories"]
    kept = {name: own["probabilities"].max(axis=1).mean() for name, own in found.items()}
    assert kept["shift"] > 0.9
    assert kept["noise"] < 0.4


def test_a_row_with_gaps_keeps_its_centre():
    whole, row = plant(), pl.int_range(600)
    table = whole.with_columns(
        pl.when(row % 4 != 0).then("heat"), pl.when(row % 4 != 1).then("site")
    )
    network = fit(table, variant="grnn").parameters()
    heat = network["columns"].index("heat")
    assert network["centers"][:, heat] == pytest.approx(whole["heat"].to_numpy(), abs=5)
    assert ((network["gap_variances"][:, heat] > 0) == table["heat"].is_null().to_numpy()).all()
    site = network["categories"]["site"]
    assert [site["labels"][k] for k in site["probabilities"].argmax(axis=1)] == list(whole["site"])
