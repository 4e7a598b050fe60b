"""The size rule, on curves whose scores and errors are given."""

from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

from skl_sls.evaluation import FoldResult
from skl_sls.search import Space
from skl_sls.strategy import Curve, Estimate, Limit, Point, Settings, choose, optimism, worst_loss


def rule(tolerance=None):
    return Settings(*["auto"] * 7, tolerance)


def curve(scores, wild=None, n_rows=750):
    """Sixteen features, of which four are supported. The errors are independent."""
    points = []
    for size in sorted(scores, reverse=True):
        score, error = (-400, 400) if size == wild else (scores[size], 0.01)
        residuals = error * np.eye(17)[size]
        estimate, masks = Estimate(score, residuals, residuals), [np.arange(16) < size]
        points.append(Point(Limit(size), estimate, masks, [FoldResult(score, 0)]))
    return Curve(Space(16, 1, 16), SimpleNamespace(n_rows=n_rows), tuple(points), (Limit(4),))


FLAT = {2: 0.5, 4: 0.8, 8: 0.8, 16: 0.8}


@pytest.mark.parametrize(("change", "size"), [({8: 0.81}, 4), ({8: 0.9}, 8), ({2: 0.9}, 2)])
def test_the_supported_size_yields_only_to_a_clear_gain(change, size):
    assert choose(curve(FLAT | change), rule()).size == size


@pytest.mark.parametrize("tolerance", [None, 0.05])
@pytest.mark.parametrize(("wild", "size"), [(4, 8), (16, 4), (8, 4), (2, 4)])
def test_an_exploding_score_misleads_nothing(wild, size, tolerance):
    assert choose(curve(FLAT, wild), rule(tolerance)).size == size
    assert 0 <= optimism(curve(FLAT, wild), rule(tolerance), 0) < 0.02


@pytest.mark.parametrize(("n_rows", "size"), [(100, 8), (3000, 4), (10**6, 4)])
def test_the_error_of_few_rows_makes_no_column_dearer(n_rows, size):
    assert choose(curve(FLAT | {8: 0.8187}, n_rows=n_rows), rule()).size == size


def test_the_worst_loss_adds_paired_errors():
    made = curve(FLAT)
    assert worst_loss(made.points[-1], made) == pytest.approx(0.3 + 2.5 * 0.01 * 2**0.5)


def test_only_a_close_choice_is_optimistic():
    assert optimism(curve({4: 0.9, 16: 0.5}), rule(), 0) == pytest.approx(0, abs=1e-12)
    assert optimism(curve({4: 0.8, 16: 0.82}), rule(), 0) > 0.003


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.lists(st.floats(0, 1), min_size=4, max_size=4), st.floats(0.001, 0.5))
def test_the_choice_is_near_the_top_and_a_tolerance_takes_the_least_size(scores, tolerance):
    made = curve(dict(zip(FLAT, scores, strict=True)))
    assert choose(made, rule()).score > max(scores) - 0.04
    within = [point.size for point in made.points if worst_loss(point, made) <= tolerance]
    assert choose(made, rule(tolerance)).size == min(within)
