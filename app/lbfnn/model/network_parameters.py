"""The `grnn` and the fixed-split networks in the data's units."""

from typing import Any

import numpy as np

from lbfnn.model.parameters import categories
from lbfnn.model.space import Space
from lbfnn.numerics.grnn_recall import Grnn
from lbfnn.numerics.rbf import NUMBER, RbfNetwork


def of_grnn(network: Grnn, space: Space) -> dict[str, Any]:
    """A centre for each row and a σ for each number, with what gaps add to σ²."""
    mixture = network.mixture
    variances = mixture.widths.min(axis=0)
    extras = {
        "gap_variances": (mixture.widths - variances) * space.scale**2,
        "variance_factors": np.array(0 if mixture.widening is None else mixture.widening),
    }
    return {
        "columns": list(space.names[: space.layout.numbers]),
        "centers": space.offset + space.scale * mixture.centers,
        "widths": np.sqrt(variances) * space.scale,
        **{name: values for name, values in extras.items() if values.any()},
        **categories(mixture, space),
        "constants": dict(space.constants),
    }


def of_rbf(network: RbfNetwork, space: Space) -> dict[str, Any]:
    """Each target's map, over coordinates that are numbers or 0/1 marks of a label."""
    places, labels = network.inputs.coordinates.T
    slots, numeric = network.inputs.columns[places], labels == NUMBER
    offsets, scales = np.zeros(len(slots)), np.ones(len(slots))
    offsets[numeric], scales[numeric] = space.offset[slots[numeric]], space.scale[slots[numeric]]
    maps = {
        space.names[slot]: {
            "centers": offsets + scales * own.centers,
            "widths": own.widths.copy(),
            "weights": own.weights * space.scale[slot],
            "bias": float(space.offset[slot] + own.bias * space.scale[slot]),
            "std": float(np.sqrt(variance) * space.scale[slot]),
        }
        for slot, own, variance in zip(
            network.targets, network.maps, network.variances, strict=True
        )
    }
    return {
        "inputs": [_coordinate(space, *pair) for pair in zip(slots, labels, strict=True)],
        "scales": scales,
        "targets": maps,
        "constants": dict(space.constants),
    }


def _coordinate(space: Space, slot: int, label: int) -> dict[str, Any]:
    column = space.column(space.names[slot])
    mark = {"label": column.categories[label]} if column.categories else {}
    return {"column": column.name, **mark}
