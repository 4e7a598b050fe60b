"""Rewrite the settings that refer to columns, wherever they are in an estimator."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin
from sklearn.compose import ColumnTransformer
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import FeatureUnion, Pipeline

from .._types import Mask
from ._constants import Padding
from ._guess import cut_by_looks
from ._layout import DERIVED, Layout, are_names, listed
from ._origins import keeps_columns
from ._settings import Reference, known_form, library, written_out
from ._stand_ins import IfApplicable, is_idle, is_smotenc, needed_dtypes, sampler_for
from ._table import as_table, column_names, is_frame, take_columns
from ._trace import Branch, Routes, Tracer

#: Settings that hold an estimator, or named estimators, which do their owner's work.
INNER = ("estimator", "regressor")
MEMBERS = ("estimators", "transformer_list")
GRIDS = ("param_grid", "param_distributions")
#: Settings whose estimator does not get its owner's input.
_ASIDE = ("final_estimator", "transformer", "categorical_encoder")
#: Fit parameters that hold validation tables.
_VALIDATION = re.compile(r"^(eval_set|eval_X|X_(val|valid|test)|valid(ation)?_(data|sets?))$")


@dataclass(frozen=True)
class Present:
    """Selects those of the named columns that an earlier step has produced."""

    columns: str | list[str]

    def __call__(self, X: Any) -> str | list[str]:
        present = [name for name in listed(self.columns) if name in X.columns]
        return self.columns if present == listed(self.columns) else present


class Rewriter(Tracer):
    """Adapts an estimator, in place, and its fit parameters to the ``present`` columns."""

    def __init__(
        self,
        layout: Layout,
        params: Mapping[str, Any],
        present: Mask,
        padding: Padding | None = None,
        guessed: Mapping[int, Collection[str]] | None = None,
    ) -> None:
        self._layout, self._given, self._padding = layout, params, padding
        # One more entry at the end, where DERIVED indexes.
        self._is_kept = np.append(present, True)
        self.params = dict(params)
        self.is_read = np.zeros_like(self._is_kept)
        self.names_columns = False
        #: The settings to cut by their looks, by how many sets of settings are read before theirs.
        self.guessed, self._n_read = dict(guessed or {}), 0

    def run(self, estimator: Any) -> Layout:
        """Adapt the estimator, and return the layout of its output."""
        routes = {name: name for name, value in self._given.items() if value is not None}
        return self.follow(estimator, self._layout, routes)

    def read(self, layout: Layout) -> None:
        """Note that a model gets these columns."""
        self.is_read[np.asarray(layout.sources, dtype=np.intp)] = True

    def _keep(self, where: str, found: Reference, layout: Layout) -> None:
        """Hear of columns that must stay. A `Survey` has seen to it that they are present."""

    def _inspect(self, step: Any, settings: Mapping[str, Any], layout: Layout) -> None:
        """Hear of a step's settings of no known form."""

    def _step(self, step: Any, layout: Layout, routes: Routes) -> Layout:
        # Cloning has left a frozen step the user's own object.
        if isinstance(step, FrozenEstimator) or not hasattr(step, "get_params"):
            self.read(layout)
            return layout.scrambled()
        settings = step.get_params(deep=False)
        if changes := self._rewritten(step, settings, layout):
            step.set_params(**changes)
        held = {name: part for name, part in settings.items() if is_estimator(part)}
        inner = members(settings)
        for name in sorted(held.keys() - {*INNER, *_ASIDE}):
            self.follow(held[name], layout, {})
        for member in inner:
            self.read(self.follow(member, layout, routes))
        if isinstance(step, FeatureUnion):
            step.transformer_list = [
                (name, self.stand_in(part, layout)) for name, part in step.transformer_list
            ]
        for name in settings.keys() & GRIDS:
            setattr(step, name, _without_idle_steps(settings[name], settings["estimator"]))
        if not inner:
            self.read(layout)
            self._fit_parameters(step, layout, routes)
        return Layout(layout.sources, layout.names) if keeps_columns(step) else layout.scrambled()

    def _pipeline(self, pipeline: Pipeline, layout: Layout, routes: Routes) -> Layout:
        raw = {
            name: routes[name]
            for name in getattr(pipeline, "transform_input", None) or ()
            if name in routes
        }
        self._fit_parameters(pipeline, layout, raw)
        others = {name: key for name, key in routes.items() if name not in raw}
        return super()._pipeline(pipeline, layout, others)

    def _pipeline_step(
        self, pipeline: Pipeline, number: int, layout: Layout, routes: Routes
    ) -> Layout:
        if any(
            isinstance(one, ClassNamePrefixFeaturesOutMixin) for _, one in pipeline.steps[:number]
        ):
            # The step refers to components, whichever columns those came from.
            for name, key in routes.items():
                if _VALIDATION.match(name.rpartition("__")[2]):
                    self._keep(key, Reference([], True), layout.scrambled())
            return layout
        name, step = pipeline.steps[number]
        output = self.follow(step, layout, routes)
        pipeline.steps[number] = (name, self.stand_in(step, layout))
        return output

    def stand_in(self, step: Any, layout: Layout) -> Any:
        """Return an adapted step, or what takes its place for lack of columns to work on."""
        if is_idle(step):
            return "passthrough"
        wanted, head = needed_dtypes(step), self._layout.head
        if not (wanted or is_smotenc(step)):
            return step
        kept = [source for source in layout.sources if source != DERIVED and self._is_kept[source]]
        dtypes = [] if head is None else list(head.dtypes.iloc[kept])
        if wanted:
            fits = [dtype.kind in wanted for dtype in dtypes]
            self.names_columns |= any(fits) and not all(fits)
            lacks = fits and not any(fits) and not self._is_kept.all()
            return IfApplicable(step) if lacks else step
        self.names_columns, columns = True, step.categorical_features
        if isinstance(columns, str):  # It goes by the dtypes.
            if layout.head is None:
                return step
            columns = [dtype for dtype in dtypes if dtype == "category"]
        return sampler_for(step, len(columns), len(kept) if layout.is_exact else None)

    def _join(
        self,
        owner: ColumnTransformer,
        layout: Layout,
        branches: Sequence[Branch],
        outputs: Sequence[tuple[str, Layout]],
    ) -> Layout:
        owner.transformers = [
            (branch.name, self.stand_in(branch.step, branch.input), self._columns(branch, layout))
            for branch in branches[:-1]
        ]
        self.names_columns = True
        return super()._join(owner, layout, branches, outputs)

    def _columns(self, branch: Branch, layout: Layout) -> Any:
        """Return a branch's columns, cut to those that are present."""
        columns, where = branch.columns, branch.where
        if branch.positions is None:
            if not callable(columns) or self._layout.is_numbered:
                everything = list(range(len(layout.sources)))
                self._keep(where, Reference(everything, not callable(columns)), layout)
            return columns
        if callable(columns):
            # From a numbered frame it would return labels, to be read as positions.
            numbered = layout.is_numbered
            return self._kept_columns(where, branch.positions, layout) if numbered else columns
        kept = self._kept_columns(where, columns, layout)
        # A single column is passed in one dimension, as a text vectorizer wants it.
        columns = kept[0] if kept and np.isscalar(columns) else kept
        return columns if branch.input.is_exact else Present(columns)

    def _fit_parameters(self, step: Any, layout: Layout, routes: Routes) -> None:
        others = {}
        for name, key in routes.items():
            value = self._given[key]
            if _VALIDATION.match(name) or _has_columns_of(value, layout):
                self.names_columns = True
                self.params[key] = self._validation(key, value, layout, pairs=name != "eval_X")
            else:
                others[name] = value
        changes = self._rewritten(step, others, layout)
        self.params.update({routes[name]: value for name, value in changes.items()})

    def _validation(self, where: str, value: Any, layout: Layout, *, pairs: bool) -> Any:
        """Cut a table, a pair of a table and its target, or a list of those."""
        if pairs and isinstance(value, list | tuple) and value and _is_table(value[0]):
            return (self._validation(where, value[0], layout, pairs=False), *value[1:])
        if isinstance(value, list | tuple) and not _is_table(value):
            return type(value)(self._validation(where, part, layout, pairs=pairs) for part in value)
        if not _is_table(value):
            raise ValueError(
                f"{where} holds a {type(value).__name__}, which cannot be cut to a subset of the "
                "columns. Give the validation rows as a table, or as an (X, y) pair."
            )
        return self._validation_table(where, as_table(value), layout)

    def _validation_table(self, where: str, X: Any, layout: Layout) -> Any:
        if not layout.is_exact:
            return X
        kept = np.flatnonzero(self._is_kept[np.asarray(layout.sources, dtype=np.intp)])
        if self._padding is None or layout.steps != ():
            return take_columns(X, kept)
        return self._padding(take_columns(X, kept[self._padding.selected]))

    def _rewritten(self, step: Any, settings: Mapping[str, Any], layout: Layout) -> dict[str, Any]:
        """Return the settings of a known form, rewritten for the columns that are present."""
        changes, others = {}, {}
        for name, given in settings.items():
            value = written_out(step, name, given, len(layout.sources))
            if not (form := known_form(step, name, value, layout)):
                others[name] = given
                continue
            self.names_columns, where = True, f"{type(step).__name__}'s {name}"
            try:
                changes[name] = self._kept(form, where, value, layout)
            except ValueError:
                # The library may well understand it, and will say so if it does not.
                by_position = form.endswith(("entries", "sets", "options")) or not are_names(
                    listed(value)
                )
                self._keep(where, Reference(list(range(len(layout.sources))), by_position), layout)
        self._inspect(step, others, layout)
        for name in self.guessed.get(self._n_read, ()):
            kept = self._is_kept[np.asarray(layout.sources, dtype=np.intp)]
            changes[name] = cut_by_looks(settings[name], layout, kept)
        self._n_read += 1
        if library(step) == "feature_engine" and any(
            isinstance(one, Mapping) and one for one in changes.values()
        ):
            # Beside a dict that still has columns, it wants None for an empty one.
            changes = {
                name: (value or None) if isinstance(value, Mapping) else value
                for name, value in changes.items()
            }
        return changes

    def _kept(self, form: str, where: str, value: Any, layout: Layout) -> Any:
        if form == "labels" and not are_names(listed(value)):
            raise ValueError("Numbers are labels here, and an array's change with the subset.")
        if form.endswith("sets"):
            sets = [kept for one in value if (kept := self._kept_columns(where, one, layout))]
            if form == "sets":
                return sets or None
            # XGBoost takes positions as text alone. With no set, anything would go.
            return sets if sets and are_names(sets[0]) else str(sets or [[0]])
        if form == "options":
            return {
                key: np.array(self._kept("entries", where, part, layout)) if np.ndim(part) else part
                for key, part in value.items()
            }
        if isinstance(value, Mapping):
            keys, flags = list(value), self._is_kept[np.asarray(layout.sources, dtype=np.intp)]
            kept = self._kept_columns(where, keys, layout)
            found = zip(keys, layout.find(where, keys) or (), strict=True)
            return dict(zip(kept, (value[key] for key, i in found if flags[i]), strict=True))
        if form != "entries":
            kept = self._kept_columns(where, value, layout)
        elif layout.is_exact:
            entries = zip(value, layout.sources, strict=True)
            kept = [entry for entry, source in entries if self._is_kept[source]]
        else:
            raise ValueError("The positions are lost.")
        return tuple(kept) if isinstance(value, tuple) and form != "labels" else kept

    def _kept_columns(self, where: str, columns: Any, layout: Layout) -> list[Any]:
        """Return the kept ones of ``columns``, by name if so given, else by their new positions."""
        if (positions := layout.find(where, columns)) is None:
            raise ValueError("The positions are lost.")
        kept = self._is_kept[np.asarray(layout.sources, dtype=np.intp)]
        if are_names(names := listed(columns)):
            return [str(name) for name, i in zip(names, positions, strict=True) if kept[i]]
        renumbered = kept.cumsum() - 1
        return [int(renumbered[i]) for i in positions if kept[i]]


