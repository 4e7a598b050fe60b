"""The evaluator that asks a family of models for a whole neighbourhood at once."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from time import perf_counter
from typing import TYPE_CHECKING, Self

import numpy as np
from joblib import effective_n_jobs
from sklearn import get_config

from ..._data import FeatureMap, make_feature_map
from ..._process import no_garbage_collection
from ..._types import Floats, Indices, Mask
from ...search import Failure, flipped
from .._family import Unsupported
from .._parts import PartSums
from .._problem import Problem
from .._protocol import Answers, Evaluator, FoldResult, Request, Results
from ..columnwise import final_step
from ..metrics import is_stock_scorer
from ..refit import FoldScorer, Task, run_task
from ._families import Entry, find_family
from ._threads import Threads

if TYPE_CHECKING:
    from ._fold_model import Blocks, FoldModel
    from ._preparation import Preparation

#: The caller can stop between batches, so each should take about this long at most.
_BATCH_SECONDS = 0.15
#: A batch's predictions for one fold should still be in the processor's cache when they are scored.
_BATCH_BYTES = 2**23
#: Batches start this small, and grow by at most this factor once their cost is known.
_GROWTH = 8


# Loading numba makes many lasting objects, and searching them adds 0.2 s to a first fit.
@no_garbage_collection()
def accelerate(
    problem: Problem, features: FeatureMap | None = None, *, n_jobs: int | None = None
) -> AcceleratedEvaluator:
    """Return an accelerated evaluator, or raise `Unsupported` with the reason why there is none.

    Only the allowed columns of ``features`` are prepared. A subset with any other is refitted.
    """
    features = features or make_feature_map(problem.X.shape[1], None)
    preparation = _prepared(problem, features.allowed)[1]
    threads = Threads(effective_n_jobs(n_jobs))
    folds: dict[int, FoldModel] = {}
    with _errors_decline(), threads:
        threads.run(
            lambda fold: folds.update({fold: preparation.build(fold)}),
            range(len(problem.folds)),
            preparation.threads_that_fit(threads),
        )
    in_order = [folds[fold] for fold in sorted(folds)]
    return AcceleratedEvaluator(problem, features, in_order, threads)


def supported_family(problem: Problem, columns: Mask | None = None) -> Entry:
    """Return the family that can stand in for the estimator, or raise `Unsupported`.

    This builds no fold, so it is quick, and `accelerate` may still find a reason to decline.
    """
    return _prepared(problem, columns)[0]


@no_garbage_collection()
def _prepared(problem: Problem, columns: Mask | None) -> tuple[Entry, Preparation]:
    entry = find_family(problem.estimator)
    if entry is None:
        name = type(final_step(problem)).__name__
        raise Unsupported(f"{name} has no accelerated evaluator")
    if problem.pooled:
        raise Unsupported("the folds are too small for the metric, so predictions are pooled")
    # Imported late, like the family, because it loads numba.
    from ._preparation import Preparation

    with _errors_decline():
        return entry, Preparation(problem, entry.load(), columns)


@contextmanager
def _errors_decline() -> Iterator[None]:
    try:
        yield
    except (ValueError, TypeError, AttributeError) as error:
        # The generic evaluator meets the same error, and reports it as the estimator's.
        raise Unsupported(f"{type(error).__name__}: {error}") from error


class AcceleratedEvaluator(Evaluator):
    """Scores flips with one family model for each fold, and with the real estimator when unsure.

    It uses its threads only inside a ``with`` block.
    """

    refits = False

    def __init__(
        self, problem: Problem, features: FeatureMap, folds: list[FoldModel], threads: Threads
    ) -> None:
        self._problem, self._folds = problem, folds
        self._features, self._threads, self._by_part = features, threads, PartSums(problem)
        self.name, self._stride = folds[0].family.name, folds[0].family.stride
        #: How many fold scores came from the real estimator.
        self.n_refits = 0
        self._base = b""
        # One thread's seconds for each flip of the last batch.
        self._flip_seconds = 0.0
        flip_bytes = max(fold.metric.truth.prediction_bytes() for fold in folds)
        # Scoring makes a few temporary arrays as large as the predictions.
        allowed = min(_BATCH_BYTES, int(get_config()["working_memory"] * 2**20) // 8)
        self._largest_batch = max(1, allowed // flip_bytes)
        self._batch = self._batch_near(_GROWTH, 1)

    def __enter__(self) -> Self:
        self._threads.__enter__()
        return self

    def close(self) -> None:
        """End the threads."""
        self._threads.__exit__()

    def evaluate(self, requests: Sequence[Request]) -> Answers:
        for request in requests:
            if request.fold is None:
                yield from self._neighbours(request.mask, request.flips)
            else:
                result = self._alone(self._features.columns(request.mask), request.fold)
                yield Results.of_fold(self._by_part(result, request.fold))

    def agrees(self, mask: Mask, real_fold_scores: Floats) -> bool:
        self._move(self._features.columns(mask))
        pairs = zip(self._folds, real_fold_scores, strict=True)
        return all(fold.agrees(real) for fold, real in pairs)

    def _neighbours(self, base: Mask, flips: Indices) -> Answers:
        columns, flips = self._features.columns(base), np.ascontiguousarray(flips, dtype=np.intp)
        done = 0
        while done < len(flips):
            batch = flips[done : done + self._batch]
            done += len(batch)
            start = perf_counter()
            self._move(columns)
            scores = self._score(self._blocks, base, batch)
            seconds = np.full(scores.shape, (perf_counter() - start) / scores.size)
            if np.isfinite(scores).all():
                yield Results(scores, seconds, {})
            else:
                yield from self._refit(base, batch, scores, seconds)

    def _alone(self, columns: Mask, fold: int) -> FoldResult:
        """Score a subset whose neighbours are not wanted, which spares the family their set-up."""
        start = perf_counter()
        score, shares, further = self._folds[fold].score_subset(columns)
        if not np.isfinite(score):
            return self._real(columns, fold, details=True)
        result = FoldResult(score, perf_counter() - start, row_scores=shares)
        if not (names := self._problem.further_names):
            return result
        if other := self._for_other_metrics:
            found = other._alone(columns, fold)
            first, *rest = self._unserved
            further[first] = found.score
            further.update(zip(rest, () if found.further is None else found.further, strict=False))
        scores = np.array([further.get(name, np.nan) for name in names])
        if np.isfinite(scores).all() and not self._problem.pooled_further:
            return result._replace(further=scores)
        # The family's deciding score stands, so that asking for more scores changes no choice.
        real = self._real(columns, fold, details=True)
        return result._replace(
            further=scores if real.failure else real.further, outputs=real.outputs
        )

    @cached_property
    def _unserved(self) -> list[str]:
        """The further metrics that need another kind of prediction than the first."""
        served = set.intersection(*(set(fold.further) for fold in self._folds))
        return [name for name in self._problem.further if name not in served]

    @cached_property
    def _for_other_metrics(self) -> AcceleratedEvaluator | None:
        """An evaluator for those, unless something needs a refit, which then gives them all."""
        problem = self._problem
        are_stock = all(is_stock_scorer(one.output_scorer) for one in problem.further.values())
        if self._unserved and are_stock and not (problem.train_score or problem.pooled_further):
            with suppress(Unsupported):
                return accelerate(problem.for_further(*self._unserved), self._features)
        return None

    @cached_property
    def _blocks(self) -> list[Blocks]:
        return [fold.blocks(self._features.bit_of, self._features.n_bits) for fold in self._folds]

    def _move(self, columns: Mask) -> None:
        key = columns.tobytes()
        if key != self._base:
            # An interrupt can leave the folds at different bases.
            self._base = b""
            # The models keep it, and the caller may change its own later.
            columns = columns.copy()
            for fold in self._folds:
                fold.move(columns)
            self._base = key

    def _score(self, blocks: list[Blocks], base: Mask, flips: Indices) -> Floats:
        """Return the families' scores, with NaN where they have none."""
        scores = np.empty((len(flips), len(self._folds)))

        def score(task: tuple[int, slice]) -> None:
            fold, part = task
            scores[part, fold] = self._folds[fold].scores(blocks[fold], base, flips[part])

        count = self._threads.worthwhile(self._flip_seconds * len(flips))
        divisible = count > 1 and all(each.is_plain for each in blocks)
        start = perf_counter()
        self._threads.run(score, self._share_out(len(flips), count, divisible), count)
        seconds = max(perf_counter() - start, 1e-9) / len(flips)
        self._flip_seconds = seconds * count
        trusted = max(self._batch, _GROWTH * len(flips))
        self._batch = self._batch_near(min(int(_BATCH_SECONDS / seconds), trusted), count)
        return scores

    def _batch_near(self, n_flips: int, n_threads: int) -> int:
        """Return a batch size that gives each thread whole strides, if memory allows."""
        unit = self._stride * n_threads
        return min(max(1, n_flips // unit) * unit, self._largest_batch)

    def _share_out(self, n_flips: int, n_threads: int, divisible: bool) -> list[tuple[int, slice]]:
        """Return whole folds while there is one for every thread, then the others in parts."""
        n_folds = len(self._folds)
        n_whole = n_folds - n_folds % n_threads if divisible else n_folds
        width = -(-n_flips // (n_threads * self._stride)) * self._stride
        return [(fold, slice(None)) for fold in range(n_whole)] + [
            (fold, slice(first, first + width))
            for fold in range(n_whole, n_folds)
            for first in range(0, n_flips, width)
        ]

    @cached_property
    def _scorer(self) -> FoldScorer:
        return FoldScorer(self._problem)

    def _real(self, columns: Mask, fold: int, *, details: bool = False) -> FoldResult:
        self.n_refits += 1
        task = Task(columns, range(fold, fold + 1), details=details, shared=self._features.allowed)
        (result,) = run_task(self._scorer, task)
        self.first_error = self.first_error or result.error
        return result

    def _refit(self, base: Mask, flips: Indices, scores: Floats, seconds: Floats) -> Answers:
        """Get a batch's missing scores from the real estimator, yielding as time passes."""
        first, spent = 0, 0.0
        failures: dict[int, Failure] = {}
        for row in np.flatnonzero(~np.isfinite(scores).all(axis=1)).tolist():
            if spent > _BATCH_SECONDS:
                yield Results(scores[first:row], seconds[first:row], failures)
                first, spent, failures = row, 0.0, {}
            columns = self._features.columns(flipped(base, flips[row]))
            missing = np.flatnonzero(~np.isfinite(scores[row]))
            scores[row, missing] = np.nan
            for fold in missing.tolist():
                result = self._real(columns, fold)
                scores[row, fold] = result.score
                seconds[row, fold] += result.seconds
                spent += result.seconds
                if result.failure:
                    failures[row - first] = result.failure
                    break
        yield Results(scores[first:], seconds[first:], failures)
