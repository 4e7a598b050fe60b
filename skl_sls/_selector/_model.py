"""A selector and the model that follows it, as one estimator."""

import warnings
from collections.abc import Callable
from copy import copy, deepcopy
from itertools import compress
from typing import Any, Self

import numpy as np
from sklearn import get_config
from sklearn.base import BaseEstimator, MetaEstimatorMixin
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils import Tags, get_tags
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, process_routing
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from .._data import (
    Cutter,
    IfApplicable,
    Padding,
    Present,
    as_table,
    clone,
    clone_by_parts,
    feature_map_for,
    is_frame,
    labels_of,
    relabelled,
    table_kind,
    take_columns,
)
from .._public import public
from .._types import Mask
from ..evaluation import call_with_offset, group_params, offset_key, seeded_estimator
from ._export import UNKNOWN, plain_pipeline
from ._transform import TableSelector, find_labels, known_labels


def _has(method: str) -> Callable[[SelectedModel], bool]:
    def check(model: SelectedModel) -> bool:
        fitted = getattr(model, "estimator_", None)
        return hasattr(model._template() if fitted is None else fitted, method)

    return check


@public("skl_sls")
class SelectedModel(MetaEstimatorMixin, BaseEstimator):
    """Select features, then fit a model to them.

    This is ``make_pipeline(selector, estimator)`` for an estimator that refers to the columns of
    the whole table, as a ColumnTransformer does: its settings stay with their columns.

    Parameters
    ----------
    selector : SLS4CFFSelector
        It is cloned and fitted. To reuse a search that has run, wrap the fitted selector in
        `~sklearn.frozen.FrozenEstimator`.
    estimator : estimator, optional
        The model to fit, written for all the columns. By default the selector's own.

    Attributes
    ----------
    selector_ : SLS4CFFSelector
        The fitted selector.
    estimator_ : estimator
        The fitted model, which takes the output of ``selector_.transform``. If the model needs
        constants in place of the other columns, this is a Pipeline that ends in the model.
    classes_, n_features_in_, feature_names_in_
        As in any scikit-learn estimator.

    Notes
    -----
    To predict, a data frame needs only the selected columns, in any order. An array or a sparse
    matrix has no names to go by, and needs all the columns.

    Examples
    --------
    >>> from sklearn.compose import make_column_transformer
    >>> from sklearn.datasets import load_wine
    >>> from sklearn.naive_bayes import GaussianNB
    >>> from sklearn.pipeline import make_pipeline
    >>> from sklearn.preprocessing import StandardScaler
    >>> from skl_sls import SelectedModel, SLS4CFFSelector
    >>> X, y = load_wine(return_X_y=True, as_frame=True)
    >>> scale = make_column_transformer((StandardScaler(), ["ash", "hue", "proline"]))
    >>> pipeline = make_pipeline(scale, GaussianNB())
    >>> selector = SLS4CFFSelector(pipeline, max_features=2, random_state=0)
    >>> model = SelectedModel(selector).fit(X, y)
    >>> model.selector_.get_feature_names_out().tolist()
    ['hue', 'proline']
    >>> model.predict(X[["proline", "hue"]].head(3)).tolist()
    [0, 0, 0]
    """

    # ``estimator_`` may hold these, and pickles find them here wherever they are defined.
    _Present, _Padding, _IfApplicable = Present, Padding, IfApplicable
    __sklearn_clone__ = clone_by_parts
    #: The `table_kind` of what `fit` was given and of what the model was, and the offset's name.
    #: Pickles of earlier releases have neither.
    _kinds = UNKNOWN, UNKNOWN
    _offset: str | None = None

    def __init__(self, selector: Any, estimator: Any = None) -> None:
        self.selector = selector
        self.estimator = estimator

    def fit(self, X: Any, y: Any = None, **params: Any) -> Self:
        """Search for a subset, and fit the model to it on all rows.

        Parameters
        ----------
        X : array, data frame or sparse matrix
            All the columns.
        y : array-like, optional
            The target, if the estimator needs one.
        **params
            For the selector and, apart from ``groups``, for the model. With metadata routing
            enabled, for whichever requests them.

        Returns
        -------
        self
        """
        if get_config()["enable_metadata_routing"]:
            routed = process_routing(self, "fit", **params)
            search_params, fit_params = routed.selector.fit, routed.estimator.fit
        else:
            search_params = params
            fit_params = {name: value for name, value in params.items() if name != "groups"}
            fit_params.update(group_params(self._template(), params.get("groups")))
        # First, so that a model that cannot follow a subset is refused before the search.
        table, model = as_table(X), self._template()
        cutter = Cutter(model, table, y, fit_params)
        if cutter.stays.any():
            cutter.check(*self._limits(table, y))
        selector = clone(self.selector).fit(X, y, **search_params)
        if isinstance(selector, FrozenEstimator):
            # Its clone is itself, and a later reselect must not change this model's columns.
            selector = FrozenEstimator(copy(selector.estimator))
        cut = cutter.cut(selector.get_support())
        search = selector.estimator if isinstance(selector, FrozenEstimator) else selector
        if getattr(search, "constraints", None) and hasattr(search, "_seed"):
            # The signs were tested on a model with this seed.
            cut = cut._replace(estimator=seeded_estimator(cut.estimator, search._seed))
        target = () if y is None else (y,)
        selected = selector.transform(X)
        cut.estimator.fit(cut.padded(selected), *target, **cut.params)
        self._kinds = table_kind(table), table_kind(selected)
        self._offset = offset_key(model, fit_params)
        self.selector_, self.estimator_ = selector, cut.unpadded(cut.estimator)
        return self

    @available_if(_has("predict"))
    def predict(self, X: Any, **params: Any) -> Any:
        """Return the model's predictions for ``X``. A data frame needs only the selected columns.

        ``params`` may hold the rows' offset, such as ``init_score``, named as in `fit`.
        """
        return self._call("predict", X, **params)

    @available_if(_has("predict_proba"))
    def predict_proba(self, X: Any, **params: Any) -> Any:
        """Return the model's class probabilities for ``X``. ``params`` is as in `predict`."""
        return self._call("predict_proba", X, **params)

    @available_if(_has("decision_function"))
    def decision_function(self, X: Any, **params: Any) -> Any:
        """Return the model's decision values for ``X``. ``params`` is as in `predict`."""
        return self._call("decision_function", X, **params)

    @available_if(_has("score"))
    def score(self, X: Any, y: Any = None, sample_weight: Any = None, **params: Any) -> float:
        """Return the model's own score on ``X`` and ``y``. ``params`` may hold an offset."""
        if sample_weight is not None:
            params["sample_weight"] = sample_weight
        if get_config()["enable_metadata_routing"]:
            key = offset_key(self._template(), params)
            offset = {key: params.pop(key)} if key else {}
            params = {**process_routing(self, "score", **params).estimator.score, **offset}
        return self._call("score", X, y, **params)

    def to_pipeline(self) -> Pipeline:
        """Return a fitted copy of the model that needs no skl_sls.

        It takes the kind of table that `fit` was given. A frame with column names needs only the
        selected columns, in any order. Any other table needs all the columns; without its first
        step the Pipeline takes the selected ones. An `EarlyStopping` becomes its stopped booster.

        Returns
        -------
        sklearn.pipeline.Pipeline
            It predicts as this model does without an offset.

        Examples
        --------
        >>> from sklearn.datasets import load_wine
        >>> from sklearn.naive_bayes import GaussianNB
        >>> from skl_sls import SelectedModel, SLS4CFFSelector
        >>> X, y = load_wine(return_X_y=True, as_frame=True)
        >>> selector = SLS4CFFSelector(GaussianNB(), max_features=2, random_state=0)
        >>> pipeline = SelectedModel(selector).fit(X, y).to_pipeline()
        >>> pipeline.predict(X[pipeline.feature_names_in_].head(3)).tolist()
        [0, 0, 0]
        """
        check_is_fitted(self)
        if self._offset:
            warnings.warn(
                f"The model was fitted with the offset {self._offset}, which the Pipeline's "
                "predictions leave out. Add it as the model's own library does: LightGBM to the "
                "raw scores, XGBoost as base_margin, and CatBoost in a Pool.",
                stacklevel=2,
            )
        names = getattr(self, "feature_names_in_", None)
        return plain_pipeline(self.estimator_, self.selector_.get_support(), names, *self._kinds)

    @property
    def classes_(self) -> Any:
        """The model's class labels."""
        return self.estimator_.classes_

    @property
    def n_features_in_(self) -> int:
        """The number of columns that `fit` saw."""
        return self.selector_.n_features_in_

    @property
    def feature_names_in_(self) -> Any:
        """The names of the columns that `fit` saw."""
        return self.selector_.feature_names_in_

    def get_metadata_routing(self) -> MetadataRouter:
        """Describe where the metadata given to `fit` and `score` goes."""
        fit = MethodMapping().add(caller="fit", callee="fit")
        both = MethodMapping().add(caller="fit", callee="fit").add(caller="score", callee="score")
        return (
            MetadataRouter(owner=type(self).__name__)
            .add(selector=self._search(), method_mapping=fit)
            .add(estimator=self._template(), method_mapping=both)
        )

    def _limits(self, X: Any, y: Any) -> tuple[Mask, Mask]:
        """Return the columns that may be selected, and those that will be."""
        selector = self.selector
        if isinstance(selector, FrozenEstimator):
            return selector.get_support(), selector.get_support()
        if not isinstance(selector, TableSelector):
            return np.ones(X.shape[1], dtype=bool), np.zeros(X.shape[1], dtype=bool)
        features = feature_map_for(selector, X, Cutter(selector.estimator, X, y).is_read)
        return features.allowed, features.included

    def _search(self) -> Any:
        frozen = isinstance(self.selector, FrozenEstimator)
        return self.selector.estimator if frozen else self.selector

    def _template(self) -> Any:
        if not hasattr(self._search(), "get_support"):
            raise TypeError(f"selector must be a feature selector, got {self.selector!r}.")
        return self._search().estimator if self.estimator is None else self.estimator

    def _call(self, method: str, X: Any, *args: Any, **params: Any) -> Any:
        check_is_fitted(self)
        return call_with_offset(self.estimator_, method, self._selected(X), *args, **params)

    def _selected(self, X: Any) -> Any:
        """Return the model's input, from all the columns or a frame with the selected ones."""
        labels = known_labels(self.selector_)
        # The selector itself deals with a table whose columns can only go by position.
        if labels is None or not is_frame(table := as_table(X)):
            return self.selector_.transform(X)
        own = labels_of(table)
        if own == labels or isinstance(own[0], str) != isinstance(labels[0], str):
            return self.selector_.transform(X)
        wanted = list(compress(labels, self.selector_.get_support()))
        selected = take_columns(table, find_labels(own, wanted))
        selected = relabelled(selected, self.selector_.get_feature_names_out().tolist())
        given, taken = self._kinds
        if given == taken:
            return selected
        if taken == "array":  # As scikit-learn's own selectors return.
            return np.asarray(selected)
        same = FunctionTransformer(feature_names_out="one-to-one")
        return same.set_output(transform=taken).fit_transform(selected)

    def __sklearn_tags__(self) -> Tags:
        tags = deepcopy(get_tags(self._template()))
        tags.input_tags.allow_nan = get_tags(self._search()).input_tags.allow_nan
        tags.transformer_tags, tags.array_api_support = None, False
        return tags


for _part in (Present, Padding, IfApplicable):
    _part.__module__, _part.__qualname__ = "skl_sls", f"SelectedModel._{_part.__name__}"
