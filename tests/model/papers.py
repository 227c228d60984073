"""The experiments of both papers, on curves of our own. The tests and the figures share them."""

import numpy as np
import polars as pl

from lbfnn import fit

CURVES = {
    "wave": lambda x: np.sin(2 * np.pi * x),
    "bend": lambda x: 2 * np.abs(x - 0.4) ** 1.3 + 0.6 * np.tanh(8 * (x - 0.65)),
}
INSIDE = np.linspace(0, 1, 201)
BEYOND = np.concatenate([np.linspace(-0.1, 0, 20), np.linspace(1, 1.1, 20)])
JOINT_NETWORKS = {
    "grnn": {"width": "shared"},
    "radial": {"components": 6, "equal_weights": True},
    "elliptical": {"components": 6, "equal_weights": True},
}
_EXACT = {"components": 5, "bias": False, "regularization": 0}
MAPS = {
    "Moody-Darken": ("moody-darken", _EXACT),
    "initialisation": ("optimized-rbf", _EXACT | {"refine": False}),
    "optimised": ("optimized-rbf", _EXACT),
}


def bumps(x):
    return 0.6 * x + np.exp(-(((x - 0.25) / 0.08) ** 2)) + 0.4 * np.sin(7 * x) ** 2 * x


def noisy(curve, rows, seed, noise=0.05):
    rng = np.random.default_rng(seed)
    x = rng.random(rows)
    return pl.DataFrame({"x": x, "y": curve(x) + rng.normal(0, noise, rows)})


def joint_networks(table):
    return {name: fit(table, variant=name, params=own) for name, own in JOINT_NETWORKS.items()}


def five_kernels(table, seed):
    return {
        name: fit(table, variant=variant, params=own | {"seed": seed}, targets=["y"])
        for name, (variant, own) in MAPS.items()
    }


def recalled(model, x):
    return model.predict(pl.DataFrame({"x": x}), targets=["y"]).predictions["y"].to_numpy()


def error(model, curve, x):
    """The RMS distance from the curve itself."""
    return np.sqrt(np.mean((recalled(model, x) - curve(x)) ** 2))
