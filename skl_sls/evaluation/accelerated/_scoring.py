"""Turns the user's scorer into a function of predictions."""

from contextlib import suppress
from typing import Any, NamedTuple, cast, get_args

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.utils import Tags, _safe_indexing, get_tags

from ..._types import Floats, Indices, Mask
from .._family import Response, Unsupported
from .._problem import Problem
from ..columnwise import only_weights
from ..metrics import METRICS, Metric, Scores, Truth, find_metric, is_stock_scorer, own_scorer

#: The relative change in a prediction that rounding alone can explain.
_ROUNDING = 1e-11
_LOG_LOSS = METRICS["neg_log_loss"].by_subset


class FoldMetric(NamedTuple):
    """Scores one fold."""

    truth: Truth
    #: Gives NaN where scikit-learn's metric raises.
    scores: Scores
    metric: Metric | None = None
    #: The test rows' targets as the user gave them.
    labels: Any = None

    def row_scores(self, values: NDArray[Any], score: float) -> Floats | None:
        """Return each test row's share of one subset's score, if the metric allows."""
        y, weights, classes, response = self.truth
        if classes is not None and response == "predict":
            y, values = self.labels, classes[values]
        return self.metric.shares(y, values, weights, score) if self.metric else None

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


def cut_weights(weights: Floats | None, rows: Indices) -> Floats | None:
    """Return the weights of some rows, or raise `Unsupported` if they are all zero."""
    if weights is None:
        return None
    if not weights[rows].any():
        raise Unsupported("all of a fold's weights are zero")
    return weights[rows]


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
        self._scorer = own_scorer(model) if problem.scoring is None else problem.scorer
        if not is_stock_scorer(self._scorer):
            raise Unsupported("the scorer is a function that may need the fitted model")
        self._metric = metric = find_metric(model, problem.scoring)
        self._fast = metric.by_subset if metric.of_classes == (classes is not None) else None
        self._weights = only_weights(problem.score_params, problem.X.shape[0])
        self.response: Response = "predict"
        if metric.methods != ("predict",) or not self._fast:
            try:
                self._scorer(_Replay(model, classes), None, None)
            except _Asked as asked:
                self.response = cast(Response, asked.args[0])
        self.ranked = self.response != "predict" and self._fast is not _LOG_LOSS

    def serves(self, other: Scoring) -> bool:
        """Tell whether predictions that are sure for this scorer are so for ``other`` too."""
        return other.response == self.response and (self.ranked or not other.ranked)

    def metric(self, y: NDArray[Any], classes: NDArray[Any] | None, test: Indices) -> FoldMetric:
        """Return our own metric if there is one for this fold, else scikit-learn's."""
        truth = Truth(y, cut_weights(self._weights, test), classes, self.response)
        scores = self._own(truth)
        return FoldMetric(
            truth, scores or self._replayed(truth, test), self._metric, np.asarray(self._y)[test]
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
