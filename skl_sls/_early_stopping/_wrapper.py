"""A booster that holds back part of its training rows, to decide when to stop."""

from collections.abc import Callable
from copy import deepcopy
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, MetaEstimatorMixin, is_classifier, is_regressor
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils import Tags, get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_consistent_length, check_is_fitted, validate_data

from .._checks import is_count, is_number, make_seed
from .._data import as_table, clone, clone_by_parts, is_frame, label_numbers, library, take_rows
from .._public import public
from .._types import Mask
from ..evaluation import OFFSETS, call_with_offset, cut_params
from ._boosters import FITS, Fit


def _has(method: str) -> Callable[[EarlyStopping], bool]:
    return lambda model: hasattr(getattr(model, "estimator_", model.estimator), method)


@public("skl_sls")
class EarlyStopping(MetaEstimatorMixin, BaseEstimator):
    """Stop a booster by a validation set that is held back from whatever rows it is fitted on.

    Each fold of a cross-validation thus stops by itself, without seeing its test rows. In a
    Pipeline, the validation rows have been through the earlier steps like the others.

    Parameters
    ----------
    estimator : LightGBM, XGBoost or CatBoost classifier or regressor
        Its number of trees is the most that are grown, and its own metric judges them, with the
        class weights of its objective. A custom objective without a metric is judged by its loss.
    n_iter_no_change : int, default=20
        Stop after this many rounds without a better score, and keep the trees up to the best.
    validation_fraction : float, default=0.15
        The share of the rows to hold back. Every class stays among the training rows.
    shuffle : bool, default=True
        Hold back random rows, of each class in proportion. If False, hold back the last rows,
        which suits rows in time order.
    random_state : int, RandomState or None, default=None
        Decides which rows are held back.

    Attributes
    ----------
    estimator_ : estimator
        The fitted booster.
    n_iter_ : int
        The number of rounds up to the best one.
    classes_, n_features_in_, feature_names_in_
        As in any scikit-learn estimator.

    Examples
    --------
    >>> from lightgbm import LGBMClassifier
    >>> from sklearn.datasets import load_breast_cancer
    >>> from skl_sls import EarlyStopping
    >>> X, y = load_breast_cancer(return_X_y=True, as_frame=True)
    >>> booster = LGBMClassifier(n_estimators=5000, verbose=-1)
    >>> EarlyStopping(booster, random_state=0).fit(X, y).n_iter_ < 500
    True
    """

    #: The selector hands its ``groups`` on to a model that says so, and so does metadata routing.
    takes_groups: ClassVar[bool] = True
    __metadata_request__fit: ClassVar = dict.fromkeys(("groups", *OFFSETS), True)
    #: Its predictions are its booster's, so that an offset can be added to those.
    wraps_booster: ClassVar[bool] = True
    __sklearn_clone__ = clone_by_parts

    def __init__(
        self,
        estimator: Any,
        *,
        n_iter_no_change: int = 20,
        validation_fraction: float = 0.15,
        shuffle: bool = True,
        random_state: Any = None,
    ) -> None:
        self.estimator = estimator
        self.n_iter_no_change = n_iter_no_change
        self.validation_fraction = validation_fraction
        self.shuffle = shuffle
        self.random_state = random_state

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, **params: Any
    ) -> Self:
        """Fit the booster to most of the rows, and stop it by the others.

        Parameters
        ----------
        X : array, data frame or sparse matrix
            The rows.
        y : array-like
            The target.
        sample_weight : array-like, optional
            Weighs both the training and the validation rows.
        groups : array-like, optional
            Rows with the same label are held back together, or not at all.
        **params
            For the booster's ``fit``. Those with an entry for each row, such as an offset, are
            split like the rows.

        Returns
        -------
        self
        """
        fit = self._checked_fit(params)
        X, y = as_table(X), y if is_frame(y) or isinstance(y, pd.Series) else np.asarray(y)
        if not y.shape:
            raise ValueError("EarlyStopping requires y to be passed, but the target y is None.")
        check_consistent_length(X, y, sample_weight, groups)
        validate_data(self, X, skip_check_array=True)
        if sample_weight is not None:
            params["sample_weight"] = np.asarray(sample_weight)
        is_held = self._held_back(np.asarray(y), groups)
        train, held = (
            {"X": take_rows(X, rows), "y": take_rows(y, rows)} | cut_params(params, rows, len(y))
            for rows in (np.flatnonzero(~is_held), np.flatnonzero(is_held))
        )
        booster = clone(self.estimator)
        self.n_iter_ = fit(booster, train, held, int(self.n_iter_no_change))
        self.estimator_ = booster
        return self

    @available_if(_has("predict"))
    def predict(self, X: Any, **params: Any) -> Any:
        """Return the booster's predictions. ``params`` may hold an offset, named as in `fit`."""
        check_is_fitted(self, "estimator_")
        return call_with_offset(self.estimator_, "predict", X, **params)

    @available_if(_has("predict_proba"))
    def predict_proba(self, X: Any, **params: Any) -> Any:
        """Return the booster's class probabilities. ``params`` is as in `predict`."""
        check_is_fitted(self, "estimator_")
        return call_with_offset(self.estimator_, "predict_proba", X, **params)

    def score(self, X: Any, y: Any, sample_weight: Any = None, **params: Any) -> float:
        """Return a classifier's accuracy, or a regressor's R^2. ``params`` is as in `predict`."""
        metric = accuracy_score if is_classifier(self) else r2_score
        return float(metric(y, self.predict(X, **params), sample_weight=sample_weight))

    @property
    def classes_(self) -> Any:
        """The booster's class labels."""
        return self.estimator_.classes_

    def _checked_fit(self, params: dict[str, Any]) -> Fit:
        if not is_count(self.n_iter_no_change):
            raise ValueError(
                f"n_iter_no_change must be a positive integer, got {self.n_iter_no_change!r}."
            )
        if not (is_number(self.validation_fraction) and 0 < self.validation_fraction < 1):
            raise ValueError(
                f"validation_fraction must be between 0 and 1, got {self.validation_fraction!r}."
            )
        if not isinstance(self.shuffle, bool | np.bool_):
            raise ValueError(f"shuffle must be True or False, got {self.shuffle!r}.")
        for name in params.keys() & {"eval_set", "eval_X", "eval_y"}:
            raise ValueError(f"EarlyStopping makes its own validation set: leave out {name}.")
        fit = FITS.get(library(self.estimator))
        if fit is None or not (is_classifier(self.estimator) or is_regressor(self.estimator)):
            raise TypeError(
                "estimator must be a classifier or regressor of LightGBM, XGBoost or CatBoost, got "
                f"{self.estimator!r}. In a Pipeline, wrap just the last step."
            )
        return fit

    def _held_back(self, y: Any, groups: Any) -> Mask:
        rng, rows = np.random.default_rng(make_seed(self.random_state)), np.arange(len(y))
        labels = np.zeros_like(rows)
        if is_classifier(self.estimator) and y.size == len(y):
            labels = label_numbers(y)
        units = rows if groups is None else label_numbers(groups)
        # Rows, or whole groups, queue up to be held back: at random, or the last to begin first.
        places = rng.permutation(units.max() + 1)[units] if self.shuffle else -units
        strata = labels if self.shuffle and groups is None else np.zeros_like(rows)
        queues = pd.Series(places).groupby(strata)
        ahead = (queues.rank(method="min") - 1) / queues.transform("size")
        is_held = (ahead < self.validation_fraction).to_numpy(copy=True)
        for label in np.setdiff1d(labels, labels[~is_held]):
            members = rows[labels == label]
            is_held[units == units[members[places[members].argmax()]]] = False
        if not is_held.any():
            what = f"{len(y)} rows" if groups is None else f"{units.max() + 1} groups"
            raise ValueError(
                f"EarlyStopping can hold back none of the {what} (n_samples={len(y)}) and still "
                "train on every class."
            )
        return is_held

    def __sklearn_tags__(self) -> Tags:
        return deepcopy(get_tags(self.estimator))
