"""Run the steps of a fit to their end, or as far as they get, and sum up how it went."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np
from pandas.api.types import is_list_like
from sklearn.exceptions import FitFailedWarning

from ..._checks import is_word
from ..._data import ColumnFinder, column_names
from ..._process import warnings_once
from ..._types import Mask
from ...search import Budget, History, Rule
from ...strategy import Job, NoSelection
from .._findings import Findings
from ._evaluators import Evaluators
from ._progress import Display, ProgressBar
from ._resume import as_first_run, open_journal
from ._state import State
from ._steps import Disagreement, fit_steps

_MAX_REASONS = 3
_MAX_REASON_LENGTH = 300


def run(selector: Any, job: Job, budget: Budget) -> tuple[State, BaseException | None]:
    """Return the last state and what cut the fit short, or raise if there is nothing to select."""
    given = _given_start(job)
    display = ProgressBar(budget.elapsed, budget.max_time) if selector.verbose else Display()
    state = None
    try:
        with display, warnings_once(), open_journal(selector, job.problem) as journal:
            problem, seed = as_first_run(journal, selector.estimator, job.problem, job.seed)
            job = replace(job, problem=problem, seed=seed)
            measure = selector.cost_model == "measure"
            for accelerate in (selector.accelerate, False):
                how = accelerate, selector.n_jobs, selector.eval_timeout
                evaluators = Evaluators(job, journal, display, *how)
                try:
                    for state in fit_steps(job, given, budget, evaluators, measure=measure):  # noqa: B007
                        pass
                    break
                except Disagreement:
                    display.say("Not accelerated after all: the real estimator gave another score.")
                    if state and state.reason in ("max_time", "callback"):
                        # The new search may end at once, so it starts from this one's best.
                        given = state.findings().bits
                        settings = replace(job.settings, init=given, tolerance=None)
                        job = replace(job, settings=settings)
                    state = None
    except (Exception, KeyboardInterrupt) as error:
        if state is None or isinstance(error, NoSelection):
            raise
        reason = "interrupted" if isinstance(error, KeyboardInterrupt) else "error"
        return replace(state, reason=reason), error
    assert state
    return state, None


def summary(state: State, found: Findings) -> str:
    """Return one line that says what was chosen, and why."""
    job, settings = state.job, state.job.settings
    size, total = (count + job.features.n_fixed for count in (found.bits.sum(), len(found.bits)))
    price = f" at the price {job.space.prices.of(found.bits):g}" if job.space.prices else ""
    least = "cheapest" if job.space.prices else "smallest"
    why = f"the {least} allowed subset that unseen rows speak for"
    if job.maximises_score or not state.chosen or found.row > 0:
        why = "the walk's best subset" if found.row else "the start, which the walk did not beat"
    elif settings.tolerance is not None:
        why = f"the {least} subset within the tolerance"
        if not found.worst_loss() <= settings.tolerance:
            why = "the best allowed subset, as none is within the tolerance"
    unseen = found.unseen_score(found.bits)
    expect = "" if np.isnan(unseen) else f"Expect {unseen:.4g} on new rows. "
    whole = f"All features score {found.all_features_score:.4g}."
    if failure := state.curve.whole.failure:
        whole = (
            f"All features have no score: {' '.join(failure.reason[:_MAX_REASON_LENGTH].split())}"
        )
    return f"Selected {size:,} of {total:,} features{price}: {why}. {expect}{whole}"


def warn_of_flaws(state: State, found: Findings) -> None:
    """Warn of a tolerance that was not met, and of subsets that failed."""
    tolerance, history = state.job.settings.tolerance, state.history
    loss = 0 if found.bits.all() else found.worst_loss()
    if tolerance is not None and not loss <= tolerance:
        warnings.warn(
            f"No allowed subset is known to meet tolerance={tolerance!r}. The best one was "
            f"selected{'' if np.isnan(loss) else f', and may lose {loss:.3g}'}.",
            stacklevel=4,
        )
    if text := _failures(history):
        warnings.warn(text, FitFailedWarning, stacklevel=4)


def _failures(history: History) -> str:
    counts = np.bincount(history.rows["failure"], minlength=len(history.failures))
    failures = [
        (count, failure.reason[:_MAX_REASON_LENGTH])
        for failure, count in zip(history.failures, counts.tolist(), strict=True)
        if count and failure.status in ("failed", "timeout")
    ]
    if not failures:
        return ""
    commonest = sorted(failures, key=lambda failure: -failure[0])[:_MAX_REASONS]
    return (
        f"{sum(count for count, _ in failures)} of {len(history)} subsets failed and "
        "could not be selected. history_ has each one's reason; the commonest:"
        + "".join(f"\n  {count} x {reason}" for count, reason in commonest)
    )


def _given_start(job: Job) -> Mask | None:
    """Return the subset that ``init`` names, if it names one."""
    X, init, features, space = job.problem.X, job.settings.init, job.features, job.space
    if is_word(init, "auto", "uniform") or callable(init):
        return None
    names = column_names(X)
    if not is_list_like(init) and not (isinstance(init, str) and init in (names or ())):
        raise ValueError(
            f"init must be 'auto', 'uniform', a score function or columns of X, got {init!r}."
        )
    columns = np.zeros(X.shape[1], dtype=bool)
    columns[ColumnFinder(X.shape[1], names).positions("init", init)] = True
    bits, n_fixed = features.bits(columns), features.n_fixed
    if not space.min_weight <= bits.sum() <= space.max_weight:
        raise ValueError(
            f"init={init!r} starts with {bits.sum() + n_fixed} features, but there "
            f"must be {space.min_weight + n_fixed} to {space.max_weight + n_fixed}."
        )
    if isinstance(obstacle := space.obstacle(bits), Rule):
        raise ValueError(f"init={init!r} breaks {obstacle.name}.")
    if space.prices and obstacle:
        price = space.prices.of(bits)
        raise ValueError(
            f"init={init!r} has the price {price:g}, above max_price={space.max_price}."
        )
    return bits
