"""Which subsets the estimator scores on all folds: before its walk, and to confirm the result."""

from collections.abc import Callable

import numpy as np

from .._types import Floats, Mask
from ..search import Budget, Gate
from ._curve import Curve
from ._job import Job
from ._propose import Limit, Proposal, Proposer
from ._walk import uses_default_budget

#: The real estimator may break ties otherwise, so up to this many of the best subsets are rescored.
_MAX_CONFIRMED = 5


def starts(
    job: Job, budget: Budget, curve: Curve, proposer: Proposer, limit: Limit
) -> list[Proposal]:
    """Return the proposals that open the history, with the one for ``limit`` first."""
    limits = [limit]
    # Other sizes fill the front, where they are cheap to score or the point of the search.
    if job.preset.solved or job.space.prices or not uses_default_budget(job, budget):
        points = sorted(filter(curve.allows, curve.points), key=lambda point: point.size)
        limits += [point.limit for point in points]
    return list(map(proposer.known, limits))


def walks_on(job: Job, budget: Budget, *, chosen: bool) -> bool:
    """Tell whether the estimator's own walk is wanted, given whether the curve has a choice."""
    settled = chosen and uses_default_budget(job, budget) and budget.target_score is None
    return job.maximises_score or not settled


def confirm(job: Job, gate: Gate, row: int, real_scores: Callable[[Mask], Floats]) -> int:
    """Record the real estimator's scores for ``row``, or for its rivals; return the best row."""
    finalists = gate.ranked()[:_MAX_CONFIRMED].tolist() if job.maximises_score else [row]
    values: list[float] = []
    for finalist in finalists:
        charge = float(gate.charges(finalist))
        value = gate.history.rows["score"][finalist] - charge
        if values and max(values) >= value - 1e-12 * abs(value):
            break
        scores = real_scores(gate.history.subset(finalist))
        gate.correct(finalist, scores)
        values.append(float(scores.mean()) - charge)
    return finalists[int(np.argmax(values))]
