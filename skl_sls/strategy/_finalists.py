"""Choose among the best subsets on folds that the search has not fitted itself to."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ..evaluation._problem import Problem, fresh_folds
from ..search._gate import ITSELF, Gate
from ..search._objective import Indices, Objective
from ._effort import Effort

#: Gives an evaluator over bits for the problem with other folds, under a name for the journal.
OpenObjective = Callable[[str, Problem], Objective]

#: Above this many rows, which fold a row falls in matters less, and one new set will do.
_MANY_ROWS = 2000


def choose_on_fresh_folds(
    gate: Gate, n_starts: int, problem: Problem, effort: Effort, seed: int, open_: OpenObjective
) -> Indices:
    """Return the winning row alone, or the gate's ranking where no new folds may be drawn.

    The finalists are the best starts, and the best subset at three stages of the search, so that
    a longer search still offers what a shorter one would have found.
    """
    history, ranked = gate.history, gate.ranked()
    rows = ranked[ranked < n_starts][: effort.final_starts].tolist()
    for share in (0.1, 0.3, 1):
        rows += ranked[ranked < share * len(history)][:1].tolist()
    # On a tie the one that did better on the original folds wins.
    finalists = ranked[np.isin(ranked, rows)]
    repeats = 1 if problem.X.shape[0] > _MANY_ROWS else effort.repeats
    folds = fresh_folds(problem, repeats, seed) if len(finalists) > 1 else None
    if folds is None:
        return ranked
    objective = open_("fresh", replace(problem, folds=folds))
    values = -gate.penalty * history.rows["weight"][finalists]
    for place, row in enumerate(finalists):
        (batch,) = objective(history.subset(row), ITSELF)
        values[place] += batch.folds.mean()
    return finalists[[np.fmax(values, -np.inf).argmax()]]
