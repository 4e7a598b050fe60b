"""Choose among the best subsets on folds that the search has not fitted itself to."""

import numpy as np

from .._types import Indices
from ..search import ITSELF, Gate, Objective
from ._effort import Effort
from ._noise import Noise


def nominate(gate: Gate, n_starts: int, noise: Noise, effort: Effort) -> Indices:
    """Return the best starts and the best rows at three stages of the search, best first.

    So a long search still offers what a shorter one would have found.
    """
    ranked = gate.ranked()
    rows = noise.ranked_starts(gate.history, n_starts)[: effort.final_starts].tolist()
    for share in (0.1, 0.3, 1):
        rows += ranked[ranked < share * len(gate.history)][:1].tolist()
    return ranked[np.isin(ranked, rows)]


def compare(
    gate: Gate, rows: Indices, n_starts: int, noise: Noise, objective: Objective
) -> Indices:
    """Return the one of ``rows`` that does best on the folds of ``objective``; ties go first."""
    scores = []
    for row in rows:
        (batch,) = objective(gate.history.subset(row), ITSELF)
        scores.append(batch.folds.mean())
    if np.isnan(scores).any():
        # A rare category or a timeout on one new fold is no verdict on a subset.
        return gate.ranked()
    weights = gate.history.rows["weight"][rows]
    credit = noise.breadth(weights) - noise.doubt() * (rows >= n_starts)
    return rows[[(scores + credit - gate.charges(rows)).argmax()]]
