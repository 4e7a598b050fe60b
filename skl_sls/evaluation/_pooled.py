"""Scores of the pooled out-of-fold predictions, for folds that are too small for the metric."""

from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import Tags, get_tags

from .._data import take_columns, take_rows
from .._types import Floats, Indices, Mask
from ..search import Batch, Batches, Failure, flipped
from ._generic import GenericEvaluator
from ._problem import Problem
from ._protocol import FoldResult, FoldResults, OutputRequest, Request, round_numbers
from ._row_scores import row_metric
from ._small_folds import own_scorer
from .refit import cut_params


def refitting_evaluator(problem: Problem, **options: Any) -> GenericEvaluator:
    """Return the evaluator that fits the real estimator, and pools if the problem needs it."""
    return (PooledEvaluator if problem.pooled else GenericEvaluator)(problem, **options)


class PooledEvaluator(GenericEvaluator):
    """Takes the metric once, on all folds' predictions, and shares the score out among the folds.

    A fold's score is the pooled score plus what its rows add to it, so the mean over the folds is
    the pooled score, and their spread shows its error. No subset can be raced.
    """

    def __init__(self, problem: Problem, **options: Any) -> None:
        super().__init__(problem, **options)
        self._problem = problem
        self._limit = options.get("eval_timeout") or np.inf
        self._row_metric = row_metric(problem.estimator, problem.scoring)
        self._scorer = own_scorer(problem.estimator) if problem.scoring is None else problem.scorer
        #: Until the scorer turns out to need more of a model than its predictions.
        self._pools = True

    def __call__(
        self,
        base: Mask,
        flips: Indices,
        racing_threshold: Floats | None = None,
        *,
        columns: Callable[[Mask], Mask] = np.asarray,
    ) -> Batches:
        folds = range(len(self._problem.folds))
        for mask in (columns(flipped(base, flip)) for flip in flips):
            results = self._round([Request(mask, fold) for fold in folds], self._limit)
            failure = next((result.failure for result in results if result.failure), None)
            yield Batch(
                np.array([[result.score for result in results]]),
                np.array([sum(result.seconds for result in results)]),
                {0: failure} if failure else {},
            )

    def score_each(self, requests: Sequence[Request]) -> FoldResults:
        """Pool the first request for each fold, then the second ones, and so on."""
        rounds = round_numbers(requests)
        results = {}
        for number in rounds:
            if number not in results:
                members = [one for one, n in zip(requests, rounds, strict=True) if n == number]
                results[number] = iter(self._round(members, np.inf))
            yield next(results[number])

    def _round(self, requests: list[Request], limit: float) -> list[FoldResult]:
        """Return a result for each request. They all fail together."""
        results, seconds, failure = [], 0.0, None
        asked = [OutputRequest(*one) for one in requests] if self._pools else requests
        with closing(super().score_each(asked)) as answers:
            for result in answers:
                results.append(result)
                seconds += result.seconds
                late = Failure("timeout", "It ran for longer than eval_timeout.")
                if failure := result.failure or (late if seconds >= limit else None):
                    break
        error = results[-1].error
        if failure is None:
            try:
                return self._shared_out(requests, results) if self._pools else results
            except Exception as raised:
                # scikit-learn's own scorers need nothing but predictions.
                if isinstance(raised, AttributeError | TypeError) and not hasattr(
                    self._scorer, "_score_func"
                ):
                    self._pools = False
                    return self._round(requests, limit)
                error, failure = raised, Failure("failed", f"{type(raised).__name__}: {raised}")
                self.first_error = self.first_error or error
        return [FoldResult(np.nan, seconds / len(requests), failure, error)] * len(requests)

    def _shared_out(self, requests: list[Request], results: list[FoldResult]) -> list[FoldResult]:
        problem, n_folds = self._problem, len(requests)
        tests = [problem.folds[request.fold][1] for request in requests]
        rows, folds = np.concatenate(tests), np.repeat(range(n_folds), list(map(len, tests)))
        X = take_columns(problem.X, np.flatnonzero(np.any([one.mask for one in requests], axis=0)))
        outputs, classes = _joined([result.outputs or {} for result in results])
        if classes is not None and problem.y.shape[1:] == (len(classes),):
            classes = [np.arange(2)] * len(classes)  # Two labels would pass for two classes.

        def judged(part: Any) -> tuple[float, Any, Any, Any]:
            data = take_rows(X, rows[part]), take_rows(problem.y, rows[part])
            model = _PooledModel(
                problem.estimator, data[0], {k: v[part] for k, v in outputs.items()}
            )
            if classes is not None:
                model.classes_ = classes
            params = cut_params(problem.score_params, rows[part], X.shape[0])
            return float(self._scorer(model, *data, **params)), model, data, params

        score, model, (table, y), params = judged(slice(None))
        if not np.isfinite(score):
            raise ValueError(f"The score of the pooled predictions was {score}.")
        weights, shares = params.get("sample_weight"), None
        if self._row_metric:
            shares = self._row_metric.of_model(model, table, y, weights, score)
        if shares is None:
            without = np.full(n_folds, np.nan)  # The jackknife.
            for fold in range(n_folds if n_folds > 1 else 0):
                with suppress(ValueError):
                    without[fold] = judged(folds != fold)[0]
            gains = np.nan_to_num(score - without, posinf=0, neginf=0) * (n_folds - 1)
        else:
            weights = np.ones(len(rows)) if weights is None else np.asarray(weights, dtype=float)
            shares = n_folds * (shares - score * weights / weights.sum())
            gains = np.bincount(folds, shares)
            shares += score / np.bincount(folds)[folds]
        return [
            result._replace(
                score=score + gain,
                row_scores=None if shares is None else shares[folds == fold],
                outputs=None,
            )
            for fold, (result, gain) in enumerate(zip(results, gains - gains.mean(), strict=True))
        ]


