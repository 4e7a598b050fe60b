import pickle
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from feature_engine.creation import MathFeatures
from scipy import sparse
from sklearn.base import clone
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge, RidgeClassifier
from sklearn.model_selection import GridSearchCV, LeaveOneOut, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    KBinsDiscretizer,
    OneHotEncoder,
    PolynomialFeatures,
    StandardScaler,
)
from sklearn.tree import DecisionTreeRegressor

from skl_sls import SLS4CFFSelector, explain
from skl_sls.constraints import AtMost, CoefficientSigns, MaxCorrelation, MaxVIF, Requires
from skl_sls.plot import EvidenceDisplay

DATA = Path(__file__).parents[1] / "data"

rng = np.random.default_rng(0)
X = pd.DataFrame(rng.normal(size=(200, 4)), columns=["a", "b", "c", "d"])
X["b"] -= 0.5 * X["a"]
X["copy"], X["near"] = 2 * X["a"], X["a"] + rng.normal(0, 0.5, 200)
y = 3 * X["a"] + 3 * X["b"] - X["c"] + rng.normal(size=200)
CHOSEN = ["a", "b", "c"]


def fixed(model=None, columns=CHOSEN, data=(X, y), **settings):
    """A selector that stays with the given columns."""
    model = Ridge() if model is None else model
    start = {"init": columns, "max_evals": 1, "cv": 3, "random_state": 0}
    return SLS4CFFSelector(model, **start | settings).fit(*data)


def explained(model=None, columns=CHOSEN, data=(X, y), **settings):
    return explain(fixed(model, columns, data, **settings), *data, max_evals=0)


@pytest.mark.parametrize("method", ["pearson", "spearman"])
def test_correlations_are_those_of_pandas_and_vif_that_of_a_regression(method):
    table = X.assign(b=X["b"].mask(X["d"] > 1), still=1.0)
    model, columns = make_pipeline(SimpleImputer(), Ridge()), [*CHOSEN, "near"]
    rule = MaxCorrelation(0.95, method)
    found = explained(model, [*columns, "still"], (table, y), constraints=rule).correlations
    assert found.index.tolist() == columns
    matrix, filled = table[columns].corr(method), table[columns].fillna(table.mean())
    for name, row in found.iterrows():
        others = filled.drop(columns=name)
        assert row["partner"] == matrix[name].drop(name).abs().idxmax()
        assert row["correlation"] == pytest.approx(matrix.loc[name, row["partner"]])
        r2 = LinearRegression().fit(others, filled[name]).score(others, filled[name])
        assert row["vif"] == pytest.approx(1 / (1 - r2))


def test_coefficients_are_named_behind_encoders_and_imputers():
    kind = np.where(X["c"] > 0, "<b>", "low").astype(object)
    kind[::10] = np.nan
    table = X.assign(kind=kind, b=X["b"].mask(X["d"] > 1))
    target = np.where(y > 0, "<i>", "0")

    def model(numbers):
        prepare = make_column_transformer(
            (OneHotEncoder(), ["kind"]),
            (make_pipeline(SimpleImputer(add_indicator=True), StandardScaler()), numbers),
            (KBinsDiscretizer(2, strategy="uniform"), ["c"]),
            (FunctionTransformer(np.tanh), ["d"]),
            (FunctionTransformer(np.round), ["near"]),
        )
        return make_pipeline(prepare, LogisticRegression())

    columns = ["a", "b", "c", "d", "near", "kind"]
    result = explained(model(["a", "copy", "b"]), columns, (table, target), cv=2)
    linear, edge = model(["a", "b"]).fit(table, target)[-1], (X["c"].min() + X["c"].max()) / 2
    found = result.coefficients
    assert found["coefficient"].tolist() == pytest.approx([*linear.coef_[0], *linear.intercept_])
    assert found.index.tolist() == [
        *("kind = <b>", "kind = low", "kind is missing", "a", "b", "b is missing"),
        *(f"c below {edge:.6g}", f"c from {edge:.6g}", "tanh(d)", "functiontransformer-2 1"),
        "(intercept)",
    ]
    assert found["column"].tolist() == [*["kind"] * 3, *"abbccd", "near", None]
    assert "kind" not in result.correlations.index
    page = result.to_html()
    assert "kind = &lt;b&gt;" in page
    assert "&lt;i&gt;</span>” more likely" in page


