"""One fit: choose the evaluator, search, and let the real estimator confirm the result."""

import sys
import warnings
from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.exceptions import FitFailedWarning

from .._checkpoint import Journal
from .._cost_models import Cost, LinearCost, fit_linear, prior_cost
from .._data import FeatureMap
from .._process import warnings_once
from .._types import Floats, Mask
from ..cost import time_sizes
from ..evaluation import (
    AcceleratedEvaluator,
    BitEvaluator,
    GenericEvaluator,
    Problem,
    Unsupported,
    accelerate,
    check_readable,
    refitting_evaluator,
)
from ..search import ITSELF, Budget, Gate, History, Objective, Progress, StepSettings
from ..strategy import Plan, Settings
from ._progress import ProgressBar
from ._resume import as_first_run, open_journal

Evaluator = GenericEvaluator | AcceleratedEvaluator

# With ties that the real estimator breaks in its own way, its favourite may lie a few rows down.
_MAX_CONFIRMED = 5
_MAX_REASONS = 3
_MAX_REASON_LENGTH = 300
_MEASURE_SECONDS = 5.0


class _Disagreement(Exception):
    """The real estimator does not give the accelerated evaluator's score."""


@dataclass(frozen=True)
class Outcome:
    """What a fit publishes."""

    history: History
    row: int
    stop_reason: str
    steps: StepSettings
    evaluator: str
    interrupt: KeyboardInterrupt | None = None

    def conclude(self) -> None:
        """Pass on Ctrl-C, or sum up the failures. Either may raise, so publish first."""
        if self.interrupt:
            raise self.interrupt
        counts = np.bincount(self.history.rows["failure"], minlength=len(self.history.failures))
        failures = [
            (count, failure.reason[:_MAX_REASON_LENGTH])
            for failure, count in zip(self.history.failures, counts.tolist(), strict=True)
            if count and failure.status in ("failed", "timeout")
        ]
        if failures:
            commonest = sorted(failures, key=lambda failure: -failure[0])[:_MAX_REASONS]
            warnings.warn(
                f"{sum(count for count, _ in failures)} of {len(self.history)} subsets failed and "
                "could not be selected. history_ has each one's reason; the commonest:"
                + "".join(f"\n  {count} x {reason}" for count, reason in commonest),
                FitFailedWarning,
                stacklevel=4,
            )


