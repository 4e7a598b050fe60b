"""The steps that order the features: in each training fold, and at last on all rows."""

from dataclasses import replace

import numpy as np

from .._types import Indices
from ..evaluation import Problem
from ..search import mask_of
from ._curve import Curve, Rung, score_folds
from ._errors import ScoreError
from ._job import Job, OpenEvaluator
from .ranking import Order, Ranker, consensus


def wants_importances(job: Job) -> bool:
    """Tell whether the model's own importances, if it has any, are to rank the features."""
    return job.preset.evidence == "own" and not callable(job.settings.init)


def rank_in_folds(job: Job, problem: Problem, ranker: Ranker, whole: Rung, n_folds: int) -> Curve:
    """Return a curve with no rung yet, whose orders have seen no test row of their fold."""
    own = all(result.importances is not None for result in whole.results)
    by_fold = [
        [Order(np.arange(job.space.n_bits), one) for one in ranker.discounts(train)]
        if own
        else [Order(bits) for bits in ranker.orders(train)]
        for train, _ in problem.folds[:n_folds]
    ]
    orders = [list(ranking) for ranking in zip(*by_fold, strict=True)]
    return Curve(job.space, ScoreError(problem), orders, whole)


def rank_on_all_rows(
    job: Job, ranker: Ranker, curve: Curve, size: int, open_evaluator: OpenEvaluator
) -> list[Indices]:
    """Return each of the curve's rankings as it comes out on all rows."""
    problem, orders = job.problem, [consensus(by_fold) for by_fold in curve.orders]
    rows = np.arange(problem.X.shape[0])
    if orders[0].discount is None:
        return ranker.orders(rows)
    if curve.n_folds < max(len(curve.whole.results), 2):
        return [order.bits for order in orders]  # Rows abound, or time is short: use the folds'.
    sizes = sorted({rung.size for rung in curve.rungs if rung.size > 1}, reverse=True)
    # The folds' order is a good start, so every other size will do, unless a limit binds.
    sizes = sizes[:: 1 if job.binds(size) else 2]
    # Only the importances are wanted, so the user's scorer is not asked about training rows.
    unscored = replace(
        problem,
        folds=[(rows, problem.folds[0][1])],
        scoring=_no_score,
        scorer=_no_score,
        score_params={},
    )
    with open_evaluator("all rows", unscored) as evaluator:
        for step in sizes:
            for number, order in enumerate(orders):
                mask = mask_of(order.bits[:step], job.space.n_bits)
                (result,) = score_folds(evaluator, [mask], importances=True)
                orders[number] = order.after(step, result.importances)
    return [order.bits for order in orders]


def rank_without_curve(job: Job, ranker: Ranker, whole: Rung) -> Indices:
    """Return one order for a search that starts elsewhere."""
    rows, found = np.arange(job.problem.X.shape[0]), [r.importances for r in whole.results]
    if all(importances is not None for importances in found):
        return np.argsort(-np.sum(np.array(found), axis=0), kind="stable")
    if job.settings.neighborhood != "auto":
        return ranker.quick_order(rows)
    return ranker.orders(rows)[0]


def _no_score(*_: object) -> float:
    return 0.0
