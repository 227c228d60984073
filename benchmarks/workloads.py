"""The tables and the queries that several benchmarks use."""

from typing import Any, NamedTuple

import numpy as np
import polars as pl

from benchmarks.harness import clusters
from lbfnn import fit
from lbfnn.model import Model, variants

WIDE = 100
ANY_SPLIT = {variant.name: variant.any_split for variant in variants()}


def named(x: np.ndarray) -> pl.DataFrame:
    """The columns x0, x1, ... and lastly y."""
    names = [*(f"x{j}" for j in range(x.shape[1] - 1)), "y"]
    return pl.DataFrame(x, names, orient="row", nan_to_null=True)


def table(rows: int, columns: int, mixed: bool = False) -> pl.DataFrame:
    """If `mixed`, every fifth input is a category, and a tenth of the inputs' cells are gaps."""
    x = clusters(rows, columns, 8).round(4)
    if not mixed:
        return named(x)
    x[:, :-1][np.random.default_rng(1).random((rows, columns - 1)) < 0.1] = np.nan
    frame = named(x)
    quarter = pl.col(frame.columns[:-1:5]).floor().clip(-2, 1).cast(pl.Int8)
    labels = {-2: "north", -1: "south", 0: "east", 1: "west"}
    return frame.with_columns(quarter.replace_strict(labels, return_dtype=pl.String))


def trained(frame: pl.DataFrame, variant: str) -> Model:
    """With the variant's defaults. Naming y in a wide table saves minutes of refining others."""
    plain = ANY_SPLIT[variant] and frame.width < WIDE
    return fit(frame, variant=variant, targets=None if plain else ["y"])


def mixture(frame: pl.DataFrame, components: int = 32, seed: int = 0) -> Model:
    params = {"components": components, "regularization": 1e-6, "seed": seed}
    return fit(frame, variant="elliptical", params=params)


class Query(NamedTuple):
    method: str
    options: dict[str, Any]

    def suits(self, variant: str) -> bool:
        plain = self.method in ("predict", "evaluate") and "include" not in self.options
        return plain or ANY_SPLIT[variant]

    def rows(self, source: pl.DataFrame, count: int) -> pl.DataFrame:
        """`count` rows drawn from `source`, with y only where the query needs its true value."""
        drawn = source.sample(count, with_replacement=True, seed=0)
        return drawn if self.method in ("anomalies", "evaluate") else drawn.drop("y")

    def ask(self, model: Any, rows: pl.DataFrame | list[dict]) -> Any:
        """The whole answer of a local or a remote model, in the form of `rows`."""
        method = getattr(model, self.method)
        if self.method == "evaluate":
            return method(rows, **self.options)
        sampled = self.method == "sample"
        answer = method(n=len(rows), **self.options) if sampled else method(rows, **self.options)
        return answer.to_dict() if isinstance(rows, list) else answer.to_frame()


QUERIES = {
    "predict": Query("predict", {"targets": ["y"]}),
    "quantiles": Query("predict", {"targets": ["y"], "quantiles": [0.05, 0.95]}),
    "modes": Query("predict", {"targets": ["y"], "include": ["modes"]}),
    "impute": Query("impute", {}),
    "anomalies": Query("anomalies", {}),
    "evaluate": Query("evaluate", {"targets": ["y"]}),
    "sample": Query("sample", {"given": {"y": {"min": 0}}, "seed": 0}),
}
