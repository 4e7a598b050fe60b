import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from lightgbm import LGBMClassifier
from polars.testing import assert_frame_equal
from scipy import sparse
from sklearn import config_context, model_selection as ms
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, Ridge, RidgeClassifier
from sklearn.metrics import make_scorer, mean_squared_error
from sklearn.mixture import GaussianMixture
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier

from skl_sls import SLS4CFFSelector

rng = np.random.default_rng(0)
N = 90
X = rng.normal(size=(N, 4))
TARGET = X[:, 1] - X[:, 3]
y = (X[:, 1] > 0).astype(int)
FRAME = pd.DataFrame(X, columns=list("abcd"), index=rng.permutation(N) + 100)
MIXED = pd.DataFrame(
    {
        "count": pd.array(np.where(np.arange(N) % 9, rng.integers(5, size=N), None), dtype="Int64"),
        "city": pd.Categorical(np.where(y, rng.choice(["a", "c"], N), "b")),
        "pay": np.where(np.arange(N) % 7, X[:, 0], np.nan).astype(np.float32),
    },
    index=FRAME.index,
)
GROUPS = np.arange(N) // 9


def selector(estimator, **options):
    defaults = {"cv": 2, "max_evals": 15, "size_penalty": 1e-4, "random_state": 0}
    return SLS4CFFSelector(estimator, **defaults | options)


def names(fitted):
    return fitted.get_feature_names_out().tolist()


@pytest.fixture(scope="module")
def fitted():
    return selector(LinearRegression()).fit(FRAME, TARGET)


class Anything(GaussianNB):
    """Reads any table."""

    def fit(self, X, y):
        self.seen_ = X, y
        return self

    def score(self, X, y):
        return 0.0


@pytest.mark.parametrize("library", [pd, pl])
def test_the_estimator_and_the_scorer_see_the_table_as_given(library):
    table = MIXED.assign(day=pd.date_range("2020", periods=N), note="text")
    labels = pd.Series(np.where(y, "yes", "no"), index=table.index, dtype="category")
    if library is pl:
        table, labels = pl.DataFrame({"n": [1, None] * 45, "t": ["a"] * N}), pl.Series(y)
    seen = []

    def scorer(model, X, y):
        seen.extend([model.seen_, (X, y)])
        return 0.0

    selector(Anything(), scoring=scorer, max_evals=3).fit(table, labels)
    assert len(seen) >= 12
    for part, target in seen:
        assert (type(part), type(target), target.dtype) == (type(table), type(labels), labels.dtype)
        assert list(part.dtypes) == list(table[list(part.columns)].dtypes)
        if library is pd:
            pd.testing.assert_frame_equal(part, table.loc[target.index, part.columns])


@pytest.mark.parametrize("output", [None, "pandas"])
def test_a_pandas_frame_keeps_its_dtypes_and_index(output):
    chosen = selector(Anything(), include=["count", "city"], max_features=2)
    result = chosen.set_output(transform=output).fit_transform(MIXED, y)
    pd.testing.assert_frame_equal(result, MIXED[["count", "city"]])


@pytest.mark.parametrize("output", [None, "polars"])
def test_a_polars_frame_keeps_its_dtypes(output):
    table = pl.DataFrame({"n": [1, None] * 45, "x": X[:, 0], "t": ["a"] * N})
    chosen = selector(Anything(), include=["n", "t"], max_features=2).set_output(transform=output)
    assert_frame_equal(chosen.fit_transform(table, y), table.select("n", "t"))


@pytest.mark.parametrize("kind", [sparse.csr_matrix, sparse.csc_array, sparse.coo_matrix])
def test_a_sparse_matrix_stays_sparse(kind):
    counts = np.column_stack([rng.integers(2, size=N), 5 * y, 5 * (1 - y)])

    def scorer(model, X, y):
        return model.score(X, y) if sparse.issparse(X) else np.nan

    result = selector(MultinomialNB(), scoring=scorer).fit_transform(kind(counts), y)
    assert type(result) is kind
    np.testing.assert_array_equal(result.toarray(), counts[:, 1:])


@pytest.mark.parametrize("table", [FRAME[list("bacd")], FRAME.rename(columns={"b": "z"})])
def test_reordered_or_renamed_columns_are_refused(fitted, table):
    with pytest.raises(ValueError, match="feature names should match"):
        fitted.transform(table)


