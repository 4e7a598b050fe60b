"""One fit, top to bottom: propose in each fold, score the curve, choose, propose on all rows."""

from collections.abc import Generator, Iterator
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from ... import strategy
from ..._cost_models import LinearCost
from ..._types import Mask
from ...cost import N_FOLDS, PREPARATION, fit_work
from ...evaluation import Evaluator, FoldResult, Problem, raise_if_unreadable
from ...search import ITSELF, Batch, Budget, Gate, Progress, Stop
from ...strategy import Curve, Explorer, Job, Limit, Proposal, Schedule
from ._evaluators import Evaluators
from ._state import State

Steps = Generator[State, None, State]


class Disagreement(Exception):
    """The real estimator does not give the accelerated evaluator's score."""


class _Fit(NamedTuple):
    """What stays the same for the whole fit."""

    #: ``main`` scores the subsets. ``real`` refits the estimator, and often is the same.
    main: Evaluator
    real: Evaluator
    evaluators: Evaluators
    timing: Schedule


def fit_steps(
    job: Job, given: Mask | None, budget: Budget, evaluators: Evaluators, *, measure: bool
) -> Iterator[State]:
    """Yield what is known after each step, so that an interruption loses none of it.

    ``given`` is the user's own start. With ``measure``, the evaluator is timed for a cost model.
    """
    full = job.problem
    job, timing = strategy.schedule(job, budget, evaluators)
    with ExitStack() as stack:
        main = real = stack.enter_context(evaluators.open("search", job.problem))
        evaluators.display.say(f"Scoring subsets with the {main.name} evaluator.")
        if not main.refits:
            real = stack.enter_context(evaluators.open("check", job.problem, real=True))
        if measure:
            # A cache would answer with the time of an earlier fit, such as the first and slowest.
            timed = partial(strategy.measure_cost, job, main.inner, budget.max_time)
            line = evaluators.journal.remember(f"cost {main.name}", timed)
            job = replace(job, cost=LinearCost(*line))
        fit = _Fit(main, real, evaluators, timing)
        curve, steps = _score_all_features(job, fit), strategy.plan_steps(job)

        evaluators.display.begin("ranking")
        # The stand-ins are quick, so they see the whole table even if the estimator cannot.
        unthinned = replace(job, problem=full)
        abound = strategy.rows_abound(unthinned, curve.whole.estimate)
        once = abound or not job.has_curve
        proposer = strategy.Proposer(
            unthinned, steps, evaluators, stack, once=once, max_cells=timing.max_cells
        )
        evaluators.display.advance(PREPARATION / (N_FOLDS + 1 if abound else 1))
        explorer = Explorer(
            job, proposer, main, thorough=False, rows_abound=abound, patience=budget.patience
        )
        state = State(job, main.name, steps, proposer, curve, explorer.first())
        if job.has_curve:
            state = yield from _choose(state, explorer, fit)
        state = yield from _record(state, given, fit)
        yield state  # If the check disagrees, the next search must know why this one ended.
        yield (state := _confirm(state, fit))
        yield (state := _score_own_size(state, explorer))
    if job.problem is not full:
        yield _on_all_rows(state, full, fit)


def _score_all_features(job: Job, fit: _Fit) -> Curve:
    """Find the score to beat, and raise if the estimator cannot work on this table at all."""
    problem, space, display = job.problem, job.space, fit.evaluators.display
    shares = np.array([job.share(size) for size in range(space.n_bits + 1)])
    display.begin("scoring all features", fit_work(job.preset, shares, problem.X.shape[0]))
    if not fit.main.refits:
        display.advance(PREPARATION)
    masks = [np.ones(space.n_bits, dtype=bool)] * len(problem.folds)
    results: list[FoldResult] = []
    for result in strategy.each_fold(fit.main, masks):
        if not results and not result.failure:
            fit.timing.warn_if_late(result.seconds * len(masks))
        results.append(result)
    if result.failure and result.failure.status == "failed":
        try:
            raise_if_unreadable(problem, job.features.allowed, result.error)
            strategy.check_some_subset_works(job, fit.main, result)
        except Exception:
            fit.evaluators.journal.discard()
            raise
    errors = strategy.ScoreError(problem)
    whole = strategy.make_point(Limit(space.n_bits), masks, results, errors, space)
    return Curve(space, errors, (whole,))


