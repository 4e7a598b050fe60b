"""The walk from a start: its steps, penalty and budget."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from .._checks import is_word
from .._cost_models import Cost
from .._types import Indices, Mask
from ..cost import SearchPreset, ladder, walk_evals
from ..markov import Recommendation, recommend
from ..search import (
    ITSELF,
    Budget,
    Gate,
    Guidance,
    GuidedWalk,
    Objective,
    Penalty,
    RankedProposals,
    Space,
    StepSettings,
    Stop,
    UniformProposals,
    Walk,
    flipped,
    mask_of,
)
from ._errors import TIE
from ._job import Job, Settings
from ._rows import folds_needed

#: Doubling the start's size, or its price, must gain about this many standard errors.
_PENALTY = 0.5
#: The budget is this many times as large where the curve leaves more to the walk: under a limit
#: that binds, for the top cross-validated score, or with no curve at all.
_THOROUGH = 4
#: A search for the top cross-validated score tries every subset of a space this small, if it can.
_SMALL_SPACE = 4096
#: After this many steps that meet only known subsets, the rest of such a space is scored in turn.
_IDLE_STEPS = 200


@dataclass(frozen=True)
class WalkPlan:
    """All that a walk needs but its start, its ranking and its evaluator."""

    space: Space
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
    if settings.tolerance is not None and start is not None:
        # The curve has settled how much may be spent.
        limit = {"max_price": space.prices.of(start)} if space.prices else {"max_weight": size}
        space = replace(space, **limit)
    guidance = None
    if is_word(settings.neighborhood, "auto"):
        most = evals if uses_default_budget(job, budget) else settings.max_evals
        # A raced subset never gets a score, which would spoil a search that can see them all.
        partial = space is not job.space or space.size > (
            most if isinstance(most, int) else _SMALL_SPACE
        )
        settles = (
            (partial or not job.maximises_score)
            and uses_default_budget(job, budget)
            and budget.target_score is None
        )
        racing = partial and not job.preset.solved
        guidance = Guidance(
            error, racing, max(evals // 2, 10) if settles else None, _is_demanding(job)
        )
    return WalkPlan(space, steps, penalty, guidance, evals)


def uses_default_budget(job: Job, budget: Budget) -> bool:
    """Tell whether ``max_evals="auto"`` holds: ``max_time`` or ``patience`` replaces it."""
    return job.settings.max_evals == "auto" and budget.max_time is None and budget.patience is None


def walk_budget(job: Job, start: Mask | None, neighborhood: int | str) -> int:
    """Return the default number of evaluations after the starts, from what one of them costs."""
    preset, space, settings, problem = job.preset, job.space, job.settings, job.problem
    size = space.max_weight if start is None else int(start.sum())
    top_score = job.maximises_score
    rows = sum(len(test) for _, test in problem.folds)
    folds = folds_needed(problem) / len(problem.folds)
    evals = walk_evals(preset, size, rows, job.cells(size), job.share(size), folds)
    if _is_demanding(job) and not preset.solved and job.binds(size):
        evals *= 2  # Racing drops most neighbours within two folds.
    if top_score or job.binds(size) or not job.has_curve:
        evals *= _THOROUGH
    if top_score and preset.solved and space.size <= _SMALL_SPACE and evals >= preset.evals / 2:
        evals = max(evals, space.size)
    if not is_word(settings.neighborhood, "auto") or not job.has_curve:
        # Enough for some steps, however large a neighbourhood the user asks for.
        step = space.n_bits if isinstance(neighborhood, str) else neighborhood
        evals = max(evals, 10 * min(step, space.n_bits), preset.evals)
    return int(evals)


def front_subsets(job: Job, plan: WalkPlan, orders: dict[int, list[Indices]]) -> list[Mask]:
    """Return the subsets that fill the front: ``orders`` has the best orders at the curve's sizes.

    A model that is refitted gets them only with prices, where the front is the point.
    """
    space, evals, known = job.space, plan.auto_evals, np.array(sorted(orders))
    if not (orders and (job.preset.solved or space.prices)):
        return []
    every = range(space.min_weight, min(space.max_weight, space.min_weight + evals // 6) + 1)
    sizes = {*every} if job.preset.solved else {*ladder(known[-1], space.min_weight)}
    sizes |= {*known.tolist()} if job.preset.cheap else set()
    subsets = {}
    for size in sorted(sizes):
        for order in orders[known[np.abs(np.log1p(known) - np.log1p(size)).argmin()]]:
            mask = mask_of(order[:size], space.n_bits)
            subsets[mask.tobytes()] = mask
    return list(subsets.values())


def open_gate(job: Job, plan: WalkPlan, objective: Objective, budget: Budget, n_front: int) -> Gate:
    """Return a gate; ``budget`` holds the limits other than ``max_evals``."""
    max_evals = job.settings.max_evals
    if max_evals == "auto":
        max_evals = 1 + n_front + plan.auto_evals if uses_default_budget(job, budget) else None
    return Gate(objective, job.space, replace(budget, max_evals=max_evals), plan.penalty)


def walk(
    job: Job,
    plan: WalkPlan,
    gate: Gate,
    start: Mask | None,
    order: Indices,
    front: Iterable[Mask] = (),
) -> str:
    """Score ``start`` and ``front``, walk on, and return why the search ended."""
    # The order has seen the test rows, so the front's scores flatter: more so the larger the size.
    try:
        if start is not None:
            gate.values(start, ITSELF, "start")
        for mask in front:
            gate.values(mask, ITSELF, "start", contend=job.maximises_score)
        if job.has_curve and job.preset.grows and job.settings.tolerance is None:
            _grow(gate, plan, order)
    except Stop as stop:
        return str(stop)
    if start is not None and plan.space.size <= 1:
        return "exhausted"
    common = gate, plan.steps, 0.5 if start is None else start
    rest = job.costs, np.random.default_rng(job.seed)
    if plan.guidance is None:
        return Walk(*common, UniformProposals(plan.space), *rest).run()
    ranked = RankedProposals(plan.space, order.argsort(), job.costs)
    guided = GuidedWalk(*common, ranked, *rest, guidance=plan.guidance)
    # Under the default budget, ``settle`` also limits the steps that reach no new subset.
    if plan.guidance.settle or not plan.steps.restart_prob or plan.space.size > _SMALL_SPACE:
        return guided.run(plan.guidance.settle)
    # Its restarts would find the last subsets of a small space, but only after a long time.
    if (reason := guided.run(_IDLE_STEPS)) != "stalled":
        return reason
    try:
        for mask in plan.space.subsets():
            gate.values(mask, ITSELF, "restart")
    except Stop as stop:
        return str(stop)
    return "exhausted"


def _is_demanding(job: Job) -> bool:
    """Tell whether a subset must be clearly better than the start to replace it."""
    return job.has_curve and not job.maximises_score and job.space.prices is None


def _grow(gate: Gate, plan: WalkPlan, order: Indices) -> None:
    """Run forward selection among the top of a ranking, on a third of the default budget.

    That passes over the near copies which a forest's ranking keeps.
    """
    space, count = plan.space, plan.steps.neighborhood
    count = min(count, space.n_bits) if isinstance(count, int) else space.n_bits
    mask = mask_of(space.fill(order)[: max(space.min_weight - 1, 0)], space.n_bits)
    for _ in range(min(plan.auto_evals // 3 // count, space.max_weight - int(mask.sum()))):
        flips = space.affordable(mask, order[~mask[order]])[:count]
        values = gate.values(mask, flips, "start")
        if not np.isfinite(values).any():
            return
        span = np.ptp(values[np.isfinite(values)])
        mask = flipped(mask, flips[np.argmax(values >= values.max() - TIE * span)])
