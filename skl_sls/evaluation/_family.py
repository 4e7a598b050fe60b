"""What an accelerated family of models provides."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, NamedTuple

from numpy.typing import NDArray

from .._types import Floats, Indices, Mask

#: The estimator's method whose output the scorer needs.
Response = Literal["predict", "predict_proba", "decision_function"]


class Unsupported(Exception):
    """The run needs the generic evaluator; the message says why."""


@dataclass(frozen=True)
class FoldData:
    """One fold, as the last step of the user's Pipeline would see it with every column chosen."""

    #: Finite; float32 where the real estimator would get float32, else float64. Sparse only for a
    #: family that accepts it. Keep a reference only to what is needed: few are held at once.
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


class Family(ABC):
    """One fold's model, for a base subset and its neighbours."""

    #: Shown as ``evaluator_``.
    name: str
    #: The parameters that may differ from their defaults: any value for None, else those listed.
    supported: ClassVar[dict[str, tuple[Any, ...] | None]]
    accepts_sparse: ClassVar[bool] = False
    #: Whether a regressor's ``y`` may have several columns.
    accepts_several_targets: ClassVar[bool] = False
    #: Whether each fold's model holds a copy of its training rows, which limits the folds' number.
    keeps_rows: ClassVar[bool] = True
    #: How far a fold's score may be from the real estimator's, relative to ``max(1, |score|)``.
    tolerance: float = 1e-7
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

    def undecided(self) -> Mask | None:
        """Return the test rows where scikit-learn's answer for the base is itself arbitrary.

        Such rows, as with tied distances, are excused when the real estimator checks a subset.
        """
        return None
