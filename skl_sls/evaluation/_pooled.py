"""Scores of the pooled out-of-fold predictions, for folds that are too small for the metric."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import Tags, get_tags

from .._data import FeatureMap, take_columns, take_rows
from .._types import Mask
from ..search import Failure, flipped
from ._parts import PartSums
from ._problem import Problem
from ._protocol import Answers, Evaluator, FoldResult, Request, Results, Wrapper
from .metrics import find_metric, is_stock_scorer, own_scorer
from .refit import cut_params, unscored, verdict


class PooledEvaluator(Wrapper):
    """Takes a metric once, on all folds' predictions, if the folds are too small for it.

    The deciding score is shared out: a fold's is the pooled score plus what its rows add to it, so
    their mean is the pooled score, and their spread shows its error. No subset can then be raced.

    The first request for each fold is pooled with the other first ones, and so on.
    """

    def __init__(
        self, inner: Evaluator, problem: Problem, features: FeatureMap, timeout: float | None
    ) -> None:
        super().__init__(inner)
        self._problem, self._features, self._timeout = problem, features, timeout
        self._by_part = PartSums(problem)
        #: Until the deciding scorer turns out to need more of a model than its predictions.
        self._pools = problem.pooled

    def evaluate(self, requests: Sequence[Request]) -> Answers:
        rounds: defaultdict[int, list[Request]] = defaultdict(list)
        n_asked: defaultdict[int | None, int] = defaultdict(int)
        numbers = []
        for request in requests:
            numbers.append(n_asked[request.fold])
            n_asked[request.fold] += 1
            if request.fold is not None:
                rounds[numbers[-1]].append(request)
        pending: dict[int, list[FoldResult]] = {}
        for request, number in zip(requests, numbers, strict=True):
            if request.fold is None:
                yield from self._neighbours(request)
                continue
            if number not in pending:
                pending[number] = self._round(rounds[number])
            yield Results.of_fold(self._by_part(pending[number].pop(0), request.fold))

    def _neighbours(self, request: Request) -> Answers:
        if not self._problem.pooled:
            yield from self._ask([request])
            return
        n_folds = len(self._problem.folds)
        for flip in request.flips:
            mask = flipped(request.mask, flip)
            folds = self._round([Request(mask, fold) for fold in range(n_folds)], self._timeout)
            if failure := folds[0].failure:
                folds = [folds[0]._replace(seconds=sum(fold.seconds for fold in folds))]
            yield Results.of_subset(folds, n_folds, failure)

    def _round(self, requests: list[Request], limit: float | None = None) -> list[FoldResult]:
        """Return a result for each request. If the deciding metric is pooled, all fail together."""
        if not self._problem.pooled:
            own = list(self.inner.score_each(requests))
            self.first_error = self.inner.first_error
            return self._scored(requests, own) if all(one.outputs for one in own) else own
        results, failure = [], None
        asked = [request._replace(outputs=self._pools) for request in requests]
        with closing(self.inner.score_each(asked)) as answers:
            for result in answers:
                results.append(result)
                if failure := verdict(results, len(requests), None, limit):
                    break
        error = results[-1].error
        if failure is None:
            try:
                return self._scored(requests, results)
            except Exception as raised:
                if self._pools and _needs_model(self._problem, raised):
                    self._pools = False
                    return self._round(requests, limit)
                error, failure = raised, Failure("failed", f"{type(raised).__name__}: {raised}")
        self.first_error = self.first_error or error
        seconds = sum(result.seconds for result in results)
        return [FoldResult(np.nan, seconds / len(requests), failure, error)] * len(requests)

    def _scored(self, requests: list[Request], results: list[FoldResult]) -> list[FoldResult]:
        """Return the results with their pooled scores in place of their predictions."""
        problem = self._problem
        columns = self._features.columns(np.any([request.mask for request in requests], axis=0))
        pool = _Pool(problem, columns, [request.fold for request in requests], results)
        if self._pools:
            results = pool.shared_out(results)
        for name in problem.pooled_further:
            if (score := self._further(name, pool)) is None:
                continue
            if len(requests) < len(problem.folds):
                score = np.nan  # Some of the folds say little about a metric that needs them all.
            for result in results:
                assert result.further is not None
                result.further[problem.further_names.index(name)] = score
        return [result._replace(outputs=None) for result in results]

    def _further(self, name: str, pool: _Pool) -> float | None:
        """Return a further metric's pooled score, or None if the folds' own scores stand."""
        problem = self._problem.further[name]
        try:
            return pool.score(problem)
        except Exception as error:
            return None if _needs_model(problem, error) else unscored(name, error)


def _needs_model(problem: Problem, error: Exception) -> bool:
    """Tell whether a scorer's error shows that it needs more of a model than its predictions."""
    return isinstance(error, AttributeError | TypeError) and not is_stock_scorer(
        problem.output_scorer
    )


