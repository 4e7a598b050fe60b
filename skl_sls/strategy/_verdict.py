"""Whether what a walk found is to replace its start."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from .._types import Mask
from ..evaluation import Evaluator, Problem
from ..search import ITSELF, Budget, Gate
from ._curve import Curve, Rung, score_folds
from ._errors import Estimate, ScoreError
from ._job import Job, OpenEvaluator
from ._rows import on_rows
from ._walk import WalkPlan, walk

#: A walk is repeated in this many folds, each split again into one fewer.
_NESTED_FOLDS = 5


class Trial(NamedTuple):
    """How the walk did when it was repeated without each fold's test rows."""

    #: What the walks gained over their starts, on those test rows.
    gain: Estimate
    #: The same, less the change in the penalty.
    worth: float
    subsets: list[Mask]


def repeat_in_folds(
    job: Job,
    problem: Problem,
    plan: WalkPlan,
    curve: Curve,
    start: Rung,
    evaluator: Evaluator,
    open_evaluator: OpenEvaluator,
    budget: Budget,
) -> Trial | None:
    """Walk from each fold's own start on its training rows, if there is budget for it."""
    limit = job.settings.max_evals
    evals = min(plan.auto_evals, limit) if isinstance(limit, int) else plan.auto_evals
    if not evals > job.preset.neighbours:
        return None
    if plan.guidance:  # Whatever the user's budget, these walks end when they get nowhere.
        plan = replace(plan, guidance=replace(plan.guidance, settle=max(plan.auto_evals // 2, 1)))
    starts, found = curve.masks(start.ranking, start.size)[:_NESTED_FOLDS], []
    for fold, mask in enumerate(starts):
        inner = on_rows(problem, np.unique(problem.folds[fold][0]), _NESTED_FOLDS - 1)
        if inner.folds and plan.space.allows(mask):
            with open_evaluator(f"inside fold {fold}", inner) as nested:
                gate = Gate(nested, plan.space, replace(budget, max_evals=evals), plan.penalty)
                order = curve.full_order(start.ranking, fold)
                if walk(job, plan, gate, mask, order) == "max_time":
                    return None
            mask = gate.best if gate.best_row >= 0 else mask
        found.append(mask)
    before, after = (score_folds(evaluator, masks) for masks in (starts, found))
    if after[-1].failure:
        return None
    gain = curve.errors(after) - curve.errors(before)
    charges = [np.mean([plan.penalty(m, ITSELF) for m in masks]) for masks in (starts, found)]
    return Trial(gain, gain.score + float(charges[0] - charges[1]), found)


def gain_and_luck(
    problem: Problem, evaluator: Evaluator, start: Mask, best: Mask, tries: int
) -> tuple[Estimate, float]:
    """Return what ``best`` gains over ``start``, and what so many tries would gain by luck.

    The best of N tries on noise lies about sqrt(2 ln N) standard errors out. A subset that is d
    changes away could have been put together from any d of the tries.
    """
    errors, count = ScoreError(problem), len(problem.folds)
    before, after = (errors(score_folds(evaluator, [mask] * count)) for mask in (start, best))
    ways = tries + 1  # The start is one of the candidates.
    changes = min(max(int(np.sum(best > start)), int(np.sum(best < start))), ways // 2)
    log_ways = gammaln(ways + 1) - gammaln(changes + 1) - gammaln(ways - changes + 1)
    gain = after - before
    return gain, float(np.sqrt(2 * log_ways)) * gain.error
