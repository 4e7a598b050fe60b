"""Find, before the search, the columns that an estimator's settings cannot do without."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from .._process import no_warnings
from .._types import Mask
from ._clone import clone
from ._guess import follows_subsets
from ._layout import DERIVED, Layout
from ._restrict import GRIDS, INNER, MEMBERS, Rewriter, is_estimator
from ._settings import BOOSTERS, Reference, library, reference
from ._table import column_names, is_frame, relabelled, take_columns
from ._trace import Routes
from ._trial import Rows, is_transformer


class Survey(Rewriter):
    """A pass with all the columns, which finds those that no subset can do without.

    With the table's ``rows`` it tries out whether settings of no known form can be cut.
    """

    def __init__(self, layout: Layout, params: Mapping[str, Any], rows: Rows | None = None) -> None:
        self._rows, n_rows = rows, rows.X.shape[0] if rows else -1
        self._by_row = {id(value) for value in params.values() if _length(value) == n_rows}
        super().__init__(layout, params, np.ones(len(layout.sources), dtype=bool))
        #: The columns that must be present, and those that each setting needs.
        self.stays = np.zeros_like(self.is_read)
        self.needs: list[tuple[str, list[int]]] = []
        #: The settings that count on positions, each with its step's input.
        self.by_position: list[tuple[str, Layout]] = []
        #: Whether the model needs a frame's numbered labels, which `transform` replaces by names.
        self.needs_labels = False
        #: Whether only boosters read the table, for which zeros can stand in for any column.
        self.takes_zeros = True

    def _keep(self, where: str, found: Reference, layout: Layout) -> None:
        sources = [layout.sources[position] for position in found.positions]
        self.stays[sources] = True
        self.needs.append((where, sources))
        self.names_columns, self.needs_labels = True, self._layout.is_numbered
        if found.by_position:
            self.by_position.append((where, layout))

    def follow(self, step: Any, layout: Layout, routes: Routes) -> Layout:
        settings = step.get_params(deep=False) if is_estimator(step) else {}
        if library(step) not in BOOSTERS and not settings.keys() & {*INNER, "estimators"}:
            self.takes_zeros = False
        for name in settings.keys() & GRIDS:
            self._grid(name, settings[name], settings["estimator"], layout)
        return super().follow(step, layout, routes)

    def _rewritten(self, step: Any, settings: Mapping[str, Any], layout: Layout) -> dict[str, Any]:
        if settings.keys() & {"text_features", "embedding_features"}:
            self.takes_zeros = False
        return super()._rewritten(step, settings, layout)

    def _inspect(self, step: Any, settings: Mapping[str, Any], layout: Layout) -> None:
        doubtful = {
            name: found
            for name, value in settings.items()
            if name not in (*GRIDS, *MEMBERS) and id(value) not in self._by_row
            if (found := reference(step, name, value, layout))
        }
        by_position = any(found.by_position for found in doubtful.values())
        if doubtful and (layout.is_exact or not by_position):
            to_cut = self._settings_to_cut(step, list(doubtful), layout)
            if to_cut is not None:
                self.guessed[self._n_read] = to_cut
                # What is left as it is may still need the labels, which an array would lack.
                self.names_columns, self.needs_labels = True, self._layout.is_numbered
                return
        for name, found in doubtful.items():
            self._keep(f"{type(step).__name__}'s {name}", found, layout)

    def _settings_to_cut(self, step: Any, names: list[str], layout: Layout) -> list[str] | None:
        """Return those to cut by their looks, none if they need no column, or None if in doubt."""
        settings = step.get_params(deep=False)
        if library(step) in BOOSTERS or not settings.keys() >= set(names):
            return None
        if (rows := self._input(layout)) is None:
            return None
        own = Layout.of(rows.X)
        if not any(own.names) and layout.is_exact and len(own.sources) == len(layout.sources):
            own = Layout(own.sources, layout.names)

        def written_for(to_cut: list[str], mask: Mask) -> Any:
            rewriter, twin = Rewriter(own, {}, mask, guessed={0: to_cut}), clone(step)
            rewriter.run(twin)
            return rewriter.stand_in(twin, own)

        # A model's predictions change with its columns anyway, so they cannot bear out a cut.
        choices = [[], names] if is_transformer(step) else [[]]
        values = [settings[name] for name in names]
        works = (
            c for c in choices if follows_subsets(step, partial(written_for, c), rows, own, values)
        )
        return next(works, None)

    def _input(self, layout: Layout) -> Rows | None:
        """Return a sample of what reaches a step, or of the columns that this comes from."""
        if self._rows is None:
            return None
        rows = self._rows.sample()
        with suppress(Exception), no_warnings():  # The first fit will say why.
            if layout.steps is not None:
                return rows.through(layout.steps)
            known = layout.take([i for i, one in enumerate(layout.sources) if one != DERIVED])
            X = take_columns(rows.X, np.array(known.sources, dtype=np.intp))
            named = is_frame(X) and all(known.names)
            return Rows(relabelled(X, list(known.names)) if named else X, rows.y)
        return None

    def _grid(self, where: str, grids: Any, estimator: Any, layout: Layout) -> None:
        """Keep all columns in place for a search whose candidates refer to some."""
        for grid in [grids] if isinstance(grids, Mapping) else grids:
            for key, candidates in grid.items():
                path, _, name = key.rpartition("__")
                owner = estimator.get_params().get(path, estimator)
                for value in candidates if isinstance(candidates, Sequence) else ():
                    trial = Survey(Layout(range(len(layout.sources)), layout.names), {})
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
