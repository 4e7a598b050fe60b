from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.naive_bayes import GaussianNB

from skl_sls.evaluation._family import Unsupported
from skl_sls.evaluation._problem import make_problem
from skl_sls.evaluation.accelerated._evaluator import accelerate
from skl_sls.search._objective import NO_FLIP

ITSELF = np.array([NO_FLIP])


@pytest.mark.parametrize("scoring", ["accuracy", "neg_log_loss", "roc_auc_ovr"])
@pytest.mark.parametrize("n_classes", [2, 5])
def test_awkward_columns(check_walk, make_table, scoring, n_classes):
    X, y = make_table(n_classes=n_classes, n_columns=10, awkward=True)
    check_walk(GaussianNB(), X, y, scoring=scoring, steps=300, checks=3)


@pytest.mark.parametrize("container", [np.asarray, pd.DataFrame])
def test_float32_probabilities_are_rounded_as_scikit_learn_rounds_them(
    check_walk, make_table, container
):
    X, y = make_table(n_columns=40)
    # The offset costs float32 most of its digits, so any other arithmetic ranks rows differently.
    X = container((X + 1e4).astype(np.float32))
    check_walk(GaussianNB(), X, y, scoring="neg_brier_score", tolerance=1e-12, checks=2)


@pytest.mark.parametrize("dtype", [np.float32, np.uint8, bool])
def test_accuracy_is_equal_to_the_last_bit(check_walk, make_table, dtype):
    X, y = make_table(n_rows=900, n_columns=20, n_classes=3)
    check_walk(GaussianNB(), np.abs(2 * X).astype(int).astype(dtype), y, tolerance=0, checks=2)


def test_priors_and_smoothing(check_walk, make_table):
    X, y = make_table(n_classes=3, awkward=True)
    model = GaussianNB(priors=[0.7, 0.3, 0.0], var_smoothing=0.1)
    check_walk(model, X, y, scoring="neg_log_loss", checks=2)


def test_classes_that_tie_exactly(check_walk):
    rows = np.random.default_rng(0).integers(3, size=(30, 6))
    X, y = np.vstack([rows, rows]), np.repeat([0, 1], 30)
    check_walk(GaussianNB(), X, y, tolerance=0, max_refits=0.5)


@pytest.mark.parametrize("outlier", [1e3, 1e30])
def test_huge_terms_leave_no_trace(make_table, reference_scores, outlier):
    X, y = make_table(n_columns=12)
    X[:, :3] = 0
    X[-1, :3] = outlier, outlier**0.7, 1
    problem = make_problem(
        GaussianNB(), X, y, cv=[(np.arange(60), np.arange(60, 90))], scoring="neg_log_loss"
    )
    evaluator = accelerate(problem)
    base = np.ones(12, dtype=bool)
    for column in range(3):
        next(evaluator(base, ITSELF))
        base[column] = False
    scores = next(evaluator(base, ITSELF)).folds[0]
    np.testing.assert_allclose(scores, reference_scores(problem, base), rtol=1e-12)
    assert evaluator.n_refits == 0


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_a_subset_of_constant_columns_goes_to_the_real_estimator(make_table, reference_scores):
    X, y = make_table()
    X[:, :2] = 0
    problem = make_problem(GaussianNB(), X, y)
    evaluator, base = accelerate(problem), np.arange(8) < 2
    np.testing.assert_array_equal(
        next(evaluator(base, ITSELF)).folds[0], reference_scores(problem, base)
    )
    assert evaluator.n_refits == 5


def test_what_would_divide_by_zero_or_overflow_is_unsupported(make_table):
    X, y = make_table()
    with pytest.raises(Unsupported, match="variance of zero"):
        accelerate(make_problem(GaussianNB(var_smoothing=0), np.c_[X, y], y))
    with pytest.raises(Unsupported, match="overflow"):
        accelerate(make_problem(GaussianNB(), X * 1e200, y))
    with pytest.raises(Unsupported, match="no weight"):
        accelerate(replace(make_problem(GaussianNB(), X, y), fit_params={"sample_weight": y}))
