"""The scores of subsets near the selected one, each worked out once."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import closing
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np
from sklearn.base import is_classifier, is_regressor
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.utils import gen_batches

from .._data import FeatureMap, row_hashes, take_rows
from .._types import Mask
from ..evaluation import (
    Evaluator,
    FoldResult,
    Problem,
    Request,
    offsets_of,
    open_evaluator,
)
from ..strategy import Estimate, ScoreError, score_folds, weights_of

#: The features in which a subset differs from the selected one.
Change = frozenset[int]

_AT_ONCE = 32
#: With fewer folds, their spread says next to nothing about an error.
_LEAST_FOLDS = 3


def error_of(estimate: Estimate) -> float:
    """Return the standard error, or NaN if one fold and no row scores leave it unknown."""
    known = len(estimate.by_fold) > 1 or np.isfinite(estimate.by_part).all()
    return estimate.error if known else np.nan


def _coin_tosses(X: Any, columns: Mask) -> Any:
    """Return two rows that differ in ``columns``, in random order. CatBoost refuses constants."""
    hashes = row_hashes(X, columns)
    pair = np.array([0, np.argmax(hashes != hashes[0])])
    tosses = take_rows(X, np.random.default_rng(0).choice(pair, len(hashes)))
    return tosses.set_axis(X.index) if hasattr(X, "set_axis") else tosses


class Scores:
    """Estimates by change. ``done`` hears how many subsets have just been scored.

    A subset without one of the ``barred`` features has no score, for the reason given there.
    """

    def __init__(
        self,
        problem: Problem,
        features: FeatureMap,
        bits: Mask,
        evaluator: Evaluator,
        done: Callable[[int], object],
        barred: Mapping[int, str],
    ) -> None:
        self._problem, self._features, self._bits = problem, features, bits
        self._evaluator, self._done, self._barred = evaluator, done, barred
        self._errors, self._n_folds = ScoreError(problem), len(problem.folds)
        trains, tests = zip(*problem.folds, strict=True)
        n_tested = len(np.unique(np.concatenate(tests)))
        self._by_chance = np.sqrt(n_tested) / np.mean([len(train) for train in trains])
        self._known: dict[Change, Estimate] = {}
        #: Why subsets failed, each reason once.
        self.reasons: dict[str, None] = {}

    def get(self, *flips: int) -> Estimate | None:
        """Return the estimate with these features dropped or added, if there is one."""
        return self._known.get(frozenset(flips))

    def error(self, difference: Estimate) -> float:
        """Return the standard error of a difference in score, with what training adds to it.

        The test rows alone miss that part, which is most of the error for a useless feature. The
        folds show some of it. The rest is what one more coefficient changes by chance: about the
        spread of the rows' scores, over the number of training rows.
        """
        paired = np.maximum(error_of(difference), np.linalg.norm(difference.by_fold))
        return float(np.hypot(paired, self._by_chance * self._known[frozenset()].error))

    def keep(self, change: Change, results: list[FoldResult]) -> None:
        """Take in one subset's folds."""
        reasons = [self._barred[bit] for bit in change if bit in self._barred]
        reasons += [result.failure.reason for result in results if result.failure]
        if reasons:
            self.reasons[reasons[0]] = None
        else:
            self._known[change] = self._errors(results)

    def by_row(self, changes: Iterable[Iterable[int]]) -> None:
        """Score subsets so that their errors come from the rows, where the metric allows."""
        wanted = list(dict.fromkeys(map(frozenset, changes)))
        if (nothing := frozenset(np.flatnonzero(self._bits).tolist())) in wanted:
            wanted.remove(nothing)
            self._score_a_constant(nothing)
        for part in gen_batches(len(wanted), _AT_ONCE) if wanted else ():
            masks = [self._mask(change) for change in wanted[part]]
            requests = [Request(mask, fold) for mask in masks for fold in range(self._n_folds)]
            with closing(self._evaluator.score_each(requests)) as results:
                for change in wanted[part]:
                    self.keep(change, list(islice(results, self._n_folds)))
                    self._done(1)

    def quickly(self, first: tuple[int, ...], flips: Iterable[int]) -> None:
        """Score each flip after ``first``. An accelerated batch has errors from the folds alone."""
        new = [flip for flip in flips if self.get(*first, flip) is None]
        base = self._mask(first)
        if self._evaluator.refits or self._n_folds < _LEAST_FOLDS or base.sum() < 2:
            return self.by_row((*first, flip) for flip in new)
        changes = (frozenset((*first, flip)) for flip in new)
        with closing(self._evaluator(base, np.array(new, dtype=np.intp))) as batches:
            for batch in batches:
                for row, scores in enumerate(batch.folds):
                    failure = batch.failures.get(row)
                    self.keep(next(changes), [FoldResult(one, 0, failure) for one in scores])
                self._done(len(batch.folds))

    def _mask(self, change: Iterable[int]) -> Mask:
        mask = self._bits.copy()
        mask[list(change)] ^= True
        return mask

    def _score_a_constant(self, change: Change) -> None:
        """With no feature left, a model can only predict the classes' shares or the mean."""
        problem, model = self._problem, self._problem.estimator
        if not (is_classifier(model) or is_regressor(model)):
            return
        weights, folds = weights_of(problem), problem.folds
        if problem.pooled or all(len(test) == 1 for _, test in folds):
            # Without its few test rows, a fold's shares lean against them, so that a constant would
            # do far worse than chance: a ROC AUC of 0 with leave-one-out.
            rows = np.unique(np.concatenate([np.concatenate(fold) for fold in folds]))
            folds = [(rows, test) for _, test in folds]
        if offsets_of(problem) is None:
            constant = replace(
                problem,
                folds=folds,
                estimator=DummyClassifier() if is_classifier(model) else DummyRegressor(),
                scorer=problem.output_scorer,
                fit_params={} if weights is None else {"sample_weight": weights},
            )
        else:
            # The offset still counts, through a link that only the model knows.
            columns = self._features.columns(self._bits)
            constant = replace(problem, folds=folds, X=_coin_tosses(problem.X, columns))
        with open_evaluator(constant, self._features) as evaluator:
            self.keep(change, score_folds(evaluator, [self._bits] * self._n_folds))
