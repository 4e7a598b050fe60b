"""Turn the selector's search parameters into a walk and a choice among its subsets."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.feature_selection import f_classif, f_regression

from .._units import ColumnFinder, Units
from ..cost._models import Cost, cost_table
from ..evaluation._problem import Problem
from ..evaluation._table import as_numeric, column_names
from ..markov import recommend
from ..search._budget import Budget
from ..search._gate import Gate
from ..search._objective import Indices, Objective
from ..search._parameters import is_word
from ..search._space import Space
from ..search._walk import Init, Steps, Walk

#: Gives an evaluator over bits for the problem with other folds, under a name for the journal.
OpenObjective = Callable[[str, Problem], Objective]


@dataclass(frozen=True)
class Settings:
    """The selector's parameters of these names, each of which may be ``"auto"``."""

    size_penalty: Any
    noise_prob: Any
    restart_prob: Any
    greedy: Any
    init: Any
    neighborhood: Any
    max_evals: Any


class Plan:
    """One fit's search. It depends on the seed and the scores alone, never on the clock."""

    def __init__(
        self, problem: Problem, units: Units, settings: Settings, cost: Cost, seed: int
    ) -> None:
        self.problem, self.units, self.settings, self.seed = problem, units, settings, seed
        self.space = Space(units.n_bits, units.min_weight, units.max_weight)
        self.costs = cost_table(cost, units.n_bits)
        self.init = self._init()
        neighborhood = settings.neighborhood
        if is_word(neighborhood, "auto"):
            neighborhood = 16
        steps = {name: getattr(settings, name) for name in ("noise_prob", "restart_prob", "greedy")}
        if "auto" in steps.values():
            init = "uniform" if isinstance(self.init, float) else "auto"
            advice = recommend(cost, max(units.n_bits, 1), neighborhood=neighborhood, init=init)
            steps = {k: getattr(advice, k) if v == "auto" else v for k, v in steps.items()}
        self.steps = Steps(neighborhood=neighborhood, **steps)

    def gate(self, objective: Objective, budget: Budget) -> Gate:
        """Return a gate for ``objective``; ``budget`` holds the limits other than ``max_evals``."""
        max_evals, penalty = self.settings.max_evals, self.settings.size_penalty
        if max_evals == "auto":
            max_evals = 500 if budget.max_time is None and budget.patience is None else None
        budget = replace(budget, max_evals=max_evals)
        return Gate(objective, self.space, budget, 0.0 if penalty == "auto" else penalty)

    def search(self, gate: Gate, on_start: Callable[[], None]) -> str:
        """Walk, and return why the search ended. ``on_start`` is called before the first step."""
        rng = np.random.default_rng(self.seed)
        return Walk(gate, self.steps, self.init, self.costs, rng).run(on_start)

    def finalists(self, gate: Gate, open_objective: OpenObjective) -> Indices:
        """Return the rows from which the real estimator picks the result, best first."""
        return gate.ranked()

    def _init(self) -> Init:
        init, X = self.settings.init, self.problem.X
        if is_word(init, "uniform"):
            return 0.5
        if is_word(init, "auto"):
            init = f_classif if is_classifier(self.problem.estimator) else f_regression
        if not callable(init):
            mask = np.zeros(X.shape[1], dtype=bool)
            mask[ColumnFinder(X.shape[1], column_names(X)).positions("init", init)] = True
            return [self.units.bits(mask)]
        scores = init(as_numeric(X), self.problem.y)
        scores = self.units.reduce(scores[0] if isinstance(scores, tuple) else scores)
        ranks = np.argsort(-scores, kind="stable").argsort()
        sizes = np.geomspace(max(self.space.min_weight, 1), max(self.space.max_weight, 1), 20)
        return [ranks < size for size in np.unique(sizes.round())]