@pytest.mark.parametrize("kind", [pl.DataFrame, pa.table, pa.record_batch])
@pytest.mark.parametrize("accelerate", [False, True])
def test_other_frames_keep_their_names_and_may_not_be_reordered(kind, accelerate, tmp_path):
    table = kind(dict(zip("abcd", X.T, strict=True)))
    chosen = selector(LinearRegression(), accelerate=accelerate, checkpoint=tmp_path)
    assert names(chosen.fit(table, TARGET)) == ["b", "d"]
    assert (chosen.evaluator_ != "generic") == accelerate
    np.testing.assert_array_equal(chosen.transform(table)["d"], X[:, 3])
    with pytest.raises(ValueError, match="feature names should match"):
        chosen.transform(table.select(list("bacd")))


def test_numbered_columns_are_checked_too_and_named_on_the_way_out():
    table = pd.DataFrame(X)
    chosen = selector(LinearRegression()).fit(table, TARGET)
    assert list(chosen.transform(table)) == names(chosen) == ["x1", "x3"]
    assert list(table) == [0, 1, 2, 3]
    with pytest.raises(ValueError, match="Column 0 of X is labelled 1, but was 0"):
        chosen.transform(table[[1, 0, 2, 3]])


def test_changing_the_output_leaves_the_input_alone(fitted):
    result = fitted.transform(FRAME)
    result.iloc[0, 0] = 99
    assert FRAME["b"].iloc[0] == X[0, 1] != 99


def test_an_imputing_pipeline_selects_a_column_with_gaps():
    gappy = X.copy()
    gappy[::15, 1] = np.nan
    chosen = selector(make_pipeline(SimpleImputer(), GaussianNB()), max_features=1)
    np.testing.assert_array_equal(chosen.fit_transform(gappy, y), gappy[:, [1]])


@pytest.mark.parametrize(
    "model",
    [
        HistGradientBoostingClassifier(max_iter=2, min_samples_leaf=2),
        LGBMClassifier(n_estimators=2, min_child_samples=2, min_data_per_group=2, verbose=-1),
        XGBClassifier(n_estimators=2, enable_categorical=True),
    ],
    ids=lambda model: type(model).__name__,
)
def test_boosting_finds_the_category_that_matters(model):
    chosen = selector(model, scoring="roc_auc", cv=4).fit(MIXED, y)
    assert (names(chosen), chosen.best_score_) == (["city"], 1)


def test_a_validation_set_is_cut_to_each_subset():
    model = XGBClassifier(n_estimators=3, early_stopping_rounds=1)
    chosen = selector(model, max_features=1).fit(X, y, eval_set=[(X[:20], y[:20])], verbose=False)
    assert names(chosen) == ["x1"]


@pytest.mark.parametrize("columns", [(["city"], ["pay", "count"]), ([1], [2, 0])])
def test_a_column_transformer_scores_every_subset_of_the_columns_that_it_reads(columns):
    numbers = make_pipeline(SimpleImputer(), StandardScaler())
    prepare = make_column_transformer((OneHotEncoder(), columns[0]), (numbers, columns[1]))
    chosen = selector(make_pipeline(prepare, RidgeClassifier())).fit(MIXED.assign(id="x"), y)
    assert names(chosen) == ["city"]
    assert chosen.n_evals_ == 7
    assert not chosen.history_["status"].eq("failed").any()


@pytest.mark.filterwarnings("ignore:overflow")
@pytest.mark.parametrize("accelerate", [False, True])
@pytest.mark.parametrize(
    ("model", "value", "message"),
    [
        (GaussianNB(), np.nan, "contains NaN"),
        (GaussianNB(), np.inf, "contains infinity"),
        (GaussianNB(), "n/a", "could not convert string"),
        (DecisionTreeClassifier(), 1e300, "too large"),
        (make_pipeline(MultinomialNB()), -1, "Negative values"),
    ],
)
def test_an_unreadable_column_raises_before_the_search(model, value, message, accelerate):
    table, steps = FRAME.abs().assign(bad=[1.0] * (N - 1) + [value]), []
    with pytest.raises(ValueError, match=message):
        selector(model, accelerate=accelerate, callback=steps.append).fit(table, y)
    assert steps == []


def test_a_code_that_only_test_rows_have_raises_before_the_search():
    codes = np.column_stack([y, [0] * (N - 1) + [7]])
    with pytest.raises(ValueError, match="unknown categories"):
        selector(make_pipeline(OneHotEncoder(), RidgeClassifier())).fit(codes, y)


