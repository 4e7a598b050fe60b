"""How a fit shares out ``max_time``."""

import warnings
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ..cost import N_FOLDS
from ..search import Budget
from ._abundance import has_many_rows, rows_abound
from ._curve import score_folds
from ._errors import ScoreError
from ._job import Job, Services
from ._time import RowCost, probe, thinned

#: Shares of ``max_time``. A sample of the rows is sized so that the curve takes the first, and the
#: curve is cut short at the second.
_PLANNED, _LATE = 0.5, 0.75
#: A longer search is begun if the default one has taken no more than this share.
_EARLY = 0.3
#: The share that may go on finding out whether the folds are alike, if the plan depends on that.
_TRIAL = 0.05
#: Cells of the table that the stand-ins may have for each second. They then take a quarter of it.
_CELLS_PER_SECOND = 3e5


@dataclass(frozen=True)
class Schedule:
    """The deadlines of a fit. Without ``max_time`` there are none."""

    budget: Budget
    #: For a search on a sample: how many times as long all rows take.
    stretch: float = 0.0

    @property
    def max_time(self) -> float:
        """The limit, or infinity."""
        return self.budget.max_time or np.inf

    @property
    def left(self) -> float:
        """The seconds until the limit."""
        return self.max_time - self.budget.elapsed()

    @property
    def max_cells(self) -> float:
        """How much of the table the stand-ins may have."""
        return _CELLS_PER_SECOND * self.max_time

    def curve_is_late(self) -> bool:
        """Tell whether the curve must end, for the result to be scored in time."""
        return self.budget.elapsed() > _LATE * self.max_time

    def allows_more(self) -> bool:
        """Tell whether there is time for a longer search than the default."""
        return self.budget.elapsed() <= _EARLY * self.max_time

    def for_each_walk(self) -> float | None:
        """Return the seconds for one fold's walk on a cheap evaluator."""
        return self.budget.max_time and max(self.left, 0) * _PLANNED / (N_FOLDS + 1)

    def walk_ends(self, seconds: float) -> float | None:
        """Return when the estimator's walk must end, if a check of its result takes ``seconds``."""
        on_all_rows = self.stretch * seconds
        reserve = 1.5 * seconds + (on_all_rows if on_all_rows < self.left else 0)
        return self.budget.max_time and self.max_time - reserve

    def allows_all_rows(self, seconds: float) -> bool:
        """Tell whether there is time to score on all rows what takes ``seconds`` on the sample."""
        return self.stretch * seconds <= 1.2 * self.left

    def warn_if_late(self, seconds: float) -> None:
        """Warn if one evaluation, which takes these ``seconds``, cannot end within the limit."""
        if seconds > self.max_time and not self.stretch:
            warnings.warn(
                f"One cross-validation takes about {seconds:.2g} s, so this fit will take longer "
                f"than max_time={self.max_time:g}, and will hardly search.",
                stacklevel=2,
            )


def schedule(job: Job, budget: Budget, services: Services) -> tuple[Job, Schedule]:
    """Return the job on as many rows as the time allows, and its deadlines."""
    if budget.max_time is None:
        return job, Schedule(budget)
    problem, max_time, n_rows = job.problem, budget.max_time, job.problem.X.shape[0]
    timed = partial(probe, job, max_time, services)
    if (found := services.journal.remember(f"rows within {max_time}", timed)) is None:
        return job, Schedule(budget)
    cost, n_folds = RowCost(*found), len(problem.folds)
    seconds = cost.at(n_rows) * n_folds
    # All features and the result must be scored, and the folds' subsets unless they are the result.
    if seconds * (1 + 2 * cost.share) <= max_time or (
        seconds * (1 + cost.share) <= max_time
        and _will_abound(job, cost.rows_for(_TRIAL * max_time / n_folds), services)
    ):
        return job, Schedule(budget)
    work = n_folds * (1 + 3 * cost.share)
    count = cost.rows_for(_PLANNED * max_time / work)
    text = (
        f"For max_time={max_time:g}, the estimator is trained on samples of {count:,} of the "
        f"{n_rows:,} rows, since one cross-validation on all would take about {seconds:.2g} s."
    )
    if cost.at(count) * work > max_time:
        text += " Even so the search will be cut short, and may overrun."
    warnings.warn(f"{text} More rows may well score higher than is reported.", stacklevel=2)
    few = replace(job, problem=thinned(problem, count, job.seed))
    return few, Schedule(budget, seconds / cost.at(count) / n_folds)


def _will_abound(job: Job, n_rows: int, services: Services) -> bool:
    """Foresee `rows_abound` from the scores of all features on a sample of the rows."""
    if not has_many_rows(job):
        return False
    few = thinned(job.problem, n_rows, job.seed)
    with services.open("trial", few) as evaluator:
        results = score_folds(evaluator, [np.ones(job.space.n_bits, dtype=bool)] * len(few.folds))
    return rows_abound(job, ScoreError(few)(results))
