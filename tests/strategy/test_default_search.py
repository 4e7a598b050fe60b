from itertools import combinations

import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer, make_classification
from sklearn.dummy import DummyClassifier
from sklearn.feature_selection import SelectKBest, f_classif
from sklearn.linear_model import Ridge
from sklearn.model_selection import GroupKFold, KFold, TimeSeriesSplit, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier

from skl_sls import SLS4CFFSelector
from skl_sls.cost import ConstantCost, ExponentialCost

TREE = DecisionTreeClassifier(max_depth=3, random_state=0)


@pytest.fixture(scope="module")
def cancer():
    X, y = load_breast_cancer(return_X_y=True)
    return X[:250], y[:250]


def labelled_table(n_columns):
    """A cell holds 1000 times its column plus its row, so a scorer can tell what it was given."""
    return 1000.0 * np.arange(n_columns) + np.arange(60)[:, None], np.arange(60) % 2


def test_planted_columns_are_found_among_many():
    X = np.random.default_rng(0).normal(size=(300, 400))
    y = X[:, [3, 150, 399]] @ [1, -1, 1] + 0.3 * X[:, 0] * X[:, 1]
    chosen = set(SLS4CFFSelector(Ridge(), random_state=0).fit(X, y).get_support(indices=True))
    assert chosen >= {3, 150, 399}
    assert len(chosen) <= 6


@pytest.mark.parametrize(("n_planted", "sizes"), [(4, range(4, 9)), (300, range(16, 2000))])
def test_a_wide_table_gets_a_broad_subset_only_if_its_signal_is_broad(n_planted, sizes):
    X, y = np.random.default_rng(0).normal(size=(100, 2000)), np.arange(100) % 2
    X[:, :n_planted] += y[:, None] * (1.5 if n_planted == 4 else 0.5)
    assert SLS4CFFSelector(GaussianNB(), random_state=0).fit(X, y).support_.sum() in sizes


def test_raced_subsets_have_no_score_and_the_others_a_whole_one(cancer):
    selector = SLS4CFFSelector(TREE, size_penalty=0, random_state=0).fit(*cancer)
    history = selector.history_
    raced = history["status"] == "raced"
    assert raced.any()
    assert history["score"].isna().equals(raced)
    for row in history.index[~raced][-5:]:
        X = cancer[0][:, selector.get_subset(row)]
        assert history["score"][row] == pytest.approx(cross_val_score(TREE, X, cancer[1]).mean())


def test_a_budget_for_every_subset_finds_the_brute_force_best(cancer):
    X, y = cancer[0][:, :5], cancer[1]
    subsets = [list(c) for size in range(1, 6) for c in combinations(range(5), size)]
    best = max(cross_val_score(TREE, X[:, subset], y).mean() for subset in subsets)
    selector = SLS4CFFSelector(TREE, size_penalty=0, max_evals=10**9, random_state=0).fit(X, y)
    assert (selector.stop_reason_, selector.n_evals_) == ("exhausted", 31)
    assert (selector.history_["status"] == "ok").all()
    assert selector.best_score_ == pytest.approx(best)


@pytest.mark.parametrize("cv", [KFold(3), TimeSeriesSplit(3), GroupKFold(3)], ids=repr)
def test_ordered_and_grouped_folds_are_never_redrawn(cv):
    X, y = labelled_table(8)
    groups = np.arange(60) // 6 if isinstance(cv, GroupKFold) else None
    seen = set()

    def scorer(model, X, y):
        seen.add(tuple(X[:, 0] % 1000))
        return np.sin(X.sum())

    SLS4CFFSelector(DummyClassifier(), scoring=scorer, cv=cv, random_state=0).fit(X, y, groups)
    assert seen == {tuple(test) for _, test in cv.split(X, y, groups)}


def test_the_default_budget_ends_when_gains_are_noise_and_a_given_one_is_spent():
    X = np.random.default_rng(0).normal(size=(1000, 100))
    selector = SLS4CFFSelector(Ridge(), random_state=0).fit(X, X[:, 0] + np.sin(1e3 * X[:, 1]))
    assert selector.stop_reason_ in ("converged", "stalled")
    assert selector.set_params(max_evals=1700).fit(X, X[:, 0]).n_evals_ == 1700


def test_a_longer_search_begins_like_a_shorter_one(cancer):
    # Both budgets buy the longest walks for the proposals, which are therefore the same.
    short, long = (
        SLS4CFFSelector(GaussianNB(), max_evals=n, random_state=0).fit(*cancer) for n in (450, 700)
    )
    assert short.history_["score"].equals(long.history_["score"][:450])


def test_the_front_is_filled_at_small_sizes():
    X, y = make_classification(300, 80, n_informative=40, random_state=0)
    selector = SLS4CFFSelector(GaussianNB(), random_state=0).fit(X, y)
    assert set(selector.front_["n_features"]) >= set(range(1, 7))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.FitFailedWarning")
def test_a_top_ranked_column_that_fails_is_left_out():
    X, y = labelled_table(12)

    def scorer(model, X, y):
        return np.nan if X.min() < 1000 else -abs(X.shape[1] - 4)

    options = {"scoring": scorer, "init": lambda X, y: -np.arange(12.0), "random_state": 0}
    support = SLS4CFFSelector(DummyClassifier(), **options).fit(X, y).support_
    assert (support.sum(), support[0]) == (4, False)


def test_a_score_function_ranks_inside_each_fold_as_a_pipeline_would(cancer):
    selector = SLS4CFFSelector(GaussianNB(), init=f_classif, max_evals=1).fit(*cancer)
    assert len(selector.curve_) > 5
    for size, score in selector.curve_[["n_features", "score"]].itertuples(index=False):
        pipeline = make_pipeline(SelectKBest(k=size), GaussianNB())
        assert score == pytest.approx(cross_val_score(pipeline, *cancer).mean())
    top = SelectKBest(k=selector.support_.sum()).fit(*cancer)
    assert selector.support_.tolist() == top.get_support().tolist()


def test_a_steep_cost_shifts_the_samples_towards_removals():
    X, y = make_classification(100, 300, random_state=0)

    def additions(cost):
        steps = {"noise_prob": 0, "restart_prob": 0, "greedy": "soft", "max_evals": 17}
        fits = (
            SLS4CFFSelector(GaussianNB(), init=range(100), cost_model=cost, random_state=s, **steps)
            for s in range(6)
        )
        return np.mean([fit.fit(X, y).history_["n_features"][1:] > 100 for fit in fits])

    assert additions(ExponentialCost()) < 0.33 < additions(ConstantCost())


@pytest.mark.parametrize("init", [None, "best", 0.5, [0, 1, 2], lambda X, y: [1.0]])
def test_a_bad_init_is_named(init, cancer):
    with pytest.raises(ValueError, match="init"):
        SLS4CFFSelector(GaussianNB(), init=init, max_features=2).fit(*cancer)
