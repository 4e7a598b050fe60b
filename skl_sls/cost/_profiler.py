"""Time an estimator against the number of features, as in section 7.2 of the paper."""

import platform
import time
import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ._preset import preset_for
from ._profile import CostProfile
from ._timing import Measure, iter_timings

if TYPE_CHECKING:
    from ..evaluation import Problem


def profile_cost(
    estimator: Any,
    X: Any,
    y: Any = None,
    *,
    cv: Any = None,
    scoring: Any = None,
    groups: Any = None,
    params: dict[str, Any] | None = None,
    n_sizes: int = 100,
    max_time: float | None = None,
    n_threads: int | None = 1,
    timer: Callable[[], float] = time.perf_counter,
    name: str | None = None,
    verbose: int = 0,
    random_state: Any = None,
) -> CostProfile:
    """Measure how an estimator's time grows with the number of features.

    After a warm-up, one random subset is timed for each of ``n_sizes`` evenly spread sizes, in
    random order. Ctrl-C ends the run and returns the timings so far. A subset on which the
    estimator fails is left out, unless it fails on all the columns together too.

    Parameters
    ----------
    estimator : estimator
        Any scikit-learn estimator or Pipeline. It is cloned for each fit.
    X : array, data frame or sparse matrix
        The estimator gets subsets of the same kind.
    y : array-like, optional
        The target.
    cv : int, splitter or iterable, optional
        By default one fit on all rows is timed. With ``cv``, the whole cross-validated evaluation
        is: fitting and scoring on every fold.
    scoring : str, callable, list, tuple or dict, optional
        The scorer, for use with ``cv``. Of several, the first is timed, as a search uses no other.
    groups : array-like, optional
        Groups for the splitter, for use with ``cv``.
    params : dict, optional
        Fit parameters, such as ``sample_weight``.
    n_sizes : int, default=100
        How many subsets to time. Sizes repeat if there are fewer features.
    max_time : float, optional
        No subset but the first starts after this many seconds.
    n_threads : int or None, default=1
        The limit on BLAS and OpenMP threads; None sets none. The estimator's ``n_jobs`` is kept.
    timer : callable, default=time.perf_counter
        The clock. On a busy machine `time.process_time` is steadier, but it does not see work
        that the estimator does in other processes.
    name : str, optional
        The data set's name in the report. By default, the name that `load_openml` gave ``X``.
    verbose : int, default=0
        1 shows a progress bar.
    random_state : int, random generator or None
        Seeds the subsets and their order.

    Returns
    -------
    CostProfile

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> from sklearn.tree import DecisionTreeClassifier
    >>> from skl_sls.cost import profile_cost
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> profile = profile_cost(DecisionTreeClassifier(), X, y, n_sizes=15, random_state=0)
    >>> len(profile.timings), type(profile.model).__name__
    (15, 'LinearCost')
    """
    # The search and the chains import this package, and must not pay for scikit-learn.
    from threadpoolctl import threadpool_limits

    from .._checks import check_parameters, is_count, make_seed
    from .._data import as_table
    from .._process import warnings_once
    from ..evaluation import make_problem

    check_parameters(max_time=max_time)
    if not is_count(n_sizes) or n_sizes < 2:
        raise ValueError(f"n_sizes must be an integer of at least 2, got {n_sizes!r}.")
    if not (n_threads is None or is_count(n_threads)):
        raise ValueError(f"n_threads must be a positive integer or None, got {n_threads!r}.")
    if not callable(timer):
        raise ValueError(f"timer must be a function that returns seconds, got {timer!r}.")
    if name is None:
        name = getattr(X, "attrs", {}).get("name", "data")
    seed = make_seed(random_state)
    X = as_table(X)
    n_samples, n_features = X.shape

    if cv is None:
        if scoring is not None or groups is not None:
            raise ValueError("scoring and groups need cv; with cv=None only training is timed.")
        # Neither this fold nor this scorer is used; an estimator need not even have a score.
        unused: dict[str, Any] = {"cv": [([0], [0])], "scoring": lambda *_, sample_weight=0: 0.0}
        problem = make_problem(estimator, X, y, seed=seed, params=params, **unused)
        measure, timed = _training(problem, timer), "training"
    else:
        problem = make_problem(
            estimator, X, y, cv=cv, scoring=scoring, seed=seed, groups=groups, params=params
        )
        measure, timed = _evaluation(problem, timer), f"{len(problem.folds)}-fold evaluation"

    tolerant = _Tolerant(measure, n_features)
    rng = np.random.default_rng(seed)
    rows = []
    stop_reason = "complete"
    try:
        with warnings_once(), threadpool_limits(n_threads):
            for row in iter_timings(
                tolerant, n_features, n_sizes=n_sizes, max_time=max_time, rng=rng, verbose=verbose
            ):
                rows.append(row)
    except KeyboardInterrupt:
        if not rows:
            raise
        stop_reason = "interrupted"
        warnings.warn(f"Interrupted; keeping {len(rows)} of {n_sizes} timings.", stacklevel=2)
    # One of the calls was the warm-up.
    n_tried = tolerant.n_calls - 1
    if not rows:
        raise ValueError(f"estimator={estimator!r} failed on all {n_tried} subsets.") from (
            tolerant.error
        )
    if stop_reason == "complete":
        if n_tried < n_sizes:
            stop_reason = "max_time"
        if len(rows) < n_tried:
            warnings.warn(
                f"{n_tried - len(rows)} of {n_tried} subsets failed and were left out. "
                f"The last error was {tolerant.error!r}.",
                stacklevel=2,
            )
    masks, seconds = zip(*rows, strict=True)
    return CostProfile(
        np.array(masks),
        np.array(seconds),
        name=str(name),
        estimator=" ".join(repr(estimator).split()),
        n_samples=int(n_samples),
        timed=timed,
        timer=getattr(timer, "__name__", type(timer).__name__),
        n_threads=None if n_threads is None else int(n_threads),
        machine=_machine(),
        stop_reason=stop_reason,
        search=_search(problem, timed),
    )


