"""A quick order of the columns, which proposes subsets. Only the evaluator judges them."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import betainc
from sklearn.base import is_classifier

from .._data import as_numeric, take_rows
from .._types import Floats, Indices
from ..evaluation import Problem

_MAX_ROWS = 3000
#: The forest sees as many of the best columns by the F statistic as fit in this many cells.
_MAX_CELLS = 2**22
_MAX_OUTPUTS = 5
_MAX_CLASSES = 100
#: The forest's last round has at most this many columns.
_LAST_ROUND = 12
#: Trees in a round, times rows: small tables are noisy, and their trees are cheap.
_TREE_ROWS = 24_000

Target = tuple[Indices, Any]


class Ranking(NamedTuple):
    """The columns, best first."""

    order: Indices
    #: How many carry signal, where a wide table clearly holds a few such columns among noise.
    few: int | None = None


def rank_columns(problem: Problem, rng: np.random.Generator) -> Ranking:
    """Return the columns, best first, by a forest that is regrown on the better half in rounds.

    Columns that matter only together show once the noise around them has thinned out.
    """
    from ._forest import importances

    X, y = problem.X, problem.y
    if X.shape[0] > _MAX_ROWS:
        rows = np.sort(rng.choice(X.shape[0], _MAX_ROWS, replace=False))
        X, y = take_rows(X, rows), take_rows(y, rows)
    n_rows = X.shape[0]
    X, spread = _standardised(as_numeric(X))
    if y is None:
        return Ranking(np.argsort(-spread, kind="stable"))
    targets = _targets(y, is_classifier(problem.estimator), n_rows)
    explained = np.sum([_explained(X, *target) for target in targets], axis=0)
    order = np.argsort(-explained, kind="stable")

    n_trees = int(np.clip(_TREE_ROWS // n_rows, 30, 150)) // len(targets)
    merit, count = np.zeros(len(order)), min(len(order), _MAX_CELLS // n_rows)
    while True:
        pool = order[:count]
        Z = X[:, pool].astype(np.float32).toarray() if sparse.issparse(X) else X.take(pool, axis=1)
        gains = np.sum([importances(Z, *target, n_trees, rng) for target in targets], axis=0)
        merit[pool] = gains + 0.3 * merit[pool]
        order[:count] = pool[np.argsort(-merit[pool], kind="stable")]
        if count <= _LAST_ROUND:
            return Ranking(order, _few(explained, targets))
        count //= 2


def _few(explained: Floats, targets: list[Target]) -> int | None:
    """Count the columns that stand out, if all others of a wide table look like noise.

    There the next columns of any ranking fit the folds by luck, so well that larger subsets score
    higher, although they do worse on new rows.
    """
    slots = targets[0][0]
    n_rows, n_columns, model = len(slots), len(explained), int(slots.max())
    # Classes only: a regression's weaker columns show only once the strong ones are in the model.
    if len(targets) > 1 or n_columns < 2 * n_rows or not 0 < model < n_rows - 1:
        return None
    unexplained = np.clip(1 - explained / n_rows, 0, 1)
    p_values = np.sort(betainc((n_rows - model - 1) / 2, model / 2, unexplained))
    # By Bonferroni's bound, and by Benjamini and Hochberg's at a false discovery rate of 0.1.
    sure = np.count_nonzero(p_values < 0.05 / n_columns)
    if not sure:
        return None
    likely = np.flatnonzero(p_values * n_columns < 0.1 * np.arange(1, n_columns + 1))[-1] + 1
    excess = np.count_nonzero(p_values < 0.05) - likely - 0.05 * n_columns
    return (
        int(likely) if likely <= 2 * sure + 2 and excess < 3 * np.sqrt(0.05 * n_columns) else None
    )


def _explained(X: Any, slots: Indices, values: Any) -> Floats:
    """Return what orders standardised columns as the F statistic does."""
    target = np.eye(slots.max() + 1, dtype=np.float32)[slots] * values[:, None]
    products = np.asarray(X.T @ (target - target.mean(axis=0)), dtype=float)
    return (products**2 / np.maximum(np.bincount(slots), 1)).sum(axis=1)


def _targets(y: Any, classes: bool, n_rows: int) -> list[Target]:
    """Return each output as a position and a value for each row; see `importances`."""
    y = y[:, :_MAX_OUTPUTS].toarray() if sparse.issparse(y) else np.asarray(y)
    targets = []
    for output in y.reshape(n_rows, -1).T[:_MAX_OUTPUTS]:
        if classes or output.dtype.kind in "US":
            codes = pd.factorize(output, use_na_sentinel=False)[0]
            targets.append((codes % _MAX_CLASSES, np.ones(n_rows, np.float32)))
        else:
            values = _standardised(as_numeric(output[:, None]))[0]
            targets.append((np.zeros(n_rows, np.intp), values.ravel()))
    return targets


def _standardised(X: Any) -> tuple[Any, Floats]:
    """Return columns of variance 1 or 0, as centred float32 unless sparse, and their spread."""
    if sparse.issparse(X):
        X = sparse.csc_array(X, dtype=float)
        spread = np.sqrt(np.maximum((X * X).mean(axis=0) - X.mean(axis=0) ** 2, 0))
        return X @ sparse.diags_array(1 / np.where(spread > 0, spread, np.inf)), spread
    # From the first row, a constant column is exactly zero.
    X = np.subtract(X, X[0], dtype=float, order="C")
    X -= X.mean(axis=0)
    spread = np.sqrt(np.einsum("ij,ij->j", X, X) / len(X))
    X /= np.where(spread > 0, spread, np.inf)
    return X.astype(np.float32), spread
