import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.naive_bayes import BernoulliNB, MultinomialNB

from skl_sls.evaluation._family import Unsupported
from skl_sls.evaluation._problem import make_problem
from skl_sls.evaluation.accelerated._evaluator import accelerate


@pytest.fixture
def counts(make_table):
    """Small counts in balanced classes, which tie all the time, with an empty column."""
    X, y = make_table(n_columns=10, n_classes=3)
    return np.c_[np.round(X.clip(0)), np.zeros(len(X))].astype(np.uint8), y


@pytest.mark.parametrize("model", [BernoulliNB(), MultinomialNB()], ids=repr)
@pytest.mark.parametrize(
    ("container", "scoring"),
    [
        (np.asarray, "accuracy"),
        (pd.DataFrame, "roc_auc_ovr"),
        (sparse.csr_matrix, "accuracy"),
        (sparse.csc_array, "neg_log_loss"),
    ],
)
def test_counts(check_walk, counts, model, container, scoring):
    X, y = counts
    check_walk(model, container(X), y, scoring=scoring, checks=2, max_refits=0)


@pytest.mark.parametrize(
    "model",
    [
        BernoulliNB(binarize=1, alpha=0.1, fit_prior=False),
        BernoulliNB(alpha=0, force_alpha=False),
        MultinomialNB(alpha=5, class_prior=[0.5, 0.3, 0.2]),
    ],
    ids=repr,
)
def test_settings(check_walk, counts, model):
    check_walk(model, *counts, scoring="neg_log_loss", checks=1, max_refits=0)


def test_bernoulli_on_shares(check_walk, counts):
    X, y = counts
    check_walk(BernoulliNB(binarize=None), X / X.max(), y, scoring="neg_log_loss", checks=1)


def test_multinomial_on_badly_scaled_columns(check_walk, make_table):
    X, y = make_table(n_rows=900, awkward=True)
    check_walk(MultinomialNB(), np.abs(X), y, scoring="neg_log_loss", steps=300, checks=2)


def test_a_lone_multinomial_column_ranks_nothing(make_table):
    X, y = make_table()
    evaluator = accelerate(make_problem(MultinomialNB(), np.abs(X), y, scoring="roc_auc"))
    assert (next(evaluator(np.zeros(8, dtype=bool), np.arange(8))).folds == 0.5).all()


@pytest.mark.parametrize(
    ("model", "shift", "reason"),
    [
        (MultinomialNB(), -1, "negative"),
        (MultinomialNB(alpha=0), 0, "alpha=0"),
        (BernoulliNB(alpha=[1, 1]), 0, "each column"),
    ],
)
def test_unsupported(counts, model, shift, reason):
    X, y = counts
    with pytest.raises(Unsupported, match=reason):
        accelerate(make_problem(model, X.astype(int) + shift, y > 0))
