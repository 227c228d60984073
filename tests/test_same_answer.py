"""Every way in gives the same answer, to the last bit."""

import asyncio
import json

import polars as pl

from lbfnn import AsyncClient, Client, load
from tests.api.support import csv, mixes
from tests.support.processes import lbfnn

ROW = {"cement": 300.5, "water": 180.0}


def test_rest_v2_the_clients_the_command_line_and_a_file_agree(sqlite_server, tmp_path):
    url, file = sqlite_server.url, tmp_path / "exported.lbfnn"
    ref = sqlite_server.train(csv(mixes()), variant="auto", params={"effort": "fast"})
    asked = {"targets": ["strength"]}

    def strength(predictions):
        return predictions[0]["strength"]

    def open_inference():
        inputs = [{"name": n, "shape": [1], "datatype": "FP64", "data": [ROW[n]]} for n in ROW]
        body = {"inputs": inputs, "outputs": [{"name": "strength"}]}
        path = f"/v2/models/{ref.replace('@', '/versions/')}/infer"
        return sqlite_server.call("POST", path, json=body)["outputs"][0]["data"][0]

    async def awaiting():
        async with AsyncClient(url, key="") as client:
            return strength((await client.predict(ref, [ROW], **asked)).predictions)

    def command(model):
        cells = [f"{name}={value}" for name, value in ROW.items()]
        done = lbfnn("predict", model, *cells, "--target", "strength", "--json", url=url)
        return strength(json.loads(done.stdout)["predictions"])

    with Client(url, key="") as client:
        model = client.model(ref)
        model.save(file)
        answers = {
            "REST": strength(sqlite_server.predict(ref, ROW, **asked)["predictions"]),
            "/v2": open_inference(),
            "client": strength(model.predict([ROW], **asked).predictions),
            "client, frame": model.predict(pl.DataFrame([ROW]), **asked).predictions.item(),
            "async client": asyncio.run(awaiting()),
            "command": command(ref),
            "command, file": command(file),
            "file": strength(load(file).predict([ROW], **asked).predictions),
        }
    assert len(set(answers.values())) == 1, answers
    assert 35 < answers["file"] < 42  # the table's own formula gives 38.6
