import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings, strategies as st
from scipy import sparse
from sklearn import config_context
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_wine
from sklearn.exceptions import FitFailedWarning
from sklearn.linear_model import LinearRegression
from sklearn.metrics import accuracy_score, make_scorer
from sklearn.mixture import GaussianMixture
from sklearn.model_selection import (
    KFold,
    PredefinedSplit,
    StratifiedKFold,
    TimeSeriesSplit,
    cross_val_predict,
    cross_val_score,
    cross_validate,
)
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from skl_sls import SelectedModel, SLS4CFFSelector, assess
from skl_sls._assess._assessment import stability

X, y = load_wine(return_X_y=True, as_frame=True)
X = X[["alcohol", "magnesium", "flavanoids"]]


def exhaustive(estimator=None, **settings):
    """A selector whose result on a few columns does not depend on its seed."""
    defaults = {"cv": 3, "scoring": "neg_log_loss", "size_penalty": 0, "random_state": 0}
    search = {"noise_prob": 0.5, "restart_prob": 0.5, "init": "uniform"}
    return SLS4CFFSelector(estimator or GaussianNB(), **(search | defaults | settings))


def nested(selector, table, **options):
    options = {"cv": 3, "scoring": selector.scoring, "return_estimator": True} | options
    return cross_validate(SelectedModel(selector), table, y, **options)


class Spy(GaussianNB):
    """Notes the rows of each fit and score, which every column holds."""

    splits = []  # noqa: RUF012

    def fit(self, X, y):
        self.rows_ = set(X[:, 0].astype(int))
        return super().fit(X, y)

    def score(self, X, y):
        self.splits.append((self.rows_, set(X[:, 0].astype(int))))
        return 0.5


def spied_splits(cv, **options):
    Spy.splits.clear()
    rows = np.arange(60.0)
    selector = exhaustive(Spy(), cv=cv, scoring=None)
    assess(selector, np.column_stack([rows, rows]), rows % 2, **options)
    assert Spy.splits
    return Spy.splits


def test_pure_noise_scores_chance_while_the_inner_score_is_above_it():
    rng = np.random.default_rng(0)
    noise, coins = rng.normal(size=(300, 200)), np.arange(300) % 2
    options = {"size_penalty": 0, "max_evals": 1500, "init": "uniform", "random_state": 0}
    selector = SLS4CFFSelector(GaussianNB(), **options)
    result = assess(selector, noise, coins)
    error = np.sqrt(0.25 / 300)
    assert abs(result.score - 0.5) < 3 * error < result.inner_score - 0.5
    assert result.stability < 0.5


def test_planted_features_are_found_and_stable():
    table = np.random.default_rng(0).normal(size=(1000, 40))
    target = table[:, [3, 17, 29]].sum(axis=1) > 0
    selector = SLS4CFFSelector(GaussianNB(), random_state=0)
    result = assess(selector, table, target)
    assert result.frequency[lambda share: share > 0.5].to_dict() == {"x3": 1, "x17": 1, "x29": 1}
    assert result.stability > 0.9
    assert result.score > result.all_features_score


@pytest.mark.parametrize(
    ("kind", "estimator"),
    [
        (pd.DataFrame, GaussianNB()),
        (np.asarray, GaussianNB()),
        (lambda frame: pl.DataFrame(frame.to_dict("list")), GaussianNB()),
        (sparse.coo_matrix, MultinomialNB()),
    ],
)
def test_the_figures_are_those_of_cross_validate(kind, estimator):
    selector = exhaustive(estimator, max_features=2)
    result, expected = assess(selector, kind(X), y), nested(selector, kind(X))
    searches = [model.selector_ for model in expected["estimator"]]
    assert result.folds["score"].tolist() == pytest.approx(expected["test_score"])
    assert result.inner_score == pytest.approx(np.mean([s.best_score_ for s in searches]))
    assert result.supports.to_numpy().tolist() == [s.support_.tolist() for s in searches]
    baseline = cross_val_score(estimator, X, y, cv=3, scoring="neg_log_loss")
    assert result.all_features_score == pytest.approx(baseline.mean())
    assert not hasattr(selector, "support_")


def test_a_column_transformer_is_cut_to_each_subset():
    table = X.assign(shade=np.where(X["alcohol"] > 13, "dark", "pale")).drop(columns="alcohol")
    prepare = make_column_transformer(
        (OneHotEncoder(), ["shade"]), (StandardScaler(), ["magnesium", "flavanoids"])
    )
    selector = exhaustive(make_pipeline(prepare, GaussianNB(var_smoothing=0.1)), max_features=1)
    selector.set_params(cv=2)
    expected = nested(selector, table, cv=2)["test_score"]
    assert assess(selector, table, y).score == pytest.approx(expected.mean())


