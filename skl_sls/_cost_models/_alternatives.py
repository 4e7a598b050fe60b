"""Models to try when a straight line fits the timings badly."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._public import public
from ._fit import MIN_TIMINGS, fit_linear, r_squared
from ._models import _CostModel

Masks = NDArray[np.bool_]
Seconds = NDArray[np.float64]

POWERS = (-2, -1, -0.5, 0.25, 0.5, 0.75, 1.25, 1.5, 1.75, 2, 2.5, 3, 4)
MAX_COLUMNS = 4
N_FOLDS = 10
#: A curve or a column must explain this share of the timings' variance, so that it matters.
MIN_GAIN_OF_VARIANCE = 0.03
#: A curve must cut the line's held-out error by this share, so that it is no fluke.
MIN_GAIN_OF_ERROR = 0.15
#: How often a column may pass the test by chance.
FALSE_ALARMS = 0.01


@public("skl_sls.cost")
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


@public("skl_sls.cost")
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


def _fit_curve(weights: NDArray[np.int64], seconds: Seconds) -> CurvedCost:
    from scipy.optimize import lsq_linear  # Too slow to import for every search.

    w, unit = weights.astype(float), seconds.max() or 1
    fits = []
    for power in POWERS:
        terms = np.column_stack([w**power, w, np.ones_like(w)])
        scale = terms.max(axis=0)
        # nnls fails, or errs, on some timings in SciPy 1.12 to 1.15.
        found = lsq_linear(terms / scale, seconds / unit, (0, np.inf), "bvls", tol=1e-14)
        factors, error = found.x * unit, found.cost
        factors[factors < 1e-9 * factors.max()] = 0  # The solver's rounding error.
        gamma, alpha, beta = (factors / scale).tolist()
        fits.append((error, CurvedCost(gamma, power, alpha, beta)))
    return min(fits, key=lambda fit: fit[0])[1]


def _find_curve(weights: NDArray[np.int64], seconds: Seconds) -> CurvedCost | None:
    """Return the best curve, if it predicts held-out timings clearly better than the line."""
    # Every fold spans the range of sizes.
    fold = weights.argsort(kind="stable").argsort() % N_FOLDS

    def held_out_error(fit: Callable[[NDArray[np.int64], Seconds], _CostModel]) -> float:
        tests = (fold == k for k in range(N_FOLDS))
        errors = [seconds[t] - fit(weights[~t], seconds[~t])(weights[t]) for t in tests]
        return float(np.mean(np.concatenate(errors) ** 2))

    line = held_out_error(fit_linear)
    least_gain = max(MIN_GAIN_OF_ERROR * line, MIN_GAIN_OF_VARIANCE * float(seconds.var()))
    if line > least_gain and line - held_out_error(_fit_curve) > least_gain:
        return _fit_curve(weights, seconds)
    return None


def _find_columns(masks: Masks, seconds: Seconds) -> ColumnCost | None:
    """Add columns to the line while one goes with the residuals more than chance allows.

    The test is on the ranks of the residuals, so that a few disturbed timings neither hide a
    column nor fake one, with Bonferroni's correction for the number of columns.
    """
    from scipy import stats

    n, n_features = masks.shape
    terms = np.column_stack([masks.sum(axis=1), np.ones(n)])
    counts = masks.sum(axis=0)
    columns: list[int] = []
    while len(columns) < MAX_COLUMNS:
        basis = np.linalg.qr(terms)[0]
        both = np.column_stack([seconds, stats.rankdata(seconds - basis @ (basis.T @ seconds))])
        both -= basis @ (basis.T @ both)
        # einsum reads the booleans as they are, where a product would copy them as floats.
        products = np.einsum("ij,ik->kj", masks, np.column_stack([both, basis]))
        unexplained = counts - (products[2:] ** 2).sum(axis=0)
        gains, rank_gains = products[:2] ** 2 / np.where(unexplained > 1e-6, unexplained, np.inf)
        best = int(rank_gains.argmax())
        # By chance alone, a squared partial correlation follows this distribution.
        chance = stats.beta.isf(FALSE_ALARMS / n_features, 0.5, (n - terms.shape[1] - 1) / 2)
        significant = rank_gains[best] > chance * (both[:, 1] @ both[:, 1])
        if not (significant and gains[best] > MIN_GAIN_OF_VARIANCE * n * seconds.var()):
            break
        columns.append(best)
        terms = np.column_stack([terms, masks[:, best]])
    alpha, beta, *effects = np.linalg.lstsq(terms, seconds, rcond=None)[0].tolist()
    return ColumnCost(alpha, beta, tuple(columns), tuple(effects), n_features) if columns else None


def find_better_model(masks: Masks, seconds: Seconds) -> Alternative | None:
    """Return a model that fits clearly better than the line, if there is one."""
    weights = masks.sum(axis=1)
    if len(weights) < MIN_TIMINGS or np.ptp(weights) == 0 or np.ptp(seconds) == 0:
        return None
    rivals: list[Alternative | None] = [
        _find_curve(weights, seconds),
        _find_columns(masks, seconds),
    ]
    found = [model for model in rivals if model is not None]
    return max(found, key=lambda model: r_squared(seconds, model.predict(masks)), default=None)
