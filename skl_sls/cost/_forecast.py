"""What a default fit scores, and its work in cross-validations on all features."""

from math import ceil

from .._cost_models import OVERHEAD
from .._types import Floats
from ._preset import SearchPreset

#: Each size is this share of the one before. Halving lost columns that matter, and finer steps
#: only took longer.
_SHRINK = 0.7
#: Well above this many columns most are noise or copies, so the steps may be longer.
_WIDE = 64
#: However costly the model, a walk may cost this share of a round of the curve with all features.
_LEAST = 0.7
#: Single flips hardly move a larger subset than this, so its walk is shorter in proportion.
_MOVABLE = 100
#: What it takes to prepare an accelerated evaluator, and as much again to rank for one.
PREPARATION = 0.7
#: Five walks, each on four of five folds with four fifths of the rows, in about half of all fits.
TRIALS = 1.6
#: With this many test rows, of the rarest class times the classes, a paired error is a few
#: thousandths at most, and more folds would hardly move the choice.
ENOUGH_ROWS = 10_000
#: The selector's default.
N_FOLDS = 5


def smaller(size: int) -> int:
    """Return the size that is scored after ``size``."""
    return min(round(size * min(_SHRINK, (_WIDE / max(size, 1)) ** (1 / 3))), size - 1)


def ladder(largest: int, smallest: int = 1) -> list[int]:
    """Return the sizes from ``largest`` down to ``smallest``, both included."""
    sizes = [largest]
    while sizes[-1] > smallest:
        sizes.append(max(smaller(sizes[-1]), smallest))
    return sizes


def curve_work(
    preset: SearchPreset, shares: Floats, needed: int, n_folds: int, *, priced: bool = False
) -> float:
    """Return the usual work of a curve on the ``needed`` folds; ``shares`` is the work by size.

    It ends, but for one fold, where the score has clearly fallen: on most tables about half-way.
    """
    sizes = ladder(len(shares) - 1)
    rankings = 1 + 2 * (preset.evidence == "linear") + 2 * priced
    # One more fold's worth for the ranking on all rows, and for the small sizes.
    folds = (needed + (needed == n_folds)) / n_folds
    return float(shares[sizes[1 : len(sizes) // 2 + 1]].sum()) * rankings * folds


def walk_evals(
    preset: SearchPreset, size: int, rows: int, cells: float, share: float, folds: float
) -> float:
    """Return the walk's budget, for subsets of so many ``cells`` a row and this ``share`` of work.

    ``folds`` is the share of the folds that the curve needs.
    """
    cells *= rows * max(1, preset.pairwise * rows / 300)
    most = preset.evals * min(1, _MOVABLE / max(size, 1))
    return min(most, max(preset.cells / cells, _LEAST * folds / max(share, 1e-9)))


def fit_work(preset: SearchPreset, shares: Floats, n_rows: int) -> float:
    """Return the usual work of a default fit, which keeps about a third of the features."""
    n_features = len(shares) - 1
    size = ceil(n_features / 3)
    share = float(shares[size])
    needed = min(ceil(ENOUGH_ROWS * N_FOLDS / n_rows), N_FOLDS)
    cells = max(share * (n_features + OVERHEAD), 1)
    evals = min(walk_evals(preset, size, n_rows, cells, share, needed / N_FOLDS), 2**n_features)
    walks = evals * (1 + TRIALS * preset.cheap) * share
    scored = 1 + curve_work(preset, shares, needed, N_FOLDS) + walks
    # Our own rankings and an accelerated evaluator's set-up, and the real estimator's checks.
    return scored / preset.speed + 2 * PREPARATION * preset.solved + share * (1 + preset.solved)
