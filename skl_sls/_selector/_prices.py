"""Read ``feature_prices`` and ``max_price`` into the space of allowed subsets."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_list_like

from .._checks import is_number
from .._data import ColumnFinder, FeatureMap, column_names
from .._types import Indices
from ..search import Prices, Space, mask_of


def make_space(X: Any, features: FeatureMap, feature_prices: Any, max_price: float | None) -> Space:
    """Return the subsets within the bounds on size and price, or raise if there is none."""
    bounds = features.n_bits, features.min_weight, features.max_weight
    if feature_prices is None:
        if max_price is not None:
            raise ValueError(f"max_price={max_price!r} needs feature_prices.")
        return Space(*bounds)
    prices = _by_bit(_bundles(feature_prices, X, features.groups), features)
    if max_price is None:
        return Space(*bounds, prices)
    space = Space(*bounds, prices, max_price)
    if space.affords(prices.of(np.ones(space.n_bits, dtype=bool))):
        return Space(*bounds, prices)
    least = prices.of(mask_of(space.cheapest, space.n_bits))
    if not space.affords(least):
        raise ValueError(
            f"No subset meets max_price={max_price!r}: with `include` and `min_features`, "
            f"the cheapest one has the price {least:g}."
        )
    return space


def _bundles(given: Any, X: Any, groups: Mapping[Any, Indices]) -> list[tuple[Indices, float]]:
    """Return the columns and the price of each entry."""
    finder = ColumnFinder(X.shape[1], column_names(X))
    if isinstance(given, Mapping | pd.Series):
        entries: list[tuple[Any, Any]] = list(given.items())
        if isinstance(given, pd.Series) and given.index.has_duplicates:
            twice = given.index[given.index.duplicated()].tolist()[0]
            raise ValueError(f"feature_prices has several prices for {twice!r}.")
        if isinstance(given, pd.Series) and isinstance(X, pd.DataFrame) and not column_names(X):
            # A Series goes by the frame's labels, even where they are numbers.
            positions = X.columns.get_indexer(given.index)
            if (positions < 0).any():
                unknown = given.index[positions < 0].tolist()[0]
                raise ValueError(f"feature_prices has {unknown!r}, which is not a column of X.")
            entries = list(zip(positions.tolist(), given.tolist(), strict=True))
    elif is_list_like(given, allow_sets=False) and len(given := list(given)) == finder.n_columns:
        entries = list(enumerate(given))
    else:
        raise ValueError(
            f"feature_prices must be a dict, a Series or one price for each of the "
            f"{finder.n_columns} columns, got {given!r:.80}."
        )
    bundles = []
    for key, price in entries:
        if not (is_number(price) and 0 <= price < np.inf):
            name = finder.label(key) if isinstance(given, list) else repr(key)
            raise ValueError(
                f"feature_prices must be finite numbers, at least 0, but has {price!r} for {name}."
            )
        bundles.append((finder.positions("feature_prices", key, groups), float(price)))
    return bundles


def _by_bit(bundles: list[tuple[Indices, float]], features: FeatureMap) -> Prices:
    included = features.columns(np.zeros(features.n_bits, dtype=bool))
    amounts: list[float] = []
    fixed, pairs = 0.0, []
    for columns, price in bundles:
        bits = {bit for bit in features.bit_of[columns].tolist() if bit >= 0}
        if included[columns].any():
            fixed += price
        elif bits and price:
            pairs += [(len(amounts), bit) for bit in sorted(bits)]
            amounts.append(price)
    numbers, members = np.array(pairs, dtype=np.intp).reshape(-1, 2).T
    return Prices(np.array(amounts), numbers, members, fixed)
