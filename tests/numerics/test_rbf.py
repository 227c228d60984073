"""The two fixed-split networks: their equations against plain formulas, and their answers."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from lbfnn import Model, fit
from lbfnn.errors import InvalidInput
from lbfnn.numerics.elementary import by_column
from lbfnn.numerics.moody_darken import overlap_widths
from lbfnn.numerics.optimized_rbf import online_kernels, present
from lbfnn.numerics.rbf import RbfMap, error_gradients
from lbfnn.numerics.rbf_fitting import Problem
from tests.model.cases import ask, line, plane, plant, trained

both = pytest.mark.parametrize("variant", ["moody-darken", "optimized-rbf"])


def design(points, centers, widths):
    return np.exp(-((np.linalg.norm(points[:, None] - centers, axis=2) / widths) ** 2))


def problem(rows, bias=True):
    rng = np.random.default_rng(0)
    points = rng.normal(size=(rows, 3))
    y = np.sin(points[:, 0]) + 2 + rng.normal(0, 0.1, rows)
    return Problem(points, y, np.arange(rows) % 3, bias, 0, lambda: None)


def kernels(size):
    rng = np.random.default_rng(1)
    return rng.normal(size=(size, 3)), rng.uniform(0.8, 2, size), rng.normal(size=size)


@pytest.mark.parametrize("rows", [1, 32, 45, 300])
def test_the_gradients_of_eq_13_match_finite_differences(rows):
    own, (centers, widths, weights) = problem(rows), kernels(4)

    def error(flat):
        heights = design(own.points, flat[:12].reshape(4, 3), flat[12:16])
        return ((own.y - heights @ flat[16:20] - flat[20]) ** 2).sum() / 2

    flat = np.concatenate([centers.ravel(), widths, weights, [0.3]])
    steps = [(error(flat + step) - error(flat - step)) / 2e-6 for step in 1e-6 * np.eye(21)]
    columns = by_column(np.column_stack([own.points, own.y]))
    found = error_gradients(columns, (0, rows), centers, widths, weights, 0.3)
    assert found == pytest.approx([error(flat), *steps], rel=1e-6, abs=1e-6)
    expected = design(own.points, centers, widths) @ weights + 0.3
    assert RbfMap(centers, widths, weights, 0.3).at(own.points) == pytest.approx(
        expected, abs=1e-12
    )


@pytest.mark.parametrize("bias", [True, False])
@pytest.mark.parametrize("ridge", [0, 0.5])
def test_weights_are_ridge_least_squares(ridge, bias):
    own, (centers, widths, _) = problem(2500, bias), kernels(6)
    matrix = np.column_stack([design(own.points, centers, widths), np.full(2500, bias)])
    penalty = np.sqrt(ridge) * np.eye(6, 7)
    expected = np.linalg.lstsq(np.vstack([matrix, penalty]), np.append(own.y, np.zeros(6)))[0]
    found = own.weighted(centers, widths, ridge)
    assert [*found.weights, found.bias] == pytest.approx(expected, abs=1e-9)


def test_coinciding_kernels_share_their_weight():
    own, (centers, widths, _) = problem(200), kernels(3)
    twice = own.weighted(np.tile(centers, (2, 1)), np.tile(widths, 2), 0)
    assert twice.weights == pytest.approx(np.tile(own.weighted(centers, widths, 0).weights / 2, 2))


def test_the_cross_validated_error_is_that_of_refitting():
    own, (centers, widths, _) = problem(200), kernels(6)
    misses = []
    for held in (own.folds == fold for fold in range(3)):
        found = own.part(~held).weighted(centers, widths, 0.1)
        misses += list(found.at(own.points[held]) - own.y[held])
    assert own.best_ridge(centers, widths, 0.1) == pytest.approx((np.mean(np.square(misses)), 0.1))


@pytest.mark.parametrize("overlap", [1e-6, 0.3, 2, 1000])
@pytest.mark.parametrize("size", [2, 7, 40])
def test_widths_minimise_eq_8(size, overlap):
    centers = kernels(size)[0] ** 3  # uneven, so that a sum may have several tops
    grid = np.geomspace(1e-3, 1e3, 3000)
    for center, width in zip(centers, overlap_widths(centers, overlap), strict=True):
        u = (np.linalg.norm(centers - center, axis=1) / np.append(grid, width)[:, None]) ** 2
        *sums, found = (u * np.exp(-u)).sum(axis=1)
        assert abs(found - overlap) <= np.abs(np.array(sums) - overlap).min() + 1e-9
        assert (np.array(sums)[grid < width * 0.999] < overlap).all()


def test_the_online_rule_is_eqs_7_and_9():
    points, rng = problem(100).points, np.random.default_rng(0)
    shown, rates = np.append(np.arange(5), rng.integers(100, size=400)), np.linspace(0.4, 0.01, 405)
    centers, widths, columns = points[:5].copy(), np.zeros(5), by_column(points[:5])
    for x, rate in zip(points[shown], rates, strict=True):
        a = np.linalg.norm(centers - x, axis=1).argmin()
        widths[a] = (1 - rate) * widths[a] + rate * 2 * np.linalg.norm(x - centers[a])
        centers[a] += rate * (x - centers[a])
    assert present(points, shown, rates, columns, 5) == pytest.approx(widths)
    assert columns[:, :5] == pytest.approx(centers.T)


def test_a_centre_that_never_wins_is_moved_into_the_data():
    points = problem(100).points
    columns = by_column(np.vstack([points[:2], np.full(3, 1e3)]))
    widths = present(points, np.arange(1000) % 100, np.full(1000, 0.05), columns, 3)
    assert np.abs(columns[:, 2]).max() < 3
    assert widths.min() > 1


def test_online_centres_spread_evenly_over_uniform_inputs():
    points = np.random.default_rng(0).random((2000, 1))
    centers, widths = online_kernels(replace(problem(2000), points=points), 5)
    assert np.sort(centers[:, 0]) == pytest.approx([0.1, 0.3, 0.5, 0.7, 0.9], abs=0.04)
    assert widths == pytest.approx(np.full(5, 0.1), abs=0.02)


@both
def test_several_targets_with_gaps(variant):
    row = pl.int_range(600)
    table = plane(600).with_columns(w=1e3 * pl.col("a").sin())
    gappy = table.with_columns(
        pl.when(row % 3 != 0).then("y"), pl.when(row % 3 != 1).then("w"), pl.when(row > 5).then("b")
    )
    model = fit(gappy, variant=variant, targets=["w", "y"])
    answer = model.predict([{"a": 1, "b": -0.5}], include=["std"], quantiles=[0.95])
    expected = {"y": pytest.approx(-0.5, abs=0.15), "w": pytest.approx(841, abs=15)}
    assert (model.rows, answer.predictions) == (600, [expected])
    for name in expected:
        assert answer.std[0][name] == pytest.approx(model.metrics[name].rmse)
        upper = answer.predictions[0][name] + 1.6448536 * answer.std[0][name]
        assert answer.quantiles[0][name] == pytest.approx([upper])


@both
def test_a_target_known_in_two_rows_and_a_constant_one(variant):
    table = line().with_columns(rare=pl.when(pl.int_range(200) < 2).then("y"), fixed=3.0)
    answer = fit(table, variant=variant, targets=["y", "rare", "fixed"]).predict([{"x": 0}])
    assert answer.predictions == [pytest.approx({"y": 1, "rare": 1, "fixed": 3}, abs=0.1)]


@both
def test_inputs_that_are_all_categories(variant):
    model = fit(plant(), variant=variant, inputs=["site", "busy"], targets=["heat"])
    for site, busy, mean in plant().group_by("site", "busy").agg(pl.col("heat").mean()).rows():
        assert ask(model, "heat", site=site, busy=busy) == pytest.approx(mean, abs=1)


@both
def test_far_answers_settle_on_the_bias(variant):
    model = trained(line, variant)
    assert ask(model, "y", x=1e12) == pytest.approx(model.parameters()["targets"]["y"]["bias"])


@both
def test_reported_parameters_give_the_same_network(variant):
    model = trained(line, variant)
    again = fit(line(), variant=variant, params=model.params, targets=["y"])
    assert None not in model.params.values()
    assert again.to_bytes() == model.to_bytes()


@both
@pytest.mark.parametrize(
    "query",
    [
        lambda model: model.predict([{"b": 1, "y": 2}], targets=["a"]),
        lambda model: model.predict([{"a": 1, "b": 1}, {"a": 1}]),
        lambda model: model.predict([{"a": 1, "b": 1}], include=["modes"]),
        lambda model: model.impute([{"a": 1, "y": 2}]),
        lambda model: model.evaluate(plane(10), targets=["a"]),
        lambda model: model.sample({"a": 1, "b": 1}),
        lambda model: model.anomalies(plane(10)),
        lambda model: model.dependence(),
    ],
)
def test_other_splits_are_refused_with_the_variants_that_can_answer(variant, query):
    with pytest.raises(InvalidInput, match="'grnn', 'radial', 'elliptical'") as raised:
        query(trained(plane, variant))
    assert raised.value.code == "unsupported_split"


@both
@pytest.mark.parametrize(("targets", "cause"), [(None, "needs `targets`"), (["site"], "category")])
def test_training_needs_numbers_as_targets(variant, targets, cause):
    with pytest.raises(InvalidInput, match=cause):
        fit(plant(), variant=variant, targets=targets)


def test_networks_that_kernels_could_not_run_are_refused():
    state = fit(plant(), variant="moody-darken", targets=["heat"]).state
    network, inputs, (own,) = state.network, state.network.inputs, state.network.maps
    changes = [{"targets": (0,)}, {"targets": ()}, {"maps": ()}, {"variances": np.zeros(1)}]
    changes += [
        {"maps": (replace(own, **change),)}
        for change in (
            {"centers": own.centers[:, 1:]},
            {"widths": own.widths[1:]},
            {"widths": 0 * own.widths},
        )
    ]
    changes += [
        {"inputs": replace(inputs, **change)}
        for change in (
            {"columns": inputs.columns + 1},
            {"columns": inputs.columns[::-1]},
            {"coordinates": inputs.coordinates[::-1]},
            {"coordinates": inputs.coordinates * [1, 9]},
            {"mixture": replace(inputs.mixture, levels=(2,))},
        )
    ]
    for change in changes:
        with pytest.raises(InvalidInput, match="not a sound"):
            Model.from_bytes(Model(replace(state, network=replace(network, **change))).to_bytes())
