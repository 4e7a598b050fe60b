"""Every entry of the table of families, with every fast metric, against ``cross_val_score``."""

from importlib import import_module

import numpy as np
import pytest
from sklearn.base import is_classifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.utils import get_tags
from sklearn.utils.validation import has_fit_parameter

from skl_sls import SLS4CFFSelector
from skl_sls._data import make_feature_map
from skl_sls.evaluation import Request, make_problem, open_evaluator
from skl_sls.evaluation.accelerated._families import FAMILIES
from skl_sls.evaluation.metrics import METRICS

CLASSES = {
    name: getattr(import_module(module), name)
    for module, _, name in (path.rpartition(".") for path in FAMILIES)
}
ITERATIVE = ("LogisticRegression", "SVC", "SVR")


def scorers(model):
    return [
        name
        for name, metric in METRICS.items()
        if metric.by_subset
        and metric.of_classes == is_classifier(model)
        and any(hasattr(model, method) for method in metric.methods)
    ]


@pytest.mark.parametrize(
    ("name", "scoring"), [(name, s) for name, kind in CLASSES.items() for s in scorers(kind())]
)
def test_long_walks(check_walk, make_table, name, scoring):
    rng = np.random.default_rng(list(f"{name} {scoring}".encode()))
    model = CLASSES[name]()
    n_classes = 2 if scoring in ("f1", "roc_auc") else rng.integers(2, 5)
    X, y = make_table(
        rng,
        n_rows=rng.integers(60, 150),
        n_columns=rng.integers(6, 25),
        n_classes=n_classes if is_classifier(model) else None,
    )
    positive = get_tags(model).input_tags.positive_only
    X = np.abs(X) if positive else X
    weights = {"sample_weight": rng.uniform(0.2, 2, len(y))} if rng.random() < 0.4 else {}
    fit_params = weights if has_fit_parameter(model, "sample_weight") else {}
    if rng.random() < 0.3:
        model = make_pipeline(MinMaxScaler() if positive else StandardScaler(), model)
        fit_params = {f"{name.lower()}__{key}": value for key, value in fit_params.items()}
    check_walk(
        model,
        X,
        y,
        scoring=scoring,
        cv=2,
        fit_params=fit_params,
        score_params=weights,
        steps=40 if name in ITERATIVE else 200,
        checks=1,
        seed=rng,
        max_refits=0.2 if name == "LogisticRegression" else 0.02,
    )


@pytest.mark.parametrize("name", CLASSES)
def test_nested_subsets_get_the_part_scores_of_a_refit(make_table, name):
    model = CLASSES[name]()
    # Columns that Lasso keeps, and a support vector machine's optimum rather than a point near it.
    model.set_params(
        **{"Lasso": {"alpha": 0.05}, "SVC": {"tol": 1e-9}, "SVR": {"tol": 1e-9}}.get(name, {})
    )
    X, y = make_table(n_rows=400, n_classes=2 if is_classifier(model) else None)
    X = np.abs(X) if get_tags(model).input_tags.positive_only else X
    scorings = ["r2", "neg_mean_absolute_error"]
    if is_classifier(model):
        y, scorings = np.array(["no", "yes"])[y], ["accuracy", "roc_auc"]
    features = make_feature_map(8, None, feature_groups=[[0, 5]])
    requests = [Request(np.arange(7) < size, fold) for fold in (0, 1) for size in (1, 3, 7)]
    for scoring in scorings:
        problem = make_problem(model, X, y, cv=2, scoring=scoring, groups=np.arange(400) % 90)
        with (
            open_evaluator(problem, features, accelerated=True) as fast,
            open_evaluator(problem, features, accelerated=False) as plain,
        ):
            pairs = zip(fast.score_each(requests), plain.score_each(requests), strict=True)
            for ours, real in pairs:
                assert ours.part_scores.sum() == pytest.approx(ours.score)
                np.testing.assert_allclose(ours.part_scores, real.part_scores, atol=1e-9)
            assert fast.n_refits == 0


@pytest.mark.parametrize("name", [name for name in CLASSES if name not in ITERATIVE])
def test_the_selector_takes_the_same_walk_without_acceleration(make_table, name):
    model = CLASSES[name]()
    X, y = make_table(n_rows=120, n_classes=3 if is_classifier(model) else None)
    X = np.abs(X) if get_tags(model).input_tags.positive_only else X
    fast, plain = (
        SLS4CFFSelector(model, cv=2, max_evals=30, accelerate=accelerate, random_state=0).fit(X, y)
        for accelerate in (True, False)
    )
    assert fast.evaluator_ != plain.evaluator_
    np.testing.assert_array_equal(fast.support_, plain.support_)
    np.testing.assert_allclose(fast.history_["score"], plain.history_["score"], atol=1e-7)
