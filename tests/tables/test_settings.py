"""Settings that refer to columns, in every library. A case is written for any list of columns."""

import pickle
import re

import category_encoders as ce
import cloudpickle
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from catboost import CatBoostClassifier, CatBoostRegressor, Pool
from feature_engine.creation import CyclicalFeatures, MathFeatures
from feature_engine.discretisation import ArbitraryDiscretiser
from feature_engine.encoding import MeanEncoder
from feature_engine.imputation import ArbitraryNumberImputer
from feature_engine.outliers import ArbitraryOutlierCapper, Winsorizer
from hypothesis import event, given, settings, strategies as st
from imblearn.over_sampling import SMOTE, SMOTEN, SMOTENC
from imblearn.pipeline import make_pipeline as make_sampling_pipeline
from lightgbm import LGBMRegressor, early_stopping
from scipy import sparse
from sklearn import config_context
from sklearn.base import BaseEstimator, RegressorMixin, TransformerMixin, clone
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.decomposition import PCA
from sklearn.ensemble import BaggingRegressor, HistGradientBoostingRegressor, RandomForestRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.neighbors import KNeighborsRegressor
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import Pipeline, make_pipeline, make_union
from sklearn.preprocessing import (
    FunctionTransformer,
    MinMaxScaler,
    OneHotEncoder,
    PolynomialFeatures,
    StandardScaler,
)
from sklearn.svm import SVC, SVR
from xgboost import XGBRegressor

from skl_sls import SelectedModel, SLS4CFFSelector, assess, explain
from skl_sls._data import Cutter, make_feature_map
from skl_sls.evaluation import Request, check_constants, make_problem, open_evaluator

pytestmark = pytest.mark.filterwarnings("ignore")

rng = np.random.default_rng(0)
N = 240
NUMBERS = pd.DataFrame(rng.normal(size=(N, 5)), columns=["code", "up", "down", "free", "noise"])
NUMBERS["code"] = rng.integers(4, size=N)
TEXT = NUMBERS.assign(code=np.array(list("abcd"))[NUMBERS["code"]])
y = NUMBERS.eval("3 * (code % 2) + 2 * up - 2 * down + up * free") + rng.normal(size=N) / 5
TRAIN, TEST = np.arange(160), np.arange(160, N)
#: Against the truth, so that a constraint that is lost, or lands elsewhere, changes the score.
SIGNS = {"up": -1, "down": -1}


def lightgbm(**options):
    small = {"n_estimators": 6, "num_leaves": 4, "learning_rate": 0.5, "min_data_per_group": 5}
    return LGBMRegressor(**small, n_jobs=1, verbose=-1, **options)


def xgboost(**options):
    return XGBRegressor(n_estimators=4, max_depth=2, n_jobs=1, **options)


def catboost(kind=CatBoostRegressor, **options):
    steady = {"random_strength": 0, "bootstrap_type": "No", "one_hot_max_size": 9}
    quiet = {"verbose": 0, "thread_count": 1, "allow_writing_files": False}
    return kind(iterations=4, depth=2, learning_rate=0.5, **steady, **quiet, **options)


def at(columns, *names):
    return [columns.index(name) for name in names if name in columns]


def among(columns, *names):
    return [name for name in names if name in columns]


def each(columns, values, otherwise):
    return [values.get(name, otherwise) for name in columns]


def text(items):
    return ",".join(map(str, items)).replace(" ", "")


def sets(columns):
    return [s for s in (at(columns, "up", "code"), at(columns, "down", "free")) if s]


def steps(*maybe):
    return make_pipeline(*(step for step in maybe if step is not None))


def held_out(columns):
    return NUMBERS[columns].to_numpy()[TEST], -y.to_numpy()[TEST] * (NUMBERS["up"][TEST] > 1)


class Squares(TransformerMixin, BaseEstimator):
    def __init__(self, cols=()):
        self.cols = cols

    def fit(self, X, y=None):
        return self

    def transform(self, X):
        names = [X.columns[c] if isinstance(c, int) else c for c in self.cols]
        return X.assign(**{name: X[name] ** 2 for name in names})


