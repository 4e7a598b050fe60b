"""Everything that decides a subset's score, fixed once for a run."""

import warnings
from collections import ChainMap
from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import cached_property
from inspect import signature
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_list_like
from scipy import sparse
from sklearn import get_config
from sklearn.base import is_classifier
from sklearn.compose import TransformedTargetRegressor
from sklearn.feature_selection import RFECV
from sklearn.model_selection import (
    GroupKFold,
    KFold,
    PredefinedSplit,
    StratifiedGroupKFold,
    StratifiedKFold,
    check_cv,
)
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import TargetEncoder
from sklearn.utils import get_tags
from sklearn.utils.metadata_routing import (
    MetadataRouter,
    MethodMapping,
    get_routing_for_object,
    process_routing,
)
from sklearn.utils.multiclass import type_of_target

from .._data import as_table, clone, is_frame, is_search, library, with_nulls
from .._types import Floats, Fold, Indices, Params
from ._offsets import check_offset, offset_key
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
    fit_params, for_scorers, split_params = _route(estimator, cv, scoring, groups, params or {})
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

    queries = _queries(fit_params, X.shape[0])
    if queries is not None and _is_count(cv):
        split_params = {"groups": queries, **split_params}
    splitter = _splitter(estimator, cv, y, grouped="groups" in split_params)
    if _is_count(cv) and type(splitter) is KFold and (order := row_order(y, splitter.n_splits)):
        warnings.warn(_ROW_ORDERS[order], stacklevel=3)
        splitter.shuffle = order == "sorted"
    if _shuffles(splitter):
        splitter = _seeded_splitter(splitter, seed)
    folds = _draw(splitter, X, y, split_params)
    if queries is not None:
        _check_queries(queries, folds)
    problem = Problem(
        *(estimator, X, y, folds, first, scorer, fit_params, score_params, split_params),
        further_scoring=further,
        further_params=_by_position(others),
        train_score=train_score,
    )
    _check_weights(fit_params, [train for train, _ in folds], "training")
    if score_params and not problem.pooled:
        _check_weights(score_params, [test for _, test in folds], "test")
    return problem


def _check_weights(params: Params, parts: list[Indices], role: str) -> None:
    for name, value in params.items():
        if name.rpartition("__")[2] == "sample_weight" and np.ndim(value):
            weights = np.asarray(value)
            for number in (number for number, rows in enumerate(parts) if not weights[rows].any()):
                raise ValueError(
                    f"{name} is zero on all the {role} rows of fold {number}. Leave out the rows "
                    "without weight, or pass a cv that spreads them, such as KFold(shuffle=True)."
                )


def offsets_of(problem: Problem) -> Floats | None:
    """Return the rows' offset on the link scale, with a column for each class if it has several."""
    if not (key := offset_key(problem.estimator, problem.fit_params)):
        return None
    offset = np.asarray(problem.fit_params[key], dtype=float)
    return offset[:, 0] if offset.shape[1:] == (1,) else offset


def given_folds(cv: Any) -> list[Fold] | None:
    """Return the folds of a ``cv`` that names particular rows."""
    if isinstance(cv, PredefinedSplit):
        return list(cv.split())
    return list(cv) if is_list_like(cv) and not hasattr(cv, "split") else None


def query_numbers(name: str, value: Any, n_rows: int) -> Indices | None:
    """Return each row's query, if a parameter is a ranker's ``group``: the sizes of the queries."""
    if name.rpartition("__")[2] != "group" or value is None:
        return None
    sizes = np.asarray(value)
    are_sizes = sizes.ndim == 1 and sizes.dtype.kind in "iuf" and len(sizes) < n_rows == sizes.sum()
    return np.repeat(np.arange(len(sizes)), sizes.astype(np.intp)) if are_sizes else None


def query_sizes(queries: Indices) -> Indices:
    """Return the lengths of the runs of equal queries."""
    return np.diff(np.flatnonzero(np.diff(queries, prepend=-1, append=-1)))


def _queries(fit_params: Params, n_rows: int) -> Indices | None:
    for name, value in fit_params.items():
        if name.rpartition("__")[2] == "pairs" and value is not None:
            raise ValueError(f"{name} lists rows, so it cannot follow the folds. Use group_id.")
    found = (query_numbers(name, value, n_rows) for name, value in fit_params.items())
    return next((queries for queries in found if queries is not None), None)


def _check_queries(queries: Indices, folds: list[Fold]) -> None:
    sizes = np.bincount(queries)
    for rows in (rows for fold in folds for rows in fold):
        runs = query_sizes(queries[rows])
        if (runs != sizes[queries[rows][runs.cumsum() - 1]]).any():
            raise ValueError(
                "cv splits the rows of a query in group. Pass a number of folds, or a splitter "
                "such as GroupKFold with each row's query as groups."
            )


def make_router(owner: str, estimator: Any, cv: Any, scoring: Any) -> MetadataRouter:
    """Describe where the metadata given to ``fit`` goes when routing is enabled."""

    def to(callee: str) -> MethodMapping:
        return MethodMapping().add(caller="fit", callee=callee)

    first, further = split_scoring(scoring)
    router = MetadataRouter(owner=owner).add(estimator=estimator, method_mapping=to("fit"))
    for position, one in enumerate((first, *further.values())):
        scorer = {_scorer_role(position): checked_scorer(estimator, one)}
        router.add(**scorer, method_mapping=to("score"))
    return router.add(splitter=GroupKFold() if _is_count(cv) else cv, method_mapping=to("split"))


