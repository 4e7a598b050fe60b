"""A walk that samples its neighbours by a ranking, races them, and knows when to stop."""

import numpy as np

from .._types import Floats, Indices, Mask
from ._budget import Stop
from ._objective import ITSELF
from ._walk import Walk

#: A gain of fewer standard errors than this is no progress.
_MIN_GAIN = 0.25
#: How many standard errors a subset may hope to make up on the folds that remain.
_RACING_SLACK = 0.8


class GuidedWalk(Walk):
    """SLS4CFF with informed proposals. Set the attributes below before the first step."""

    #: Each bit's place in a ranking, from 0.
    ranks: Indices
    #: The standard error of a score.
    error = 0.0
    #: Stop after this many evaluations whose gains stay inside the noise.
    settle: int | None = None

    _last_gain = 0, -np.inf
    _joined: Mask | None = None

    def sample(self, mask: Mask, count: int) -> tuple[Mask, Indices]:
        """Draw additions mostly from the top of the ranking, and removals from its bottom."""
        base, flips = self.space.neighbours(mask, self.rng)
        if count >= len(flips):
            return base, flips
        weight, down = int(np.count_nonzero(base)), base[flips]
        place = self.ranks[flips] + (weight + 1.0)
        odds = np.where(down, np.sqrt(place), 1 / (place * np.sqrt(place)))
        # Each direction gets an equal share of the cost, however many flips it has.
        shares = np.bincount(down, odds, minlength=2)
        costs = self.costs[[min(weight + 1, len(base)), max(weight - 1, 0)]]
        if costs.min() > 0 and costs.max() < np.inf:
            shares *= costs / costs.max()
        # The first arrivals of an exponential race are a weighted sample without replacement.
        arrivals = self.rng.standard_exponential(len(flips)) * shares[down.view(np.int8)] / odds
        return base, flips[np.sort(arrivals.argpartition(count - 1)[:count])]

    def greedy(self) -> None:
        """Take a Greedy step, or make all of its improving flips at once if that is better."""
        self._check_progress()
        super().greedy()
        mask = self._joined
        if mask is not None and self.space.min_weight <= mask.sum() <= self.space.max_weight:
            value = self.gate.values(mask, ITSELF, "greedy", racing_threshold=self._floor(mask))[0]
            if value > self.value:
                self.mask, self.value = mask, value

    def look(self, base: Mask, flips: Indices, move: str) -> Floats:
        """Return the values of some neighbours. A Noise step must land, so it is not raced."""
        racing_threshold = self._floor(base) if move == "greedy" else None
        values = self.gate.values(base, flips, move, racing_threshold=racing_threshold)
        better = flips[values > self.value]
        self._joined = None
        if len(better) > 1:
            self._joined = base.copy()
            self._joined[better] ^= True
        return values

    def _check_progress(self) -> None:
        when, value = self._last_gain
        if self.gate.best_value > value + _MIN_GAIN * self.error:
            self._last_gain = len(self.gate.history), self.gate.best_value
        elif self.settle is not None and len(self.gate.history) - when >= self.settle:
            raise Stop("converged")

    def _floor(self, base: Mask) -> Floats | None:
        """Return the running sums of fold scores under which a neighbour will hardly win."""
        gate = self.gate
        if gate.folds is None or not self.error or not np.isfinite(gate.best_value):
            return None
        best = gate.folds[gate.best_row]
        done = np.arange(1, len(best) + 1)
        saved = gate.penalty * (np.count_nonzero(gate.best) - np.count_nonzero(base) + 1)
        slack = _RACING_SLACK * self.error * np.sqrt(len(best) * (len(best) - done))
        # One fold alone says too little.
        return np.where(done > 1, best.cumsum() - slack - len(best) * saved, -np.inf)
