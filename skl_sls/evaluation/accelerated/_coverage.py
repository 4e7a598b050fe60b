"""Leaves to the real estimator the subsets that a fold's prepared data does not stand for."""

from ..._types import Indices, Mask
from ...search import NO_FLIP
from .._family import Family, Prediction


class Covered(Family):
    """A model that is unsure of any subset with no ``needed`` column, or with a ``barred`` one."""

    def __init__(self, model: Family, needed: Mask, barred: Mask) -> None:
        self._model = model
        self.name, self.tolerance, self.stride = model.name, model.tolerance, model.stride
        self._needed, self._barred = needed, barred

    def move(self, base: Mask) -> None:
        self._base = base
        self._model.move(base)

    def predict(self, flips: Indices) -> Prediction:
        values, unsure = self._model.predict(flips)
        change = (1 - 2 * self._base[flips]) * (flips != NO_FLIP)
        n_needed, n_barred = (
            (self._base & columns).sum() + change * columns[flips]
            for columns in (self._needed, self._barred)
        )
        return Prediction(values, unsure | (n_needed == 0) | (n_barred > 0))

    def undecided(self) -> Mask | None:
        return self._model.undecided()