class Stretched(RegressorMixin, BaseEstimator):
    def __init__(self, factors=None, how="plain"):
        self.factors, self.how = factors, how

    def fit(self, X, y):
        self.svr_ = SVR().fit(self._stretched(X), y)
        return self

    def predict(self, X):
        return self.svr_.predict(self._stretched(X))

    def _stretched(self, X):
        return X.assign(**{name: X[name] * f for name, f in (self.factors or {}).items()})


def numeric(X):
    return X.select_dtypes("number").columns


def log_of(X, cols):
    return X.assign(**{name: np.log(X[name] + 9) for name in cols})


#: From a list of columns to the estimator for them, or to it and its fit parameters.
ON_NUMBERS = {
    "lightgbm alias": lambda c: lightgbm(cat_feature=at(c, "code")),
    "lightgbm number": lambda c: lightgbm(categorical_column=(at(c, "code") or [None])[0]),
    "lightgbm text": lambda c: lightgbm(mc=text(each(c, SIGNS, 0))),
    "lightgbm list": lambda c: lightgbm(monotone_constraints=each(c, SIGNS, 0)),
    "lightgbm gains": lambda c: lightgbm(feature_contri=each(c, {"up": 0.01}, 1)),
    "lightgbm bins": lambda c: lightgbm(max_bin_by_feature=each(c, {"down": 3}, 63)),
    "lightgbm sets": lambda c: lightgbm(interaction_constraints=sets(c)),
    "lightgbm sets as text": lambda c: lightgbm(interaction_constraints=text(sets(c))),
    "lightgbm names": lambda c: (
        lightgbm(),
        {"feature_name": [n.upper() for n in c], "categorical_feature": ["CODE"] * ("code" in c)},
    ),
    "lightgbm step": lambda c: (
        steps(SimpleImputer(), lightgbm()),
        {"lgbmregressor__categorical_feature": at(c, "code")},
    ),
    "lightgbm step's validation": lambda c: (
        steps(SimpleImputer(), lightgbm()),
        {
            "lgbmregressor__eval_set": [list(held_out(c))],
            "lgbmregressor__callbacks": [early_stopping(1, verbose=False)],
        },
    ),
    "lightgbm behind a function": lambda c: steps(
        FunctionTransformer(np.arcsinh), lightgbm(monotone_constraints=each(c, SIGNS, 0))
    ),
    "lightgbm behind a scaler": lambda c: steps(
        StandardScaler(), lightgbm(mc=text(each(c, SIGNS, 0)))
    ),
    "a list behind a scaler": lambda c: steps(
        StandardScaler(), lightgbm(monotone_constraints=each(c, SIGNS, 0))
    ),
    "lightgbm in a grid": lambda c: GridSearchCV(lightgbm(), {"mc": [each(c, SIGNS, 0)]}, cv=2),
    "xgboost text": lambda c: xgboost(monotone_constraints=f"({text(each(c, SIGNS, 0))})"),
    "xgboost short text": lambda c: xgboost(
        monotone_constraints=f"({text(each(c, SIGNS, 0)).rstrip(',0')})"
    ),
    "xgboost names": lambda c: xgboost(monotone_constraints=dict.fromkeys(among(c, *SIGNS), -1)),
    "xgboost sets": lambda c: xgboost(interaction_constraints=str(sets(c))),
    "xgboost text and validation": lambda c: (
        xgboost(monotone_constraints=f"({text(each(c, SIGNS, 0))})", early_stopping_rounds=1),
        {"eval_set": [(NUMBERS[c][160:], held_out(c)[1])], "verbose": False},
    ),
    "catboost text": lambda c: catboost(
        monotone_constraints=text(f"{i}:-1" for i in at(c, *SIGNS))
    ),
    "catboost dict": lambda c: catboost(feature_weights=dict.fromkeys(at(c, *SIGNS), 0.01)),
    "catboost dict of names": lambda c: catboost(
        first_feature_use_penalties=keyed(c, up=99), feature_weights=keyed(c, code=0.01)
    ),
    "catboost ignores": lambda c: catboost(ignored_features=among(c, "up") or None),
    "scikit-learn": lambda c: HistGradientBoostingRegressor(
        max_iter=3, monotonic_cst=each(c, SIGNS, 0), categorical_features=at(c, "code") or None
    ),
    "distance weights": lambda c: KNeighborsRegressor(
        p=3, algorithm="brute", metric_params={"w": np.array(each(c, {"up": 9.0}, 1.0))}
    ),
    "a model's own dict": lambda c: Stretched(keyed(c, up=3, free=2)),
    "a model's own word": lambda c: Stretched(how="noise"),
    "own names": lambda c: steps(Squares(among(c, "up")), Ridge()),
    "own positions": lambda c: steps(Squares(at(c, "up")), Ridge()),
    "a function's names": lambda c: steps(
        FunctionTransformer(log_of, kw_args={"cols": among(c, "up")}), Ridge()
    ),
    "feature_engine outliers": lambda c: steps(
        Winsorizer(fold=1, variables="up") if "up" in c else None, Ridge()
    ),
}
ON_TEXT = {
    "catboost names": lambda c: catboost(cat_features=among(c, "code")),
    "catboost positions": lambda c: catboost(cat_features=tuple(at(c, "code"))),
    "catboost fit": lambda c: (catboost(), {"cat_features": at(c, "code")}),
    "catboost in a pipeline": lambda c: steps(catboost(cat_features=among(c, "code"))),
    "feature_engine": lambda c: steps(
        MeanEncoder(variables=["code"]) if "code" in c else None, Ridge()
    ),
    "feature_engine by dtype": lambda c: steps(MeanEncoder() if "code" in c else None, Ridge()),
    "feature_engine in a union": lambda c: steps(
        make_union(MeanEncoder(variables=["code"]) if "code" in c else "passthrough"), Ridge()
    ),
    "category_encoders": lambda c: steps(
        ce.OneHotEncoder(cols=["code"]) if "code" in c else None, Ridge()
    ),
    "an encoder before a constraint": lambda c: steps(
        ce.OrdinalEncoder(cols=["code"]) if "code" in c else None,
        lightgbm(monotone_constraints=each(c, SIGNS, 0)),
    ),
}