def _scorer_role(position: int) -> str:
    return f"scorer_{position}" if position else "scorer"


def _route(
    estimator: Any, cv: Any, scoring: Any, groups: Any, params: Params
) -> tuple[Params, list[Params], Params]:
    """Return the parameters for ``fit``, for each scorer and for ``split``."""
    grouping = {} if groups is None else {"groups": groups}
    first, further = split_scoring(scoring)
    scorings = first, *further.values()
    if get_config()["enable_metadata_routing"]:
        router = make_router("SLS4CFFSelector", estimator, cv, scoring)
        routed = process_routing(router, "fit", **params, **grouping)
        roles = map(_scorer_role, range(len(scorings)))
        for_scorers: list[Params] = [dict(routed[role].score) for role in roles]
        return dict(routed.estimator.fit), for_scorers, dict(routed.splitter.split)
    params = {**group_params(estimator, groups), **params}
    weights = params.get("sample_weight")
    return params, [_weights_for(estimator, one, weights) for one in scorings], grouping


def _weights_for(estimator: Any, scoring: Any, weights: Any) -> Params:
    if weights is None:
        return {}
    # A scorer object takes weights in any case, and fails if the metric behind it does not.
    scorer = estimator.score if scoring is None else checked_scorer(estimator, scoring)
    if "sample_weight" in signature(getattr(scorer, "_score_func", scorer)).parameters:
        return {"sample_weight": weights}
    warnings.warn(
        f"scoring={scoring!r} does not take sample_weight, so only the fits are weighted.",
        stacklevel=2,
    )
    return {}


def group_params(estimator: Any, groups: Any) -> Params:
    """Return the fit parameters that take ``groups`` to the steps that split rows of their own."""
    if groups is None:
        return {}
    if isinstance(estimator, TransformedTargetRegressor):
        return group_params(estimator.regressor, groups)
    if isinstance(estimator, Pipeline):
        steps = ((name, group_params(step, groups)) for name, step in estimator.steps)
        return {f"{name}__{key}": groups for name, own in steps for key in own}
    inner = group_params(estimator.estimator, groups) if is_search(estimator) else {}
    # A search keeps a plain ``groups`` for its splitter, and passes on what names a step.
    found = {key: groups for key in inner if key != "groups"}
    if getattr(estimator, "takes_groups", False) or _splits_by_groups(estimator):
        found["groups"] = groups
    return found


def _splits_by_groups(estimator: Any) -> bool:
    cv = getattr(estimator, "cv", None)
    if isinstance(cv, str) or not hasattr(cv, "split"):
        return False
    takes = is_search(estimator) or isinstance(estimator, RFECV)
    takes = takes or "groups" in signature(estimator.fit).parameters
    # scikit-learn's other splitters would warn that they ignore them.
    is_stock = type(cv).__module__.startswith("sklearn.")
    return takes and (
        not is_stock or bool(get_routing_for_object(cv).consumes("split", ["groups"]))
    )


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
        elif hasattr(value, "split") and _shuffles(value):
            seeds[name] = _seeded_splitter(value, seed)
    for name, part in estimator.get_params().items():
        # It shuffles its own folds, and has no seed but its splitter's.
        if type(part) is TargetEncoder and _is_count(part.cv) and _is_unseeded(part):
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


def _is_count(cv: Any) -> bool:
    return cv is None or isinstance(cv, Integral)


def _splitter(estimator: Any, cv: Any, y: Any, *, grouped: bool) -> Any:
    try:
        splitter = check_cv(cv, y, classifier=is_classifier(estimator))
    except (TypeError, ValueError) as error:
        raise ValueError(f"cv={cv!r} is not valid: {error}") from error
    if grouped and _is_count(cv):
        # Plain folds would ignore the groups and leak them into the test rows.
        kind = StratifiedGroupKFold if isinstance(splitter, StratifiedKFold) else GroupKFold
        return kind(splitter.n_splits)
    return splitter


def _shuffles(splitter: Any) -> bool:
    return hasattr(splitter, "random_state") and getattr(splitter, "shuffle", True)


def _seeded_splitter(splitter: Any, seed: int) -> Any:
    # A copy in any case, since splitting advances a RandomState instance.
    splitter = deepcopy(splitter)
    if splitter.random_state is None:
        splitter.random_state = seed
    return splitter


def _draw(splitter: Any, X: Any, y: Any, split_params: Params) -> list[Fold]:
    rows = np.arange(X.shape[0])
    splits = list(splitter.split(X, y, **split_params))
    try:
        # Indexing turns masks, lists and negative positions alike into row numbers.
        folds = [(rows[train], rows[test]) for train, test in splits]
    except (IndexError, TypeError, ValueError) as error:
        raise ValueError(
            f"cv must give (train, test) pairs of positions among the {len(rows)} rows: {error}"
        ) from error
    if not folds:
        raise ValueError("cv gave no folds. A generator serves one fit only: pass list(cv).")
    for number, (train, test) in enumerate(folds):
        if not (train.ndim and test.ndim and train.size and test.size):
            raise ValueError(f"cv gave fold {number} no list of training rows or of test rows.")
    return folds
