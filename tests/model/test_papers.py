"""Both papers' examples and claims, and the formulas in docs/networks.md."""

import json
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import orjson
import polars as pl
import pytest

from lbfnn import fit
from lbfnn.numerics.mixture import Mixture
from tests.model import papers
from tests.model.cases import ask, line, plant

PAGE = (Path(__file__).parents[2] / "docs" / "networks.md").read_text()
THREE_ROWS = {"x": [0.0, 1.0, 2.0], "y": [0.0, 1.0, 4.0]}
FORMULAS = {
    "grnn": "grnn_recall",
    "radial": "mixture_recall",
    "elliptical": "mixture_recall",
    "moody-darken": "rbf_recall",
    "optimized-rbf": "rbf_recall",
}


def examples(language):
    return "\n".join(re.findall(rf"^```{language}\n(.*?)^```", PAGE, re.MULTILINE | re.DOTALL))


def assert_recomputed(model, table, rows, target):
    functions = {}
    exec(examples("python"), functions)
    network = orjson.loads(orjson.dumps(model.parameters(), option=orjson.OPT_SERIALIZE_NUMPY))
    answer = model.predict(rows, targets=[target], include=["std"])
    for row, mean, std in zip(rows, answer.predictions, answer.std, strict=True):
        expected = functions[FORMULAS[model.variant]](network, row, target)
        assert (mean[target], std[target]) == pytest.approx(
            expected, abs=1e-8 * table[target].std()
        )


@pytest.mark.parametrize(("width", "x", "expected"), [(1, 1, 1.548137), (0.001, 0.5, 0.5)])
def test_the_grnn_sums_over_all_rows(width, x, expected):
    model = fit(THREE_ROWS, variant="grnn", params={"width": width, "standardize": False})
    assert ask(model, "y", x=x) == pytest.approx(expected, abs=5e-7)


def test_radial_recall_follows_the_density_unless_the_printed_rule_is_asked_for():
    centers, widths = np.array([[0.0, 0], [0, 1]]), np.array([[1.0, 1], [4, 4]])
    mixture = Mixture(np.full(2, 0.5), centers, widths, (), np.zeros((2, 0), int), np.zeros(0))
    found = [
        own.recall(np.array([[0, np.nan]]), np.array([1])).mean.item()
        for own in (mixture, replace(mixture, normalized=False))
    ]
    assert found == pytest.approx([1 / 3, 1 / 2])


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("name", papers.CURVES)
def test_elliptical_fields_halve_the_error_of_radial_ones(name, seed):
    curve = papers.CURVES[name]
    models = papers.joint_networks(papers.noisy(curve, 400, seed))
    for x in (papers.INSIDE, papers.BEYOND):
        errors = {variant: papers.error(model, curve, x) for variant, model in models.items()}
        assert errors["elliptical"] < errors["radial"] / 2
    assert errors["elliptical"] < errors["grnn"]
    assert papers.error(models["grnn"], curve, papers.INSIDE) < 0.05


def test_the_optimised_five_kernels_have_the_lowest_test_error():
    winners = []
    for seed in range(20):
        models = papers.five_kernels(papers.noisy(papers.bumps, 200, seed), seed)
        test = papers.noisy(papers.bumps, 1000, seed + 100)
        winners.append(min(models, key=lambda name: models[name].evaluate(test).metrics["y"].rmse))
    assert winners.count("optimised") >= 18


@pytest.mark.parametrize("gaps", [False, True])
@pytest.mark.parametrize("variant", FORMULAS)
def test_parameters_recompute_the_answers(variant, gaps):
    whole = plant().with_columns(pl.col("load") * 1e3 + 5e4, fixed=7.0, air=pl.col("load").sin())
    blank = [
        pl.when(pl.int_range(600) % 11 != place).then(name)
        for place, name in enumerate(whole.columns)
    ]
    model = fit(whole.select(blank) if gaps else whole, variant=variant, targets=["heat"])
    rows = whole.drop("heat").head(20).to_dicts()
    assert_recomputed(model, whole, [*rows, rows[0] | {"load": 6e4}], "heat")
    if FORMULAS[variant] != "rbf_recall":
        assert_recomputed(model, whole, [{"heat": 40}, {"site": "north", "air": 0.2}, {}], "load")


@pytest.mark.parametrize("variant", FORMULAS)
def test_each_papers_own_network(variant):
    params = json.loads(examples("json"))[variant]
    model = fit(line(), variant=variant, params=params, targets=["y"])
    assert_recomputed(model, line(), [{"x": 0.1}, {"x": 0.5}, {"x": 1.2}], "y")
    assert ask(model, "y", x=0.5) == pytest.approx(2, abs=0.2)
    network = model.parameters()
    if variant == "grnn":
        assert network["widths"] == pytest.approx([0.05, 0.05])
        assert network["centers"] == pytest.approx(line().to_numpy())
        assert "variance_factors" not in network
    elif "weights" in network:
        assert network["weights"] == pytest.approx(np.full(6, 1 / 6))
    else:
        assert ask(model, "y", x=1e6) == pytest.approx(0, abs=1e-12)
