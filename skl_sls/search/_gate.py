"""The one place that every subset passes: cache, budget, evaluation, record."""

from array import array
from contextlib import closing
from typing import Any

import numpy as np

from .._types import Floats, Indices, Mask
from ._budget import Budget, Progress, Stop
from ._history import History
from ._index import SubsetIndex
from ._objective import Batch, Objective, flipped, weights_after
from ._penalty import Penalty
from ._space import Space

# Steps that find everything cached spend no budget, so they draw on an allowance that each new
# evaluation tops up. With a target the user is waiting for a hit, however rare new subsets are.
_IDLE_STEPS = 50_000
_IDLE_STEPS_WITH_TARGET = 2_000_000
_IDLE_STEPS_PER_EVAL = 20


class Gate:
    """Gives the value of subsets: the score less the penalty, or -inf without a score."""

    def __init__(
        self, objective: Objective, space: Space, budget: Budget, penalty: Penalty | None = None
    ) -> None:
        self.objective = objective
        self.space = space
        self.budget = budget
        self.penalty = penalty or Penalty()
        self.history = History(space.n_bits)
        self.step = 0
        #: The best row so far (-1 until one has a score), its subset, value and fold scores.
        self.best_row = -1
        self.best = np.zeros(space.n_bits, dtype=bool)
        self.best_value = -np.inf
        self.best_folds: Floats = np.zeros(0)
        #: Steps that reached nothing new, less the credit for evaluations.
        self.idle = 0
        self._index = SubsetIndex(space.n_bits)
        self._charges, self._fold_scores = array("d"), array("d")
        self._n_folds = 1
        # The row from which patience is counted.
        self._last_gain = -1

    def next_step(self, max_idle: int | None) -> None:
        """Count a step of the walk, and stop one that no longer reaches new subsets."""
        self.step += 1
        self.idle += 1
        usual = _IDLE_STEPS if self.budget.target_score is None else _IDLE_STEPS_WITH_TARGET
        if self.idle > (max_idle or usual):
            raise Stop("stalled")
        self.budget.check_time()

    def rows(self, base: Mask, flips: Indices) -> Indices:
        """Return the history's row for ``base`` with each flip, or -1."""
        return self._index.find(self._index.keys(base, flips))

    def values(
        self,
        base: Mask,
        flips: Indices,
        move: str,
        *,
        seed: int | None = None,
        racing_threshold: Floats | None = None,
        contend: bool = True,
    ) -> Floats:
        """Return the value of ``base`` with each of the distinct ``flips``, or raise `Stop`.

        A subset that breaks a rule is neither scored nor recorded. Unless they ``contend``, new
        subsets are recorded but do not become `best`.
        """
        keys = self._index.keys(base, flips)
        rows = self._index.find(keys)
        new = (rows < 0).nonzero()[0]
        if self.space.rules:
            obeys = np.array([self.space.allows(flipped(base, flip)) for flip in flips[new]], bool)
            self.idle += int(np.count_nonzero(~obeys))
            new = new[obeys]
        if new.size:
            if self.budget.max_evals is not None:
                new = new[: self.budget.max_evals - len(self.history)]
            rows[new] = np.arange(len(self.history), len(self.history) + new.size)
            self._evaluate(base, flips[new], move, seed, racing_threshold, contend)
            self._index.add(keys[new], rows[new[0]])
        values, scored = np.full(len(rows), -np.inf), rows[rows >= 0]
        values[rows >= 0] = _values(self.history.rows["score"][scored], self.charges(scored))
        return values

    def charges(self, rows: Any = slice(None)) -> Floats:
        """Return what is taken off the score of some rows."""
        return np.frombuffer(self._charges)[: len(self.history)][rows].copy()

    def fold_scores(self, rows: Any) -> Floats:
        """Return the score of some rows on each fold."""
        return self._by_fold()[rows].copy()

    def correct(self, row: int, fold_scores: Floats) -> None:
        """Replace a row's scores with surer ones."""
        self._by_fold()[row] = fold_scores
        self.history.correct(row, float(fold_scores.mean()))

    def _by_fold(self) -> Floats:
        return np.frombuffer(self._fold_scores).reshape(-1, self._n_folds)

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
        contend: bool,
    ) -> None:
        position = self.history.bases.add(base, seed)
        weights = weights_after(base, flips)
        self._charges.frombytes(self.penalty(base, flips).tobytes())
        self.idle = max(0, self.idle - _IDLE_STEPS_PER_EVAL * len(flips))
        with closing(self.objective(base, flips, racing_threshold)) as batches:
            for batch in batches:
                self._record(base, position, flips, weights, move, batch, contend)
                flips, weights = flips[len(batch.folds) :], weights[len(batch.folds) :]

    def _record(
        self,
        base: Mask,
        position: int,
        flips: Indices,
        weights: Indices,
        move: str,
        batch: Batch,
        contend: bool,
    ) -> None:
        first = len(self.history)
        scores = np.add.reduce(batch.folds, axis=1) / batch.folds.shape[1]
        values = _values(scores, np.array(self._charges[first : first + len(scores)]))
        if not contend:
            values[:], self._last_gain = -np.inf, first + len(scores) - 1
        # Results past a stop are dropped, so that the record does not depend on the batch size.
        count, reason = self._first_stop(scores, values)
        self._n_folds = batch.folds.shape[1]
        self._fold_scores.frombytes(batch.folds[:count].astype(float, copy=False).tobytes())
        self.history.append(self.step, move, position, flips, weights, scores[:count], batch)
        top = int(values[:count].argmax())
        if values[top] > self.best_value:
            self.best, self.best_folds = flipped(base, flips[top]), batch.folds[top]
            self.best_row = self._last_gain = first + top
            self.best_value = float(values[top])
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
            improved = np.maximum.accumulate(np.where(values > before, rows, self._last_gain))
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
