"""From some rows to a subset for each size or price: rank, then walk on a cheap evaluator."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any, NamedTuple

import joblib
import numpy as np
from joblib.parallel import get_active_backend

from .._checks import is_word
from .._types import Floats, Indices, Mask
from ..search import (
    ITSELF,
    MOVES,
    Batch,
    Batches,
    Budget,
    Gate,
    Objective,
    PromisingProposals,
    Proposals,
    Space,
    StepSettings,
    Stop,
    UniformProposals,
    Walk,
    fill,
    flipped,
    lead,
    mask_of,
)
from ._job import Job, Services
from ._obey import obeying, rank_by_rules, reach
from ._rows import common_rows, on_rows
from .stand_in import Ranking, Source, StandIn

#: A walk ends after this many steps that meet only known subsets.
_IDLE_STEPS = 100
_INNER_FOLDS = 4
#: Up to this size a swap changes a subset enough for held-out rows to tell.
SMALL = 12
#: A walk adds features from this many at the top of each ranking, or from twice its size.
_POOL = 2 * SMALL


class Limit(NamedTuple):
    """What a proposal may have, and how many subsets its walk may score."""

    size: int
    price: float = np.inf
    evals: int = 0


class Proposal(NamedTuple):
    """A subset, and the kind of step that reached it."""

    mask: Mask
    move: str = "start"


class Proposer:
    """Proposes for each fold without its test rows, and in the same way for all rows.

    With ``once``, the proposal for all rows serves every fold. Close ``stack`` when done.
    """

    def __init__(
        self,
        job: Job,
        steps: StepSettings,
        services: Services,
        stack: ExitStack,
        *,
        once: bool = False,
        max_cells: float = np.inf,
    ) -> None:
        self._job, self._steps, self._services, self._stack = job, steps, services, stack
        problem, n_rows = job.problem, job.problem.X.shape[0]
        self._source = source = Source(job, max_cells)
        alike = list[Indices](), np.zeros(len(problem.folds), np.intp)
        sets, chosen = alike if once else common_rows(problem.folds, n_rows)
        #: The samples by fold, and last that of all rows.
        self._chosen = [*chosen.tolist(), len(sets)]
        self._samples = [source.sample(rows) for rows in (*sets, np.arange(n_rows))]
        #: By sample: the allowed subsets, with rules that look at that sample alone.
        self._spaces = [
            replace(job.space, rules=job.rulebook.on(s.rows, s.weights)) for s in self._samples
        ]
        self._stand_in = cache(lambda number: source.stand_in(self._samples[number]))
        self._objective = cache(self._open)
        self._backward = cache(lambda n, pool: self._stand_in(n).backward(np.array(pool)))
        self._found: dict[tuple[int, Limit], Proposal] = {}
        self._rankings = self._rank()
        #: When the walks must end, in seconds from each one's start.
        self.seconds: float | None = None

    def ranking(self, fold: int = -1) -> Ranking:
        """Return a fold's ranking by gain, or that of all rows."""
        return self._rankings[self._chosen[fold]][0]

    def largest(self) -> int:
        """Return the most features that a ranking on all rows can have within the limits."""
        space = self._spaces[-1]
        if space.rules:
            space = reach(self.ranking(), space)
        return max(space.min_weight, *(len(space.fill(one.order)) for one in self._rankings[-1]))

    def known(self, limit: Limit) -> Proposal:
        """Return the proposal for all rows if it has been made, or else where its walk starts."""
        number = self._chosen[-1]
        found = self._found.get((number, limit))
        return found or Proposal(self._repaired(number, limit, self._starts(number, limit)[0]))

    def others(self) -> list[Mask]:
        """Return subsets of many sizes that obey the rules, which only the fit can test."""
        space = self._job.space
        if not space.rules:
            return []
        largest = self.largest()
        if any(rule.costly for rule in space.rules):
            largest = min(largest, SMALL)
        return [self.known(Limit(size)).mask for size in range(space.min_weight, largest + 1)]

    def __call__(self, limit: Limit, folds: Sequence[int] = (-1,)) -> list[Proposal]:
        """Return the proposals of some folds, or that for all rows."""
        numbers = [self._chosen[fold] for fold in folds]
        self._propose(limit, [n for n in dict.fromkeys(numbers) if (n, limit) not in self._found])
        return [self._found[number, limit] for number in numbers]

    def _rank(self) -> list[list[Ranking]]:
        """Return each sample's ranking by gain and, with prices, by gain for the price."""
        job, numbers = self._job, range(len(self._samples))
        prices = [None, job.space.prices][: 1 + bool(job.space.prices)]
        if callable(job.settings.init) or job.problem.y is None:
            return [
                [obeying(self._source.rank_singly(sample, one), space) for one in prices]
                for sample, space in zip(self._samples, self._spaces, strict=True)
            ]
        found = self._each(
            "ranking",
            numbers,
            prices,
            lambda n: partial(_rank, self._stand_in(n), prices, self._spaces[n]),
        )
        return [[Ranking(np.array(order, np.intp), count) for order, count in one] for one in found]

    def _propose(self, limit: Limit, numbers: list[int]) -> None:
        job = self._job
        if not limit.evals or job.problem.y is None:
            found: Any = [(np.flatnonzero(self._starts(n, limit)[0]), "start") for n in numbers]
        elif job.preset.walks_itself:
            # The model's own evaluators keep a journal, and have their own threads.
            found = [self._task(number, limit)() for number in numbers]
        else:
            given = limit, job.space.prices, job.space.max_price, self._steps
            found = self._each("walk", numbers, given, partial(self._task, limit=limit))
        for number, (bits, move) in zip(numbers, found, strict=True):
            mask = mask_of(np.array(bits, dtype=np.intp), job.space.n_bits)
            self._found[number, limit] = Proposal(self._repaired(number, limit, mask), move)

    def _each(
        self,
        kind: str,
        numbers: Sequence[int],
        given: Any,
        task: Callable[[int], Callable[[], Any]],
    ) -> list[Any]:
        """Run a task for each sample, side by side, unless the journal has its result."""
        journal, n_jobs = self._services.journal, self._services.n_jobs
        names = {n: journal.name(kind, self._samples[n].rows, given) for n in numbers}
        found = {number: journal.recall(name) for number, name in names.items()}
        new = [number for number in numbers if found[number] is None]
        # The kernels free the GIL. A backend that the user has chosen, such as Dask, comes first,
        # if it hands over each result for the journal as it arrives. Rules hold the whole table,
        # which is not worth sending.
        chosen = get_active_backend(prefer="threads")[0]
        stays = self._job.space.rules or not getattr(chosen, "supports_return_generator", False)
        where = {"require": "sharedmem"} if stays else {"prefer": "threads"}
        run = joblib.Parallel(n_jobs if len(new) > 1 else 1, return_as="generator", **where)
        for number, value in zip(new, run(joblib.delayed(task(n))() for n in new), strict=True):
            found[number] = value
            if not isinstance(value, _CutShort):  # A run with more time must walk on.
                found[number] = journal.remember(names[number], lambda value=value: value)
        return list(found.values())

    def _repaired(self, number: int, limit: Limit, mask: Mask) -> Mask:
        """Return a proposal for all rows as the exact rules allow it, and a fold's as it is."""
        space = self._job.space
        if not space.rules or number != self._chosen[-1]:
            return mask
        for candidate in np.ones_like(mask), mask:
            # The point for all features must stand for them, whatever the quick rules say.
            if _within(space, limit).allows(candidate):
                return candidate
        order = self._rankings[number][0].order
        order = lead(order, order[mask[order]])[: limit.size + _POOL]
        bits = _within(space, limit).fill(order)
        if not bits.size and space.allows(mask):
            return mask
        assert space.example is not None
        return mask_of(bits if bits.size else space.example, space.n_bits)

    def _starts(self, number: int, limit: Limit) -> list[Mask]:
        """Return the top of each ranking; without a limit on the price, only of that by gain."""
        space = _within(self._spaces[number], limit)
        rankings = self._rankings[number][: 1 + (space.max_price < np.inf)]
        starts = [space.fill(one.order) for one in reversed(rankings)]
        if space.rules and not all(map(len, starts)):
            # No subset within this limit obeys the rules, so the point repeats a larger one.
            wider = self._spaces[number]
            nearest = fill(wider, rankings[0].order, wider.min_weight)
            starts = [bits for bits in (nearest, self._job.space.example) if bits is not None][:1]
        return [mask_of(bits, space.n_bits) for bits in starts]

    def _pool(self, number: int, size: int) -> Indices:
        """Return the bits at the top of any ranking, best first."""
        rankings = self._rankings[number]
        places = np.min([one.order.argsort() for one in rankings], axis=0)
        count = max((one.supported or [len(places)])[-1] for one in rankings)
        most = max(_POOL * len(rankings), 2 * size)
        # The stand-in cannot tell which of the others might suit the model itself.
        count = 2 * most if self._job.preset.solved else min(count, most)
        if self._job.space.rules:  # What the rules have put last may be good in place of another.
            count = 2 * most
        return places.argsort(kind="stable")[: max(count, size)]

    def _task(self, number: int, limit: Limit) -> Callable[[], Any]:
        job, starts = self._job, self._starts(number, limit)
        space = _within(self._spaces[number], limit)
        pool = self._pool(number, limit.size)
        guided = is_word(job.settings.neighborhood, "auto")
        if not guided:
            pool = np.arange(space.n_bits)
        if len(pool) == space.min_weight:  # There is nothing to swap.
            return partial(tuple, (np.flatnonzero(starts[0]).tolist(), "start"))
        grown = None
        if job.preset.walks_itself and max(job.space.min_weight, 1) < limit.size <= SMALL:
            # Forward selection by the model passes over the near copies that a ranking keeps.
            if (number, smaller := limit._replace(size=limit.size - 1)) not in self._found:
                self._propose(smaller, [number])
            grown = self._found[number, smaller].mask
        if guided and not callable(job.settings.init):
            starts.append(mask_of(space.fill(self._backward(number, tuple(pool))), space.n_bits))
        bits = np.union1d(pool, np.flatnonzero(np.any(starts, axis=0)))
        objective, promise = self._objective(number, tuple(bits.tolist()))
        proposals: Proposals = UniformProposals(space)
        if guided:
            proposals = PromisingProposals(space, mask_of(pool, space.n_bits), promise)
        walk = _Walk(objective, proposals, self._steps, job.costs, job.seed)
        return partial(walk.run, starts, grown, pool, limit.evals, self.seconds)

    def _open(self, number: int, bits: tuple[int, ...]) -> tuple[Objective, Any]:
        """Return the cheap evaluator for subsets of these bits: the model's own, or a stand-in."""
        job, sample = self._job, self._samples[number]
        if not job.preset.walks_itself:
            scorer = self._stand_in(number).scorer(np.array(bits))
            return partial(_one_by_one, scorer), scorer.promise
        inner = on_rows(job.problem, sample.rows, sample.folds(_INNER_FOLDS))
        features = job.features.only(mask_of(np.array(bits), job.space.n_bits))
        tag = self._services.journal.name("inside", sample.rows, bits)
        return self._stack.enter_context(self._services.open(tag, inner, features)), None


