"""SLS4CFF: Algorithm 1 of Mengshoel, Flogard, Yu and Riege (GECCO 2022)."""

from dataclasses import dataclass, replace

import numpy as np

from .._types import Floats, Indices, Mask
from ._budget import Stop
from ._gate import Gate
from ._objective import ITSELF, flipped
from ._proposals import Proposals
from ._space import mask_of, random_subset

#: The filter F. A number is the chance that a start or a restart sets each bit. With a subset,
#: the walk starts there and restarts a few flips from the best subset so far.
Init = float | Mask

# Subsets that may fail in a row, with none succeeding before them, until the search gives up.
_FAILED_STARTS = 25


@dataclass(frozen=True)
class StepSettings:
    """How a walk moves."""

    noise_prob: float
    restart_prob: float
    greedy: str
    neighborhood: int | str


class Walk:
    """Chooses Greedy, Noise and Restart steps at random until the gate stops it."""

    def __init__(
        self,
        gate: Gate,
        steps: StepSettings,
        init: Init,
        proposals: Proposals,
        costs: Floats,
        rng: np.random.Generator,
    ) -> None:
        self.gate = gate
        self.space = proposals.space
        self.steps = steps
        self.init = init
        self.proposals = proposals
        #: The cost of an evaluation, by weight.
        self.costs = costs
        self.rng = rng
        #: What Eq. 5 charges: the start is free, and nothing is cached.
        self.nominal_cost = 0.0
        self.mask = np.zeros(self.space.n_bits, dtype=bool)
        self.value = -np.inf
        self._only_greedy = not (
            steps.noise_prob or steps.restart_prob or steps.greedy == "restart"
        )

    def run(self, max_idle: int | None = None) -> str:
        """Walk, and return why it ended. ``max_idle`` limits the steps that reach nothing new."""
        steps, rng = self.steps, self.rng
        if self._only_greedy:
            # Without noise or restarts only ties and the sampling of neighbours lead anywhere new.
            if isinstance(steps.neighborhood, str):
                max_idle = 1000
            elif steps.greedy == "strict":
                max_idle = 1000 + 20 * self.space.n_bits // steps.neighborhood
        try:
            self.start()
            while True:
                self.gate.next_step(max_idle)
                if rng.random() < steps.restart_prob:
                    self.restart()
                elif rng.random() < steps.noise_prob:
                    self.noise()
                else:
                    self.greedy()
        except Stop as stop:
            return str(stop)

    def start(self) -> None:
        """Score the start, and go to the best subset that the gate has seen."""
        if isinstance(self.init, float):
            self._jump_at_random(self.space.draw_weight(self.init, self.rng), "start")
        else:
            self.jump(self.init, "start")
        # Some estimators fail on small subsets and some on large ones, so draw log-uniform sizes.
        low, high = np.log1p([self.space.min_weight, self.space.max_weight + 1])
        tries = 0
        while np.isnan(self.gate.history.rows["score"]).all():
            # The rules may leave so few subsets that the history stops growing.
            if len(self.gate.history) >= _FAILED_STARTS or (tries := tries + 1) > _FAILED_STARTS**2:
                raise Stop("failed")
            weight = int(np.expm1(self.rng.uniform(low, high)))
            self._jump_at_random(max(weight, self.space.min_weight), "start")
        if self.gate.best_row >= 0:
            self.mask, self.value = self.gate.best, self.gate.best_value

    def restart(self) -> None:
        """Begin again as ``init`` says: at random, or near the best subset."""
        if isinstance(self.init, float):
            weight = self.space.draw_weight(self.init, self.rng)
            self.nominal_cost += self.costs[weight]
            self._jump_at_random(weight, "restart")
            return
        mask = self.gate.best if self.gate.best_row >= 0 else self.mask
        for _ in range(1 + self.rng.geometric(1 / 3)):
            base, flips = self.proposals(mask, 1, self.rng)
            mask = flipped(base, flips[0])
        # The longer the walk has met only known subsets, the further out it must look.
        for _ in range(min(self.gate.idle // 16, self.space.n_bits, 64)):
            base, flips = self.space.neighbours(mask, self.rng)
            mask = flipped(base, flips[self.rng.integers(len(flips))])
        self.nominal_cost += self.costs[np.count_nonzero(mask)]
        self.jump(mask, "restart")

    def noise(self) -> None:
        """Move to a random neighbour."""
        base, flips = self.proposals(self.mask, 1, self.rng)
        self.value = self.look(base, flips, "noise")[0]
        self.mask = flipped(base, flips[0])

    def greedy(self) -> None:
        """Move to the best of the neighbours that it looks at, if the Greedy flag allows."""
        neighborhood = self.steps.neighborhood
        if neighborhood == "full":
            base, flips = self.space.neighbours(self.mask, self.rng)
        else:
            count = self.space.n_bits if isinstance(neighborhood, str) else neighborhood
            base, flips = self.proposals(self.mask, count, self.rng)
        if neighborhood == "first":
            values = self._look_until_better(base, flips)
        else:
            values = self.look(base, flips, "greedy")
        top = values.max()
        # Soft Greedy moves to a neighbour without a score only if the current subset has none.
        soft = self.steps.greedy == "soft" and (top > -np.inf or self.value == -np.inf)
        if top > self.value or soft:
            tied = (values == top).nonzero()[0]
            choice = tied[0] if len(tied) == 1 else tied[self.rng.integers(len(tied))]
            self.mask, self.value = flipped(base, flips[choice]), top
        elif self.steps.greedy == "restart":
            self.restart()
        elif self._only_greedy and isinstance(neighborhood, str) and base is self.mask:
            raise Stop("exhausted")

    def look(self, base: Mask, flips: Indices, move: str) -> Floats:
        """Pay for some neighbours and return their values."""
        weight, down = np.count_nonzero(base), np.count_nonzero(base[flips])
        if down:
            self.nominal_cost += down * self.costs[weight - 1]
        if down < len(flips):
            self.nominal_cost += (len(flips) - down) * self.costs[weight + 1]
        return self.gate.values(base, flips, move)

    def jump(self, mask: Mask, move: str, seed: int | None = None) -> None:
        """Score ``mask`` and go there."""
        self.mask, self.value = mask, self.gate.values(mask, ITSELF, move, seed=seed)[0]

    def _jump_at_random(self, weight: int, move: str) -> None:
        seed = int(self.rng.integers(2**63))
        mask = random_subset(self.space.n_bits, weight, seed)
        if self.space.allows(mask):
            self.jump(mask, move, seed)
        else:
            order = self.rng.permutation(self.space.n_bits)
            bits = replace(self.space, max_weight=weight).fill(order)
            self.jump(mask_of(bits if bits.size else self.space.fill(order), len(mask)), move)

    def _look_until_better(self, base: Mask, flips: Indices) -> Floats:
        values = []
        for flip in flips[:, None]:
            values.append(self.look(base, flip, "greedy")[0])
            if values[-1] > self.value:
                break
        return np.array(values)
