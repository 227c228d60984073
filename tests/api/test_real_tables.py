"""Public tables, from a folder beside the repository. These tests skip without it."""

import numpy as np
import polars as pl
import pytest
from scipy.special import softmax
from scipy.stats import multivariate_normal

from tests.api.support import ROOT
from tests.support.processes import Server

DATA = ROOT.parent / "shared" / "data"
pytestmark = pytest.mark.skipif(not DATA.exists(), reason="the public tables are not there")

SHAPES = {
    "Advertising.csv": (200, 4),
    "AirQualityUCI.csv": (9357, 15),
    "auto-mpg.data": (398, 9),
    "Concrete_Data.xls": (1030, 9),
    "ENB2012_data.xlsx": (768, 10),
    "GLB.Ts+dSST.csv": (143, 19),
    "pvwatts_8760_rackmount.csv": (8760, 11),
    "sam-library-cec-inverters-2019-03-05.csv": (3264, 17),
    "SeoulBikeData.txt": (8760, 14),
    "winequality-red.csv": (1599, 12),
    "yacht_hydrodynamics.txt": (308, 7),
}


def recall(parameters, row, target):
    """The paper's rule: each component's regression line, weighted by its density at `row`."""
    known = [parameters["columns"].index(name) for name in row]
    wanted, x = parameters["columns"].index(target), np.array(list(row.values()))
    logs, lines = [], []
    for weight, center, covariance in zip(
        *(np.array(parameters[key]) for key in ("weights", "centers", "covariances")), strict=True
    ):
        block = covariance[np.ix_(known, known)]
        logs.append(np.log(weight) + multivariate_normal.logpdf(x, center[known], block))
        slopes = np.linalg.solve(block, covariance[known, wanted])
        lines.append(center[wanted] + slopes @ (x - center[known]))
    return softmax(logs) @ lines


def test_one_concrete_model_answers_three_questions_across_a_restart(storage, running):
    server, file = running(Server(**storage)), DATA / "tables" / "concrete.csv"
    ref = server.train(file.read_bytes(), "concrete", variant="elliptical")
    table = pl.read_csv(file, infer_schema_length=None)
    questions = [
        (table.drop("strength"), ["strength"]),
        (table.drop("cement"), ["cement"]),
        (table.select("strength", "age", "water"), ["cement", "slag"]),
    ]

    def answers():
        return [server.predict(ref, *known.to_dicts(), targets=want) for known, want in questions]

    before, parameters = answers(), server.call("GET", f"/v1/models/{ref}/parameters")
    for (known, targets), answer in zip(questions, before, strict=True):
        for target in targets:
            predicted, spread = pl.DataFrame(answer["predictions"])[target], table[target].std()
            assert (predicted - table[target]).std() < (0.5 if len(targets) == 1 else 1) * spread
            expected = [recall(parameters, row, target) for row in known[::50].to_dicts()]
            np.testing.assert_allclose(predicted[::50], expected, rtol=0, atol=1e-8 * spread)
    server.restart()
    assert answers() == before


@pytest.mark.parametrize("name", SHAPES)
def test_a_published_file_uploads_trains_and_answers_for_itself(sqlite_server, name):
    server, file = sqlite_server, (DATA / "as-published" / name).read_bytes()
    dataset = server.call("POST", "/v1/datasets", 201, files={"file": (name, file)})
    assert (dataset["rows"], len(dataset["columns"])) == SHAPES[name]
    path = f"/v1/models/{server.wait(server.submit(dataset))['model']}"
    target = server.call("GET", path)["columns"][-1]["name"]
    answer = server.call("POST", f"{path}/predict", content=file, params={"targets": target})
    assert len(answer["predictions"]) == dataset["rows"]


def test_one_abalone_model_predicts_sex_and_rings(server):
    file = (DATA / "tables" / "abalone.csv").read_bytes()
    path = f"/v1/models/{server.train(file, variant='elliptical', params={'components': 6})}"
    query = {"content": file, "params": {"targets": ["sex", "rings"]}}
    metrics = server.call("POST", f"{path}/evaluate", **query)["metrics"]
    assert metrics["sex"]["accuracy"] > 0.5
    assert metrics["rings"]["r2"] > 0.5
