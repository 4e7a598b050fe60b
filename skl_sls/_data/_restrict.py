"""Follow the columns of ``X`` through an estimator, and rewrite the settings that refer to them."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, OneToOneFeatureMixin
from sklearn.compose import ColumnTransformer, make_column_selector
from sklearn.frozen import FrozenEstimator
from sklearn.impute import KNNImputer, SimpleImputer
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.preprocessing import TargetEncoder

from .._types import Mask
from ._constants import Padding
from ._guess import cut_by_looks
from ._layout import DERIVED, Layout, are_names, listed
from ._settings import Reference, known_form, library, written_out
from ._stand_ins import IfApplicable, is_idle, is_smotenc, needed_dtypes, sampler_for
from ._table import as_table, column_names, is_frame, take_columns

#: Settings that hold an estimator, or named estimators, which do their owner's work.
INNER = ("estimator", "regressor")
MEMBERS = ("estimators", "transformer_list")
GRIDS = ("param_grid", "param_distributions")
#: Settings whose estimator does not get its owner's input.
_ASIDE = ("final_estimator", "transformer", "categorical_encoder")
#: Fit parameters that hold validation tables.
_VALIDATION = re.compile(r"^(eval_set|eval_X|X_(val|valid|test)|valid(ation)?_(data|sets?))$")

#: The fit parameters that reach a step: from the name that the step sees to the user's.
Routes = Mapping[str, str]


@dataclass(frozen=True)
class Present:
    """Selects those of the named columns that an earlier step has produced."""

    columns: str | list[str]

    def __call__(self, X: Any) -> str | list[str]:
        present = [name for name in listed(self.columns) if name in X.columns]
        return self.columns if present == listed(self.columns) else present


class Rewriter:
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
        return self._visit(estimator, self._layout, routes)

    def read(self, layout: Layout) -> None:
        """Note that a model gets these columns."""
        self.is_read[np.asarray(layout.sources, dtype=np.intp)] = True

    def _keep(self, where: str, found: Reference, layout: Layout) -> None:
        """Hear of columns that must stay. A `Survey` has seen to it that they are present."""

    def _inspect(self, step: Any, settings: Mapping[str, Any], layout: Layout) -> None:
        """Hear of a step's settings of no known form."""

    def _visit(self, step: Any, layout: Layout, routes: Routes) -> Layout:
        if step is None or isinstance(step, str):
            return layout.take([]) if step == "drop" else layout
        if isinstance(step, Pipeline):
            return self._pipeline(step, layout, routes)
        if isinstance(step, ColumnTransformer):
            return self._column_transformer(step, layout)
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
            self._visit(held[name], layout, {})
        for member in inner:
            self.read(self._visit(member, layout, routes))
        if isinstance(step, FeatureUnion):
            step.transformer_list = [
                (name, self.stand_in(part, layout)) for name, part in step.transformer_list
            ]
        for name in settings.keys() & GRIDS:
            setattr(step, name, _without_idle_steps(settings[name], settings["estimator"]))
        if not inner:
            self.read(layout)
            self._fit_parameters(step, layout, routes)
        return Layout(layout.sources, layout.names) if _keeps_columns(step) else layout.scrambled()

    def _pipeline(self, pipeline: Pipeline, layout: Layout, routes: Routes) -> Layout:
        raw = {
            name: routes[name]
            for name in getattr(pipeline, "transform_input", None) or ()
            if name in routes
        }
        self._fit_parameters(pipeline, layout, raw)
        components = False
        for number, (name, step) in enumerate(pipeline.steps):
            # With metadata routing they have no prefix, and those for columns are the last step's.
            prefixes = (f"{name}__", "") if number == len(pipeline.steps) - 1 else (f"{name}__",)
            own = {
                short: key
                for prefix in prefixes
                for long, key in routes.items()
                if long.startswith(prefix) and long not in raw
                if (short := long.removeprefix(prefix)) and (prefix or "__" not in short)
            }
            if components:
                # Later steps refer to components, whichever columns those came from.
                for key in (
                    key
                    for short, key in own.items()
                    if _VALIDATION.match(short.rpartition("__")[2])
                ):
                    self._keep(key, Reference([], True), layout.scrambled())
                continue
            output = self._visit(step, layout, own)
            pipeline.steps[number] = (name, self.stand_in(step, layout))
            before = None if layout.steps is None else (*layout.steps, step)
            layout = replace(output, steps=before)
            components = isinstance(step, ClassNamePrefixFeaturesOutMixin)
        return layout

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

    def _column_transformer(self, owner: ColumnTransformer, layout: Layout) -> Layout:
        transformers, outputs = [], []
        taken: set[int] = set()
        all_known = True
        everything = list(range(len(layout.sources)))
        for name, step, columns in owner.transformers:
            where, positions = f"The ColumnTransformer's {name!r}", []
            if isinstance(columns, make_column_selector) and layout.head is not None:
                positions = layout.head.columns.get_indexer_for(columns(layout.head)).tolist()
                part = layout.take(positions)
                if layout.is_numbered:  # It would return labels, to be read as positions.
                    columns = self._kept_columns(where, positions, layout)
            elif callable(columns):
                # It picks for itself, among whatever columns it is given.
                part, all_known = layout.scrambled(), False
                if self._layout.is_numbered:
                    self._keep(where, Reference(everything, False), layout)
            elif (found := layout.find(where, columns)) is None:
                part, all_known = layout.scrambled(), False
                self._keep(where, Reference(everything, True), layout)
            else:
                positions, part = found, layout.take(found)
                kept = self._kept_columns(where, columns, layout)
                # A single column is passed in one dimension, as a text vectorizer wants it.
                columns = kept[0] if kept and np.isscalar(columns) else kept
                columns = columns if part.is_exact else Present(columns)
            taken.update(positions)
            if part.sources:
                outputs.append((name, self._visit(step, part, {})))
            transformers.append((name, self.stand_in(step, part), columns))
        owner.transformers = transformers
        self.names_columns = True

        rest = [i for i, source in enumerate(layout.sources) if i not in taken or source == DERIVED]
        if rest:
            part = layout.take(rest) if all_known else layout.take(rest).scrambled()
            outputs.append(("remainder", self._visit(owner.remainder, part, {})))
        return _joined(outputs, owner.verbose_feature_names_out)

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


def _keeps_columns(step: Any) -> bool:
    if hasattr(step, "fit_resample"):
        return True
    if isinstance(step, SimpleImputer | KNNImputer):
        return not step.add_indicator
    if isinstance(step, TargetEncoder):  # For several classes it makes one column of each.
        return step.target_type in ("binary", "continuous")
    if getattr(step, "encode", None) == "ordinal":  # KBinsDiscretizer
        return True
    one_to_one = getattr(step, "feature_names_out", None) == "one-to-one"
    return one_to_one or isinstance(step, OneToOneFeatureMixin)


def _joined(outputs: Sequence[tuple[str, Layout]], prefixed: Any) -> Layout:
    """Return the layout of a ColumnTransformer's output, named as it names them."""

    def renamed(owner: str, name: str) -> str:
        if not (name and prefixed):
            return name
        if callable(prefixed):
            return prefixed(owner, name)
        pattern = "{transformer_name}__{feature_name}" if prefixed is True else prefixed
        return pattern.format(transformer_name=owner, feature_name=name)

    return Layout(
        [source for _, layout in outputs for source in layout.sources],
        [renamed(owner, name) for owner, layout in outputs for name in layout.names],
    )
