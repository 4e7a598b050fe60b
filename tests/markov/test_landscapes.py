from fractions import Fraction
from math import ceil

import numpy as np
import pytest
from scipy.stats import rankdata

from skl_sls.markov import CosineTrap, Hurdle, OneMax, TabulatedLandscape


@pytest.mark.parametrize("z", range(14))
def test_cosine_trap_has_the_values_and_ties_of_equation_2(z):
    n = 14
    exact = [
        Fraction(1 + (-1) ** d, 4)
        + (
            (1 + Fraction(d, z - n)) / 2
            if d <= n - z
            else Fraction(9 * (d - n + z), 20 * (n - 1) * z)
        )
        for d in range(n + 1)
    ]
    values = CosineTrap(n, z, 5).by_distance
    assert values.tolist() == [float(value) for value in exact]
    assert rankdata(values, "dense").max() == len(set(exact))


def test_hurdle_follows_equation_3():
    expected = [-ceil(d / 3) - d % 3 / 3 for d in range(11)]
    np.testing.assert_allclose(Hurdle(10, 3, 4).by_distance, expected)


def test_a_landscape_scores_each_row():
    assert OneMax(3, 1)([[1, 0, 0], [0, 1, 1]]).tolist() == [3, 0]


def test_bit_j_of_a_table_index_is_feature_j():
    assert TabulatedLandscape(np.arange(8))([False, True, True]) == 6


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: OneMax(0, 0), "n_bits .* got 0"),
        (lambda: OneMax(4, 5), "optimum_weight .* got 5"),
        (lambda: CosineTrap(4, 4, 1), "difficulty .* got 4"),
        (lambda: Hurdle(4, 2.5, 1), "width .* got 2.5"),
        (lambda: TabulatedLandscape([1, 2, 3]), r"scores .* shape \(3,\)"),
        (lambda: TabulatedLandscape([1, np.nan]), "NaN .* index 1"),
        (lambda: OneMax(4, 1)([1, 0]), "bits must hold 4"),
        (lambda: OneMax(2, 1)([2, 0]), "zeros and ones"),
    ],
)
def test_bad_input_is_named(build, message):
    with pytest.raises(ValueError, match=message):
        build()
