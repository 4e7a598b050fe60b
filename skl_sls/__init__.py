"""Wrapper feature selection by cost-aware stochastic local search."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ._assess import assess
    from ._model import SelectedModel
    from ._selector import SLS4CFFSelector

__all__ = ["SLS4CFFSelector", "SelectedModel", "assess"]

# Loaded on first use, so that `skl_sls.search` and `skl_sls.markov` import without scikit-learn.
_MODULES = {"SLS4CFFSelector": "._selector", "SelectedModel": "._model", "assess": "._assess"}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_MODULES[name], __name__), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