def _search(problem: Problem, timed: str) -> tuple[str, str, bool]:
    """Return what decides the default search's work."""
    from sklearn.metrics import check_scoring

    if timed == "training" and hasattr(problem.estimator, "score"):
        rows, scorer = np.arange(problem.X.shape[0]), check_scoring(problem.estimator)
        problem = replace(problem, folds=[(rows, rows)], scoring=None, scorer=scorer)
    preset = preset_for(problem)
    return preset.kind, "linear" if preset.linear else "trees", preset.pairwise


def _training(problem: Problem, timer: Callable[[], float]) -> Measure:
    from ..evaluation import FoldScorer

    prepare = FoldScorer(problem).prepare
    target = [] if problem.y is None else [problem.y]

    def measure(mask: NDArray[np.bool_]) -> float:
        cut, X = prepare(mask)
        start = timer()
        cut.estimator.fit(X, *target, **cut.params)
        return timer() - start

    return measure


def _evaluation(problem: Problem, timer: Callable[[], float]) -> Measure:
    from ..evaluation import FoldScorer

    score = FoldScorer(problem)

    def measure(mask: NDArray[np.bool_]) -> float:
        start = timer()
        for fold in range(len(problem.folds)):
            score(mask, fold)
        return timer() - start

    return measure


class _Tolerant:
    """Turns the failure of a subset, such as too few columns for a PCA, into NaN."""

    def __init__(self, measure: Measure, n_features: int) -> None:
        self._measure = measure
        self._everything = np.ones(n_features, dtype=bool)
        self.n_calls = 0
        self.error: Exception | None = None

    def __call__(self, mask: NDArray[np.bool_]) -> float:
        self.n_calls += 1
        first = self.error is None
        try:
            return self._measure(mask)
        except Exception as error:
            self.error = error
        if first:
            # If a column is unreadable, the subsets that avoid it would give a false profile.
            self._measure(self._everything)
        return np.nan


def _machine() -> str:
    import joblib
    import sklearn

    return (
        f"{platform.system()} {platform.machine()}, {joblib.cpu_count()} cores, "
        f"Python {platform.python_version()}, scikit-learn {sklearn.__version__}, "
        f"NumPy {np.__version__}"
    )
