from itertools import combinations

import numpy as np
import pytest

from skl_sls.cost import ConstantCost, LinearCost
from skl_sls.markov import CosineTrap, FullChain, LumpedChain, OneMax, TabulatedLandscape

SETTING = {"noise_prob": 0.3, "restart_prob": 0.05, "greedy": "soft"}
#: The paper's super states for each n, at optimum weights 3, 6, 9 and so on.
FIGURE_7 = {
    5: [12],
    6: [16, 7],
    8: [24, 21],
    10: [32, 35, 20],
    12: [40, 49, 40, 13],
    14: [48, 63, 60, 39],
    16: [56, 77, 80, 65, 32],
    18: [64, 91, 100, 91, 64, 19],
}


@pytest.mark.parametrize("n", FIGURE_7)
def test_super_states_match_figure_7(n):
    chains = [LumpedChain(OneMax(n, w), LinearCost(), **SETTING) for w in range(3, n + 1, 3)]
    assert [chain.n_states for chain in chains] == FIGURE_7[n]


@pytest.mark.parametrize("greedy", ["strict", "soft"])
def test_a_sampled_greedy_step_matches_every_sample_counted(greedy):
    scores = np.random.default_rng(1).integers(4, size=32)
    setting = {"noise_prob": 0, "restart_prob": 0, "greedy": greedy, "neighborhood": 3}
    chain = FullChain(TabulatedLandscape(scores), ConstantCost(), **setting)
    expected = np.zeros((32, 32))
    for state in range(32):
        for sample in combinations([state ^ 1 << bit for bit in range(5)], 3):
            top = max(scores[list(sample)])
            stays = scores[state] == 3 or (greedy == "strict" and top <= scores[state])
            ends = [state] if stays else [other for other in sample if scores[other] == top]
            expected[state, ends] += 0.1 / len(ends)
    np.testing.assert_allclose(chain.transition_matrix, expected, atol=1e-14)


@pytest.mark.parametrize(
    ("kind", "landscape"),
    [
        (LumpedChain, CosineTrap(9, 3, 4)),
        (FullChain, TabulatedLandscape(np.random.default_rng(0).integers(20, size=64))),
        (FullChain, TabulatedLandscape(np.random.default_rng(0).integers(99, size=512))),
    ],
)
def test_passage_costs_solve_equation_6(kind, landscape):
    chain = kind(landscape, LinearCost(1, 1), init=0.3, **SETTING)
    live = ~chain.is_target
    system = np.eye(live.sum()) - chain.transition_matrix[live][:, live]
    expected = np.zeros(chain.n_states)
    expected[live] = np.linalg.solve(system, chain.step_costs[live])
    np.testing.assert_allclose(chain.passage_costs, expected, rtol=1e-9)
    assert chain.hitting_time() == pytest.approx(chain.start @ expected)


def test_the_full_chain_keeps_its_digits_where_lu_loses_them():
    problem = CosineTrap(10, 8, 4), LinearCost()
    setting = {"noise_prob": 0.001, "restart_prob": 0, "greedy": "soft"}
    lumped = LumpedChain(*problem, **setting).hitting_time()
    assert lumped > 1e20
    assert FullChain(*problem, **setting).hitting_time() == pytest.approx(lumped, 1e-10)


def test_only_states_that_can_be_trapped_cost_infinity():
    landscape = TabulatedLandscape([5, 1, 1, 2, 1, 2, 2, 4])
    chain = FullChain(landscape, ConstantCost(), noise_prob=0, restart_prob=0, greedy="strict")
    np.testing.assert_allclose(chain.passage_costs, [0, 3, 3, np.inf, 3, np.inf, np.inf, np.inf])


def test_a_flat_landscape_costs_nothing():
    assert FullChain(TabulatedLandscape(np.ones(512)), LinearCost(), **SETTING).hitting_time() == 0


@pytest.mark.parametrize(
    ("kind", "landscape", "message"),
    [
        (FullChain, OneMax(40, 3), "at most n_bits=14, got n_bits=40"),
        (LumpedChain, OneMax(10**6, 10**5), "at most 200,000 states"),
        (LumpedChain, OneMax(300, 150), "at most 16,384 states"),
        (LumpedChain, TabulatedLandscape([0, 1]), "Use FullChain"),
    ],
)
def test_what_a_chain_cannot_hold_is_refused(kind, landscape, message):
    with pytest.raises(ValueError, match=message):
        _ = kind(landscape, LinearCost(), **SETTING).transition_matrix