@pytest.mark.parametrize("routing", [False, True])
def test_weights_reach_the_searches_the_fits_and_the_scores(routing):
    weights = np.random.default_rng(0).uniform(0.1, 3, len(y))
    params = {"sample_weight": weights}
    with config_context(enable_metadata_routing=routing):
        estimator, scorer = GaussianNB(), make_scorer(accuracy_score)
        if routing:
            estimator.set_fit_request(sample_weight=True)
            scorer.set_score_request(sample_weight=True)
        selector = exhaustive(estimator, scoring=scorer, max_features=1)
        folds = assess(selector, X, y, params=params).folds
        train, test = next(StratifiedKFold(3).split(X, y))
        search = clone(selector).fit(X.iloc[train], y[train], sample_weight=weights[train])
    columns = search.transform(X)
    model = GaussianNB().fit(columns.iloc[train], y[train], weights[train])
    assert folds["inner_score"][0] == pytest.approx(search.best_score_)
    assert folds["score"][0] == pytest.approx(
        model.score(columns.iloc[test], y[test], weights[test])
    )


def test_no_group_is_on_both_sides_of_any_split():
    groups = np.arange(60) % 15
    for train, test in spied_splits(3, groups=groups.tolist()):
        assert not set(groups[list(train)]) & set(groups[list(test)])


def test_the_outer_folds_keep_the_time_order_of_the_inner_ones():
    assert all(max(train) < min(test) for train, test in spied_splits(TimeSeriesSplit(2)))


BLOCKS = np.arange(60) // 20


@pytest.mark.parametrize("cv", [PredefinedSplit(BLOCKS), list(KFold(3).split(BLOCKS))], ids=type)
def test_folds_that_list_rows_are_cut_to_the_outer_training_rows(cv):
    blocks = [set(range(start, start + 20)) for start in (0, 20, 40)]
    expected = [(a, b) for a in blocks for b in blocks if a != b]
    expected += [(set(range(60)) - block, block) for block in blocks]
    splits = spied_splits(cv)
    assert all(split in expected for split in splits)
    assert all(split in splits for split in expected)


def test_an_excluded_leak_stays_out_of_the_baseline():
    result = assess(exhaustive(exclude=["leak"]), X.assign(leak=y), y)
    baseline = cross_val_score(GaussianNB(), X, y, cv=3, scoring="neg_log_loss")
    assert result.all_features_score == pytest.approx(baseline.mean())


def test_shared_starts_and_fixed_columns_do_not_pass_for_stability():
    noise = np.random.default_rng(0).normal(size=(len(y), 200))
    selector = exhaustive(max_evals=1, include=range(50), exclude=range(50, 100))
    assert abs(assess(selector, noise, y, cv=5).stability) < 0.15


def test_there_need_be_no_target():
    selector = exhaustive(GaussianMixture(), scoring=None, max_features=1)
    assert assess(selector, X, cv=KFold(2, shuffle=True)).frequency["alcohol"] == 1


def test_the_result_is_the_same_in_parallel():
    noise = np.random.default_rng(0).normal(size=(len(y), 20))
    selector = exhaustive(max_evals=8, accelerate=False, cv=KFold(2, shuffle=True))
    one, two = (assess(selector, noise, y, n_jobs=n_jobs) for n_jobs in (1, 2))
    pd.testing.assert_frame_equal(one.supports, two.supports)
    assert one.score == two.score


@pytest.mark.parametrize(
    ("checkpoint", "folder"), [("run.jsonl", "run.jsonl.assess"), ("runs/", "runs")]
)
def test_a_checkpoint_resumes_each_search(tmp_path, checkpoint, folder, no_recheck):
    rows = np.arange(60.0)
    data = np.column_stack([rows, rows]), rows % 2
    selector = exhaustive(Spy(), scoring=None, cv=KFold(3, shuffle=True), random_state=None)
    selector.set_params(checkpoint=f"{tmp_path}/{checkpoint}")
    first = assess(selector, *data)
    Spy.splits.clear()
    pd.testing.assert_frame_equal(assess(selector, *data).supports, first.supports)
    assert {len(train) for train, _ in Spy.splits} == {40}  # Only the outer fits.
    assert [path.name for path in tmp_path.iterdir()] == [folder]
    assert len(list((tmp_path / folder).iterdir())) == 3


def test_a_baseline_that_fails_does_not_lose_the_searches():
    class Narrow(GaussianNB):
        def fit(self, X, y):
            if X.shape[1] > 2:
                raise ValueError("Too wide.")
            return super().fit(X, y)

    with pytest.warns(FitFailedWarning, match="all_features_score is NaN.*Too wide") as caught:
        result = assess(exhaustive(Narrow(), max_features=2), X, y)
    assert len(caught) == 1
    assert np.isnan(result.all_features_score)
    assert result.score == pytest.approx(assess(exhaustive(max_features=2), X, y).score)
    assert "nan" in str(result)


