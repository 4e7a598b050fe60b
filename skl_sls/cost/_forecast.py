"""The sizes that a default fit scores, and what they will cost."""

from .._types import Floats

#: Each size is this share of the one before. Halving lost columns that matter, and finer steps
#: only took longer.
_SHRINK = 0.7
#: Well above this many columns most are noise or copies, so the steps may be longer.
_WIDE = 64


def smaller(size: int) -> int:
    """Return the size that is scored after ``size``."""
    return min(round(size * min(_SHRINK, (_WIDE / max(size, 1)) ** (1 / 3))), size - 1)


def ladder(largest: int, smallest: int = 1) -> list[int]:
    """Return the sizes from ``largest`` down to ``smallest``, both included."""
    sizes = [largest]
    while sizes[-1] > smallest:
        sizes.append(max(smaller(sizes[-1]), smallest))
    return sizes


def curve_cost(costs: Floats) -> float:
    """Return what a curve usually costs, given the cost of an evaluation by size.

    It ends, but for one fold, where the score has clearly fallen: on most tables about half-way.
    """
    sizes = ladder(len(costs) - 1)
    return float(costs[sizes[: len(sizes) // 2 + 1]].sum())