def members(settings: Mapping[str, Any]) -> list[Any]:
    """Return the estimators among a step's settings that do its work."""
    inner = [settings[name] for name in INNER if is_estimator(settings.get(name))]
    for name in MEMBERS:
        if isinstance(settings.get(name), list):
            inner += [pair[1] for pair in settings[name] if isinstance(pair, tuple | list)]
    return inner


def _without_idle_steps(grids: Any, estimator: Any) -> Any:
    """Return a search's grids without the parameters of steps that were taken out."""
    if not isinstance(grids, Mapping):
        return [_without_idle_steps(grid, estimator) for grid in grids]
    parts = estimator.get_params()
    idle = [path for path in parts if isinstance(parts[path], str) and path not in grids]
    return {key: value for key, value in grids.items() if key.rpartition("__")[0] not in idle}


def is_estimator(value: Any) -> bool:
    return hasattr(value, "fit") and hasattr(value, "get_params") and not isinstance(value, type)


def _is_table(value: Any) -> bool:
    if isinstance(value, list):  # Rows of plain values.
        return bool(value) and isinstance(value[0], list) and np.isscalar(value[0][0])
    # CatBoost's Pool has a shape too.
    return len(getattr(value, "shape", ())) == 2 and hasattr(value, "__getitem__")


def _has_columns_of(value: Any, layout: Layout) -> bool:
    while isinstance(value, list | tuple) and value:
        value = value[0]
    return is_frame(value) and column_names(value) == list(layout.names)
