"""The evaluator that a fit uses: over the search's bits, which may stand for groups of columns."""

from collections.abc import Sequence
from contextlib import closing
from functools import cached_property
from typing import Self

import numpy as np

from .._data import FeatureMap
from .._types import Floats, Indices, Mask
from ..search import Batches
from ._parts import N_PARTS, row_parts
from ._pooled import refitting_evaluator
from ._problem import Problem
from ._protocol import ColumnEvaluator, FoldResults, Request
from .accelerated import accelerate


def open_evaluator(
    problem: Problem,
    features: FeatureMap,
    *,
    accelerated: bool,
    n_jobs: int | None = None,
    eval_timeout: float | None = None,
) -> "BitEvaluator":
    """Return an evaluator to use in a ``with`` block. An accelerated one may be `Unsupported`."""
    if accelerated:
        fast = accelerate(problem, n_jobs=n_jobs, columns=features.allowed)
        return BitEvaluator(fast.__enter__(), problem, features)
    generic = refitting_evaluator(
        problem, n_jobs=n_jobs, eval_timeout=eval_timeout, shared=features.allowed
    )
    return BitEvaluator(generic, problem, features)


class BitEvaluator:
    """An `Evaluator` whose masks are by bit."""

    def __init__(self, by_column: ColumnEvaluator, problem: Problem, features: FeatureMap) -> None:
        self._inner, self._problem, self._features = by_column, problem, features
        self.name, self.refits = by_column.name, by_column.refits
        #: Whether a fold's result depends on the other requests of the call.
        self.pooled = problem.pooled

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def first_error(self) -> BaseException | None:
        """The first exception that an evaluation raised."""
        return self._inner.first_error

    def __call__(
        self, base: Mask, flips: Indices, racing_threshold: Floats | None = None
    ) -> Batches:
        return self._inner.over(self._features)(base, flips, racing_threshold)

    def score_each(self, requests: Sequence[Request]) -> FoldResults:
        """Score a subset of its own on each of some folds."""
        features = self._features
        by_column = [one._replace(mask=features.columns(one.mask)) for one in requests]
        with closing(self._inner.score_each(by_column)) as results:
            for request, result in zip(by_column, results, strict=True):
                if result.row_scores is not None:
                    parts = self._parts[self._problem.folds[request.fold][1]]
                    sums = np.bincount(parts, result.row_scores, N_PARTS).astype(float)
                    result = result._replace(row_scores=None, part_scores=sums)
                yield result

    def agrees(self, mask: Mask, real_fold_scores: Floats) -> bool:
        """Tell whether the real estimator's scores for ``mask`` bear out this evaluator's."""
        return self._inner.agrees(self._features.columns(mask), real_fold_scores)

    def close(self) -> None:
        """Give up workers and threads."""
        self._inner.close()

    @cached_property
    def _parts(self) -> Indices:
        return row_parts(self._problem)