class _Pool:
    """The test rows of some folds, with the predictions of each fold's model."""

    def __init__(
        self, problem: Problem, columns: Mask, folds: list[Any], results: list[FoldResult]
    ) -> None:
        tests = [problem.folds[fold][1] for fold in folds]
        self._problem, self._rows = problem, np.concatenate(tests)
        self._folds = np.repeat(range(len(tests)), list(map(len, tests)))
        self._X = take_columns(problem.X, np.flatnonzero(columns))
        self._outputs, self._classes = _joined([result.outputs or {} for result in results])
        if self._classes is not None and problem.y.shape[1:] == (len(self._classes),):
            # Two labels would pass for two classes.
            self._classes = [np.arange(2)] * len(self._classes)

    def score(self, problem: Problem, part: Any = slice(None)) -> float:
        """Return the score of some of the rows, by the metric of ``problem``."""
        params = cut_params(problem.score_params, self._rows[part], self._X.shape[0])
        return float(problem.output_scorer(*self._replay(part), **params))

    def shared_out(self, results: list[FoldResult]) -> list[FoldResult]:
        """Give each fold its part of the deciding score."""
        problem, folds, n_folds = self._problem, self._folds, len(results)
        if not np.isfinite(score := self.score(problem)):
            raise ValueError(f"The score of the pooled predictions was {score}.")
        params = cut_params(problem.score_params, self._rows, self._X.shape[0])
        weights, metric = (
            params.get("sample_weight"),
            find_metric(problem.estimator, problem.scoring),
        )
        shares = metric.shares_of(*self._replay(slice(None)), weights, score)
        if shares is None:
            without = np.full(n_folds, np.nan)  # The jackknife.
            for fold in range(n_folds if n_folds > 1 else 0):
                with suppress(ValueError):
                    without[fold] = self.score(problem, folds != fold)
            gains = np.nan_to_num(score - without, posinf=0, neginf=0) * (n_folds - 1)
        else:
            weights = np.ones(len(folds)) if weights is None else np.asarray(weights, dtype=float)
            shares = n_folds * (shares - score * weights / weights.sum())
            gains = np.bincount(folds, shares)
            shares += score / np.bincount(folds)[folds]
        return [
            result._replace(
                score=score + gain, row_scores=None if shares is None else shares[folds == fold]
            )
            for fold, (result, gain) in enumerate(zip(results, gains - gains.mean(), strict=True))
        ]

    def _replay(self, part: Any) -> tuple[Any, Any, Any]:
        """Return a model that has the predictions for some of the rows, and their X and y."""
        X, y = (take_rows(data, self._rows[part]) for data in (self._X, self._problem.y))
        outputs = {method: values[part] for method, values in self._outputs.items()}
        model = _PooledModel(self._problem.estimator, X, outputs)
        if self._classes is not None:
            model.classes_ = self._classes
        return model, X, y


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
