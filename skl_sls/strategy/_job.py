"""What every step of a fit reads."""

from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from .._checks import is_word
from .._cost_models import OVERHEAD, Cost, cost_table
from .._data import FeatureMap
from .._types import Floats
from ..constraints import Rulebook
from ..cost import SearchPreset, usual_size
from ..evaluation import Evaluator, Problem
from ..search import Space


class Services(Protocol):
    """What a fit offers its steps. Nothing here changes a result."""

    @property
    def journal(self) -> Any:
        """Where results are remembered, by ``recall`` and ``remember``."""

    @property
    def n_jobs(self) -> int | None:
        """How many tasks may run at once."""

    def open(
        self, tag: str, problem: Problem, features: FeatureMap | None = None, *, real: bool = False
    ) -> AbstractContextManager[Evaluator]:
        """Give an evaluator under a name for the journal; a ``real`` one refits the estimator."""


@dataclass(frozen=True)
class Settings:
    """The selector's parameters of these names. Most may be ``"auto"``."""

    size_penalty: Any
    noise_prob: Any
    restart_prob: Any
    greedy: Any
    init: Any
    neighborhood: Any
    max_evals: Any
    tolerance: float | None

    def __post_init__(self) -> None:
        if self.tolerance is not None and not (is_word(self.init, "auto") or callable(self.init)):
            raise ValueError(
                f"tolerance={self.tolerance!r} is judged on the curve, which needs init='auto' or "
                f"a score function, but init is {self.init!r}."
            )


@dataclass(frozen=True)
class Job:
    """One fit's problem and settings. They and the scores decide each step; the clock does not."""

    problem: Problem
    features: FeatureMap
    space: Space
    settings: Settings
    preset: SearchPreset
    #: What an evaluation costs, given its number of bits.
    cost: Cost
    seed: int
    #: The user's constraints. ``space`` has them as rules on all rows.
    rulebook: Rulebook

    @property
    def has_curve(self) -> bool:
        """Whether the start comes from a curve."""
        return is_word(self.settings.init, "auto") or callable(self.settings.init)

    @property
    def maximises_score(self) -> bool:
        """Whether the user asks for the top cross-validated score, less a given penalty."""
        return self.settings.size_penalty != "auto" and self.settings.tolerance is None

    @property
    def usual_size(self) -> int:
        """The size to plan for, before any is known."""
        return max(min(usual_size(self.space.n_bits), self.space.max_weight), self.space.min_weight)

    @cached_property
    def costs(self) -> Floats:
        """The cost of an evaluation, by the number of bits."""
        return cost_table(self.cost, self.space.n_bits)

    def share(self, size: int) -> float:
        """Return the cost of a subset as a share of that of all the features."""
        whole = self.costs[-1]
        return float(self.costs[size] / whole) if 0 < whole < np.inf else 1.0

    def cells(self, size: int) -> float:
        """Return the cost of a subset for each row, counted in cells of the table."""
        return max(self.share(size) * (self.features.allowed.sum() + OVERHEAD), 1)
