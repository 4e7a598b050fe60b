"""When a search stops."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from .._clock import stopwatch
from .._public import public
from .._types import Mask


class Stop(Exception):
    """Ends the search. The argument is the reason that users see."""


@public("skl_sls.search")
@dataclass(frozen=True)
class Progress:
    """What a callback sees after each batch of evaluations.

    Attributes
    ----------
    n_evals : int
        Distinct subsets scored so far.
    best : ndarray of bool
        The best subset so far.
    best_score : float
        Its score, without the size penalty.
    n_features : int
        Its size.
    seconds : float
        Time since the search began.

    Examples
    --------
    >>> from skl_sls.search import maximize
    >>> enough = lambda progress: progress.n_evals >= 5
    >>> maximize(sum, 30, callback=enough, random_state=0).n_evals
    5
    """

    n_evals: int
    best: Mask
    best_score: float
    n_features: int
    seconds: float


@dataclass(frozen=True)
class Budget:
    """The limits of one search. None is no limit."""

    max_evals: int | None = None
    max_time: float | None = None
    #: Evaluations in a row without a new best.
    patience: int | None = None
    target_score: float | None = None
    #: Stops the search by returning a true value.
    callback: Callable[[Progress], Any] | None = None
    #: Gives the seconds since the start.
    elapsed: Callable[[], float] = field(default_factory=stopwatch)

    def check_time(self) -> None:
        """Stop if the time is up."""
        if self.max_time is not None and self.elapsed() >= self.max_time:
            raise Stop("max_time")
