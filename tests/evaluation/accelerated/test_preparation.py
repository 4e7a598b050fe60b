"""Which runs are accelerated, and that Pipelines, tables and weights keep their meaning."""

from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn import config_context
from sklearn.decomposition import PCA
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.metrics import fbeta_score, make_scorer
from sklearn.model_selection import KFold
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, RobustScaler, StandardScaler
from sklearn.tree import DecisionTreeClassifier

from skl_sls.evaluation._family import Prediction, Unsupported
from skl_sls.evaluation._problem import make_problem
from skl_sls.evaluation.accelerated._evaluator import accelerate
from skl_sls.evaluation.accelerated.neighbors._neighbors import NeighborsFamily
from skl_sls.search._objective import flipped

QUICK = {"scoring": "neg_log_loss", "steps": 10, "checks": 1}


def smooth():
    """Return a model whose scores depend on how the columns are scaled."""
    return GaussianNB(var_smoothing=0.5)


class Subclass(GaussianNB):
    pass


@pytest.mark.parametrize("scaler", [StandardScaler, MinMaxScaler, RobustScaler, MaxAbsScaler])
def test_imputer_and_scaler_are_fitted_on_each_fold(check_walk, make_table, scaler):
    X, y = make_table(awkward=True)
    X[np.random.default_rng(0).random(X.shape) < 0.1] = np.nan
    check_walk(make_pipeline(SimpleImputer(), scaler(), smooth()), X, y, **QUICK)


def test_nested_pipelines_with_frame_output(check_walk, make_table):
    X, y = make_table()
    inner = make_pipeline(StandardScaler().set_output(transform="pandas"), "passthrough")
    check_walk(Pipeline([("inner", inner), ("model", make_pipeline(smooth()))]), X, y, **QUICK)


def test_sparse_behind_a_scaler(check_walk, make_table):
    X, y = make_table()
    model = make_pipeline(MaxAbsScaler(), MultinomialNB())
    check_walk(model, sparse.csr_matrix(X.clip(0)), y, **QUICK)


@pytest.mark.filterwarnings("ignore:Skipping features")
def test_a_column_that_the_imputer_drops(check_walk, make_table):
    X, y = make_table(n_columns=4)
    X[1:, 0] = np.nan
    model = make_pipeline(SimpleImputer(), MultinomialNB())
    check_walk(model, np.abs(X), y, **QUICK | {"checks": 4})


@pytest.mark.parametrize("table", [np.asarray, pd.DataFrame])
@pytest.mark.parametrize("size", [0, 2])
def test_refits_behind_a_scaler_break_ties_as_the_pipeline_does(
    reference_scores, monkeypatch, table, size
):
    rng = np.random.default_rng(0)
    # A copy holds its columns as a frame from a file does, whatever the version of pandas.
    X, y = table(rng.integers(7, size=(200, 6)) / 10).copy(), rng.integers(2, size=200)
    problem = make_problem(make_pipeline(StandardScaler(), KNeighborsClassifier()), X, y, cv=2)
    base, flips = np.arange(6) < size, np.arange(size, 6)
    expected = [reference_scores(problem, flipped(base, flip)) for flip in flips]
    evaluator = accelerate(problem)
    monkeypatch.setattr(
        NeighborsFamily, "predict", lambda _, flips: Prediction(flips, np.ones(len(flips), bool))
    )
    scores = np.vstack([batch.folds for batch in evaluator(base, flips)])
    np.testing.assert_array_equal(scores, expected)


@pytest.mark.parametrize("model", [Ridge(), LinearRegression()], ids=repr)
@pytest.mark.parametrize("scoring", [None, "neg_root_mean_squared_error", "explained_variance"])
def test_several_targets(check_walk, make_table, model, scoring):
    X, y = make_table(n_classes=None)
    weights = {"sample_weight": np.linspace(0.5, 2, len(y))}
    Y = pd.DataFrame({"linear": y, "square": y**2})
    check_walk(model, X, Y, **QUICK | {"scoring": scoring}, score_params=weights, max_refits=0)


def test_weights_reach_their_own_steps(check_walk, make_table):
    X, y = make_table()
    scaler, model, score = np.random.default_rng(0).random((3, len(y))) ** 3
    check_walk(
        make_pipeline(StandardScaler(), smooth()),
        X,
        y,
        fit_params={"standardscaler__sample_weight": scaler, "gaussiannb__sample_weight": model},
        score_params={"sample_weight": score},
        **QUICK,
    )


