"""Fit a search into ``max_time``, by timing the estimator on a few rows."""

from typing import NamedTuple

import numpy as np

from ..evaluation import Problem
from ._curve import score_folds
from ._job import Job, OpenEvaluator
from ._rows import classes_of, on_rows, sample_rows

#: The smallest sample, and the factor between one probe's rows and the next one's.
_FIRST_PROBE, _GROWTH = 500, 3
#: A probe that takes this share of the time is the last.
_PROBE_SHARE = 1 / 80


class RowCost(NamedTuple):
    """The seconds for one cross-validation with all columns, as a power of the rows."""

    rows: int
    seconds: float
    exponent: float

    def at(self, rows: int) -> float:
        """Return the seconds for so many rows."""
        return float(self.seconds * (rows / self.rows) ** self.exponent)

    def rows_for(self, seconds: float) -> int:
        """Return how many rows take so long, but no fewer than make a sample."""
        return max(int(self.rows * (seconds / self.seconds) ** (1 / self.exponent)), _FIRST_PROBE)


def probe(job: Job, max_time: float, open_evaluator: OpenEvaluator) -> RowCost | None:
    """Time one fold of growing samples. There is no answer for a table too small to sample."""
    problem, everything = job.problem, np.ones(job.space.n_bits, dtype=bool)
    rows, times = _FIRST_PROBE, list[float]()
    while rows * (1 if len(times) < 2 else _GROWTH) <= problem.X.shape[0] // 2:
        few = sample(problem, rows, job.seed, max_folds=1)
        if not few.folds:
            break
        with open_evaluator("probe", few) as evaluator:
            (result,) = score_folds(evaluator, [everything])
        if result.failure:
            break
        times.append(result.seconds * len(problem.folds))
        rows *= _GROWTH
        # The first timing includes imports.
        if len(times) > 1 and result.seconds > _PROBE_SHARE * max_time:
            break
    if len(times) < 2:
        return None
    # Fixed costs hide the growth on few rows, and a model that compares rows grows by the square.
    exponent = np.clip(np.log(times[-1] / times[-2]) / np.log(_GROWTH), 1, 3)
    return RowCost(rows // _GROWTH, times[-1], max(float(exponent), 1.0 + job.preset.pairwise))


def sample(problem: Problem, count: int, seed: int, max_folds: int | None = None) -> Problem:
    """Return the problem on about ``count`` rows, among which a rare class is still found."""
    rng, least = np.random.default_rng(seed), _FIRST_PROBE // 10
    return on_rows(problem, sample_rows(classes_of(problem), count, rng, least), max_folds)
