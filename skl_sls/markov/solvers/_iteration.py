"""Passage costs of a large, quickly mixing chain, by BiCGSTAB with a proof of accuracy."""

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.linalg import LinearOperator, bicgstab

from ..._types import Floats

TOLERANCE = 5e-10


def iterate(moves: csr_array, leave: Floats, restart: Floats, cost: Floats) -> Floats | None:
    """Solve Eq. 6, or return None where the answer cannot be shown to be within ``TOLERANCE``.

    ``moves`` holds the Greedy and Noise moves among the states, ``restart`` the chance that a
    step restarts at each, and ``leave`` the chance of any move or restart from each.

    The system's inverse has no negative entry. So if each residual is within a share of its
    step's cost, each passage cost is within that share of the truth.
    """

    def scaled_system(passage: Floats) -> Floats:
        return (leave * passage - moves @ passage - restart @ passage) / cost

    system = LinearOperator(moves.shape, scaled_system, dtype=float)
    scale = cost / leave
    jacobi = LinearOperator(moves.shape, lambda residual: scale * residual, dtype=float)
    passage = np.zeros(len(cost))
    # A breakdown, or a step that costs nothing, gives NaN, which fails the proof.
    with np.errstate(all="ignore"):
        # Starting again sheds the drift between the true and the updated residual.
        for _ in range(3):
            passage, _ = bicgstab(
                system, np.ones(len(cost)), passage, atol=TOLERANCE, maxiter=300, M=jacobi, rtol=0
            )
            rounding = 4 * np.finfo(float).eps * leave * np.abs(passage) / cost
            if (np.abs(1 - scaled_system(passage)) + rounding <= TOLERANCE).all():
                return passage
    return None