@pytest.mark.parametrize(
    ("model", "table", "names"),
    [
        (GridSearchCV(make_pipeline(StandardScaler(), Ridge(1e-6)), {}, cv=2), X, CHOSEN),
        (TransformedTargetRegressor(Ridge(1e-6)), pl.DataFrame(X.to_dict("list")), CHOSEN),
        (LinearRegression(), sparse.csr_array(X.to_numpy()), ["x0", "x1", "x2"]),
    ],
)
def test_coefficients_are_found_in_wrappers_and_for_any_table(model, table, names):
    found = explained(model, [0, 1, 2], (table, y.to_numpy()), cv=2).coefficients
    expected = LinearRegression().fit(X[CHOSEN], y).coef_
    if isinstance(model, GridSearchCV):
        expected *= X[CHOSEN].std(ddof=0).to_numpy()
    assert found["coefficient"][:3].to_dict() == pytest.approx(
        dict(zip(names, expected, strict=True)), rel=1e-4
    )


def test_inputs_that_a_pipeline_makes_are_named_or_numbered():
    scale = make_column_transformer((StandardScaler(), ["b"]), remainder=StandardScaler())
    products = PolynomialFeatures(include_bias=False)
    model = make_pipeline(scale.set_output(transform="pandas"), products, Ridge())
    result = explained(model, ["a", "b"], cv=2)
    assert result.coefficients.index.tolist() == ["b", "a", "b^2", "b a", "a^2", "(intercept)"]
    assert "[StandardScaler(); StandardScaler()]" in result.to_html()
    unnamed = make_pipeline(FunctionTransformer(np.flip, kw_args={"axis": 1}), Ridge())
    found = explained(unnamed, [0, 1], (X.to_numpy(), y), cv=2).coefficients
    assert found.index.tolist() == ["input 1", "input 2", "(intercept)"]


def test_a_column_that_stays_as_a_constant_is_marked():
    model = make_pipeline(MathFeatures(["a", "d"], "sum", ["a + d"]), Ridge())
    found = explained(model, ["a", "b"], cv=2).coefficients
    linear = Ridge().fit(X[["a", "b", "a"]].to_numpy(), y)
    assert found.loc[["a", "b", "a + d"], "coefficient"].tolist() == pytest.approx(linear.coef_)
    assert found.loc["d (not selected, held constant)", "column"] is None


def test_several_classes_have_a_coefficient_each():
    target = pd.qcut(y, 3, labels=["x", "y", "z"]).astype(str)
    result = explained(RidgeClassifier(), data=(X, target))
    found = result.coefficients.loc[CHOSEN, [f"coefficient {label}" for label in "xyz"]]
    np.testing.assert_allclose(found.T, RidgeClassifier().fit(X[CHOSEN], target).coef_)
    assert "once for each class" in result.to_html()


@pytest.mark.parametrize("accelerate", [True, False])
def test_folds_and_metrics_are_those_of_cross_validate(accelerate):
    scoring = {"fit": "r2", "neg_mean_absolute_error": "neg_mean_absolute_error"}
    settings = {"scoring": scoring, "return_train_score": True, "cv": 3}
    result = explained(**settings, exclude=["copy"], accelerate=accelerate)
    for name, table in {"selected": X[CHOSEN], "all_features": X.drop(columns="copy")}.items():
        scores = pd.DataFrame(cross_validate(Ridge(), table, y, **settings))
        assert result.fold_scores[name].tolist() == pytest.approx(scores["test_fit"].tolist())
        means = scores[["test_fit", "test_neg_mean_absolute_error", "train_fit"]].mean()
        assert result.metrics[name].tolist() == pytest.approx(means.tolist())
    error = -result.metrics.loc["neg_mean_absolute_error", "selected"]
    row = f'Mean absolute error (lower is better)</th>\n<td class="number">{error:.3f}<'
    assert row in result.to_html()


def test_the_search_lends_its_scores_of_all_columns_only_to_its_own_problem(monkeypatch):
    settings = {"scoring": ["r2", "neg_max_error"], "cv": 3}
    selector = SLS4CFFSelector(Ridge(), max_features=2, random_state=0, **settings).fit(X, y)
    widths, fit = [], Ridge.fit
    for target in (y, y + X["d"]):
        result = explain(selector, X, target, max_evals=0)
        scores = cross_validate(Ridge(), X, target, **settings)
        assert result.fold_scores["all_features"].tolist() == pytest.approx(scores["test_r2"])
        error = result.metrics.loc["neg_max_error", "all_features"]
        assert error == pytest.approx(scores["test_neg_max_error"].mean())
    monkeypatch.setattr(Ridge, "fit", lambda m, X, y: widths.append(X.shape[1]) or fit(m, X, y))
    explain(selector, X, y, max_evals=0)
    assert max(widths) == 2


