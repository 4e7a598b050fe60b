"""SLS4CFF: Algorithm 1 of Mengshoel, Flogard, Yu and Riege (GECCO 2022)."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from .._types import Floats, Indices, Mask
from ._budget import Stop
from ._gate import Gate
from ._objective import ITSELF, flipped
from ._space import random_subset

#: The filter F. A number is the chance that a start or a restart sets each bit. With subsets, the
#: walk starts from the best of them and restarts a few flips from the best subset so far.
Init = float | Iterable[Mask]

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
        self, gate: Gate, steps: StepSettings, init: Init, costs: Floats, rng: np.random.Generator
    ) -> None:
        self.gate = gate
        self.space = gate.space
        self.steps = steps
        self.init = init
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

    def run(self, on_start: Callable[[], None] = lambda: None) -> str:
        """Walk, and return why the search ended. ``on_start`` is called before the first step."""
        steps, rng = self.steps, self.rng
        if self._only_greedy:
            # Without noise or restarts only ties and the sampling of neighbours lead anywhere new.
            if isinstance(steps.neighborhood, str):
                self.gate.max_idle = 1000
            elif steps.greedy == "strict":
                self.gate.max_idle = 1000 + 20 * self.space.n_bits // steps.neighborhood
        try:
            self.start()
            on_start()
            while True:
                self.gate.next_step()
                if rng.random() < steps.restart_prob:
                    self.restart()
                elif rng.random() < steps.noise_prob:
                    self.noise()
                else:
                    self.greedy()
        except Stop as stop:
            return str(stop)

    def start(self) -> None:
        """Score the starts, and go to the best."""
        if isinstance(self.init, float):
            self._jump_at_random(self.space.draw_weight(self.init, self.rng), "start")
        else:
            for mask in self.init:
                self.jump(mask, "start")
        # Some estimators fail on small subsets and some on large ones, so try sizes of any order.
        low, high = np.log1p([self.space.min_weight, self.space.max_weight + 1])
        while np.isnan(self.gate.history.rows["score"]).all():
            if len(self.gate.history) >= _FAILED_STARTS:
                raise Stop("failed")
            weight = int(np.expm1(self.rng.uniform(low, high)))
            self._jump_at_random(max(weight, self.space.min_weight), "start")
        if self.gate.best_row >= 0:
            self.mask, self.value = self.gate.best, self.gate.best_value

    def restart(self) -> None:
        """Begin again from the filter."""
        if isinstance(self.init, float):
            weight = self.space.draw_weight(self.init, self.rng)
            self.nominal_cost += self.costs[weight]
            self._jump_at_random(weight, "restart")
            return
        mask = self.gate.best if self.gate.best_row >= 0 else self.mask
        for _ in range(1 + self.rng.geometric(1 / 3)):
            base, flips = self.sample(mask, 1)
            mask = flipped(base, flips[0])
        # The longer the walk has met only known subsets, the further out it must look.
        for _ in range(min(self.gate.idle // 16, self.space.n_bits, 64)):
            base, flips = self.space.neighbours(mask, self.rng)
            mask = flipped(base, flips[self.rng.integers(len(flips))])
        self.nominal_cost += self.costs[np.count_nonzero(mask)]
        self.jump(mask, "restart")

    def noise(self) -> None:
        """Move to a random neighbour."""
        base, flips = self.sample(self.mask, 1)
        self.value = self.look(base, flips, "noise")[0]
        self.mask = flipped(base, flips[0])

    def greedy(self) -> None:
        """Move to the best of the neighbours that it looks at, if the Greedy flag allows."""
        neighborhood = self.steps.neighborhood
        if neighborhood == "full":
            base, flips = self.space.neighbours(self.mask, self.rng)
        else:
            count = self.space.n_bits if isinstance(neighborhood, str) else neighborhood
            base, flips = self.sample(self.mask, count)
        if neighborhood == "first":
            values = self._look_until_better(base, flips)
        else:
            values = self.look(base, flips, "greedy")
        top = values.max()
        # Among neighbours without a score, only a walk that has none itself has nothing to lose.
        soft = self.steps.greedy == "soft" and (top > -np.inf or self.value == -np.inf)
        if top > self.value or soft:
            tied = (values == top).nonzero()[0]
            choice = tied[0] if len(tied) == 1 else tied[self.rng.integers(len(tied))]
            self.mask, self.value = flipped(base, flips[choice]), top
        elif self.steps.greedy == "restart":
            self.restart()
        elif self._only_greedy and isinstance(neighborhood, str) and base is self.mask:
            raise Stop("exhausted")

    def sample(self, mask: Mask, count: int) -> tuple[Mask, Indices]:
        """Draw up to ``count`` neighbours of ``mask``, as a base and its flips."""
        base, flips = self.space.neighbours(mask, self.rng)
        if count == 1:
            return base, flips[self.rng.integers(len(flips))][None]
        return base, self.rng.choice(flips, min(count, len(flips)), replace=False)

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
        self.jump(random_subset(self.space.n_bits, weight, seed), move, seed)

    def _look_until_better(self, base: Mask, flips: Indices) -> Floats:
        values = []
        for flip in flips[:, None]:
            values.append(self.look(base, flip, "greedy")[0])
            if values[-1] > self.value:
                break
        return np.array(values)
