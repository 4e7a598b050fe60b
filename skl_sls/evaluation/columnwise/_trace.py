"""Follows the columns of a table through fitted column-wise steps."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn import preprocessing
from sklearn.compose import ColumnTransformer
from sklearn.impute import MissingIndicator, SimpleImputer
from sklearn.pipeline import Pipeline

from ..._types import Indices, Mask
from .._family import Unsupported
from ._conditions import Conditions
from ._watched import ENCODERS, Form, Watched
from ._witnesses import overshoot


class Tracer:
    """Finds each output's source in ``X``, and notes the conditions under which that holds."""

    def __init__(self, n_columns: int) -> None:
        self.conditions = Conditions(n_columns)
        #: For each step that holds no others, the sources of its input.
        self.inputs: list[Indices] = []
        #: The `overshoot` of each column of ``X``.
        self.beyond = np.zeros((2, n_columns))
        self._has_dropped = False

    def begin(self, sources: Indices, train: Any, test: Any = None) -> None:
        """Start from these columns of ``X``."""
        #: For each column of the latest output, its position in ``X``.
        self.sources, self._form = sources, Form.of(train)
        if test is not None:
            self.beyond[:, sources] = overshoot(train, test)

    def advance(self, step: Any) -> None:
        """Pass through the next fitted, `watched` step."""
        self._form, self.sources = self.follow(step, self._form, self.sources)

    def follow(self, step: Any, form: Form, sources: Indices) -> tuple[Form, Indices]:
        """Return the form and sources of a fitted, `watched` step's output, from its input's."""
        if type(step) is Pipeline:
            for _, inner in step.steps:
                form, sources = self.follow(inner, form, sources)
        if type(step) is not Watched:  # A Pipeline, or what stands for "passthrough".
            return form, sources
        width = len(step.output_.dtypes)
        if type(step.step_) is ColumnTransformer:
            found = self._side_by_side(step, form, sources)
        else:
            self._note(step.step_, form, sources)
            self.inputs.append(sources)
            if (sources == sources[0]).all():
                found = np.full(width, sources[0])
            else:
                found = sources[_origins(step.step_, len(sources), width)]
        if len(found) != width:
            raise Unsupported(f"the outputs of {type(step.step_).__name__} cannot be traced")
        # The next step would refuse a table without columns.
        self.conditions.require(sources, found)
        return step.output_, found

    def _side_by_side(self, step: Watched, form: Form, sources: Indices) -> Indices:
        if self._has_dropped:
            raise Unsupported("an imputer drops an empty column ahead of a ColumnTransformer")
        conditions, rest = self.conditions, np.ones(len(sources), dtype=bool)
        conditions.fix_format()
        parts = []
        for name, inner, columns in step.step_.transformers_:
            if name == "remainder":
                positions = np.flatnonzero(rest)
            else:
                positions = np.array(step.layout_.find(name, columns), dtype=np.intp)
            rest[positions] = False
            if inner != "drop" and len(positions):
                parts.append(self.follow(inner, form.take(positions), sources[positions]))
                conditions.fix_format()
        if not parts:
            raise Unsupported("a ColumnTransformer passes on no column")
        found = np.concatenate([traced for _, traced in parts])
        is_sparse = np.concatenate([np.full(len(traced), part.is_sparse) for part, traced in parts])
        stored = np.concatenate([part.stored for part, _ in parts])
        conditions.keep_type([dtype for part, _ in parts for dtype in part.dtypes], found)
        conditions.stack(found, is_sparse, stored, form.n_rows, step.step_)
        return found

    def _note(self, step: Any, form: Form, sources: Indices) -> None:
        """Note what a step that holds no others demands of its input."""
        kind = type(step)
        if not _ignores_format(step):
            self.conditions.fix_format()
        if form.is_sparse and kind is preprocessing.QuantileTransformer:
            raise Unsupported("QuantileTransformer samples sparse columns one after another")
        if form.is_frame and kind not in ENCODERS and getattr(step, "func", True) is not None:
            self.conditions.keep_type(form.dtypes, sources, no_bool=kind is SimpleImputer)
        self._has_dropped |= kind is SimpleImputer and not _is_filled(step).all()


def _origins(step: Any, n_inputs: int, n_outputs: int) -> Indices:
    """Return, for each output of a step that holds no others, its position in the input."""
    kind, every = type(step), np.arange(n_inputs)
    if kind is preprocessing.OneHotEncoder:
        return every.repeat(_one_hot_widths(step))
    if kind is preprocessing.KBinsDiscretizer and step.encode != "ordinal":
        return every.repeat(step.n_bins_)
    if kind is MissingIndicator:
        return step.features_
    if kind is SimpleImputer:
        kept = every[_is_filled(step)]
        return np.append(kept, step.indicator_.features_) if step.add_indicator else kept
    return every.repeat(n_outputs // n_inputs)


def _is_filled(imputer: SimpleImputer) -> Mask:
    return imputer.keep_empty_features | ~pd.isna(imputer.statistics_)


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
