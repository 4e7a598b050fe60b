"""Predicting from the selected columns alone, and without skl_sls."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from catboost import CatBoostRegressor
from feature_engine.encoding import OrdinalEncoder
from lightgbm import LGBMClassifier, LGBMRegressor
from onnxruntime import InferenceSession
from scipy import sparse
from skl2onnx import to_onnx
from sklearn import config_context
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor, VotingRegressor
from sklearn.exceptions import NotFittedError
from sklearn.feature_selection import SelectKBest
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from xgboost import XGBRegressor

from skl_sls import EarlyStopping, SelectedModel, SLS4CFFSelector

rng = np.random.default_rng(0)
X = pd.DataFrame(rng.normal(size=(120, 5)), columns=list("abcde"), index=np.arange(120)[::-1])
y = (X["b"] + 2 * X["d"] + rng.normal(size=120)).to_numpy()
LABELS = np.where(y > 0, "yes", "no")
MIXED = X.assign(c=np.where(y > 1, "high", "low"), e=rng.choice(list("pqr"), 120))
SMALL = {"n_estimators": 40, "learning_rate": 0.5, "n_jobs": 1}
LIGHTGBM = {**SMALL, "min_child_samples": 5, "num_leaves": 4, "verbose": -1}
FRAMES = {
    "pandas": lambda frame: frame,
    "polars": lambda frame: pl.DataFrame(frame.to_dict("list")),
    "arrow": lambda frame: pa.table(frame.to_dict("list")),
}
BY_POSITION = {
    "array": lambda frame: frame.to_numpy(),
    "sparse": lambda frame: sparse.csr_matrix(frame.to_numpy()),
    "numbered": lambda frame: frame.set_axis([9, 0, 4, 2, 7], axis=1),
}


def selecting(estimator, columns=(1, 3)):
    """Return a selector that has no choice."""
    options = {"cv": 2, "max_evals": 1, "init": "uniform", "accelerate": False, "random_state": 0}
    return SLS4CFFSelector(estimator, include=list(columns), max_features=len(columns), **options)


def fitted(estimator, table=X, target=y, columns=(1, 3), **params):
    return SelectedModel(selecting(estimator, columns)).fit(table, target, **params)


def stopping(booster):
    return EarlyStopping(booster, n_iter_no_change=2, random_state=0)


def padded():
    """Return a model whose setting cannot be cut, so that it needs constants."""
    return LGBMRegressor(monotone_constraints="0,1,0,0,0", **LIGHTGBM)


def encoding(model):
    steps = (OneHotEncoder(), ["c", "e"]), (StandardScaler(), ["a", "b", "d"])
    return make_pipeline(make_column_transformer(*steps), model)


@pytest.mark.parametrize("kind", FRAMES)
def test_every_method_takes_the_selected_columns_in_any_order(kind):
    frame = FRAMES[kind]
    model = fitted(LogisticRegression(), frame(X), LABELS)
    expected = LogisticRegression().fit(X[["b", "d"]], LABELS)
    for table in (X, X[["d", "b"]], X[list("edcba")], X[["b", "d"]].assign(new="text")):
        for method in ("predict_proba", "decision_function"):
            real = getattr(expected, method)(X[["b", "d"]])
            np.testing.assert_allclose(getattr(model, method)(frame(table)), real, rtol=1e-9)
        assert model.predict(frame(table)).tolist() == expected.predict(X[["b", "d"]]).tolist()
        assert model.score(frame(table), LABELS) == expected.score(X[["b", "d"]], LABELS)


def test_missing_columns_are_named():
    with pytest.raises(ValueError, match=r"X lacks 2 of the 3 selected columns: 'a', 'd'\."):
        fitted(Ridge(), columns=(0, 1, 3)).predict(X[["b", "c", "e"]])


def test_a_numbered_frame_goes_by_its_labels_and_an_array_needs_all_columns():
    table = BY_POSITION["numbered"](X)
    model = fitted(Ridge(), table)
    np.testing.assert_array_equal(model.predict(table[[2, 0]]), model.predict(table))
    with pytest.raises(ValueError, match=r"X has 2 features, but .* 5"):
        fitted(Ridge(), X.to_numpy()).predict(X[["b", "d"]].to_numpy())


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "selector",
    [
        lambda: FrozenEstimator(selecting(Ridge()).fit(X, y)),
        lambda: selecting(Ridge()).set_output(transform="polars"),
        lambda: SelectKBest(lambda X, y: np.array([0, 1, 0, 1, 0]), k=2),
    ],
    ids=["frozen", "set_output", "scikit-learn's"],
)
def test_any_selector_ships(selector):
    model = SelectedModel(selector(), Ridge()).fit(X, y)
    for predictor in (model, model.to_pipeline()):
        np.testing.assert_allclose(predictor.predict(X[["d", "b"]]), model.predict(X), rtol=1e-12)


@pytest.mark.parametrize("kind", FRAMES)
def test_the_pipeline_takes_all_columns_or_the_selected_ones(kind):
    frame = FRAMES[kind]
    model = fitted(make_pipeline(StandardScaler(), LogisticRegression()), frame(X), LABELS)
    pipeline = model.to_pipeline()
    assert (type(pipeline), type(pipeline[-1])) == (Pipeline, LogisticRegression)
    for table in (X, X[["d", "b"]]):
        expected = model.predict_proba(frame(X))
        np.testing.assert_allclose(pipeline.predict_proba(frame(table)), expected, rtol=1e-12)


@pytest.mark.parametrize("kind", BY_POSITION)
def test_without_names_the_first_step_picks_by_position(kind):
    # XGBoost takes the zeros of a sparse matrix for missing, so it notices a dense copy.
    table = BY_POSITION[kind](X.where(X.abs() > 0.5, 0))
    model = fitted(XGBRegressor(**SMALL), table)
    pipeline, selected = model.to_pipeline(), model.selector_.transform(table)
    np.testing.assert_array_equal(pipeline.predict(table), model.predict(table))
    np.testing.assert_array_equal(pipeline[1:].predict(selected), model.predict(table))


def test_the_pipeline_is_a_copy_that_lists_its_columns_and_can_be_refitted():
    model = fitted(Pipeline([("select", FunctionTransformer(lambda X: 2 * X)), ("m", Ridge())]))
    before, pipeline = model.predict(X), model.to_pipeline()
    assert pipeline.feature_names_in_.tolist() == ["b", "d"]
    np.testing.assert_allclose(clone(pipeline).fit(X, y).predict(X), before)
    np.testing.assert_allclose(pipeline.fit(X, -y).predict(X), -before)
    np.testing.assert_array_equal(model.predict(X), before)


def test_scikit_learns_configuration_does_not_change_the_pipeline():
    with config_context(transform_output="pandas"):
        model = fitted(Ridge(), X.to_numpy())
        expected, pipeline = model.predict(X.to_numpy()), model.to_pipeline()
    np.testing.assert_allclose(pipeline.predict(X.to_numpy()), expected, rtol=1e-12)


def test_an_offset_counts_with_the_selected_columns_and_the_export_warns_of_it():
    offset = {"base_margin": X["a"].to_numpy()}
    model = fitted(XGBRegressor(**SMALL), **offset)
    expected = model.predict(X, **offset)
    np.testing.assert_array_equal(model.predict(X[["d", "b"]], **offset), expected)
    with pytest.warns(UserWarning, match="offset base_margin"):
        pipeline = model.to_pipeline()
    np.testing.assert_array_equal(pipeline.predict(X, **offset), expected)


@pytest.mark.parametrize("make", [FRAMES["polars"], BY_POSITION["sparse"]])
def test_a_model_that_an_earlier_release_pickled_ships_too(make):
    table = make(X.where(X.abs() > 0.5, 0))
    model = fitted(XGBRegressor(**SMALL), table)
    for name in vars(model).keys() - {"selector", "estimator", "selector_", "estimator_"}:
        delattr(model, name)
    np.testing.assert_array_equal(model.to_pipeline().predict(table), model.predict(table))


@pytest.mark.parametrize("wrap", [lambda booster: booster, lambda booster: make_pipeline(booster)])
def test_a_calibrated_booster_is_still_asked_for_what_it_was_calibrated_on(wrap):
    booster = wrap(stopping(LGBMClassifier(**LIGHTGBM)))
    model = fitted(CalibratedClassifierCV(booster, cv=2), X, LABELS)
    np.testing.assert_array_equal(model.to_pipeline().predict_proba(X), model.predict_proba(X))
    assert type(fitted(booster, X, LABELS).to_pipeline()[-1]) is LGBMClassifier


def test_what_cannot_be_exported_is_named():
    with pytest.raises(NotFittedError):
        SelectedModel(selecting(Ridge())).to_pipeline()
    with pytest.raises(TypeError, match="holds SLS4CFFSelector, which needs skl_sls"):
        fitted(make_pipeline(selecting(Ridge(), [0]), Ridge())).to_pipeline()
    with pytest.raises(TypeError, match=r"constants.*pyarrow table"):
        fitted(make_pipeline(StandardScaler(), padded()), FRAMES["arrow"](X)).to_pipeline()


def shipped_models():
    """Yield models that hold each of our parts, with their tables."""
    lightgbm, xgboost = stopping(LGBMRegressor(**LIGHTGBM)), stopping(XGBRegressor(**SMALL))
    quiet = {"verbose": 0, "allow_writing_files": False, "thread_count": 1}
    for estimator in (
        lightgbm,
        xgboost,
        stopping(CatBoostRegressor(40, learning_rate=0.5, depth=2, **quiet)),
        make_pipeline(StandardScaler(), xgboost),
        TransformedTargetRegressor(lightgbm, transformer=StandardScaler()),
        GridSearchCV(lightgbm, {"estimator__num_leaves": [2, 3]}, cv=2),
        VotingRegressor([("booster", xgboost), ("line", Ridge())]),
        stopping(padded()),
    ):
        yield fitted(estimator), X
    yield fitted(encoding(stopping(LGBMClassifier(**LIGHTGBM))), MIXED, LABELS, (1, 2)), MIXED
    polars = FRAMES["polars"](X)
    yield fitted(make_pipeline(StandardScaler(), padded()), polars), polars
    for make in BY_POSITION.values():
        yield fitted(padded(), make(X)), make(X)
    categories = MIXED.astype({"c": "category", "e": "category"})
    yield fitted(make_pipeline("passthrough", padded()), categories, y, (1, 2)), categories
    # The encoder is left without text, and the second step without one of its derived columns.
    yield fitted(make_pipeline(OrdinalEncoder(), Ridge()), MIXED), MIXED
    derive = make_column_transformer(
        (OneHotEncoder(sparse_output=False), ["c", "e"]),
        remainder="passthrough",
        verbose_feature_names_out=False,
    ).set_output(transform="pandas")
    pick = make_column_transformer((StandardScaler(), ["c_low", "e_p", "b"]))
    yield fitted(make_pipeline(derive, pick, Ridge()), MIXED, y, (1, 2)), MIXED


ELSEWHERE = """
import pickle, sys
sys.modules["skl_sls"] = None
cases = pickle.load(sys.stdin.buffer)
with open(sys.argv[1], "wb") as file:
    pickle.dump([[model.predict(X) for X in tables] for model, tables in cases], file)
