"""Fit the linear cost model to timings."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._models import LinearCost

#: With fewer timings than this, neither an interval nor a verdict on the line means anything.
MIN_TIMINGS = 10


def fit_linear(weights: ArrayLike, seconds: ArrayLike) -> LinearCost:
    """Return the least-squares line whose slope and intercept are not negative.

    Timings that are NaN or infinite are left out. Timings of one size alone say nothing of a
    slope, so they give a flat line at their mean.
    """
    w, t = np.asarray(weights, dtype=float), np.asarray(seconds, dtype=float)
    if w.ndim != 1 or w.shape != t.shape:
        raise ValueError(
            f"weights and seconds must be 1-D and equally long, got shapes {w.shape} and {t.shape}."
        )
    timed = np.isfinite(t)
    if not timed.all():
        w, t = w[timed], t[timed]
    if t.size == 0:
        raise ValueError("seconds holds no finite timing to fit a cost model to.")
    if t.min() < 0:
        raise ValueError(f"seconds must not be negative, got {t.min()}.")

    # With two unknowns the constrained optimum is the free one, or lies on the bound that the
    # free one breaks. It cannot break both, as the timings are not negative.
    w_mean, t_mean = float(w.mean()), float(t.mean())
    centred = w - w_mean
    covariance = float(centred @ (t - t_mean))
    if covariance <= 0 or w.min() == w.max():
        return LinearCost(0.0, t_mean)
    alpha = covariance / float(centred @ centred)
    beta = t_mean - alpha * w_mean
    return LinearCost(alpha, beta) if beta >= 0 else fit_through_origin(w, t)


def fit_through_origin(weights: ArrayLike, seconds: ArrayLike) -> LinearCost:
    """Return the least-squares line with no intercept, as in section 7.2 of the paper."""
    w, t = np.asarray(weights, dtype=float), np.asarray(seconds, dtype=float)
    return LinearCost(float(w @ t / (w @ w)), 0.0)


def r_squared(seconds: NDArray[np.float64], fitted: NDArray[np.float64]) -> float:
    """Return the centred R^2: 1 for a perfect fit, 0 for the mean, NaN if the timings are equal."""
    if seconds.min() == seconds.max():
        return np.nan
    return float(1 - np.mean((seconds - fitted) ** 2) / seconds.var())


def intervals(
    weights: NDArray[np.int64], seconds: NDArray[np.float64]
) -> tuple[tuple[float, float], tuple[float, float]]:
    """Return 95% intervals for the alpha and the beta of `fit_linear`.

    They come from a percentile bootstrap. The textbook formula does not apply: timing noise grows
    with the time, and the estimates stop at zero.
    """
    n = len(weights)
    if n < MIN_TIMINGS or weights.min() == weights.max():
        return (0.0, np.inf), (0.0, np.inf)
    rng = np.random.default_rng(0)
    resamples = (rng.integers(n, size=n) for _ in range(1000))
    lines = [fit_linear(weights[rows], seconds[rows]) for rows in resamples]
    low, high = np.quantile([(line.alpha, line.beta) for line in lines], [0.025, 0.975], axis=0)
    return (float(low[0]), float(high[0])), (float(low[1]), float(high[1]))