def written(make, columns):
    made = make(list(columns))
    return made if isinstance(made, tuple) else (made, {})


def score(estimator, table, mask, params=None, target=y, exclude=None, **options):
    problem = make_problem(estimator, table, target, cv=[(TRAIN, TEST)], params=params, **options)
    features = make_feature_map(len(mask), None, exclude=exclude)
    check_constants(problem, features)
    with open_evaluator(problem, features, accelerated=False) as evaluator:
        (result,) = evaluator.score_each([Request(features.bits(np.asarray(mask)), 0)])
    assert not result.failure
    return result.score


@pytest.mark.parametrize("case", [*ON_NUMBERS, *ON_TEXT])
@settings(derandomize=True, max_examples=4, deadline=None)
@given(seed=st.integers(0, 999))
def test_in_any_order_a_subset_scores_as_the_model_written_for_it(case, seed):
    table, make = (TEXT, ON_TEXT[case]) if case in ON_TEXT else (NUMBERS, ON_NUMBERS[case])
    draw = np.random.default_rng(seed)
    shuffled = draw.permutation(table.columns).tolist()
    chosen = [name for name in table if name == "down" or draw.random() < 0.6]
    model, params = written(make, chosen)
    model.fit(table[chosen][:160], y[:160], **params)
    expected = model.score(table[chosen][160:], y[160:])

    model, params = written(make, shuffled)
    mask = np.isin(shuffled, chosen)
    found = score(model, table[shuffled], mask, params, exclude=~mask & (draw.random(5) < 0.5))
    assert found == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("chosen", [["code", "up"], ["up", "down"], ["code"]])
def test_smotenc_draws_the_rows_that_it_would_for_the_subset(chosen):
    def model(sampler):
        encode = make_column_transformer(
            (OneHotEncoder(), make_column_selector("code")), remainder="passthrough"
        )
        return make_sampling_pipeline(sampler, encode, SVC())

    table, labels = TEXT[["up", "noise", "code", "down"]], y > 3
    part = table[among(chosen, *table)]
    own = SMOTENC(["code"], random_state=0) if "code" in chosen else SMOTE(random_state=0)
    own = SMOTEN(random_state=0) if chosen == ["code"] else own
    expected = cross_val_score(model(own), part, labels, cv=[(TRAIN, TEST)])
    found = score(
        model(SMOTENC([2], random_state=0)), table, table.columns.isin(chosen), {}, labels
    )
    assert found == pytest.approx(expected[0])


