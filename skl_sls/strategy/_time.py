"""Fit a search into ``max_time``, by timing the estimator on a few rows."""

from typing import NamedTuple

import numpy as np

from ..evaluation import Problem
from ..search import mask_of
from ._curve import score_folds
from ._job import Job, Services
from ._rows import classes_of, on_rows, sample_rows

#: The first probe's rows, and the factor between one probe's rows and the next one's.
_FIRST_PROBE, _GROWTH = 200, 3
#: No probe is begun that may take over this share of the time.
_PROBE_SHARE = 0.08


class RowCost(NamedTuple):
    """The seconds for one fold with all columns: a fixed part, and a power of the rows."""

    fixed: float
    #: The part that grows, as measured on this many ``rows``.
    seconds: float
    rows: int
    exponent: float
    #: The time for a subset of the usual size, as a share of that for all columns.
    share: float = 1.0

    def at(self, rows: int) -> float:
        """Return the seconds for so many rows."""
        return float(self.fixed + self.seconds * (rows / self.rows) ** self.exponent)

    def rows_for(self, seconds: float) -> int:
        """Return how many rows take so long, but no fewer than make a sample."""
        ratio = max(seconds - self.fixed, 0) / self.seconds
        return max(int(self.rows * ratio ** (1 / self.exponent)), _FIRST_PROBE // 2)


def probe(job: Job, max_time: float, services: Services) -> RowCost | None:
    """Time one fold of growing samples. There is no answer for a table too small to sample."""
    problem, n_bits, least = job.problem, job.space.n_bits, 1 + job.preset.pairwise

    def timed(rows: int, size: int = n_bits, tag: str = "probe") -> float:
        few = thinned(problem, rows, job.seed, n_folds=1)
        with services.open(tag, few, real=True) as evaluator:
            (result,) = score_folds(evaluator, [np.arange(n_bits) < size])
        return np.nan if result.failure else result.seconds

    rows, allowed = _FIRST_PROBE, _PROBE_SHARE * max_time
    if 2 * _GROWTH * rows > problem.X.shape[0]:
        return None
    times = [timed(rows)]
    if _GROWTH * times[0] > allowed and times[0] < max_time / _GROWTH:
        times = [timed(rows, tag="probe again")]  # The first fit may have had imports to do.
    while 2 * _GROWTH * rows <= problem.X.shape[0] and not _GROWTH**least * times[-1] > allowed:
        rows *= _GROWTH
        times.append(timed(rows))
    if np.isnan(times[-1]):
        return None
    # This may be above 1: a model that compares rows changes its method for few columns.
    share = timed(rows, job.usual_size) / times[-1] if times[-1] < allowed else 1.0
    share = float(np.nan_to_num(share, nan=1.0))
    if len(times) < 2 or np.isnan(times[-2]):
        return RowCost(0, times[-1], rows, least, share)
    # A model that compares rows grows by the square, even where few rows do not show it yet.
    exponent = float(np.clip(np.log(times[-1] / times[-2]) / np.log(_GROWTH), least, 3))
    # Two noisy timings give the fixed part. It is capped, as too large a one understates growth.
    rest = max((times[-1] - times[-2]) / (1 - _GROWTH**-exponent), times[-1] / 2)
    return RowCost(max(times[-1] - rest, 0), rest, rows, exponent, share)


def thinned(problem: Problem, count: int, seed: int, n_folds: int | None = None) -> Problem:
    """Return the problem with the same folds, or the last ``n_folds``, cut to about ``count`` rows.

    Classes keep their proportions, since many metrics depend on those. Where that would leave a
    rare class only a few test rows, more rows are tested, since predicting takes less time.
    """
    rng, classes = np.random.default_rng(seed), classes_of(problem)
    n_rows, n_all = len(classes), len(problem.folds)
    wanted = n_rows * _FIRST_PROBE // 2 // np.bincount(classes).min()
    masks = [
        mask_of(sample_rows(classes, size, rng, least=2 * min(n_all, 5)), n_rows)
        for size in (count, int(np.clip(wanted, count, _GROWTH**2 * count)))
    ]
    trained, tested = masks[0], max(masks, key=np.sum)
    # A fold that the sample misses keeps rows of its own.
    cut = [
        [rows[mask[rows]] if mask[rows].any() else rows[-count:] for rows, mask in pairs]
        for fold in problem.folds[-(n_folds or n_all) :]
        for pairs in [zip(fold, (trained, tested), strict=True)]
    ]
    rows = np.unique(np.concatenate([part for fold in cut for part in fold]))
    return on_rows(problem, rows, [(rows.searchsorted(a), rows.searchsorted(b)) for a, b in cut])
