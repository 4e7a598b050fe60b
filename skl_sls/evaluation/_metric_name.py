"""What a score is called."""

from typing import Any

from ._small_folds import own_scorer

_WORDS = {"roc": "ROC", "auc": "AUC", "r2": "R²", "d2": "D²", "f1": "F1", "neg": "negative"}
_WORDS |= {"ovr": "one-vs-rest", "ovo": "one-vs-one", "brier": "Brier", "poisson": "Poisson"}


def metric_name(estimator: Any, scoring: Any) -> str:
    """Return words such as "ROC AUC" or "negative log loss"; "score" if there are none."""
    if not isinstance(scoring, str):
        scorer = own_scorer(estimator) if scoring is None else scoring
        name = getattr(getattr(scorer, "_score_func", scorer), "__name__", "<none>")
        negated = getattr(scorer, "_sign", 1) < 0
        scoring = "score" if "<" in name else "neg_" * negated + name.removesuffix("_score")
    return " ".join(_WORDS.get(word, word) for word in scoring.split("_") if word) or "score"