@pytest.mark.parametrize(
    ("for_all", "for_two"),
    [
        ({"monotone_constraints": "(0,-1)"}, {"monotone_constraints": (-1, 0)}),
        (
            {"interaction_constraints": [["code", "noise"]]},
            {"interaction_constraints": "[[0],[1]]"},
        ),
    ],
)
@pytest.mark.parametrize("share", [0.5, 1])
def test_xgboost_draws_among_the_selected_columns_alone(for_all, for_two, share):
    found = score(
        xgboost(colsample_bytree=share, **for_all), NUMBERS, [False, True, False, True, False]
    )
    model = xgboost(colsample_bytree=share, **for_two)
    assert found == score(model, NUMBERS[["up", "free"]], [True, True])


def test_a_column_that_no_interaction_set_allows_earns_nothing():
    model = lightgbm(interaction_constraints=[[0], [2]])
    assert score(model, NUMBERS, NUMBERS.columns == "up") < 0.01


def test_a_step_that_combines_columns_sees_nothing_of_the_unselected_one():
    model = make_pipeline(MathFeatures(["up", "down"], "sum"), Ridge())
    mask = NUMBERS.columns == "up"
    assert score(model, NUMBERS, mask) == pytest.approx(score(Ridge(), NUMBERS, mask), abs=0.01)


@pytest.mark.parametrize("kind", [np.asarray, sparse.csr_matrix, pl.from_pandas, pa.table])
def test_constants_hold_places_in_any_kind_of_table(kind):
    mask, model = np.array([False, True, True, False, False]), lightgbm(mc="0,-1,-1,0,0")
    expected = score(lightgbm(mc="-1,-1"), NUMBERS[["up", "down"]], [True, True])
    assert score(steps(SimpleImputer(), model), kind(NUMBERS), mask) == pytest.approx(expected)


def test_an_unselected_column_may_hold_what_a_booster_cannot_read():
    mask, model = np.array([False, True, True, False, False]), lightgbm(mc="0,-1,-1,0,0")
    assert score(model, TEXT, mask) == score(model, NUMBERS, mask)


def test_a_scorer_sees_the_selected_columns_alone():
    def priced(model, X, y):
        return model.score(X, y) - X.shape[1]

    mask, model = NUMBERS.columns.isin(["code", "up"]), lightgbm(cat_feature=[0])
    assert score(model, NUMBERS, mask, scoring=priced) == score(model, NUMBERS, mask) - 2


@pytest.mark.parametrize(
    ("estimator", "params"),
    [
        (lightgbm(class_weight={0: 1, 1: 3}, metric=["l2"], feature_fraction_seed=1), {}),
        (lightgbm(), {"init_score": np.zeros(N), "eval_metric": "l1", "group": [N]}),
        (xgboost(objective="reg:quantileerror", quantile_alpha=[0.1, 0.9], device="cuda:0"), {}),
        (catboost(CatBoostClassifier, eval_metric="F:beta=2", class_weights=[1, 2]), {}),
        (make_pipeline(MinMaxScaler(), MLPRegressor(hidden_layer_sizes=[3] * 5)), {}),
        (make_pipeline(ce.TargetEncoder(), Ridge()), {"ridge__sample_weight": [1] * N}),
        (GridSearchCV(lightgbm(), {"num_leaves": [2, 3], "boosting_type": ["dart"]}), {}),
    ],
)
def test_other_settings_leave_a_subset_narrow(estimator, params):
    table = NUMBERS.rename(columns={"free": "value", "noise": "mean"})
    assert not Cutter(estimator, table, y, params).names_columns


ONE_HOT = make_column_transformer((OneHotEncoder(), ["code"]), remainder="passthrough")


