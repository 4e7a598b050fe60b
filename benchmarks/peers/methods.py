"""The selectors compared. Each takes a case and a :class:`Limits` and returns a :class:`Choice`."""

import time
from collections import defaultdict
from typing import NamedTuple

import numpy as np
from mlxtend.feature_selection import SequentialFeatureSelector as FloatingSelector
from sklearn.base import is_classifier
from sklearn.feature_selection import (
    RFECV,
    SelectKBest,
    SequentialFeatureSelector,
    f_classif,
    f_regression,
)
from sklearn.model_selection import GridSearchCV, check_cv, cross_val_score
from sklearn.pipeline import Pipeline
from sklearn_genetic import GAFeatureSelectionCV

CV = 5


class Limits(NamedTuple):
    """The CPU seconds allowed, and the evaluations that our default fit spent on the case."""

    seconds: float | None
    our_evals: int | None


class Choice(NamedTuple):
    """A mask or indices of the chosen columns, and what finding them took."""

    columns: np.ndarray
    evals: int
    capped: bool = False


class _OutOfTime(BaseException):
    """Not an ``Exception``, which cross-validation would turn into a missing score."""


class _Meter:
    """A scorer that counts evaluations, remembers the best and ends a search that runs too long.

    The peers have no common way to stop early, but all of them call the scorer once a fold.
    """

    def __init__(self, seconds):
        self.deadline = time.process_time() + seconds
        self.evals = 0
        self.best = (-np.inf, 0)
        self.best_folds, self.folds, self.scores = [], [], []

    def __call__(self, estimator, X, y):
        score = estimator.score(X, y)
        self.folds.append(X)
        self.scores.append(score)
        if len(self.scores) == CV:
            self.evals += 1
            merit = (np.mean(self.scores), -X.shape[1])
            if merit > self.best:
                self.best, self.best_folds = merit, self.folds
            self.folds, self.scores = [], []
            if time.process_time() > self.deadline:
                raise _OutOfTime
        return score

    def best_columns(self, case):
        """Recognise the best subset's columns by their values, which is all a scorer sees.

        Among columns that are equal in training, take the first that keeps the subset's order,
        on which a seeded tree depends.
        """
        folds = check_cv(CV, case.y, classifier=is_classifier(case.estimator))
        rows = np.concatenate([test for _, test in folds.split(case.X, case.y)])
        where = defaultdict(list)
        for index, column in enumerate(case.X[rows].T):
            where[column.tobytes()].append(index)
        chosen = [-1]
        for column in np.vstack(self.best_folds).T:
            chosen.append(next(i for i in where[column.tobytes()] if i > chosen[-1]))
        return np.array(chosen[1:])


def _metered(search, case, limits):
    """Run ``search(scorer) -> columns``; past the cap, take the best subset it has scored."""
    meter = _Meter(limits.seconds)
    try:
        return Choice(np.asarray(search(meter)), meter.evals)
    except _OutOfTime:
        return Choice(meter.best_columns(case), meter.evals, capped=True)


def all_features(case, limits):
    """No selection."""
    return Choice(np.arange(case.X.shape[1]), 0)


def kbest(case, limits):
    """The top k by F-test, ranked inside each fold, with k tuned over a log grid."""
    sizes = np.unique(np.geomspace(1, case.X.shape[1], 22).round().astype(int))
    ranking = SelectKBest(f_classif if is_classifier(case.estimator) else f_regression)
    pipeline = Pipeline([("select", ranking), ("model", case.estimator)])
    search = GridSearchCV(pipeline, {"select__k": sizes}, cv=CV).fit(case.X, case.y)
    return Choice(search.best_estimator_["select"].get_support(), len(sizes))


def rfecv(case, limits):
    """Recursive elimination: one column a step, or 2.5% of them from 100 columns up.

    It has no answer before its last fold, so the step bounds its time and it is never capped.
    """
    step = 1 if case.X.shape[1] < 100 else 0.025
    selector = RFECV(case.estimator, step=step, cv=CV).fit(case.X, case.y)
    return Choice(selector.support_, len(selector.cv_results_["n_features"]))


def forward(case, limits):
    """scikit-learn's forward selection, until a step gains less than 0.0001."""

    def search(scorer):
        selector = SequentialFeatureSelector(case.estimator, tol=1e-4, scoring=scorer, cv=CV)
        return selector.fit(case.X, case.y).support_

    return _metered(search, case, limits)


def forward_uncapped(case, limits):
    """The subset that `forward` ends on without a cap, found with our exact accelerated scores.

    Its time says nothing about scikit-learn's.
    """
    from skl_sls.evaluation._problem import make_problem
    from skl_sls.evaluation.accelerated._evaluator import accelerate

    mask, best, evals = np.zeros(case.X.shape[1], dtype=bool), -np.inf, 0
    with accelerate(make_problem(case.estimator, case.X, case.y, cv=CV)) as evaluate:
        while (flips := np.flatnonzero(~mask)).size > 1:
            scores = np.vstack([batch.folds for batch in evaluate(mask, flips)]).mean(axis=1)
            evals += len(flips)
            if np.nanmax(scores) - best < 1e-4:
                break
            best, mask[flips[np.nanargmax(scores)]] = np.nanmax(scores), True
    return Choice(mask, evals)


def floating(case, limits):
    """mlxtend's floating forward search for the best subset of 1 to 20 columns."""

    def search(scorer):
        sizes = (1, min(20, case.X.shape[1]))
        selector = FloatingSelector(case.estimator, sizes, floating=True, scoring=scorer, cv=CV)
        return selector.fit(case.X, case.y).k_feature_idx_

    return _metered(search, case, limits)


def genetic(case, limits):
    """sklearn-genetic-opt at its defaults."""

    def search(scorer):
        selector = GAFeatureSelectionCV(
            case.estimator, cv=CV, scoring=scorer, verbose=False, random_state=case.split
        )
        return selector.fit(case.X, case.y).support_

    return _metered(search, case, limits)


def random(case, limits):
    """The best of as many uniformly drawn subsets as our default fit scored."""

    def search(scorer):
        rng = np.random.default_rng(case.split)
        while scorer.evals < limits.our_evals:
            mask = rng.random(case.X.shape[1]) < 0.5
            if mask.any():
                cross_val_score(case.estimator, case.X[:, mask], case.y, scoring=scorer, cv=CV)
        return scorer.best_columns(case)

    return _metered(search, case, limits)


def ours(case, limits, **params):
    """This library at its defaults."""
    # Imported here, so that the peers can run whatever state the library is in.
    from skl_sls import SLS4CFFSelector

    selector = SLS4CFFSelector(case.estimator, cv=CV, random_state=case.split, **params)
    selector.fit(case.X, case.y)
    return Choice(selector.support_, selector.n_evals_)


def ours_10x(case, limits):
    """This library, allowed ten times the evaluations that its default fit spent."""
    return ours(case, limits, max_evals=10 * limits.our_evals)


METHODS = {
    "all": all_features,
    "kbest": kbest,
    "rfecv": rfecv,
    "forward": forward,
    "forward_uncapped": forward_uncapped,
    "floating": floating,
    "genetic": genetic,
    "ours": ours,
    "ours_10x": ours_10x,
    "random": random,
}


def applies(method, model, regression):
    """Say whether a method can run: elimination needs coefficients or importances."""
    if method == "forward_uncapped":
        return model == "nb"
    return method != "rfecv" or model == "tree" or (model == "nb" and regression)
