"""Models to try when a straight line fits the timings badly."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._fit import MIN_TIMINGS, fit_linear
from ._models import _CostModel

Masks = NDArray[np.bool_]
Seconds = NDArray[np.float64]

POWERS = (-2, -1, -0.5, 0.25, 0.5, 0.75, 1.25, 1.5, 1.75, 2, 2.5, 3, 4)
MAX_COLUMNS = 4
N_FOLDS = 10
#: A rival must cut the line's held-out error by this share of that error, so that it is no fluke,
MIN_GAIN_OF_ERROR = 0.15
#: and by this share of the timings' variance, so that it matters.
MIN_GAIN_OF_VARIANCE = 0.03


@dataclass(frozen=True)
class CurvedCost(_CostModel):
    """``w`` features cost ``gamma * w ** power + alpha * w + beta``; no factor is negative."""

    gamma: float
    power: float
    alpha: float
    beta: float

    def __call__(self, weight: ArrayLike) -> Seconds:
        w = np.asarray(weight, dtype=float)
        # The empty subset is never timed, and a negative power has no value there.
        return self.gamma * np.maximum(w, 1) ** self.power + self.alpha * w + self.beta

    def predict(self, masks: Masks) -> Seconds:
        """Return the cost of each row's subset."""
        return self(masks.sum(axis=1))

    def __str__(self) -> str:
        return _formula([(self.gamma, f" w^{self.power:g}"), (self.alpha, " w"), (self.beta, "")])


@dataclass(frozen=True)
class ColumnCost(_CostModel):
    """A line, plus ``effects[i]`` seconds for a subset that holds column ``columns[i]``.

    Called with a weight, it gives the mean over the subsets of that size.
    """

    alpha: float
    beta: float
    columns: tuple[int, ...]
    effects: tuple[float, ...]
    n_features: int

    def __call__(self, weight: ArrayLike) -> Seconds:
        slope = self.alpha + sum(self.effects) / self.n_features
        return np.maximum(slope * np.asarray(weight, dtype=float) + self.beta, 0)

    def predict(self, masks: Masks) -> Seconds:
        """Return the cost of each row's subset."""
        extra = masks[:, list(self.columns)] @ np.array(self.effects)
        return self.alpha * masks.sum(axis=1) + self.beta + extra

    def __str__(self) -> str:
        holds = [f" [has column {column}]" for column in self.columns]
        return _formula(
            [(self.alpha, " w"), (self.beta, ""), *zip(self.effects, holds, strict=True)]
        )


Alternative = CurvedCost | ColumnCost


def _formula(terms: list[tuple[float, str]]) -> str:
    shown = [f"{factor:.3g}{name}" for factor, name in terms if factor]
    return " + ".join(shown).replace("+ -", "- ")


def _fit_curve(masks: Masks, seconds: Seconds) -> CurvedCost:
    from scipy.optimize import nnls  # Too slow to import for every search.

    w = masks.sum(axis=1).astype(float)
    fits = []
    for power in POWERS:
        terms = np.column_stack([w**power, w, np.ones_like(w)])
        scale = terms.max(axis=0)
        factors, error = nnls(terms / scale, seconds)
        factors[factors < 1e-9 * factors.max()] = 0  # The solver's rounding error.
        gamma, alpha, beta = (factors / scale).tolist()
        fits.append((error, CurvedCost(gamma, power, alpha, beta)))
    return min(fits, key=lambda fit: fit[0])[1]


def _fit_columns(masks: Masks, seconds: Seconds) -> ColumnCost:
    """Add columns to the line one at a time, while one explains more than the best would by luck.

    The bar is Foster and George's risk inflation criterion, 2 log(columns).
    """
    n, n_features = masks.shape
    least_gain = 1 - np.exp(-2 * np.log(n_features) / n)
    terms = np.column_stack([masks.sum(axis=1), np.ones(n)])
    counts = masks.sum(axis=0)
    columns: list[int] = []
    while len(columns) < MAX_COLUMNS:
        basis = np.linalg.qr(terms)[0]
        residuals = seconds - basis @ (basis.T @ seconds)
        # einsum reads the booleans as they are, where a product would copy them as floats.
        products = np.einsum("ij,ik->kj", masks, np.column_stack([residuals, basis]))
        unexplained = counts - (products[1:] ** 2).sum(axis=0)
        gains = products[0] ** 2 / np.where(unexplained > 1e-6, unexplained, np.inf)
        if gains.max() <= least_gain * (residuals @ residuals):
            break
        columns.append(int(gains.argmax()))
        terms = np.column_stack([terms, masks[:, columns[-1]]])
    alpha, beta, *effects = np.linalg.lstsq(terms, seconds, rcond=None)[0].tolist()
    return ColumnCost(alpha, beta, tuple(columns), tuple(effects), n_features)


def find_better_model(masks: Masks, seconds: Seconds) -> Alternative | None:
    """Return the model that predicts held-out timings clearly better than the line, if any."""
    weights = masks.sum(axis=1)
    if len(weights) < MIN_TIMINGS or weights.min() == weights.max():
        return None
    # Every fold spans the range of sizes.
    fold = weights.argsort(kind="stable").argsort() % N_FOLDS

    def held_out_error(predict: Callable[[Masks, Masks], Seconds]) -> float:
        tests = (fold == k for k in range(N_FOLDS))
        errors = [seconds[test] - predict(~test, test) for test in tests]
        return float(np.mean(np.concatenate(errors) ** 2))

    def error_of(fit: Callable[[Masks, Seconds], Alternative]) -> float:
        return held_out_error(
            lambda train, test: fit(masks[train], seconds[train]).predict(masks[test])
        )

    line = held_out_error(
        lambda train, test: fit_linear(weights[train], seconds[train])(weights[test])
    )
    to_beat = line - max(MIN_GAIN_OF_ERROR * line, MIN_GAIN_OF_VARIANCE * float(seconds.var()))
    if to_beat <= 0 or seconds.min() == seconds.max():
        return None
    curve, by_column = error_of(_fit_curve), error_of(_fit_columns)
    if by_column < min(curve, to_beat) and (model := _fit_columns(masks, seconds)).columns:
        return model
    return _fit_curve(masks, seconds) if curve < to_beat else None
