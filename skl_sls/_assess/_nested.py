"""Nested cross-validation: repeat the whole search without the rows that judge it."""

import os
import warnings
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn import get_config
from sklearn.exceptions import FitFailedWarning
from sklearn.utils.parallel import Parallel, delayed

from .._checks import check_parameters, make_seed
from .._data import (
    clone,
    column_names,
    feature_map_for,
    make_feature_map,
    picked_columns,
    take_rows,
)
from .._process import end_with_parent
from .._selector import SLS4CFFSelector, checked_settings, problem_for
from .._types import Fold, Indices, Mask
from ..evaluation import (
    FoldResult,
    Problem,
    Request,
    cut_params,
    first_name,
    given_folds,
    metric_name,
    open_evaluator,
    read_columns,
)
from ._assessment import Assessment, stability
from ._intervals import intervals
from ._predictions import out_of_fold


class _Result(NamedTuple):
    """One outer fold."""

    figures: dict[str, Any]
    support: Mask


def assess(
    selector: SLS4CFFSelector,
    X: Any,
    y: Any = None,
    *,
    groups: Any = None,
    cv: Any = None,
    params: Mapping[str, Any] | None = None,
    n_jobs: int | None = None,
) -> Assessment:
    """Estimate how well a selector's subsets do on unseen rows, and how much they vary.

    For each outer fold, a copy of the selector searches the training rows alone. Its estimator is
    then fitted to the subset, and scored on the test rows with the selector's ``scoring``. If the
    folds are too small for that metric, it is taken on the pooled predictions of all folds. Of
    several metrics the first steers the searches, and all are reported.

    Parameters
    ----------
    selector : SLS4CFFSelector
        Fitted or not; it is left as it is. Each copy gets its whole budget, and a seed of its own
        drawn from ``random_state``. With a ``checkpoint`` the same call resumes: the journals go
        in that folder, or beside that file in a folder whose name ends in ``.assess``.
    X, y, groups
        As in `SLS4CFFSelector.fit`. The outer and the inner folds both get ``groups``.
    cv : int, splitter or iterable, optional
        The outer folds. By default the selector's ``cv``, so that time order or groups that
        matter inside are respected outside too.
    params : dict, optional
        The ``**params`` of `SLS4CFFSelector.fit`. Those with an entry for each row are split.
    n_jobs : int, optional
        How many searches run at once; -1 is all cores. The result is the same for any value.

    Returns
    -------
    Assessment
        The scores with their intervals, the out-of-fold predictions, and the subsets.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from sklearn.naive_bayes import GaussianNB
    >>> from skl_sls import SLS4CFFSelector, assess
    >>> X, y = load_wine(return_X_y=True, as_frame=True)
    >>> result = assess(SLS4CFFSelector(GaussianNB(), max_features=1, random_state=0), X, y)
    >>> result.frequency.idxmax(), round(result.score, 1)
    ('flavanoids', 0.8)
    """
    if not isinstance(selector, SLS4CFFSelector):
        raise TypeError(
            f"selector must be an SLS4CFFSelector, got {selector!r:.80}. To assess a Pipeline, "
            "make the steps that follow the selector its estimator."
        )
    checked_settings(selector)
    check_parameters(n_jobs=n_jobs)
    given = given_folds(selector.cv)
    if cv is None:
        cv = selector.cv if given is None else given
    # A call that resumes must draw the same outer folds, seeded or not.
    resumable = selector.random_state is None and selector.checkpoint is not None
    seed = 0 if resumable else make_seed(selector.random_state)
    problem = problem_for(selector, X, y, groups, params, seed, cv)
    n_columns, names = problem.X.shape[1], column_names(problem.X)
    exclude = picked_columns("exclude", selector.exclude, problem.X)
    everything = make_feature_map(
        n_columns, names, exclude=exclude, feature_groups=selector.feature_groups
    ).allowed
    # One map for all folds, since a function may include or exclude other columns in each.
    choices = feature_map_for(selector, problem.X, read_columns(problem))
    copies = list(_copies(selector, problem, given, seed))
    metadata = {**(params or {}), **({} if groups is None else {"groups": groups})}
    if problem.further_scoring and get_config()["enable_metadata_routing"]:
        # The searches would refuse what only a further scorer has requested.
        wanted = copies[0].get_metadata_routing().consumes("fit", metadata)
        metadata = {name: value for name, value in metadata.items() if name in wanted}
    results = Parallel(n_jobs=n_jobs)(
        delayed(_run_fold)(copy, replace(problem, folds=[fold]), metadata, os.getpid())
        for copy, fold in zip(copies, problem.folds, strict=True)
    )
    index = pd.RangeIndex(len(results), name="fold")
    supports = np.array([result.support for result in results])
    masks = {"score": supports, "all_features_score": [everything] * len(results)}
    options = {"n_jobs": n_jobs, "eval_timeout": selector.eval_timeout}
    outer = _outer_results(problem, masks, options)
    scores = {name: [result.score for result in found] for name, found in outer.items()}
    folds = pd.DataFrame(scores, index).join(pd.DataFrame([one.figures for one in results], index))
    metric = metric_name(selector.estimator, selector.scoring)
    return Assessment(
        folds.assign(**_further_columns(problem, outer)),
        pd.DataFrame(supports, index, names or [f"x{column}" for column in range(n_columns)]),
        stability(np.array([choices.bits(support) for support in supports])),
        first_name(selector.scoring) or metric,
        out_of_fold(problem.first_only(), supports, options),
        *intervals(problem, outer["score"], outer["all_features_score"], metric),
        tuple(problem.further_names),
    )


