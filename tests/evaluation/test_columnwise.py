"""Preprocessing that is fitted once for each fold, against Pipelines that are built anew."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import example, given, settings, strategies as st
from scipy import sparse
from sklearn import preprocessing as pre
from sklearn.base import clone, is_classifier
from sklearn.compose import ColumnTransformer, TransformedTargetRegressor, make_column_selector
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import KNNImputer, SimpleImputer
from sklearn.linear_model import ElasticNet, LinearRegression, LogisticRegression, Ridge
from sklearn.model_selection import cross_val_score
from sklearn.naive_bayes import BernoulliNB, GaussianNB
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVR
from sklearn.tree import DecisionTreeRegressor

from skl_sls._data import make_feature_map
from skl_sls.evaluation import (
    Request,
    Unsupported,
    accelerate,
    make_problem,
    model_input,
    model_target,
    open_evaluator,
    seeded_estimator,
    supported_family,
)
from skl_sls.evaluation.columnwise import final_step
from skl_sls.search import NO_FLIP, flipped

pytestmark = pytest.mark.filterwarnings("ignore")


def mixed_table(seed=0, n_rows=120):
    """Numbers n0 to n3 and text t0 to t2, with gaps, and a category that only one row has."""
    rng = np.random.default_rng(seed)
    numbers, codes = rng.lognormal(size=(4, n_rows)), rng.integers(9, size=(3, n_rows))
    codes //= np.array([[4], [2], [1]])
    y = np.exp(0.3 * (np.log(numbers[:2]).sum(axis=0) + codes[0] + rng.normal(size=n_rows)))
    X = pd.DataFrame({f"n{i}": column for i, column in enumerate(numbers)})
    for i, column in enumerate(codes):
        X.insert(2 * i, f"t{i}", pd.Series([f"v{code}" for code in column], dtype=object))
    X.loc[3, "t1"] = "only here"
    for name in ("n1", "t2"):
        X.loc[rng.random(n_rows) < 0.1, name] = np.nan
    X.loc[5, "n2"] = np.nan
    return X, y


def by_prefix(text, numbers, **params):
    """Return a ColumnTransformer that suits any subset as it is."""
    steps = [
        ("t", text, make_column_selector("t\\d")),
        ("n", numbers, make_column_selector("n\\d")),
    ]
    return ColumnTransformer(steps, **params)


def one_hot(**params):
    return pre.OneHotEncoder(handle_unknown="ignore", **params)


def filled(*steps):
    return make_pipeline(SimpleImputer(), *steps)


def reference(estimator, problem, columns):
    """Return ``cross_val_score`` of these columns, or None if a fold fails."""
    X = problem.X[:, columns] if isinstance(problem.X, np.ndarray) else problem.X
    X = X if isinstance(X, np.ndarray) else X[np.array(X.columns)[columns].tolist()]
    try:
        return cross_val_score(
            seeded_estimator(estimator, 0),
            X,
            problem.y,
            cv=problem.folds,
            scoring=problem.scoring,
            error_score="raise",
        )
    except ValueError, TypeError:
        return None


def check(build, X, y, base, tolerance, *, scoring=None, max_refits=0, compared=None, **limits):
    """Compare both evaluators with ``build(names)``, on a base and its neighbours."""
    if not callable(build):
        build = lambda _, estimator=build: estimator  # noqa: E731
    names = np.array(getattr(X, "columns", range(X.shape[1])))
    problem = make_problem(build(list(names)), X, y, cv=2, scoring=scoring)
    features = make_feature_map(X.shape[1], getattr(X, "columns", None), **limits)
    base = np.array(base, dtype=bool)
    compared = np.arange(NO_FLIP, len(base)) if compared is None else np.array(compared)
    masks = [features.columns(flipped(base, flip)) for flip in compared]
    expected = [reference(build(list(names[mask])), problem, mask) for mask in masks]
    for accelerated in (False, True)[: 1 + (tolerance is not None)]:
        with open_evaluator(problem, features, accelerated=accelerated) as evaluator:
            # Once this much has been asked for, the generic evaluator shares the preprocessing.
            evaluator(base, np.full(99, NO_FLIP)).close()
            scores = np.vstack([batch.folds for batch in evaluator(base, compared)])
            requests = [Request(flipped(base, flip), 1) for flip in compared]
            results = list(evaluator.score_each(requests))
            if accelerated:
                assert evaluator.n_refits <= max_refits * (scores.size + len(results))
            allowed = tolerance if accelerated else 1e-9
            for flip, row, result, real in zip(compared, scores, results, expected, strict=True):
                ours = np.append(row, result.score)
                if real is None:
                    assert np.isnan(ours).any()
                else:
                    np.testing.assert_allclose(ours, real[[0, 1, 1]], rtol=allowed, atol=allowed)
                    assert evaluator.agrees(flipped(base, flip), real)


IMPUTERS = [SimpleImputer(), SimpleImputer(strategy="median", add_indicator=True)]
NUMBER_STEPS = [
    "passthrough",
    pre.StandardScaler(),
    pre.MinMaxScaler(),
    pre.RobustScaler(),
    pre.PowerTransformer(),
    pre.QuantileTransformer(n_quantiles=20, subsample=40),
    pre.SplineTransformer(n_knots=3, degree=2),
    pre.KBinsDiscretizer(3, encode="onehot-dense", strategy="uniform"),
    pre.KBinsDiscretizer(4, encode="ordinal"),
    pre.FunctionTransformer(np.arcsinh),
]
ENCODERS = [
    one_hot(),
    one_hot(sparse_output=False),
    one_hot(drop="first", sparse_output=False),
    pre.OneHotEncoder(handle_unknown="infrequent_if_exist", max_categories=3, drop="if_binary"),
    pre.OrdinalEncoder(
        handle_unknown="use_encoded_value", unknown_value=-1, encoded_missing_value=-2
    ),
    pre.TargetEncoder(cv=2),
    make_pipeline(SimpleImputer(strategy="most_frequent", add_indicator=True), one_hot()),
]
#: With each one's tolerance, if it is accelerated.
MODELS = [
    (Ridge(), 1e-7),
    (ElasticNet(0.01), 1e-7),
    (BernoulliNB(), 1e-9),
    (LogisticRegression(), 1e-2),
    (DecisionTreeRegressor(max_depth=3), None),
    (make_pipeline(pre.Normalizer(), Ridge(solver="lsqr", tol=1e-14)), None),
]


@settings(max_examples=15, derandomize=True, deadline=None)
@given(st.integers(0, 10**6))
@example(139)  # An inner ColumnTransformer is left without output.
def test_random_nests_score_as_cross_val_score_does(seed):
    rng = np.random.default_rng(seed)
    X, y = mixed_table(seed)

    thresholds = [0, 0.3, 0.6] if rng.random() < 0.5 else [0]

    def any_of(options):
        return options[rng.integers(len(options))]

    def nest(names, depth=0):
        """Return a function from the selected columns to a transformer of ``names``."""
        kinds = {name[0] for name in names}
        if len(kinds) == 1 and (depth > 1 or len(names) == 1 or rng.random() < 0.7):
            steps = [any_of(IMPUTERS), any_of(NUMBER_STEPS), any_of(NUMBER_STEPS[:4])]
            step = make_pipeline(*steps) if kinds == {"n"} else any_of(ENCODERS)
            return lambda _: clone(step)
        if len(kinds) == 1:  # The two parts may overlap.
            parts = [[str(name) for name in rng.permutation(names)[:-1]] for _ in range(2)]
        else:
            parts = [[name for name in names if name[0] == kind] for kind in sorted(kinds)]
        inner = [nest(part, depth + 1) for part in parts]
        threshold, after = any_of(thresholds), any_of(["passthrough", pre.MaxAbsScaler()])

        def build(chosen):
            branches = [
                (f"b{i}", make(chosen), [name for name in part if name in chosen])
                for i, (make, part) in enumerate(zip(inner, parts, strict=True))
            ]
            return make_pipeline(ColumnTransformer(branches, sparse_threshold=threshold), after)

        return build

    prepare, (model, tolerance), place = nest(list(X)), any_of(MODELS), rng.integers(3)
    labels = is_classifier(model)

    def build(chosen):
        if labels or place == 0:
            return make_pipeline(prepare(chosen), model)
        if place == 1:
            target = TransformedTargetRegressor(model, transformer=pre.StandardScaler())
            return make_pipeline(prepare(chosen), target)
        inner = make_pipeline(prepare(chosen), model)
        return TransformedTargetRegressor(inner, func=np.log, inverse_func=np.exp)

    if type(model) is Ridge and any(thresholds):  # Its solver for sparse matrices stops early.
        tolerance = 1e-3
    y = np.digitize(y, np.quantile(y, [0.3, 0.6])) if labels else y
    base = rng.permutation(7) < rng.integers(3, 6)
    compared = [NO_FLIP, rng.choice(np.flatnonzero(base)), rng.choice(np.flatnonzero(~base))]
    scoring = "neg_log_loss" if labels else None
    # On unscaled columns, rounding steers this solver.
    share = 1 if type(model) is LogisticRegression else 0.67
    check(build, X, y, base, tolerance, scoring=scoring, max_refits=share, compared=compared)


BASE = [1, 1, 0, 1, 1, 0, 0]


@pytest.mark.parametrize(
    ("model", "tolerance"),
    [
        (Ridge(), 1e-7),
        (LinearRegression(), 1e-7),
        (ElasticNet(0.01), 1e-7),
        (SVR(), 1e-2),
        (KNeighborsRegressor(), 1e-7),
        (LinearDiscriminantAnalysis(), 1e-7),
        (LogisticRegression(), 1e-2),
        # By default its probabilities for dummies are so near 1 that their log loss is rounding.
        (GaussianNB(var_smoothing=0.01), 1e-7),
    ],
    ids=lambda value: type(value).__name__,
)
def test_every_family_flips_blocks_without_refitting(model, tolerance):
    X, y = mixed_table(n_rows=320)
    scoring = "neg_log_loss" if is_classifier(model) else None
    y = y > np.median(y) if scoring else y
    prepare = by_prefix(one_hot(sparse_output=False), filled(pre.StandardScaler()))
    model = make_pipeline(prepare, model)
    check(model, X, y, BASE, tolerance, scoring=scoring, compared=[0, 2, 5], max_refits=0)


@pytest.mark.parametrize("model", [Ridge(), LinearRegression()], ids=repr)
def test_a_sparse_matrix_gets_the_score_at_which_the_solver_stops(model):
    X, y = mixed_table()
    X["n0"] *= 1e7
    model = make_pipeline(by_prefix(one_hot(), filled(), sparse_threshold=0.5), model)
    dense = clone(model).set_params(columntransformer__sparse_threshold=0)
    sparse_score, dense_score = (cross_val_score(m, X, y, cv=2).mean() for m in (model, dense))
    assert abs(sparse_score - dense_score) > 0.02 or type(model[-1]) is LinearRegression
    check(model, X, y, BASE, 1e-3, compared=[NO_FLIP, 1, 2, 4])


@pytest.mark.parametrize("after", [[], [pre.StandardScaler()]], ids=["model", "scaler"])
def test_a_subset_fails_if_it_alone_is_sparse_and_that_is_refused(after):
    X, y = mixed_table()
    model = make_pipeline(
        by_prefix(one_hot(), filled(), sparse_threshold=0.2), *after, GaussianNB()
    )
    assert reference(model, make_problem(model, X, y > 1), X.columns == "t2") is None
    check(model, X, y > 1, X.columns.isin(["t2", "n0"]), 1e-9, max_refits=1, compared=[1, 3])


def test_groups_move_as_blocks_and_an_excluded_column_is_never_prepared():
    X, y = mixed_table()
    # With the default encoder, the category that only one row has would raise.
    model = make_pipeline(by_prefix(pre.OneHotEncoder(sparse_output=False), filled()), Ridge())
    X["t2"] = X["t0"].to_numpy()[::-1]
    limits = {"feature_groups": [["t0", "n3"], ["n0", "n1"]], "exclude": ["t1"], "include": ["n2"]}
    check(model, X, y, [1, 0, 0], 1e-7, **limits)
    numbers = X.filter(like="n").fillna(0).assign(name=X["t0"])
    check(Ridge(), numbers, y, [1, 1], 1e-7, feature_groups=[[0, 3], [1, 2]], exclude=["name"])


def test_a_column_that_fails_spoils_only_its_own_subsets():
    X, y = mixed_table()
    model = make_pipeline(by_prefix(pre.OneHotEncoder(), filled()), DecisionTreeRegressor())
    check(model, X, y, BASE, None, compared=[0, 2])


def test_a_subset_in_another_precision_is_fitted_in_that():
    X, y = mixed_table()
    X = X.astype(dict.fromkeys(["n0", "n1"], np.float32))
    prepare = by_prefix(one_hot(sparse_output=False), filled(pre.StandardScaler()))
    check(
        make_pipeline(prepare, Ridge()),
        X,
        y,
        X.columns.isin(["n0", "n1"]),
        1e-9,
        max_refits=0.7,
        compared=[NO_FLIP, 0, 5],
    )


@pytest.mark.parametrize("kind", ["array", "polars", "frame output", "text"])
def test_other_tables(kind):
    X, y = mixed_table()
    X = X.fillna({"t2": "none"})
    names, text = list(X), one_hot(sparse_output=False)

    def build(chosen):
        chosen = [names[i] for i in chosen] if kind == "array" else [str(name) for name in chosen]
        labels = range(len(chosen)) if kind == "array" else chosen
        encoded = [label for label, name in zip(labels, chosen, strict=True) if name[0] == "t"]
        branches = [("t", text, encoded)]
        if kind == "text":
            branches = [(name, make_pipeline(TfidfVectorizer(), PCA(2)), name) for name in encoded]
        prepare = ColumnTransformer(branches, remainder=filled(), sparse_threshold=0)
        if kind == "frame output":
            prepare.set_output(transform="pandas")
        return make_pipeline(prepare, Ridge())

    table = {"array": X.to_numpy(), "polars": pl.DataFrame(X.to_dict("list"))}.get(kind, X)
    check(build, table, y, BASE, 1e-7, compared=[0, 2, 5])


def test_the_steps_are_fitted_once_for_each_fold(monkeypatch):
    X, y = mixed_table()
    fits, fit = [], pre.StandardScaler.fit
    monkeypatch.setattr(
        pre.StandardScaler, "fit", lambda *args: fits.append(args[1].shape[1]) or fit(*args)
    )
    model = make_pipeline(
        by_prefix(one_hot(), filled(pre.StandardScaler())), DecisionTreeRegressor()
    )
    problem, features = make_problem(model, X, y, cv=2), make_feature_map(7, None)
    with open_evaluator(problem, features, accelerated=False) as evaluator:
        list(evaluator(np.ones(7, dtype=bool), np.arange(7)))
    # Beside those, at most two single columns for each fold, by which the steps are checked.
    assert [width for width in fits if width > 1] == [4, 4]
    assert fits.count(1) <= 4


def scores_while_sharing(model, X, y, base, exclude=None):
    problem = make_problem(model, X, y, cv=3)
    features = make_feature_map(X.shape[1], None, exclude=exclude)
    flips = np.tile(np.arange(features.n_bits), 2)
    try:
        evaluator = open_evaluator(problem, features, accelerated=True)
    except Unsupported:
        evaluator = open_evaluator(problem, features, accelerated=False)
    with evaluator:
        scores = np.concatenate([batch.folds for batch in evaluator(base, flips)])
    return scores, [features.columns(flipped(base, flip)) for flip in flips]


@pytest.mark.parametrize("last", [Ridge(), DecisionTreeRegressor(max_depth=2, random_state=0)])
@pytest.mark.parametrize("side", [-1, 1])
@pytest.mark.parametrize("nested", [False, True])
def test_a_listed_step_that_goes_by_a_columns_place_is_not_shared(last, side, nested):
    # Only one column ever leaves its training range, on one side and in one fold.
    X = np.random.default_rng(0).permuted(np.tile(np.linspace(0, 1, 5), (6, 18)), axis=1).T
    X[0, 3] = 3 * side
    y = X @ np.arange(6) + np.random.default_rng(1).normal(size=90)
    step = pre.SplineTransformer(degree=1, extrapolation="linear")

    def build(mask):
        own = list(range(mask[:2].sum(), mask.sum()))
        nest = ColumnTransformer([("s", step, own)], remainder=pre.StandardScaler())
        return make_pipeline(nest if nested else step, last)

    base = np.array([0, 0, 0, 1, 1, 1], dtype=bool)
    scores, masks = scores_while_sharing(build(np.ones(6, dtype=bool)), X, y, base)
    expected = [cross_val_score(build(mask), X[:, mask], y, cv=3) for mask in masks[:6]]
    np.testing.assert_allclose(scores, np.tile(expected, (2, 1)))


def test_a_later_steps_positions_survive_sharing_with_an_excluded_column():
    X = np.random.default_rng(0).normal(size=(60, 5))
    y = X @ [0, 1, 3, 1, 1]

    def build(mask):
        cut = ColumnTransformer([("bins", pre.Binarizer(), [int(mask[:2].sum())] * int(mask[2]))])
        return make_pipeline(pre.StandardScaler(), cut.set_params(remainder="passthrough"), Ridge())

    def own(mask):
        squares = {"cols": [int(mask[:2].sum())] * int(mask[2])}
        step = pre.FunctionTransformer(square_some, kw_args=squares)
        return make_pipeline(pre.StandardScaler(), step, Ridge())

    for make in (build, own):
        everything = np.ones(5, dtype=bool)
        scores, masks = scores_while_sharing(make(everything), X, y, everything[1:], exclude=[0])
        expected = [cross_val_score(make(mask), X[:, mask], y, cv=3) for mask in masks]
        np.testing.assert_allclose(scores, expected)


def square_some(X, cols):
    return X ** (1 + np.isin(range(X.shape[1]), cols))


class OwnScaler(pre.StandardScaler):
    def transform(self, X):
        return X - np.mean(X, axis=1, keepdims=True) / 2


@pytest.mark.parametrize(
    "step",
    [
        PCA(1),
        pre.Normalizer(),
        pre.PolynomialFeatures(),
        KNNImputer(),
        OwnScaler(),
        pre.FunctionTransformer(lambda X: X.cumsum(axis=1)),
        ColumnTransformer([("first", "passthrough", lambda X: [0])]),
    ],
    ids=lambda step: type(step).__name__,
)
def test_a_step_that_mixes_columns_is_never_shared(step):
    X, y = mixed_table()
    model = make_pipeline(by_prefix(one_hot(sparse_output=False), filled(step)), Ridge())
    problem = make_problem(model, X, y)
    for function in (accelerate, supported_family):
        with pytest.raises(Unsupported):
            function(problem)
    assert model_input(problem, np.arange(50), np.arange(7)) is None
    check(model, X, y, BASE, None, compared=[1])


def test_the_models_input_and_target_are_those_of_a_fit_on_the_rows():
    X, y = mixed_table()
    prepare = by_prefix(one_hot(), filled(pre.StandardScaler()))
    model = TransformedTargetRegressor(
        make_pipeline(prepare, Ridge(3)), transformer=pre.StandardScaler()
    )
    problem, rows = make_problem(model, X, y), np.arange(10, 70)
    Z, sources = model_input(problem, rows, np.flatnonzero(X.columns.isin(["t0", "n1", "n3"])))
    expected = prepare.fit_transform(X.loc[rows, ["t0", "n1", "n3"]])
    assert not sparse.issparse(Z)
    np.testing.assert_array_equal(Z, expected)
    assert list(X.columns[sources]) == ["t0", "t0", "t0", "n1", "n3"]
    np.testing.assert_allclose(model_target(problem, rows), pre.scale(y[rows]))
    assert final_step(problem).alpha == 3
