"""What the families that come down to least squares have in common."""

from abc import abstractmethod
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ...._types import Floats, Indices, Mask
from ....search import ITSELF, NO_FLIP
from ..._family import Family, Prediction, Response, joined
from ..numerics import classify, leads
from ._cholesky import Dual, Primal
from ._design import Answer, Design, Gram
from ._spectral import Spectral

_FLOAT32_TOLERANCE = 1e-4
#: The margin is so cautious that at most one in this many rows within it gets another label.
_WITHIN_MARGIN = 10
# A batch of values this large is still in the processor's cache when it is read again.
_BATCH_BYTES = 2**22
_MIN_BATCH = 16


#: Takes some columns, and returns how many of them each flip's subset has.
Count = Callable[[Mask], Indices]


class Decisions(NamedTuple):
    """A model's values are ``values + offsets``, give or take the flip's ``margin``."""

    #: By flip, target and test row; by flip and target; and by flip.
    values: Floats
    offsets: Floats
    margin: Floats


class LeastSquaresFamily(Family):
    """A model whose answers follow from the values of a `Design` on the test rows."""

    reads_rows = True
    flips_blocks = True
    # Then the time goes into a decision value for each row and class, which a refit needs too.
    most_classes = 500
    #: None for a regressor.
    _response: Response | None

    def _prepare(self, design: Design, scale: Floats) -> None:
        """Set up for ``design``, where each target's errors count relative to its ``scale``."""
        self._design = design
        self._gram = Gram(design)
        self._primal, self._spectral = Primal(design, self._gram), Spectral(design)
        self._truncates = design.relative_cutoff > 0 or design.absolute_cutoff > 0
        single = design.epsilon > 1e-10
        if single:
            self.tolerance = _FLOAT32_TOLERANCE
        # An error estimate is for a typical test row, and the worst row can be ten times as far
        # off. In float64 the tolerance has room for that row; in float32 only for their average.
        self._max_error = self.tolerance * scale / design.epsilon / (1 if single else 10)
        #: Turns an error estimate into the margin within which a label is unsure.
        self._margin = design.epsilon * (8 if single else 256)
        n_targets, n_rows, n_columns = len(scale), len(design.Y), len(design.squares)
        output = 8 * n_targets * design.test.shape[1]
        scratch = 4 * output + 32 * (n_rows + n_targets * n_columns)
        self._batch = min(max(_BATCH_BYTES // output, _MIN_BATCH), design.memory // scratch + 1)

    def move(self, base: Mask) -> None:
        """Make ``base`` the base subset."""
        self._base, columns = base, base.nonzero()[0]
        self._spectral.move(columns)
        self._solver: Primal | Dual | Spectral = self._primal
        if len(columns) > len(self._design.Y):
            self._solver = self._spectral if self._truncates else Dual(self._design)
        self._solver.move(columns)

    def predict(self, flips: Indices) -> Prediction:
        """Predict for the base with each flip in turn."""
        if len(flips) <= self._batch:
            return self._respond(self._decisions(flips))
        starts = range(0, len(flips), self._batch)
        return joined([self.predict(flips[at : at + self._batch]) for at in starts])

    def predict_subset(self, mask: Mask) -> Prediction:
        """Predict for one subset."""
        self.move(mask)
        prediction = self.predict(ITSELF)
        if self._gram.whole is None:
            self.move(np.zeros_like(mask))  # Its factors may be as large as the table.
        return prediction

    def predict_blocks(self, blocks: list[Indices]) -> Prediction:
        """Predict for the base with each block of columns added or removed."""
        base, design = self._base, self._design
        values = np.zeros((len(blocks), len(design.noise), design.test.shape[1]))
        error = np.full(values.shape[:2], np.inf)
        if self._solver is self._primal:
            for row, block in enumerate(blocks):
                if answer := self._primal.solve_block(block):
                    values[row], error[row] = answer
        unsound = ~(error <= self._max_error).all(axis=1)
        values[unsound], error[unsound] = 0, np.inf

        def count(kind: Mask) -> Indices:
            changes = [kind[block].sum() * (1 - 2 * base[block[0]]) for block in blocks]
            return np.count_nonzero(base & kind) + np.array(changes)

        return self._respond(self._decide(Answer(values, error), count))

    def undecided(self) -> Mask | None:
        """Return the test rows whose labels rounding decides."""
        if self._response != "predict":
            return None
        (values,), (offsets,), (margin,) = self._decisions(ITSELF)
        return leads(values + offsets[:, None]) <= margin

    def _decisions(self, flips: Indices) -> Decisions:
        values, error = self._solver.solve(flips)
        within = error <= self._max_error
        if np.count_nonzero(within) < within.size:
            sound = within.all(axis=1)
            if self._truncates and self._solver is self._primal:
                values[~sound], error[~sound] = self._spectral.solve(flips[~sound])
                sound = (error <= self._max_error).all(axis=1)
            values[~sound], error[~sound] = 0, np.inf

        def count(kind: Mask) -> Indices:
            changes = np.where(self._base[flips], -1, flips != NO_FLIP) * kind[flips]
            return np.count_nonzero(self._base & kind) + changes

        return self._decide(Answer(values, error), count)

    @abstractmethod
    def _decide(self, answer: Answer, count: Count) -> Decisions:
        """Turn the design's values into the estimator's."""

    def _respond(self, decisions: Decisions) -> Prediction:
        assert self._response is not None
        # Among thousands of rows in float32, some always lie within the margin.
        spare = int(_WITHIN_MARGIN * self.tolerance * decisions.values.shape[2])
        return classify(*decisions, self._response, spare)
