"""The selector's transformer side: the same kind of table comes out as went in."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags, assert_all_finite, get_tags
from sklearn.utils.validation import check_is_fitted, validate_data

from .._data import (
    FeatureMap,
    as_table,
    clone_by_parts,
    column_names,
    is_frame,
    labels_of,
    relabelled,
    take_columns,
)
from .._types import Indices, Mask
from ..evaluation import is_stock, parts


class TableSelector(SelectorMixin, BaseEstimator):
    """Applies ``support_`` to tables, and describes the input that ``estimator`` takes."""

    estimator: Any
    support_: Mask
    _features: FeatureMap

    __sklearn_clone__ = clone_by_parts

    def transform(self, X: Any) -> Any:
        """Reduce ``X`` to the selected columns.

        Parameters
        ----------
        X : array, data frame or sparse matrix
            With the columns that `fit` saw, in the same order.

        Returns
        -------
        array, data frame or sparse matrix
            Of the same kind as ``X``. A frame keeps its dtypes and its index, and its columns are
            named by `get_feature_names_out`.
        """
        check_is_fitted(self)
        table = as_table(X)
        validate_data(self, table, skip_check_array=True, reset=False)
        if is_frame(table):
            self._check_labels(table)
        elif table.dtype.kind == "f" and not get_tags(self).input_tags.allow_nan:
            allowed = self._features.allowed
            assert_all_finite(table if allowed.all() else table[:, allowed], input_name="X")
        selected = take_columns(table, np.flatnonzero(self.support_))
        if is_frame(selected) and not (column_names(table) and hasattr(self, "feature_names_in_")):
            selected = relabelled(selected, self.get_feature_names_out().tolist())
        return selected.asformat(X.format) if sparse.issparse(X) else selected

    def _remember_columns(self, X: Any) -> None:
        validate_data(self, X, skip_check_array=True)
        # scikit-learn checks only names that are text.
        self._labels = labels_of(X) if is_frame(X) and not column_names(X) else None

    def _check_labels(self, X: Any) -> None:
        if self._labels is None:
            return
        for position, (now, before) in enumerate(zip(labels_of(X), self._labels, strict=True)):
            if now != before:
                raise ValueError(
                    f"Column {position} of X is labelled {now!r}, but was {before!r} in fit. "
                    "The columns must be the same, and in the same order."
                )

    def _get_support_mask(self) -> Mask:
        check_is_fitted(self)
        return self.support_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        inner = get_tags(self.estimator)
        # An imputing Pipeline claims to refuse NaN, and so does any class that sets no tags.
        reliable = is_stock(self.estimator) and len(parts(self.estimator)) == 1
        tags.input_tags.allow_nan = (
            inner.input_tags.allow_nan or inner.no_validation or not reliable
        )
        tags.input_tags.sparse = inner.input_tags.sparse
        tags.input_tags.positive_only = inner.input_tags.positive_only
        tags.target_tags = inner.target_tags
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def known_labels(selector: Any) -> list[Any] | None:
    """Return the column labels of the frame that a selector was fitted on, if it was on one."""
    if hasattr(selector, "feature_names_in_"):
        return selector.feature_names_in_.tolist()
    return getattr(selector, "_labels", None)


def find_labels(labels: list[Any], wanted: list[Any]) -> Indices:
    """Return where the selected columns are among a frame's, or raise and name those missing."""
    positions = pd.Index(labels, tupleize_cols=False).get_indexer(
        pd.Index(wanted, tupleize_cols=False)
    )
    if missing := [label for label, at in zip(wanted, positions, strict=True) if at < 0]:
        raise ValueError(
            f"X lacks {len(missing)} of the {len(wanted)} selected columns: "
            f"{', '.join(map(repr, missing))}. The model needs those that "
            "selector_.get_feature_names_out() lists, in any order."
        )
    return positions
