"""Cost models: what one evaluation costs, as a function of the subset's weight."""

from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._public import public

#: A built-in model, or any function from one integer weight to a non-negative cost.
Cost = Callable[[Any], Any]


class _CostModel:
    """A model that takes a whole array of weights in one call."""

    def __call__(self, weight: ArrayLike) -> NDArray[np.float64]:
        raise NotImplementedError


@public("skl_sls.cost")
@dataclass(frozen=True)
class ConstantCost(_CostModel):
    """Every evaluation costs 1.

    Examples
    --------
    >>> float(ConstantCost()(7))
    1.0
    """

    def __call__(self, weight: ArrayLike) -> NDArray[np.float64]:
        return np.ones_like(weight, dtype=float)[()]


@public("skl_sls.cost")
@dataclass(frozen=True)
class LinearCost(_CostModel):
    """An evaluation of ``w`` features costs ``alpha * w + beta``.

    Parameters
    ----------
    alpha : float, default=1.0
        Cost per feature; not negative.
    beta : float, default=0.0
        Cost of an evaluation whatever its size; not negative.

    Examples
    --------
    >>> float(LinearCost(2, 1)(7))
    15.0
    """

    alpha: float = 1.0
    beta: float = 0.0

    def __post_init__(self) -> None:
        for name, value in (("alpha", self.alpha), ("beta", self.beta)):
            if not (isinstance(value, Real) and 0 <= float(value) < np.inf):
                raise ValueError(f"{name} must be finite and not negative, got {value!r}.")

    def __call__(self, weight: ArrayLike) -> NDArray[np.float64]:
        return float(self.alpha) * np.asarray(weight, dtype=float) + float(self.beta)


@public("skl_sls.cost")
@dataclass(frozen=True)
class QuadraticCost(_CostModel):
    """An evaluation of ``w`` features costs ``w ** 2``.

    Examples
    --------
    >>> float(QuadraticCost()(7))
    49.0
    """

    def __call__(self, weight: ArrayLike) -> NDArray[np.float64]:
        return np.asarray(weight, dtype=float) ** 2


@public("skl_sls.cost")
@dataclass(frozen=True)
class ExponentialCost(_CostModel):
    """An evaluation of ``w`` features costs ``2 ** w``.

    Examples
    --------
    >>> float(ExponentialCost()(7))
    128.0
    """

    def __call__(self, weight: ArrayLike) -> NDArray[np.float64]:
        with np.errstate(over="ignore"):
            return np.exp2(np.asarray(weight, dtype=float))


def cost_table(cost: Cost, n_bits: int) -> NDArray[np.float64]:
    """Return the cost of each weight from 0 to ``n_bits``."""
    if isinstance(cost, type):
        raise ValueError(f"cost must be an instance such as {cost.__name__}(), got the class.")
    if not callable(cost):
        raise ValueError(f"cost must be a cost model or a function of the weight, got {cost!r}.")
    if isinstance(cost, _CostModel):
        return cost(np.arange(n_bits + 1))
    # A user's function need not take arrays.
    table = np.empty(n_bits + 1)
    for weight in range(n_bits + 1):
        try:
            table[weight] = float(cost(weight))
        except (ArithmeticError, TypeError, ValueError) as error:
            raise ValueError(
                f"cost must give one float for each weight from 0 to {n_bits}, "
                f"but failed at weight {weight}: {error}"
            ) from error
    bad = np.flatnonzero(~(table >= 0))
    if bad.size:
        raise ValueError(
            f"cost must not be negative or NaN, got {table[bad[0]]} at weight {bad[0]}."
        )
    return table
