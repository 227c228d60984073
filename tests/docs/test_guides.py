"""The guides give the results that they promise."""

import re
from pathlib import Path

import polars as pl
import pytest

from lbfnn import Client, load
from lbfnn.cli.app import EXIT_CODES, application

DOCS = Path(__file__).parents[2] / "docs"


def test_python(run_page):
    run = run_page(DOCS / "python.md")
    tests = run.names["tests"]
    assert (tests["predicted"] - tests["strength"]).std() < 3
    assert run.printed[2] == "mixes@2 mixes@2\n"
    assert run.printed[-1].startswith("unknown_column 0 ")
    assert pl.read_parquet(run.folder / "predicted.parquet").height == len(tests)


def test_every_method_of_the_client_is_documented():
    page = (DOCS / "python.md").read_text()
    assert [name for name in dir(Client) if name[0] != "_" and f"{name}(" not in page] == []


def test_the_command_line(run_page):
    run = run_page(DOCS / "cli.md")
    assert pl.read_csv(run.folder / "predicted.csv").columns[:2] == ["batch", "strength"]
    assert pl.read_parquet(run.folder / "whole.parquet").null_count().sum_horizontal().item() == 0
    assert pl.read_csv(run.folder / "candidates.csv")["strength"].min() >= 50
    assert load(run.folder / "production.lbfnn").params["effort"] == "fast"


def test_every_command_and_exit_code_is_documented():
    page = (DOCS / "cli.md").read_text()
    for group in application().registered_groups:
        if group.name != "keys":
            (row,) = re.findall(rf"^\| `lbfnn {group.name}` .*", page, re.MULTILINE)
            for command in group.typer_instance.registered_commands:
                assert f"`{command.name or command.callback.__name__}" in row
    assert all(f"\n| {code} |" in page for code in EXIT_CODES.values())


def test_scikit_learn(run_page):
    names = run_page(DOCS / "scikit-learn.md").names
    low, high = names["interval"].T
    assert names["y"].between(low, high).mean() > 0.85  # more than 0.9 of training rows may be in
    assert (high - low).mean() == pytest.approx(2 * 1.645 * names["std"].mean(), rel=0.2)
    assert ((names["spread"] > 0) == names["gappy"].isna()).all(axis=None)
    assert names["search"].best_score_ > 0.5


def test_flask_and_node(run_page):
    run = run_page(DOCS / "guides.md")
    site = run.names["app"].test_client()
    answer = site.post("/strength", json={"cement": 350, "water": 175, "age": 28}).json
    assert answer["interval"][0] < 43.8 < answer["interval"][1]  # by the demo's own formula
    assert site.post("/strength", json={"cement": "much"}).json["field"] == "cement"
    assert site.post("/strength", json="mixes.csv").status_code == 422
    cement, code = run.printed[-1].splitlines()
    assert (int(cement.split()[0]), code) == (pytest.approx(405, abs=20), "unknown_column")


def test_the_designed_mixes_are_truly_strong_and_lean(run_page):
    names = run_page(DOCS / "inverse-design.md").names
    best = names["best"]
    truth = names["true_strength"](*best["cement", "slag", "water"].to_numpy().T, 28)
    assert len(truth) == 5
    assert truth.min() > names["needed"] * 1.02
    assert best["cement"].max() < names["candidates"]["cement"].quantile(0.25)
