"""Find, before the search, the columns that an estimator's settings cannot do without."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from .._types import Indices
from ._clone import clone
from ._layout import DERIVED, Layout
from ._restrict import INNER, MEMBERS, Rewriter, Routes, is_estimator
from ._settings import BOOSTERS, Reference, known_form, library, needed_kinds, reference
from ._table import column_names

_GRIDS = ("param_grid", "param_distributions")


class Survey(Rewriter):
    """A pass with all the columns, which finds those that no subset can do without."""

    def __init__(self, layout: Layout, params: Mapping[str, Any], n_rows: int) -> None:
        self._by_row = {id(value) for value in params.values() if _length(value) == n_rows}
        super().__init__(layout, params, np.ones(len(layout.sources), dtype=bool))
        #: The columns that must be present, and sets of columns of which one must be.
        self.stays = np.zeros_like(self.is_read)
        self.needs: list[Indices] = []
        #: The settings that count on positions, each with its step's input.
        self.by_position: list[tuple[str, Layout]] = []
        #: Whether the model needs a frame's numbered labels, which `transform` replaces by names.
        self.needs_labels = False
        #: Whether only boosters read the table, for which zeros can stand in for any column.
        self.takes_zeros = True

    def _keep(self, where: str, found: Reference, layout: Layout) -> None:
        self.stays[[layout.sources[position] for position in found.positions]] = True
        self.names_columns, self.needs_labels = True, self._layout.is_numbered
        if found.by_position:
            self.by_position.append((where, layout))

    def _visit(self, step: Any, layout: Layout, routes: Routes) -> Layout:
        settings = step.get_params(deep=False) if is_estimator(step) else {}
        if library(step) not in BOOSTERS and not settings.keys() & {*INNER, "estimators"}:
            self.takes_zeros = False
        if library(step) == "imblearn" and known_form(
            step, "categorical_features", listing := settings.get("categorical_features")
        ):
            # SMOTENC wants a column of each sort.
            found = layout.find(type(step).__name__, listing) or []
            self._need(found, layout)
            self._need(sorted(set(range(len(layout.sources))) - set(found)), layout)
        if (head := self._layout.head) is not None:
            for wanted in needed_kinds(step, settings):
                kinds = [_kind(column) for _, column in head.items()] + [""]
                self._need([i for i, s in enumerate(layout.sources) if kinds[s] == wanted], layout)
        for name in settings.keys() & _GRIDS:
            self._grid(name, settings[name], settings["estimator"], layout)
        return super()._visit(step, layout, routes)

    def _need(self, positions: list[int], layout: Layout) -> None:
        if sources := [layout.sources[i] for i in positions if layout.sources[i] != DERIVED]:
            self.needs.append(np.array(sources))
            self.names_columns = True

    def _rewritten(self, step: Any, settings: Mapping[str, Any], layout: Layout) -> dict[str, Any]:
        if settings.keys() & {"text_features", "embedding_features"}:
            self.takes_zeros = False
        return super()._rewritten(step, settings, layout)

    def _inspect(self, step: Any, settings: Mapping[str, Any], layout: Layout) -> None:
        for name, value in settings.items():
            if name in (*_GRIDS, *MEMBERS) or id(value) in self._by_row:
                continue
            if found := reference(step, name, value, layout):
                self._keep(f"{type(step).__name__}'s {name}", found, layout)

    def _grid(self, where: str, grids: Any, estimator: Any, layout: Layout) -> None:
        """Keep all columns in place for a search whose candidates refer to some."""
        for grid in [grids] if isinstance(grids, Mapping) else grids:
            for key, candidates in grid.items():
                path, _, name = key.rpartition("__")
                owner = estimator.get_params().get(path, estimator)
                for value in candidates if isinstance(candidates, Sequence) else ():
                    trial = Survey(Layout(range(len(layout.sources)), layout.names), {}, 0)
                    if is_estimator(value):
                        trial.run(clone(value))
                    elif name != "transformers":
                        trial._rewritten(owner, {name: value}, trial._layout)
                    if trial.names_columns or name == "transformers":
                        self._keep(where, Reference(list(range(len(layout.sources))), True), layout)
                        return

    def _validation_table(self, where: str, X: Any, layout: Layout) -> Any:
        self.needs_labels = self._layout.is_numbered
        names = column_names(X)
        if not layout.is_exact:
            self._keep(where, Reference(list(range(len(layout.sources))), True), layout)
        elif X.shape[1] != len(layout.sources) or (
            names and layout.steps == () and all(layout.names) and names != list(layout.names)
        ):
            raise ValueError(
                f"{where} must have the columns that the model is fitted on, in order."
            )
        return X


def _length(value: Any) -> int | None:
    return (
        len(value) if isinstance(value, list | tuple) else (*getattr(value, "shape", ()), None)[0]
    )


def _kind(column: Any) -> str:
    """Tell a column's kind from its dtype alone."""
    return {"O": "unordered", "M": "time"}.get(column.dtype.kind, "number")