def test_the_summary_is_short_for_any_number_of_features():
    names = [f"a long name\nthat goes on and on and on, number {i}" for i in range(500)]
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(len(y), 500)), columns=names)
    result = assess(exhaustive(max_evals=1, scoring="accuracy"), table, y)
    lines = str(result).splitlines()
    assert len(lines) <= 10
    assert max(map(len, lines)) <= 88
    assert f"{result.score:.3f}  (95%: {result.score_interval[0]:.3f} to" in lines[1]
    assert lines[-1] == f"  and {result.supports.any().sum() - 3} more"


@pytest.mark.parametrize(
    ("selector", "options", "error", "message"),
    [
        (GaussianNB(), {}, TypeError, "must be an SLS4CFFSelector, got GaussianNB"),
        (exhaustive(), {"n_jobs": 0}, ValueError, "n_jobs"),
        (exhaustive(), {"cv": 1}, ValueError, "cv=1"),
        (exhaustive(), {"params": [1]}, TypeError, "params must be a dict"),
        (exhaustive(), {"groups": [1, 2]}, ValueError, "X and groups"),
        (exhaustive(checkpoint=3), {}, ValueError, "checkpoint"),
        (exhaustive(cv=list(KFold(2).split(X))), {}, ValueError, "Give it more folds"),
    ],
)
def test_bad_input_is_named(selector, options, error, message):
    with pytest.raises(error, match=message):
        assess(selector, X, y, **options)


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.integers(2, 6), st.integers(1, 9), st.integers(0, 1000))
def test_for_one_size_stability_is_the_mean_of_kunchevas_index(count, size, seed):
    rng = np.random.default_rng(seed)
    chosen = np.array([rng.permutation(10) < size for _ in range(count)])
    shared = [(a & b).sum() for i, a in enumerate(chosen) for b in chosen[:i]]
    assert stability(chosen) == pytest.approx(
        (np.mean(shared) * 10 - size**2) / (size * (10 - size)), abs=1e-12
    )


def test_stability_for_sizes_that_differ():
    # The variances are 0, 1/2, 0 and 0, and the mean size is 3/8 of the features.
    chosen = np.array([[1, 1, 0, 0], [1, 0, 0, 0]], dtype=bool)
    assert stability(chosen) == pytest.approx(1 - (1 / 8) / (3 / 8 * 5 / 8))


@pytest.mark.parametrize("chosen", [[[True, False]], [[True, True]] * 2, [[False]] * 2])
def test_stability_is_undefined_without_a_choice(chosen):
    assert np.isnan(stability(np.array(chosen)))


def test_the_predictions_are_those_of_cross_val_predict():
    labels = y.map({0: "a", 1: "b", 2: "c"})
    found = assess(exhaustive(), X, labels).predictions
    model = SelectedModel(exhaustive())
    expected = cross_val_predict(model, X, labels, cv=3, method="predict_proba")
    np.testing.assert_allclose(found[["proba_a", "proba_b", "proba_c"]], expected)
    assert found["prediction"].tolist() == np.array(list("abc"))[expected.argmax(axis=1)].tolist()


def test_the_intervals_cover_the_truth_and_are_not_much_too_wide():
    rng, hits, ratios = np.random.default_rng(0), [], []
    slopes, settings = np.array([1, 0.3, 0]), {"scoring": "neg_mean_squared_error", "cv": 3}
    selector = SLS4CFFSelector(LinearRegression(), include=[0], max_features=1, **settings)
    selector.set_params(init=[0], max_evals=1, accelerate=False)
    for _ in range(25):
        table = rng.normal(size=(150, 3))
        target = table @ slopes + rng.normal(size=150)
        result, truths = assess(selector, table, target), []
        for columns in (table * [1, 0, 0], table):
            model = LinearRegression().fit(columns, target)
            truths.append(-1 - np.sum((model.coef_ - slopes) ** 2) - model.intercept_**2)
        (low, high), gain = result.gain_interval, truths[0] - truths[1]
        ends = result.score_interval
        hits.append((ends[0] < truths[0] < ends[1], low < gain < high))
        ratios.append((result.gain - gain) / (high - low) * 4)
    assert np.mean(hits, axis=0).min() >= 0.88
    assert np.std(ratios) > 0.4


def test_no_mistake_in_a_few_rows_is_no_certainty():
    labels = np.arange(30) % 2
    table = labels[:, None] + np.random.default_rng(0).normal(0, 0.01, (30, 2))
    assert assess(exhaustive(scoring=None), table, labels).score_interval == pytest.approx((0.9, 1))