@pytest.mark.parametrize(
    ("estimator", "params", "message"),
    [
        (make_pipeline(ONE_HOT, lightgbm(mc="0,0,0,0,1,0,0,0")), {}, "mc refers to columns by pos"),
        (lightgbm(forced_splits="splits.json"), {}, "forced_splits forces splits"),
        (catboost(), {"eval_set": Pool(NUMBERS, y)}, "eval_set holds a Pool"),
        (lightgbm(), {"eval_set": [(NUMBERS.iloc[:, ::-1], y)]}, "eval_set must have the columns"),
        (
            make_pipeline(PCA(), lightgbm()),
            {"lgbmregressor__eval_set": [held_out(list(NUMBERS))]},
            "eval_set refers to columns by position",
        ),
    ],
)
def test_what_cannot_follow_a_subset_is_refused_before_the_search(estimator, params, message):
    seen = []
    with pytest.raises(ValueError, match=message):
        SLS4CFFSelector(estimator, callback=seen.append).fit(NUMBERS, y, **params)
    assert not seen


def test_a_validation_table_goes_through_the_pipeline_with_routing():
    with config_context(enable_metadata_routing=True):
        booster = xgboost(early_stopping_rounds=1).set_fit_request(eval_set=True)
        pipeline = Pipeline([("hot", ONE_HOT), ("model", booster)], transform_input=["X_val"])
        cut = Cutter(pipeline, TEXT, y, {"X_val": TEXT[:9]}).cut(TEXT.columns.isin(["code", "up"]))
    assert list(cut.params["X_val"]) == ["code", "up"]


@pytest.mark.parametrize(
    ("estimator", "table"),
    [
        (catboost(cat_features=["code"], monotone_constraints="up:1"), TEXT),
        (lightgbm(cat_feature=[0]), NUMBERS.to_numpy()),
        (make_pipeline(MeanEncoder(variables=[0]), Ridge()), TEXT.set_axis(range(5), axis=1)),
        (
            make_pipeline(
                make_column_transformer(
                    (OneHotEncoder(), make_column_selector(dtype_exclude="number")),
                    (StandardScaler(), numeric),
                ),
                Ridge(),
            ),
            TEXT.set_axis(range(5), axis=1),
        ),
    ],
    ids=["catboost", "array", "numbered labels", "functions on numbered labels"],
)
def test_selected_model_and_assess_fit_the_model_that_was_scored(estimator, table):
    selector = SLS4CFFSelector(estimator, cv=2, include=[0, 2], max_features=2, random_state=0)
    expected = score(estimator, table, np.isin(range(5), [0, 2]))
    assert expected > 0.2
    model = clone(SelectedModel(selector)).fit(table[:160], y[:160])
    model = cloudpickle.loads(cloudpickle.dumps(model))
    assert model.score(table[160:], y[160:]) == pytest.approx(expected)
    selected = model.selector_.transform(table[160:])
    assert model.estimator_.score(selected, y[160:]) == pytest.approx(expected)
    assert assess(selector, table, y, cv=[(TRAIN, TEST)]).score == pytest.approx(expected)


class Scales(TransformerMixin, BaseEstimator):
    """It pairs its lists up, so that cutting one of them would go unnoticed."""

    def __init__(self, cols=(), powers=(), how="plain"):
        self.cols, self.powers, self.how = cols, powers, how

    def fit(self, X, y=None):
        return self

    def transform(self, X):
        return X.assign(**{c: X[c] ** p for c, p in zip(self.cols, self.powers, strict=False)})


def keyed(columns, **values):
    return {name: value for name, value in values.items() if name in columns} or None


def if_any(kind, **settings):
    return kind(**settings) if any(settings.values()) else None


