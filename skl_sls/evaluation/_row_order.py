"""Whether the order of the rows follows the target, so that consecutive folds differ in it."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse, special

from .._types import Floats, Indices

_MAX_ROWS = 10_000
#: The share of the target's variance between the folds from which their scores suffer clearly.
_DRIFT = 0.25
_CHANCE = 1e-4
#: How near to a perfectly sorted table one must come to count as sorted.
_NEARLY = 0.95
#: A table that is joined from parts, most of them sorted, has most rows in runs this long. Chance
#: gives no such run, and a wave has half of its rows in rising ones at most.
_RUN, _MOSTLY = 10, 0.5


def row_order(y: Any, n_folds: int) -> str | None:
    """Return "sorted" if the rows are sorted by a numeric target, or "trend" if it only drifts."""
    if y is None or sparse.issparse(y):
        return None
    values = np.asarray(y)
    values = values[:: -(-len(values) // _MAX_ROWS)]
    table = pd.DataFrame(values if values.dtype.names else values.reshape(len(values), -1))
    if len(table) <= n_folds:
        return None
    folds = np.arange(len(table)) * n_folds // len(table)
    ranks = table.infer_objects().select_dtypes(["number", "bool"]).rank().dropna(axis=1)
    found = {_order(column, folds) for column in ranks.to_numpy().T if np.ptp(column)}
    return "sorted" if "sorted" in found else "trend" if "trend" in found else None


def _order(ranks: Floats, folds: Indices) -> str | None:
    share, n_folds = _between(ranks, folds), folds[-1] + 1
    # The analysis of variance's p-value.
    chance = special.betainc((len(ranks) - n_folds) / 2, (n_folds - 1) / 2, max(1 - share, 0))
    most = max(_between(order, folds) for order in (np.sort(ranks), np.sort(ranks)[::-1]))
    if chance > _CHANCE:
        return None
    if share >= _NEARLY * most or (share >= _DRIFT / 2 and _in_runs(ranks) > _MOSTLY):
        return "sorted"
    return "trend" if share >= _DRIFT else None


def _in_runs(ranks: Floats) -> float:
    """Return the share of the rows that begin a long run in the table's main direction."""
    windows = np.lib.stride_tricks.sliding_window_view(np.diff(ranks), min(_RUN, len(ranks) - 1))
    return max((windows >= 0).all(axis=1).mean(), (windows <= 0).all(axis=1).mean())


def _between(ranks: Floats, folds: Indices) -> float:
    means = np.bincount(folds, ranks) / np.bincount(folds)
    return float(means[folds].var() / ranks.var())
