"""`Lasso` and `ElasticNet`: scikit-learn's own solver, on the fold's Gram matrix."""

from typing import Any, ClassVar

import numpy as np
from sklearn import config_context
from sklearn.linear_model import enet_path

from ...._types import Floats, Indices, Mask
from ....search import flipped
from ..._family import Family, FoldData, Prediction
from ..numerics import combine
from ._design import Gram, regression_design

_FLOAT32_TOLERANCE = 1e-3


class ElasticNetFamily(Family):
    """Each subset starts from zero, and so takes the real estimator's steps at less cost."""

    name = "elastic_net"
    supported: ClassVar[dict[str, tuple[Any, ...] | None]] = dict.fromkeys(
        (
            "alpha",
            "l1_ratio",
            "fit_intercept",
            "positive",
            "max_iter",
            "tol",
            "copy_X",
            "warm_start",
        )
    )
    same_when_sparse = True
    reads_rows = True
    #: Rounding can make the solver stop one pass sooner or later.
    tolerance = 1e-5

    def __init__(self, estimator: Any, fold: FoldData) -> None:
        y, weights = fold.y_train[:, None], fold.sample_weight
        self._design, self._mean = regression_design(
            fold, y, weights, centre=estimator.fit_intercept
        )
        self._gram = Gram(self._design)
        # The solver multiplies alpha by the number of rows that it gets, which is not the real one.
        self._penalty = estimator.alpha * (len(y) if weights is None else weights.sum())
        self._params = {
            name: getattr(estimator, name) for name in ("l1_ratio", "positive", "max_iter", "tol")
        }
        self.tolerance = max(self.tolerance, estimator.tol / 10)
        if fold.X_train.dtype == np.float32:
            self.tolerance = max(self.tolerance, _FLOAT32_TOLERANCE)

    def move(self, base: Mask) -> None:
        """Make ``base`` the base subset."""
        self._base = base

    def predict(self, flips: Indices) -> Prediction:
        """Predict for the base with each flip in turn."""
        with config_context(skip_parameter_validation=True):
            values = np.array([self._values(flipped(self._base, flip)) for flip in flips])
        return Prediction(values, ~np.isfinite(values).all(axis=1))

    def _values(self, mask: Mask) -> Floats:
        design, columns = self._design, mask.nonzero()[0]
        if len(columns) <= len(design.Y):
            # Beside a Gram matrix, the solver reads only the shape of X and the norm of y.
            X, y = np.zeros((1, len(columns))), design.noise
            given = {"precompute": self._gram.among(columns), "Xy": design.moments[columns, 0]}
        else:
            X, y, given = design.columns(columns).T, design.Y[:, 0], {"precompute": False}
        alphas = [self._penalty / len(X)]
        coef = enet_path(X, y, alphas=alphas, check_input=False, **given, **self._params)[1][:, 0]
        used = coef.nonzero()[0]
        return combine(coef[None, used], design.test, columns[used])[0] + self._mean
