"""What a ``scoring`` parameter stands for, and what its scores are called."""

from collections.abc import Callable, Mapping
from typing import Any

from sklearn.base import ClassifierMixin, RegressorMixin, is_classifier, is_regressor
from sklearn.metrics import check_scoring, get_scorer, get_scorer_names
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline

from ..._checks import nearest
from ..._data import BOOSTERS

Scorer = Callable[..., float]

TRAIN_SCORE = "train_score"
#: The columns of ``curve_`` and of an assessment's ``folds``, which further metrics join.
_TAKEN = (
    *("n_features", "score", "error", "loss", "loss_error", TRAIN_SCORE),
    *("all_features_score", "inner_score", "n_evals", "seconds"),
)
_SCORER_CLASS = type(get_scorer("r2"))
_WORDS = {"roc": "ROC", "auc": "AUC", "r2": "R²", "d2": "D²", "f1": "F1", "neg": "negative"}
_WORDS |= {"ovr": "one-vs-rest", "ovo": "one-vs-one", "brier": "Brier", "poisson": "Poisson"}


def split_scoring(scoring: Any) -> tuple[Any, dict[str, Any]]:
    """Return the scoring that decides, and the further ones by name."""
    if isinstance(scoring, list | tuple):
        if not all(isinstance(name, str) for name in scoring) or len(set(scoring)) < len(scoring):
            raise ValueError(
                f"scoring must list scorers' names, each once, got {scoring!r}. To pass a "
                "callable, use a dict from names to scorers."
            )
        scoring = {name: name for name in scoring}
    if not isinstance(scoring, Mapping):
        return scoring, {}
    if not scoring:
        raise ValueError("scoring is empty. Give it a metric, or pass None for the estimator's.")
    if not all(isinstance(name, str) for name in scoring):
        raise ValueError(f"The keys of scoring must be strings, got {list(scoring)!r}.")
    (_, first), *further = scoring.items()
    for name, _ in further:
        if name in _TAKEN:
            raise ValueError(
                f"scoring has a metric called {name!r}, and the results have such a column "
                "already. Give it another name."
            )
    return first, dict(further)


def first_name(scoring: Any) -> str | None:
    """Return the user's own name for the metric that decides, if it has one."""
    if isinstance(scoring, list | tuple | Mapping):
        return next(iter(scoring), None)
    return scoring if isinstance(scoring, str) else None


def checked_scorer(estimator: Any, scoring: Any) -> Scorer:
    """Return the scorer for one metric."""
    if isinstance(scoring, str):
        if scoring not in get_scorer_names():
            raise ValueError(
                f"scoring={scoring!r} is not a known scorer.{nearest(scoring, get_scorer_names())} "
                "sklearn.metrics.get_scorer_names() lists them."
            )
    elif not (scoring is None or callable(scoring)):
        raise ValueError(
            "scoring must be a scorer's name, a callable or None, or a list or a dict whose first "
            f"metric decides, got {scoring!r}."
        )
    return check_scoring(estimator, scoring)


def is_stock_scorer(scoring: Any) -> bool:
    """Tell whether it is a name or from ``make_scorer``, and so reads nothing but predictions."""
    return isinstance(scoring, str) or type(scoring) is _SCORER_CLASS


def default_metric(estimator: Any) -> str | None:
    """Return the metric that scikit-learn's ``score`` is for this kind of estimator."""
    if is_classifier(estimator):
        return "accuracy"
    return "r2" if is_regressor(estimator) else None


def own_scorer(estimator: Any) -> Scorer:
    """Return the estimator's ``score`` method as a scorer that can be given another model."""
    if isinstance(estimator, Pipeline):
        return own_scorer(estimator[-1])
    method: Any = getattr(type(estimator), "score", None)
    package = getattr(method, "__module__", "").partition(".")[0]
    settings = estimator.get_params(deep=False)
    if (
        method in (ClassifierMixin.score, RegressorMixin.score, KNeighborsClassifier.score)
        or (package in BOOSTERS and "Rank" not in method.__qualname__)
        or (package == "skl_sls" and method.__qualname__ == "EarlyStopping.score")
    ):
        return get_scorer(default_metric(estimator) or "r2")
    if package == "sklearn" and hasattr(settings.get("estimator"), "score"):
        scoring = settings["scoring"] if "refit" in settings else None  # That of a search.
        if scoring is None:
            return own_scorer(settings["estimator"])
        if isinstance(scoring, str) or callable(scoring):
            return get_scorer(scoring)
    return lambda model, *data, **params: method(model, *data, **params)


def metric_name(estimator: Any, scoring: Any) -> str:
    """Return words for the metric that decides, such as "ROC AUC"; "score" if there are none."""
    unnamed, scoring = first_name(scoring) or "score", split_scoring(scoring)[0]
    if not isinstance(scoring, str):
        scorer = own_scorer(estimator) if scoring is None else scoring
        name = getattr(getattr(scorer, "_score_func", scorer), "__name__", "<none>")
        prefix = "neg_" if getattr(scorer, "_sign", 1) < 0 else ""
        scoring = unnamed if "<" in name else prefix + name.removesuffix("_score")
    return " ".join(_WORDS.get(word, word) for word in scoring.split("_") if word) or "score"