@pytest.mark.parametrize(
    "table",
    [
        FRAME.assign(id="text"),
        pl.DataFrame(X).with_columns(id=pl.lit("text")),
        pa.table({**dict(zip("abcd", X.T, strict=True)), "id": ["text"] * N}),
        np.column_stack([X, np.full(N, np.nan)]),
    ],
    ids=["pandas", "polars", "arrow", "array"],
)
def test_an_excluded_column_may_hold_anything_and_costs_no_speed(table):
    chosen, clean = (
        selector(GaussianNB(), exclude=4).fit(table, y),
        selector(GaussianNB()).fit(X, y),
    )
    assert chosen.evaluator_ == clean.evaluator_ != "generic"
    np.testing.assert_array_equal(chosen.transform(table), clean.transform(X))
    assert np.asarray(table)[0, 4] != 0


def test_every_scored_subset_obeys_the_constraints():
    table = FRAME.assign(e=TARGET, f=X[::-1, 0])
    constraints = {"include": "a", "exclude": "e", "feature_groups": {"g": ["b", "c"]}}
    chosen = selector(LinearRegression(), max_features=3, **constraints).fit(table, TARGET)
    subsets = ["".join(table.columns[chosen.get_subset(row)]) for row in range(chosen.n_evals_)]
    sizes = {"a": 1, "abc": 2, "ad": 2, "af": 2, "abcd": 3, "abcf": 3, "adf": 3}
    assert dict(zip(subsets, chosen.history_["n_features"], strict=True)) == sizes
    assert names(chosen) == list("abcd")


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize("in_pipeline", [False, True])
def test_groups_reach_the_splitter(routing, in_pipeline):
    chosen = selector(GaussianNB(), cv=ms.GroupKFold(3))
    outer = make_pipeline(chosen, GaussianNB()) if in_pipeline else chosen
    key = "sls4cffselector__groups" if in_pipeline and not routing else "groups"
    with config_context(enable_metadata_routing=routing):
        outer.fit(X, y, **{key: GROUPS})
    expected = ms.cross_val_score(GaussianNB(), chosen.transform(X), y, groups=GROUPS, cv=chosen.cv)
    assert chosen.best_score_ == pytest.approx(expected.mean(), abs=1e-12)


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize("accelerate", [False, True])
def test_weights_count_as_in_a_grid_search(routing, accelerate):
    weights, noisy = np.arange(N) % 5 + 0.5, TARGET + X[::-1, 0]
    with config_context(enable_metadata_routing=True):
        model = Ridge().set_fit_request(sample_weight=True).set_score_request(sample_weight=True)
        with config_context(enable_metadata_routing=routing):
            chosen = selector(model, accelerate=accelerate).fit(X, noisy, sample_weight=weights)
        search = ms.GridSearchCV(model, {}, cv=2)
        search.fit(chosen.transform(X), noisy, sample_weight=weights)
    assert chosen.best_score_ == pytest.approx(search.best_score_, abs=1e-12)


@pytest.mark.parametrize(
    ("model", "target", "cv", "expected"),
    [
        (GaussianNB(), np.where(y, "yes", "no"), 2, [1]),
        (GaussianNB(), list(np.where(y, "yes", "no")), ms.TimeSeriesSplit(2), [1]),
        (LinearRegression(), TARGET, ms.PredefinedSplit(np.where(GROUPS < 7, -1, 0)), [1, 3]),
        (LinearRegression(), FRAME[["a", "c"]], 2, [0, 2]),
        (DecisionTreeClassifier(), X[:, [0, 3]] > 0, 2, [0, 3]),
        (LinearRegression(), X.sum(axis=1), 2, [0, 1, 2, 3]),
    ],
    ids=["text labels", "time series", "predefined", "multi-output", "multilabel", "every column"],
)
def test_targets_and_splits_of_every_kind(model, target, cv, expected):
    chosen = selector(model, cv=cv, size_penalty=0.04).fit(X, target)
    assert chosen.get_support(indices=True).tolist() == expected
    scores = ms.cross_val_score(model, X[:, expected], target, cv=cv)
    assert chosen.best_score_ == pytest.approx(scores.mean(), abs=1e-12)


@pytest.mark.parametrize(("scale", "shift"), [(1e-20, 0), (1e20, 0), (1, -1e6), (1, 1e6)])
def test_losses_of_any_size_or_sign_give_the_same_subset(scale, shift):
    def choose(scoring):
        chosen = SLS4CFFSelector(LinearRegression(), scoring=scoring, cv=3, random_state=0)
        return names(chosen.fit(FRAME, TARGET + 0.1 * np.roll(X[:, 0], 7)))

    expected = choose("neg_mean_squared_error")
    assert {"b", "d"} <= set(expected) != set(FRAME)
    assert choose(make_scorer(lambda y, p: shift - scale * mean_squared_error(y, p))) == expected


def test_an_estimator_with_no_target():
    chosen = selector(GaussianMixture(), max_features=1).fit(X * [1, 1, 0.01, 1])
    assert names(chosen) == ["x2"]
