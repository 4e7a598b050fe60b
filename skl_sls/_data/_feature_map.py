"""What the search may choose: one bit for each free column or group of columns."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from fractions import Fraction
from math import ceil, floor
from typing import Any

import numpy as np
from pandas.api.types import is_list_like

from .._checks import is_count, is_integer, is_number
from .._types import Floats, Indices, Mask
from ._lookup import ColumnFinder, picked_columns
from ._table import column_names

#: In place of a bit, for the columns that the search does not decide.
_INCLUDED, _EXCLUDED = -1, -2


@dataclass(frozen=True)
class FeatureMap:
    """Translates between the search's bits and the table's columns."""

    #: By column: the bit that decides it, or ``_INCLUDED`` or ``_EXCLUDED``.
    bit_of: Indices
    n_bits: int
    #: How many columns and groups are always included.
    n_fixed: int
    #: Bounds on the number of set bits.
    min_weight: int
    max_weight: int
    #: The columns of each of ``feature_groups``, by its key.
    groups: Mapping[Any, Indices] = field(default_factory=dict)

    @property
    def allowed(self) -> Mask:
        """The columns that some subset has."""
        return self.bit_of != _EXCLUDED

    @property
    def included(self) -> Mask:
        """The columns that every subset has."""
        return self.columns(np.full(self.n_bits, self.min_weight == self.n_bits))

    def columns(self, bits: Mask) -> Mask:
        """Return the columns that ``bits`` stands for, with the included ones."""
        return self.spread(bits, included=True, excluded=False).astype(bool, copy=False)

    def spread(self, by_bit: Any, *, included: Any, excluded: Any) -> Any:
        """Return each column's value: its bit's, or one of the two for columns that have none."""
        # The two markers are negative, so they index the two entries at the end.
        return np.append(by_bit, [excluded, included])[self.bit_of]

    def bits(self, column_mask: Mask) -> Mask:
        """Return the bits that have any column in ``column_mask``."""
        bits = np.zeros(self.n_bits, dtype=bool)
        bits[self.bit_of[column_mask & (self.bit_of >= 0)]] = True
        return bits

    def only(self, bits: Mask) -> FeatureMap:
        """Return the map in which the other bits stand for no column."""
        return replace(self, bit_of=np.where(self.columns(bits), self.bit_of, _EXCLUDED))

    def reduce(self, per_column_scores: Floats) -> Floats:
        """Return each bit's best score; NaN only if all of its columns have that."""
        free = self.bit_of >= 0
        scores = np.full(self.n_bits, np.nan)
        np.fmax.at(scores, self.bit_of[free], np.asarray(per_column_scores, dtype=float)[free])
        return scores


def feature_map_for(selector: Any, X: Any, readable: Mask | None = None) -> FeatureMap:
    """Return the map that a selector's parameters give on ``X``."""
    limits = {
        name: picked_columns(name, getattr(selector, name), X) for name in ("include", "exclude")
    }
    for name in ("feature_groups", "min_features", "max_features"):
        limits[name] = getattr(selector, name)
    return make_feature_map(X.shape[1], column_names(X), readable=readable, **limits)


