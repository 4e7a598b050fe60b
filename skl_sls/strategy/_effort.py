"""How much the default search spends, by what an evaluation of the model can be made to cost."""

from dataclasses import dataclass, replace

import numpy as np

from ..evaluation import Problem, Unsupported, check_columnwise, find_family, unpack


@dataclass(frozen=True)
class Effort:
    """The sizes of the parts of a search."""

    #: Flips for a Greedy step.
    neighbours: int
    #: Whether a neighbour is dropped when it is far behind after its first folds.
    racing: bool
    #: The ladder of starts ends at this many times its best size, and then tries these multiples.
    past_best: int
    between: tuple[float, ...]
    #: Rounds of forward selection at the start, and the columns that each tries.
    small_sizes: int
    small_tries: int
    #: How many of the best starts join the finalists.
    final_starts: int
    #: The budget is this many evaluations for each row of data, within these bounds. More rows
    #: make the scores less noisy, so that more search pays.
    evals_per_row: float
    bounds: tuple[int, int]

    def max_evals(self, n_rows: int) -> int:
        """Return the default budget."""
        return int(np.clip(self.evals_per_row * n_rows, *self.bounds))


CHEAP = Effort(
    neighbours=16,
    racing=False,
    past_best=16,
    between=(0.35, 0.6, 0.71, 0.84, 1.19, 1.41, 1.68, 2.83),
    small_sizes=6,
    small_tries=16,
    final_starts=4,
    evals_per_row=1.5,
    bounds=(300, 4000),
)
COSTLY = Effort(
    neighbours=4,
    racing=True,
    past_best=4,
    between=(0.71, 1.41),
    small_sizes=3,
    small_tries=4,
    final_starts=2,
    evals_per_row=0.15,
    bounds=(60, 300),
)


def effort_for(problem: Problem) -> Effort:
    """Judge by the kind of model alone, so that ``accelerate`` does not change the steps."""
    family = find_family(problem.estimator)
    if family is None or family.costly:
        return COSTLY
    try:
        for step in unpack(problem.estimator, {}, 0)[:-1]:
            check_columnwise(step.estimator)
    except Unsupported:
        return COSTLY
    return replace(CHEAP, small_tries=3) if family.ties else CHEAP
