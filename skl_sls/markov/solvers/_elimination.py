"""Passage costs of a chain that moves between adjacent levels, by block elimination.

As in Grassmann, Taksar and Heyman (1985), a pivot is the sum of a state's moves, never one
minus the chance of staying. Nothing is subtracted, so every result keeps its digits where an
LU solve loses them all.
"""

from itertools import pairwise

import numpy as np
from scipy.sparse import csr_array

from ..._types import Floats
from .._checks import Ints
from .._logs import log


def eliminate(moves: csr_array, leak: Floats, log_rewards: Floats, level: Ints) -> Floats:
    """Return the log of what a walk from each state collects before it leaks away.

    Parameters
    ----------
    moves : sparse array of shape (n_states, n_states)
        The chance of each move, always to the level before or after.
    leak : ndarray of shape (n_states,)
        The chance that the walk ends. With the remaining chance it stays.
    log_rewards : ndarray of shape (n_states, n_rewards)
        The log of what a step from each state collects.
    level : ndarray of shape (n_states,)
        Each state's level, counted from 0.
    """
    order = np.argsort(level, kind="stable")
    moves, leak, rewards = moves[order][:, order], leak[order], log_rewards[order]
    edges = [0, 0, *np.bincount(level).cumsum(), len(level)]
    blocks = [slice(*pair) for pair in pairwise(edges)]

    # From the last level to the first: where the walk next enters the level before
    # (``descents``), the chance that it ends sooner, and what it collects meanwhile.
    descents: list[Floats] = []
    for before, here, after in zip(blocks[-3::-1], blocks[-2::-1], blocks[:1:-1], strict=False):
        down, up = moves[here, before].toarray(), moves[here, after].toarray()
        returns = np.zeros((len(up), len(up)))
        if descents:
            returns = up @ descents[-1]
            leak[here] += up @ leak[after]
            rewards[here] = np.logaddexp(rewards[here], _log_product(up, rewards[after]))
        visits = _visits(returns, leak[here] + down.sum(axis=1))
        leak[here] = visits @ leak[here]
        rewards[here] = _log_product(visits, rewards[here])
        descents.append(visits @ down)

    for (before, here), descent in zip(pairwise(blocks[1:-1]), descents[-2::-1], strict=True):
        rewards[here] = np.logaddexp(rewards[here], _log_product(descent, rewards[before]))
    return rewards[np.argsort(order)]


def _log_product(matrix: Floats, log_columns: Floats) -> Floats:
    """Multiply a matrix by columns that are given, and returned, as logarithms."""
    shift = log_columns.max(axis=0)
    shift[np.isinf(shift)] = 0
    return log(matrix @ np.exp(log_columns - shift)) + shift


def _visits(moves: Floats, leave: Floats) -> Floats:
    """Return the expected steps at each state from each state, before the walk leaves."""
    if len(leave) == 1:
        return 1 / leave[:, None]
    a, b = slice(len(leave) // 2), slice(len(leave) // 2, None)
    first = _visits(moves[a, a], leave[a] + moves[a, b].sum(axis=1))
    onward, back = first @ moves[a, b], moves[b, a] @ first
    visits = np.empty_like(moves)
    visits[b, b] = _visits(moves[b, b] + back @ moves[a, b], leave[b] + back @ leave[a])
    visits[a, b] = onward @ visits[b, b]
    visits[b, a] = visits[b, b] @ back
    visits[a, a] = first + visits[a, b] @ back
    return visits