"""


def test_the_pipeline_predicts_the_same_where_skl_sls_cannot_be_imported(tmp_path):
    cases, expected, ours = [], [], b""
    for model, table in shipped_models():
        names = model.selector_.get_feature_names_out().tolist()[::-1]
        tables = [table, table[names]] if hasattr(model, "feature_names_in_") else [table]
        cases.append((model.to_pipeline(), tables))
        expected.append([model.predict(table)] * len(tables))
        ours += pickle.dumps(model.estimator_)
    assert all(name in ours for name in (b"_Padding", b"_Present", b"_IfApplicable"))
    command = [sys.executable, "-c", ELSEWHERE, tmp_path / "answers"]
    subprocess.run(command, input=pickle.dumps(cases), check=True)
    answers = pickle.loads((tmp_path / "answers").read_bytes())
    for there, here in zip(answers, expected, strict=True):
        if here[0].dtype.kind == "f":  # A sum's last bit depends on the table's memory layout.
            np.testing.assert_allclose(there, here, rtol=0, atol=1e-12)
        else:
            np.testing.assert_array_equal(there, here)


def run_onnx(pipeline, table):
    model = to_onnx(pipeline, table[:1])
    session = InferenceSession(model.SerializeToString(), providers=["CPUExecutionProvider"])
    names = [one.name for one in session.get_inputs()]
    if isinstance(table, np.ndarray):
        return session.run(None, {names[0]: table})
    return session.run(None, {name: table[[name]].to_numpy() for name in names})


@pytest.mark.parametrize("kind", ["frame", "array", "text", "positions"])
@pytest.mark.parametrize(
    "estimator",
    [
        Ridge(),
        LogisticRegression(),
        RandomForestRegressor(3, max_depth=3, random_state=0),
        RandomForestClassifier(3, max_depth=3, random_state=0),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_onnxruntime_gives_the_same_predictions(estimator, kind):
    classifies = hasattr(estimator, "predict_proba")
    table = X.astype("float32")
    if kind == "text":
        table, estimator = table.assign(c=MIXED["c"], e=MIXED["e"]), encoding(estimator)
    if kind == "positions":
        scale = make_column_transformer((StandardScaler(), [0, 2]), remainder="passthrough")
        estimator = make_pipeline(scale, estimator)
    tables = [table.to_numpy()] if kind == "array" else [table, table[["c", "b"]]]
    model = fitted(estimator, tables[0], LABELS if classifies else y, (1, 2))
    for table in tables:
        outputs = run_onnx(model.to_pipeline(), table)
        if classifies:
            assert outputs[0].tolist() == model.predict(table).tolist()
            np.testing.assert_allclose(
                pd.DataFrame(outputs[1]), model.predict_proba(table), atol=1e-5
            )
        else:
            np.testing.assert_allclose(outputs[0].ravel(), model.predict(table), atol=1e-5)
