"""How much work lies ahead of a fit, in cross-validations of the estimator on all features."""

import numpy as np

from .._cost_models import fit_linear, prior_cost
from .._types import Mask
from ..cost import PREPARATION, TRIALS, curve_work, time_sizes
from ..evaluation import Evaluator
from ..search import ITSELF, Budget
from ._job import Job
from ._rows import folds_needed
from ._walk import WalkPlan, uses_default_budget, walk_budget

_MEASURE_SECONDS = 5.0


def ranking_work(job: Job) -> float:
    """Return the work of our own rankings, which is nothing beside a refitted model's."""
    return PREPARATION * (job.has_curve and job.preset.solved)


def work_to_start(job: Job, refits: bool) -> float:
    """Return the work up to the start's check: all features, the rankings and the curve."""
    curve = 0.0
    if job.has_curve:
        shares = np.array([job.share(size) for size in range(job.space.n_bits + 1)])
        folds = folds_needed(job.problem), len(job.problem.folds)
        curve = curve_work(job.preset, shares, *folds, priced=bool(job.space.prices))
    check = job.share(job.space.max_weight // 2)
    return PREPARATION * (not refits) + _scaled(job, 1 + curve, refits) + ranking_work(job) + check


def usual_walk(job: Job, refits: bool) -> float:
    """Return the work of the walk, before its start is known."""
    size, limit = job.space.max_weight // 3, job.settings.max_evals
    evals = walk_budget(job, np.arange(job.space.n_bits) < size, job.preset.neighbours)
    return _walks(job, evals, limit if isinstance(limit, int) else evals, size, refits)


def walk_work(
    job: Job, plan: WalkPlan, budget: Budget, start: Mask | None, front: list[Mask], refits: bool
) -> float:
    """Return the work from the start's check to the end; infinite if no end can be foreseen."""
    size, evals = (
        job.space.max_weight // 2 if start is None else start.sum(),
        job.settings.max_evals,
    )
    if uses_default_budget(job, budget):
        evals = plan.auto_evals + len(front)
    elif not isinstance(evals, int):
        evals = np.inf
    checks = job.share(size) * (1 + (not refits))
    return _walks(job, plan.auto_evals, min(evals, job.space.size), size, refits) + checks


def measure_cost(job: Job, evaluator: Evaluator, max_time: float | None) -> tuple[float, float]:
    """Return the slope and the intercept of the evaluator's time, over the allowed sizes."""
    space, rng = job.space, np.random.default_rng(job.seed)
    offset = space.min_weight - 1  # The timing loop counts sizes from 1.

    def seconds(sized: Mask) -> float:
        (batch,) = evaluator(rng.permutation(space.n_bits) < offset + sized.sum(), ITSELF)
        return np.nan if np.isnan(batch.folds).any() else batch.seconds[0]

    limit, span = min(_MEASURE_SECONDS, (max_time or np.inf) / 10), space.max_weight - offset
    sizes, times = time_sizes(seconds, span, n_sizes=12, max_time=limit, rng=rng, verbose=0)
    # With no timing, the search will find out and report what is wrong.
    line = fit_linear(sizes + offset, times) if times.size else prior_cost(space.n_bits)
    return line.alpha, line.beta


def _walks(job: Job, auto_evals: int, evals: float, size: int, refits: bool) -> float:
    trials = TRIALS * min(auto_evals, evals) * job.repeats_walk
    return _scaled(job, (evals + trials) * job.share(size), refits)


def _scaled(job: Job, work: float, refits: bool) -> float:
    return work if refits else work / job.preset.speed
