"""The timing loop: one random subset for each of many evenly spread sizes."""

import time
from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import NDArray

from .._process import no_garbage_collection

#: Takes a boolean mask of features; returns seconds, or NaN if that subset could not be timed.
Measure = Callable[[NDArray[np.bool_]], float]


def iter_timings(
    measure: Measure,
    n_features: int,
    *,
    n_sizes: int,
    max_time: float | None,
    rng: np.random.Generator,
    verbose: int,
) -> Iterator[tuple[NDArray[np.bool_], float]]:
    """Yield ``(mask, seconds)`` as each subset is timed; see `time_sizes`."""
    from tqdm.auto import tqdm  # Slow to import in a notebook, and few fits get here.

    def subset(weight: int) -> NDArray[np.bool_]:
        return rng.permutation(n_features) < weight

    deadline = time.monotonic() + (np.inf if max_time is None else max_time)
    # In random order, a machine that speeds up or slows down adds noise but no slope, and a run
    # that ends early still covers the range.
    sizes = rng.permutation(np.linspace(1, n_features, n_sizes).round().astype(int))
    # The first call pays for imports, compilation and cold caches.
    measure(subset(1))
    with tqdm(sizes.tolist(), desc="Timing subsets", unit="subset", disable=not verbose) as bar:
        for weight in bar:
            mask = subset(weight)
            with no_garbage_collection():
                seconds = measure(mask)
            if not np.isnan(seconds):
                yield mask, float(seconds)
            if time.monotonic() >= deadline:
                return


def time_sizes(
    measure: Measure,
    n_features: int,
    *,
    n_sizes: int,
    max_time: float | None,
    rng: np.random.Generator,
    verbose: int,
) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    """Time one random subset for each of ``n_sizes`` sizes from 1 to ``n_features``.

    Sizes repeat when there are fewer features than ``n_sizes``. One warm-up call is discarded, and
    so is every call that returns NaN. After the first subset, none starts once ``max_time``
    seconds have passed. Errors and Ctrl-C reach the caller. Returns the weights and the seconds.
    """
    timings = iter_timings(
        measure, n_features, n_sizes=n_sizes, max_time=max_time, rng=rng, verbose=verbose
    )
    rows = [(mask.sum(), seconds) for mask, seconds in timings]
    weights, seconds = np.array(rows, dtype=float).reshape(-1, 2).T
    return weights.astype(np.int64), seconds
