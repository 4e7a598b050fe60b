"""Everything that decides a subset's score, fixed once for a run."""

import warnings
from collections import ChainMap
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import is_classifier
from sklearn.model_selection import (
    KFold,
    StratifiedKFold,
)
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import TargetEncoder
from sklearn.utils import get_tags
from sklearn.utils.multiclass import type_of_target

from .._data import as_table, clone, is_frame, library, with_nulls
from .._types import Floats, Fold, Params
from ._folds import (
    check_queries,
    check_weights,
    draw_folds,
    find_queries,
    is_fold_count,
    make_splitter,
    seeded_splitter,
    shuffles,
)
from ._offsets import check_offset, offset_key
from ._routing import route
from ._row_order import row_order
from .metrics import TRAIN_SCORE, Scorer, are_too_small, checked_scorer, own_scorer, split_scoring


@dataclass(frozen=True)
class Problem:
    """An estimator, its data, the folds and the scorer."""

    #: An unfitted clone, with every unset ``random_state`` fixed.
    estimator: Any
    #: As the user gave them: an array, a frame or a sparse matrix (CSR or CSC). ``y`` may be None.
    X: Any
    y: Any
    #: Training and test rows.
    folds: list[Fold]
    #: The scoring that decides, as the user gave it, and the scorer that it stands for.
    scoring: Any
    scorer: Scorer
    #: For all rows; evaluators cut them to each fold.
    fit_params: Params = field(default_factory=dict)
    score_params: Params = field(default_factory=dict)
    #: What the splitter was given, such as ``groups``.
    split_params: Params = field(default_factory=dict)
    #: The scorings that are reported and decide nothing, by name.
    further_scoring: Params = field(default_factory=dict)
    #: Their scorers' parameters, each as ``<position>__<parameter>``.
    further_params: Params = field(default_factory=dict)
    #: Whether the training rows are scored too.
    train_score: bool = False

    @cached_property
    def output_scorer(self) -> Scorer:
        """The scorer in a form that takes any model, such as one that only replays predictions."""
        return own_scorer(self.estimator) if self.scoring is None else self.scorer

    @cached_property
    def pooled(self) -> bool:
        """Whether the folds are too small for the metric, so that predictions are pooled."""
        weighted = self.score_params.get("sample_weight") is not None
        return are_too_small(
            self.folds, self.estimator, self.output_scorer, self.y, weighted=weighted
        )

    @cached_property
    def further(self) -> dict[str, Problem]:
        """For each further metric, the problem that has it as its only one."""
        problems = {}
        for position, (name, scoring) in enumerate(self.further_scoring.items()):
            prefix, given = f"{position}__", self.further_params.items()
            problems[name] = replace(
                self.first_only(),
                scoring=scoring,
                scorer=checked_scorer(self.estimator, scoring),
                score_params={k.removeprefix(prefix): v for k, v in given if k.startswith(prefix)},
            )
        return problems

    @cached_property
    def pooled_further(self) -> tuple[str, ...]:
        """The further metrics for which the folds are too small."""
        return tuple(name for name, one in self.further.items() if one.pooled)

    @property
    def further_names(self) -> list[str]:
        """The names of a fold's further scores, in their order."""
        return [*self.further_scoring, TRAIN_SCORE] if self.train_score else [*self.further_scoring]

    def first_only(self) -> Problem:
        """Return the problem without the scores that decide nothing."""
        return replace(self, further_scoring={}, further_params={}, train_score=False)

    def for_further(self, first: str, *others: str) -> Problem:
        """Return the problem that has only these of the further metrics."""
        return replace(
            self.further[first],
            further_scoring={name: self.further_scoring[name] for name in others},
            further_params=_by_position([self.further[name].score_params for name in others]),
        )


def _by_position(params: list[Params]) -> Params:
    return {f"{i}__{name}": value for i, own in enumerate(params) for name, value in own.items()}


_ROW_ORDERS = {
    "sorted": "The rows are sorted by y, so consecutive folds would share no range of it, and they "
    "were shuffled. If the order is a trend in time, pass cv=TimeSeriesSplit(). Otherwise "
    "cv=KFold(shuffle=True) silences this warning.",
    "trend": "y drifts with the order of the rows, so consecutive folds cover different ranges of "
    "it, and scores will be low. If that is a trend in time, pass cv=TimeSeriesSplit(). If the "
    "rows are merely sorted, pass cv=KFold(shuffle=True).",
}


