import pickle

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from lightgbm import LGBMRanker
from sklearn import config_context, model_selection as ms
from sklearn.base import BaseEstimator
from sklearn.feature_selection import RFECV
from sklearn.linear_model import Ridge, RidgeCV
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from skl_sls.evaluation import FoldScorer, make_problem

X = np.random.default_rng(0).normal(size=(30, 3))
y = np.arange(30) % 2
GROUPS = np.arange(30) // 3


def problem(estimator=None, X=X, y=y, **options):
    return make_problem(GaussianNB() if estimator is None else estimator, X, y, **options)


def as_lists(folds):
    return [(list(train), list(test)) for train, test in folds]


def test_a_number_of_folds_means_what_it_does_in_scikit_learn():
    assert as_lists(problem(cv=3).folds) == as_lists(ms.StratifiedKFold(3).split(X, y))
    assert as_lists(problem(Ridge(), cv=3).folds) == as_lists(ms.KFold(3).split(X))


def test_a_generator_of_folds_is_read_once_and_a_spent_one_is_named():
    generator = ms.KFold(3).split(X)
    assert as_lists(problem(cv=generator).folds) == as_lists(ms.KFold(3).split(X))
    with pytest.raises(ValueError, match="generator serves one fit only"):
        problem(cv=generator)


def test_folds_may_be_masks():
    assert as_lists(problem(cv=[(GROUPS < 9, GROUPS == 9)]).folds) == [
        (list(range(27)), [27, 28, 29])
    ]


@pytest.mark.parametrize(
    "cv", [ms.KFold(3, shuffle=True), ms.ShuffleSplit(2), ms.RepeatedStratifiedKFold(n_repeats=2)]
)
def test_an_unseeded_splitter_follows_the_seed_and_is_left_alone(cv):
    first, again, other = (as_lists(problem(cv=cv, seed=seed).folds) for seed in (1, 1, 2))
    assert first == again != other
    assert cv.random_state is None


def test_a_splitters_own_generator_is_used_but_not_advanced():
    cv = ms.KFold(3, shuffle=True, random_state=np.random.RandomState(4))
    assert as_lists(problem(cv=cv).folds) == as_lists(cv.split(X))


def test_unset_seeds_inside_the_estimator_are_fixed_on_a_copy():
    search = ms.GridSearchCV(DecisionTreeClassifier(), {}, cv=ms.ShuffleSplit())
    before = pickle.dumps(search)
    seeded = problem(make_pipeline(search), seed=7).estimator[0]
    assert (seeded.estimator.random_state, seeded.cv.random_state) == (7, 7)
    assert pickle.dumps(search) == before
    assert problem(DecisionTreeClassifier(random_state=3), seed=7).estimator.random_state == 3
    assert problem(RidgeCV(cv=ms.KFold())).estimator.cv.random_state is None


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize("cv", [3, None, ms.GroupKFold(3), ms.LeaveOneGroupOut()])
@pytest.mark.parametrize("estimator", [GaussianNB(), Ridge()])
def test_no_group_is_on_both_sides_of_a_fold(estimator, cv, routing):
    with config_context(enable_metadata_routing=routing):
        folds = problem(estimator, cv=cv, groups=GROUPS).folds
    assert not any(set(GROUPS[train]) & set(GROUPS[test]) for train, test in folds)


def test_with_routing_metadata_goes_only_where_it_is_requested():
    with config_context(enable_metadata_routing=True):
        model = (
            GaussianNB().set_fit_request(sample_weight="w").set_score_request(sample_weight=False)
        )
        made = problem(model, params={"w": y + 1})
        assert (list(made.fit_params), made.score_params) == (["sample_weight"], {})
        with pytest.raises(ValueError, match="not explicitly set as requested"):
            problem(model.set_fit_request(sample_weight=None), params={"sample_weight": y + 1})


