"""The record of a search: one row for each distinct subset."""

from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from .._types import Floats, Indices, Mask
from ._objective import STATUSES, Batch, Failure, flipped
from ._subsets import SubsetList

if TYPE_CHECKING:
    import pandas as pd

MOVES = ("start", "greedy", "noise", "restart")

_ROW = np.dtype(
    [
        ("step", "<i8"),
        ("move", "i1"),
        ("weight", "<i4"),
        ("score", "<f8"),
        ("spread", "<f4"),  # The standard deviation over the folds.
        ("seconds", "<f4"),
        ("failure", "<i4"),  # A position in `failures`.
        ("base", "<i4"),  # A position in `bases`.
        ("flip", "<i4"),
    ]
)
_OK = Failure("ok", "")
_NAN = Failure("failed", "The score was NaN.")


class History:
    """Rows of 41 bytes, appended a batch at a time. A row's subset is a base and one flip."""

    def __init__(self, n_bits: int) -> None:
        self.bases = SubsetList(n_bits)
        #: Each distinct outcome, and its position.
        self.failures = {_OK: 0}
        self._rows = np.zeros(256, dtype=_ROW)
        self._length = 0

    def __len__(self) -> int:
        return self._length

    def to_plain(self) -> dict[str, Any]:
        """Return the rows and built-in types. Stored selectors hold this: its meaning is fixed."""
        return {
            "rows": self.rows,
            "moves": list(MOVES),
            "failures": [tuple(failure) for failure in self.failures],
            "bases": self.bases.to_plain(),
        }

    @classmethod
    def from_plain(cls, plain: dict[str, Any]) -> Self:
        """Undo `to_plain`."""
        history = cls(plain["bases"]["n_bits"])
        history.bases = SubsetList.from_plain(plain["bases"])
        history.failures = {Failure(*pair): code for code, pair in enumerate(plain["failures"])}
        history._rows, history._length = plain["rows"].astype(_ROW), len(plain["rows"])
        # Moves go by name, so that a release may add to them or reorder them.
        codes = np.array([MOVES.index(move) for move in plain["moves"]], dtype=np.int8)
        history._rows["move"] = codes[history._rows["move"]]
        return history

    @property
    def rows(self) -> NDArray[np.void]:
        """A view of the rows so far."""
        return self._rows[: self._length]

    def append(
        self,
        step: int,
        move: str,
        base: int,
        flips: Indices,
        weights: Indices,
        scores: Floats,
        batch: Batch,
    ) -> None:
        """Record the first ``len(scores)`` results of ``batch``."""
        count = len(scores)
        end = self._length + count
        if end > len(self._rows):
            self._rows = np.concatenate([self.rows, np.zeros(count + end // 4, dtype=_ROW)])
        new = self._rows[self._length : end]
        new["step"], new["move"], new["base"] = step, MOVES.index(move), base
        new["flip"], new["weight"], new["score"] = flips[:count], weights[:count], scores
        new["seconds"] = batch.seconds[:count]
        if batch.folds.shape[1] > 1:
            with np.errstate(invalid="ignore", over="ignore"):
                gaps = batch.folds[:count] - scores[:, None]
                new["spread"] = np.sqrt(np.add.reduce(gaps * gaps, axis=1) / gaps.shape[1])
        for row in np.isnan(scores).nonzero()[0].tolist():
            failure = batch.failures.get(row, _NAN)
            new["failure"][row] = self.failures.setdefault(failure, len(self.failures))
        # Last, so that Ctrl-C leaves whole rows only.
        self._length = end

    def correct(self, row: int, score: float) -> None:
        """Replace a row's score with a surer one."""
        self.rows["score"][row] = score

    def subset(self, row: int) -> Mask:
        """Return the mask of a row."""
        record = self.rows[row]
        return flipped(self.bases[int(record["base"])], record["flip"])

    def ranked(self, charges: Floats | float = 0.0) -> Indices:
        """Return the rows that have a score: best first, then smallest, then earliest."""
        rows = self.rows
        scored = np.flatnonzero(rows["failure"] == 0)
        return scored[np.lexsort((rows["weight"][scored], (charges - rows["score"])[scored]))]

    def to_frame(self, weight_offset: int = 0) -> pd.DataFrame:
        """Return the rows as users see them; ``weight_offset`` counts features outside the bits."""
        import pandas as pd

        rows = self.rows
        statuses = np.array([STATUSES.index(failure.status) for failure in self.failures])
        reason_codes, reasons = pd.factorize(pd.Index([f.reason for f in self.failures]))
        return pd.DataFrame(
            {
                "step": rows["step"],
                "move": pd.Categorical.from_codes(rows["move"], pd.Index(MOVES)),
                "n_features": rows["weight"].astype(np.int64) + weight_offset,
                "score": rows["score"],
                "seconds": rows["seconds"].astype(float),
                "status": pd.Categorical.from_codes(statuses[rows["failure"]], pd.Index(STATUSES)),
                "reason": pd.Categorical.from_codes(reason_codes[rows["failure"]], reasons),
            }
        )
