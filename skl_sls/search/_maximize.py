"""The search for any function of a bit string."""

from collections.abc import Callable
from dataclasses import dataclass, field, fields
from functools import cached_property
from time import perf_counter
from typing import TYPE_CHECKING, Any

import numpy as np

from .._checks import check_parameters, is_number, is_word, make_seed
from .._clock import stopwatch
from .._cost_models import ConstantCost, Cost, cost_table
from .._public import public
from .._types import Floats, Indices, Mask
from ._budget import Budget, Progress
from ._gate import Gate
from ._history import History
from ._objective import Batch, Batches, Objective, flipped
from ._proposals import UniformProposals
from ._space import Space
from ._walk import Init, StepSettings, Walk

if TYPE_CHECKING:
    import pandas as pd

_AUTO_EVALS = 100_000
_BATCH_SECONDS = 0.005


@public("skl_sls.search")
@dataclass(frozen=True, eq=False)
class SearchResult:
    """What `maximize` found.

    Attributes
    ----------
    best : ndarray of bool
        The string with the highest fitness; of several, the one with the fewest ones.
    best_score : float
        Its fitness.
    n_evals : int
        Distinct strings scored.
    nominal_cost : float
        What the paper's Eq. 5 charges: the start is free, nothing is cached, and a Greedy step
        pays for every neighbour that it considers.
    stop_reason : str
        The name of the limit that ended the search; ``"exhausted"`` if nothing was left to reach;
        or ``"stalled"`` if the walk had all but stopped reaching new strings.
    history : DataFrame
        One row for each distinct string: ``step``, ``move``, ``n_features``, ``score``,
        ``seconds``, ``status`` and ``reason``.

    Examples
    --------
    >>> from skl_sls.search import maximize
    >>> result = maximize(sum, 4, random_state=0)
    >>> result.stop_reason, len(result.history)
    ('exhausted', 16)
    """

    best: Mask
    best_score: float
    n_evals: int
    nominal_cost: float
    stop_reason: str
    _record: History = field(repr=False)

    @cached_property
    def history(self) -> pd.DataFrame:
        """One row for each distinct string."""
        return self._record.to_frame()

    def get_subset(self, row: int) -> Mask:
        """Return the string in a row of `history`."""
        return self._record.subset(row)

    def __getstate__(self) -> dict[str, Any]:
        state = {field.name: getattr(self, field.name) for field in fields(self)}
        return state | {"_record": self._record.to_plain()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        record = state["_record"]
        # Version 1 pickled the History itself.
        history = record if isinstance(record, History) else History.from_plain(record)
        self.__dict__.update(state, _record=history)


def maximize(
    fitness: Callable[[Mask], float],
    n_bits: int,
    *,
    cost: Cost | None = None,
    noise_prob: float = 0.3,
    restart_prob: float = 0.03,
    greedy: str = "soft",
    init: Any = "uniform",
    neighborhood: int | str = "full",
    max_evals: int | str | None = "auto",
    max_time: float | None = None,
    patience: int | None = None,
    target_score: float | None = None,
    callback: Callable[[Progress], Any] | None = None,
    random_state: Any = None,
) -> SearchResult:
    """Maximise a function of a bit string with SLS4CFF.

    Each step is a Restart with probability ``restart_prob``; otherwise a Noise step to a random
    neighbour with probability ``noise_prob``; otherwise a Greedy step. No string is scored twice.

    Parameters
    ----------
    fitness : callable
        Takes a boolean array, which may be all False, and returns a number. A NaN never wins.
    n_bits : int
        The length of the strings.
    cost : cost model or callable, optional
        The cost of one evaluation, given the number of ones. It is used for ``nominal_cost`` only.
        By default every evaluation costs 1.
    noise_prob, restart_prob : float, default=0.3 and 0.03
        The paper's Pn and Pr. `skl_sls.markov.recommend` chooses them for a cost model.
    greedy : {"soft", "strict", "restart"}, default="soft"
        What a Greedy step does when no neighbour is better: move to the best one anyway, stay, or
        restart. Ties between neighbours are broken uniformly.
    init : "uniform", float or boolean array, default="uniform"
        Starts and restarts are uniform, or set each bit with this probability. With an array, the
        search starts there, and restarts a few flips from the best string so far.
    neighborhood : "full", int or "first", default="full"
        A Greedy step looks at every neighbour; at this many random ones; or at neighbours in
        random order until one is better.
    max_evals : int, "auto" or None, default="auto"
        The exact limit on distinct strings. ``"auto"`` is 100,000, or no limit when ``max_time``
        or ``patience`` is set.
    max_time : float, optional
        Seconds. An evaluation that has begun is finished.
    patience : int, optional
        Stop after this many evaluations in a row without a new best.
    target_score : float, optional
        Stop on reaching this fitness, the paper's threshold tau.
    callback : callable, optional
        Gets a `Progress` after each evaluation, and stops the search by returning True.
    random_state : int, NumPy generator or None
        The same seed gives the same walk.

    Returns
    -------
    SearchResult

    Examples
    --------
    >>> import numpy as np
    >>> from skl_sls.search import maximize
    >>> secret = np.arange(40) % 3 == 0
    >>> result = maximize(lambda bits: np.sum(bits == secret), 40, target_score=40, random_state=0)
    >>> bool(np.all(result.best == secret)), result.stop_reason
    (True, 'target_score')
    """
    check_parameters(
        fitness=fitness,
        n_bits=n_bits,
        noise_prob=noise_prob,
        restart_prob=restart_prob,
        greedy=greedy,
        neighborhood=neighborhood,
        max_time=max_time,
        patience=patience,
        target_score=target_score,
        callback=callback,
    )
    check_parameters(allow_auto=True, max_evals=max_evals)
    if isinstance(max_evals, str):
        max_evals = _AUTO_EVALS if max_time is None and patience is None else None
    budget = Budget(max_evals, max_time, patience, target_score, callback, stopwatch())
    gate = Gate(_as_objective(fitness, budget), Space(n_bits, 0, n_bits), budget)
    walk = Walk(
        gate,
        StepSettings(noise_prob, restart_prob, greedy, neighborhood),
        _check_init(init, n_bits),
        UniformProposals(gate.space),
        cost_table(ConstantCost() if cost is None else cost, n_bits),
        np.random.default_rng(make_seed(random_state)),
    )
    reason = walk.run()
    history, ranked = gate.history, gate.ranked()
    if not ranked.size:
        raise ValueError(f"fitness returned NaN for all {len(history)} strings that were tried.")
    best_score = float(history.rows["score"][ranked[0]])
    return SearchResult(
        history.subset(ranked[0]),
        best_score,
        len(history),
        float(walk.nominal_cost),
        reason,
        history,
    )


def _check_init(init: Any, n_bits: int) -> Init:
    if is_word(init, "uniform"):
        return 0.5
    if is_number(init) and 0 < init < 1:
        return float(init)
    if np.shape(init) == (n_bits,) and np.isin(init, (0, 1)).all():
        return np.array(init, dtype=bool)
    raise ValueError(
        f"init must be 'uniform', a probability between 0 and 1, or {n_bits} bits, got {init!r}."
    )


def _as_objective(fitness: Callable[[Mask], float], budget: Budget) -> Objective:
    # Quick calls share a batch, and so the cost of its bookkeeping, unless any one of them could
    # be the last: fitness is never called for a string that the history would not hold.
    span = _BATCH_SECONDS if budget.callback is None and budget.patience is None else 0.0
    target = np.inf if budget.target_score is None else budget.target_score

    def objective(base: Mask, flips: Indices, racing_threshold: Floats | None = None) -> Batches:
        scores, clock = [], [perf_counter()]
        for done, flip in enumerate(flips.tolist(), 1):
            scores.append(float(fitness(flipped(base, flip))))
            clock.append(perf_counter())
            if done == len(flips) or scores[-1] >= target or clock[-1] - clock[0] >= span:
                yield Batch(np.array(scores)[:, None], np.subtract(clock[1:], clock[:-1]), {})
                scores, clock = [], [perf_counter()]

    return objective
