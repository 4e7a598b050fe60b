import json
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

from skl_sls.cost import ConstantCost, ExponentialCost, LinearCost, QuadraticCost
from skl_sls.markov import (
    CosineTrap,
    FullChain,
    Hurdle,
    LumpedChain,
    OneMax,
    TabulatedLandscape,
    hitting_time,
)
from skl_sls.search import maximize

CASES = json.loads((Path(__file__).parents[1] / "data/hitting_times.json").read_text())["cases"]
COSTS = {"constant": ConstantCost(), "quadratic": QuadraticCost(), "exponential": ExponentialCost()}
SETTING = {"noise_prob": 0.3, "restart_prob": 0.05, "greedy": "soft"}


def number(text):
    return float(Fraction(text))


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_every_route_matches_the_reference(case, reference_landscape):
    landscape, n = reference_landscape(case), case["n"]
    cost = COSTS.get(case["cost_model"]) or LinearCost(number(case["alpha"]), number(case["beta"]))
    setting = {
        "noise_prob": number(case["Pn"]),
        "restart_prob": number(case["Pr"]),
        "greedy": case["greedy"],
    }
    found = [hitting_time(landscape, cost, log10=True, **setting)]
    for chain, limit in ((LumpedChain, 128), (FullChain, 10)):
        if n <= limit:
            found.append(chain(landscape, cost, **setting).hitting_time(log10=True))
    expected = float(case["log10_expected_cost"])
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-9 / np.log(10))


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.data())
def test_the_three_chains_agree(data):
    n = data.draw(st.integers(2, 8))
    weight, shape = data.draw(st.integers(0, n)), data.draw(st.integers(2, n))
    landscapes = [OneMax(n, weight), Hurdle(n, shape, weight), CosineTrap(n, shape - 1, weight)]
    costs = [*COSTS.values(), LinearCost(), LinearCost(2, 3), lambda w: 1 + w % 3]
    problem = data.draw(st.sampled_from(landscapes)), data.draw(st.sampled_from(costs))
    choices = {
        "noise_prob": [0.3, 0, 0.01, 1],
        "restart_prob": [0.1, 0, 1],
        "greedy": ["strict", "soft"],
        "neighborhood": ["full", "first", 1, 3],
        "init": ["uniform", 0.1, 0.8],
    }
    setting = {name: data.draw(st.sampled_from(values)) for name, values in choices.items()}
    found = [hitting_time(*problem, **setting), LumpedChain(*problem, **setting).hitting_time()]
    np.testing.assert_allclose(found, FullChain(*problem, **setting).hitting_time(), rtol=1e-9)


@pytest.mark.parametrize("greedy", ["strict", "soft"])
@pytest.mark.parametrize(
    ("landscape", "options"),
    [
        (CosineTrap(5, 1, 2), {}),
        (Hurdle(5, 2, 2), {"neighborhood": 2}),
        (CosineTrap(5, 1, 1), {"neighborhood": "first", "init": 0.2}),
        (TabulatedLandscape(np.random.default_rng(0).integers(9, size=32)), {"neighborhood": 3}),
    ],
)
def test_simulated_searches_cost_what_the_chain_predicts(landscape, options, greedy):
    setting = {**SETTING, **options, "greedy": greedy, "cost": LinearCost(1, 1)}
    stop = {"target_score": landscape.best_score, "max_evals": None}
    costs = [
        maximize(landscape, 5, **setting, **stop, random_state=seed).nominal_cost
        for seed in range(250)
    ]
    error = np.std(costs) / np.sqrt(len(costs))
    assert np.mean(costs) == pytest.approx(hitting_time(landscape, **setting), abs=3.5 * error)


def test_sparse_restarts_agree_with_the_lumped_chain_beyond_float64():
    problem = CosineTrap(400, 390, 2), LinearCost()
    setting = {"noise_prob": 0.01, "restart_prob": 0, "greedy": "soft", "init": 0.05}
    found = hitting_time(*problem, log10=True, **setting)
    assert 308 < found < np.inf
    assert LumpedChain(*problem, **setting).hitting_time(log10=True) == pytest.approx(found, 1e-12)
    assert hitting_time(*problem, **setting) == np.inf


def test_settings_broadcast_across_blocks():
    problem, noise = (Hurdle(3000, 2, 30), LinearCost()), np.linspace(0, 0.4, 15)
    flags = [["strict"], ["soft"]]
    grid = hitting_time(*problem, noise_prob=noise, restart_prob=1e-5, greedy=flags)
    assert grid.shape == (2, 15)
    one = hitting_time(*problem, noise_prob=noise[12], restart_prob=1e-5, greedy="soft")
    assert grid[1, 12] == pytest.approx(one, 1e-12)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("noise_prob", [0.1, 1.5]),
        ("restart_prob", np.nan),
        ("greedy", "hard"),
        ("neighborhood", 0),
        ("init", 1.0),
        ("landscape", sum),
        ("cost", lambda weight: np.inf),
    ],
)
def test_bad_input_is_named(name, value):
    arguments = {"landscape": OneMax(4, 2), "cost": LinearCost(), **SETTING, name: value}
    with pytest.raises(ValueError, match=f"{name} must .* got"):
        hitting_time(**arguments)
