"""The selected columns beside all columns, by fold and by metric."""

import numpy as np
import pandas as pd

from .._selector import SLS4CFFSelector
from .._types import Floats, Mask
from ..evaluation import Evaluator, FoldResult, Problem
from ..strategy import score_folds


def all_columns(
    selector: SLS4CFFSelector,
    problem: Problem,
    real: Evaluator,
    bits: Mask,
    selected: list[FoldResult],
    *,
    same_rows: bool,
) -> list[FoldResult]:
    """Return the folds' results with every allowed column, or none if a fold fails."""
    if bits.all():
        return selected
    # On a wide table these fits would take longer than all the others.
    if same_rows and (known := _from_search(selector, problem, selected, len(bits))):
        return known
    results = score_folds(real, [np.ones_like(bits)] * len(selected))
    return [] if results[-1].failure else results


def _from_search(
    selector: SLS4CFFSelector, problem: Problem, selected: list[FoldResult], n_features: int
) -> list[FoldResult]:
    """Return the search's results with all columns, if it has them for this very problem."""
    if not selector._findings:
        return []
    known, scores = selector.fold_scores_, [fold.score for fold in selected]
    # If the subset's scores vary as they did in the search, the folds and the model are the same.
    if len(known) != len(scores) or len(set(scores)) == 1 or known.isna().any(axis=None):
        return []
    if not np.allclose(known["selected"], scores, rtol=1e-9, atol=0):
        return []
    further = None
    if problem.further_names:
        # Only their means are kept, and only their means are shown.
        point = selector.curve_.query(f"n_features == {n_features}")
        further = point.reindex(columns=problem.further_names).to_numpy(dtype=float).ravel()
        if len(point) != 1 or np.isnan(further).any():
            return []
    return [FoldResult(score, 0, further=further) for score in known["all_features"]]


def by_fold(selected: list[FoldResult], whole: list[FoldResult]) -> pd.DataFrame:
    """Return `Explanation.fold_scores`."""
    columns = {
        "selected": [fold.score for fold in selected],
        "all_features": [fold.score for fold in whole] or np.nan,
    }
    return pd.DataFrame(columns, pd.RangeIndex(len(selected), name="fold"))


def by_metric(
    problem: Problem, selected: list[FoldResult], whole: list[FoldResult]
) -> pd.DataFrame:
    """Return `Explanation.metrics`."""
    index = pd.Index(["score", *problem.further_names], dtype=object, name="metric")
    columns = {"selected": _means(selected), "all_features": _means(whole) if whole else np.nan}
    return pd.DataFrame(columns, index)


def _means(folds: list[FoldResult]) -> Floats:
    scores = [np.append(fold.score, () if fold.further is None else fold.further) for fold in folds]
    return np.mean(scores, axis=0)
