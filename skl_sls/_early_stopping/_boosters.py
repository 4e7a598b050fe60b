"""How each library is given a validation set, and made to keep the trees up to the best round."""

import warnings
from collections.abc import Callable
from inspect import signature
from typing import Any

import numpy as np
from sklearn.base import is_classifier

from .._data import lightgbm_setting, listed
from .._process import fit_scope
from .._types import Floats
from ._metrics import ObjectiveLoss, is_score

#: A booster's arguments for some rows.
Rows = dict[str, Any]
#: Takes a booster, its training and validation rows, and the rounds to wait.
#: Returns the number of rounds up to the best.
Fit = Callable[[Any, Rows, Rows, int], int]

#: LightGBM's metrics that depend only on the order of the scores, and so need no link.
_RANKING = ("auc", "average_precision", "auc_mu")
#: Its words for "no metric".
_NO_METRIC = ("none", "null", "na", "custom")


def _fit_lightgbm(booster: Any, train: Rows, held: Rows, rounds: int) -> int:
    from lightgbm import early_stopping

    if str(lightgbm_setting(booster, "boosting")).lower() == "dart":
        raise ValueError(
            "LightGBM's dart cannot stop early, since each round changes the earlier trees. "
            "Use boosting_type='gbdt', or leave out EarlyStopping and set n_estimators."
        )
    stop = early_stopping(rounds, first_metric_only=True, verbose=False)
    extra = {
        "eval_set": [(held["X"], held["y"])],
        "eval_sample_weight": [_weights(held, _lightgbm_class_weights(booster, train["y"]))],
        "eval_init_score": [held.get("init_score")],
        "callbacks": [*(train.get("callbacks") or ()), stop],
    }
    if booster.class_weight is not None:
        extra["eval_class_weight"] = [booster.class_weight]
    given = booster.get_params()
    if function := _lightgbm_function(booster, train.get("eval_metric")):
        # The first metric decides, and LightGBM puts its own before any function.
        extra["eval_metric"] = function
        booster.set_params(metric="None")
    # LightGBM 4.7 warns of eval_set, but does not encode the class labels in its successor, eval_y.
    with fit_scope():
        warnings.filterwarnings("ignore", ".*'eval_set' is deprecated")
        booster.fit(**train | extra)
    if function:
        booster.set_params(metric=given.get("metric"))
    return int(booster.best_iteration_ or booster.n_iter_)


def _lightgbm_class_weights(booster: Any, y: Any) -> dict[Any, float]:
    """Return the weights that the objective gives the classes, and the metric does not."""
    objective = lightgbm_setting(booster, "objective")
    is_binary = objective == "binary" or (objective is None and is_classifier(booster))
    is_one_vs_rest = objective in ("multiclassova", "multiclass_ova", "ova", "ovr")
    if not (is_binary or is_one_vs_rest):
        return {}
    classes, counts = np.unique(np.asarray(y), return_counts=True)
    if is_binary and len(classes) != 2:
        return {}
    if str(lightgbm_setting(booster, "is_unbalance")).lower() in ("true", "+"):
        return dict(zip(classes, counts.max() / counts, strict=True))
    scale = lightgbm_setting(booster, "scale_pos_weight")
    return {classes[1]: float(scale)} if is_binary and scale is not None else {}


def _lightgbm_function(booster: Any, eval_metric: Any) -> Any:
    """Return the functions that are to judge the rounds, if none of LightGBM's metrics is."""
    objective, own = (lightgbm_setting(booster, name) for name in ("objective", "metric"))
    asked = [one for one in (*listed(eval_metric), *listed(own)) if one is not None]
    names = [one.split(",")[0] for one in asked if isinstance(one, str)]
    names = [name for name in names if name.lower() not in _NO_METRIC]
    # With a custom objective, LightGBM's metrics would take raw scores for probabilities.
    misleads = callable(objective) and is_classifier(booster)
    if names and not (misleads and names[0] not in _RANKING):
        return None
    if functions := list(filter(callable, asked)):
        return functions
    if not callable(objective):
        return None
    loss, n_extra = ObjectiveLoss(objective, "F"), len(signature(objective).parameters) - 2
    return lambda y, raw, weight, group: (
        loss.__name__,
        loss(y, raw, *(weight, group)[:n_extra]),
        False,
    )


