"""The evaluator that asks a family of models for a whole neighbourhood at once."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, cached_property
from time import perf_counter
from typing import TYPE_CHECKING, Self

import numpy as np
from joblib import effective_n_jobs
from sklearn import get_config

from ..._data import FeatureMap
from ..._process import no_garbage_collection
from ..._types import Floats, Indices, Mask
from ...search import ITSELF, NO_FLIP, Batch, Batches, Failure, Objective, flipped
from .._family import Family, Unsupported
from .._problem import Problem
from .._protocol import FoldResult, FoldResults, Request
from ..refit import FoldScorer, Task, run_task
from ._families import Entry, final_step, find_family
from ._groups import over_bits
from ._threads import Threads

if TYPE_CHECKING:
    from ._preparation import Preparation
    from ._scoring import Metric

#: The caller can stop between blocks, so each should take about this long at most.
_BLOCK_SECONDS = 0.15
#: A block's predictions for one fold should still be in the processor's cache when they are scored.
_BLOCK_BYTES = 2**23
#: Blocks start this small, and grow by at most this factor once their cost is known.
_GROWTH = 8
#: The relative error of a score that is added up in float32.
_FLOAT32_SCORE = 1e-6


# Loading numba makes many lasting objects, and searching them adds 0.2 s to a first fit.
@no_garbage_collection()
def accelerate(problem: Problem, *, n_jobs: int | None = None) -> "AcceleratedEvaluator":
    """Return an accelerated evaluator, or raise `Unsupported` with the reason why there is none."""
    preparation = _prepared(problem)[1]
    threads = Threads(effective_n_jobs(n_jobs))
    folds: dict[int, tuple[Family, Metric]] = {}
    with _errors_decline(), threads:
        threads.run(
            lambda fold: folds.update({fold: preparation.build(fold)}),
            range(len(problem.folds)),
            preparation.threads_that_fit(threads),
        )
    in_order = [folds[fold] for fold in sorted(folds)]
    return AcceleratedEvaluator(problem, in_order, threads, preparation.last_step)


def supported_family(problem: Problem) -> Entry:
    """Return the family that can stand in for the estimator, or raise `Unsupported`.

    This builds no fold, so it is quick, and `accelerate` may still find a reason to decline.
    """
    return _prepared(problem)[0]


@no_garbage_collection()
def _prepared(problem: Problem) -> tuple[Entry, "Preparation"]:
    entry = find_family(problem.estimator)
    if entry is None:
        name = type(final_step(problem.estimator)).__name__
        raise Unsupported(f"{name} has no accelerated evaluator")
    # Imported late, like the family, because it loads numba.
    from ._preparation import Preparation

    with _errors_decline():
        return entry, Preparation(problem, entry.load())


@contextmanager
def _errors_decline() -> Iterator[None]:
    try:
        yield
    except (ValueError, TypeError, AttributeError) as error:
        # The generic evaluator meets the same error, and reports it as the estimator's.
        raise Unsupported(f"{type(error).__name__}: {error}") from error


class AcceleratedEvaluator:
    """Scores flips with one family model for each fold, and with the real estimator when unsure.

    It uses its threads only inside a ``with`` block.
    """

    refits = False

    def __init__(
        self,
        problem: Problem,
        folds: list[tuple[Family, "Metric"]],
        threads: Threads,
        last_step: Callable[[int, bool], FoldScorer | None],
    ) -> None:
        self._problem = problem
        self._last_step = cache(last_step)
        self._models = [model for model, _ in folds]
        self._metrics = [metric for _, metric in folds]
        self._threads = threads
        self.name, self._stride = self._models[0].name, self._models[0].stride
        #: The first exception that an evaluation raised.
        self.first_error: BaseException | None = None
        #: How many fold scores came from the real estimator.
        self.n_refits = 0
        self._base = b""
        # One thread's seconds for the last move, and for each flip of the last block.
        self._move_seconds = self._flip_seconds = 0.0
        flip_bytes = max(metric.truth.prediction_bytes() for metric in self._metrics)
        # Scoring makes a few temporary arrays as large as the predictions.
        allowed = min(_BLOCK_BYTES, int(get_config()["working_memory"] * 2**20) // 8)
        self._largest_block = max(1, allowed // flip_bytes)
        self._block = self._block_near(_GROWTH, 1)

    def __enter__(self) -> Self:
        self._threads.__enter__()
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        """End the threads."""
        self._threads.__exit__()

    def __call__(
        self, base: Mask, flips: Indices, racing_threshold: Floats | None = None
    ) -> Batches:
        flips = np.ascontiguousarray(flips, dtype=np.intp)
        done = 0
        while done < len(flips):
            block = flips[done : done + self._block]
            done += len(block)
            start = perf_counter()
            self._move(base)
            scores = self._score(base, block)
            seconds = np.full(len(block), (perf_counter() - start) / len(block))
            if np.isfinite(scores).all():
                yield Batch(scores, seconds, {})
            else:
                yield from self._refit(base, block, scores, seconds)

    def over(self, features: FeatureMap) -> Objective:
        """Return an objective over the bits of ``features``."""
        return over_bits(features, self)

    def score_each(self, requests: Sequence[Request]) -> FoldResults:
        """Score a subset of its own on each of some folds. There are no importances."""
        for mask, fold, _ in requests:
            start, self._base = perf_counter(), b""
            model, metric = self._models[fold], self._metrics[fold]
            model.move(mask.copy())
            values, unsure = model.predict(ITSELF)
            score = np.nan if unsure[0] else float(metric.scores(values)[0])
            if np.isfinite(score):
                shares = metric.row_scores(values[0], score)
                yield FoldResult(score, perf_counter() - start, row_scores=shares)
            else:
                self.n_refits += 1
                task = Task(mask, range(fold, fold + 1), request=Request(mask, fold))
                (result,) = run_task(self._whole, task)
                self.first_error = self.first_error or result.error
                yield result

    def agrees(self, mask: Mask, real_fold_scores: Floats) -> bool:
        """Tell whether the real estimator's scores for ``mask`` bear out ours."""
        self._move(mask)
        for model, metric, real in zip(self._models, self._metrics, real_fold_scores, strict=True):
            values, unsure = model.predict(ITSELF)
            score = np.nan if unsure[0] else metric.scores(values)[0]
            if not np.isfinite(score):
                continue
            # scikit-learn averages float32 predictions' losses in float32.
            tolerance = max(model.tolerance, _FLOAT32_SCORE * (values.dtype == np.float32))
            excess = abs(score - real) - tolerance * max(1.0, abs(real))
            if not (excess <= 0 or excess <= metric.slack(values[0], model.undecided())):
                return False
        return True

    def _move(self, base: Mask) -> None:
        key = base.tobytes()
        if key == self._base:
            return
        # An interrupt can leave the folds at different bases.
        self._base = b""
        # The models may keep it, and the caller may change its own later.
        base = base.copy()
        count = self._threads.worthwhile(self._move_seconds)
        start = perf_counter()
        self._threads.run(lambda model: model.move(base), self._models, count)
        self._move_seconds = (perf_counter() - start) * count
        self._base = key

    def _score(self, base: Mask, flips: Indices) -> Floats:
        """Return the families' scores, with NaN where they have none."""
        scores = np.full((len(flips), len(self._models)), np.nan)
        size = np.count_nonzero(base)
        if size <= 1:
            some_left = flips != (base.argmax() if size else NO_FLIP)
            if not some_left.all():
                if some_left.any():
                    scores[some_left] = self._score(base, flips[some_left])
                return scores

        def score(task: tuple[int, slice]) -> None:
            fold, part = task
            values, unsure = self._models[fold].predict(flips[part])
            n_unsure = np.count_nonzero(unsure)
            if not n_unsure:
                scores[part, fold] = self._metrics[fold].scores(values)
            elif n_unsure < len(unsure):
                scores[part, fold][~unsure] = self._metrics[fold].scores(values[~unsure])

        count = self._threads.worthwhile(self._flip_seconds * len(flips))
        start = perf_counter()
        self._threads.run(score, self._share_out(len(flips), count), count)
        seconds = max(perf_counter() - start, 1e-9) / len(flips)
        self._flip_seconds = seconds * count
        trusted = max(self._block, _GROWTH * len(flips))
        self._block = self._block_near(min(int(_BLOCK_SECONDS / seconds), trusted), count)
        return scores

    def _block_near(self, n_flips: int, n_threads: int) -> int:
        """Return a block size that gives each thread whole strides, if memory allows."""
        unit = self._stride * n_threads
        return min(max(1, n_flips // unit) * unit, self._largest_block)

    def _share_out(self, n_flips: int, n_threads: int) -> list[tuple[int, slice]]:
        """Return whole folds while there is one for every thread, then the others in parts."""
        n_folds = len(self._models)
        n_whole = n_folds - n_folds % n_threads
        width = -(-n_flips // (n_threads * self._stride)) * self._stride
        return [(fold, slice(None)) for fold in range(n_whole)] + [
            (fold, slice(first, first + width))
            for fold in range(n_whole, n_folds)
            for first in range(0, n_flips, width)
        ]

    @cached_property
    def _whole(self) -> FoldScorer:
        return FoldScorer(self._problem)

    def _real(self, mask: Mask, fold: int) -> float:
        """Return the real estimator's score, without refitting the Pipeline's steps if possible."""
        last_step = self._last_step(fold, bool(np.count_nonzero(mask) == 1))
        return last_step(mask, 0) if last_step and mask.any() else self._whole(mask, fold)

    def _refit(self, base: Mask, flips: Indices, scores: Floats, seconds: Floats) -> Batches:
        """Fill the gaps in a block's scores from the real estimator, yielding as time passes."""
        first, spent = 0, 0.0
        failures: dict[int, Failure] = {}
        for row in np.flatnonzero(~np.isfinite(scores).all(axis=1)).tolist():
            if spent > _BLOCK_SECONDS:
                yield Batch(scores[first:row], seconds[first:row], failures)
                first, spent, failures = row, 0.0, {}
            start = perf_counter()
            mask = flipped(base, flips[row])
            try:
                for fold in np.flatnonzero(~np.isfinite(scores[row])).tolist():
                    self.n_refits += 1
                    scores[row, fold] = np.nan
                    scores[row, fold] = self._real(mask, fold)
            except Exception as error:
                self.first_error = self.first_error or error
                failures[row - first] = Failure("failed", f"{type(error).__name__}: {error}")
            elapsed = perf_counter() - start
            seconds[row] += elapsed
            spent += elapsed
        yield Batch(scores[first:], seconds[first:], failures)
