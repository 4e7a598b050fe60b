"""Find the setting whose worst regret over some landscapes is least.

A setting's regret on a landscape is its expected cost over that of the best setting there.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .._types import Floats, Mask
from ._checks import Ints

NOISE_PROBS = np.array([0, 0.003, 0.01, 0.02, *np.arange(1, 21) / 20])
#: Settings count as about equally good while their worst regret is within this factor.
FLAT = 1.1


class Minimax(NamedTuple):
    """The chosen setting, and how far each probability may move alone within ``FLAT``."""

    noise_prob: float
    restart_prob: float
    soft: bool
    #: The log of the worst regret with this flag, by Pn and Pr; infinite where it was not solved.
    log_regrets: Floats
    noise_range: Floats
    restart_range: Floats


def restart_probs(decades: int) -> Floats:
    """Return round probabilities from ``10 ** -decades`` to 1, six a decade."""
    return np.append(np.outer(10.0 ** np.arange(-decades, 0), [1, 1.5, 2, 3, 5, 7]), 1)


def minimax(
    log_costs: Callable[[Floats, Floats, Mask], Floats], restarts: Floats, skip: int = 1
) -> Minimax:
    """Search the grid of ``NOISE_PROBS``, ``restarts`` and both Greedy flags.

    ``log_costs`` takes vectors of settings and returns a row for each landscape. Every
    ``skip``-th value is solved first, then the cells around the least worst regret and around each
    landscape's own least cost, until all of those stay the same.
    """
    shape = 2, len(NOISE_PROBS), len(restarts)
    soft, noise, restart = cells = np.indices(shape).reshape(3, -1)
    wanted = _is_coarse(noise, skip) & _is_coarse(restart, skip)
    solved = np.zeros_like(wanted)
    table = None
    while (new := wanted & ~solved).any():
        found = log_costs(NOISE_PROBS[noise[new]], restarts[restart[new]], soft[new] == 1)
        if table is None:
            table = np.full((len(found), len(wanted)), np.inf)
        table[:, new] = found
        solved |= new
        least = table.min(axis=1, keepdims=True)
        # A landscape that is solved for nothing has a least cost of log(0).
        regret = np.subtract(table, least, out=np.zeros_like(table), where=table > least)
        # Rounding keeps the last bit of a platform's logarithm from settling a tie.
        worst = regret.max(axis=0).round(9)
        goals = np.vstack([worst, regret.round(9)])
        for side in (np.flatnonzero(soft == flag) for flag in (0, 1)):
            centres = side[goals[:, side].argmin(axis=1)]
            apart = np.abs(cells[:, side, None] - cells[:, None, centres]).max(axis=0)
            wanted[side] |= (apart < skip).any(axis=1)
        best = worst.argmin()
        along_noise = (soft == soft[best]) & (restart == restart[best])
        along_restart = (soft == soft[best]) & (noise == noise[best])
        wanted |= along_noise | along_restart

    flat = worst <= worst[best] + np.log(FLAT)
    return Minimax(
        float(NOISE_PROBS[noise[best]]),
        float(restarts[restart[best]]),
        bool(soft[best]),
        worst.reshape(shape)[soft[best]],
        NOISE_PROBS[noise[flat & along_noise][[0, -1]]],
        restarts[restart[flat & along_restart][[0, -1]]],
    )


def _is_coarse(index: Ints, skip: int) -> Mask:
    return (index % skip == 0) | (index == index.max())