def _fit_xgboost(booster: Any, train: Rows, held: Rows, rounds: int) -> int:
    from xgboost.callback import EarlyStopping

    given = booster.get_params()
    metric, maximize = given["eval_metric"], None
    if callable(given["objective"]):
        class_weights = {}
        if metric is None:
            metric, maximize = ObjectiveLoss(given["objective"], "C"), False
    else:
        class_weights = _xgboost_class_weights(given, train["y"])
    # XGBoost goes by the last metric, which is the function if there is one.
    function = next(filter(callable, listed(metric)), None)
    if function and maximize is None:
        y = np.asarray(held["y"], dtype=np.float32)
        maximize = is_score(function, y, _good_predictions(booster, y, train["y"]))
        if "sample_weight" not in signature(function).parameters:
            class_weights = {}
    extra = {
        "eval_set": [(held["X"], held["y"])],
        "sample_weight_eval_set": [_weights(held, class_weights)],
        "base_margin_eval_set": [held.get("base_margin")],
        "verbose": False,
    }
    callbacks = [*(given["callbacks"] or ()), EarlyStopping(rounds=rounds, maximize=maximize)]
    booster.set_params(eval_metric=metric, callbacks=callbacks, early_stopping_rounds=None)
    n_rounds = int(booster.fit(**extra | train).best_iteration) + 1
    # Not through set_params, which would also reconfigure the fitted model.
    booster.eval_metric, booster.callbacks = given["eval_metric"], given["callbacks"]
    if given["booster"] in ("dart", "gblinear"):  # Later rounds have changed the earlier ones.
        booster.set_params(n_estimators=n_rounds).fit(**extra | train)
    return n_rounds


def _xgboost_class_weights(settings: dict[str, Any], y: Any) -> dict[Any, float]:
    scale = settings["scale_pos_weight"]
    is_binary = scale is not None and np.ndim(y) == 1 and len(np.unique(np.asarray(y))) == 2
    return {1: float(scale)} if is_binary else {}


def _good_predictions(booster: Any, y: Any, y_train: Any) -> Any:
    """Return nearly right predictions, in the form in which XGBoost hands them to a metric."""
    if not is_classifier(booster):
        return 0.9 * y + 0.1 * y.mean()
    y = y[:, 0] if y.shape[1:] == (1,) else y
    if booster.objective in ("multi:softmax", "binary:hinge"):
        return y
    n_classes = len(np.unique(np.asarray(y_train)))
    right = np.eye(n_classes)[y.astype(int)] if n_classes > 2 else y
    if callable(booster.objective) or booster.objective == "binary:logitraw":
        return 4 * right - 2
    return 0.9 * right + 0.1 / max(n_classes, 2)


def _weights(held: Rows, class_weights: dict[Any, float]) -> Floats | None:
    """Return the validation rows' weights, times those of their classes."""
    weights = held.get("sample_weight")
    if not class_weights:
        return weights
    factors = np.array([class_weights.get(label, 1.0) for label in np.ravel(held["y"])])
    return factors if weights is None else factors * weights


def _fit_catboost(booster: Any, train: Rows, held: Rows, rounds: int) -> int:
    from catboost import Pool

    settings = booster.get_params() | train
    kinds = ("cat_features", "text_features", "embedding_features")
    validation = Pool(
        held["X"],
        held["y"],
        weight=held.get("sample_weight"),
        baseline=held.get("baseline"),
        **{name: settings.get(name) for name in kinds},
    )
    extra = {"eval_set": validation, "early_stopping_rounds": rounds, "use_best_model": True}
    return int(booster.fit(**train | extra).tree_count_)


FITS: dict[str, Fit] = {
    "lightgbm": _fit_lightgbm,
    "xgboost": _fit_xgboost,
    "catboost": _fit_catboost,
}
