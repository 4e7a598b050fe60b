"""Tell the failures that rule out any selection from those that only rule out some subsets."""

from collections import Counter

import numpy as np

from ..evaluation import Evaluator, FoldResult
from ..search import Failure, History
from ._curve import Curve, Point, score_folds
from ._job import Job

#: With this share of the subsets failing, failures decide the result and not the scores.
_MOST = 0.75


class NoSelection(ValueError):
    """Failures have left nothing to select."""


def check_some_subset_works(job: Job, evaluator: Evaluator, whole: FoldResult) -> None:
    """After all the columns failed: raise if a few other subsets fail in just the same way."""
    space, rng = job.space, np.random.default_rng(job.seed)
    low = max(space.min_weight, 1)
    sizes = {low, min(low + 1, space.n_bits), max(space.n_bits // 2, low)} - {space.n_bits}
    for size in sorted(sizes):
        (result,) = score_folds(evaluator, [rng.permutation(space.n_bits) < size])
        if result.failure != whole.failure:
            return
    assert whole.failure
    raise all_failed(job, len(sizes) + 1, whole.failure) from whole.error


def all_failed(job: Job, count: int, first: Failure) -> NoSelection:
    """Return the error for a search in which nothing could be scored."""
    return NoSelection(
        f"estimator={job.problem.estimator!r} failed on all {count} subsets that were tried. "
        f"The first: {first.reason}"
    )


def check_no_column_is_needed(curve: Curve, chosen: Point, evaluator: Evaluator) -> None:
    """Raise if every smaller size failed, for the lack of certain columns and not for its size."""
    below = [point for point in curve.points if point.size < chosen.size]
    if len(below) < 2 or not all(p.failure and p.failure.status == "failed" for p in below):
        return
    point = max(below, key=lambda one: one.size)
    # As many features again, but first those that the failed subset lacked.
    places = point.masks[len(point.results) - 1].argsort(kind="stable").argsort()
    (other,) = score_folds(evaluator, [places < point.size])
    if point.failure and other.failure != point.failure:
        raise _structural(f"every subset of {point.size} features or fewer", point.failure)


def check_most_subsets_work(history: History, curve: Curve | None) -> None:
    """Raise if nearly every subset that left a column out has failed."""
    n_bits, known, rows = history.bases.n_bits, list(history.failures), history.rows
    outcomes = Counter(known[code] for code in rows["failure"][rows["weight"] < n_bits].tolist())
    outcomes.update(
        p.failure or known[0] for p in (curve.points if curve else ()) if p.size < n_bits
    )
    failed = Counter({one: count for one, count in outcomes.items() if one.status == "failed"})
    if failed.total() > _MOST * outcomes.total():
        subsets = f"{failed.total()} of the {outcomes.total()} subsets that left a column out"
        raise _structural(subsets, failed.most_common(1)[0][0])


def _structural(subsets: str, failure: Failure) -> NoSelection:
    return NoSelection(
        f"The estimator failed on {subsets}, so the scores could not choose. If it needs certain "
        "columns, name them in `include`; if it needs a number of them, set `min_features` or "
        f"`max_features`. The cause: {failure.reason}"
    )
