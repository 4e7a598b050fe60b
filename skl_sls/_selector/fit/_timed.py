"""How a fit shares out ``max_time``."""

import warnings
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ... import strategy
from ...evaluation import Problem
from ...search import ITSELF, Budget
from ...strategy import Job, RowCost
from ._evaluators import Evaluators
from ._state import State

#: Shares of ``max_time``. A sample of the rows is sized so that the steps before the walk take the
#: first, and those steps are cut short at the second.
_PLANNED, _LATE = 0.5, 0.75
#: The share of the walk's time that is kept for repeating it in the folds.
_TRIALS = 0.1


@dataclass(frozen=True)
class Schedule:
    """The deadlines of a fit. Without ``max_time`` there are none."""

    budget: Budget
    #: For a search on a sample: how many times as long all rows take.
    stretch: float = 0.0
    #: The seconds for all features on all rows, if there is time for that.
    whole_seconds: float = 0.0

    @property
    def max_time(self) -> float:
        """The limit, or infinity."""
        return self.budget.max_time or np.inf

    @property
    def left(self) -> float:
        """The seconds until the limit."""
        return self.max_time - self.budget.elapsed()

    def curve_is_late(self) -> bool:
        """Tell whether the curve must end, for the start to be scored in time."""
        return self.budget.elapsed() > _LATE * (self.max_time - 2 * self.whole_seconds)

    @property
    def limit(self) -> Budget:
        """The time limit alone."""
        return Budget(max_time=self.budget.max_time, elapsed=self.budget.elapsed)

    def walk_ends(self, seconds: float, *, trials: bool) -> float | None:
        """Return when the walk must end, if a check of its result takes these ``seconds``."""
        if self.budget.max_time is None:
            return None
        on_all_rows = self.stretch * seconds + self.whole_seconds
        reserve = 1.5 * seconds + on_all_rows * (on_all_rows < self.left)
        return self.max_time - reserve - trials * _TRIALS * max(self.left, 0)


def schedule(job: Job, budget: Budget, evaluators: Evaluators) -> tuple[Job, Schedule]:
    """Return the job on as many rows as the time allows, and its deadlines."""
    if budget.max_time is None:
        return job, Schedule(budget)
    max_time, n_rows = budget.max_time, job.problem.X.shape[0]
    probe = partial(strategy.probe, job, max_time, partial(evaluators.open, real=True))
    found = evaluators.journal.remember(f"rows within {max_time}", probe)
    refits = not (job.preset.solved and evaluators.accelerate)
    if found is None:
        return job, Schedule(budget)
    cost = RowCost(*found)
    seconds = cost.at(n_rows) * len(job.problem.folds)
    if seconds * strategy.work_to_start(job, refits) <= _LATE * max_time:
        return job, Schedule(budget)
    few = replace(job, problem=strategy.sample(job.problem, cost.rows, job.seed))
    n_folds = len(few.problem.folds)
    # The selection and all features are to be scored on all rows, if that leaves time to search.
    fits = 2 * seconds <= _PLANNED * max_time
    planned = _PLANNED * (max_time - 2 * seconds * fits)
    count = cost.rows_for(planned / n_folds / strategy.work_to_start(few, refits))
    few = replace(job, problem=strategy.sample(job.problem, count, job.seed))
    count = few.problem.X.shape[0]
    least = cost.at(count) * n_folds * strategy.work_to_start(few, refits)
    text = (
        f"For max_time={max_time:g}, the search uses {count:,} of the {n_rows:,} rows and "
        f"{n_folds} of the {len(job.problem.folds)} folds."
        + " Even so it will be cut short, and may overrun."
        * (least > max_time)
    )
    evaluators.display.say(text)
    if not fits:
        warnings.warn(
            f"{text} One cross-validation on all of them would take about {seconds:.2g} s, so "
            "the scores are the sample's, but for best_score_ if the selection is small enough.",
            stacklevel=2,
        )
    return few, Schedule(budget, seconds / cost.at(count) / n_folds, seconds * fits)


def warn_if_late(plan: Schedule, seconds: float) -> None:
    """Warn if one evaluation, which takes these ``seconds``, cannot end within the limit."""
    if seconds > plan.max_time and not plan.stretch:
        warnings.warn(
            f"One cross-validation takes about {seconds:.2g} s, so this fit will take longer than "
            f"max_time={plan.max_time:g}, and will hardly search.",
            stacklevel=2,
        )


def on_all_rows(state: State, problem: Problem, plan: Schedule, evaluators: Evaluators) -> State:
    """After a search on a sample, score its result and all features on all rows, if time allows."""
    assert state.gate
    if plan.stretch * state.check_seconds > 1.2 * plan.left and not plan.whole_seconds:
        return state
    with evaluators.open("check", problem, real=True) as real:

        def score(bits: np.ndarray) -> float:
            (batch,) = real(bits, ITSELF)
            return float(batch.folds.mean())

        if np.isfinite(best := score(state.gate.history.subset(state.row))):
            state.gate.history.correct(state.row, best)
        whole = score(np.ones(state.job.space.n_bits, dtype=bool)) if plan.whole_seconds else np.nan
    return replace(state, shift=float(np.nan_to_num(whole - state.all_features_score)))
