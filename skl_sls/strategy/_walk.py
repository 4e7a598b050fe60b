"""The walk on the estimator's own scores: its steps, penalty and budget."""

from dataclasses import dataclass, replace

import numpy as np

from .._checks import is_word
from .._cost_models import Cost, fit_linear, prior_cost
from .._types import Indices, Mask
from ..cost import SearchPreset, time_sizes, walk_evals
from ..evaluation import Evaluator
from ..markov import Recommendation, recommend
from ..search import (
    ITSELF,
    Budget,
    Gate,
    Guidance,
    GuidedWalk,
    Penalty,
    RankedProposals,
    StepSettings,
    Stop,
    UniformProposals,
    Walk,
)
from ._job import Job, Settings

#: Doubling the start's size, or its price, must gain about this many standard errors.
_PENALTY = 0.5
#: A search for the top cross-validated score tries every subset of a space this small, if it can.
_SMALL_SPACE = 4096
#: Under rules, a booster or a forest tries every subset if no more than these are allowed.
_FEW_ALLOWED = 256
#: After this many steps that meet only known subsets, the rest of such a space is scored in turn.
_IDLE_STEPS = 200
#: By default this walk is taken only to decide the result, so it gets this many times the preset's.
_LONGER = 4
_MEASURE_SECONDS = 5.0


@dataclass(frozen=True)
class WalkPlan:
    """All that a walk needs but its start, its ranking and its evaluator."""

    steps: StepSettings
    penalty: Penalty
    #: None for the paper's walk, which knows nothing of rankings and noise.
    guidance: Guidance | None
    #: The default budget, whether or not the user has set another.
    auto_evals: int


def advice_for(settings: Settings, preset: SearchPreset, cost: Cost, n_bits: int) -> Recommendation:
    """Return `recommend`'s advice for the walk that these settings stand for."""
    guided = is_word(settings.neighborhood, "auto")
    neighborhood = preset.neighbours if guided else settings.neighborhood
    init = "uniform" if is_word(settings.init, "uniform") else "auto"
    return recommend(cost, n_bits, neighborhood=neighborhood, init=init)


def plan_steps(job: Job) -> StepSettings:
    """Return the step settings, with `recommend`'s advice for those that are ``"auto"``."""
    settings = job.settings
    guided = is_word(settings.neighborhood, "auto")
    neighborhood = job.preset.neighbours if guided else settings.neighborhood
    steps = {name: getattr(settings, name) for name in ("noise_prob", "restart_prob", "greedy")}
    if "auto" in steps.values():
        advice = advice_for(settings, job.preset, job.cost, job.space.n_bits)
        steps = {k: advice.params[k] if v == "auto" else v for k, v in steps.items()}
    return StepSettings(neighborhood=neighborhood, **steps)


def plan_walk(
    job: Job, steps: StepSettings, budget: Budget, start: Mask | None, error: float
) -> WalkPlan:
    """Plan a walk from ``start``, where ``error`` is the standard error of a score."""
    settings, space = job.settings, job.space
    size = space.max_weight // 2 if start is None else int(start.sum())
    penalty = Penalty(settings.size_penalty)
    if settings.size_penalty == "auto":
        # The 3 keeps the first few features from costing a large part of an error each.
        penalty = Penalty(_PENALTY * error / (size + 3))
        if space.prices and start is not None and (price := space.prices.of(start)):
            penalty = Penalty(penalty.per_bit / 2, penalty.per_bit / 2 * size / price, space.prices)
    evals = walk_budget(job, start, steps.neighborhood)
    guidance = None
    if is_word(settings.neighborhood, "auto"):
        most = evals if uses_default_budget(job, budget) else settings.max_evals
        # A raced subset never gets a score, which would spoil a search that can see them all.
        partial = space.size > (most if isinstance(most, int) else _SMALL_SPACE)
        settles = (
            (partial or not job.maximises_score)
            and uses_default_budget(job, budget)
            and budget.target_score is None
        )
        racing = partial and not job.preset.solved
        guidance = Guidance(error, racing, max(evals // 2, 10) if settles else None)
    return WalkPlan(steps, penalty, guidance, evals)


def uses_default_budget(job: Job, budget: Budget) -> bool:
    """Tell whether ``max_evals="auto"`` holds: ``max_time`` or ``patience`` replaces it."""
    return job.settings.max_evals == "auto" and budget.max_time is None and budget.patience is None


def walk_budget(job: Job, start: Mask | None, neighborhood: int | str) -> int:
    """Return the default number of evaluations after the starts, from what one of them costs."""
    preset, space, settings, problem = job.preset, job.space, job.settings, job.problem
    size = space.max_weight if start is None else int(start.sum())
    rows = sum(len(test) for _, test in problem.folds)
    evals = _LONGER * walk_evals(preset, size, rows, job.cells(size), job.share(size))
    if job.maximises_score and space.size <= _SMALL_SPACE and _can_try_all(job, evals):
        evals = max(evals, space.size)
    if not is_word(settings.neighborhood, "auto") or not job.has_curve:
        # Enough for some steps, however large a neighbourhood the user asks for.
        step = space.n_bits if isinstance(neighborhood, str) else neighborhood
        evals = max(evals, 10 * min(step, space.n_bits), preset.evals)
    return int(evals)


def _can_try_all(job: Job, evals: float) -> bool:
    """Tell whether to sweep a small space. Rules may cut it into parts that no step joins."""
    preset, space = job.preset, job.space
    if not space.rules:
        return preset.solved and evals >= preset.evals / 2
    return preset.kind != "ensemble" or sum(1 for _ in space.subsets()) <= _FEW_ALLOWED


def walk_limits(job: Job, plan: WalkPlan, budget: Budget, n_starts: int) -> Budget:
    """Return ``budget`` with the limit on evaluations that ``max_evals`` stands for."""
    max_evals = job.settings.max_evals
    if max_evals == "auto":
        max_evals = n_starts + plan.auto_evals if uses_default_budget(job, budget) else None
    return replace(budget, max_evals=max_evals)


def walk(job: Job, plan: WalkPlan, gate: Gate, start: Mask | None, order: Indices) -> str:
    """Walk from ``start``, or from the best subset that the gate has seen; return why it ended."""
    if start is not None and job.space.size <= 1:
        return "exhausted"
    common = gate, plan.steps, 0.5 if start is None else start
    rest = job.costs, np.random.default_rng(job.seed)
    if plan.guidance is None:
        return Walk(*common, UniformProposals(job.space), *rest).run()
    ranked = RankedProposals(job.space, order.argsort(), job.costs)
    guided = GuidedWalk(*common, ranked, *rest, guidance=plan.guidance)
    # Under the default budget, ``settle`` also limits the steps that reach no new subset.
    if plan.guidance.settle or not plan.steps.restart_prob or job.space.size > _SMALL_SPACE:
        return guided.run(plan.guidance.settle)
    # Its restarts would find the last subsets of a small space, but only after a long time.
    if (reason := guided.run(_IDLE_STEPS)) != "stalled":
        return reason
    try:
        for mask in job.space.subsets():
            gate.values(mask, ITSELF, "restart")
    except Stop as stop:
        return str(stop)
    return "exhausted"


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