def _joined(folds: list[dict[str, Any]]) -> tuple[dict[str, Any], Any]:
    """Return the folds' outputs by method, and their classes. A fold's model may lack a class."""
    known = [fold["classes_"] for fold in folds if "classes_" in fold]
    classes: Any = max(known, key=len, default=None)
    uneven = any(not np.array_equal(own, classes) for own in known)
    if uneven:
        classes = np.unique(np.concatenate(known))

    def widened(fold: dict[str, Any], method: str) -> Any:
        values = fold[method]
        if not uneven or method == "predict":
            return values
        values = np.column_stack([-values, values]) if values.ndim == 1 else values
        least = 0 if method == "predict_proba" else np.finfo(values.dtype).min
        wide = np.full((len(values), len(classes)), least, dtype=values.dtype)
        wide[:, np.searchsorted(classes, fold["classes_"])] = values[:, : len(fold["classes_"])]
        return wide[:, 1] if method == "decision_function" and wide.shape[1] == 2 else wide

    methods = folds[0].keys() - {"classes_"}
    return {m: np.concatenate([widened(fold, m) for fold in folds]) for m in methods}, classes


class _PooledModel:
    """Stands in for a model, with the predictions that the folds' models made for ``X``."""

    classes_: Any

    def __init__(self, estimator: Any, X: Any, outputs: dict[str, Any]) -> None:
        self._estimator, self._X = estimator, X
        for name, values in outputs.items():
            setattr(self, name, self._method(name, values))

    def _method(self, name: str, values: Any) -> Callable[[Any], Any]:
        def method(X: Any) -> Any:
            if X is not self._X and not _cells(X).equals(_cells(self._X)):
                raise TypeError("There are no predictions for other rows.")
            return values.copy()

        method.__name__ = name
        return method

    def score(self, X: Any, y: Any, **params: Any) -> float:
        return own_scorer(self._estimator)(self, X, y, **params)

    def __sklearn_tags__(self) -> Tags:
        return get_tags(self._estimator)


def _cells(X: Any) -> pd.DataFrame:
    return pd.DataFrame(np.atleast_2d(np.asarray(X)))
