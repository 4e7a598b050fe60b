"""An estimator, its table and its fit parameters, all cut to a subset of the columns."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer

from .._types import Mask
from ._clone import clone
from ._constants import Padding, usual_values, zero_row
from ._layout import Layout
from ._restrict import Rewriter
from ._survey import Survey
from ._table import column_names, take_columns, take_rows

#: Enough rows to meet a few categories of each column.
_PROBE_ROWS = 1000


class Cut(NamedTuple):
    """What it takes to fit a model to one subset."""

    estimator: Any
    params: Mapping[str, Any]
    #: Set if the model needs more than the selected columns.
    padding: Padding | None = None

    def padded(self, X: Any) -> Any:
        """Turn the selected columns into the model's input."""
        return X if self.padding is None else self.padding(X)

    def unpadded(self, model: Any) -> Any:
        """Return a fitted model as one that takes just the selected columns."""
        if self.padding is None:
            return model
        pad = FunctionTransformer(self.padding).set_output(transform="default")
        return Pipeline([("constants", pad), ("model", model)])


class Cutter:
    """Keeps an estimator's settings with their columns, whichever columns are selected.

    Settings of a known form are rewritten. Columns that any other setting may refer to stay in
    their places, as constants if they are not selected. If neither can work, it raises ValueError.
    """

    def __init__(
        self, estimator: Any, X: Any, y: Any = None, params: Mapping[str, Any] | None = None
    ) -> None:
        self._estimator, self._X, self._params = estimator, X, dict(params or {})
        self._layout = Layout.of(X)
        self._survey = survey = Survey(self._layout, self._params, X.shape[0])
        survey.read(survey.run(clone(estimator)))
        #: The columns that reach the model: all, unless a ColumnTransformer drops some.
        self.is_read: Mask = survey.is_read[:-1]
        #: Whether any setting or fit parameter refers to columns.
        self.names_columns = survey.names_columns
        for where, layout in survey.by_position:
            if not self._keeps_positions(layout, y):
                raise ValueError(
                    f"{where} refers to columns by position, but an earlier step makes those "
                    "positions depend on the subset. List the columns by name, with "
                    "set_output(transform='pandas'), or pass a validation set untransformed, with "
                    "the Pipeline's transform_input; or prepare X before the selection."
                )

    def cut(self, mask: Mask) -> Cut:
        """Return an unfitted estimator, and its fit parameters, for the columns in ``mask``."""
        estimator, survey = clone(self._estimator), self._survey
        if not self.names_columns:
            return Cut(estimator, self._params)
        present = mask | survey.stays[:-1]
        for columns in survey.needs:
            present[columns[0]] |= not present[columns].any()
        padding = None
        if (present != mask).any() or survey.needs_labels:
            padding = Padding(take_columns(self._row, np.flatnonzero(present)), mask[present])
        rewriter = Rewriter(self._layout, self._params, present, padding)
        rewriter.run(estimator)
        return Cut(estimator, rewriter.params, padding)

    @cached_property
    def _row(self) -> Any:
        X = self._X
        if self._survey.takes_zeros:
            # An excluded column may hold what the model cannot read.
            return zero_row(X, np.int8)
        return usual_values(X)

    def _keeps_positions(self, layout: Layout, y: Any) -> bool:
        """Tell whether the steps that lead to ``layout`` make the same columns from constants."""
        if not layout.steps:
            return layout.is_exact
        rows = np.arange(self._X.shape[0])[:: -(-self._X.shape[0] // _PROBE_ROWS)]
        target = None if y is None else take_rows(y, rows)
        blank = take_rows(self._row, np.zeros_like(rows))
        real = take_rows(self._X, rows)
        if hasattr(real, "index"):
            blank = blank.set_axis(real.index)
        outputs: list[Any] = []
        for X in (real, type(real)(blank) if sparse.issparse(real) else blank):
            try:
                for step in layout.steps:
                    if hasattr(step, "fit_transform"):
                        X = clone(step).fit_transform(X, target)
            except Exception:
                # If the steps fail on the real columns too, the first fit will say why.
                return layout.is_exact or not outputs
            outputs.append((X.shape[1], column_names(X)))
        return outputs[0] == outputs[1]
