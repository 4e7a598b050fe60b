"""Adapt an estimator whose parameters refer to the columns of ``X`` to a subset of them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from pandas.api.types import is_list_like
from sklearn.base import ClassNamePrefixFeaturesOutMixin, OneToOneFeatureMixin, clone
from sklearn.compose import ColumnTransformer, make_column_selector
from sklearn.frozen import FrozenEstimator
from sklearn.impute import KNNImputer, SimpleImputer
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import TargetEncoder

from .._types import Mask
from ._layout import DERIVED, Layout, are_names, listed
from ._table import as_table, take_columns

#: Parameters with one entry per column, in a list or by name.
_PER_COLUMN = (
    "categories",  # The encoders
    "drop",
    "n_bins",
    "min_categories",
    "monotonic_cst",  # Trees and their ensembles
    "monotone_constraints",  # LightGBM and XGBoost
    "feature_types",
    "feature_weights",
)
#: Parameters that list columns, and those that list sets of columns.
_LISTS = ("categorical_features", "categorical_feature")
_SETS = ("interaction_cst", "interaction_constraints")
#: Parameters that hold an estimator, or named estimators, which get their owner's input.
_INNER = ("estimator", "regressor")
_MEMBERS = ("estimators", "transformer_list")


def restrict(estimator: Any, layout: Layout, mask: Mask) -> Any:
    """Return a clone that does with the columns in ``mask`` what the estimator does among all."""
    estimator = clone(estimator)
    _Rewriter(mask).visit(estimator, layout)
    return estimator


def restrict_params(params: Mapping[str, Any], layout: Layout, mask: Mask) -> dict[str, Any]:
    """Adapt the fit parameters that hold validation tables or list columns."""

    def cut(X: Any) -> Any:
        return take_columns(as_table(X), np.flatnonzero(mask))

    params = dict(params)
    for name, value in params.items():
        if value is None:
            continue
        if name == "eval_set":
            pairs = [value] if isinstance(value, tuple) else value
            params[name] = [(cut(X), y) for X, y in pairs]
        elif name in ("X_val", "eval_X"):
            params[name] = tuple(map(cut, value)) if isinstance(value, tuple) else cut(value)
        elif name in _LISTS and is_list_like(value):
            params[name] = _Rewriter(mask).kept_columns(name, value, layout)
    return params


def survey(estimator: Any, layout: Layout) -> tuple[Mask, bool]:
    """Return the columns that the estimator reads, and whether it ever needs `restrict`."""
    walk = _Rewriter(np.ones(len(layout.sources), dtype=bool))
    walk.read(walk.visit(clone(estimator), layout))
    return walk.is_read[:-1], walk.changed


@dataclass(frozen=True)
class Present:
    """Selects those of the named columns that an earlier step has produced."""

    columns: str | list[str]

    def __call__(self, X: Any) -> str | list[str]:
        present = [name for name in listed(self.columns) if name in X.columns]
        return self.columns if present == listed(self.columns) else present


class _Rewriter:
    """Follows the columns through an estimator, and rewrites its parameters in place."""

    def __init__(self, mask: Mask) -> None:
        # One more entry at the end, where DERIVED indexes.
        self._is_kept = np.append(mask, True)
        self.is_read = np.zeros_like(self._is_kept)
        self.changed = False

    def read(self, layout: Layout) -> None:
        self.is_read[np.asarray(layout.sources, dtype=np.intp)] = True

    def visit(self, step: Any, layout: Layout) -> Layout:
        """Adapt ``step`` to the kept part of ``layout``, and return the layout of its output."""
        if step is None or isinstance(step, str):
            return layout.take([]) if step == "drop" else layout
        if isinstance(step, Pipeline):
            return self._pipeline(step, layout)
        if isinstance(step, ColumnTransformer):
            return self._column_transformer(step, layout)
        if isinstance(step, FrozenEstimator):  # Cloning has left it the user's own object.
            self.read(layout)
            return layout.scrambled()
        params = step.get_params(deep=False)
        self._parameters(step, params, layout)
        inner = [params[name] for name in _INNER if hasattr(params.get(name), "fit")]
        for name in _MEMBERS:
            if isinstance(params.get(name), list):
                inner += [pair[1] for pair in params[name] if isinstance(pair, tuple | list)]
        for member in inner or ["passthrough"]:
            self.read(self.visit(member, layout))
        return Layout(layout.sources, layout.names) if _keeps_columns(step) else layout.scrambled()

    def _pipeline(self, pipeline: Pipeline, layout: Layout) -> Layout:
        for _, step in pipeline.steps:
            layout = self.visit(step, layout)
            if isinstance(step, ClassNamePrefixFeaturesOutMixin):
                break  # Later steps refer to components, whichever columns those came from.
        return layout

    def _column_transformer(self, owner: ColumnTransformer, layout: Layout) -> Layout:
        transformers, outputs = [], []
        taken: set[int] = set()
        all_known = True
        for name, step, columns in owner.transformers:
            if isinstance(columns, make_column_selector) and layout.head is not None:
                positions = layout.head.columns.get_indexer_for(columns(layout.head)).tolist()
                part = layout.take(positions)
            elif callable(columns):
                # It picks for itself, among whatever columns it is given.
                positions, part, all_known = [], layout.scrambled(), False
            else:
                where = f"The ColumnTransformer's {name!r}"
                positions = layout.find(where, columns)
                part = layout.take(positions)
                kept = self.kept_columns(where, columns, layout)
                # A single column is passed in one dimension, as a text vectorizer wants it.
                columns = kept[0] if kept and np.isscalar(columns) else kept
                columns = columns if part.is_exact else Present(columns)
            taken.update(positions)
            transformers.append((name, step, columns))
            if part.sources:
                outputs.append((name, self.visit(step, part)))
        owner.transformers = transformers
        self.changed = True

        rest = [i for i, source in enumerate(layout.sources) if i not in taken or source == DERIVED]
        if rest:
            part = layout.take(rest) if all_known else layout.take(rest).scrambled()
            outputs.append(("remainder", self.visit(owner.remainder, part)))
        return _joined(outputs, owner.verbose_feature_names_out)

    def kept_columns(self, where: str, columns: Any, layout: Layout) -> list[Any]:
        """Return the kept ones of ``columns``, by name if so given, else by their new positions."""
        positions = layout.find(where, columns)
        kept = self._is_kept[np.asarray(layout.sources, dtype=np.intp)]
        if are_names(names := listed(columns)):
            return [str(name) for name, i in zip(names, positions, strict=True) if kept[i]]
        renumbered = kept.cumsum() - 1
        return [int(renumbered[i]) for i in positions if kept[i]]

    def _parameters(self, step: Any, params: Mapping[str, Any], layout: Layout) -> None:
        changes: dict[str, Any] = {}
        for name, value in params.items():
            if not is_list_like(value):
                continue
            where = f"{type(step).__name__}'s {name}"
            if name in _LISTS:
                changes[name] = self.kept_columns(where, value, layout)
            elif name in _SETS:
                sets = (self.kept_columns(where, members, layout) for members in value)
                changes[name] = [members for members in sets if members] or None
            elif name in _PER_COLUMN and _is_known_library(step):
                changes[name] = self._kept_entries(where, value, layout)
        if changes:
            step.set_params(**changes)
            self.changed = True

    def _kept_entries(self, where: str, entries: Any, layout: Layout) -> Any:
        if isinstance(entries, Mapping):
            return {name: entries[name] for name in self.kept_columns(where, entries, layout)}
        if len(entries) != len(layout.sources):
            layout.find(where, slice(None))  # Raises if an earlier step has lost the positions.
            raise ValueError(
                f"{where} has {len(entries)} entries for {len(layout.sources)} columns."
            )
        kept = [
            e for e, source in zip(entries, layout.sources, strict=True) if self._is_kept[source]
        ]
        return tuple(kept) if isinstance(entries, tuple) else kept


def _is_known_library(step: Any) -> bool:
    # Elsewhere, a name such as ``drop`` may mean anything.
    owner = next(kind for kind in type(step).__mro__ if "__init__" in vars(kind))
    return owner.__module__.partition(".")[0] in ("sklearn", "lightgbm", "xgboost")


def _keeps_columns(step: Any) -> bool:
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
