import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from scipy.optimize import lsq_linear

from skl_sls._cost_models._fit import fit_linear
from skl_sls._cost_models._models import cost_table
from skl_sls._cost_models._prior import prior_cost
from skl_sls.cost import ConstantCost, ExponentialCost, LinearCost, QuadraticCost


@pytest.mark.parametrize(
    ("cost", "expected"),
    [
        (ConstantCost(), [1, 1, 1, 1]),
        (LinearCost(2, 1), [1, 3, 5, 7]),
        (QuadraticCost(), [0, 1, 4, 9]),
        (ExponentialCost(), [1, 2, 4, 8]),
        (lambda weight: max(weight, 2), [2, 2, 2, 3]),
    ],
)
def test_a_model_gives_the_cost_of_each_weight(cost, expected):
    assert cost_table(cost, 3).tolist() == expected


def test_a_negative_cost_is_refused():
    with pytest.raises(ValueError, match="alpha must be finite and not negative, got -1"):
        LinearCost(-1, 0)
    with pytest.raises(ValueError, match=r"got -1\.0 at weight 2"):
        cost_table(lambda weight: 1 - weight, 3)


@settings(derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.integers(1, 5000), st.integers(0, 10**6)), min_size=1, max_size=12))
def test_the_fit_is_as_good_as_scipys_non_negative_least_squares(points):
    weights, seconds = (np.array(points) * [1, 1e-4]).T
    terms = np.column_stack([weights, np.ones_like(weights)])
    reference = np.linalg.norm(terms @ lsq_linear(terms, seconds, (0, np.inf), "bvls").x - seconds)
    error = np.linalg.norm(fit_linear(weights, seconds)(weights) - seconds)
    assert error == pytest.approx(reference, abs=1e-9)


def test_one_size_alone_gives_a_flat_line():
    assert fit_linear([5], [2.0]) == LinearCost(0, 2)
    assert fit_linear([5, 5], [1.0, 3.0]) == LinearCost(0, 2)


def test_missing_timings_are_left_out_of_the_fit():
    assert fit_linear([1, 2, 3], [3, np.nan, 7]) == LinearCost(2, 1)
    with pytest.raises(ValueError, match="no finite timing"):
        fit_linear([1], [np.nan])


def test_the_prior_is_what_the_script_derives_from_the_nine_profiles():
    script = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "cost_prior.py"))
    profiles = script["load_profiles"]()
    prior = prior_cost(500)
    assert len(profiles) == 9
    assert prior.beta / prior.alpha == pytest.approx(script["derive"](profiles), abs=0.5)
    assert prior(500) == pytest.approx(1)


def test_the_cost_package_imports_no_heavy_library():
    # A bare stand-in for the top package, whose own import brings in the selector.
    code = f"""
import sys, types
sys.modules["skl_sls"] = package = types.ModuleType("skl_sls")
package.__path__ = [{str(Path(sys.modules["skl_sls"].__file__).parent)!r}]
import skl_sls.cost
print(*{{"sklearn", "matplotlib", "scipy", "pandas", "jinja2"}} & set(sys.modules))
"""
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert run.stdout.strip() == ""
