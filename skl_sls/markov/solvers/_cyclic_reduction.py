"""The mean passage cost of a birth-and-death chain, by cyclic reduction in logarithms.

Each round removes every second state and hands its moves, its cost and its share of the start
to the two beside it. The chance of leaving a state is the sum of its moves, never one minus
the chance of staying (Grassmann, Taksar and Heyman, 1985), so nothing is subtracted and no
digit is lost however rarely the target is hit.
"""

import numpy as np

from ..._types import Floats
from .._logs import log_sum


def log_cost_and_hit(
    down: Floats, up: Floats, leak: Floats, cost: Floats, start: Floats
) -> tuple[Floats, Floats]:
    """Follow a walk until it reaches state 0 or leaks away.

    All arguments are logarithms that broadcast, with the states on the first axis. Returns the
    logarithms of the walk's expected cost and of its chance to reach state 0. The cost is
    infinite if any state can hold the walk for ever.
    """
    down, up, leak, cost, start = map(np.array, np.broadcast_arrays(down, up, leak, cost, start))
    up[0] = up[-1] = -np.inf
    spent = np.full(down.shape[1:], -np.inf)
    # A state with no way out gives 0 / 0, and the NaN travels to the result.
    with np.errstate(invalid="ignore"):
        while len(down) > 1:
            leave = np.logaddexp(np.logaddexp(down[1::2], up[1::2]), leak[1::2])
            odd_down, odd_up, odd_leak, odd_cost = (a[1::2] - leave for a in (down, up, leak, cost))
            odd_start = start[1::2]
            spent = np.logaddexp(spent, log_sum(odd_start + odd_cost, axis=0))
            down, up, leak, cost, start = (a[::2] for a in (down, up, leak, cost, start))
            below, above = slice(len(leave)), slice(1, None)
            for kept, into, onward, back in (
                (below, up, odd_up, odd_down),
                (above, down, odd_down, odd_up),
            ):
                odd = slice(len(into[kept]))
                leak[kept] = np.logaddexp(leak[kept], into[kept] + odd_leak[odd])
                cost[kept] = np.logaddexp(cost[kept], into[kept] + odd_cost[odd])
                start[kept] = np.logaddexp(start[kept], odd_start[odd] + back[odd])
                into[kept] += onward[odd]
    stuck = np.isnan(start[0])
    return np.where(stuck, np.inf, spent), np.where(stuck, 0.0, start[0])