#: Steps that can always be cut, and steps that need constants.
CUT = {
    "none": lambda c: None,
    "dict": lambda c: if_any(ArbitraryNumberImputer, imputer_dict=keyed(c, up=-1, free=9)),
    "two dicts": lambda c: if_any(
        ArbitraryOutlierCapper,
        max_capping_dict=keyed(c, up=0.5),
        min_capping_dict=keyed(c, free=0, noise=0),
    ),
    "bins": lambda c: if_any(ArbitraryDiscretiser, binning_dict=keyed(c, up=[-9, 0, 1, 9])),
    "derived": lambda c: if_any(CyclicalFeatures, variables=among(c, "up", "free")),
    "own names": lambda c: Squares(among(c, "up", "noise")),
    "function": lambda c: FunctionTransformer(log_of, kw_args={"cols": among(c, "free", "up")}),
    "spelt like a column": lambda c: Scales(how="noise"),
    "by dtype": lambda c: Winsorizer(fold=1),
    "columns": lambda c: make_column_transformer(
        (Squares(among(c, "up")), among(c, "up", "down")), remainder="passthrough"
    ),
}
PADDED = {
    "paired lists": lambda c: Scales(
        among(c, "up", "free"), [{"up": 2, "free": 3}[n] for n in among(c, "up", "free")]
    ),
}
FIRST = {
    "own positions": lambda c: Squares(at(c, "up", "free")),
    "weights": lambda c: FunctionTransformer(
        lambda X, w: X * w, kw_args={"w": np.array(each(c, {"up": 3.0}, 0.5))}
    ),
}
FOREST = {"n_estimators": 3, "max_depth": 3, "max_features": 0.6, "random_state": 0}
MODELS = {
    "ridge": Ridge,
    "kernel": SVR,
    "neighbours": KNeighborsRegressor,
    "products": lambda: make_pipeline(PolynomialFeatures(), Ridge()),
    "forest": lambda: RandomForestRegressor(**FOREST),
    "xgboost": lambda: xgboost(colsample_bytree=0.6, importance_type="noise", random_state=0),
    "lightgbm": lambda: lightgbm(colsample_bytree=0.6, random_state=0),
    "catboost": lambda: catboost(rsm=0.6, random_seed=0),
}
DRAWS = {"colsample_bytree": 0.6, "random_state": 0}
WITH_SETTINGS = {
    "forest": lambda c: RandomForestRegressor(**FOREST, monotonic_cst=each(c, SIGNS, 0)),
    "xgboost": lambda c: xgboost(**DRAWS, monotone_constraints=tuple(each(c, SIGNS, 0))),
    "xgboost in a grid": lambda c: GridSearchCV(
        xgboost(**DRAWS), {"monotone_constraints": [tuple(each(c, SIGNS, 0))]}, cv=2
    ),
    "lightgbm": lambda c: lightgbm(**DRAWS, mc=text(each(c, SIGNS, 0))),
    "lightgbm unfiltered": lambda c: lightgbm(
        **DRAWS, mc=text(each(c, SIGNS, 0)), feature_pre_filter=False
    ),
    "catboost": lambda c: catboost(rsm=0.6, feature_weights=each(c, {"up": 0.1}, 1)),
    "distances": lambda c: KNeighborsRegressor(
        metric="seuclidean", metric_params={"V": np.array(each(c, {"up": 0.1}, 1.0))}
    ),
}
subsets = st.sets(st.sampled_from(list(NUMBERS)), max_size=3).map(
    lambda s: among({*s, "down"}, *NUMBERS)
)


def is_right_or_refused(make, chosen):
    """Return whether it was scored, and then as the model written for the subset."""
    try:
        found = score(make(list(NUMBERS)), NUMBERS, NUMBERS.columns.isin(chosen))
    except ValueError as error:
        if not re.search("cannot be cut to a subset|refers to columns by position", str(error)):
            raise
        event("refused")
        return False
    expected = (
        make(chosen).fit(NUMBERS[chosen][:160], y[:160]).score(NUMBERS[chosen][160:], y[160:])
    )
    assert found == pytest.approx(expected, abs=1e-6)
    return True


@pytest.mark.parametrize("model", MODELS)
@settings(derandomize=True, max_examples=12, deadline=None)
@given(
    first=st.sampled_from([None, *FIRST]),
    names=st.lists(st.sampled_from([*CUT, *PADDED]), min_size=1, max_size=2, unique=True),
    chosen=subsets,
)
def test_any_pipeline_scores_as_written_for_the_subset_or_is_refused(model, first, names, chosen):
    names.sort(key="columns".__eq__)  # It drops the names.

    def make(c):
        makers = [(FIRST | CUT | PADDED)[name] for name in (first, *names) if name]
        return steps(*(maker(c) for maker in makers), MODELS[model]())

    assert is_right_or_refused(make, chosen) or PADDED.keys() & names


@pytest.mark.parametrize("model", WITH_SETTINGS)
@settings(derandomize=True, max_examples=5, deadline=None)
@given(before=st.sampled_from([None, StandardScaler(), Winsorizer()]), chosen=subsets)
def test_a_model_with_settings_for_columns_does_too(model, before, chosen):
    is_scored = is_right_or_refused(lambda c: steps(before, WITH_SETTINGS[model](c)), chosen)
    if not isinstance(before, Winsorizer):
        assert is_scored == (model not in ("xgboost in a grid", "lightgbm unfiltered"))


