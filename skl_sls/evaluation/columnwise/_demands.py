"""What fitted column-wise steps demand of a subset that is to share their output."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn import preprocessing
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer

from ..._data import Branch, Layout, Routes, Tracer, is_filled, origins
from ..._types import Indices
from .._family import Unsupported
from ._conditions import Conditions
from ._watched import ENCODERS, Form, Watched
from ._witnesses import overshoot


class Demands(Tracer):
    """Follows fitted, `watched` steps, and notes the conditions under which the sources hold."""

    def __init__(self, n_columns: int) -> None:
        self.conditions = Conditions(n_columns)
        #: For each step that holds no others, the sources of its input.
        self.inputs: list[Indices] = []
        #: The `overshoot` of each column of ``X``.
        self.beyond = np.zeros((2, n_columns))
        self._has_dropped = False

    @property
    def sources(self) -> Indices:
        """For each column of the latest output, its position in ``X``."""
        return _sources(self._latest)

    def begin(self, sources: Indices, train: Any, test: Any = None) -> None:
        """Start from these columns of ``X``."""
        self._latest = _layout(sources, Form.of(train))
        if test is not None:
            self.beyond[:, sources] = overshoot(train, test)

    def advance(self, step: Any) -> None:
        """Pass through the next step."""
        self._latest = self.follow(step, self._latest, {})

    def _step(self, step: Any, layout: Layout, routes: Routes) -> Layout:
        if type(step) is not Watched:  # It stands for "passthrough".
            return layout
        sources, width = _sources(layout), len(step.output_.dtypes)
        if type(step.step_) is ColumnTransformer:
            if self._has_dropped:
                raise Unsupported("an imputer drops an empty column ahead of a ColumnTransformer")
            self.conditions.fix_format()
            found = _sources(self.follow(step.step_, replace(layout, names=step.names_), routes))
        else:
            self._note(step.step_, layout.form, sources)
            self.inputs.append(sources)
            if (sources == sources[0]).all():
                found = np.full(width, sources[0])
            else:
                found = sources[origins(step.step_, len(sources), width)]
        if len(found) != width:
            raise Unsupported(f"the outputs of {type(step.step_).__name__} cannot be traced")
        # The next step would refuse a table without columns.
        self.conditions.require(sources, found)
        return _layout(found, step.output_)

    def _branch(self, branch: Branch) -> Layout:
        output = super()._branch(branch)
        self.conditions.fix_format()
        return output

    def _join(
        self,
        owner: ColumnTransformer,
        layout: Layout,
        branches: Sequence[Branch],
        outputs: Sequence[tuple[str, Layout]],
    ) -> Layout:
        joined = super()._join(owner, layout, branches, outputs)
        if not joined.sources:
            raise Unsupported("a ColumnTransformer passes on no column")
        found, forms = _sources(joined), [output.form for _, output in outputs]
        is_sparse = np.concatenate([np.full(len(form.dtypes), form.is_sparse) for form in forms])
        stored = np.concatenate([form.stored for form in forms])
        self.conditions.keep_type([dtype for form in forms for dtype in form.dtypes], found)
        self.conditions.stack(found, is_sparse, stored, layout.form.n_rows, owner)
        return joined

    def _note(self, step: Any, form: Form, sources: Indices) -> None:
        """Note what a step that holds no others demands of its input."""
        kind = type(step)
        if not _ignores_format(step):
            self.conditions.fix_format()
        if form.is_sparse and kind is preprocessing.QuantileTransformer:
            raise Unsupported("QuantileTransformer samples sparse columns one after another")
        if form.is_frame and kind not in ENCODERS and getattr(step, "func", True) is not None:
            self.conditions.keep_type(form.dtypes, sources, no_bool=kind is SimpleImputer)
        self._has_dropped |= kind is SimpleImputer and not is_filled(step).all()


def _layout(sources: Indices, form: Form) -> Layout:
    return Layout(sources.tolist(), [""] * len(sources), form=form)


def _sources(layout: Layout) -> Indices:
    return np.array(layout.sources, dtype=np.intp)


def _ignores_format(step: Any) -> bool:
    """Tell whether a step gives the same values for a sparse matrix, and keeps it sparse."""
    if type(step) is preprocessing.StandardScaler:
        return not step.with_mean
    return type(step) is preprocessing.MaxAbsScaler