def test_routed_weights_reach_the_steps_that_ask(check_walk, make_table):
    X, y = make_table()
    weights = {"sample_weight": np.random.default_rng(0).random(len(y)) ** 3}
    with config_context(enable_metadata_routing=True):
        model = make_pipeline(
            StandardScaler().set_fit_request(sample_weight=False),
            smooth().set_fit_request(sample_weight=True),
        )
        check_walk(model, X, y, fit_params=weights, **QUICK)


@pytest.mark.parametrize(
    "convert",
    [
        pl.DataFrame,
        lambda X: pd.DataFrame(X).astype({0: "Int64", 1: "Float32", 2: bool, 3: np.int8}),
    ],
    ids=["polars", "nullable"],
)
def test_frames(check_walk, make_table, convert):
    X, y = make_table()
    check_walk(
        GaussianNB(), convert(np.round(3 * X)), pd.Series(y).map({0: "no", 1: "yes"}), **QUICK
    )


@pytest.mark.parametrize("other", [np.float64, np.int8])
def test_a_frame_whose_precision_depends_on_the_subset(check_walk, make_table, other):
    X, y = make_table(n_columns=4)
    X = pd.DataFrame(10 * X).astype({0: np.float32, 1: np.float32, 2: other, 3: other})
    params = {"scoring": "neg_brier_score", "checks": 3, "steps": 40, "max_refits": 0.8}
    assert check_walk(GaussianNB(), X, y, **params).n_refits > 0


@pytest.mark.parametrize("scoring", ["accuracy", "f1_macro", "matthews_corrcoef"])
def test_a_class_missing_from_a_fold(check_walk, make_table, scoring):
    X, y = make_table(n_classes=3)
    y = np.array(["a", "c", "d"])[y]
    y[:4] = "b"
    check_walk(GaussianNB(), X, y, cv=KFold(3), **QUICK | {"scoring": scoring}, max_refits=0)


@pytest.mark.parametrize(
    "scoring",
    [make_scorer(fbeta_score, beta=2, pos_label=0), "average_precision", "neg_brier_score"],
    ids=str,
)
def test_other_metrics_get_our_predictions(check_walk, make_table, scoring):
    check_walk(GaussianNB(), *make_table(), **QUICK | {"scoring": scoring}, max_refits=0)


@pytest.mark.parametrize(
    ("model", "reason"),
    [
        (DecisionTreeClassifier(), "DecisionTreeClassifier has no"),
        (Subclass(), "Subclass has no"),
        (make_pipeline(PCA(), GaussianNB()), "PCA"),
        (make_pipeline(MinMaxScaler((1, 0)), GaussianNB()), "feature range"),
        (GaussianNB(var_smoothing=-1), "var_smoothing"),
        (GaussianNB(priors=[0.5, 0.6]), "sum of the priors"),
        (KNeighborsClassifier(metric="cosine"), "metric='cosine'"),
    ],
)
def test_unsupported_estimators(make_table, model, reason):
    with pytest.raises(Unsupported, match=reason):
        accelerate(make_problem(model, *make_table()))


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda p: {"X": np.where(p.X > 2, np.nan, p.X)}, "NaN"),
        (lambda p: {"X": sparse.csr_matrix(p.X)}, "sparse"),
        (lambda p: {"X": pd.DataFrame(p.X).astype({0: "category"})}, "category"),
        (lambda p: {"X": p.X.astype(np.float16)}, "float16"),
        (lambda p: {"y": np.c_[p.y, p.y]}, "one-dimensional"),
        (lambda p: {"folds": [(np.flatnonzero(p.y), np.arange(9))]}, "one class"),
        (lambda p: {"fit_params": {"classes": [0, 1]}}, "classes"),
        (lambda p: {"score_params": {"sample_weight": -np.ones(90)}}, "non-negative"),
        (lambda p: dict.fromkeys(["scoring", "scorer"], lambda m, X, y: m.epsilon_), "scorer"),
    ],
)
def test_unsupported_problems(make_table, change, reason):
    problem = make_problem(GaussianNB(), *make_table())
    with pytest.raises(Unsupported, match=reason):
        accelerate(replace(problem, **change(problem)))


def test_many_folds_may_not_each_keep_a_copy_beyond_working_memory(make_table):
    X, y = make_table()
    with config_context(working_memory=0.1):
        assert accelerate(make_problem(GaussianNB(), X, y, cv=30)).name == "gaussian_nb"
        with pytest.raises(Unsupported, match="30 folds"):
            accelerate(make_problem(KNeighborsClassifier(), X, y, cv=30))