def _choose(state: State, explorer: Explorer, fit: _Fit) -> Steps:
    """Score the curve, from which the state makes its choice."""
    fit.evaluators.display.begin("scoring sizes")
    yield state
    for curve in strategy.score_curve(state.curve, explorer, fit.timing):
        yield (state := replace(state, curve=curve))
    return state


def _record(state: State, given: Mask | None, fit: _Fit) -> Steps:
    """Score the result on all folds, and walk on from it if the user's settings ask for that."""
    job, budget, display = state.job, fit.timing.budget, fit.evaluators.display
    starts = [] if given is None else [Proposal(given)]
    if job.has_curve:
        starts = strategy.starts(job, budget, state.curve, state.proposer, state.limit)
    start = starts[0].mask if starts else None
    error = float(np.nan_to_num((state.chosen or state.curve.whole).estimate.error))
    plan = strategy.plan_walk(job, state.steps, budget, start, error)
    limits = strategy.walk_limits(job, plan, budget, len(starts))
    walks = strategy.walks_on(job, budget, chosen=state.chosen is not None)
    share = job.share(job.usual_size if start is None else int(start.sum()))
    evals = min(limits.max_evals or np.inf, job.space.size) if walks else len(starts)
    display.begin("walking", share * (evals if fit.main.refits else 2 + evals / job.preset.speed))
    seconds = 0.0 if start is None else float(_real(start, fit).seconds[0])

    def report(progress: Progress) -> object:
        """Show the bar and call the user's callback, both in terms of columns."""
        n_features = progress.n_features + job.features.n_fixed
        columns = job.features.columns(progress.best)
        progress = replace(progress, best=columns, n_features=n_features)
        display.show(progress)
        return budget.callback and budget.callback(progress)

    callback = report if budget.callback or display.shows else None
    limits = replace(limits, max_time=fit.timing.walk_ends(seconds), callback=callback)
    gate = Gate(fit.main, job.space, limits, plan.penalty)
    yield (state := replace(state, gate=gate, check_seconds=seconds))
    try:
        for number, (mask, move) in enumerate(starts):
            # The rankings have seen the test rows, which favours the larger subsets.
            gate.values(mask, ITSELF, move, contend=not number or job.maximises_score)
        reason = "converged"
        if walks or gate.best_row < 0:
            reason = strategy.walk(job, plan, gate, start, state.proposer.ranking().order)
    except Stop as stop:
        reason = str(stop)
    if not gate.ranked().size:
        first = list(gate.history.failures)[1]
        raise strategy.all_failed(job, len(gate.history), first) from fit.main.first_error
    strategy.check_most_subsets_work(gate.history, state.curve)
    return replace(state, reason=reason)


def _confirm(state: State, fit: _Fit) -> State:
    """Put the real estimator's score for the result in the history."""
    assert state.gate
    if fit.main.refits:
        return state
    row = strategy.confirm(state.job, state.gate, state.row, lambda bits: _real(bits, fit).folds[0])
    return replace(state, confirmed=row)


def _score_own_size(state: State, explorer: Explorer) -> State:
    """Give a result that the estimator's own walk found a point on the curve, if it has none."""
    if not state.chosen or state.row == 0 or state.reason in ("callback", "max_time"):
        return state
    limit = state.own_limit()
    return replace(state, curve=explorer.scored(state.curve, explorer.limit(*limit[:2])))


def _on_all_rows(state: State, problem: Problem, fit: _Fit) -> State:
    """After a search on a sample, score its result on all rows, if time allows."""
    row = state.row
    if fit.timing.allows_all_rows(state.check_seconds):
        with fit.evaluators.open("check", problem, real=True) as real:
            (batch,) = real(state.bits(), ITSELF)
        if np.isfinite(score := float(batch.folds.mean())):
            # Its folds' scores stay those of the sample, on which all features were scored too.
            state.history.correct(row, score)
    return replace(state, confirmed=row)


def _real(bits: Mask, fit: _Fit) -> Batch:
    """Return the real estimator's results, if an accelerated evaluator agrees with them."""
    (batch,) = fit.real(bits, ITSELF)
    if not fit.main.agrees(bits, batch.folds[0]):
        raise Disagreement
    return batch
