"""The selected columns beside all columns, by fold and by metric."""

import numpy as np
import pandas as pd

from .._selector import SLS4CFFSelector
from .._types import Floats, Mask
from ..evaluation import Evaluator, FoldResult, Problem
from ..strategy import score_folds


def all_columns(
    selector: SLS4CFFSelector,
    real: Evaluator,
    bits: Mask,
    selected: list[FoldResult],
    *,
    same_rows: bool,
) -> list[FoldResult]:
    """Return the folds' results with every allowed column, or none if a fold fails."""
    if bits.all():
        return selected
    if same_rows and selector._findings and selected[0].further is None:
        # On a wide table these fits would take longer than all the others. If the subset scores as
        # it did in the search, then the folds and the model are the search's too.
        known, scores = selector.fold_scores_, [fold.score for fold in selected]
        is_whole = len(known) == len(scores) and known.notna().all(axis=None)
        if is_whole and len(set(scores)) > 1 and np.allclose(known["selected"], scores, 1e-9, 0):
            return [FoldResult(score, 0) for score in known["all_features"]]
    results = score_folds(real, [np.ones_like(bits)] * len(selected))
    return [] if results[-1].failure else results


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
