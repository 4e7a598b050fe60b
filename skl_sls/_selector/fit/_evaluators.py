"""Opens the evaluators of one fit: accelerated if possible, journalled, and shown as progress."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..._checkpoint import Journal
from ..._data import FeatureMap
from ..._types import Floats, Indices, Mask
from ...evaluation import (
    Evaluator,
    FoldResult,
    FoldResults,
    Problem,
    Request,
    Unsupported,
    open_evaluator,
)
from ...search import NO_FLIP, Batch, Batches
from ...strategy import Job
from ._progress import Display

#: So many whole subsets are remembered: enough for a start that is checked, walked from and kept.
_RECENT = 3


@dataclass(frozen=True)
class Evaluators:
    """How a fit runs its evaluations."""

    job: Job
    journal: Journal
    display: Display
    accelerate: bool
    n_jobs: int | None
    eval_timeout: float | None

    @contextmanager
    def open(
        self, tag: str, problem: Problem, features: FeatureMap | None = None, *, real: bool = False
    ) -> Iterator[Evaluator]:
        """Give an evaluator; a ``real`` one refits the estimator, for a few subsets."""
        job = self.job
        with self._plain(tag, problem, features or job.features, real) as plain:
            # The work of one fold with all features, counted in whole cross-validations.
            rows = np.mean([len(train) for train, _ in problem.folds])
            unit = rows / sum(len(train) for train, _ in job.problem.folds)
            unit /= 1 if plain.refits else job.preset.speed

            def done(mask: Mask, n_folds: int) -> None:
                self.display.advance(unit * n_folds * job.share(int(mask.sum())))

            recorded = self.journal.recording(tag, plain, problem.folds)
            # A timeout or a pooled score is for all folds together, so single folds are not reused.
            n_folds = len(problem.folds) * (self.eval_timeout is None and not problem.pooled)
            yield _Remembering(recorded, done, n_folds)

    def _plain(self, tag: str, problem: Problem, features: FeatureMap, real: bool) -> Any:
        n_jobs = self.n_jobs
        if self.accelerate and not real:
            try:
                if self.eval_timeout is not None:
                    raise Unsupported("eval_timeout needs the fits to run in other processes")
                return open_evaluator(problem, features, accelerated=True, n_jobs=n_jobs)
            except Unsupported as reason:
                if tag == "search":
                    self.display.say(f"Not accelerated: {reason}.")
        if real and self.accelerate and self.job.preset.solved:
            n_jobs = 1  # A few fits of such a model would not repay starting workers.
        return open_evaluator(
            problem, features, accelerated=False, n_jobs=n_jobs, eval_timeout=self.eval_timeout
        )


class _Remembering:
    """Scores once what the steps of a fit have in common, and reports the work that is ``done``."""

    def __init__(
        self, evaluator: Evaluator, done: Callable[[Mask, int], None], n_folds: int
    ) -> None:
        self._evaluator, self._done, self._n_folds = evaluator, done, n_folds
        self._known: dict[bytes, dict[int, FoldResult]] = {}
        self._recent: dict[bytes, Batch] = {}
        self.name, self.refits = evaluator.name, evaluator.refits
        self.agrees, self.close = evaluator.agrees, evaluator.close

    @property
    def first_error(self) -> BaseException | None:
        return self._evaluator.first_error

    def __call__(
        self, base: Mask, flips: Indices, racing_threshold: Floats | None = None
    ) -> Batches:
        itself = len(flips) == 1 and flips[0] == NO_FLIP and racing_threshold is None
        key = _key(base) if itself else b""
        known = self._known.get(key, {})
        if known and len(known) == self._n_folds and not any(one.failure for one in known.values()):
            scores = [known[fold].score for fold in range(len(known))]
            yield Batch(np.array([scores]), np.array([sum(r.seconds for r in known.values())]), {})
            return
        # These come second: a resumed fit, which skips the timing of costs, may lack some of them.
        if key in self._recent:
            yield self._recent[key]
            return
        with closing(self._evaluator(base, flips, racing_threshold)) as batches:
            for batch in batches:
                self._done(base, int(np.isfinite(batch.folds).sum()))
                if itself:
                    self._recent = {**dict(list(self._recent.items())[-_RECENT:]), key: batch}
                yield batch

    def score_each(self, requests: Sequence[Request]) -> FoldResults:
        known = list(map(self._answer, requests))
        new = [request for request, result in zip(requests, known, strict=True) if result is None]
        with closing(self._evaluator.score_each(new)) as results:
            for request, result in zip(requests, known, strict=True):
                if result is None:
                    result = next(results)
                    self._done(request.mask, 1)
                    if self._n_folds:
                        self._known.setdefault(_key(request.mask), {})[request.fold] = result
                yield result

    def _answer(self, request: Request) -> FoldResult | None:
        return self._known.get(_key(request.mask), {}).get(request.fold)


def _key(mask: Mask) -> bytes:
    return np.packbits(mask).tobytes()
