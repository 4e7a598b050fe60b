"""`LinearDiscriminantAnalysis`."""

from typing import Any, ClassVar

import numpy as np

from ...._types import Floats, Mask
from ..._family import FoldData, Unsupported
from ..numerics import Rows
from ._centring import centred_by_class
from ._design import Answer, Design, by_column, precision, products
from ._least_squares import Count, Decisions, LeastSquaresFamily

# A direction between the classes with less than this share of the variance changes no value.
_NEGLIGIBLE = 1e-14
_SPARE_DIRECTIONS = 5


class LDAFamily(LeastSquaresFamily):
    """Solves the pooled within-class correlation matrix for the class means."""

    name = "lda"
    supported: ClassVar[dict[str, tuple[Any, ...] | None]] = {
        "n_components": (None, 1),
        "priors": None,
        "store_covariance": None,
        "tol": None,
    }

    def __init__(self, estimator: Any, fold: FoldData) -> None:
        self._response, self._tol = fold.response, estimator.tol
        self._priors = _priors(estimator, fold)
        X, epsilon, n_classes = Rows.of(fold.X_train), precision(fold), len(self._priors)
        data = centred_by_class(X, fold.y_train)
        means, squares = data.X_means, products(data.columns, X.shape[1], data.Y)[0]
        spread, level = np.sqrt(squares / len(X)), np.abs(means).max(axis=0)
        self._flat = squares == 0
        # scikit-learn scales up whatever rounding leaves of a column that is constant by class.
        self._noisy = (spread < 1e3 * epsilon * level) & ~_exact_means(fold, self._flat)
        spread[spread == 0] = 1
        norms = spread * np.sqrt(len(X))

        # The intercepts follow from the class means' decision values, so the means are test rows.
        centre = means.mean(axis=0) if n_classes == 2 else self._priors @ means
        moments = np.diff(means, axis=0) if n_classes == 2 else means - centre
        rows = fold.X_test if n_classes == 2 else np.vstack([means, fold.X_test])
        test, extent = by_column(rows, centre, float)
        test /= spread[:, None]
        design = Design(
            columns=lambda columns: data.columns(columns) / norms[columns, None],
            Y=data.Y,
            n_rows=len(X),
            squares=squares / norms**2,
            test=test,
            moments=np.ascontiguousarray((moments / spread * ~self._flat).T),
            extent=extent / spread,
            noise=np.full(len(moments), 1 + np.median(level / spread)),
            epsilon=epsilon,
            memory=fold.memory,
            keep_ties=fold.ranked,
            absolute_cutoff=max(estimator.tol, epsilon),
        )
        self._prepare(design, np.ones(len(moments)))

    def _decide(self, answer: Answer, count: Count) -> Decisions:
        values, error = answer.values, answer.error.max(axis=1)
        if self._noisy.any():
            error[count(self._noisy) > 0] = np.inf
        if self._flat.any():
            error[count(~self._flat) == 0] = np.inf
        logs, n_classes = np.log(self._priors), len(self._priors)
        if n_classes == 2:
            offsets = np.full((len(values), 1), logs[1] - logs[0])
        else:
            between, values = values[:, :, :n_classes], values[:, :, n_classes:].copy()
            offsets = logs - between.diagonal(axis1=1, axis2=2) / 2
            n_columns = int(count(np.ones_like(self._flat)).max())
            error[self._drops_a_direction(between, n_columns)] = np.inf
        return Decisions(values, offsets, self._margin * (error + 1))

    def _drops_a_direction(self, between: Floats, n_columns: int) -> Mask:
        """Tell where scikit-learn cuts off a faint direction in which the class means differ."""
        roots, width = np.sqrt(self._priors)[:, None], n_columns + _SPARE_DIRECTIONS
        if 2 * width < len(roots):
            # The means span no more directions than there are columns, so a few random mixtures of
            # the classes span them too, and the matrix can be taken on those (Halko et al., 2011).
            mixtures = np.random.default_rng(0).normal(size=(len(roots), width))
            basis = roots * np.linalg.qr(roots * (between @ (roots * mixtures)))[0]
            variances = np.linalg.eigvalsh(basis.transpose(0, 2, 1) @ between @ basis)
        else:
            variances = np.linalg.eigvalsh(between * (roots * roots.T))
        rest, largest = variances[:, 1:], variances[:, -1:]
        faint = (rest > _NEGLIGIBLE * largest) & (rest < 1.1 * self._tol**2 * largest)
        return faint.any(axis=1)


def _priors(estimator: Any, fold: FoldData) -> Floats:
    counts = np.bincount(fold.y_train)
    if len(counts) < 2 or counts.max() < 2:
        raise Unsupported("a training fold has a single class, or a single row of each")
    if estimator.priors is None:
        return counts / counts.sum()
    priors = np.asarray(estimator.priors, float)
    if priors.shape != counts.shape or not priors.min() > 0:
        raise Unsupported("priors is not one positive number for each class of a training fold")
    if 1e-12 < abs(priors.sum() - 1) <= 1e-5:
        raise Unsupported("priors add up to nearly 1, where scikit-learn does not rescale them")
    return priors / priors.sum()


def _exact_means(fold: FoldData, flat: Mask) -> Mask:
    """Tell which flat columns are sure to be flat for scikit-learn too, in its own precision."""
    exact, X = (
        flat.copy(),
        Rows.of(fold.X_train).columns(np.flatnonzero(flat)).astype(fold.X_train.dtype),
    )
    for c in range(fold.y_train.max() + 1) if flat.any() else ():
        rows = X[fold.y_train == c]
        exact[flat] &= np.cumsum(rows, axis=0)[-1] / len(rows) == rows[0]
    return exact
