"""Wrapper feature selection by cost-aware stochastic local search."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ._assess import Assessment, assess
    from ._early_stopping import EarlyStopping
    from ._explain import Explanation, explain
    from ._selector import SelectedModel, SLS4CFFSelector, recommend_for

__version__ = "0.2.0"
__all__ = [
    "Assessment",
    "EarlyStopping",
    "Explanation",
    "SLS4CFFSelector",
    "SelectedModel",
    "assess",
    "explain",
    "recommend_for",
]

# Loaded on first use, so that `skl_sls.search` and `skl_sls.markov` import without scikit-learn.
_MODULES = {
    "Assessment": "._assess",
    "EarlyStopping": "._early_stopping",
    "Explanation": "._explain",
    "SLS4CFFSelector": "._selector",
    "SelectedModel": "._selector",
    "assess": "._assess",
    "explain": "._explain",
    "recommend_for": "._selector",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_MODULES[name], __name__), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
