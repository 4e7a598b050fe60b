import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from sklearn.datasets import load_breast_cancer
from sklearn.naive_bayes import GaussianNB

from skl_sls import SLS4CFFSelector
from skl_sls.cost import ConstantCost, ExponentialCost, LinearCost
from skl_sls.markov import CosineTrap, Hurdle, OneMax, hitting_time, recommend
from skl_sls.markov._family import cold_family
from skl_sls.markov._logs import log_cost_table
from skl_sls.markov._minimax import NOISE_PROBS, minimax, restart_probs

LINEAR = LinearCost(1, 1)
CONSTANTS = {"noise_prob": 0.3, "restart_prob": 0.03, "greedy": "soft"}


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    st.sampled_from([LINEAR, LinearCost(), ConstantCost(), ExponentialCost()]),
    st.integers(1, 14) | st.integers(1, 100_000),
    st.sampled_from(["full", "first", 1, 16]),
    st.sampled_from(["uniform", "auto", 1e-6, 0.05, 0.99]),
)
def test_advice_is_valid_and_inside_its_ranges(cost, n_features, neighborhood, init):
    advice = recommend(cost, n_features, neighborhood=neighborhood, init=init)
    assert 0 <= advice.noise_range[0] <= advice.noise_prob <= advice.noise_range[1] <= 1
    assert 0 < advice.restart_range[0] <= advice.restart_prob <= advice.restart_range[1] <= 1
    assert 1 <= advice.worst_regret < np.inf


def test_steep_costs_favour_the_cheap_subsets_of_sparse_restarts():
    flat, steep = (recommend(cost, 12, init=0.2) for cost in (ConstantCost(), ExponentialCost()))
    assert steep.restart_prob > flat.restart_prob


@pytest.mark.parametrize("cost", [LINEAR, ExponentialCost()])
@pytest.mark.parametrize("search", [{"init": "uniform", "neighborhood": 2}, {"neighborhood": 8}])
def test_the_selector_follows_the_advice_for_its_own_cost_and_search(cost, search):
    selector = SLS4CFFSelector(GaussianNB(), cost_model=cost, max_evals=20, **search)
    selector.fit(*load_breast_cancer(return_X_y=True))
    advice = recommend(cost, 30, **{"init": "auto", **search})
    assert selector.noise_prob_ == advice.noise_prob
    assert selector.restart_prob_ == advice.restart_prob


def test_a_fits_own_cost_model_gives_advice_for_the_next():
    X, y = load_breast_cancer(return_X_y=True)
    selector = SLS4CFFSelector(GaussianNB(), cost_model="measure", max_evals=50).fit(X, y)
    advice = recommend(selector.cost_model_, 30, neighborhood=16, init="auto")
    assert selector.set_params(**advice.params).fit(X, y).restart_prob_ == advice.restart_prob


def test_the_unit_of_cost_does_not_matter():
    assert recommend(LinearCost(1e-6, 1e-6), 60).params == recommend(LINEAR, 60).params


def test_a_small_sample_calls_for_strict_greedy():
    assert [recommend(LINEAR, 12, neighborhood=k).greedy for k in (2, "full")] == ["strict", "soft"]


@pytest.mark.parametrize("n", [60, 500, 3072])
def test_wide_problems_restart_rarely_and_beat_the_constants_on_average(n):
    advice = recommend(LINEAR, n)
    assert 0.1 < advice.restart_prob * n < 3
    others = OneMax(n, n // 10), Hurdle(n, 2, n // 10), CosineTrap(n, n // 2, n // 10)
    ours, fixed = (
        np.mean([hitting_time(each, LINEAR, log10=True, **setting) for each in others])
        for setting in (advice.params, CONSTANTS)
    )
    assert ours < fixed


def test_given_landscapes_get_the_least_worst_regret_of_a_fine_grid():
    family = [CosineTrap(14, 6, 5), Hurdle(14, 3, 5), OneMax(14, 5)]
    grid = {
        "noise_prob": np.linspace(0, 1, 41)[:, None, None],
        "restart_prob": np.append(0, np.geomspace(1e-3, 1, 30))[:, None],
        "greedy": ["strict", "soft"],
    }
    costs = np.array([hitting_time(each, LINEAR, **grid).ravel() for each in family])
    least = costs.min(axis=1)
    advice = recommend(LINEAR, 14, landscapes=family)
    regret = max([hitting_time(each, LINEAR, **advice.params) for each in family] / least)
    assert regret < 1.05 * (costs.T / least).max(axis=1).min()
    assert advice.worst_regret == pytest.approx(regret, 0.05)


@pytest.mark.parametrize("n", [14, 60, 200])
def test_regret_is_counted_from_each_landscapes_best_setting_on_the_whole_grid(n):
    family = [CosineTrap(n, n // 3, 5), Hurdle(n, 3, 5), OneMax(n, 5)]
    grid = {
        "noise_prob": NOISE_PROBS[:, None, None],
        "restart_prob": np.append(0, restart_probs(2 + round(np.log10(n))))[:, None],
        "greedy": ["strict", "soft"],
    }
    costs = np.array([hitting_time(each, LINEAR, **grid).ravel() for each in family])
    least_worst = (costs.T / costs.min(axis=1)).max(axis=1).min()
    assert recommend(LINEAR, n, landscapes=family).worst_regret == pytest.approx(least_worst)


@pytest.mark.parametrize("n", [60, 3072])
def test_the_coarse_to_fine_search_refines_each_landscapes_least_cost(n):
    solve = cold_family(log_cost_table(LINEAR, n), n, 0.5).chain.log_hitting_time
    whole, refined = (minimax(solve, restart_probs(2), skip) for skip in (1, 3))
    assert np.isinf(refined.log_regrets).any()
    assert refined[:3] == whole[:3]
    assert refined.log_regrets.min() == pytest.approx(whole.log_regrets.min())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"n_features": 0}, "n_features .* got 0"),
        ({"cost": "linear"}, "cost .* got 'linear'"),
        ({"cost": LinearCost}, r"instance such as LinearCost\(\)"),
        ({"cost": lambda w: [w, w]}, "one float .* at weight 0"),
        ({"cost": lambda w: 1 / w}, "from 0 to 10, but failed at weight 0"),
        ({"cost": lambda w: 2**w, "n_features": 2000}, "failed at weight 1024"),
        ({"cost": LinearCost(0, 0)}, "cost must be positive"),
        ({"init": "warm"}, "init .* got 'warm'"),
        ({"landscapes": []}, "one or more landscapes"),
        ({"landscapes": [OneMax(5, 1)]}, "n_features=10 bits"),
        ({"landscapes": [OneMax(10, 1)], "init": "auto"}, "when landscapes are given"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        recommend(**{"cost": LINEAR, "n_features": 10, **arguments})
