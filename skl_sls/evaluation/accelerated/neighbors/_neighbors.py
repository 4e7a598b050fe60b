"""Nearest neighbours, from distances that are updated a column at a time."""

from typing import Any, ClassVar

import numpy as np

from ...._types import Floats, Indices, Mask, Singles
from ....search import NO_FLIP
from ..._family import Family, FoldData, Prediction, Unsupported
from ._bounds import Bounds
from ._nearest import answer
from ._shortlist import ROUNDING
from ._simd import WIDTH
from ._votes import LABEL, MEAN, PROBABILITIES, Rule

_POWERS = {"euclidean": 2, "l2": 2, "manhattan": 1, "cityblock": 1, "l1": 1}
#: A flip goes to the real estimator when ties choose more than this share of the neighbours,
#: counting only the rows where they change the answer. Brute force breaks ties much as we do, and a
#: tree does not.
_MOST_DOUBT_TREE, _MOST_DOUBT_BRUTE = 0.25, 0.5
#: scikit-learn's tree beats our scan on subsets of up to one column for so many training rows.
_ROWS_PER_TREE_COLUMN = 3000


class NeighborsFamily(Family):
    """KNeighborsClassifier and KNeighborsRegressor, with Euclidean or Manhattan distances.

    Among equidistant rows, the earlier ones are taken where scikit-learn would use brute force,
    which favours them too. Where it would use a tree, a fixed shuffle of the rows decides.
    """

    name = "neighbors"
    stride = WIDTH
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
        if fold.sample_weight is not None:
            raise Unsupported("nearest neighbours take no sample weights")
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
            n_classes=0 if fold.classes is None else len(fold.classes),
            tree_columns=tree_columns,
            precision=4 * ROUNDING if power == 1 and fold.X_train.dtype == np.float32 else 0.0,
        )
        if self._rule.weighted:
            # The real weights carry the rounding of the real distances.
            self.tolerance = 1e-6
        self._y = np.array(fold.y_train, dtype=float)
        order = np.arange(n_train, dtype=float)
        # Steps of the golden ratio spread any run of rows evenly over the order of preference.
        self._priorities = np.array([order * 0.6180339887498949 % 1, order])
        X_train, X_test = (np.asarray(X, dtype=float) for X in (fold.X_train, fold.X_test))
        self._bounds = Bounds(X_train, X_test, power, fold.memory)
        #: The real estimator gets subsets up to this size: its tree beats a scan of all pairs.
        self._tree_wins = min(tree_columns, n_train // _ROWS_PER_TREE_COLUMN)

    def move(self, base: Mask) -> None:
        # If the real estimator gets all of this base's neighbours, no distances are needed.
        idle = np.count_nonzero(base) < self._tree_wins
        self._bounds.move(np.zeros_like(base) if idle else base)

    def predict(self, flips: Indices) -> Prediction:
        dominant = self._bounds.dominant
        values, _, unsure = self._answer(self._bounds, flips, dominant)
        if dominant is not None and (removal := flips == dominant).any():
            alone = self._answer(self._bounds.without(dominant), np.array([NO_FLIP]))
            values[removal], _, unsure[removal] = alone
        if self._rule.output == PROBABILITIES:
            return Prediction(values, unsure)
        values = values[:, :, 0]
        return Prediction(values.astype(np.intp) if self._rule.output == LABEL else values, unsure)

    def undecided(self) -> Mask:
        _, doubts, unsure = self._answer(self._bounds, np.array([NO_FLIP]))
        return (doubts[0] > 0) | unsure[0]

    def _answer(
        self, bounds: Bounds, flips: Indices, skip: int | None = None
    ) -> tuple[Floats, Singles, Mask]:
        """Return the answers and the doubts by flip and test row, and the flips given up."""
        rule, flips = self._rule, np.array(flips, dtype=np.intp)
        shape = len(flips), len(bounds.X_test)
        values = np.zeros((*shape, rule.n_classes if rule.output == PROBABILITIES else 1))
        doubts = np.zeros(shape, np.float32)
        signs = (1 - 2.0 * bounds.mask[flips]) * (flips != NO_FLIP)
        unsure = signs <= (self._tree_wins - len(bounds.columns) if bounds.in_range else 1)
        if skip is not None:
            unsure |= flips == skip
        data = bounds.X_train, bounds.X_test, self._y, self._priorities, bounds.centre
        brute = signs > rule.tree_columns - len(bounds.columns)
        allowance = np.where(brute, _MOST_DOUBT_BRUTE * shape[1], _MOST_DOUBT_TREE * shape[1])
        by_flip: tuple[Any, ...] = flips, signs, allowance, values, doubts, unsure
        for first_row, block in bounds.blocks():
            answer(rule, *data, bounds.columns, block, bounds.slack, first_row, *by_flip)
            if unsure.all():
                break
        return values, doubts, unsure
