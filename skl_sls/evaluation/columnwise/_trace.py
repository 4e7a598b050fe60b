"""Follows the columns of a table through fitted column-wise steps."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn import preprocessing
from sklearn.compose import ColumnTransformer
from sklearn.impute import MissingIndicator, SimpleImputer
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing

from ..._data import Layout, each_column, is_frame, take_columns
from ..._types import Indices
from .._family import Unsupported
from ._conditions import Conditions

#: These read each column in its own type.
_ENCODERS = (preprocessing.OneHotEncoder, preprocessing.OrdinalEncoder, preprocessing.TargetEncoder)


class Tracer:
    """Finds each output's source in ``X``, and notes the conditions under which that holds."""

    def __init__(self, n_columns: int) -> None:
        self.conditions = Conditions(n_columns)
        self._has_dropped = False

    def follow(self, step: Any, X: Any, output: Any, sources: Indices) -> Indices:
        """Return the sources of ``output``, which ``step`` made from the training rows ``X``."""
        if type(step) is ColumnTransformer:
            found = self._side_by_side(step, X, sources)
        else:
            found = sources[self._single(step, X, output.shape[1], sources)]
        if len(found) != output.shape[1]:
            raise Unsupported(f"the outputs of {type(step).__name__} cannot be traced")
        # The next step would refuse a table without columns.
        self.conditions.require(sources, found)
        return found

    def _run(self, step: Any, X: Any, sources: Indices) -> tuple[Any, Indices]:
        if step is None or isinstance(step, str):
            return X, sources
        if type(step) is not Pipeline:
            output = step.transform(X)
            return output, self.follow(step, X, output, sources)
        for _, inner in step.steps:
            X, sources = self._run(inner, X, sources)
        return X, sources

    def _side_by_side(self, step: ColumnTransformer, X: Any, sources: Indices) -> Indices:
        if self._has_dropped:
            raise Unsupported("an imputer drops an empty column ahead of a ColumnTransformer")
        conditions, layout = self.conditions, Layout.of(X)
        conditions.fix_format()
        rest = np.ones(len(sources), dtype=bool)
        found, is_sparse, stored, dtypes = [], [], [], []
        for name, inner, columns in step.transformers_:
            if name == "remainder":
                positions, columns = np.flatnonzero(rest), None
            else:
                positions = np.array(layout.find(name, columns), dtype=np.intp)
            rest[positions] = False
            if inner == "drop" or not len(positions):
                continue
            if np.isscalar(columns):
                part = inner.transform(_one_column(X, int(positions[0])))
                found.append(sources[positions].repeat(part.shape[1]))
            else:
                part, traced = self._run(inner, take_columns(X, positions), sources[positions])
                conditions.fix_format()
                found.append(traced)
            width = part.shape[1]
            is_sparse.append(np.full(width, sparse.issparse(part)))
            counts = np.diff(part.tocsc().indptr) if sparse.issparse(part) else X.shape[0]
            stored.append(np.broadcast_to(counts, width))
            dtypes += column_types(part)
        if not found:
            raise Unsupported("a ColumnTransformer passes on no column")
        traced = np.concatenate(found)
        conditions.keep_type(dtypes, traced)
        conditions.stack(
            traced, np.concatenate(is_sparse), np.concatenate(stored), X.shape[0], step
        )
        return traced

    def _single(self, step: Any, X: Any, width: int, sources: Indices) -> Indices:
        """Return, for each output of a step that holds no others, its position in the input."""
        kind, every = type(step), np.arange(len(sources))
        if not _ignores_format(step):
            self.conditions.fix_format()
        if sparse.issparse(X) and kind is preprocessing.QuantileTransformer:
            raise Unsupported("QuantileTransformer samples sparse columns one after another")
        if is_frame(X) and kind not in _ENCODERS and getattr(step, "func", True) is not None:
            self.conditions.keep_type(column_types(X), sources, no_bool=kind is SimpleImputer)
        if kind is preprocessing.OneHotEncoder:
            return every.repeat(_one_hot_widths(step))
        if kind is preprocessing.KBinsDiscretizer and step.encode != "ordinal":
            return every.repeat(step.n_bins_)
        if kind is MissingIndicator:
            return step.features_
        if kind is SimpleImputer:
            kept = every[step.keep_empty_features | ~pd.isna(step.statistics_)]
            self._has_dropped |= len(kept) < len(every)
            return np.append(kept, step.indicator_.features_) if step.add_indicator else kept
        return every.repeat(width // len(every))


def column_types(X: Any) -> list[Any]:
    """Return each column's pandas or NumPy dtype."""
    if isinstance(X, pd.DataFrame):
        return list(X.dtypes)
    if not is_frame(X):
        return [X.dtype] * X.shape[1]
    return [np.asarray(column).dtype for column in each_column(X)]


def _one_column(X: Any, position: int) -> Any:
    return _safe_indexing(X, position, axis=1)


def _ignores_format(step: Any) -> bool:
    """Tell whether a step gives the same values for a sparse matrix, and keeps it sparse."""
    if type(step) is preprocessing.StandardScaler:
        return not step.with_mean
    return type(step) is preprocessing.MaxAbsScaler


def _one_hot_widths(encoder: Any) -> list[int]:
    nothing = [None] * len(encoder.categories_)
    merged = getattr(encoder, "infrequent_categories_", nothing)
    dropped = nothing if encoder.drop_idx_ is None else encoder.drop_idx_
    return [
        len(categories) - (0 if rare is None else len(rare) - 1) - (drop is not None)
        for categories, rare, drop in zip(encoder.categories_, merged, dropped, strict=True)
    ]
