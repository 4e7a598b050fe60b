import gc

import numpy as np
import pytest

from skl_sls.cost._timing import time_sizes


def run(measure, n_features=50, n_sizes=8, max_time=None, verbose=0):
    rng = np.random.default_rng(0)
    return time_sizes(
        measure, n_features, n_sizes=n_sizes, max_time=max_time, rng=rng, verbose=verbose
    )


def test_sizes_are_evenly_spread_and_shuffled():
    weights, seconds = run(lambda mask: 2.0 * mask.sum())
    assert sorted(weights) == [1, 8, 15, 22, 29, 36, 43, 50]
    assert list(weights) != sorted(weights)
    assert list(seconds) == list(2 * weights)


def test_every_feature_is_equally_likely():
    masks = []
    run(lambda mask: masks.append(mask) or 1.0, n_features=9, n_sizes=2000)
    np.testing.assert_allclose(np.mean(masks, axis=0), 5 / 9, atol=0.04)


def test_the_warm_up_is_discarded():
    times = iter([100.0] + [1.0] * 8)
    assert list(run(lambda mask: next(times))[1]) == [1.0] * 8


def test_a_spent_budget_still_gives_one_timing():
    assert len(run(lambda mask: 1.0, max_time=0)[0]) == 1


def test_subsets_that_cannot_be_timed_are_left_out():
    assert sorted(run(lambda mask: 1.0 if mask.sum() > 40 else np.nan)[0]) == [43, 50]
    assert len(run(lambda mask: np.nan)[0]) == 0


def test_garbage_collection_pauses_only_during_a_timing():
    assert not run(lambda mask: float(gc.isenabled()))[1].any()
    assert gc.isenabled()


def test_ctrl_c_reaches_the_caller():
    def measure(mask):
        if mask.sum() == 50:
            raise KeyboardInterrupt
        return 1.0

    with pytest.raises(KeyboardInterrupt):
        run(measure)
    assert gc.isenabled()


@pytest.mark.parametrize("verbose", [0, 1])
def test_progress_is_shown_on_request(capsys, verbose):
    run(lambda mask: 1.0, verbose=verbose)
    assert ("8/8" in capsys.readouterr().err) == verbose
