"""Turns the user's scorer into a function of predictions."""

from contextlib import suppress
from typing import Any, NamedTuple, cast, get_args

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.metrics import get_scorer
from sklearn.utils import Tags, _safe_indexing, get_tags

from ..._types import Floats, Indices, Mask
from .._family import Response, Unsupported
from .._problem import Problem
from .._row_scores import RowMetric, row_metric
from ..refit import Scores
from ._metrics import OF_CONFIDENCES, OF_LABELS, OF_VALUES, Truth

#: The relative change in a prediction that rounding alone can explain.
_ROUNDING = 1e-11


class Metric(NamedTuple):
    """Scores one fold."""

    truth: Truth
    #: Gives NaN where scikit-learn's metric raises.
    scores: Scores
    by_row: RowMetric | None = None
    #: The test rows' targets as the user gave them.
    labels: Any = None

    def row_scores(self, values: NDArray[Any], score: float) -> Floats | None:
        """Return each test row's share of one subset's score, if the metric allows."""
        y, weights, classes, response = self.truth
        if classes is not None and response == "predict":
            y, values = self.labels, classes[values]
        return self.by_row.shares(y, values, weights, score) if self.by_row else None

    def slack(self, values: NDArray[Any], undecided: Mask | None) -> float:
        """Return how far rounding, and any answer on the undecided rows, can move a score."""
        best, worst = values.copy(), values.copy()
        y, n_classes = self.truth.y, self.truth.n_classes
        rows = np.zeros(len(y), dtype=bool) if undecided is None else undecided
        wrong = (y == 0).astype(np.intp)
        if not n_classes:
            reach = max(np.ptp(y), np.ptp(values))
            best[rows], worst[rows] = y[rows], y[rows] + reach
        elif self.truth.response == "predict":
            best[rows], worst[rows] = np.where(y < n_classes, y, wrong)[rows], wrong[rows]
        else:
            right = y == 1 if values.ndim == 1 else y[:, None] == np.arange(n_classes)
            largest = np.abs(values).max()
            is_probability = self.truth.response == "predict_proba"
            # Ranking metrics jump where rounding makes or breaks a tie.
            nudge = _ROUNDING * np.where(right, 1, -1) * (values if is_probability else largest)
            best, worst = values + nudge, values - nudge
            if is_probability:
                best[rows], worst[rows] = right[rows], np.eye(n_classes)[wrong[rows]]
                best, worst = best.clip(0, 1), worst.clip(0, 1)
            else:
                best[rows] = np.where(right[rows], 2 * largest, -2 * largest)
                worst[rows] = -best[rows]
        return float(np.ptp(self.scores(np.stack([values, best, worst]))))


class _Asked(Exception):
    """Carries the name of the method that a scorer called."""


class _Replay(BaseEstimator):
    """Stands in for a fitted model. Its methods take predictions for ``X`` and hand them back."""

    def __init__(self, model: Any, classes: NDArray[Any] | None) -> None:
        self.model = model
        self.classes = self.classes_ = classes

    def __sklearn_tags__(self) -> Tags:
        return get_tags(self.model)

    def __getattr__(self, name: str) -> Any:
        if name not in get_args(Response) or not hasattr(self.model, name):
            raise AttributeError(name)

        def respond(values: NDArray[Any] | None) -> NDArray[Any]:
            if values is None:
                raise _Asked(name)
            return values if name != "predict" or self.classes is None else self.classes[values]

        respond.__name__ = name
        return respond


class Scoring:
    """The method that a run's scorer calls, and its metric on each fold."""

    def __init__(self, problem: Problem, model: Any, classes: NDArray[Any] | None) -> None:
        self._y = problem.y
        self._model = model
        self._by_row = row_metric(model, problem.scoring)
        table = OF_VALUES if classes is None else OF_LABELS | OF_CONFIDENCES
        default = "r2" if classes is None else "accuracy"
        name = default if problem.scoring is None else problem.scoring
        self._scorer = get_scorer(name) if problem.scoring is None else problem.scorer
        if not isinstance(name, str):
            if type(self._scorer) is not type(get_scorer(default)):
                raise Unsupported("the scorer is a function that may need the fitted model")
            name = next((n for n in table if vars(get_scorer(n)) == vars(self._scorer)), "")
        self._fast = table.get(name)
        self.response: Response = "predict"
        if name in OF_CONFIDENCES or not self._fast:
            try:
                self._scorer(_Replay(model, classes), None, None)
            except _Asked as asked:
                self.response = cast(Response, asked.args[0])
        self.ranked = self.response != "predict" and name != "neg_log_loss"

    def metric(self, truth: Truth, test: Indices) -> Metric:
        """Return our own metric if there is one for this fold, else scikit-learn's."""
        scores = self._own(truth)
        return Metric(
            truth, scores or self._replayed(truth, test), self._by_row, np.asarray(self._y)[test]
        )

    def _own(self, truth: Truth) -> Scores | None:
        if self._fast is None:
            return None
        if truth.y.ndim == 1:
            return self._fast(truth)
        # Each of these scorers is the plain mean over the targets.
        each = [f for y in truth.y.T if (f := self._fast(truth._replace(y=y.copy())))]
        if len(each) < truth.y.shape[1]:
            return None
        return lambda values: np.mean(
            np.column_stack([f(values[..., target]) for target, f in enumerate(each)]), axis=1
        )

    def _replayed(self, truth: Truth, test: Indices) -> Scores:
        model = _Replay(self._model, truth.classes)
        y = _safe_indexing(self._y, test)
        params = {} if truth.weights is None else {"sample_weight": truth.weights}

        def scores(values: NDArray[Any]) -> Floats:
            result = np.full(len(values), np.nan)
            for subset, value in enumerate(values):
                # A NaN sends the subset to the real estimator, which reports the error.
                with suppress(Exception):
                    result[subset] = self._scorer(model, value, y, **params)
            return result

        return scores
