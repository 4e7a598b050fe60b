"""One fit, top to bottom: prepare, rank, choose the size, walk, verify."""

from collections.abc import Generator, Iterator
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from ... import strategy
from ..._cost_models import LinearCost
from ..._types import Mask
from ...evaluation import Evaluator, FoldResult, Problem, merged_folds, raise_if_unreadable
from ...search import ITSELF, Budget, Progress
from ...strategy import Job
from ._evaluators import Evaluators
from ._state import State
from ._timed import Schedule, on_all_rows, schedule, warn_if_late

# The real estimator may break ties otherwise, so up to this many of the best subsets are rescored.
_MAX_CONFIRMED = 5

Steps = Generator[State, None, State]


class Disagreement(Exception):
    """The real estimator does not give the accelerated evaluator's score."""


class _Scorers(NamedTuple):
    """The evaluators that stay open for the whole fit. Often they are one and the same."""

    #: ``main`` scores the walk's subsets. ``real`` refits the estimator on the same folds.
    main: Evaluator
    real: Evaluator
    #: For the curve, on the folds of ``judged``: the user's, unless they are too small.
    judge: Evaluator
    judged: Problem


def fit_steps(
    job: Job, given: Mask | None, budget: Budget, evaluators: Evaluators, *, measure: bool
) -> Iterator[State]:
    """Yield what is known after each step, so that an interruption loses none of it.

    ``given`` is the user's own start. With ``measure``, the evaluator is timed for a cost model.
    """
    full = job.problem
    job, plan = schedule(job, budget, evaluators)
    with ExitStack() as stack:
        scorers = _open(job.problem, evaluators, stack)
        if measure:
            timed = partial(strategy.measure_cost, job, scorers.main, budget.max_time)
            line = evaluators.journal.remember(f"cost {scorers.main.name}", timed)
            job = replace(job, cost=LinearCost(*line))
        first = _score_all_features(job, scorers, plan, evaluators)
        for n_folds in strategy.folds_needed(scorers.judged), len(scorers.judged.folds):
            state = yield from _rank_and_choose_size(first, n_folds, scorers, plan, evaluators)
            if plan.curve_is_late() or _is_borne_out(state, scorers.judge):
                break
        start = state.start() if job.has_curve else given
        state = yield from _walk(state, start, scorers, budget, plan, evaluators)
        yield (state := _judge_walk(state, start, scorers, plan, evaluators))
        yield (state := _confirm(state, scorers))
    if job.problem is not full:
        yield on_all_rows(state, full, plan, evaluators)


def _open(problem: Problem, evaluators: Evaluators, stack: ExitStack) -> _Scorers:
    main = real = judge = stack.enter_context(evaluators.open("search", problem))
    evaluators.display.say(f"Scoring subsets with the {main.name} evaluator.")
    if not main.refits:
        real = stack.enter_context(evaluators.open("check", problem, real=True))
    judged = merged_folds(problem)
    if judged is not problem:
        judge = stack.enter_context(evaluators.open("merged folds", judged))
    return _Scorers(main, real, judge, judged)


def _score_all_features(
    job: Job, scorers: _Scorers, plan: Schedule, evaluators: Evaluators
) -> State:
    """Find the score to beat, and raise if the estimator cannot work on this table at all."""
    main, _, judge, judged = scorers
    work = strategy.work_to_start(job, main.refits) + strategy.usual_walk(job, main.refits)
    evaluators.display.begin("scoring all features", work)
    evaluators.display.advance(strategy.PREPARATION * (not main.refits))
    everything = np.ones(job.space.n_bits, dtype=bool)
    masks, wanted = [everything] * len(judged.folds), strategy.wants_importances(job)
    results: list[FoldResult] = []
    for result in strategy.each_fold(judge, masks, importances=wanted):
        if not results and not result.failure:
            warn_if_late(plan, result.seconds * len(masks))
        results.append(result)
    if result.failure and result.failure.status == "failed":
        try:
            raise_if_unreadable(job.problem, job.features.allowed, result.error)
            strategy.check_some_subset_works(job, judge, result)
        except Exception:
            evaluators.journal.discard()
            raise
    estimate = strategy.ScoreError(judged)(results)
    score = estimate.score
    if judge is not main and not result.failure:
        (batch,) = main(everything, ITSELF)
        score = float(batch.folds.mean())
    price = job.space.prices.of(everything) if job.space.prices else 0.0
    whole = strategy.Rung(0, job.space.n_bits, estimate, price, results)
    return State(job, main.name, strategy.plan_steps(job), whole, score)


def _rank_and_choose_size(
    state: State, n_folds: int, scorers: _Scorers, plan: Schedule, evaluators: Evaluators
) -> Steps:
    """Rank in the first training folds, score sizes on their test rows, and rank on all rows."""
    job, judge, ranker = state.job, scorers.judge, strategy.Ranker(state.job)
    if not job.has_curve:
        return replace(state, orders=[strategy.rank_without_curve(job, ranker, state.whole)])
    evaluators.display.begin("ranking, and scoring sizes")
    curve = strategy.rank_in_folds(job, scorers.judged, ranker, state.whole, n_folds)
    evaluators.display.advance(strategy.ranking_work(job))
    limited = job.space.max_price < np.inf
    for curve in strategy.descend(job, curve, judge):  # noqa: B020
        yield (state := replace(state, curve=curve, options=None if limited else curve))
        if plan.curve_is_late():
            break
    if limited:
        state = replace(state, options=strategy.within_price(curve, judge))
    assert state.options
    refined = strategy.refine(state.options, judge, job.settings, frugal=not job.preset.solved)
    while not plan.curve_is_late() and (options := next(refined, None)):
        curve = options if state.options is curve else curve
        yield (state := replace(state, curve=curve, options=options))
    if plan.curve_is_late():
        return state
    if chosen := state.chosen:
        strategy.check_no_column_is_needed(curve, chosen, judge)
    size = chosen.size if chosen else job.space.max_weight
    orders = strategy.rank_on_all_rows(job, ranker, curve, size, evaluators.open)
    yield (state := replace(state, orders=orders))
    return state


