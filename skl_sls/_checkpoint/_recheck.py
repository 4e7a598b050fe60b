"""Whether a journal's scores still hold. No description of a user's code could tell."""

import numpy as np

from .._types import Floats
from ..evaluation import Evaluator
from ..search import ITSELF
from ._recorded import Sample

#: Another machine, or another number of threads, rounds differently.
_ROUNDING = 1e-6
#: Runs that it takes to tell how far scores move by chance, as they do on a GPU or without a seed.
_N_RUNS = 6


def rescore(evaluator: Evaluator, sample: Sample) -> Floats:
    """Return today's scores: minus infinity for a failure, and NaN where the time ran out."""
    if isinstance(sample.question, list):
        results = list(evaluator.score_each(sample.question))
        scores, failure = np.array([result.score for result in results]), results[0].failure
    else:
        (batch,) = evaluator(sample.question, ITSELF)
        scores, failure = batch.folds[0], batch.failures.get(0)
    timed_out = failure is not None and failure.status == "timeout"
    return scores if timed_out else np.where(np.isnan(scores), -np.inf, scores)


def changed_score(evaluator: Evaluator, samples: list[Sample]) -> str | None:
    """Describe a recorded score that ``evaluator`` no longer gives, if there is one."""
    if not samples:
        return None
    before = np.concatenate([sample.scores for sample in samples])
    runs = []
    for _ in range(_N_RUNS):
        runs.append(np.concatenate([rescore(evaluator, sample) for sample in samples]))
        scored = np.ma.masked_invalid(runs)
        chance = np.ma.filled(scored.ptp(axis=0), 0).max()
        allowed = 2 * chance + _ROUNDING * np.maximum(np.abs(before), np.abs(before).mean())
        differs = np.abs(runs[-1] - before) > allowed
        if not differs.any():
            return None
    place = differs.argmax()
    now = f"scores {runs[-1][place]:.8g}" if np.isfinite(runs[-1][place]) else "fails"
    return f"a subset that scored {before[place]:.8g} on a fold now {now}"
