"""One fit: choose the evaluator, search, and let the real estimator confirm the result."""

from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

import numpy as np

from ._units import Units
from .cost._models import Cost
from .cost._prior import prior_cost
from .cost._timing import time_sizes
from .evaluation._accelerated import accelerate
from .evaluation._family import Unsupported
from .evaluation._generic import GenericEvaluator
from .evaluation._problem import Problem
from .search._budget import Budget
from .search._gate import ITSELF, Gate
from .search._history import History
from .search._objective import Floats, Mask, Objective
from .search._walk import Steps
from .strategy._plan import Plan, Settings

# With ties that the real estimator breaks in its own way, its favourite may lie a few rows down.
_MAX_CONFIRMED = 5


class _Disagreement(Exception):
    """The real estimator does not give the accelerated evaluator's score."""


@dataclass(frozen=True)
class Outcome:
    """What a fit publishes."""

    history: History
    row: int
    penalty: float
    stop_reason: str
    steps: Steps
    evaluator: str


@dataclass
class Run:
    """Wires the parts of one fit together."""

    problem: Problem
    units: Units
    settings: Settings
    budget: Budget
    seed: int
    cost_model: Any
    accelerate: bool

    def execute(self) -> Outcome:
        """Search, and return the outcome."""
        with ExitStack() as self._stack:
            self._generic = self._evaluator = GenericEvaluator(self.problem)
            self._real: dict[bytes, Floats] = {}
            if self.accelerate:
                try:
                    self._evaluator = self._stack.enter_context(accelerate(self.problem))
                    return self._search()
                except (Unsupported, _Disagreement):
                    self._evaluator = self._generic
            return self._search()

    def _search(self) -> Outcome:
        objective = self.units.wrap(self._evaluator)
        plan = Plan(self.problem, self.units, self.settings, self._cost(objective), self.seed)
        gate = plan.gate(objective, self.budget)
        reason = plan.search(gate, on_start=lambda: self._check_start(gate))
        if not gate.ranked().size:
            failure = list(gate.history.failures)[1]
            raise ValueError(
                f"estimator={self.problem.estimator!r} failed on all {len(gate.history)} subsets "
                f"that were tried. The first: {failure.reason}"
            ) from self._generic.first_error
        row = self._confirm(gate, plan)
        return Outcome(gate.history, row, gate.penalty, reason, plan.steps, self._evaluator.name)

    def _cost(self, objective: Objective) -> Cost:
        if self.cost_model is None:
            return prior_cost(self.units.n_bits)
        if callable(self.cost_model):
            return self.cost_model
        from .cost._fit import fit_linear

        def measure(bits: Mask) -> float:
            return sum(batch.seconds.sum() for batch in objective(bits, ITSELF))

        rng = np.random.default_rng(self.seed)
        timings = time_sizes(measure, self.units.n_bits, n_sizes=12, max_time=5, rng=rng, verbose=0)
        return fit_linear(*timings)

    def _open(self, tag: str, problem: Problem) -> Objective:
        """Return the kind of evaluator that the search used, for other folds."""
        if self._evaluator is self._generic:
            return self.units.wrap(GenericEvaluator(problem))
        return self.units.wrap(self._stack.enter_context(accelerate(problem)))

    def _check_start(self, gate: Gate) -> None:
        if self._evaluator is not self._generic and gate.best_row >= 0:
            self._real_folds(gate.best)

    def _confirm(self, gate: Gate, plan: Plan) -> int:
        """Return the best finalist, and put the real estimator's score for it in the history."""
        finalists = plan.finalists(gate, self._open)[:_MAX_CONFIRMED]
        if self._evaluator is self._generic:
            return int(finalists[0])
        rows, values = gate.history.rows, []
        for row in finalists:
            penalty = gate.penalty * rows["weight"][row]
            if values and max(values) >= rows["score"][row] - penalty - 1e-12:
                break
            rows["score"][row] = self._real_folds(gate.history.subset(row)).mean()
            values.append(rows["score"][row] - penalty)
        return int(finalists[np.argmax(values)])

    def _real_folds(self, bits: Mask) -> Floats:
        """Return the real estimator's scores, if the accelerated evaluator agrees with them."""
        if bits.tobytes() not in self._real:
            columns = self.units.columns(bits)
            (batch,) = self._generic(columns, ITSELF)
            if not self._evaluator.agrees(columns, batch.folds[0]):
                raise _Disagreement
            self._real[bits.tobytes()] = batch.folds[0]
        return self._real[bits.tobytes()]
