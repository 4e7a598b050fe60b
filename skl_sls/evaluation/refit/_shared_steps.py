"""Refits only what comes after the column-wise steps, which are fitted once for each fold."""

from dataclasses import replace
from typing import Any

import narwhals as nw
import numpy as np
from scipy import sparse
from sklearn import get_config

from ..._data import Cutter, is_frame, take_rows
from ..._types import Mask
from .._family import Unsupported
from .._problem import Problem
from ..columnwise import count_shared_steps, preprocess, without_steps
from ..metrics import is_stock_scorer
from ._fold_scorer import FoldScorer, cut_params


class SharedSteps:
    """Scorers of the later steps, which give the score of the whole estimator."""

    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        # A function of the user's may look at the estimator's steps, or at the columns.
        scorings = (problem.scoring, *problem.further_scoring.values())
        is_plain = all(one is None or is_stock_scorer(one) for one in scorings)
        # A step such as TargetEncoder gives the training rows other values once it is fitted.
        self._n_steps = count_shared_steps(problem) if is_plain and not problem.train_score else 0
        self._folds: dict[int, _SharedFold | None] = {}

    def route(
        self, mask: Mask, fold: int, shared: Mask | None
    ) -> tuple[FoldScorer, Mask, int] | None:
        """Return a scorer, and the mask and the fold to ask it for; or None if there is none.

        The steps are fitted to the columns in ``shared`` when a fold is first asked for.
        """
        # NumPy adds up a lone column of an array in another order than one among others.
        is_lone = np.count_nonzero(mask) == 1 and not is_frame(self._problem.X)
        if shared is not None and self._n_steps and not is_lone:
            if fold not in self._folds:
                self._folds[fold] = self._fit(fold, shared)
            if (fitted := self._folds[fold]) and (found := fitted.route(mask)):
                return *found, 0
        return None

    def _fit(self, fold: int, shared: Mask) -> _SharedFold | None:
        try:
            return _SharedFold(self._problem, self._n_steps, shared, fold)
        except Exception:
            # Subsets without the column at fault may still work, and the others report the error.
            return None


class _SharedFold:
    """One fold's preprocessed rows, as a problem for the rest of the estimator."""

    def __init__(self, problem: Problem, n_steps: int, columns: Mask, fold: int) -> None:
        train, test = problem.folds[fold]
        rows, n_rows = np.concatenate([train, test]), problem.X.shape[0]
        self._room = get_config()["working_memory"] * 2**20 / 8 / len(problem.folds)
        if not sparse.issparse(problem.X) and len(rows) * columns.sum() > self._room:
            raise MemoryError
        found = preprocess(problem, n_steps, columns, train, test)
        X = _stacked(found.train, found.test)
        if (X.nnz if sparse.issparse(X) else X.shape[0] * X.shape[1]) > self._room:
            raise MemoryError
        self._sources, self._conditions = found.sources, found.conditions
        # The later steps' settings must be for the columns that were prepared.
        estimator = Cutter(problem.estimator, problem.X, problem.y).cut(columns).estimator
        self._rest = replace(
            problem,
            estimator=without_steps(estimator, n_steps, bool(problem.fit_params)),
            X=X,
            y=None if problem.y is None else take_rows(problem.y, rows),
            folds=[(np.arange(len(train)), np.arange(len(train), len(rows)))],
            fit_params=cut_params(problem.fit_params, rows, n_rows),
            score_params=cut_params(problem.score_params, rows, n_rows),
            further_params=cut_params(problem.further_params, rows, n_rows),
        )
        # One fold alone is never pooled, so the whole problem says which metrics are.
        self._pooled = problem.pooled_further
        if Cutter(self._rest.estimator, X, self._rest.y).stays.any():
            raise Unsupported("a later step's setting keeps the prepared columns in their places")
        self._scorers = {sparse.issparse(X): FoldScorer(self._rest, self._pooled)}

    def route(self, mask: Mask) -> tuple[FoldScorer, Mask] | None:
        (passes,), (is_sparse,) = self._conditions.judge(mask[None] @ self._conditions.terms)
        blocks, X = mask[self._sources], self._rest.X
        if not (passes and blocks.any()):
            return None
        if is_sparse not in self._scorers:
            if X.shape[0] * X.shape[1] > self._room:
                return None
            X = sparse.csr_matrix(X) if is_sparse else X.toarray()
            self._scorers[is_sparse] = FoldScorer(replace(self._rest, X=X), self._pooled)
        return self._scorers[is_sparse], blocks


def _stacked(train: Any, test: Any) -> Any:
    if sparse.issparse(train):
        return sparse.vstack([train, test], format="csr")
    if is_frame(train):
        return nw.concat([nw.from_native(part) for part in (train, test)]).to_native()
    if train.dtype == object:
        raise TypeError("Other subsets' columns may have a numeric type.")
    return np.concatenate([train, test])
