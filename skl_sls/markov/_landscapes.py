"""Fitness landscapes over bit strings: the paper's synthetic ones, and tables of scores."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from .._public import public
from .._types import Floats, Mask
from ._checks import Ints, check_integer

#: Up to here the cosine trap's numerators are exact in float64, and so are its ties.
MAX_BITS = 10_000_000


def _check_bits(bits: ArrayLike, n_bits: int) -> Mask:
    array = np.asarray(bits)
    if array.shape[-1:] != (n_bits,):
        raise ValueError(f"bits must hold {n_bits} values, got shape {array.shape}.")
    if array.dtype != bool and not np.isin(array, (0, 1)).all():
        raise ValueError(f"bits must be booleans, or zeros and ones, got {bits!r}.")
    return array.astype(bool, copy=False)


class DistanceLandscape:
    """A landscape whose fitness depends only on the Hamming distance to its one optimum."""

    n_bits: int
    optimum_weight: int

    def __post_init__(self) -> None:
        check_integer("n_bits", self.n_bits, 1, MAX_BITS)
        check_integer("optimum_weight", self.optimum_weight, 0, self.n_bits)

    def _fitness(self, distance: Ints) -> Floats:
        raise NotImplementedError

    @cached_property
    def by_distance(self) -> Floats:
        """The fitness at each distance from 0 to ``n_bits``."""
        return self._fitness(np.arange(self.n_bits + 1))

    @cached_property
    def optimum(self) -> Mask:
        """The best bit string: its first ``optimum_weight`` bits are set."""
        return np.arange(self.n_bits) < self.optimum_weight

    @property
    def best_score(self) -> float:
        """The fitness of the optimum."""
        return float(self.by_distance[0])

    def __call__(self, bits: ArrayLike) -> Floats:
        """Return the fitness of a bit string, or of each row of an array of them."""
        return self.by_distance[(_check_bits(bits, self.n_bits) != self.optimum).sum(axis=-1)]


@public("skl_sls.markov")
@dataclass(frozen=True)
class CosineTrap(DistanceLandscape):
    """The paper's Eq. 2: a local optimum at every even distance, on a deceptive slope.

    Parameters
    ----------
    n_bits : int
        Length of the bit strings.
    difficulty : int
        The paper's z, from 0 to ``n_bits - 1``. Further than ``n_bits - difficulty`` flips
        from the optimum, the slope leads away from it.
    optimum_weight : int
        Number of ones in the optimum. They come first.

    Examples
    --------
    >>> trap = CosineTrap(4, difficulty=1, optimum_weight=2)
    >>> float(trap([1, 1, 0, 0])), trap.by_distance.round(2).tolist()
    (1.0, [1.0, 0.33, 0.67, 0.0, 0.65])
    """

    n_bits: int
    difficulty: int
    optimum_weight: int

    def __post_init__(self) -> None:
        super().__post_init__()
        check_integer("difficulty", self.difficulty, 0, self.n_bits - 1)

    def _fitness(self, distance: Ints) -> Floats:
        # Each value is one division of integers, so values that tie in Eq. 2 tie here.
        n, z = int(self.n_bits), int(self.difficulty)
        even = 1 - distance % 2
        near = ((1 + even) * (n - z) - distance) / (2 * (n - z))
        scale = max((n - 1) * z, 1)
        far = (10 * even * scale + 9 * (distance - n + z)) / (20 * scale)
        return np.where(distance <= n - z, near, far)


@public("skl_sls.markov")
@dataclass(frozen=True)
class Hurdle(DistanceLandscape):
    """The paper's Eq. 3: a local optimum every ``width`` flips on the way to the optimum.

    Parameters
    ----------
    n_bits : int
        Length of the bit strings.
    width : int
        Distance between local optima, from 2 to ``n_bits``.
    optimum_weight : int
        Number of ones in the optimum. They come first.

    Examples
    --------
    >>> Hurdle(4, width=2, optimum_weight=1).by_distance.tolist()
    [0.0, -1.5, -1.0, -2.5, -2.0]
    """

    n_bits: int
    width: int
    optimum_weight: int

    def __post_init__(self) -> None:
        super().__post_init__()
        check_integer("width", self.width, 2, self.n_bits)

    def _fitness(self, distance: Ints) -> Floats:
        return (-distance // self.width * self.width - distance % self.width) / self.width


@public("skl_sls.markov")
@dataclass(frozen=True)
class OneMax(DistanceLandscape):
    """The number of bits that agree with the optimum: one slope and no local optimum.

    Parameters
    ----------
    n_bits : int
        Length of the bit strings.
    optimum_weight : int
        Number of ones in the optimum. They come first.

    Examples
    --------
    >>> float(OneMax(4, optimum_weight=2)([1, 0, 0, 0]))
    3.0
    """

    n_bits: int
    optimum_weight: int

    def _fitness(self, distance: Ints) -> Floats:
        return (self.n_bits - distance).astype(float)


@public("skl_sls.markov")
class TabulatedLandscape:
    """Any landscape, given by the score of every bit string.

    Every string with the highest score is an optimum. Scores are compared exactly, so round
    them if sums in another order should tie.

    Parameters
    ----------
    scores : array-like of shape (2 ** n_bits,)
        Bit ``j`` of the index is feature ``j``. A string that cannot be scored gets ``-inf``.

    Examples
    --------
    >>> landscape = TabulatedLandscape([0.0, 0.7, 0.2, 0.6])
    >>> landscape.n_bits, float(landscape([1, 0])), landscape.best_score
    (2, 0.7, 0.7)
    """

    def __init__(self, scores: ArrayLike) -> None:
        self.scores = np.array(scores, dtype=float)
        self.n_bits = self.scores.size.bit_length() - 1
        if self.n_bits < 1 or self.scores.shape != (2**self.n_bits,):
            raise ValueError(
                f"scores must be a vector of 2, 4, 8, ... values, got shape {self.scores.shape}."
            )
        missing = np.flatnonzero(np.isnan(self.scores))
        if missing.size:
            raise ValueError(f"scores must not hold NaN (use -inf), got it at index {missing[0]}.")
        self.best_score = float(self.scores.max())

    def __call__(self, bits: ArrayLike) -> Floats:
        """Return the score of a bit string, or of each row of an array of them."""
        return self.scores[_check_bits(bits, self.n_bits) @ (1 << np.arange(self.n_bits))]

    def __repr__(self) -> str:
        return f"TabulatedLandscape(<{self.scores.size} scores>)"


Landscape = DistanceLandscape | TabulatedLandscape


def check_landscape(landscape: object) -> None:
    """Raise unless ``landscape`` is one of the landscapes above."""
    if not isinstance(landscape, Landscape):
        raise ValueError(
            "landscape must be a CosineTrap, Hurdle, OneMax or TabulatedLandscape, "
            f"got {landscape!r}."
        )
