"""What a default fit scores, and its work in cross-validations on all features."""

from math import ceil

from .._types import Floats
from ._preset import SearchPreset

#: On the curve, each size is this share of the one before.
_SHRINK = 0.7
#: Well above this many columns most are noise or copies, so the steps may be longer.
_WIDE = 64
#: However costly the model, a walk may cost this share of a cross-validation on all features.
_LEAST = 0.7
#: Single flips hardly move a larger subset than this, so its walk is shorter in proportion.
_MOVABLE = 100
#: What it takes to prepare an accelerated evaluator, and about as much to rank in every fold.
PREPARATION = 0.7
#: Fitting a useless column to n rows explains 1/n of the variance. With so many rows for each
#: column, and so many in all, no choice of columns can be optimistic by more than 0.004.
_ROWS_PER_COLUMN, _MANY_ROWS = 250, 40_000
#: The selector's default.
N_FOLDS = 5


def ladder(largest: int, smallest: int = 1) -> list[int]:
    """Return the sizes from ``largest`` down to ``smallest``, both included."""
    sizes = [largest]
    while (size := sizes[-1]) > smallest:
        step = round(size * min(_SHRINK, (_WIDE / size) ** (1 / 3)))
        sizes.append(max(min(step, size - 1), smallest))
    return sizes


def usual_size(n_features: int) -> int:
    """Return about how many features a default fit keeps."""
    return ceil(min(n_features / 3, 3 * n_features**0.5))


def rows_abound(n_rows: int, n_features: int) -> bool:
    """Tell whether there are too many independent rows for a selection to overfit them."""
    return n_rows >= max(_MANY_ROWS, _ROWS_PER_COLUMN * n_features)


def walk_evals(preset: SearchPreset, size: int, rows: int, cells: float, share: float) -> float:
    """Return a walk's budget on the estimator, for subsets of this ``share`` of the work.

    ``cells`` is the same work for each row, counted in cells of the table.
    """
    cells *= rows * max(1, preset.pairwise * rows / 300)
    most = preset.evals * min(1, _MOVABLE / max(size, 1))
    return min(most, max(preset.cells / cells, _LEAST / max(share, 1e-9)))


def fit_work(preset: SearchPreset, shares: Floats, n_rows: int) -> float:
    """Return the usual work of a default fit; ``shares`` is the work of an evaluation by size."""
    n_features = len(shares) - 1
    size, abound = usual_size(n_features), rows_abound(n_rows, n_features)
    ranking = PREPARATION / (N_FOLDS + 1 if abound else 1)
    if preset.solved:  # Every size is scored, in the folds and as ranked on all rows.
        scored = 2 * shares[ladder(n_features)].sum() / preset.speed
        return float(ranking + PREPARATION + scored + shares[size])
    # Below the chosen size one is often scored in full, and the others on one fold.
    below = shares[ladder(size)[2::2]]
    scored = 1 + shares[size] * (2 - abound) + below.sum() / N_FOLDS + below[:1].sum() / 2
    return float(ranking + scored)
