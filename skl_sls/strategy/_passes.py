"""How often the curve is gone over, and what is made of it afterwards."""

from collections.abc import Iterator
from dataclasses import replace

from ._curve import Curve
from ._explore import Explorer
from ._failures import check_no_column_is_needed
from ._schedule import Schedule
from ._size import choose
from ._walk import uses_default_budget


def score_curve(curve: Curve, explorer: Explorer, timing: Schedule) -> Iterator[Curve]:
    """Yield the curve as it grows. Then make the proposals on all rows, the chosen one first."""
    job, proposer, evaluator = explorer.job, explorer.proposer, explorer.evaluator
    passes = [not uses_default_budget(job, timing.budget)]
    if timing.budget.max_time is not None:
        passes = [False, True]  # The default search must end before a longer one begins.
    for thorough in passes:
        if thorough and not timing.allows_more():
            break
        proposer.seconds = timing.for_each_walk()
        for grown in replace(explorer, thorough=thorough)(curve):
            yield (curve := grown)
            if timing.curve_is_late():
                break
    while chosen := choose(curve, job.settings):
        checked = curve
        if chosen is not curve.whole:
            checked = curve.checked(chosen, proposer(chosen.limit)[0].mask, evaluator)
        if checked is curve:
            check_no_column_is_needed(curve, chosen, evaluator)
            break
        yield (curve := checked)
    for point in filter(curve.allows, curve.points):
        if not timing.curve_is_late():
            proposer(point.limit)
