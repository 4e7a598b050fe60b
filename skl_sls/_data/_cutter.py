"""An estimator, its table and its fit parameters, all cut to a subset of the columns."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer

from .._process import no_warnings
from .._types import Mask
from ._clone import clone
from ._constants import Padding, usual_values, zero_row
from ._harm import Harm, follow_constants
from ._layout import Layout
from ._lookup import ColumnFinder
from ._restrict import Rewriter
from ._survey import Survey
from ._table import column_names, take_columns, take_rows
from ._trial import Rows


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

    Settings are rewritten where they can be. Columns that any other setting may refer to stay in
    their places, as constants if they are not selected; `check` tells whether those do harm.
    """

    def __init__(
        self, estimator: Any, X: Any, y: Any = None, params: Mapping[str, Any] | None = None
    ) -> None:
        self._estimator, self._X, self._params = estimator, X, dict(params or {})
        self._layout, self._rows = Layout.of(X), Rows(X, y)
        self._survey = survey = Survey(self._layout, self._params, self._rows)
        survey.read(survey.run(clone(estimator)))
        #: The columns that reach the model: all, unless a ColumnTransformer drops some.
        self.is_read: Mask = survey.is_read[:-1]
        #: Whether any setting or fit parameter refers to columns.
        self.names_columns = survey.names_columns
        #: The columns that become constants if they are not selected.
        self.stays: Mask = survey.stays[:-1]
        for where, layout in survey.by_position:
            if not self._keeps_positions(layout):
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
        present, padding = mask | self.stays, None
        if (present != mask).any() or survey.needs_labels:
            padding = Padding(take_columns(self._row, np.flatnonzero(present)), mask[present])
        rewriter = Rewriter(self._layout, self._params, present, padding, survey.guessed)
        rewriter.run(estimator)
        return Cut(estimator, rewriter.params, padding)

    def check(self, allowed: Mask, included: Mask) -> None:
        """Raise if constants change the model of some subset that lies between these two."""
        optional = np.flatnonzero(self.stays & allowed & ~included)
        halves = optional[::2], optional[1::2]
        masks = (allowed & ~np.isin(range(len(allowed)), out) for out in (*halves, optional))
        for mask in {mask.tobytes(): mask for mask in masks}.values():
            if not (mask.any() and (self.stays & ~mask).any()):
                continue
            harm = self._harm(mask, sample := self._rows.sample())
            if harm and harm.__cause__ and sample.X.shape[0] < self._X.shape[0]:
                harm = self._harm(mask, self._rows)  # The sample may lack a rare class.
            if harm:
                raise ValueError(self._refusal(harm, self.stays & ~included)) from harm.__cause__

    def _harm(self, mask: Mask, rows: Rows) -> Harm | None:
        cut, X = self.cut(mask), take_columns(rows.X, np.flatnonzero(mask))
        assert cut.padding
        others = take_columns(self._other_row, np.flatnonzero(mask | self.stays))
        paddings = cut.padding, Padding(others, cut.padding.selected)
        first, second = (Rows(padding(X), rows.y) for padding in paddings)
        try:
            with no_warnings():
                follow_constants(cut.estimator, (first, second))
        except Harm as harm:
            return harm
        return None

    def _refusal(self, harm: Harm, padded: Mask) -> str:
        finder, padded = ColumnFinder(len(padded), column_names(self._X)), np.append(padded, False)
        settings = dict.fromkeys(where for where, of in self._survey.needs if padded[of].any())
        return (
            f"{' and '.join(settings)} cannot be cut to a subset, and may refer to "
            f"{finder.some(np.flatnonzero(padded))}. Unselected ones would have to stay as "
            f"constants, but {harm}. Name those columns in `include`; or give the step its columns "
            "with a ColumnTransformer, or by name in a dict; or prepare X before the selection."
        )

    @cached_property
    def _row(self) -> Any:
        # An excluded column may hold what a booster cannot read.
        return zero_row(self._X, np.int8) if self._survey.takes_zeros else usual_values(self._X)

    @cached_property
    def _other_row(self) -> Any:
        return self._row if self._survey.takes_zeros else usual_values(self._X, second=True)

    def _keeps_positions(self, layout: Layout) -> bool:
        """Tell whether the steps that lead to ``layout`` make the same columns from constants."""
        if not layout.steps:
            return layout.is_exact
        real, y = self._rows.sample()
        blank = take_rows(self._row, np.zeros(real.shape[0], dtype=np.intp))
        if hasattr(real, "index"):
            blank = blank.set_axis(real.index)
        outputs: list[Any] = []
        for X in (real, type(real)(blank) if sparse.issparse(real) else blank):
            try:
                X = Rows(X, y).through(s for s in layout.steps if hasattr(s, "transform")).X
            except Exception:
                # If the steps fail on the real columns too, the first fit will say why.
                return layout.is_exact or not outputs
            outputs.append((X.shape[1], column_names(X)))
        return outputs[0] == outputs[1]
