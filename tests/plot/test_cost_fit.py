import io

import numpy as np
import pytest
from matplotlib.figure import Figure
from sklearn.datasets import load_iris
from sklearn.naive_bayes import GaussianNB

from skl_sls.cost import CostProfile
from skl_sls.plot import CostFitDisplay

WEIGHTS = np.arange(1, 41)


def profile(seconds, name="toy"):
    subsets = np.arange(40) < WEIGHTS[:, None]
    return CostProfile(subsets, seconds, name, "Toy()", 9, "training", "", 1, "", "complete")


@pytest.fixture
def ax():
    return Figure().subplots()


def test_timings_and_the_line_are_drawn_in_the_unit_of_the_axis(ax):
    display = CostFitDisplay.from_profile(profile(0.002 * WEIGHTS + 0.01), ax=ax)
    assert (display.ax_, display.figure_) == (ax, ax.figure)
    assert ax.get_ylabel() == "Training time (ms)"
    np.testing.assert_allclose(display.scatter_.get_offsets(), np.c_[WEIGHTS, 2 * WEIGHTS + 10])
    sizes, heights = display.lines_[0].get_data()
    np.testing.assert_allclose(heights, 2 * sizes + 10)


def test_residuals_are_the_timings_minus_the_line(ax):
    seconds = WEIGHTS + 5.0 + WEIGHTS % 3
    display = CostFitDisplay.from_profile(profile(seconds), ax=ax, kind="residuals")
    expected = seconds - np.polyval(np.polyfit(WEIGHTS, seconds, 1), WEIGHTS)
    np.testing.assert_allclose(display.scatter_.get_offsets()[:, 1], expected)


def test_a_better_model_is_drawn_too(ax):
    sizes, heights = CostFitDisplay(profile(WEIGHTS**2.0)).plot(ax).lines_[2].get_data()
    np.testing.assert_allclose(heights, sizes**2)


def test_a_name_is_not_read_as_mathematics(ax):
    CostFitDisplay(profile(1.0 * WEIGHTS, name=r"$\broken{$")).plot(ax)
    ax.figure.savefig(io.BytesIO(), format="png", dpi=20)
    assert ax.get_title() == r"Toy on $\broken{$"


def test_from_estimator_passes_its_options_to_the_profiler(ax):
    X, y = load_iris(return_X_y=True)
    display = CostFitDisplay.from_estimator(GaussianNB(), X, y, n_sizes=4, ax=ax)
    assert sorted(display.scatter_.get_offsets()[:, 0]) == [1, 2, 3, 4]


def test_an_unknown_kind_is_refused(ax):
    with pytest.raises(ValueError, match="kind must be 'fit' or 'residuals', got 'line'"):
        CostFitDisplay(profile(1.0 * WEIGHTS)).plot(ax, kind="line")
