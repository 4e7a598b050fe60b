"""Nearest neighbours, from distances that are updated a column at a time."""

from copy import copy
from typing import Any, ClassVar

import numpy as np

from ...search._objective import NO_FLIP, Floats, Indices, Mask, flipped
from .._family import Family, FoldData, Prediction, Unsupported
from ._distances import add_columns, gather
from ._nearest import LABEL, MEAN, PROBABILITIES, ROUNDING, TILE, Rule, Singles, answer

_POWERS = {"euclidean": 2, "l2": 2, "manhattan": 1, "cityblock": 1, "l1": 1}
#: A flip goes to the real estimator when ties choose more than this share of the neighbours,
#: counting only the rows where they change the answer.
_MOST_DOUBT = 0.25


class _Bounds:
    """Float32 lower bounds on one subset's distances, kept for as many test rows as fit.

    Each rounding is paid for beforehand, by lowering the bounds by a slack for each of the two rows.
    """

    def __init__(self, X_train: Floats, X_test: Floats, power: int, memory: int) -> None:
        self.X_train, self.X_test, self.power = X_train, X_test, power
        self.centre = X_train.mean(axis=0)
        self.padded = -(-len(X_train) // TILE) * TILE
        fitting = memory // (4 * self.padded)
        self.block_rows = int(np.clip(fitting // 8, 1, 128))
        self.kept = np.empty((min(len(X_test), fitting * 7 // 8), self.padded), np.float32)
        #: By column: the sum of the rows' distances from the centre, once it has been chosen.
        self.spread = np.zeros(X_train.shape[1])
        self._forget()

    def _forget(self) -> None:
        self.mask = np.zeros(len(self.centre), dtype=bool)
        self.columns = np.flatnonzero(self.mask)
        #: By row, test rows first: its distance from the centre, and its slack.
        self.size, self.slack = np.zeros((2, len(self.X_test) + len(self.X_train)))
        self._clear(self.kept)

    def _clear(self, bounds: Singles) -> None:
        bounds[:, : len(self.X_train)] = 0
        bounds[:, len(self.X_train) :] = np.inf

    def move(self, base: Mask) -> None:
        columns, changed = np.flatnonzero(base), np.flatnonzero(base != self.mask)
        # Many moves, or the loss of a column that dwarfed the rest, leave the bounds too loose.
        tolerable = (32 + 8 * len(columns) ** 0.5) * ROUNDING * (self.spread @ base)
        if len(changed) > len(columns) or not self.slack.sum() <= tolerable:
            self._forget()
            changed = columns
        if not len(changed):
            return
        n_test, added = len(self.X_test), base[changed]
        signs = np.where(added, 1.0, -1.0)
        test, train = (gather(X, changed, self.centre) for X in (self.X_test, self.X_train))
        terms = np.hstack([test, train])
        (np.square if self.power == 2 else np.abs)(terms, out=terms)
        self.spread[changed] = terms.sum(axis=1)
        self.size = np.abs(self.size + signs @ terms)
        # Storing a sum costs 2 roundings of the rows' sizes, and the kernel's flip another 14.
        slack = ROUNDING * (2 * self.size + 14 * (added @ terms))
        self.slack += slack
        offsets = -slack[:n_test], -slack[n_test:]
        add_columns(self.kept, test, train, signs, self.power, offsets)
        self.mask, self.columns = base.copy(), columns

    def blocks(self) -> Any:
        """Yield the first test row and the bounds of each block, computing those not kept."""
        yield 0, self.kept
        n_test = len(self.X_test)
        if len(self.kept) == n_test:
            return
        train, signs = gather(self.X_train, self.columns, self.centre), np.ones(len(self.columns))
        space = np.empty((self.block_rows, self.padded), np.float32)
        for first in range(len(self.kept), n_test, self.block_rows):
            rows = slice(first, min(first + self.block_rows, n_test))
            test = gather(self.X_test[rows], self.columns, self.centre)
            block = space[: rows.stop - first]
            self._clear(block)
            offsets = -self.slack[rows], -self.slack[n_test:]
            add_columns(block, test, train, signs, self.power, offsets)
            yield first, block

    def dominant(self) -> int | None:
        """Return the column without which the rest would be lost in the slack, if there is one."""
        spread = self.spread[self.columns]
        if len(spread) > 1 and spread.max() > 0.99 * spread.sum():
            return int(self.columns[spread.argmax()])
        return None

    def without(self, column: int) -> "_Bounds":
        """Return fresh bounds for this subset less a column, which keep no rows."""
        other = copy(self)
        other.kept, other.spread = self.kept[:0], self.spread.copy()
        other._forget()
        other.move(flipped(self.mask, column))
        return other


class NeighborsFamily(Family):
    """KNeighborsClassifier and KNeighborsRegressor, with Euclidean or Manhattan distances.

    Among equidistant rows, the earlier ones are taken where scikit-learn would use brute force,
    which favours them too. Where it would use a tree, a fixed shuffle of the rows decides.
    """

    name = "neighbors"
    supported: ClassVar[dict[str, tuple[Any, ...] | None]] = {
        "n_neighbors": None,
        "weights": ("uniform", "distance", None),
        "algorithm": ("auto", "brute", "kd_tree", "ball_tree"),
        "leaf_size": None,
        "metric": ("minkowski", *_POWERS),
        "p": (1, 2),
        "n_jobs": None,
    }

    def __init__(self, estimator: Any, fold: FoldData) -> None:
        k, (n_train, n_columns) = estimator.n_neighbors, fold.X_train.shape
        if k is None or not 1 <= k <= n_train:
            raise Unsupported(f"n_neighbors={k} does not suit a fold of {n_train} training rows")
        if fold.y_train.ndim > 1 or fold.sample_weight is not None:
            raise Unsupported("nearest neighbours need one target and no sample weights")
        if estimator.algorithm == "auto":
            tree_columns = 15 if k < n_train // 2 else 0
        else:
            tree_columns = 0 if estimator.algorithm == "brute" else n_columns
        power = _POWERS.get(estimator.metric) or int(estimator.p)
        output = LABEL if fold.response == "predict" else PROBABILITIES
        self._rule = Rule(
            k=int(k),
            power=power,
            weighted=estimator.weights == "distance",
            output=MEAN if fold.classes is None else output,
            tree_columns=tree_columns,
            precision=4 * ROUNDING if power == 1 and fold.X_train.dtype == np.float32 else 0.0,
        )
        self._width = 1 if fold.classes is None or output == LABEL else len(fold.classes)
        self._y = np.array(fold.y_train, dtype=float)
        order = np.arange(n_train, dtype=float)
        # Steps of the golden ratio spread any run of rows evenly over the order of preference.
        self._priorities = np.array([order * 0.6180339887498949 % 1, order])
        tables = (np.asarray(X, dtype=float) for X in (fold.X_train, fold.X_test))
        self._bounds = _Bounds(*tables, power, fold.memory)
        self._dominant: int | None = None
        self._chunk = max(8, 2**16 // self._bounds.padded)
        # With many rows and few columns a tree beats any scan of all pairs.
        self._tree_wins = min(tree_columns, n_train // 4000)

    def move(self, base: Mask) -> None:
        with np.errstate(over="ignore", invalid="ignore"):
            self._bounds.move(base)
        self._dominant = self._bounds.dominant()

    def predict(self, flips: Indices) -> Prediction:
        values, _, unsure = self._answer(self._bounds, flips, self._dominant)
        if self._dominant is not None and (dominant := flips == self._dominant).any():
            alone = self._answer(self._bounds.without(self._dominant), np.array([NO_FLIP]))
            values[dominant], _, unsure[dominant] = alone
        if self._rule.output == PROBABILITIES:
            return Prediction(values, unsure)
        values = values[:, :, 0]
        return Prediction(values.astype(np.intp) if self._rule.output == LABEL else values, unsure)

    def undecided(self) -> Mask:
        _, doubts, unsure = self._answer(self._bounds, np.array([NO_FLIP]))
        return (doubts[0] > 0) | unsure[0]

    def _answer(
        self, bounds: _Bounds, flips: Indices, skip: int | None = None
    ) -> tuple[Floats, Singles, Mask]:
        """Return the answers and the doubts by flip and test row, and the flips given up."""
        flips, n_test = np.array(flips, dtype=np.intp), len(bounds.X_test)
        signs = np.where(bounds.mask[flips], -1.0, flips != NO_FLIP) * (flips != NO_FLIP)
        unsure = (len(bounds.columns) + signs <= self._tree_wins) | (flips == skip)
        values = np.zeros((len(flips), n_test, self._width))
        doubts = np.zeros((len(flips), n_test), np.float32)
        allowance = np.full(len(flips), _MOST_DOUBT * n_test)
        data = bounds.X_train, bounds.X_test, self._y, self._priorities, bounds.centre
        slacks = bounds.slack[n_test:], bounds.slack[:n_test]
        by_flip = flips, signs, allowance, values, doubts, unsure
        for first_row, block in bounds.blocks():
            for start in range(0, len(flips), self._chunk):
                chunk = (array[start : start + self._chunk] for array in by_flip)
                answer(self._rule, *data, bounds.columns, block, *slacks, first_row, *chunk)
            if unsure.all():
                break
        return values, doubts, unsure
