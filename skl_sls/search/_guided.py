"""A walk that joins good flips, races its neighbours, and knows when to stop."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._types import Floats, Indices, Mask
from ._budget import Stop
from ._objective import ITSELF
from ._walk import Walk

#: A gain of fewer standard errors than this is no progress.
_MIN_GAIN = 0.25
#: How many standard errors a subset may hope to make up on the folds that remain.
_RACING_SLACK = 0.8


@dataclass(frozen=True)
class Guidance:
    """What a `GuidedWalk` knows of the noise in its scores."""

    #: The standard error of a score.
    error: float
    #: Whether a neighbour is dropped when it is far behind after its first folds.
    racing: bool
    #: Stop after this many evaluations whose gains stay inside the noise.
    settle: int | None


class GuidedWalk(Walk):
    """SLS4CFF for noisy and costly scores."""

    def __init__(self, *arguments: Any, guidance: Guidance) -> None:
        super().__init__(*arguments)
        self._guidance = guidance
        self._last_gain = 0, -np.inf
        self._joined: Mask | None = None

    def greedy(self) -> None:
        """Take a Greedy step, or make all of its improving flips at once if that is better."""
        self._check_progress()
        super().greedy()
        mask = self._joined
        if mask is not None and self.space.allows(mask):
            threshold = self._racing_threshold(mask, ITSELF)
            value = self.gate.values(mask, ITSELF, "greedy", racing_threshold=threshold)[0]
            if value > self.value:
                self.mask, self.value = mask, value

    def look(self, base: Mask, flips: Indices, move: str) -> Floats:
        """Return the values of some neighbours. A Noise step must land, so it is not raced."""
        threshold = self._racing_threshold(base, flips) if move == "greedy" else None
        values = self.gate.values(base, flips, move, racing_threshold=threshold)
        better = flips[values > self.value]
        self._joined = None
        if len(better) > 1:
            self._joined = base.copy()
            self._joined[better] ^= True
        return values

    def _check_progress(self) -> None:
        (when, value), settle = self._last_gain, self._guidance.settle
        if self.gate.best_value > value + _MIN_GAIN * self._guidance.error:
            self._last_gain = len(self.gate.history), self.gate.best_value
        elif settle is not None and len(self.gate.history) - when >= settle:
            raise Stop("converged")

    def _racing_threshold(self, base: Mask, flips: Indices) -> Floats | None:
        """Return the running sums of fold scores under which a neighbour will hardly win."""
        gate, error = self.gate, self._guidance.error
        if not (self._guidance.racing and error and np.isfinite(gate.best_value)):
            return None
        best = gate.best_folds
        done = np.arange(1, len(best) + 1)
        saved = gate.charges(gate.best_row) - gate.penalty(base, flips).min()
        slack = _RACING_SLACK * error * np.sqrt(len(best) * (len(best) - done))
        # One fold alone says too little.
        return np.where(done > 1, best.cumsum() - slack - len(best) * saved, -np.inf)
