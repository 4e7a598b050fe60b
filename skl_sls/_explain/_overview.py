"""What the report and the plots show of a fit, as plain values that hold none of its rows."""

import platform
import sys
from collections.abc import Iterator
from inspect import signature
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import is_classifier
from sklearn.compose import ColumnTransformer, make_column_selector
from sklearn.pipeline import Pipeline

from .._data import library
from .._selector import SLS4CFFSelector
from ..evaluation import Problem, given_folds, metric_name, parts
from ._overlap import correlation_method

#: Settings that do not bear on the result, or that are shown elsewhere.
_UNSHOWN = ("estimator", "n_jobs", "verbose", "callback", "checkpoint", "accelerate", "memory")
_MAX_ITEMS = 6
_COLLECTIONS = (list, tuple, dict, pd.Series, pd.DataFrame, pd.Index, np.ndarray)


def size_curve(selector: SLS4CFFSelector) -> dict[str, Any]:
    """Return the arguments of ``draw_size_curve``. Without a curve, the search's own scores."""
    features = selector._features
    size = int(features.bits(selector.support_).sum()) + features.n_fixed
    curve = selector.curve_ if selector._findings else None
    unseen = curve is not None and not curve.empty
    score = selector.unseen_score_ if unseen else selector.best_score_
    return {
        "front": selector._front().figures(),
        "selected": (size, score),
        "curve": curve if unseen else None,
        "all_features_score": selector.all_features_score_ if selector._findings else np.nan,
    }


def price_steps(selector: SLS4CFFSelector) -> dict[str, Any]:
    """Return the arguments of ``draw_price_front``."""
    return {
        "front": selector.price_front_,
        "selected": (selector.price_, selector.best_score_),
        "all_features_score": selector.all_features_score_,
    }


def overview(selector: SLS4CFFSelector, problem: Problem, linear: Any) -> dict[str, Any]:
    """Return what the page says beside the tables. ``linear`` is the fitted model, or None."""
    prices, digest = selector._space.prices, getattr(selector, "_row_digest", None)
    models = [part for part in parts(selector.estimator) if hasattr(part, "fit")]
    packages = dict.fromkeys(["skl_sls", "sklearn", *map(library, models), "numpy", "pandas"])
    versions = {name: getattr(sys.modules.get(name), "__version__", None) for name in packages}
    versions["Python"] = platform.python_version()
    settings = {name: _brief(value) for name, value in _changed(selector)}
    if "cv" in settings and given_folds(selector.cv) is not None:
        settings["cv"] = f"{selector._n_folds} given folds"
    classes = getattr(linear, "classes_", []) if is_classifier(problem.estimator) else []
    return {
        "unseen_score": selector.unseen_score_ if selector._findings else np.nan,
        "size_curve": size_curve(selector),
        "price_steps": price_steps(selector) if prices else None,
        "whole_price": prices.of(np.ones(selector._space.n_bits, bool)) if prices else None,
        "shape": tuple(problem.X.shape),
        "n_searched": None if digest is None else int(digest[1]),
        "n_excluded": int(np.count_nonzero(~selector._features.allowed)),
        "n_folds": len(problem.folds),
        "model": _brief(selector.estimator),
        "settings": ", ".join(f"{name}={text}" for name, text in settings.items()),
        "positive_class": str(classes[1]) if len(classes) == 2 else None,
        "correlation_method": correlation_method(selector.constraints),
        # A name that the user gave a metric stays as it is.
        "metric_words": {
            name: metric_name(problem.estimator, name) if scoring == name else name
            for name, scoring in problem.further_scoring.items()
        },
        "stop_reason": selector.stop_reason_,
        "versions": ", ".join(
            f"{name.replace('sklearn', 'scikit-learn')} {version}"
            for name, version in versions.items()
            if isinstance(version, str)
        ),
    }


def _changed(estimator: Any) -> Iterator[tuple[str, Any]]:
    defaults = signature(type(estimator).__init__).parameters
    for name, value in estimator.get_params(deep=False).items():
        default = defaults[name].default if name in defaults else None
        is_default = value is default or (_is_plain(value) and repr(value) == repr(default))
        if not (is_default or (name in _UNSHOWN and (name != "estimator" or _is_ours(estimator)))):
            yield name, value


def _is_ours(estimator: Any) -> bool:
    return isinstance(estimator, SLS4CFFSelector)


def _is_plain(value: Any) -> bool:
    return value is None or isinstance(value, str | Real)


def _brief(value: Any) -> str:
    """Describe a setting in a few words. A ``repr`` could show rows, as of a validation set."""
    if _is_plain(value):
        return f"{value.item() if isinstance(value, np.generic) else value!r:.60}"
    if isinstance(value, _COLLECTIONS) and np.iterable(value):
        # These come first, since any label of a Series or a frame passes for an attribute.
        is_short = isinstance(value, list | tuple | pd.Index) and len(value) <= _MAX_ITEMS
        if is_short and all(map(_is_plain, value)):
            return f"[{', '.join(map(_brief, value))}]"
        return f"({len(value):,} given)"
    if isinstance(value, make_column_selector):
        settings = (f"{name}={_brief(one)}" for name, one in vars(value).items() if one is not None)
        return f"make_column_selector({', '.join(settings)})"
    if isinstance(value, Pipeline):
        return " → ".join(_brief(step) for _, step in value.steps)
    if isinstance(value, ColumnTransformer):
        steps = [step for _, step, _ in value.transformers[:_MAX_ITEMS]]
        if hasattr(value.remainder, "fit"):
            steps.append(value.remainder)
        return f"[{'; '.join(map(_brief, steps))}]"
    if hasattr(value, "get_params") and not isinstance(value, type):
        settings = (f"{name}={_brief(one)}" for name, one in _changed(value))
        return f"{type(value).__name__}({', '.join(settings)})"
    if hasattr(value, "split") and library(value) == "sklearn" and not given_folds(value):
        return " ".join(repr(value).split())
    return getattr(value, "__name__", type(value).__name__)
