"""Whether a journal's scores still hold. No description of a user's code could tell."""

from collections import Counter
from functools import reduce
from operator import or_
from typing import NamedTuple

import numpy as np

from .._types import Floats
from ..evaluation import CRASHED, Evaluator, Record, Request, Results
from ..search import flipped

_MAX_SAMPLES = 5
#: Another machine, or another number of threads, rounds differently.
_ROUNDING = 1e-6
#: Runs that it takes to tell how far scores move by chance, as they do on a GPU or without a seed.
_N_RUNS = 6


class _Sample(NamedTuple):
    """Recorded scores, and the requests that they answer."""

    requests: list[Request]
    #: By fold and metric. The first metric is the one that decides.
    scores: Floats


def without_mended(evaluator: Evaluator, records: list[Record]) -> list[Record]:
    """Forget the failures if the first has gone, since their cause may have been mended."""
    sample = _failed_sample(records)
    if sample is None or not np.isfinite(_rescore(evaluator, sample)[:, 0]).all():
        return records
    kept = []
    for record in records:
        failures = record.results.failures
        timeouts = {flip: one for flip, one in failures.items() if one.status == "timeout"}
        if record.request.fold is None or timeouts == failures:
            kept.append(record._replace(results=record.results._replace(failures=timeouts)))
    return kept


def changed_score(evaluator: Evaluator, records: list[Record]) -> str | None:
    """Describe a recorded score that ``evaluator`` no longer gives, if there is one."""
    if not (samples := _scored_samples(records)):
        return None
    before = np.concatenate([sample.scores for sample in samples])
    sizes = np.abs(np.nan_to_num(before))
    runs, rounding = [], _ROUNDING * np.maximum(sizes, np.median(sizes, axis=0))
    for _ in range(_N_RUNS):
        runs.append(np.concatenate([_rescore(evaluator, sample) for sample in samples]))
        chance = np.ma.filled(np.ma.masked_invalid(runs).ptp(axis=0), 0).max(axis=0)
        # A further metric that varies, as a timing does, is no reason to give up the journal.
        chance[1:][chance[1:] > 0] = np.inf
        differs = np.abs(runs[-1] - before) > 2 * chance + rounding
        if not differs.any():
            return None
    place = tuple(np.argwhere(differs)[0])
    now = f"scores {runs[-1][place]:.8g}" if np.isfinite(runs[-1][place]) else "fails"
    return f"a subset that scored {before[place]:.8g} on a fold now {now}"


def _rescore(evaluator: Evaluator, sample: _Sample) -> Floats:
    """Return today's scores: minus infinity for a failure, and NaN where the time ran out."""
    answers = list(evaluator.evaluate(sample.requests))
    failures = [failure for one in answers for failure in one.failures.values()]
    if failures:
        return np.full(sample.scores.shape, np.nan if failures[0].status == "timeout" else -np.inf)
    return np.concatenate([_scores(results, 0) for results in answers])


def _scored_samples(records: list[Record]) -> list[_Sample]:
    """Return a few subsets that have a score, on single folds if there are such.

    They are the smallest, the latest, and those that add the most columns to the others'.
    """
    written = Counter(pool for pool, _ in {(one.pool, one.request.fold) for one in records})
    usable = (
        one for one in records if not one.pool or written[one.pool] == int(one.pool.split()[1])
    )
    scored = [one for one in usable if len(one.results.failures) < len(one.request.flips)]
    scored = [record for record in scored if record.request.fold is not None] or scored
    if not scored:
        return []
    subsets = [int.from_bytes(np.packbits(record.request.mask).data) for record in scored]
    places = {int(np.argmin([subset.bit_count() for subset in subsets])), len(scored) - 1}
    while len(places) < _MAX_SAMPLES:
        covered = reduce(or_, (subsets[place] for place in places))
        gains = [(subset & ~covered).bit_count() for subset in subsets]
        if not any(gains):
            break
        places.add(int(np.argmax(gains)))
    chosen = {scored[place].pool or place: scored[place] for place in sorted(places)}.values()
    flips = [int(np.isfinite(one.results.scores).all(axis=1).argmax()) for one in chosen]
    return [_sample(one, flip, records) for one, flip in zip(chosen, flips, strict=True)]


def _failed_sample(records: list[Record]) -> _Sample | None:
    """Return the first subset that failed and left its process alive."""
    for record in records:
        for flip, failure in record.results.failures.items():
            if failure.status == "failed" and failure != CRASHED:
                return _sample(record, flip, records)
    return None


def _sample(record: Record, flip: int, records: list[Record]) -> _Sample:
    """Return the sample for one flip of a record, with all that was pooled with it."""
    request, results, pool = record
    if not pool:
        alone = Request(flipped(request.mask, request.flips[flip]), request.fold)
        return _Sample([alone], _scores(results, flip))
    members = {one.request.fold: one for one in records if one.pool == pool}.values()
    scores = np.concatenate([_scores(one.results, 0) for one in members])
    return _Sample([one.request for one in members], scores)


def _scores(results: Results, flip: int) -> Floats:
    first = results.scores[flip, :, None]
    further = results.details.further if results.details else None
    return first if further is None else np.column_stack([first, further[None]])