def test_only_what_applies_is_shown():
    tree = explained(DecisionTreeRegressor(max_depth=2))
    assert (tree.rules, tree.coefficients) == (None, None)
    assert ("breaks" in tree.table, "vif" in tree.correlations) == (False, False)
    page = tree.to_html()
    assert [word for word in ("rule", "VIF", "oefficient") if word in page.split("<main>")[1]] == []
    few = X[:12], y[:12]
    alone = explained(columns=["a"], data=few, cv=LeaveOneOut(), scoring="neg_mean_squared_error")
    assert alone.correlations is None
    assert ("Worst part" in alone.to_html(), len(alone.fold_scores)) == (True, 12)


def no_d(names):
    """Never use <d>.

    This paragraph is for programmers.
    """
    return "d" not in names


RULES = [
    MaxCorrelation(0.7),
    MaxVIF(2),
    CoefficientSigns({"a": 1, "c": -1}),
    Requires({"b": "a"}),
    AtMost(1, ["c", "d"]),
    no_d,
]


def test_rules_are_tested_on_the_given_rows():
    selector = fixed(constraints=RULES)
    own = explain(selector, X, y, max_evals=0)
    assert own.rules["holds"].tolist() == [True] * 6
    assert f"{-X['a'].corr(X['b']):.2f}, for a and b" in own.rules.loc[1, "finding"]
    assert own.rules.loc[6, "description"] == "Never use <d>."
    assert str(own).endswith("Every rule holds on these rows.")
    drifted = X.assign(b=X["b"] - 2 * X["a"], c=-X["c"])
    other = explain(selector, drifted, y, max_evals=0)
    assert other.rules["holds"].tolist() == [False] * 3 + [True] * 3
    assert other.rules.loc[3, "finding"] == "The sign is wrong for c."
    page = other.to_html()
    assert "rules 1, 2 and 3 do not hold" in page
    assert (page.count(">Broken<"), page.count(">Holds<"), "<d>" in page) == (3, 3, False)


def test_each_change_lists_the_rules_that_it_would_break():
    result = explain(fixed(constraints=RULES), X, y, max_evals=None)
    expected = {"a": (4,), "b": (), "c": (), "d": (5, 6), "copy": (1, 2), "near": (1, 2)}
    assert result.table["breaks"].to_dict() == expected
    assert "against rule 4" in str(result)
    assert "(against rules 5 and 6)" in result.to_html()
    (right,) = EvidenceDisplay.from_explanation(result).ax_.child_axes
    assert "copy\n(against rule 4)" in [label.get_text() for label in right.get_yticklabels()]


def test_a_substitute_that_obeys_the_rules_is_preferred():
    free = fixed()
    ruled = clone(free).set_params(constraints=AtMost(1, ["copy", "c"])).fit(X, y)
    assert explain(free, X, y).table.loc["a", "substitute"] == "copy"
    row = explain(ruled, X, y).table.loc["a"]
    assert (row["substitute"], row["breaks"]) == ("near", ())


def test_signs_of_changes_are_fitted_or_said_to_be_untested():
    noise = pd.DataFrame(np.random.default_rng(1).normal(size=(200, 8))).add_prefix("n")
    table = X[["a", "b"]].join(noise).assign(c=X["c"])
    selector = fixed(columns=["a", "b"], data=(table, y), constraints=CoefficientSigns(1))
    every = explain(selector, table, y, max_evals=None).table["breaks"]
    for name in table.columns[2:]:
        is_wrong = Ridge().fit(table[["a", "b", name]], y).coef_.min() < 0
        assert every[name] == ((1,) if is_wrong else ())
    some = explain(selector, table, y).table["breaks"].dropna()
    assert (len(some), some["c"]) == (5, (1,))


def test_a_rule_that_raises_is_not_said_to_hold():
    selector = fixed(constraints=no_d).set_params(constraints=lambda names: names[9] == "a")
    with pytest.warns(UserWarning, match="IndexError"):
        result = explain(selector, X, y, max_evals=0)
    assert result.rules["holds"].isna().all()
    assert result.table["breaks"].isna().all()
    assert "Rule 1 could not be tested." in pickle.loads(pickle.dumps(result)).to_html()


def test_stored_explanations_open_and_render():
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        old = pickle.loads((DATA / "evidence-v2.pickle").read_bytes())["explanation"]
        new = pickle.loads((DATA / "explanation-v3.pickle").read_bytes())
    tables = ["rules", "correlations", "coefficients", "fold_scores", "metrics"]
    assert [getattr(old, name) for name in tables] == [None] * 5
    assert str(old).startswith("2 of 13 features")
    fresh = explain(fixed(constraints=RULES, scoring=["r2", "neg_max_error"]), X, y)
    for name in tables:
        np.testing.assert_array_equal(getattr(new, name).index, getattr(fresh, name).index)
    np.testing.assert_allclose(new.metrics, fresh.metrics)
    assert (new.table.loc["a", "breaks"], new.to_html().count(">Holds<")) == ((4,), 6)
