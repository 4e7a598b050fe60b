"""What the search asks of the function that it maximises."""

from collections.abc import Generator, Mapping
from typing import NamedTuple, Protocol

import numpy as np

from .._types import Floats, Indices, Mask

#: The flip that stands for the base subset itself.
NO_FLIP = -1
ITSELF = np.array([NO_FLIP], dtype=np.intp)

#: How an evaluation can end. Only ``"ok"`` has a score. The history stores positions in this tuple.
STATUSES = ("ok", "failed", "timeout", "raced")


class Failure(NamedTuple):
    """Why a subset has no score."""

    status: str
    reason: str


class Batch(NamedTuple):
    """The results for some consecutive flips."""

    #: One row per flip and one column per fold. A row with a NaN has no score.
    folds: Floats
    seconds: Floats
    #: By row. A row with a NaN and no entry here counts as failed.
    failures: Mapping[int, Failure]


Batches = Generator[Batch]


class Objective(Protocol):
    """Scores a neighbourhood."""

    def __call__(
        self, base: Mask, flips: Indices, racing_threshold: Floats | None = None
    ) -> Batches:
        """Score ``base`` with each one of ``flips`` flipped in turn.

        Results come in the order of ``flips``, in batches that are quick enough for the caller to
        stop between them, which it does by closing the generator. Neither side changes ``base``.

        With a ``racing_threshold``, a subset may be dropped as ``"raced"`` at the first fold ``i``
        where the sum of its scores so far is under ``racing_threshold[i]``.
        """


def flipped(base: Mask, flip: int) -> Mask:
    """Return a copy of ``base`` with one bit, or for ``NO_FLIP`` none, flipped."""
    mask = base.copy()
    if flip != NO_FLIP:
        mask[flip] = not mask[flip]
    return mask


def weights_after(base: Mask, flips: Indices) -> Indices:
    """Return the number of ones in ``base`` with each flip."""
    return np.count_nonzero(base) + np.where(base[flips], -1, 1) * (flips != NO_FLIP)
