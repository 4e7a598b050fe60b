"""The one place that every subset passes: cache, budget, evaluation, record."""

from array import array
from contextlib import closing
from typing import Any

import numpy as np

from .._types import Floats, Indices, Mask
from ._budget import Budget, Progress, Stop
from ._cache import Cache
from ._history import History
from ._objective import NO_FLIP, Batch, Objective, flipped
from ._space import Space

# Steps that find everything cached spend no budget, so they draw on an allowance that each new
# evaluation tops up. With a target the user is waiting for a hit, however rare new subsets are.
_IDLE_STEPS = 50_000
_IDLE_STEPS_WITH_TARGET = 2_000_000
_IDLE_STEPS_PER_EVAL = 20


class Gate:
    """Gives the value of subsets: the score less the size penalty, or -inf without a score."""

    def __init__(
        self, objective: Objective, space: Space, budget: Budget, penalty: float = 0.0
    ) -> None:
        self.objective = objective
        self.space = space
        self.budget = budget
        self.penalty = float(penalty)
        self.history = History(space.n_bits)
        self.step = 0
        #: Set to a list before the first evaluation to keep each row's fold scores in it.
        self.folds: list[Floats] | None = None
        #: The best row so far (-1 until one has a score), its subset and its value.
        self.best_row = -1
        self.best = np.zeros(space.n_bits, dtype=bool)
        self.best_value = -np.inf
        self.max_idle = _IDLE_STEPS if budget.target_score is None else _IDLE_STEPS_WITH_TARGET
        #: StepSettings that reached nothing new, less the credit for evaluations.
        self.idle = 0
        self._cache = Cache(space.n_bits)
        # By bit, with a last entry for NO_FLIP, and summed by row.
        self._surcharges: Floats | None = None
        self._surcharged = array("d")

    def next_step(self) -> None:
        """Count a step of the walk, and stop one that no longer reaches new subsets."""
        self.step += 1
        self.idle += 1
        if self.idle > self.max_idle:
            raise Stop("stalled")
        self.budget.check_time()

    def rows(self, base: Mask, flips: Indices) -> Indices:
        """Return the history's row for ``base`` with each flip, or -1."""
        return self._cache.find(self._cache.keys(base, flips))

    def values(
        self,
        base: Mask,
        flips: Indices,
        move: str,
        *,
        seed: int | None = None,
        racing_threshold: Floats | None = None,
    ) -> Floats:
        """Return the value of ``base`` with each of the distinct ``flips``, or raise `Stop`."""
        keys = self._cache.keys(base, flips)
        rows = self._cache.find(keys)
        new = (rows < 0).nonzero()[0]
        if new.size:
            if self.budget.max_evals is not None:
                new = new[: self.budget.max_evals - len(self.history)]
            rows[new] = np.arange(len(self.history), len(self.history) + new.size)
            self._evaluate(base, flips[new], move, seed, racing_threshold)
            self._cache.add(keys[new], rows[new[0]])
        return _values(self.history.rows["score"][rows], self.charges(rows))

    def set_penalty(self, penalty: float, surcharges: Floats) -> None:
        """Charge ``penalty`` for any bit and ``surcharges`` for each; the best row may change."""
        subsets = map(self.history.subset, range(len(self.history)))
        self._surcharged = array("d", (surcharges[mask].sum() for mask in subsets))
        # Second, because after Ctrl-C the rows are ranked by whatever has been set.
        self.penalty, self._surcharges = penalty, np.append(surcharges, 0.0)
        for row in self.history.ranked(self.charges())[:1].tolist():
            self.best_row, self.best = row, self.history.subset(row)
            self.best_value = float(self.history.rows["score"][row] - self.charges(row))

    def charges(self, rows: Any = slice(None)) -> Floats:
        """Return what is taken off the score of some rows."""
        charges = self.penalty * self.history.rows["weight"][rows]
        if self._surcharges is None:
            return charges
        return charges + np.frombuffer(self._surcharged)[: len(self.history)][rows]

    def ranked(self) -> Indices:
        """Return the rows that may be the result, best first. One that met the target wins."""
        ranked = self.history.ranked(self.charges())
        if self.budget.target_score is None:
            return ranked
        reached = ranked[self.history.rows["score"][ranked] >= self.budget.target_score]
        return reached if reached.size else ranked

    def _evaluate(
        self,
        base: Mask,
        flips: Indices,
        move: str,
        seed: int | None,
        racing_threshold: Floats | None,
    ) -> None:
        position = self.history.bases.add(base, seed)
        signs = np.where(base[flips], -1, 1) * (flips != NO_FLIP)
        weights = np.count_nonzero(base) + signs
        if self._surcharges is not None:
            sums = self._surcharges[:-1][base].sum() + signs * self._surcharges[flips]
            self._surcharged.frombytes(sums.tobytes())
        self.idle = max(0, self.idle - _IDLE_STEPS_PER_EVAL * len(flips))
        with closing(self.objective(base, flips, racing_threshold)) as batches:
            for batch in batches:
                self._record(base, position, flips, weights, move, batch)
                flips, weights = flips[len(batch.folds) :], weights[len(batch.folds) :]

    def _record(
        self, base: Mask, position: int, flips: Indices, weights: Indices, move: str, batch: Batch
    ) -> None:
        first = len(self.history)
        scores = np.add.reduce(batch.folds, axis=1) / batch.folds.shape[1]
        charges = self.penalty * weights[: len(scores)].astype(float)
        if self._surcharges is not None:
            charges += self._surcharged[first : first + len(scores)]
        values = _values(scores, charges)
        # Results past a stop are dropped, so that the record does not depend on the batch size.
        count, reason = self._first_stop(scores, values)
        self.history.append(self.step, move, position, flips, weights, scores[:count], batch)
        if self.folds is not None:
            self.folds.extend(batch.folds[:count])
        top = int(values[:count].argmax())
        if values[top] > self.best_value:
            self.best_row, self.best_value = first + top, float(values[top])
            self.best = flipped(base, flips[top])
        if self.budget.callback and self.best_row >= 0 and self.budget.callback(self._progress()):
            reason = reason or "callback"
        if reason:
            raise Stop(reason)
        if len(self.history) == self.space.size:
            raise Stop("exhausted")
        if len(self.history) == self.budget.max_evals:
            raise Stop("max_evals")
        self.budget.check_time()

    def _first_stop(self, scores: Floats, values: Floats) -> tuple[int, str | None]:
        """Return how many results count, and the reason if the last of them ends the search."""
        count, reason = len(scores), None
        if self.budget.patience is not None:
            rows = np.arange(len(self.history), len(self.history) + count)
            before = np.maximum.accumulate(np.append(self.best_value, values))[:-1]
            improved = np.maximum.accumulate(np.where(values > before, rows, self.best_row))
            late = ((rows - improved >= self.budget.patience) & (improved >= 0)).nonzero()[0]
            if late.size:
                count, reason = int(late[0]) + 1, "patience"
        if self.budget.target_score is not None:
            hits = (scores[:count] >= self.budget.target_score).nonzero()[0]
            if hits.size:
                count, reason = int(hits[0]) + 1, "target_score"
        return count, reason

    def _progress(self) -> Progress:
        record = self.history.rows[self.best_row]
        return Progress(
            len(self.history),
            self.best.copy(),
            float(record["score"]),
            int(record["weight"]),
            self.budget.elapsed(),
        )


def _values(scores: Floats, charges: Floats) -> Floats:
    return np.fmax(scores - charges, -np.inf)