def _is_borne_out(state: State, judge: Evaluator) -> bool:
    if not (state.options and state.chosen):
        return True
    return strategy.is_borne_out(state.options, state.chosen, judge, state.start())


def _walk(
    state: State,
    start: Mask | None,
    scorers: _Scorers,
    budget: Budget,
    timing: Schedule,
    evaluators: Evaluators,
) -> Steps:
    """Score the start, and walk from it."""
    job, chosen, (main, real, judge, judged) = state.job, state.chosen, scorers
    error = float(np.nan_to_num((chosen or state.whole).estimate.error))
    plan = strategy.plan_walk(job, state.steps, budget, start, error)
    front = strategy.front_subsets(job, plan, state.orders_by_size())
    work = strategy.walk_work(job, plan, budget, start, front, main.refits)
    evaluators.display.begin("walking", work)
    seconds = 0.0
    if start is not None:
        if chosen and judge is real:
            strategy.score_folds(judge, [start] * len(judged.folds))  # The verdict needs it by row.
        _, seconds = _real_score(start, scorers)

    def report(progress: Progress) -> object:
        """Show the bar and call the user's callback, both in terms of columns."""
        n_features = progress.n_features + job.features.n_fixed
        columns = job.features.columns(progress.best)
        progress = replace(progress, best=columns, n_features=n_features)
        evaluators.display.show(progress)
        return budget.callback and budget.callback(progress)

    watched = budget.callback or evaluators.display.shows
    limits = replace(
        budget,
        max_time=timing.walk_ends(seconds, trials=job.repeats_walk),
        callback=report if watched else None,
    )
    gate = strategy.open_gate(job, plan, main, limits, len(front))
    yield (state := replace(state, plan=plan, gate=gate, n_front=len(front), check_seconds=seconds))
    reason = strategy.walk(job, plan, gate, start, state.order(), front)
    if not gate.ranked().size:
        first = list(gate.history.failures)[1]
        raise strategy.all_failed(job, len(gate.history), first) from main.first_error
    strategy.check_most_subsets_work(gate.history, state.curve)
    return replace(state, reason=reason)


def _judge_walk(
    state: State, start: Mask | None, scorers: _Scorers, timing: Schedule, evaluators: Evaluators
) -> State:
    """Let the walk's best subset replace the start only on evidence."""
    job, gate, chosen, (_, _, judge, judged) = state.job, state.gate, state.chosen, scorers
    assert gate
    assert state.plan
    row = state.best_row()
    # The user has asked for the top score, or has seen the subset and stopped there.
    forced = job.maximises_score or state.reason in ("target_score", "callback")
    if start is None or row == 0 or gate.history.rows["failure"][0] or (forced and not chosen):
        return replace(state, row=row)
    # A cheaper subset may score this much less: its saving in penalty, or the tolerance left over.
    spare = max(float(gate.charges(0) - gate.charges(row)), 0) * bool(job.space.prices)
    if job.settings.tolerance is not None and chosen:
        spare = max(chosen.score - state.whole.score + job.settings.tolerance, 0)
    tries = max(len(gate.history) - 1 - state.n_front * (not forced), 1)
    gain, luck = strategy.gain_and_luck(judged, judge, start, gate.history.subset(row), tries)
    if job.repeats_walk and state.options and chosen and gain.score - gain.error >= -spare:
        evaluators.display.begin("repeating the walk in each fold")
        trial = strategy.repeat_in_folds(
            job, judged, state.plan, state.options, chosen, judge, evaluators.open, timing.limit
        )
        sure = trial and trial.worth > 0 and trial.gain.score - trial.gain.error >= -spare
        if trial and (forced or sure):
            return replace(state, row=row, gain=trial.gain.score, fold_subsets=trial.subsets)
    if forced or gain.score - luck >= -spare:
        return replace(state, row=row, gain=float(np.fmax(gain.score - luck, -spare)))
    return replace(state, row=0)


def _confirm(state: State, scorers: _Scorers) -> State:
    """Put the real estimator's score for the result in the history."""
    gate, finalists = state.gate, [state.row]
    assert gate
    if scorers.main.refits:
        return state
    if state.job.maximises_score:
        finalists = gate.ranked()[:_MAX_CONFIRMED].tolist()
    values: list[float] = []
    for row in finalists:
        charge = float(gate.charges(row))
        value = gate.history.rows["score"][row] - charge
        if values and max(values) >= value - 1e-12 * abs(value):
            break
        score, _ = _real_score(gate.history.subset(row), scorers)
        gate.history.correct(row, score)
        values.append(score - charge)
    return replace(state, row=finalists[int(np.argmax(values))])


def _real_score(bits: Mask, scorers: _Scorers) -> tuple[float, float]:
    """Return the real estimator's score and seconds, if an accelerated evaluator agrees with it."""
    (batch,) = scorers.real(bits, ITSELF)
    if not scorers.main.agrees(bits, batch.folds[0]):
        raise Disagreement
    return float(batch.folds.mean()), float(batch.seconds[0])