def make_problem(
    estimator: Any,
    X: Any,
    y: Any,
    *,
    cv: Any = 5,
    scoring: Any = None,
    seed: int = 0,
    groups: Any = None,
    params: Params | None = None,
    train_score: bool = False,
) -> Problem:
    """Draw the folds and fix the estimator's randomness, so that all subsets compare fairly."""
    estimator = seeded_estimator(estimator, seed)
    X = as_table(X)
    y = _checked_target(estimator, y, X.shape[0])
    first, further = split_scoring(scoring)
    scorer, *_ = [checked_scorer(estimator, one) for one in (first, *further.values())]
    fit_params, for_scorers, split_params = route(estimator, cv, scoring, groups, params or {})
    score_params, *others = for_scorers
    for name, value in ChainMap(*map(dict, (split_params, *for_scorers, fit_params))).items():
        if name.rpartition("__")[2] in ("sample_weight", "groups"):
            _check_length(name, value, X.shape[0])
            if (
                value is not None
                and (missing := np.flatnonzero(pd.isna(np.asarray(with_nulls(value))))).size
            ):
                raise ValueError(
                    f"{name} has missing values in {missing.size} rows, first in row {missing[0]}."
                )
    if key := offset_key(estimator, fit_params):
        _check_length(key, fit_params[key], X.shape[0])
        check_offset(estimator, key, fit_params[key], own_score=None in (first, *further.values()))

    queries = find_queries(fit_params, X.shape[0])
    if queries is not None and is_fold_count(cv):
        split_params = {"groups": queries, **split_params}
    splitter = make_splitter(estimator, cv, y, grouped="groups" in split_params)
    if is_fold_count(cv) and type(splitter) is KFold and (order := row_order(y, splitter.n_splits)):
        warnings.warn(_ROW_ORDERS[order], stacklevel=3)
        splitter.shuffle = order == "sorted"
    if shuffles(splitter):
        splitter = seeded_splitter(splitter, seed)
    folds = draw_folds(splitter, X, y, split_params)
    if queries is not None:
        check_queries(queries, folds)
    problem = Problem(
        *(estimator, X, y, folds, first, scorer, fit_params, score_params, split_params),
        further_scoring=further,
        further_params=_by_position(others),
        train_score=train_score,
    )
    check_weights(fit_params, [train for train, _ in folds], "training")
    if score_params and not problem.pooled:
        check_weights(score_params, [test for _, test in folds], "test")
    return problem


def offsets_of(problem: Problem) -> Floats | None:
    """Return the rows' offset on the link scale, with a column for each class if it has several."""
    if not (key := offset_key(problem.estimator, problem.fit_params)):
        return None
    offset = np.asarray(problem.fit_params[key], dtype=float)
    return offset[:, 0] if offset.shape[1:] == (1,) else offset


def seeded_estimator(estimator: Any, seed: int) -> Any:
    if isinstance(estimator, type) or not hasattr(estimator, "fit"):
        raise TypeError(f"estimator must be an instance with a fit method, got {estimator!r}.")
    estimator = clone(estimator)
    if get_tags(estimator).input_tags.pairwise:
        raise ValueError(
            f"estimator={estimator!r} takes a precomputed kernel or distance matrix, "
            "whose columns are not features."
        )
    seeds = {}
    for name, value in estimator.get_params().items():
        if name.rpartition("__")[2] == "random_state" and value is None:
            seeds[name] = seed
        elif hasattr(value, "split") and shuffles(value):
            seeds[name] = seeded_splitter(value, seed)
    for name, part in estimator.get_params().items():
        # It shuffles its own folds, and has no seed but its splitter's.
        if type(part) is TargetEncoder and is_fold_count(part.cv) and _is_unseeded(part):
            stratified = is_classifier(estimator) and part.target_type != "continuous"
            kind = StratifiedKFold if stratified else KFold
            seeds[f"{name}__cv"] = kind(part.cv, shuffle=True, random_state=seed)
    return estimator.set_params(**seeds)


def _is_unseeded(encoder: TargetEncoder) -> bool:
    old_settings = (getattr(encoder, name, "deprecated") for name in ("shuffle", "random_state"))
    return all(value == "deprecated" for value in old_settings)


def _checked_target(estimator: Any, y: Any, n_rows: int) -> Any:
    if y is None:
        if get_tags(estimator).target_tags.required:
            raise ValueError(
                f"{type(estimator).__name__} requires y to be passed, but the target y is None."
            )
        return None
    if sparse.issparse(y):
        y = y.tocsr()
    elif not (is_frame(y) or hasattr(y, "to_frame")):
        try:
            y = np.asarray(with_nulls(y))
        except ValueError:  # Sequences of different lengths.
            y = np.fromiter(y, dtype=object)
    _check_length("y", y, n_rows)
    while isinstance(estimator, Pipeline):
        estimator = estimator[-1]
    # Another library's classifier may take soft labels, or missing ones.
    known = library(estimator) in ("sklearn", "lightgbm", "xgboost")
    if known and is_classifier(estimator) and not sparse.issparse(y):
        _check_labels(y)
    return y


def _check_labels(y: Any) -> None:
    labels = np.asarray(y)
    missing = pd.isna(labels)
    if missing.any():
        raise ValueError(
            f"Input y contains NaN: {missing.sum()} of its labels are missing, "
            f"the first in row {np.nonzero(missing)[0][0]}."
        )
    kind = type_of_target(labels, input_name="y")
    if kind.startswith("continuous") or kind == "unknown":
        raise ValueError(
            f"Unknown label type: y is {kind} (dtype {labels.dtype}), "
            "but the estimator is a classifier and needs discrete classes."
        )
    if (labels == labels[0]).all():
        raise ValueError(f"y has only one class, {labels[:1].tolist()[0]!r}; it needs two or more.")


def _check_length(name: str, value: Any, n_rows: int) -> None:
    shape = value.shape if hasattr(value, "shape") else np.asarray(value, dtype=object).shape
    if (shape or name == "y") and shape[:1] != (n_rows,):
        raise ValueError(
            f"X and {name} have inconsistent numbers of samples: "
            f"X has {n_rows} rows and {name} has shape {shape}."
        )
