"""Whole default fits on big tables: time, memory, ``max_time`` and the forecast of the time left.

Times are in units of one ``cross_val_score`` on all columns, and memory is beyond the table's own.
"""

import argparse
import contextlib
import io
import re
import warnings
from time import perf_counter

import numpy as np
from evaluators import forget_peak, in_new_process, peak_megabytes
from lightgbm import LGBMRegressor
from sklearn.base import clone
from sklearn.linear_model import Ridge
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsRegressor
from threadpoolctl import threadpool_limits

from skl_sls import SLS4CFFSelector

BOOSTER = LGBMRegressor(n_estimators=60, n_jobs=1, verbose=-1)
#: The estimator, the table's shape and ``max_time``.
CASES = {
    "ridge-tall": (Ridge(), (600_000, 80), None),
    "ridge-wide": (Ridge(), (100, 100_000), None),
    "lightgbm": (BOOSTER, (150_000, 100), None),
    "lightgbm-small": (BOOSTER, (3000, 60), None),
    "ridge-timed": (Ridge(), (200_000, 500), 5),
    "neighbours-timed": (KNeighborsRegressor(), (100_000, 40), 5),
    "lightgbm-timed": (BOOSTER, (150_000, 100), 5),
}
N_TRUE, N_HELD_OUT = 20, 2000


class Terminal(io.StringIO):
    """Notes when each forecast of the time left was shown."""

    def __init__(self):
        super().__init__()
        self.start, self.times, self.forecasts = perf_counter(), [], []

    def write(self, text):
        self.times.append(perf_counter() - self.start)
        if found := re.search(r"(\d+):(\d\d) left", text):
            self.forecasts.append((self.times[-1], 60 * int(found[1]) + int(found[2])))
        return len(text)


def table(n_rows, n_columns):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n_rows + N_HELD_OUT, n_columns), dtype=np.float32)
    effects = np.geomspace(1, 0.1, N_TRUE, dtype=np.float32)
    y = X[:, :N_TRUE] @ effects + rng.standard_normal(len(X), dtype=np.float32)
    return X[:n_rows], y[:n_rows], X[n_rows:], y[n_rows:]


def measure(name):
    estimator, shape, max_time = CASES[name]
    for small in (300, 30), (60, 3000):  # Loads the kernels.
        SLS4CFFSelector(estimator, max_evals=30, verbose=0).fit(*table(*small)[:2])
    X, y, X_new, y_new = table(*shape)
    selector = SLS4CFFSelector(estimator, max_time=max_time, verbose=1, random_state=0)
    forget_peak()
    before = peak_megabytes()
    with contextlib.redirect_stderr(Terminal()) as terminal:
        selector.fit(X, y)
    seconds, used = perf_counter() - terminal.start, peak_megabytes() - before
    fresh = clone(estimator).fit(selector.transform(X), y).score(selector.transform(X_new), y_new)
    text = f"{name}: {seconds:.1f} s"
    if max_time is None:
        start = perf_counter()
        cross_val_score(estimator, X, y)
        text += f", {seconds / (perf_counter() - start):.2f} CVs"
    # The bar shows whole seconds, so the last two say nothing.
    shown = [
        left / (seconds - at) for at, left in terminal.forecasts if seconds / 10 < at < seconds - 2
    ]
    print(
        f"{text}; {used:.0f} MB, {used * 2**20 / X.nbytes:.1f} times the table; "
        f"{selector.support_.sum()} columns, {selector.support_[:N_TRUE].sum()} of them true; "
        f"R^2 {fresh:.3f} held out, {selector.unseen_score_:.3f} expected; first output after "
        f"{terminal.times[0]:.2f} s, time left {min(shown, default=1):.2f} to "
        f"{max(shown, default=1):.2f} times the truth",
        flush=True,
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--case", nargs="+", choices=CASES, default=CASES)
    warnings.simplefilter("ignore")
    threadpool_limits(1)
    for case in parser.parse_args().case:
        in_new_process(measure, case)