def _further_columns(problem: Problem, outer: dict[str, list[FoldResult]]) -> dict[str, Any]:
    """Return each further score by fold, with selection and with all features."""
    columns = {}
    for position, name in enumerate(problem.further_names):
        for prefix in ("", "all_features_"):
            found = (result.further for result in outer[f"{prefix}score"])
            columns[prefix + name] = [np.nan if one is None else one[position] for one in found]
    return columns


def _copies(
    selector: SLS4CFFSelector, problem: Problem, given: list[Fold] | None, seed: int
) -> Iterator[SLS4CFFSelector]:
    """Yield the selector for each outer fold."""
    settings = selector.get_params(deep=False)
    # Only the outer folds report the further scores.
    settings |= {"scoring": problem.scoring, "return_train_score": False}
    if selector.checkpoint is not None:
        path = os.fspath(selector.checkpoint)
        if not (Path(path).expanduser().is_dir() or path.endswith(("/", os.sep))):
            settings["checkpoint"] = f"{path}.assess{os.sep}"
    # With one seed the searches would share their random starts, and seem stable for it.
    seeds = np.random.SeedSequence(seed).generate_state(len(problem.folds))
    for (train, _), own_seed in zip(problem.folds, seeds.tolist(), strict=True):
        if selector.random_state is not None:
            settings["random_state"] = own_seed
        if given is not None:
            settings["cv"] = _folds_within(given, train, problem.X.shape[0])
        yield clone(type(selector)(**settings))


def _folds_within(folds: list[Fold], rows: Indices, n_rows: int) -> list[Fold]:
    """Return what is left of ``folds`` among ``rows``, as positions in ``rows``."""
    numbers = np.arange(n_rows)

    def within(part: Any) -> Indices:
        return np.flatnonzero(np.isin(rows, numbers[part]))

    cut = [(within(train), within(test)) for train, test in folds]
    kept = [(train, test) for train, test in cut if train.size and test.size]
    if not kept:
        raise ValueError(
            "The selector's cv lists rows, and none of its folds has both training and test rows "
            "inside an outer training set. Give it more folds, or a splitter."
        )
    return kept


def _run_fold(
    selector: SLS4CFFSelector, problem: Problem, metadata: dict[str, Any], caller: int
) -> _Result:
    end_with_parent(caller)
    ((train, _),) = problem.folds
    data = [take_rows(part, train) for part in (problem.X, problem.y) if part is not None]
    start = perf_counter()
    selector.fit(*data, **cut_params(metadata, train, problem.X.shape[0]))
    seconds = perf_counter() - start
    figures = {
        "inner_score": selector.best_score_,
        "n_features": int(selector.support_.sum()),
        "n_evals": selector.n_evals_,
        "seconds": seconds,
    }
    return _Result(figures, selector.support_)


def _outer_results(
    problem: Problem, masks: Mapping[str, Any], options: dict[str, Any]
) -> dict[str, list[FoldResult]]:
    """Score a subset in each fold, for each name."""
    results = {}
    # The evaluator survives a fit that fails or hangs, so that the searches are not lost to it.
    with open_evaluator(problem, **options) as evaluator:
        for name, subsets in masks.items():
            requests = [Request(mask, fold) for fold, mask in enumerate(subsets)]
            results[name] = found = list(evaluator.score_each(requests))
            for reason in dict.fromkeys(one.failure.reason for one in found if one.failure):
                warnings.warn(f"{name} is NaN: {reason}", FitFailedWarning, stacklevel=3)
    return results
