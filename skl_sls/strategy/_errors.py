"""Scores on unseen rows, and how sure they and their differences are."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from .._types import Floats
from ..evaluation import N_PARTS, FoldResult, Problem, row_parts
from ._rows import independent_rows

#: Scores this close, as a share of their span, are equal: rounding differs between evaluators.
TIE = 1e-8


@dataclass(frozen=True)
class Estimate:
    """A score with a vector of residuals, whose norm is its standard error.

    The residuals of a difference are the differences of the residuals, so its error is paired.
    """

    score: float
    #: By part of the rows; NaN for a metric that cannot be split by row.
    by_part: Floats
    by_fold: Floats
    #: The means of the scores that decide nothing.
    further: Floats = field(default_factory=lambda: np.zeros(0))

    def __add__(self, other: Estimate) -> Estimate:
        return Estimate(
            self.score + other.score,
            self.by_part + other.by_part,
            self.by_fold + other.by_fold,
            self.further + other.further,
        )

    def __sub__(self, other: Estimate) -> Estimate:
        return self + Estimate(-other.score, -other.by_part, -other.by_fold, -other.further)

    @property
    def error(self) -> float:
        """The standard error."""
        return float(np.linalg.norm(residuals([self])))


def residuals(estimates: Sequence[Estimate]) -> Floats:
    """Return a row of residuals for each estimate: by part if all have them, or else by fold."""
    by_part = np.array([estimate.by_part for estimate in estimates])
    if np.isfinite(by_part).all():
        return by_part
    return np.array([estimate.by_fold for estimate in estimates])


class ScoreError:
    """Turns the results of one problem's folds into an `Estimate`."""

    def __init__(self, problem: Problem) -> None:
        parts, tests = row_parts(problem), [test for _, test in problem.folds]
        weights = np.broadcast_to(problem.score_params.get("sample_weight", 1), parts.shape)
        sums = np.array([np.bincount(parts[test], weights[test], N_PARTS) for test in tests])
        self._shares = sums / np.maximum(sums.sum(axis=1, keepdims=True), np.finfo(float).tiny)
        tested = np.bincount(np.concatenate(tests))
        self._unknown = np.full(len(problem.further_names), np.nan)
        self._repeats = tested.sum() / np.count_nonzero(tested)
        #: How many rows the tested ones are worth. A rare class or few groups make that fewer.
        self.n_rows = min(int(np.count_nonzero(tested)), independent_rows(problem))

    def __call__(self, results: Sequence[FoldResult]) -> Estimate:
        """Return the mean of ``results``, which are those of the first folds."""
        scores = np.array([result.score for result in results])
        mean, count = float(scores.mean()), len(scores)
        by_part, by_fold = np.full(N_PARTS, np.nan), np.zeros(len(self._shares))
        if count > 1:
            # Folds that test the same rows again add no certainty.
            by_fold[:count] = (scores - mean) * np.sqrt(self._repeats / count / (count - 1))
        shares = self._shares[:count].mean(axis=0)
        sums = [result.part_scores for result in results if result.part_scores is not None]
        if len(sums) == count and (used := np.count_nonzero(shares)) > 1:
            by_part = (np.mean(sums, axis=0) - mean * shares) * np.sqrt(used / (used - 1))
        further = [self._unknown if one.further is None else one.further for one in results]
        return Estimate(mean, by_part, by_fold, np.mean(further, axis=0))
