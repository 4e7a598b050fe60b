"""Support vector machines: the real solver, on a kernel matrix that we compute."""

from itertools import combinations, count
from typing import Any, ClassVar, NamedTuple

import numpy as np
from sklearn import config_context
from sklearn.utils.class_weight import compute_class_weight

from ...._types import Floats, Indices, Mask
from ....search import NO_FLIP, flipped
from ..._family import Family, FoldData, Prediction, Unsupported
from ._svm_kernel import Kernel

#: With more training rows than this, the solver gets only those near the margin, if they are few.
_MANY_ROWS = 1200
#: The rows of the first attempt at a base subset.
_FIRST_ROWS = 400
#: For each support vector, the solver gets this many rows that a flip may push over the margin.
_SPARE = 0.4
#: The attempts that may drop rows as well as add some. Later ones only add, and so must end.
_TRIAL_ROUNDS = 6


class _Fit(NamedTuple):
    """A solution. Decision values are ``kernel[:, support] @ coefficients + intercepts``."""

    support: Indices
    #: One column for a regressor, else one for each pair of classes, positive for its first.
    coefficients: Floats
    intercepts: Floats


class _Subset(NamedTuple):
    """A subset's columns, training rows first."""

    Z: Floats
    norms: Floats
    kernel: Kernel

    def among(self, rows: Indices) -> Floats:
        return self.kernel.between(self.Z, self.norms, rows, rows)

    def decide(self, fit: _Fit, rows: Indices) -> Floats:
        sums = self.kernel.between(self.Z, self.norms, rows, fit.support, fit.coefficients)
        return sums + fit.intercepts


