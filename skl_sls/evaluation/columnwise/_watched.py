"""Steps that note the form of their input and output while they are fitted."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn import preprocessing
from sklearn.base import BaseEstimator
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import Pipeline

from ..._data import Layout, clone, each_column, is_frame
from ..._types import Indices
from ._conditions import numpy_type

#: These read each column in its own type.
ENCODERS = (preprocessing.OneHotEncoder, preprocessing.OrdinalEncoder, preprocessing.TargetEncoder)


class Form(NamedTuple):
    """A table without its values."""

    #: By column: its type, and how many values are stored.
    dtypes: list[Any]
    stored: Indices
    n_rows: int
    is_sparse: bool
    is_frame: bool

    @classmethod
    def of(cls, X: Any) -> Form:
        """Return the form of a table."""
        n_rows, n_columns = X.shape
        if sparse.issparse(X):
            stored = np.bincount(X.tocsr().indices, minlength=n_columns)
        else:
            stored = np.full(n_columns, n_rows)
        return cls(column_types(X), stored, n_rows, sparse.issparse(X), is_frame(X))

    def take(self, positions: Sequence[int]) -> Form:
        """Return the form of some of the columns."""
        dtypes = [self.dtypes[position] for position in positions]
        return self._replace(dtypes=dtypes, stored=self.stored[list(positions)])


def column_types(X: Any) -> list[Any]:
    """Return each column's pandas or NumPy dtype."""
    if isinstance(X, pd.DataFrame):
        return list(X.dtypes)
    if not is_frame(X):
        return [X.dtype] * X.shape[1]
    return [np.asarray(column).dtype for column in each_column(X)]


def watched(step: Any) -> Any:
    """Return an unfitted step with each transformer in it `Watched`. It changes ``step``."""
    if step is None or isinstance(step, str):
        return step
    if type(step) is Pipeline:
        step.steps = [(name, watched(inner)) for name, inner in step.steps]
        return step
    if type(step) is ColumnTransformer:
        step.transformers = [
            (name, watched(inner), columns) for name, inner, columns in step.transformers
        ]
        step.remainder = watched(step.remainder)
    return Watched(step)


class Watched(BaseEstimator):
    """Does what its step does."""

    def __init__(self, step: Any) -> None:
        self.step = step

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit the step."""
        self.fit_transform(X, y)
        return self

    def fit_transform(self, X: Any, y: Any = None, **params: Any) -> Any:
        """Fit the step, and note what it gets and makes."""
        if type(self.step) is ColumnTransformer:
            self.names_ = Layout.of(X).names
        # An encoder takes twice as long over a frame of text as over the same values in an array.
        self.takes_array_ = (
            type(self.step) in ENCODERS
            and isinstance(X, pd.DataFrame)
            and all(dtype.kind == numpy_type(dtype).kind == "O" for dtype in set(X.dtypes))
        )
        self.step_ = clone(self.step)
        output = self.step_.fit_transform(self._input(X), y, **params)
        if self.takes_array_ and is_frame(output):  # Its output needs the frame's labels.
            self.takes_array_ = False
            output = self.step_.fit_transform(X, y, **params)
        self.output_ = Form.of(output)
        return output

    def transform(self, X: Any) -> Any:
        """Return the step's output."""
        return self.step_.transform(self._input(X))

    def get_feature_names_out(self, input_features: Any = None) -> Any:
        """Return the step's names for its output."""
        return self.step_.get_feature_names_out(input_features)

    def _input(self, X: Any) -> Any:
        return X.to_numpy(object) if self.takes_array_ else X