def make_feature_map(
    n_columns: int,
    names: Iterable[str] | None,
    *,
    include: Any = None,
    exclude: Any = None,
    feature_groups: Any = None,
    min_features: float = 1,
    max_features: float | None = None,
    readable: Mask | None = None,
) -> FeatureMap:
    """Check the constraints and number the free features in the order of their first columns.

    Sizes count a group as one, and count included features. Including or excluding one column of a
    group does so for the whole group. A feature with no ``readable`` column is left out unless it
    is included. A float as a size is a share of the features that are not left out.
    """
    finder = ColumnFinder(n_columns, names)
    groups = _groups(feature_groups, finder)
    # A feature goes by its first column.
    feature_of = np.arange(n_columns)
    for members in groups.values():
        feature_of[members] = members.min()
    wanted = finder.positions("include", include, groups)
    unwanted = finder.positions("exclude", exclude, groups)
    for feature in np.intersect1d(feature_of[wanted], feature_of[unwanted]):
        one, other = (
            wanted[feature_of[wanted] == feature][0],
            unwanted[feature_of[unwanted] == feature][0],
        )
        if one == other:
            raise ValueError(f"Column {finder.label(one)} is in both include and exclude.")
        raise ValueError(
            f"include has column {finder.label(one)} and exclude has {finder.label(other)}, "
            "but feature_groups makes them move as one."
        )

    bit_of = np.full(n_columns, _EXCLUDED)
    included = np.isin(feature_of, feature_of[wanted])
    bit_of[included] = _INCLUDED
    free = ~included & ~np.isin(feature_of, feature_of[unwanted])
    if readable is not None:
        free &= np.isin(feature_of, feature_of[readable])
    first_columns, bit_of[free] = np.unique(feature_of[free], return_inverse=True)
    n_bits, n_fixed = len(first_columns), len(np.unique(feature_of[wanted]))
    least, most = _size_bounds(min_features, max_features, n_fixed, n_bits + n_fixed, n_columns)
    max_weight = min(n_bits, most - n_fixed)
    if not max_weight:
        # Only the included features fit. One of them becomes the search's only bit, always set.
        bit_of[free] = _EXCLUDED
        bit_of[feature_of == feature_of[wanted[0]]] = 0
        return FeatureMap(bit_of, 1, n_fixed - 1, 1, 1, groups)
    return FeatureMap(bit_of, n_bits, n_fixed, max(least - n_fixed, 0), max_weight, groups)


def _groups(feature_groups: Any, finder: ColumnFinder) -> dict[Any, Indices]:
    if feature_groups is None:
        return {}
    if not is_list_like(feature_groups):
        raise ValueError(
            f"feature_groups must be a list or a dict of lists of columns, got {feature_groups!r}."
        )
    named = isinstance(feature_groups, Mapping)
    groups = {}
    group_of: dict[int, Any] = {}
    for key, members in feature_groups.items() if named else enumerate(feature_groups):
        parameter = f"feature_groups[{key!r}]"
        if not is_list_like(members):
            raise ValueError(f"{parameter} must be a list of columns, got {members!r}.")
        groups[key] = finder.positions(parameter, members)
        if not groups[key].size:
            raise ValueError(f"{parameter} is empty.")
        for column in groups[key]:
            if group_of.setdefault(column, key) != key:
                raise ValueError(
                    f"Column {finder.label(column)} is in both "
                    f"feature_groups[{group_of[column]!r}] and {parameter}."
                )
    return groups


def _size_bounds(
    min_features: Any, max_features: Any, n_fixed: int, n_features: int, n_columns: int
) -> tuple[int, int]:
    """Return the least and the most features that a subset may have."""
    least, lower = _size("min_features", min_features, n_features, ceil)
    most, upper = n_features, ""
    if max_features is not None:
        most, upper = _size("max_features", max_features, n_features, floor)
    if not n_features:
        raise ValueError("exclude leaves no column of X that the estimator reads.")
    if upper and least > most:
        are_shares = not (is_integer(min_features) or is_integer(max_features))
        if not (are_shares and min_features <= max_features):
            raise ValueError(f"{lower} is above {upper}.")
        least = most  # No whole number lies between the two shares.
    if n_fixed > most:
        raise ValueError(f"include holds {n_fixed} features, more than {upper}.")
    if least > n_columns:
        raise ValueError(f"{lower} is above the {n_columns} columns of X.")
    if least > n_features:
        raise ValueError(
            f"{lower} is above the {n_features} features on offer. A group counts as "
            "one, and a column that is excluded, or that the estimator drops, does not count."
        )
    return least, most


def _size(
    name: str, value: Any, n_features: int, rounded: Callable[[Fraction], int]
) -> tuple[int, str]:
    """Return a count or a share as a count, and how a message refers to it."""
    if is_count(value):
        return int(value), f"{name}={value}"
    if not (is_number(value) and 0 < value <= 1):
        raise ValueError(
            f"{name} must be an integer of at least 1, or a share above 0 and up to 1.0, "
            f"got {value!r}."
        )
    # In floating point, 0.29 of 100 would round down to 28, and a third of 9 might to 2.
    size = max(1, rounded(round(Fraction(str(value)) * n_features, 9)))
    return size, f"{name}={value} ({size} of {n_features} features)"
