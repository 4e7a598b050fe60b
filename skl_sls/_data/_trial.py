"""Run steps on a sample of the rows, to find out what no list of their classes could say."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from .._types import Floats, Mask
from ._clone import clone
from ._digest import table_hashes
from ._table import take_rows

#: Enough rows to meet a few categories of each column.
_N_ROWS = 1000


class Rows(NamedTuple):
    """A step's input, and the target."""

    X: Any
    y: Any

    def sample(self) -> Rows:
        """Return evenly spaced rows."""
        n_rows = self.X.shape[0]
        return self.take(np.arange(n_rows)[:: -(-n_rows // _N_ROWS)])

    def take(self, rows: Any) -> Rows:
        """Return some of the rows."""
        return Rows(take_rows(self.X, rows), None if self.y is None else take_rows(self.y, rows))

    def through(self, steps: Iterable[Any]) -> Rows:
        """Return what copies of some transformers or samplers make of the rows."""
        X, y = self
        for step in steps:
            X = X.copy() if hasattr(X, "copy") else X  # A step may work in place.
            if hasattr(step, "fit_resample"):
                X, y = _seeded(step).fit_resample(X, y)
            elif hasattr(step, "fit_transform"):
                X = _seeded(step).fit_transform(X, y)
            elif hasattr(step, "transform"):
                X = _seeded(step).fit(X, y).transform(X)
        return Rows(X if hasattr(X, "shape") else np.asarray(X), y)

    def predictions(self, model: Any) -> Floats:
        """Return a model's finest output. Some rows are held out, since a model may memorise."""
        train = self.take(np.flatnonzero(np.arange(self.X.shape[0]) % 4))
        model = _seeded(model)
        model.fit(*(part for part in train if part is not None))
        methods = ("decision_function", "predict_proba", "score_samples", "transform", "predict")
        method = next(name for name in methods if hasattr(model, name))
        values = np.asarray(getattr(model, method)(self.X))
        if values.dtype.kind == "f":
            return values
        return np.unique(values, return_inverse=True)[1].astype(float)


def is_transformer(step: Any) -> bool:
    """Tell whether a step makes a table for the next one, and is no model."""
    makes_table = any(hasattr(step, name) for name in ("transform", "fit_resample"))
    return makes_table and not hasattr(step, "predict")


def contents(X: Any) -> list[bytes]:
    """Return for each column some bytes that are equal if the values are, in single precision."""
    if sparse.issparse(X):  # A few random sums of a column's values stand for it.
        X = np.random.default_rng(0).random((4, X.shape[0])) @ X
    return [column.tobytes() for column in table_hashes(X)] if X.shape[1] else []


def varies(X: Any) -> Mask:
    """Tell which columns are not constant."""
    if sparse.issparse(X):
        return (X.max(axis=0) - X.min(axis=0)).toarray().ravel() != 0
    return np.ptp(table_hashes(X), axis=1) > 0


def _seeded(step: Any) -> Any:
    """Return a copy whose fits differ by their input alone."""
    twin = clone(step)
    settings = twin.get_params() if hasattr(twin, "get_params") else {}
    unset = [
        k for k, v in settings.items() if k.rpartition("__")[2] == "random_state" and v is None
    ]
    return twin.set_params(**dict.fromkeys(unset, 0)) if unset else twin
