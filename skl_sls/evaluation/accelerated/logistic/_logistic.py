"""`LogisticRegression` with its default solver.

That solver stops short of the optimum, on unscaled data by far, and the user's scores are those of
where it stops. So each base is fitted with the solver's own steps. If they end near the optimum,
the neighbours get their optima by Newton steps from the base's. If not, or if the test rows are so
few that each label counts, they get the solver's own steps too. A long run of those steps magnifies
rounding, and where that changes the answer, the real estimator is asked.

A fit's *blur* is how far its decision values may be from the real estimator's.
"""

from contextlib import suppress
from typing import Any, ClassVar

import numpy as np
from sklearn.utils.class_weight import compute_class_weight

from ...._types import Floats, Indices, Mask
from ....search import ITSELF, NO_FLIP
from ..._family import Family, FoldData, Prediction, Unsupported
from ..numerics import Rows, classify, combine, leads, runs, stored_type
from ._lbfgs import NO_PRECONDITIONER, minimize
from ._log_loss import Loss
from ._newton import Newton, probabilities

# Two fits are near if they differ by this much in the mean probability that changes hands, which
# is about the share of labels that do, and by this much in the typical decision value.
_NEAR_PROBABILITY = 3e-3
_NEAR_DECISION = 0.1
# With fewer test rows, one label is much of the tolerance.
_MANY_ROWS = 150
# Up to this many steps, rounding leaves no trace in the solver's result.
_SHORT_RUN = 60
# With few test rows, runs up to this long are worth following though the optimum is near.
_MEDIUM_RUN = 150
# About how far a short run's decision values move when the real one is in float32.
_FLOAT32_BLUR = 1e-3
# SciPy gives up after 15,000 evaluations of the loss, whatever max_iter is.
_LONGEST_RUN = 13_000
# The Hessian may cost as much as this many runs of the solver.
_HESSIAN_RUNS = 8


