import json
import pickle
import subprocess
import sys
import tracemalloc
from fractions import Fraction
from itertools import count, product
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

from skl_sls.cost import ConstantCost, LinearCost
from skl_sls.markov import CosineTrap, hitting_time
from skl_sls.search import maximize

CLIMB = {"noise_prob": 0, "restart_prob": 0, "greedy": "strict"}


class Table:
    """A random landscape that logs its calls."""

    def __init__(self, n_bits, seed=0, levels=10**9):
        self.scores = np.random.default_rng(seed).integers(levels, size=2**n_bits) - levels
        self.powers = 2 ** np.arange(n_bits)
        self.calls = []

    def __call__(self, bits):
        self.calls.append(int(bits @ self.powers))
        return self.scores[self.calls[-1]]

    def is_local_optimum(self, bits):
        index = bits @ self.powers
        return self.scores[index] >= self.scores[index ^ self.powers].max()


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    n_bits=st.integers(1, 12),
    max_evals=st.integers(1, 60),
    noise_prob=st.sampled_from([0, 0.3, 1]),
    restart_prob=st.sampled_from([0.1, 1]),
    greedy=st.sampled_from(["strict", "soft", "restart"]),
    neighborhood=st.sampled_from(["full", "first", 1, 3, 50]),
    seed=st.integers(0, 99),
)
def test_history_is_exactly_the_calls(n_bits, max_evals, seed, **steps):
    table = Table(n_bits, seed, levels=5)
    result = maximize(table, n_bits, max_evals=max_evals, random_state=seed, **steps)
    assert len(table.calls) == len(set(table.calls)) == result.n_evals == min(max_evals, 2**n_bits)
    subsets = np.array([result.get_subset(row) for row in range(result.n_evals)])
    assert (subsets @ table.powers).tolist() == table.calls
    assert result.history["score"].tolist() == table.scores[table.calls].tolist()
    assert result.history["n_features"].tolist() == subsets.sum(axis=1).tolist()
    assert result.best_score == table.scores[result.best @ table.powers]
    assert result.best_score == table.scores[table.calls].max()


@pytest.mark.parametrize("init", ["uniform", 0.02, np.arange(500) < 30])
def test_long_walks_over_many_bits_are_rebuilt_and_never_repeat(init):
    calls = []
    weights = np.random.default_rng(0).normal(size=500)

    def fitness(bits):
        calls.append(bits.tobytes())
        return bits @ weights

    result = maximize(
        fitness, 500, init=init, neighborhood=20, restart_prob=0.004, max_evals=9000, random_state=0
    )
    assert len(set(calls)) == len(calls) == 9000
    copy = pickle.loads(pickle.dumps(result))
    assert [copy.get_subset(row).tobytes() for row in range(0, 9000, 7)] == calls[::7]


def small_reference_cases():
    path = Path(__file__).parents[1] / "data" / "hitting_times.json"
    cases = {case["id"]: case for case in json.loads(path.read_text())["cases"]}
    # The file has no small case of soft Greedy without restarts; the chain that it checks does.
    expected = hitting_time(
        CosineTrap(5, 2, 3), ConstantCost(), noise_prob=0.3, restart_prob=0, greedy="soft"
    )
    soft = {**cases[0], "id": "soft", "greedy": "soft", "expected_cost": expected}
    return [soft, *(cases[number] for number in (0, 1, 4, 6, 7, 74, 141))]


@pytest.mark.parametrize("case", small_reference_cases(), ids=lambda case: str(case["id"]))
def test_mean_nominal_cost_is_the_reference_hitting_time(case, reference_landscape):
    landscape, n = reference_landscape(case), case["n"]
    scores = {bits: landscape(np.array(bits)) for bits in product([False, True], repeat=n)}
    number = {key: float(Fraction(case.get(key, 0))) for key in ("Pn", "Pr", "alpha", "beta")}
    linear = LinearCost(number["alpha"], number["beta"])
    costs = [
        maximize(
            lambda bits: scores[tuple(bits.tolist())],
            n,
            cost=linear if case["cost_model"] == "linear" else ConstantCost(),
            noise_prob=number["Pn"],
            restart_prob=number["Pr"],
            greedy=case["greedy"],
            target_score=max(scores.values()),
            random_state=seed,
        ).nominal_cost
        for seed in range(400)
    ]
    assert abs(np.mean(costs) - float(case["expected_cost"])) < 3.5 * np.std(costs) / 20


def test_greedy_pays_for_every_neighbour_and_the_start_is_free():
    result = maximize(sum, 3, cost=lambda w: 10**w, init=[0, 0, 0], target_score=2, **CLIMB)
    assert result.nominal_cost == 3 * 10 + (1 + 2 * 100)


def test_greedy_breaks_ties_uniformly():
    def second_base(seed):
        result = maximize(sum, 4, init=[0] * 4, max_evals=8, random_state=seed, **CLIMB)
        return np.all([result.get_subset(row) for row in (5, 6, 7)], axis=0).argmax()

    counts = np.bincount([second_base(seed) for seed in range(400)], minlength=4)
    assert counts.min() > 70


@pytest.mark.parametrize("neighborhood", ["full", 3, "first"])
def test_hill_climbing_ends_on_a_local_optimum(neighborhood):
    table = Table(12)
    result = maximize(table, 12, neighborhood=neighborhood, random_state=1, **CLIMB)
    assert table.is_local_optimum(result.best)
    assert set(result.history["move"]) == {"start", "greedy"}
    assert result.n_evals < 100