@dataclass
class Run:
    """Wires the parts of one fit together."""

    problem: Problem
    units: FeatureMap
    settings: Settings
    budget: Budget
    seed: int
    #: Read for its parameters alone.
    selector: Any

    def execute(self) -> Outcome:
        """Search, and return the outcome. After Ctrl-C that is the best so far, if there is one."""
        self._journal: Journal | None = None
        self._current: tuple[Gate, Plan, Evaluator] | None = None
        try:
            with warnings_once(), ExitStack() as self._stack:
                return self._execute()
        except KeyboardInterrupt as interrupt:
            if self._current is None or not self._current[0].ranked().size:
                raise
            return self._outcome(int(self._current[0].ranked()[0]), "interrupted", interrupt)

    def _execute(self) -> Outcome:
        generic = self._generic(self.problem)
        check_readable(self.problem, self.units.allowed, generic)
        if self.selector.checkpoint is not None:
            journal = open_journal(self.selector, self.problem)
            self._journal = self._stack.enter_context(journal)
            self.problem, self.seed = as_first_run(
                journal, self.selector.estimator, self.problem, self.seed
            )
            generic.close()
            generic = self._generic(self.problem)
        if self.selector.accelerate:
            try:
                if self.selector.eval_timeout is not None:
                    raise Unsupported("eval_timeout needs the fits to run in other processes")
                return self._search(self._accelerated(self.problem))
            except Unsupported as reason:
                self._say(f"Not accelerated: {reason}.")
            except _Disagreement:
                self._say("Not accelerated after all: the real estimator gave another score.")
                self._start_again()
        return self._search(generic)

    def _start_again(self) -> None:
        """Drop the search. A new one that may be cut short at once starts from this one's best."""
        assert self._current
        gate, self._current = self._current[0], None
        if self.budget.max_time is not None or self._reason == "callback":
            best = self.units.columns(gate.history.subset(gate.ranked()[0]))
            self.settings = replace(self.settings, init=best)

    def _search(self, evaluator: Evaluator) -> Outcome:
        self._say(f"Scoring subsets with the {evaluator.name} evaluator.")
        self._evaluator, self._reason = evaluator, ""
        self._real: dict[bytes, Floats] = {}
        cost = self._cost()
        plan = Plan(self.problem, self.units, self.settings, cost, self.seed)
        watched = self.selector.verbose or self.budget.callback
        budget = replace(self.budget, callback=self._report if watched else None)
        objective = self._objective("search", evaluator, self.problem)
        gate = plan.gate(objective, budget, accelerated=isinstance(evaluator, AcceleratedEvaluator))
        self._current = gate, plan, evaluator
        with ExitStack() as stack:
            if self.selector.verbose:
                self._bar = stack.enter_context(ProgressBar(gate.budget, gate.space.size))
            self._reason = plan.search(gate, on_start=lambda: self._check_start(gate))
        if not gate.ranked().size:
            failure = list(gate.history.failures)[1]
            raise ValueError(
                f"estimator={self.problem.estimator!r} failed on all {len(gate.history)} subsets "
                f"that were tried. The first: {failure.reason}"
            ) from evaluator.first_error
        return self._outcome(self._confirm(gate, plan), self._reason)

    def _outcome(self, row: int, reason: str, stop: KeyboardInterrupt | None = None) -> Outcome:
        assert self._current
        gate, plan, evaluator = self._current
        return Outcome(gate.history, row, reason, plan.steps, evaluator.name, stop)

    def _accelerated(self, problem: Problem) -> Evaluator:
        return self._stack.enter_context(accelerate(problem, n_jobs=self.selector.n_jobs))

    def _generic(self, problem: Problem, *, eager: bool = False) -> GenericEvaluator:
        n_jobs, timeout = self.selector.n_jobs, self.selector.eval_timeout
        if timeout is not None:
            # The limit is for the user's folds, and the finalists may be scored on more.
            timeout *= len(problem.folds) / len(self.problem.folds)
        evaluator = refitting_evaluator(problem, n_jobs=n_jobs, eval_timeout=timeout, eager=eager)
        return self._stack.enter_context(evaluator)

    def _over_bits(self, evaluator: Evaluator) -> Objective:
        return evaluator.over(self.units)

    def _objective(self, purpose: str, evaluator: Evaluator, problem: Problem) -> Objective:
        """Return ``evaluator`` as an objective over bits, behind the journal if there is one."""
        if self._journal is None:
            return self._over_bits(evaluator)
        bits = BitEvaluator(evaluator, problem, self.units)
        return self._journal.recording(purpose, bits, problem.folds)

    def _open(self, tag: str, problem: Problem) -> Objective:
        """Return an objective for other folds, from the search's kind of evaluator if possible."""
        evaluator: Evaluator
        if isinstance(self._evaluator, GenericEvaluator):
            eager = self._evaluator.uses_workers
            self._evaluator.close()
            evaluator = self._generic(problem, eager=eager)
        else:
            try:
                evaluator = self._accelerated(problem)
            except Unsupported:
                evaluator = self._generic(problem)
        return self._objective(tag, evaluator, problem)

    def _cost(self) -> Cost:
        model = self.selector.cost_model
        if model is None:
            return prior_cost(self.units.n_bits)
        if callable(model):
            return model
        if self._journal is None:
            return LinearCost(*self._measure())
        return LinearCost(*self._journal.remember(f"cost {self._evaluator.name}", self._measure))

    def _measure(self) -> tuple[float, float]:
        """Return the slope and the intercept of the evaluator's time, over the allowed sizes."""
        units, rng = self.units, np.random.default_rng(self.seed)
        objective = self._over_bits(self._evaluator)
        # The timing loop counts sizes from 1.
        offset = units.min_weight - 1

        def seconds(sized: Mask) -> float:
            bits = rng.permutation(units.n_bits) < offset + sized.sum()
            (batch,) = objective(bits, ITSELF)
            return np.nan if np.isnan(batch.folds).any() else batch.seconds[0]

        limit = min(_MEASURE_SECONDS, (self.budget.max_time or np.inf) / 10)
        span = units.max_weight - offset
        sizes, times = time_sizes(seconds, span, n_sizes=12, max_time=limit, rng=rng, verbose=0)
        # With no timing, the search will find out and report what is wrong.
        line = fit_linear(sizes + offset, times) if times.size else prior_cost(units.n_bits)
        return line.alpha, line.beta

    def _report(self, progress: Progress) -> Any:
        """Show the bar and call the user's callback, both in terms of columns."""
        n_features = progress.n_features + self.units.n_fixed
        progress = replace(progress, best=self.units.columns(progress.best), n_features=n_features)
        if self.selector.verbose:
            self._bar.show(progress)
        return self.budget.callback and self.budget.callback(progress)

    def _say(self, text: str) -> None:
        if self.selector.verbose:
            print(text, file=sys.stderr)

    def _check_start(self, gate: Gate) -> None:
        if isinstance(self._evaluator, AcceleratedEvaluator) and gate.best_row >= 0:
            self._real_folds(gate.best)

    def _confirm(self, gate: Gate, plan: Plan) -> int:
        """Return the best finalist, and put the real estimator's score for it in the history."""
        finalists = plan.finalists(gate, self._open)[:_MAX_CONFIRMED]
        if isinstance(self._evaluator, GenericEvaluator):
            return int(finalists[0])
        rows = gate.history.rows
        values: list[float] = []
        for row in finalists:
            penalty = float(gate.charges(row))
            if values and max(values) >= rows["score"][row] - penalty - 1e-12:
                break
            rows["score"][row] = self._real_folds(gate.history.subset(row)).mean()
            values.append(rows["score"][row] - penalty)
        return int(finalists[np.argmax(values)])

    def _real_folds(self, bits: Mask) -> Floats:
        """Return the real estimator's scores, if the accelerated evaluator agrees with them."""
        assert isinstance(self._evaluator, AcceleratedEvaluator)
        if bits.tobytes() not in self._real:
            # A few fits would not repay starting workers.
            real = GenericEvaluator(self.problem, n_jobs=1)
            (batch,) = self._objective("check", real, self.problem)(bits, ITSELF)
            if not self._evaluator.agrees(self.units.columns(bits), batch.folds[0]):
                raise _Disagreement
            self._real[bits.tobytes()] = batch.folds[0]
        return self._real[bits.tobytes()]