def test_a_scorer_that_takes_no_weights_gets_none():
    with pytest.warns(UserWarning, match="only the fits are weighted"):
        made = problem(Ridge(), scoring="neg_max_error", params={"sample_weight": y + 1})
    assert (list(made.fit_params), made.score_params) == (["sample_weight"], {})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"y": ["a"] * 30}, "only one class, 'a'"),
        ({"y": y[:-1]}, r"X has 30 rows and y has shape \(29,\)"),
        ({"y": None}, "requires y to be passed"),
        ({"y": X[:, 0]}, "y is continuous"),
        ({"y": pd.Series(["a", "b", None] * 10)}, "10 of its labels are missing.*row 2"),
        ({"groups": [1, 2]}, r"groups has shape \(2,\)"),
        ({"params": {"sample_weight": np.ones(9)}}, r"sample_weight has shape \(9,\)"),
        ({"scoring": "acuracy"}, "scoring='acuracy'.*nearest match is 'accuracy'"),
        ({"scoring": {"accuracy", "f1"}}, "scoring must be a scorer's name"),
        ({"cv": 1}, "cv=1 is not valid"),
        ({"cv": 0.5}, "cv=0.5 is not valid"),
        ({"cv": [([0, 1], [30])]}, "among the 30 rows"),
        ({"cv": [([0, 1], [])]}, "fold 0 no list"),
        ({"estimator": GaussianNB}, "must be an instance"),
        ({"estimator": SVC(kernel="precomputed")}, "precomputed kernel"),
        ({"X": X[:, 0]}, "Expected 2D array"),
        ({"X": pd.DataFrame(X, columns=["a", "b", "a"])}, "several columns named 'a'"),
        ({"X": pd.DataFrame(X, columns=["a", "b", 0])}, "mixes text with other labels"),
        ({"X": pd.DataFrame(index=range(30))}, r"shape \(30, 0\)"),
    ],
)
def test_bad_input_is_named(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        problem(**options)


LONG = np.random.default_rng(0).normal(size=(200, 2))
NOISE, RISING = LONG[:, 1], np.sort(LONG[:, 0])


@pytest.mark.parametrize(
    "target",
    [
        RISING,
        pd.Series(RISING[::-1]),
        RISING.round().clip(0),
        RISING + NOISE / 20,
        np.r_[RISING[::2], RISING[1::2]],
        np.r_[RISING[:170].round(1), NOISE[:30]],
        np.column_stack([NOISE, RISING]),
    ],
    ids=[
        "rising",
        "falling",
        "ties",
        "nearly",
        "two sorted parts",
        "unsorted end",
        "one of two targets",
    ],
)
@pytest.mark.parametrize("cv", [3, 5])
def test_a_table_sorted_by_its_target_gets_shuffled_folds(target, cv):
    with pytest.warns(UserWarning, match="sorted by y.*trend in time"):
        made = problem(Ridge(), LONG, target, cv=cv, seed=3)
    shuffled = ms.KFold(cv, shuffle=True, random_state=3)
    assert as_lists(made.folds) == as_lists(shuffled.split(LONG))


@pytest.mark.parametrize("target", [RISING + NOISE, NOISE.cumsum(), np.sin(np.arange(200) / 16)])
def test_a_trend_is_named_and_its_rows_are_never_shuffled(target):
    with pytest.warns(UserWarning, match="drifts with the order of the rows.*TimeSeriesSplit"):
        made = problem(Ridge(), LONG, target)
    assert as_lists(made.folds) == as_lists(ms.KFold().split(LONG))


@pytest.mark.filterwarnings("error")
def test_rows_in_no_order_and_a_given_splitter_are_left_alone():
    for size in range(10, 200, 10):
        problem(Ridge(), LONG[:size], NOISE[:size])
    made = problem(Ridge(), LONG, RISING, cv=ms.KFold())
    assert as_lists(made.folds) == as_lists(ms.KFold().split(LONG))


class Echo(BaseEstimator):
    """Scores by the target that it is given."""

    def fit(self, X, y):
        return self

    def score(self, X, y):
        return float(sum(len(row) if hasattr(row, "__len__") else 1 for row in y)) + X.sum()


@pytest.mark.parametrize(
    "target",
    [
        np.rec.fromarrays([y == 1, X[:, 0]], names="event,time"),
        [list(range(row % 4)) for row in range(30)],
        [{"row": row} for row in range(30)],
        np.ones((30, 2, 2)),
        pd.Series(["a", "bc"] * 15),
    ],
    ids=["survival", "ragged", "dicts", "3-d", "text"],
)
def test_any_target_that_cross_val_score_takes(target):
    made = problem(Echo(), y=target, cv=3)
    found = [FoldScorer(made)(np.ones(3, bool), i).score for i in range(3)]
    assert found == pytest.approx(ms.cross_val_score(Echo(), X, target, cv=3))
    assert not made.pooled


SIZES = [2, 7, 4, 3, 8, 6]
QUERIES = np.repeat(range(6), SIZES)


@pytest.mark.parametrize("options", [{"cv": 3}, {"cv": ms.GroupShuffleSplit(3), "groups": QUERIES}])
def test_a_rankers_query_sizes_follow_the_folds(options):
    def scoring(model, X, y):
        return model.predict(X) @ y

    ranker = LGBMRanker(n_estimators=2, min_child_samples=2, n_jobs=1, verbose=-1)
    made = problem(ranker, scoring=scoring, params={"group": SIZES}, **options)
    for fold, (train, test) in enumerate(made.folds):
        assert not set(QUERIES[train]) & set(QUERIES[test])
        ranker.fit(X[train], y[train], group=np.unique(QUERIES[train], return_counts=True)[1])
        assert (
            FoldScorer(made)(np.ones(3, bool), fold).score == scoring(ranker, X[test], y[test]) != 0
        )


def test_folds_that_split_a_query_are_refused():
    with pytest.raises(ValueError, match="splits the rows of a query in group"):
        problem(LGBMRanker(), scoring="r2", cv=ms.KFold(3), params={"group": SIZES})


BY_GROUP = ms.GroupKFold(2)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("estimator", "key"),
    [
        (ms.GridSearchCV(Ridge(), {"alpha": [0.1, 99]}, cv=BY_GROUP), "groups"),
        (ms.GridSearchCV(Ridge(), {"alpha": [0.1, 99]}, cv=ms.KFold(2)), None),
        (make_pipeline(RFECV(Ridge(), cv=BY_GROUP), Ridge()), "rfecv__groups"),
        (
            make_pipeline(ms.RandomizedSearchCV(Ridge(), {"alpha": [1]}, n_iter=1, cv=BY_GROUP)),
            "randomizedsearchcv__groups",
        ),
    ],
)
def test_groups_reach_the_steps_that_split_by_them(estimator, key):
    target = X[:, 0] + np.sin(np.arange(30))
    found = problem(estimator, y=target, cv=3, groups=GROUPS)
    params = {key: GROUPS} if key else {}
    expected = ms.cross_val_score(estimator, X, target, cv=found.folds, params=params)
    scores = [FoldScorer(found)(np.ones(3, dtype=bool), fold).score for fold in range(3)]
    np.testing.assert_allclose(scores, expected)


@pytest.mark.parametrize(
    ("weighted", "message"),
    [(np.arange(30) < 20, "test rows of fold 2"), (np.arange(30) < 10, "training rows of fold 0")],
)
def test_a_fold_without_weight_is_named(weighted, message):
    with pytest.raises(ValueError, match=f"sample_weight is zero on all the {message}"):
        problem(Ridge(), y=X[:, 0], cv=3, params={"sample_weight": 1.0 * weighted})
    assert problem(
        Ridge(), y=X[:, 0], cv=ms.LeaveOneOut(), params={"sample_weight": 1.0 * weighted}
    ).pooled


def test_a_null_among_arrows_categories_is_a_missing_label_or_group():
    column = pa.chunked_array([pa.array([None, *"ab" * 14, "a"]).dictionary_encode()])
    with pytest.raises(ValueError, match="1 of its labels are missing"):
        problem(GaussianNB(), y=column)
    with pytest.raises(ValueError, match="groups has missing values in 1 rows"):
        problem(groups=column)