class LogisticFamily(Family):
    """Follows scikit-learn's solver, or goes straight to the optimum where that ends near it."""

    name = "logistic"
    supported: ClassVar[dict[str, tuple[Any, ...] | None]] = {
        "C": None,
        "alpha": None,
        "class_weight": None,
        "fit_intercept": None,
        "intercept_scaling": None,
        "l1_ratio": (None, 0),
        "max_iter": None,
        "n_jobs": None,
        "penalty": ("l2", None),
        "random_state": None,
        "solver": ("lbfgs",),
        "tol": None,
        "warm_start": None,
    }
    tolerance = 1e-2
    same_when_sparse = reads_rows = True

    def __init__(self, estimator: Any, fold: FoldData) -> None:
        if estimator.max_iter < 1:
            raise Unsupported("max_iter is 0")
        self._tol, self._max_iter = float(estimator.tol), min(int(estimator.max_iter), _LONGEST_RUN)
        self._response, self._memory = fold.response, fold.memory
        self._single = fold.X_train.dtype == np.float32
        self._least_blur = _FLOAT32_BLUR if self._single else 0.0
        X = Rows.of(fold.X_train)
        self._by_column, self._rows = X.transposed(), X.rows
        self._test = np.array(fold.X_test.T, stored_type(fold.X_test), order="C")
        self._few_rows = len(fold.X_test) < _MANY_ROWS
        self._fit_intercept = estimator.fit_intercept
        n_classes = fold.y_train.max() + 1
        coded = np.arange(1 if n_classes == 2 else 0, n_classes)
        self._targets = (fold.y_train == coded[:, None]).astype(float)
        weights = _weights(estimator, fold)
        self._weights = weights / weights.sum()
        # Weights that differ in their last bits, to see how far rounding moves the result.
        self._twin_weights = self._weights * (1 + 2.0**-50)
        penalised = getattr(estimator, "penalty", "l2") is not None
        # From scikit-learn 1.10, C counts only if it is set.
        alpha = estimator.alpha if estimator.C == "deprecated" else 1 / estimator.C
        self._strength = alpha / weights.sum() if penalised else 0.0

    def move(self, base: Mask) -> None:
        """Fit the base, and find out from it how its neighbours can be answered."""
        self._fit_base(base)
        self._plan()

    def predict_subset(self, mask: Mask) -> Prediction:
        """Predict for one subset: after a short run, exactly as scikit-learn does."""
        self._fit_base(mask)
        if not self._follows:
            self._plan()
        prediction = self.predict(ITSELF)
        del self._loss  # It holds a copy of the subset's columns.
        return prediction

    def _fit_base(self, base: Mask) -> None:
        self._columns = columns = base.nonzero()[0]
        self._places = np.full(len(base) + 1, -1, dtype=np.intp)
        self._places[columns] = np.arange(len(columns))
        size, n_rows = len(columns), len(self._rows)
        rows = np.full((size + 1, n_rows), float(self._fit_intercept))
        for run in runs(size, self._by_column.shape[1]):
            rows[:size][run] = self._by_column[columns[run]].take(self._rows, axis=1)
        penalty = np.full(size + 2, self._strength)
        penalty[size] = 0 if self._fit_intercept else 1
        self._loss = Loss(rows, np.zeros(n_rows), size + 1, penalty, self._targets, self._weights)

        self._stopped, n_steps = self._follow(self._loss)
        self._n_steps, short = n_steps, 0 <= n_steps <= _SHORT_RUN
        self._newton: Newton | None = None
        # How far the base's decision values may be from the real estimator's.
        self._blur = self._least_blur if short else np.inf
        self._follows = short

    def _plan(self) -> None:
        n_steps, short = self._n_steps, self._follows
        worth_following = self._few_rows and (
            short or (n_steps <= _MEDIUM_RUN and not self._single)
        )
        if 0 <= n_steps < self._max_iter and not worth_following:
            self._try_newton()
        if n_steps > _SHORT_RUN and self._newton is None:
            blur = self._scatter(self._loss, self._stopped, NO_FLIP)
            self._follows, self._blur = blur < np.inf, blur

    def _try_newton(self) -> None:
        n_classes, n_rows = self._targets.shape
        n_coefficients = self._stopped.size
        needed = 8 * (4 * n_coefficients**2 + 2 * n_classes**2 * n_rows)
        cost = n_coefficients / 4 + n_coefficients**2 / n_rows
        small = cost <= _HESSIAN_RUNS * 3 * self._n_steps
        # Without a penalty there may be no optimum.
        if not (self._strength and small and needed <= self._memory):
            return
        with suppress(np.linalg.LinAlgError):
            newton = Newton(self._loss, self._stopped, self._tol)
            blur = self._distance(newton.coef, self._stopped, NO_FLIP)
            if blur < np.inf:
                self._newton, self._blur = newton, blur

    def predict(self, flips: Indices) -> Prediction:
        """Predict for the base with each flip in turn."""
        values = np.zeros((len(flips), len(self._targets), self._test.shape[1]))
        error = np.empty(len(flips))
        for row, flip in enumerate(flips.tolist()):
            coef, blur = self._fit(flip)
            # Among many rows, the few labels that a blur can change are within the tolerance.
            error[row] = (4 * blur if self._few_rows or blur == np.inf else 0) + 1e-9
            if blur < np.inf:
                values[row] = self._values(coef, flip)
        return classify(values, np.zeros(values.shape[:2]), error, self._response)

    def undecided(self) -> Mask | None:
        """Return the test rows whose labels depend on just where the solver stops."""
        if self._response != "predict":
            return None
        return leads(self._values(self._stopped, NO_FLIP)) < 4 * self._blur

    def _fit(self, flip: int) -> tuple[Floats, float]:
        """Return the coefficients and their blur, which is infinite if they are of no use."""
        newton, place = self._newton, int(self._places[flip])
        if flip == NO_FLIP:
            return self._stopped if newton is None else newton.coef, self._blur
        if place < 0:
            own = self._by_column[flip][self._rows].astype(float, copy=False)
            loss = self._loss._replace(own=own, idle=-1)
        else:
            loss = self._loss._replace(idle=place)
        if newton is not None:
            coef = newton.add(loss) if place < 0 else newton.remove(loss)
            if coef is not None:
                return coef, self._blur
        if not self._follows:
            return self._stopped, np.inf
        coef, n_steps = self._follow(loss)
        if n_steps <= _SHORT_RUN:
            return coef, self._least_blur if n_steps >= 0 else np.inf
        # Measuring the blur takes a second run. A run about as long as the base's has the base's.
        alike = self._n_steps > _SHORT_RUN and n_steps <= 1.25 * self._n_steps
        steady = self._blur < 1e-6 and n_steps < self._max_iter
        if alike and (steady or not self._few_rows):
            return coef, self._blur
        return coef, self._scatter(loss, coef, flip)

    def _follow(self, loss: Loss) -> tuple[Floats, int]:
        """Take the steps of scikit-learn's solver. Return the coefficients and the step count."""
        coef = np.zeros((len(loss.targets), len(loss.penalty)))
        return coef, minimize(loss, coef.reshape(-1), NO_PRECONDITIONER, self._tol, self._max_iter)

    def _scatter(self, loss: Loss, coef: Floats, flip: int) -> float:
        """Return the `_distance` by which other rounding moves the solver's result."""
        if self._single:
            # No run in float64 shows what the real one's rounding does.
            return np.inf
        twin, n_steps = self._follow(loss._replace(weights=self._twin_weights))
        return self._distance(coef, twin, flip) if n_steps >= 0 else np.inf

    def _distance(self, coef: Floats, other: Floats, flip: int) -> float:
        """Return the typical gap between two fits' decision values, or infinity unless near."""
        ours, theirs = self._values(coef, flip), self._values(other, flip)
        moved = np.abs(probabilities(ours) - probabilities(theirs)).sum(axis=0).mean()
        typical = float(np.sqrt(np.mean((ours - theirs) ** 2)))
        near = moved / min(len(coef), 2) <= _NEAR_PROBABILITY
        if self._response != "predict":
            near &= typical <= _NEAR_DECISION
        return typical if near else np.inf

    def _values(self, coef: Floats, flip: int) -> Floats:
        """Return the decision values by class and test row."""
        values = combine(coef[:, :-2].copy(), self._test, self._columns) + coef[:, -2:-1]
        if flip != NO_FLIP:
            values += coef[:, -1:] * self._test[flip]
        return values


def _weights(estimator: Any, fold: FoldData) -> Floats:
    weights = np.ones(len(fold.y_train)) if fold.sample_weight is None else fold.sample_weight
    if fold.classes is not None and estimator.class_weight is not None:
        by_class = compute_class_weight(
            estimator.class_weight,
            classes=fold.classes,
            y=fold.classes[fold.y_train],
            sample_weight=weights,
        )
        weights = weights * by_class[fold.y_train]
    if not (weights.min() >= 0 and np.bincount(fold.y_train, weights).min() > 0):
        raise Unsupported("a training fold has negative weights, or a class without any")
    return weights
