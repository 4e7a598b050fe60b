"""Opens the evaluators of one fit: accelerated if possible, journalled, and shown as progress."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from ..._checkpoint import Journal
from ..._data import FeatureMap
from ..._types import Mask
from ...evaluation import CachedEvaluator, Evaluator, Problem, Unsupported, open_evaluator
from ...strategy import Job
from ._progress import Display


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
    ) -> Iterator[CachedEvaluator]:
        """Give an evaluator; a ``real`` one refits the estimator, for a few subsets."""
        job = self.job
        with self._plain(tag, problem, features or job.features, real) as plain:
            # The work of one fold with all features, counted in whole cross-validations.
            rows = np.mean([len(train) for train, _ in problem.folds])
            unit = rows / sum(len(train) for train, _ in job.problem.folds)
            unit /= 1 if plain.refits else job.preset.speed

            def done(mask: Mask, n_folds: int) -> None:
                self.display.advance(unit * n_folds * job.share(int(mask.sum())))

            shown = done if self.display.shows else None
            cache = CachedEvaluator(plain, problem, job.space.n_bits, self.eval_timeout, shown)
            self.journal.attach(tag, cache)
            yield cache

    def _plain(self, tag: str, problem: Problem, features: FeatureMap, real: bool) -> Evaluator:
        n_jobs, timeout = self.n_jobs, self.eval_timeout
        if self.accelerate and not real:
            try:
                return open_evaluator(
                    problem, features, accelerated=True, n_jobs=n_jobs, eval_timeout=timeout
                )
            except Unsupported as reason:
                if tag == "search":
                    self.display.say(f"Not accelerated: {reason}.")
        if real and self.accelerate and self.job.preset.solved:
            n_jobs = 1  # A few fits of such a model would not repay starting workers.
        return open_evaluator(problem, features, n_jobs=n_jobs, eval_timeout=timeout)
