"""Turn the selector's search parameters into a walk and a choice among its subsets."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from pandas.api.types import is_list_like

from .._checks import is_word
from .._cost_models import Cost, cost_table
from .._data import ColumnFinder, FeatureMap, as_numeric, column_names, take_columns
from .._types import Fold, Indices, Mask
from ..evaluation import Problem, fresh_folds
from ..markov import recommend
from ..search import Budget, Gate, GuidedWalk, Init, Objective, Space, StepSettings, Walk
from ._effort import COSTLY, effort_for
from ._finalists import compare, nominate
from ._noise import Noise
from ._ranking import rank_columns
from ._starts import grow_small_subsets, ladder

#: With the default budget, this many steps among known subsets show that the search is over.
_AUTO_IDLE = 150
#: Above this many rows it matters less which fold a row falls in, and one fresh set will do.
_MANY_ROWS = 2000
#: A search without a limit on evaluations may well cover a space of this size.
_SMALL_SPACE = 4096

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
        self, problem: Problem, units: FeatureMap, settings: Settings, cost: Cost, seed: int
    ) -> None:
        self.problem, self.units, self.settings, self.seed = problem, units, settings, seed
        self.space = Space(units.n_bits, units.min_weight, units.max_weight)
        self._costs = cost_table(cost, units.n_bits)
        self._effort = effort_for(problem)
        self._guided = is_word(settings.neighborhood, "auto")
        self._uniform = is_word(settings.init, "uniform")
        self._ranked = is_word(settings.init, "auto") or callable(settings.init)
        self._given = None if self._ranked or self._uniform else self._given_start()
        self._few: int | None = None
        self._ranks = self._rank() if self._ranked or self._guided else np.arange(units.n_bits)
        self.steps = self._steps(cost)
        self._settle: int | None = None
        self._starts: tuple[int, Noise] | None = None
        self._reason = ""

    def gate(self, objective: Objective, budget: Budget, *, accelerated: bool) -> Gate:
        """Return a gate for ``objective``; ``budget`` holds the limits other than ``max_evals``."""
        max_evals, penalty = self.settings.max_evals, self.settings.size_penalty
        if max_evals == "auto":
            max_evals = None
            if budget.max_time is None and budget.patience is None:
                max_evals = self._auto_evals(accelerated)
                self._settle = max_evals // 2 if budget.target_score is None else None
        budget = replace(budget, max_evals=max_evals)
        gate = Gate(objective, self.space, budget, 0.0 if penalty == "auto" else penalty)
        # A raced subset never gets a score, which would spoil a search that can see them all.
        if self._guided and self._effort.racing and self.space.size > (max_evals or _SMALL_SPACE):
            gate.folds = []
        if self._guided and self._settle:
            gate.max_idle = _AUTO_IDLE
        return gate

    def search(self, gate: Gate, on_start: Callable[[], None]) -> str:
        """Walk, and return why the search ended. ``on_start`` is called before the first step."""
        init: Init = 0.5 if self._given is None else [self._given]
        if self._ranked:
            init = ladder(gate, self._ranks, self._effort, self._few)
        kind = GuidedWalk if self._guided else Walk
        walk = kind(gate, self.steps, init, self._costs, np.random.default_rng(self.seed))

        def started() -> None:
            on_start()
            noise = self._noise(gate)
            self._starts = len(gate.history), noise
            if self.settings.size_penalty == "auto" and noise.error:
                row = noise.ranked_starts(gate.history, len(gate.history))[0]
                size = int(gate.history.rows["weight"][row])
                ranks = self._ranks if self._ranked else np.zeros_like(self._ranks)
                gate.set_penalty(noise.penalty(size), noise.surcharges(size, ranks))
                walk.jump(gate.history.subset(row), "start")
            if isinstance(walk, GuidedWalk):
                walk.ranks, walk.error, walk.settle = self._ranks, noise.error, self._settle
                if self._ranked:
                    grow_small_subsets(gate, self._ranks, self._effort)

        self._reason = walk.run(started)
        return self._reason

    def finalists(self, gate: Gate, open_objective: OpenObjective) -> Indices:
        """Return the rows from which the real estimator picks the result, best first."""
        at_once = self._reason in ("max_time", "target_score", "callback")
        if at_once or self.settings.size_penalty != "auto":
            return gate.ranked()
        n_starts, noise = self._starts or (len(gate.history), self._noise(gate))
        rows = nominate(gate, n_starts, noise, self._effort)
        folds = self._fresh_folds() if len(rows) > 1 else None
        if folds is None:
            return gate.ranked()
        objective = open_objective("fresh", replace(self.problem, folds=folds))
        return compare(gate, rows, n_starts, noise, objective)

    def _fresh_folds(self) -> list[Fold] | None:
        repeats = 1 if self.problem.X.shape[0] > _MANY_ROWS else 2
        return fresh_folds(self.problem, repeats, self.seed)

    def _steps(self, cost: Cost) -> StepSettings:
        settings = self.settings
        neighborhood = self._effort.neighbours if self._guided else settings.neighborhood
        steps = {name: getattr(settings, name) for name in ("noise_prob", "restart_prob", "greedy")}
        if "auto" in steps.values():
            init = "uniform" if self._uniform else "auto"
            advice = recommend(cost, self.units.n_bits, neighborhood=neighborhood, init=init)
            steps = {k: advice.params[k] if v == "auto" else v for k, v in steps.items()}
        return StepSettings(neighborhood=neighborhood, **steps)

    def _auto_evals(self, accelerated: bool) -> int:
        n_rows, neighborhood = self.problem.X.shape[0], self.steps.neighborhood
        refits = COSTLY.max_evals(n_rows)
        evals = max(self._effort.max_evals(n_rows), 2 * refits) if accelerated else refits
        # Enough for some steps, however large a neighbourhood the user asks for.
        step = self.units.n_bits if isinstance(neighborhood, str) else neighborhood
        return max(evals, 10 * min(step, self.units.n_bits))

    def _noise(self, gate: Gate) -> Noise:
        return Noise.of(gate.history, len(self.problem.folds), self.problem.X.shape[0])

    def _given_start(self) -> Mask:
        X, init, units = self.problem.X, self.settings.init, self.units
        names = column_names(X)
        if not is_list_like(init) and not (isinstance(init, str) and init in (names or ())):
            raise ValueError(
                f"init must be 'auto', 'uniform', a score function or columns of X, got {init!r}."
            )
        columns = np.zeros(X.shape[1], dtype=bool)
        columns[ColumnFinder(X.shape[1], names).positions("init", init)] = True
        bits = units.bits(columns)
        if not units.min_weight <= bits.sum() <= units.max_weight:
            raise ValueError(
                f"init={init!r} starts with {bits.sum() + units.n_fixed} features, but there "
                f"must be {units.min_weight + units.n_fixed} to {units.max_weight + units.n_fixed}."
            )
        return bits

    def _rank(self) -> Indices:
        """Return each bit's place. Excluded columns are not seen: one may give the target away."""
        X, init = self.problem.X, self.settings.init
        columns = np.flatnonzero(self.units.allowed)
        if len(columns) < X.shape[1]:
            X = take_columns(X, columns)
        scores = np.full(len(self.units.allowed), np.nan)
        if callable(init):
            scores[columns] = _user_scores(init, X, self.problem.y)
        else:
            rng = np.random.default_rng(self.seed)
            order, self._few = rank_columns(replace(self.problem, X=X), rng)
            scores[columns[order]] = -np.arange(len(order))
        return np.argsort(-self.units.reduce(scores), kind="stable").argsort()


def _user_scores(function: Callable[..., Any], X: Any, y: Any) -> Any:
    # A constant column's NaN only puts it last.
    with warnings.catch_warnings(action="ignore"):
        result = function(as_numeric(X), y)
    scores = np.asarray(result[0] if isinstance(result, tuple) else result, dtype=float)
    if scores.shape != (X.shape[1],):
        raise ValueError(
            f"init={function!r} must return a score for each of the {X.shape[1]} columns, "
            f"but returned shape {scores.shape}."
        )
    return scores
