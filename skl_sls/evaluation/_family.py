"""What an accelerated family of models provides."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._types import Floats, Indices, Mask
from ..search import ITSELF

#: The estimator's method whose output the scorer needs.
Response = Literal["predict", "predict_proba", "decision_function"]


class Unsupported(Exception):
    """The run needs the generic evaluator; the message says why."""


@dataclass(frozen=True)
class FoldData:
    """One fold, as the last step of the user's Pipeline would see it with every column chosen."""

    #: Finite; float32 where the real estimator would get float32, else float64. Sparse only for a
    #: family that accepts it. Keep a reference only to what is needed: few are held at once.
    #: A family that ``reads_rows`` may get the training rows as `Rows`, which is no copy.
    X_train: Any
    X_test: Any
    #: For a classifier, positions in ``classes``; for a regressor, the targets as float64.
    y_train: NDArray[Any]
    #: The sorted labels of this fold's training rows; None for a regressor.
    classes: NDArray[Any] | None
    sample_weight: Floats | None
    response: Response
    #: The bytes that this fold may spend on caches and scratch space, beside copies of the data.
    memory: int
    #: The arrays above are in C order. The real estimator's would be in Fortran order, as a
    #: frame's are, which changes how NumPy rounds its sums.
    column_major: bool = False
    #: The scorer may rank the rows by their response, so that a tie made or broken changes it.
    ranked: bool = False


class Prediction(NamedTuple):
    """What the real estimator's response method would return on the test rows, for each flip."""

    #: The first axis is the flip; the rest is shaped as scikit-learn shapes it. A classifier's
    #: ``predict`` gives positions in ``classes``.
    values: NDArray[Any]
    #: By flip: the answer could differ from the real estimator's, which is then asked instead.
    unsure: Mask


def joined(predictions: list[Prediction]) -> Prediction:
    """Return several predictions as one. An unsure one needs no values."""
    unsure = np.concatenate([part.unsure for part in predictions])
    like = next((part.values for part in predictions if not part.unsure.all()), np.empty(0))
    parts = [
        np.zeros((len(doubts), *like.shape[1:]), like.dtype) if doubts.all() else values
        for values, doubts in predictions
    ]
    return Prediction(np.concatenate(parts), unsure)


#: The answer for one subset that is left to the real estimator.
UNSURE = Prediction(np.zeros(1), np.ones(1, dtype=bool))


class Family(ABC):
    """One fold's model, for a base subset and its neighbours."""

    #: Shown as ``evaluator_``.
    name: str
    #: The parameters that may differ from their defaults: any value for None, else those listed.
    supported: ClassVar[dict[str, tuple[Any, ...] | None]]
    #: Whether it takes the rows as a sparse matrix, and whether as `Rows`.
    accepts_sparse: ClassVar[bool] = False
    reads_rows: ClassVar[bool] = False
    #: Whether the real estimator gives the same answer for a sparse matrix as for a dense one.
    same_when_sparse: ClassVar[bool] = False
    #: Whether it has `predict_blocks`.
    flips_blocks: ClassVar[bool] = False
    #: Whether a regressor's ``y`` may have several columns.
    accepts_several_targets: ClassVar[bool] = False
    #: Whether each fold's model holds a copy of its training rows, which limits the folds' number.
    keeps_rows: ClassVar[bool] = True
    #: With more classes than this, refitting is as quick.
    most_classes: ClassVar[float] = np.inf
    #: How far a fold's score may be from the real estimator's, relative to ``max(1, |score|)``.
    tolerance: float = 1e-7
    #: The same for `predict_sparse`.
    sparse_tolerance: float = 0.0
    #: How many flips it predicts for the price of one. Blocks of flips are multiples of this.
    stride: int = 1

    @abstractmethod
    def __init__(self, estimator: Any, fold: FoldData) -> None:
        """Prepare what all subsets share, or raise `Unsupported`."""

    @abstractmethod
    def move(self, base: Mask) -> None:
        """Make ``base`` the base subset. It may be empty, and any distance from the last one."""

    @abstractmethod
    def predict(self, flips: Indices) -> Prediction:
        """Predict for the base with each flip, or ``NO_FLIP``, in turn; never for no columns.

        Threads call this at once, so it changes no shared state, and a flip's answer does not
        depend on which others come with it.
        """

    def predict_subset(self, mask: Mask) -> Prediction:
        """Predict for one subset whose neighbours are not wanted. This may change the base."""
        self.move(mask)
        return self.predict(ITSELF)

    def predict_blocks(self, blocks: list[Indices]) -> Prediction:
        """Predict for the base with each block of columns added, or removed, as a whole.

        Without this, or where it is unsure, `predict_subset` is asked.
        """
        raise NotImplementedError

    def predict_sparse(self, mask: Mask) -> Prediction:
        """Predict for a subset that the real estimator gets as a sparse matrix; keep the base."""
        return UNSURE

    def undecided(self) -> Mask | None:
        """Return the test rows where scikit-learn's answer for the base is itself arbitrary.

        Such rows, as with tied distances, are excused when the real estimator checks a subset.
        """
        return None
