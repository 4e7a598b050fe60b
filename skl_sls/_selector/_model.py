"""A selector and the model that follows it, as one estimator."""

from collections.abc import Callable
from copy import copy, deepcopy
from typing import Any, Self

from sklearn import get_config
from sklearn.base import BaseEstimator, MetaEstimatorMixin
from sklearn.frozen import FrozenEstimator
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
    column_names,
    make_feature_map,
)
from .._public import public
from .._types import Mask
from ..evaluation import call_with_offset, group_params, offset_key


def _has(method: str) -> Callable[["SelectedModel"], bool]:
    def check(model: "SelectedModel") -> bool:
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
    >>> model.predict(X.head(3)).tolist()
    [0, 0, 0]
    """

    # ``estimator_`` may hold these, and pickles find them here wherever they are defined.
    _Present, _Padding, _IfApplicable = Present, Padding, IfApplicable
    __sklearn_clone__ = clone_by_parts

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
            cutter.check(*self._limits(table))
        selector = clone(self.selector).fit(X, y, **search_params)
        if isinstance(selector, FrozenEstimator):
            # Its clone is itself, and a later reselect must not change this model's columns.
            selector = FrozenEstimator(copy(selector.estimator))
        cut = cutter.cut(selector.get_support())
        target = () if y is None else (y,)
        cut.estimator.fit(cut.padded(selector.transform(X)), *target, **cut.params)
        self.selector_, self.estimator_ = selector, cut.unpadded(cut.estimator)
        return self

    @available_if(_has("predict"))
    def predict(self, X: Any, **params: Any) -> Any:
        """Return the model's predictions for ``X``, which has all the columns.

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

    def _limits(self, X: Any) -> tuple[Mask, Mask]:
        """Return the columns that may be selected, and those that will be."""
        if isinstance(self.selector, FrozenEstimator):
            return self.selector.get_support(), self.selector.get_support()
        names = ("include", "exclude", "feature_groups")
        limits: dict[str, Any] = {name: getattr(self.selector, name, None) for name in names}
        features = make_feature_map(X.shape[1], column_names(X), **limits)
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
        selected = self.selector_.transform(X)
        return call_with_offset(self.estimator_, method, selected, *args, **params)

    def __sklearn_tags__(self) -> Tags:
        tags = deepcopy(get_tags(self._template()))
        tags.input_tags.allow_nan = get_tags(self._search()).input_tags.allow_nan
        tags.transformer_tags, tags.array_api_support = None, False
        return tags


for _part in (Present, Padding, IfApplicable):
    _part.__module__, _part.__qualname__ = "skl_sls", f"SelectedModel._{_part.__name__}"
