"""Each test row's share of a score."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import get_scorer
from sklearn.tree import DecisionTreeClassifier

from skl_sls.evaluation import FoldScorer, make_problem
from skl_sls.evaluation.metrics import METRICS

rng = np.random.default_rng(0)
N = 300
X = pd.DataFrame(rng.normal(size=(N, 4)) * [1, 1, 100, 1], columns=["a", "a_b", "c", "d"])
y = X["a_b"] + X["c"] / 30 + rng.normal(size=N) / 2
MASK = np.array([False, True, True, True])
TRAIN, TEST = np.arange(150), np.arange(150, N)


def examine(estimator, table=X, target=y, mask=MASK, **options):
    problem = make_problem(estimator, table, target, cv=[(TRAIN, TEST)], **options)
    return FoldScorer(problem)(mask, 0, details=True)


@pytest.mark.parametrize("scoring", [name for name in METRICS if METRICS[name].by_row])
def test_a_rows_share_shows_how_the_score_moves_with_its_weight(scoring):
    regression = scoring == "r2" or "error" in scoring
    model, target = (Ridge(), y) if regression else (LogisticRegression(C=0.01), (y > 1) * 1)
    weights = np.random.default_rng(1).random(N) + 0.5
    result = examine(model, target=target, scoring=scoring, params={"sample_weight": weights})
    assert result.row_scores.sum() == pytest.approx(result.score)
    if scoring == "r2":  # Its shares hold the target's variance fixed, as all subsets share it.
        return
    Z, test = X.to_numpy()[:, MASK], weights[TEST]
    model = clone(model).fit(Z[TRAIN], target[TRAIN], sample_weight=weights[TRAIN])
    for row in range(0, 150, 30):
        more = test * (1 + 1e-5 * (np.arange(150) == row))
        moved = get_scorer(scoring)(model, Z[TEST], target[TEST], sample_weight=more) - result.score
        expected = result.row_scores[row] - result.score * test[row] / test.sum()
        assert moved / 1e-5 == pytest.approx(expected, abs=1e-6)


def test_a_score_that_is_another_metric_has_no_shares():
    class Halved(Ridge):
        def score(self, X, y):
            return super().score(X, y) / 2

    assert examine(Halved()).row_scores is None


@pytest.mark.parametrize("scoring", [None, "roc_auc"])
def test_several_labels_in_a_row_do_no_harm(scoring):
    result = examine(DecisionTreeClassifier(), target=X[["a_b", "c"]] > 0, scoring=scoring)
    assert result.score > 0.9