class _CutShort(tuple[list[int], str]):
    """The result of a walk that the clock has stopped."""


@dataclass(frozen=True)
class _Walk:
    """A walk on a cheap evaluator. It can be sent to another process."""

    objective: Objective
    proposals: Proposals
    steps: StepSettings
    costs: Floats
    seed: int

    def run(
        self,
        starts: list[Mask],
        grown: Mask | None,
        pool: Indices,
        evals: int,
        seconds: float | None,
    ) -> tuple[list[int], str]:
        """Return the best subset's bits and its step. ``grown`` plus one bit is a start too."""
        space = self.proposals.space
        gate = Gate(self.objective, space, Budget(len(starts) + evals, seconds))
        reason = ""
        try:
            for start in starts:
                gate.values(start, ITSELF, "start")
            if grown is not None:
                gate.values(
                    grown, space.affordable(grown, pool[~grown[pool]])[: evals // 2], "greedy"
                )
            if gate.best_row >= 0:
                rng = np.random.default_rng(self.seed)
                walk = Walk(gate, self.steps, gate.best, self.proposals, self.costs, rng)
                reason = walk.run(_IDLE_STEPS)
        except Stop as stop:
            reason = str(stop)
        best, move = starts[0], "start"
        if gate.best_row >= 0:
            best, move = gate.best, MOVES[gate.history.rows["move"][gate.best_row]]
        result = np.flatnonzero(best).tolist(), move
        return _CutShort(result) if reason == "max_time" else result


def _within(space: Space, limit: Limit) -> Space:
    """Return the subsets of a limit's size, or up to it if a price or a rule may forbid those."""
    price = min(limit.price, space.max_price)
    least = space.min_weight if price < np.inf or space.rules else limit.size
    return replace(space, min_weight=least, max_weight=limit.size, max_price=price)


def _rank(stand_in: StandIn, prices: list[Any], space: Space) -> list[tuple[list[int], list[int]]]:
    rankings = (rank_by_rules(stand_in, one, space) for one in prices)
    return [(order.tolist(), counts) for order, counts in rankings]


def _one_by_one(
    score: Callable[[Mask], float], base: Mask, flips: Indices, _: Floats | None = None
) -> Batches:
    scores = [[score(flipped(base, flip))] for flip in flips]
    yield Batch(np.array(scores), np.zeros(len(flips)), {})
