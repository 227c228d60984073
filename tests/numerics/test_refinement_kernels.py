"""The kernels behind `auto`'s refinements, against plain formulas and finite differences."""

import numpy as np
import pytest
from scipy.optimize import approx_fprime, rosen, rosen_der
from scipy.special import softmax
from scipy.stats import multivariate_normal

from lbfnn.numerics.auto import gates
from lbfnn.numerics.auto.blending import simplex_weights
from lbfnn.numerics.auto.covariance import LEAST_NOISE, block_loss
from lbfnn.numerics.auto.kriging import solve
from lbfnn.numerics.auto.lbfgs import advance, new_search
from lbfnn.numerics.auto.noise import Placed
from lbfnn.numerics.elementary import by_column
from lbfnn.numerics.lanes import LANES


def covariance(shape, a, b):
    """For two numbers and a category."""
    gaps = (a[:, None] - b) ** 2
    gaps[..., 2] = gaps[..., 2] > 0
    return shape[6] / (1 + gaps @ shape[:3]) + shape[7] * np.exp(-np.sqrt(gaps @ shape[3:6]))


def noisy(shape, u):
    return covariance(shape, u, u) + (shape[8] + LEAST_NOISE) * np.eye(len(u))


def points(rng, *size):
    return np.concatenate([rng.normal(size=(*size, 2)), rng.integers(4, size=(*size, 1))], axis=-1)


def test_one_patch_is_gaussian_process_regression():
    rng = np.random.default_rng(0)
    shape, u, y, asked = (
        rng.uniform(0.2, 2, 9),
        points(rng, 70),
        rng.normal(size=(70, 2)),
        points(rng, 9),
    )
    found = solve(shape, u, 2, y, np.zeros(u.shape), 100, rng).answer(asked)
    assert found[:, :2] == pytest.approx(
        covariance(shape, asked, u) @ np.linalg.solve(noisy(shape, u), y), abs=1e-7
    )


def test_the_block_likelihood_and_its_gradient():
    rng = np.random.default_rng(1)
    logs, u, y = rng.normal(0, 0.5, 9), points(rng, LANES, 7), rng.normal(size=(LANES, 7, 2))

    def plain(logs):
        normals = [multivariate_normal(cov=noisy(np.exp(logs), block)) for block in u]
        return -sum(
            n.logpdf(own.T).sum() + 7 * np.log(2 * np.pi) for n, own in zip(normals, y, strict=True)
        )

    gradient, lanes = np.zeros(9), [np.moveaxis(a, 0, -1).copy() for a in (u, y)]
    found = block_loss(np.exp(logs), 2, *lanes, np.empty((4, 7, 7, LANES)), gradient)
    assert found == pytest.approx(plain(logs))
    assert gradient == pytest.approx(approx_fprime(logs, plain, 1e-6), abs=1e-3)


@pytest.mark.parametrize("exponential", [False, True])
def test_gated_experts_and_their_gradient(exponential):
    rng, shape = np.random.default_rng(2), gates.Shape(3, 4, 8, exponential)
    theta, x, y = (
        rng.normal(0, 0.5, gates.parameter_count(shape)),
        rng.normal(size=(200, 3)),
        rng.random(200),
    )

    def output(theta):
        mapping, centers, sharpness, v = gates.parts(theta, shape)
        shares = softmax(
            -((((x @ mapping.T)[:, None] - centers) * sharpness) ** 2).sum(2) / 2, axis=1
        )
        return (shares * (x @ (v[:-1] + v[-1]).T)).sum(axis=1)

    def plain(theta):
        f = output(theta)
        return (np.exp(f) - y * f).sum() if exponential else ((f - y) ** 2).sum() / 2

    gradient, data = np.empty(len(theta)), by_column(np.column_stack([y, np.ones(200)]))
    assert gates.loss_and_gradient(theta, shape, by_column(x), data, gradient) == pytest.approx(
        plain(theta)
    )
    assert gradient == pytest.approx(approx_fprime(theta, plain, 1e-7), abs=1e-3)
    expected = np.exp(output(theta)) if exponential else output(theta)
    assert gates.evaluate(theta[None], shape, by_column(x))[:200] == pytest.approx(expected)


def test_lbfgs_finds_the_bottom_of_a_curved_valley():
    x, search = np.full(6, 0.5), new_search(6)
    for step in range(150):
        advance(search, x, rosen(x), rosen_der(x), step == 149)
    assert x == pytest.approx(np.ones(6), abs=1e-5)


def test_a_placed_shape_has_the_wanted_mean_after_clipping():
    wanted = np.array([0.02, 0.3, 1.0, 1.9])
    placed = Placed(
        wanted, np.full(4, 0.8), (0.0, 2.0), np.array([[0.7, 0.3], [-0.3, 0.7], [0.5, 2]])
    )
    values = placed.marginals().quantiles(np.linspace(0, 1, 40_001)[1::2])
    assert placed.mean == pytest.approx(wanted, abs=1e-4)
    assert values.mean(axis=1) == pytest.approx(wanted, abs=1e-4)
    assert values.var(axis=1) == pytest.approx(placed.variance, abs=1e-4)


def test_blend_weights_follow_precision_and_are_never_negative():
    errors = np.random.default_rng(3).normal(size=(100_000, 2)) * [1, 2]
    found = simplex_weights(np.column_stack([errors, 3 * errors[:, 0]]))
    assert found == pytest.approx([0.8, 0.2, 0], abs=0.01)