SUM = MathFeatures(["up", "free"], "sum")


@pytest.mark.parametrize(
    ("after", "harm"),
    [
        ([SVR()], "they change what SVR learns"),
        ([RandomForestRegressor(**FOREST)], "they change what RandomForestRegressor"),
        ([BaggingRegressor(Ridge(), max_features=0.6)], "they change what BaggingRegressor"),
        ([PolynomialFeatures(), lightgbm()], "they change what PolynomialFeatures"),
        ([Winsorizer(), Ridge()], "Winsorizer failed on them"),
    ],
)
def test_constants_that_do_harm_are_refused_with_the_remedy(after, harm):
    seen, model = [], steps(SUM, *after)
    message = f"MathFeatures's variables cannot be cut.*'up', 'free'.*{harm}.*`include`"
    with pytest.raises(ValueError, match=message):
        SLS4CFFSelector(model, callback=seen.append).fit(NUMBERS, y)
    with pytest.raises(ValueError, match=message):
        SelectedModel(SLS4CFFSelector(Ridge(), callback=seen.append), model).fit(NUMBERS, y)
    assert not seen


@pytest.mark.parametrize("max_features", [2, 3])
def test_included_columns_need_no_constants_and_explain_does_not_drop_them(max_features):
    model = steps(SUM, SVR())
    options = {"cv": 2, "include": ["up", "free"], "max_features": max_features, "random_state": 0}
    selector = SLS4CFFSelector(model, **options).fit(NUMBERS, y)
    chosen = selector.transform(NUMBERS)
    assert selector.best_score_ == pytest.approx(cross_val_score(model, chosen, y, cv=2).mean())
    fitted = SelectedModel(FrozenEstimator(selector)).fit(NUMBERS, y)
    np.testing.assert_allclose(fitted.predict(NUMBERS), model.fit(chosen, y).predict(chosen))
    with pytest.warns(match="cannot be cut to a subset"):
        table = explain(selector, NUMBERS, y).table
    assert table["loss"].isna()[["up", "free"]].all()
    assert table["loss"].notna().sum() == max_features - 2


@pytest.mark.parametrize("chosen", [["up", "down"], ["code"], ["code", "up"]])
def test_a_step_without_columns_of_its_dtype_is_skipped_in_a_grid_too(chosen):
    def tuned(encoder, imputer):
        grid = {"meanencoder__smoothing": [1]} if encoder else {}
        grid |= {"arbitrarynumberimputer__arbitrary_number": [1]} if imputer else {}
        return GridSearchCV(steps(imputer, encoder, Winsorizer(fold=1), SVR()), grid, cv=2)

    imputer = ArbitraryNumberImputer(variables=["up"])
    own = tuned(MeanEncoder() if "code" in chosen else None, imputer if "up" in chosen else None)
    expected = own.fit(TEXT[chosen], y).predict(TEXT[chosen])
    selector = SLS4CFFSelector(tuned(MeanEncoder(), imputer), cv=2, init=chosen, max_evals=1)
    model = pickle.loads(pickle.dumps(SelectedModel(selector).fit(TEXT, y)))
    np.testing.assert_allclose(model.predict(TEXT), expected)


def test_a_catboost_classifier_with_text_labels():
    labels = np.array(["low", "mid", "high"])[np.digitize(y, [0, 3])]
    model = catboost(CatBoostClassifier, cat_features=["code"])
    selector = SLS4CFFSelector(model, cv=2, max_features=3, max_evals=12, random_state=0)
    assert SelectedModel(selector).fit(TEXT, labels).predict_proba(TEXT).shape == (N, 3)


def test_a_clone_keeps_the_choice_of_output():
    selector = SLS4CFFSelector(catboost(cat_features=[]), cv=2, max_evals=1)
    twin = clone(selector.set_output(transform="polars"))
    assert twin.estimator is not selector.estimator
    assert isinstance(twin.fit_transform(NUMBERS.to_numpy(), y), pl.DataFrame)
