"""Fit the linear cost model to timings."""

import numpy as np
from numpy.typing import ArrayLike

from ._models import LinearCost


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