def test_steepest_ascent_takes_the_best_neighbour():
    table, index = Table(10, seed=3), 0
    while table.scores[index ^ table.powers].max() > table.scores[index]:
        index ^= table.powers[table.scores[index ^ table.powers].argmax()]
    result = maximize(table, 10, init=np.zeros(10), **CLIMB)
    assert (result.best @ table.powers, result.stop_reason) == (index, "exhausted")


def test_first_choice_takes_the_first_better_neighbour():
    result = maximize(sum, 50, init=np.zeros(50), neighborhood="first", max_evals=2, **CLIMB)
    assert result.nominal_cost == 1


def test_random_restart_climbing_restarts_on_local_optima_only():
    table = Table(14)
    result = maximize(table, 14, max_evals=400, random_state=0, **{**CLIMB, "greedy": "restart"})
    restarts = np.flatnonzero(result.history["move"] == "restart")
    assert len(restarts) > 5
    for start, end in zip([0, *restarts], restarts, strict=False):
        top = result.history["score"][start:end].idxmax()
        assert table.is_local_optimum(result.get_subset(top))


@pytest.mark.parametrize(("init", "density"), [("uniform", 0.5), (0.1, 0.1)])
def test_random_search_sets_bits_independently(init, density):
    result = maximize(sum, 80, init=init, restart_prob=1, max_evals=1000, random_state=0)
    subsets = np.array([result.get_subset(row) for row in range(1000)])
    np.testing.assert_allclose(subsets.mean(axis=0), density, atol=0.06)
    assert subsets.sum(axis=1).var() == pytest.approx(80 * density * (1 - density), rel=0.15)


def test_patience_counts_evaluations_since_the_best():
    table = Table(14)
    result = maximize(table, 14, patience=37, random_state=0)
    assert result.stop_reason == "patience"
    assert len(table.calls) == result.n_evals == result.history["score"].idxmax() + 38


def test_target_stops_inside_a_neighbourhood():
    result = maximize(sum, 30, init=np.zeros(30), target_score=1, **CLIMB)
    assert (result.n_evals, result.stop_reason) == (2, "target_score")


def test_max_time_follows_the_clock(monkeypatch):
    ticks = count()
    monkeypatch.setattr("skl_sls.search._maximize.stopwatch", lambda: ticks.__next__)
    result = maximize(sum, 60, max_time=10, neighborhood=1, random_state=0)
    assert result.stop_reason == "max_time"
    assert 3 <= result.n_evals <= 11


def test_callback_sees_the_best_so_far_and_stops():
    seen = []
    result = maximize(
        Table(10), 10, callback=lambda p: seen.append(p) or p.n_evals == 25, random_state=0
    )
    assert result.stop_reason == "callback"
    assert [p.best_score for p in seen] == result.history["score"].cummax().tolist()


def test_a_cycle_of_cached_steps_ends():
    result = maximize(sum, 40, noise_prob=0, restart_prob=0, greedy="soft", random_state=0)
    assert (result.best_score, result.stop_reason) == (40, "stalled")


def test_a_long_wait_on_a_local_optimum_is_not_cut_short():
    def trap(bits):
        return 9 if bits.all() else -bits.sum()

    options = {"noise_prob": 0, "restart_prob": 0.0005, "greedy": "strict", "init": 0.5}
    result = maximize(trap, 5, target_score=9, random_state=0, **options)
    assert result.best.all()
    assert result.history["step"].iloc[-1] > 1000


def test_nan_never_wins():
    result = maximize(lambda bits: np.nan if bits[0] else bits.sum(), 6, random_state=0)
    assert result.best.tolist() == [False] + [True] * 5
    assert (result.history["status"] == "failed").sum() == 32
    with pytest.raises(ValueError, match="NaN for all"):
        maximize(lambda bits: np.nan, 30)


def test_the_seed_decides_the_walk_and_is_left_alone():
    state = np.random.RandomState(0)
    first, second, other = (Table(12) for _ in range(3))
    maximize(first, 12, max_evals=200, random_state=state)
    maximize(second, 12, max_evals=200, random_state=state)
    maximize(other, 12, max_evals=200, random_state=1)
    assert first.calls == second.calls != other.calls


@pytest.mark.parametrize("steps", [{}, {"restart_prob": 1}, {"noise_prob": 1}])
def test_history_takes_under_200_bytes_an_evaluation(steps):
    maximize(np.count_nonzero, 3072, max_evals=2)
    tracemalloc.start()
    result = maximize(np.count_nonzero, 3072, max_evals=4000, random_state=0, **steps)
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert held / result.n_evals < 200


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("noise_prob", 1.5),
        ("restart_prob", -0.1),
        ("noise_prob", np.nan),
        ("greedy", "lazy"),
        ("neighborhood", 0),
        ("max_evals", 2.5),
        ("max_time", 0),
        ("patience", True),
        ("target_score", "high"),
        ("callback", 3),
        ("init", [1, 0]),
        ("cost", 2),
        ("random_state", -1),
    ],
)
def test_bad_parameters_are_named(name, value):
    with pytest.raises(ValueError, match=name) as error:
        maximize(sum, 5, **{name: value})
    assert repr(value) in str(error.value)


def test_search_and_markov_need_neither_scikit_learn_nor_numba():
    code = (
        "import sys, skl_sls.search, skl_sls.markov; print({'sklearn', 'numba'} & {*sys.modules})"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
