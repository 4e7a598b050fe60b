"""Predictions with the offset that a model's ``fit`` takes and its ``predict`` would leave out."""

from collections.abc import Callable
from copy import copy
from functools import partial
from inspect import signature
from typing import Any

import numpy as np
from scipy.special import expit, softmax
from sklearn import get_config
from sklearn.base import is_classifier
from sklearn.compose import TransformedTargetRegressor
from sklearn.pipeline import Pipeline
from sklearn.utils import Tags, get_tags
from sklearn.utils.metadata_routing import get_routing_for_object

from .._data import is_search, library, lightgbm_setting
from .._types import Floats, Params
from .metrics import own_scorer

#: What LightGBM, XGBoost, CatBoost and generalised linear models call it.
OFFSETS = ("init_score", "base_margin", "baseline", "offset")
#: Options that ask for something other than a prediction, such as the score before the link.
_RAW_OUTPUT = ("raw_score", "output_margin", "prediction_type", "pred_leaf", "pred_contrib")
_METHODS = ("predict", "predict_proba", "decision_function")

#: From raw scores to predictions, by the name that LightGBM stores for an objective.
_INVERSE_LINKS: dict[str, Callable[[Floats], Floats]] = {
    **dict.fromkeys(("regression", "regression_l1", "huber", "fair", "quantile"), np.asarray),
    **dict.fromkeys(("mape", "lambdarank", "rank_xendcg"), np.asarray),
    **dict.fromkeys(("poisson", "gamma", "tweedie"), np.exp),
    **dict.fromkeys(("binary", "multiclassova", "cross_entropy"), expit),
    "cross_entropy_lambda": partial(np.logaddexp, 0),
    "multiclass": partial(softmax, axis=1),
}


def offset_key(estimator: Any, params: Params) -> str | None:
    """Return the name of the parameter that holds the offset of the model that predicts."""
    given = [key for key, value in params.items() if np.iterable(value)]
    if not given:
        return None
    nest = _nest(estimator)
    names = {name: name for name in OFFSETS if _means_offset(name, nest[-1])}
    if get_config()["enable_metadata_routing"]:
        routings = (get_routing_for_object(part) for part in nest)
        requests: dict[str, Any] = next(
            (one.fit.requests for one in routings if hasattr(one, "fit")), {}
        )
        names |= {k: v for k, v in requests.items() if k in names and v not in (None, True)}
        return next((key for key in given if key in names.values()), None)
    steps = "".join(f"{part.steps[-1][0]}__" for part in nest if isinstance(part, Pipeline))
    own = (key for key in given if key.startswith(steps) or "__" not in key)
    return next((key for key in own if key.rpartition("__")[2] in names), None)


def _means_offset(name: str, model: Any) -> bool:
    """Tell whether a fit parameter is an offset. The everyday words may mean something else."""
    if name in ("init_score", "base_margin") or name == _keyword(getattr(model, "predict", None)):
        return True
    inner = model.get_params().values() if hasattr(model, "get_params") else ()
    return name == "baseline" and "catboost" in map(library, (model, *inner))


def check_offset(estimator: Any, key: str, offset: Any, *, own_score: bool) -> None:
    """Raise unless predictions, and with ``own_score`` the ``score`` method, can take an offset."""
    if (flawed := np.nonzero(~np.isfinite(np.asarray(offset, dtype=float)))[0]).size:
        raise ValueError(
            f"{key} is missing or infinite in {len(set(flawed))} rows, first in row {flawed[0]}. "
            "Leave those rows out."
        )
    model = _nest(estimator)[-1]
    kind = type(model).__name__
    if library(model) == "lightgbm":
        if callable(lightgbm_setting(model, "objective")):
            raise ValueError(
                f"{key} cannot be added to the test rows' predictions, since the link of a custom "
                "objective is unknown. Name one of LightGBM's objectives, such as 'poisson'."
            )
    elif library(model) != "catboost" and not _keyword(getattr(model, "predict", None)):
        raise ValueError(
            f"{key} is an offset, but {kind}.predict takes none, so the test rows would be scored "
            "without it. Give it to a booster: alone, in EarlyStopping, in a grid search, or as "
            "the last step of a Pipeline."
        )
    if own_score and hasattr(model, "score") and "Rank" in type(model).score.__qualname__:
        raise ValueError(f"{kind}.score would leave out {key}. Pass a scoring function.")


