"""What each level of `effort` spends."""

from typing import NamedTuple


class Care(NamedTuple):
    """The effort on one column's refinement."""

    block: int
    """Rows in each block that the search for widths looks at."""
    block_sets: int
    search_steps: int
    cell: int
    """Rows for each patch."""
    stored_rows: int
    expert_steps: int
    """For each ridge, or 0 for no experts."""


class Effort(NamedTuple):
    sizes: tuple[int, ...]
    """The members' sizes to try."""
    styles: int
    """Members of each size, in each fold."""
    members: int
    """Members of the finished committee."""
    rounds: int
    """Of EM, for each member."""
    held_out_rows: int
    """Folds are held out, one after another, until they hold this many rows."""
    target: Care
    other: Care
    others: int
    """How many columns may be refined when no targets are named."""


_DOUBLING = (1, 2, 4, 8, 16, 32, 64, 128)
TRIAL = Care(32, 1, 10, 64, 1500, 0)
_LIGHT = Care(32, 1, 12, 64, 20_000, 0)
_USUAL = Care(36, 2, 14, 128, 50_000, 15)
_GREAT = Care(56, 3, 22, 256, 200_000, 40)
_UTMOST = Care(72, 6, 30, 384, 500_000, 100)

EFFORTS = {
    "fast": Effort((1, 3, 9, 27), 1, 4, 10, 250, _LIGHT, _LIGHT, 0),
    "normal": Effort(_DOUBLING, 2, 12, 20, 2500, _GREAT, _USUAL, 32),
    "best": Effort((*_DOUBLING, 256), 4, 36, 40, 50_000, _UTMOST, _GREAT, 256),
}
