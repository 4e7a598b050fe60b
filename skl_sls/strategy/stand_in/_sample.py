"""The rows that one proposal may see, and how they divide into folds of their own."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..._types import Floats, Fold, Indices
from ...evaluation import Problem, groups_of
from .._rows import classes_of

#: The rows are cut into this many parts, whose differences show an error.
_N_PARTS = 24


@dataclass(frozen=True)
class Sample:
    """Some rows of a problem. Parts keep groups whole, and follow the rows' order if folds do."""

    rows: Indices
    #: They have a mean of 1.
    weights: Floats
    parts: Indices
    #: Runs of parts that no fold may cut through.
    units: Indices
    #: Whether the user's folds train on the past alone.
    forward: bool

    def folds(self, count: int, shift: int = 0) -> list[Fold]:
        """Return training and test positions. Another ``shift`` cuts the units elsewhere."""
        n_units = self.units.max() + 1
        if self.forward:
            block = self.units * (count + 1) // n_units
            masks = [(block < b, block == b) for b in range(1, count + 1)]
        else:
            block = (self.units + shift) % n_units * count // n_units
            masks = [(block != b, block == b) for b in range(count)]
        return [(np.flatnonzero(a), np.flatnonzero(b)) for a, b in masks if a.any() and b.any()]


class Sampler:
    """Divides any of a problem's rows as the user's folds divide all of them."""

    def __init__(self, problem: Problem, weights: Floats | None, seed: int) -> None:
        n_rows, folds = problem.X.shape[0], problem.folds
        self._weights, self._classes = weights, classes_of(problem)
        self._groups = groups_of(problem)
        self._forward = all(train.max() < test.min() for train, test in folds)
        fold_of = np.full(n_rows, -1)
        for number, (_, test) in reversed(list(enumerate(folds))):
            fold_of[test] = number
        by_class = self._classes.argsort(kind="stable")
        falls = (np.diff(fold_of[by_class]) < 0) & (np.diff(self._classes[by_class]) == 0)
        self._places: Any = np.arange(n_rows)
        self._fold_of = np.zeros(n_rows, dtype=np.intp)
        if falls.any() and not self._forward:
            self._places = np.random.default_rng(seed).permutation(n_rows)
            # The folds may stand for groups that we are not told of, so they stay whole too.
            self._fold_of = fold_of if len(folds) <= _N_PARTS else self._fold_of

    def __call__(self, rows: Indices) -> Sample:
        weights = np.ones(len(rows)) if self._weights is None else self._weights[rows]
        places, units = pd.Series(self._places[rows]), np.zeros(len(rows), dtype=np.intp)
        if self._groups is not None and np.ptp(self._groups[rows]):
            firsts = places.groupby(self._groups[rows]).transform("min").rank(method="dense")
            shares = (firsts - 0.5) / firsts.max()
        else:
            units = np.unique(self._fold_of[rows], return_inverse=True)[1]
            classes = places.groupby([units, self._classes[rows] * (not self._forward)])
            shares = (classes.rank() - 0.5) / classes.transform("size")
        each = max(_N_PARTS // (int(units.max()) + 1), 1)
        parts = np.unique(
            units * each + (shares.to_numpy() * each).astype(int), return_inverse=True
        )[1]
        units = units if units.any() else parts
        return Sample(rows, weights / weights.mean(), parts, units, self._forward)