class SVMFamily(Family):
    """SVC and SVR.

    Rows beyond the margin have no bearing on the solution. On many rows the solver therefore gets
    those that are near it for the base subset, and then any others that its solution gets wrong,
    until none is left. The result meets the same stopping rule as a fit on all rows.
    """

    name = "svm"
    same_when_sparse = True
    # Then the time goes into the pairs of classes, and not into the kernel.
    most_classes = 20
    #: Rounding can change where, within its own tolerance, the solver stops.
    tolerance = 1e-2
    supported: ClassVar[dict[str, tuple[Any, ...] | None]] = {
        "kernel": ("rbf", "linear", "poly"),
        "probability": (False,),
        **dict.fromkeys(("C", "gamma", "degree", "coef0", "epsilon", "tol", "class_weight")),
        **dict.fromkeys(("shrinking", "cache_size", "decision_function_shape")),
    }

    def __init__(self, estimator: Any, fold: FoldData) -> None:
        self._estimator = estimator
        self._n_classes = 0 if fold.classes is None else len(fold.classes)
        if estimator.kernel == "poly" and estimator.coef0 < 0:
            raise Unsupported("a polynomial kernel with coef0 < 0 can have several solutions")
        if fold.response != "predict" and self._n_classes != 2:
            raise Unsupported(f"the SVM evaluator has no {fold.response} for several classes")
        # libsvm drops rows without weight, and then misreads a precomputed kernel.
        weights = fold.sample_weight
        used = np.arange(len(fold.y_train)) if weights is None else np.flatnonzero(weights)
        if self._n_classes:
            # The solver's own order: for a pair of classes it then reads whole runs of the matrix.
            used = used[np.argsort(fold.y_train[used], kind="stable")]
        self._y, self._weights = fold.y_train[used], None if weights is None else weights[used]
        self._params = self._solver_params(estimator, fold)
        self._pairs = np.array(list(combinations(range(self._n_classes), 2)), dtype=np.intp)

        self._means = fold.X_train.mean(axis=0, dtype=float)
        self._variances = fold.X_train.var(axis=0, dtype=float)
        self._X = np.vstack([fold.X_train[used], fold.X_test])
        # Distances from inner products lose digits far from the origin.
        self._origin = self._means * (estimator.kernel == "rbf")
        n_train = len(self._y)
        self._train, self._test = np.split(np.arange(len(self._X)), [n_train])
        self._most_rows = int((fold.memory / 8) ** 0.5)
        self._can_keep = 16 * len(self._X) * n_train <= fold.memory
        self._labels = self._n_classes > 0 and fold.response == "predict"
        self.tolerance = Family.tolerance if self._labels else 10 * estimator.tol

    def _solver_params(self, estimator: Any, fold: FoldData) -> dict[str, Any]:
        params = {
            name: getattr(estimator, name) for name in ("C", "tol", "shrinking", "cache_size")
        }
        if fold.classes is None:
            return params | {"epsilon": estimator.epsilon}
        if len(np.unique(self._y)) < len(fold.classes):
            raise Unsupported("a class has no weight in a fold")
        # The seed serves only probabilities, but seeding each fit would take longer than some.
        params["random_state"] = np.random.RandomState(0)
        if estimator.class_weight is not None:
            labels = fold.classes[fold.y_train]
            weights = compute_class_weight(estimator.class_weight, classes=fold.classes, y=labels)
            params["class_weight"] = dict(enumerate(weights))
        return params

    def move(self, base: Mask) -> None:
        # Nothing is carried over from the last base: it would save less than one fit costs.
        self._base = base.copy()
        self._rows = self._train
        self._products: Floats | None = None
        Z = self._columns(base)
        self._norms = np.einsum("ij,ij->i", Z, Z)
        if len(self._train) > _MANY_ROWS:
            self._rows = self._first_rows()
            if (kernel := self._kernel(base)) is not None:
                self._rows = self._narrow(_Subset(Z, self._norms, kernel), self._rows)[1]
        if len(self._rows) == len(self._train) and self._can_keep:
            self._products = Z @ Z[: len(self._train)].T

    def predict(self, flips: Indices) -> Prediction:
        values = np.zeros((len(flips), len(self._test)), dtype=np.intp if self._labels else float)
        unsure = np.zeros(len(flips), dtype=bool)
        for i, flip in enumerate(flips):
            decisions = self._decisions(flip)
            if decisions is None:
                unsure[i] = True
            elif self._labels:
                values[i] = self._votes(decisions > 0, decisions <= 0).argmax(axis=1)
            else:
                values[i] = -decisions[:, 0] if self._n_classes else decisions[:, 0]
        return Prediction(values, unsure)

    def undecided(self) -> Mask | None:
        """Return the rows whose label depends on where, within its tolerance, the solver stops."""
        if not self._labels:
            return None
        decisions, doubt = self._decisions(NO_FLIP), 10 * self._estimator.tol
        if decisions is None:
            return None
        fewest = self._votes(decisions > doubt, decisions < -doubt)
        most = self._votes(decisions >= -doubt, decisions <= doubt)
        winners = np.arange(len(most)), fewest.argmax(axis=1)
        most[winners] = fewest[winners]
        return most.argmax(axis=1) != winners[1]

    def _columns(self, columns: Mask | int) -> Floats:
        return np.subtract(self._X[:, columns], self._origin[columns], dtype=float)

    def _votes(self, first_wins: Mask, second_wins: Mask) -> Floats:
        classes = np.eye(self._n_classes)
        return first_wins @ classes[self._pairs[:, 0]] + second_wins @ classes[self._pairs[:, 1]]

    def _kernel(self, mask: Mask) -> Kernel | None:
        """Return the subset's kernel, or None where rounding or overflow would decide it."""
        estimator, means = self._estimator, self._means[mask]
        if not len(means):
            return None
        spread, squares = self._variances[mask].sum(), means @ means
        # The real solver does not centre the columns, and so is left with few digits.
        if not 1e-9 * squares < spread < 1e100:
            return None
        gamma = estimator.gamma
        if gamma == "scale":
            gamma = 1 / (spread + len(means) * means.var())
        elif gamma == "auto":
            gamma = 1 / len(means)
        return Kernel(estimator.kernel, float(gamma), estimator.degree, estimator.coef0)

    def _decisions(self, flip: int) -> Floats | None:
        """Return the test rows' decision values, or None if the real estimator must be asked."""
        mask, n_train = flipped(self._base, flip), len(self._train)
        if (kernel := self._kernel(mask)) is None:
            return None
        column, sign = self._columns(flip), 0.0 if flip == NO_FLIP else 2.0 * mask[flip] - 1
        # Taking away a column that dwarfs the others would cancel their digits.
        if self._products is not None and -sign * (column @ column) <= 0.99 * self._norms.sum():
            values = kernel.after_flip(self._products, self._norms, column, sign)
            fit = self._fit(values[:n_train], self._train)
            if fit is None:
                return None
            return values[n_train:, fit.support] @ fit.coefficients + fit.intercepts
        Z = self._columns(mask)
        subset = _Subset(Z, np.einsum("ij,ij->i", Z, Z), kernel)
        fit, rows = self._narrow(subset, self._rows)
        if fit is None and len(rows) <= self._most_rows:
            fit = self._fit(subset.among(rows), rows)
        return None if fit is None else subset.decide(fit, self._test)

    def _first_rows(self) -> Indices:
        """Return rows spread evenly over the targets, with some of every class."""
        order = np.argsort(self._y, kind="stable")
        each_class = np.searchsorted(self._y[order], np.arange(self._n_classes))
        return np.union1d(order[:: -(-len(order) // _FIRST_ROWS)], order[each_class])

    def _narrow(self, subset: _Subset, rows: Indices) -> tuple[_Fit | None, Indices]:
        """Solve on ``rows`` and as few others as it takes; also return the rows near the margin.

        If those are too many to be worth it, return no solution and all rows.
        """
        n_train = len(self._train)
        most_rows = int(0.4 * n_train) if n_train <= self._most_rows else self._most_rows
        for attempt in count():
            if len(rows) > most_rows or (solved := self._attempt(subset, rows)) is None:
                break
            fit, room, outside = solved
            wrong = outside[room[outside] < -self._estimator.tol / 2]
            room[fit.support] = room[wrong] = -np.inf
            needed = len(fit.support) + len(wrong)
            near = np.sort(np.argsort(room)[: needed + int(_SPARE * len(fit.support)) + 50])
            if not len(wrong):
                return fit, near if len(near) <= most_rows else rows
            if needed > 2 * most_rows:
                break
            if attempt >= _TRIAL_ROUNDS:
                rows = np.union1d(rows, near)
            elif len(wrong) > len(rows):
                # An early solution gets many rows wrong that a better one will not.
                rows = np.union1d(fit.support, wrong[:: -(-len(wrong) // (2 * len(rows)))])
            else:
                rows = near if len(near) <= most_rows else near[room[near] == -np.inf]
        return None, self._train

    def _attempt(self, subset: _Subset, rows: Indices) -> tuple[_Fit, Floats, Indices] | None:
        """Return the solution on ``rows``, every training row's room, and the other rows."""
        values = subset.among(rows)
        if (fit := self._fit(values, rows)) is None:
            return None
        outside = np.setdiff1d(self._train, rows, assume_unique=True)
        coefficients = np.zeros((len(rows), len(fit.intercepts)))
        coefficients[np.searchsorted(rows, fit.support)] = fit.coefficients
        decisions = np.empty((len(self._train), len(fit.intercepts)))
        decisions[rows] = values @ coefficients + fit.intercepts
        del values
        decisions[outside] = subset.decide(fit, outside)
        return fit, self._room(decisions), outside

    def _room(self, decisions: Floats) -> Floats:
        """Return how far each training row is on the right side of its margins."""
        if not self._n_classes:
            return self._estimator.epsilon - np.abs(decisions[:, 0] - self._y)
        room = np.full(len(self._y), np.inf)
        for pair, (first, second) in enumerate(self._pairs):
            for label, side in ((first, 1), (second, -1)):
                np.minimum(room, side * decisions[:, pair] - 1, out=room, where=self._y == label)
        return room

    def _fit(self, values: Floats, rows: Indices) -> _Fit | None:
        """Run the real solver on the kernel ``values`` between ``rows``; None if it cannot."""
        y, weights = self._y[rows], None if self._weights is None else self._weights[rows]
        if not len(rows) or not values.diagonal().max() < np.finfo(np.float32).max:
            return None
        if self._n_classes and not np.bincount(y, minlength=self._n_classes).all():
            return None
        model = type(self._estimator)(kernel="precomputed", **self._params)
        with config_context(assume_finite=True, skip_parameter_validation=True):
            model.fit(values, y, sample_weight=weights)
        support, dual = rows[model.support_], model.dual_coef_
        if self._n_classes <= 2:
            # For two classes scikit-learn makes the second the positive one.
            sign = -1 if self._n_classes else 1
            return _Fit(support, sign * dual.T, sign * model.intercept_)
        labels, (first, second) = self._y[support, None], self._pairs.T
        coefficients = (labels == first) * dual[second - 1].T + (labels == second) * dual[first].T
        return _Fit(support, coefficients, model.intercept_)
