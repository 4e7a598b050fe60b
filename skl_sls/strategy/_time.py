"""Fit a search into ``max_time``, by timing the estimator on a few rows."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..evaluation import Problem, merged_folds, row_metric
from ._curve import score_folds
from ._job import Job, OpenEvaluator
from ._rows import classes_of, on_rows, sample_rows

#: The first probe's rows, and the factor between one probe's rows and the next one's.
_FIRST_PROBE, _GROWTH = 200, 3
_FEW_COLUMNS = 15
#: No probe is begun that may take over this share of the time.
_PROBE_SHARE = 0.08


class RowCost(NamedTuple):
    """The seconds for one fold with all columns: a fixed part, and a power of the rows."""

    fixed: float
    #: The part that grows, as measured on this many ``rows``.
    seconds: float
    rows: int
    exponent: float

    def at(self, rows: int) -> float:
        """Return the seconds for so many rows."""
        return float(self.fixed + self.seconds * (rows / self.rows) ** self.exponent)

    def rows_for(self, seconds: float) -> int:
        """Return how many rows take so long, but no fewer than make a sample."""
        ratio = max(seconds - self.fixed, 0) / self.seconds
        return max(int(self.rows * ratio ** (1 / self.exponent)), _FIRST_PROBE // 2)


def probe(job: Job, max_time: float, open_evaluator: OpenEvaluator) -> RowCost | None:
    """Time one fold of growing samples. There is no answer for a table too small to sample."""
    problem, bits = job.problem, np.arange(job.space.n_bits)
    # A model that compares rows may change its method for few columns, and then take longer.
    masks = [bits >= 0, bits < _FEW_COLUMNS][: 1 + job.preset.pairwise]

    def timed(rows: int, tag: str = "probe") -> float:
        few = sample(problem, rows, job.seed)
        if not few.folds:
            return np.nan
        with open_evaluator(tag, few) as evaluator:
            results = [score_folds(evaluator, [mask])[0] for mask in masks]
        return np.nan if results[0].failure else max(result.seconds for result in results)

    rows, allowed = _FIRST_PROBE, _PROBE_SHARE * max_time
    if 2 * _GROWTH * rows > problem.X.shape[0]:
        return None
    times = [timed(rows)]
    if _GROWTH * times[0] > allowed and times[0] < max_time / _GROWTH:
        times = [timed(rows, "probe again")]  # The first fit may have had imports to do.
    factor = _GROWTH ** (1 + job.preset.pairwise)
    while 2 * _GROWTH * rows <= problem.X.shape[0] and not factor * times[-1] > allowed:
        rows *= _GROWTH
        times.append(timed(rows))
    if np.isnan(times[-1]):
        return None
    if len(times) < 2 or np.isnan(times[-2]):
        return RowCost(0, times[-1], rows, 1 + job.preset.pairwise)
    # A model that compares rows grows by the square, even where few rows do not show it yet.
    growth = np.log(times[-1] / times[-2]) / np.log(_GROWTH)
    exponent = float(np.clip(growth, 1 + job.preset.pairwise, 3))
    # Two noisy timings give the fixed part. It is capped, as too large a one understates growth.
    rest = max((times[-1] - times[-2]) / (1 - _GROWTH**-exponent), times[-1] / 2)
    return RowCost(max(times[-1] - rest, 0), rest, rows, exponent)


def sample(problem: Problem, count: int, seed: int) -> Problem:
    """Return the problem on about ``count`` rows, among which a rare class is still found.

    In the same time, one fold on many rows tells more than all the folds on a few. But a metric
    that cannot be split by row needs some folds to show its error.
    """
    rng, least = np.random.default_rng(seed), _FIRST_PROBE // 4
    few = on_rows(problem, sample_rows(classes_of(problem), count, rng, least))
    n_folds = 1 if row_metric(problem.estimator, problem.scoring) else 3
    folds = merged_folds(few).folds
    # The last ones, because in a time series they have the most rows to train on.
    return replace(few, folds=folds[-n_folds:])
