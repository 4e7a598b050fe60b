"""Each kind of rule in plain words: what it asks, and what was found."""

import inspect
from collections.abc import Mapping
from typing import Any

import numpy as np

from .._data import ColumnFinder, FeatureMap
from .._text import short_name
from .._types import Indices, Mask
from ..constraints import (
    AtMost,
    CoefficientSigns,
    MaxCorrelation,
    MaxVIF,
    Requires,
    Rulebook,
)
from ..evaluation import Problem
from ._overlap import Overlap
from ._wording import listing, vif_text

_TOO_FEW = "Fewer than two numeric columns are selected."
_MAX_DOCSTRING = 300


class Describer:
    """Gives a rule's description, and the finding for the selected subset."""

    def __init__(self, problem: Problem, features: FeatureMap, bits: Mask, names: Any) -> None:
        self._problem, self._groups, self._names = problem, features.groups, names
        self._features, self._finder = features, ColumnFinder(len(names), names)
        self._support = features.columns(bits)

    def __call__(self, rule: Any, overlap: Overlap, holds: bool | None) -> tuple[str, str]:
        if isinstance(rule, MaxCorrelation):
            return _correlation(rule, overlap)
        if isinstance(rule, MaxVIF):
            return _vif(rule, overlap)
        if isinstance(rule, CoefficientSigns):
            return self._signs(rule.signs), self._sign_finding(rule.signs, overlap, holds)
        if isinstance(rule, Requires):
            return self._requires(rule.needs)
        if isinstance(rule, AtMost):
            return self._at_most(rule)
        return _function(rule), ""

    def _signs(self, signs: Any) -> str:
        if signs is None:
            return (
                "No numeric column has the wrong sign: one that rises with the outcome must not "
                "lower the prediction, and one that falls with it must not raise it."
            )
        if not isinstance(signs, Mapping):
            return _direction("any numeric column", signs)
        parts = []
        for sign in (1, -1):
            if keys := [key for key in signs if signs[key] == sign]:
                names = listing(self._named(np.concatenate([self._positions(key) for key in keys])))
                parts.append(_direction(names, sign))
        return " ".join(parts) or "No column has an expected sign."

    def _sign_finding(self, signs: Any, overlap: Overlap, holds: bool | None) -> str:
        if holds is None:
            return ""
        chosen = np.flatnonzero(self._support)
        if holds:
            if isinstance(signs, Mapping):
                return f"Selected: {self._selected(self._positions(list(signs)))}."
            return "No sign is wrong." if len(overlap.index) else "No numeric column is selected."
        wrong = Rulebook(CoefficientSigns(signs), self._problem, self._features).wrong_signs(signs)(
            chosen
        )
        return f"The sign is wrong for {listing(self._named(wrong))}." if wrong.size else ""

    def _requires(self, needs: Mapping[Any, Any]) -> tuple[str, str]:
        pairs = [(self._positions(key), self._positions(value)) for key, value in needs.items()]
        parts = [
            f"{listing(self._named(own))} needs {listing(self._named(needed))}"
            for own, needed in pairs
        ]
        used = [own[self._support[own]] for own, _ in pairs]
        finding = self._selected(np.concatenate([np.zeros(0, np.intp), *used]))
        lead = "A column is selected only together with those that it needs"
        return f"{lead}: {listing(parts, '; ') or 'none needs any'}.", f"Selected: {finding}."

    def _at_most(self, rule: AtMost) -> tuple[str, str]:
        columns = self._positions(rule.columns)
        text = f"At most {rule.count} of these may be selected: {listing(self._named(columns))}."
        if any(np.isin(members, columns).any() for members in self._groups.values()):
            text += " A group of columns counts as one."
        return text, f"Selected: {self._selected(columns)}."

    def _selected(self, columns: Indices) -> str:
        return listing(self._named(columns[self._support[columns]])) or "none of them"

    def _positions(self, value: Any) -> Indices:
        return self._finder.positions("constraints", value, self._groups)

    def _named(self, columns: Indices) -> list[str]:
        return [short_name(self._names[column]) for column in dict.fromkeys(columns.tolist())]


def _direction(names: str, sign: int) -> str:
    return f"Higher values of {names} must not {'lower' if sign > 0 else 'raise'} the prediction."


def _correlation(rule: MaxCorrelation, overlap: Overlap) -> tuple[str, str]:
    kind = "rank correlation" if rule.method == "spearman" else "correlation"
    text = f"No two numeric columns have a {kind} stronger than {rule.limit:g}, of either sign."
    if len(overlap.index) < 2:
        return text, _TOO_FEW
    table = overlap.strongest(rule.method)
    top = table.iloc[int(table["correlation"].abs().argmax())]
    pair = f"{short_name(top.name)} and {short_name(top['partner'])}"
    return text, f"The strongest is {_beside(abs(top['correlation']), rule.limit)}, for {pair}."


def _vif(rule: MaxVIF, overlap: Overlap) -> tuple[str, str]:
    text = (
        "No numeric column is largely a repeat of the others: its variance inflation factor (VIF) "
        f"is at most {rule.limit:g}."
    )
    if len(overlap.index) < 2:
        return text, _TOO_FEW
    top = float(overlap.vif.max())
    figure = _beside(top, rule.limit) if abs(top - rule.limit) < 1 else vif_text(top)
    return text, f"The highest is {figure}, for {short_name(overlap.vif.idxmax())}."


def _beside(value: float, limit: float) -> str:
    """Write a figure with enough decimals to show on which side of its limit it lies."""
    side = np.sign(value - limit)
    digits = next((n for n in range(2, 7) if np.sign(round(value, n) - limit) == side), 2)
    return f"{value:.{digits}f}"


def _function(rule: Any) -> str:
    # Any other callable has the docstring of its class, which may be functools.partial.
    if inspect.isroutine(rule) and (text := inspect.getdoc(rule)):
        return " ".join(text.partition("\n\n")[0].split())[:_MAX_DOCSTRING]
    name = getattr(rule, "__name__", type(rule).__name__)
    text = "A custom rule on which columns may be selected together"
    return f"{text}." if name == "<lambda>" else f"{text}: {name}."
