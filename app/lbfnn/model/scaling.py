"""How each column is brought to the network's scale, and what `auto` infers about its values."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from lbfnn.numerics.network import require, require_array
from lbfnn.numerics.scaling import column_statistics
from lbfnn.schemas.tables import Column
from lbfnn.schemas.training import AutoParams, Params

_MARGIN = 0.05  # of a column's range: values this far outside it still count as within
_ROUNDING = 1e-15  # values that differ by this share of their size are the same value
_CROWDED = 0.75  # a column crowds against 0 if 5% of it lies within this many spreads of 0
_DECADES = (
    1000  # between the 5% and 95% quantiles, from which a column is modelled by its logarithm
)
_HEADROOM = 10  # times its greatest value, which such a column's answers stay below
_SPIKE = 30  # times the range of the other values, from which a lone value is no measurement
_SPIKE_ROWS = 200  # for each value that may be one
_FEW_ROWS = 20


def differ(low: np.ndarray | float, high: np.ndarray | float) -> np.ndarray:
    """Whether a least and a greatest value differ by more than rounding."""
    return np.greater(high - low, _ROUNDING * np.maximum(np.abs(low), np.abs(high)))


@dataclass(frozen=True)
class Scaling:
    """Arrays with an entry for each modelled column. For a category they hold nothing of use."""

    logarithmic: np.ndarray
    """1 where the network sees the logarithm. The next four then speak of that."""
    offset: np.ndarray
    scale: np.ndarray
    """0 for a constant column, which the network never sees."""
    ranges: np.ndarray
    """(2, columns): values outside are extrapolation."""
    bounds: np.ndarray
    """(2, columns): answers are kept inside."""
    whole: np.ndarray
    """1 where samples are whole numbers."""
    least_draw: np.ndarray
    """Positive samples below it are 0, in a column of zeros and values well above them."""

    def check(self, columns: Sequence[Column]) -> None:
        for array in (self.offset, self.scale, self.least_draw):
            require_array(array, (len(columns),), "scales")
        for array in (self.whole, self.logarithmic):
            require_array(array, (len(columns),), "marks", "i")
        require((self.scale >= 0).all(), "scales are negative")
        for pair in (self.ranges, self.bounds):
            require_array(np.nan_to_num(pair), (2, len(columns)), "ranges")
            require((pair[0] <= pair[1]).all(), "ranges are out of order")
        for place, column in enumerate(columns):
            labelled = column.categories and self.offset[place] == 0 and self.scale[place] == 1
            require(column.type != "category" or labelled, "a category has no labels")
            require(column.type != "text", "a text column is modelled")
            plain = column.type == "number" and self.scale[place] and self.bounds[1, place] < 700
            require(plain or not self.logarithmic[place], "a logarithm is out of place")


@dataclass
class Findings:
    """What `auto` decided about the columns, for the model's description."""

    bounds: dict[str, list[float | None]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def choose_scaling(
    x: np.ndarray, columns: Sequence[Column], params: Params
) -> tuple[Scaling, Findings]:
    """For `auto`, this also blanks the spikes in `x`."""
    count, findings = len(columns), Findings()
    logarithmic, whole = np.zeros((2, count), np.int64)
    bounds, least_draw = np.tile([[-np.inf], [np.inf]], count), np.zeros(count)
    for place, column in enumerate(columns):
        if isinstance(params, AutoParams) and column.type == "number":
            values = _without_spikes(x[:, place], column.name, findings.notes)
            whole[place] = (values == values.round()).all()
            if column.name not in params.bounds and _spans_decades(values):
                logarithmic[place], bounds[1, place] = 1, np.log(_HEADROOM * values.max())
                findings.notes.append(
                    f"{column.name!r} spans decades, and is modelled by its logarithm"
                )
                continue
            lower, upper = params.bounds.get(
                column.name, (_floor(values, bool(whole[place])), None)
            )
            if (lower, upper) != (None, None) or column.name in params.bounds:
                findings.bounds[column.name] = [lower, upper]
            bounds[:, place] = (
                -np.inf if lower is None else lower,
                np.inf if upper is None else upper,
            )
            if lower == 0 and (values == 0).mean() > 0.05 and values.any():
                least_draw[place] = values[values > 0].min() / 2
    offset, scale, ranges = _statistics(
        with_logarithms(x, logarithmic), columns, params.standardize
    )
    return Scaling(logarithmic, offset, scale, ranges, bounds, whole, least_draw), findings


def with_logarithms(x: np.ndarray, logarithmic: np.ndarray) -> np.ndarray:
    """A value of 0 or less has the logarithm -inf."""
    if not logarithmic.any():
        return x
    x, places = x.copy(), np.flatnonzero(logarithmic)
    with np.errstate(divide="ignore"):
        x[:, places] = np.log(np.maximum(x[:, places], 0))
    return x


def _statistics(x: np.ndarray, columns: Sequence[Column], each: bool) -> tuple[np.ndarray, ...]:
    """Centre the columns, and divide `each` by its own spread, or else all by the same."""
    low, high, mean, std = column_statistics(x)
    numeric = np.array([column.type != "category" for column in columns])
    varying = numeric & differ(low, high)
    margin = np.minimum(_MARGIN * (high - low), std)
    return (
        np.where(varying, mean, np.where(numeric, low, 0)),
        np.where(varying, std if each else std[varying].max(initial=0), np.where(numeric, 0, 1)),
        np.where(numeric, [low - margin, high + margin], [[-np.inf], [np.inf]]),
    )


def _without_spikes(cells: np.ndarray, name: str, notes: list[str]) -> np.ndarray:
    """The known values in order, after blanking the few that lie absurdly far from the rest."""
    values = np.sort(cells[~np.isnan(cells)])
    most = 1 + len(values) // _SPIKE_ROWS
    if (
        len(values) < _FEW_ROWS
        or _spans_decades(values)
        or not differ(values[most], values[-1 - most])
    ):
        return values
    middle, core = values[len(values) // 2], values[-1 - most] - values[most]
    kept = values[most:-most]
    for value in sorted([*values[:most], *values[-most:]], key=lambda v: abs(v - middle)):
        if abs(value - middle) > _SPIKE * core:
            spikes = np.abs(cells - middle) >= abs(value - middle)
            shown = ", ".join(f"{spike:g}" for spike in np.unique(cells[spikes])[:5])
            notes.append(f"{name!r} has spikes far beyond its other values, taken as gaps: {shown}")
            cells[spikes] = np.nan
            return values[np.abs(values - middle) < abs(value - middle)]
        core = max(core, value - kept[0], kept[-1] - value)
    return values


def _spans_decades(values: np.ndarray) -> bool:
    """values: in order."""
    low, high = values[len(values) // 20], values[-1 - len(values) // 20]
    return bool(len(values) >= _FEW_ROWS and values[0] > 0 and high > _DECADES * low)


def _floor(values: np.ndarray, whole: bool) -> float | None:
    """0 for a column that crowds against it, or a little more if 0 itself never occurs."""
    low, below, above = values[(np.array([0.05, 0.16, 0.84]) * len(values)).astype(int)]
    if values[0] < 0 or low > _CROWDED * (above - below) / 2:
        return None
    return float(np.ceil(values[0] / 2) if whole else values[0] / 2)