def with_offset(model: Any, offset: Any) -> Any:
    """Return a view of a fitted model that predicts for the rows which have this offset."""
    if isinstance(model, Pipeline):
        view, (name, last) = copy(model), model.steps[-1]
        view.steps = [*model.steps[:-1], (name, with_offset(last, offset))]
        return view
    if names := _held(model):
        view = copy(model)
        setattr(view, names[1], with_offset(getattr(model, names[1]), offset))
        return view
    return _WithOffset(model, np.asarray(offset, dtype=float))


def call_with_offset(model: Any, method: str, X: Any, *args: Any, **params: Any) -> Any:
    """Call a fitted model's method, with the offset that ``params`` may hold for these rows."""
    if key := offset_key(model, params):
        model = with_offset(model, params.pop(key))
    return getattr(model, method)(X, *args, **params)


def _held(wrapper: Any) -> tuple[str, str] | None:
    """Return the attributes, before and after ``fit``, of the model that predicts for a wrapper."""
    if isinstance(wrapper, TransformedTargetRegressor):
        return "regressor", "regressor_"
    if is_search(wrapper):
        return "estimator", "best_estimator_"
    return ("estimator", "estimator_") if getattr(wrapper, "wraps_booster", False) else None


def _nest(estimator: Any) -> list[Any]:
    """Return an estimator and those inside it, down to the model that predicts."""
    if isinstance(estimator, Pipeline):
        return [estimator, *_nest(estimator[-1])]
    names = _held(estimator)
    return [estimator, *(_nest(getattr(estimator, names[0])) if names else ())]


def _keyword(method: Any) -> str | None:
    takes = signature(method).parameters if method else ()
    return next((name for name in OFFSETS if name in takes), None)


class _WithOffset:
    """Stands in for a fitted model. A call that adds the offset itself goes to it unchanged."""

    def __init__(self, model: Any, offset: Floats) -> None:
        self._model, self._offset = model, offset

    def __getattr__(self, name: str) -> Any:
        found = getattr(object.__getattribute__(self, "_model"), name)
        if name not in _METHODS:
            return found

        def method(X: Any, *arguments: Any, **options: Any) -> Any:
            given = {key for key, value in options.items() if value is not False}
            if arguments or given & {*OFFSETS, *_RAW_OUTPUT}:
                return found(X, *arguments, **options)
            return self._ask(name, X, options)

        method.__name__ = name
        return method

    def score(self, X: Any, y: Any, **params: Any) -> float:
        return own_scorer(self._model)(self, X, y, **params)

    def __sklearn_tags__(self) -> Tags:
        return get_tags(self._model)

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def _ask(self, name: str, X: Any, options: Params) -> Any:
        model, offset, method = self._model, self._offset, getattr(self._model, name)
        n_rows = X.shape[0] if hasattr(X, "shape") else len(X)
        if n_rows != len(offset):
            raise ValueError(f"The offset is for {len(offset)} rows, but X has {n_rows}.")
        if library(model) == "lightgbm":
            return _ask_lightgbm(model, name, X, offset, options)
        if library(model) == "catboost":
            return method(_catboost_pool(model, X, offset), **options)
        if keyword := _keyword(method):
            return method(X, **options, **{keyword: offset})
        raise TypeError(f"{type(model).__name__}.{name} takes no offset.")


def _ask_lightgbm(model: Any, method: str, X: Any, offset: Floats, given: Params) -> Any:
    raw = model.predict(X, **{**given, "raw_score": True})
    raw = raw + offset.reshape(raw.shape)
    if method == "decision_function":
        return raw
    name, *words = model.booster_.dump_model(1).get("objective", "custom").split()
    if name not in _INVERSE_LINKS:
        raise ValueError(f"The link of LightGBM's objective {name!r} is unknown.")
    options = {key: value for key, _, value in (word.partition(":") for word in words)}
    values = _INVERSE_LINKS[name](raw * float(options.get("sigmoid", 1)))
    if "sqrt" in options:
        values = values * np.abs(values)
    if not is_classifier(model):
        return values
    values = np.column_stack([1 - values, values]) if values.ndim == 1 else values
    return values if method == "predict_proba" else model.classes_[values.argmax(axis=1)]


def _catboost_pool(model: Any, X: Any, offset: Floats) -> Any:
    from catboost import Pool

    return Pool(
        X,
        baseline=offset,
        cat_features=model.get_cat_feature_indices(),
        text_features=model.get_text_feature_indices(),
        embedding_features=model.get_embedding_feature_indices(),
    )
