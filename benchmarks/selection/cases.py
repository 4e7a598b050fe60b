"""A case: one table, one model and one split. Every method gets the same array of numbers."""

from dataclasses import dataclass

import numpy as np
from sklearn import ensemble, linear_model, neighbors, tree
from sklearn.base import clone, is_classifier
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.metrics import get_scorer
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, StandardScaler

from benchmarks.selection import tables

TREES = ("lightgbm", "lightgbm-default", "xgboost", "xgboost-default", "catboost", "forest", "hist")
SIMPLE = ("nb", "knn", "tree")
MODELS = (*TREES, "linear", *SIMPLE)
N_TREES = 60
#: A table whose name has this ending gets so many useless columns appended.
WITH_PROBES, N_PROBES = "+probes", 60


@dataclass(frozen=True, eq=False)
class Case:
    """An unfitted estimator and its metric, with training rows and held-out rows."""

    estimator: object
    scoring: str
    X: np.ndarray
    y: np.ndarray
    X_test: np.ndarray
    y_test: np.ndarray
    split: int
    #: How many of the last columns are probes.
    n_probes: int = 0

    @property
    def classifies(self):
        return is_classifier(self.estimator)

    def held_out(self, columns):
        """Return the held-out score after a refit on ``columns``, a mask."""
        fitted = clone(self.estimator).fit(self.X[:, columns], self.y)
        return float(get_scorer(self.scoring)(fitted, self.X_test[:, columns], self.y_test))


def make(table, model, split, folder):
    """Return the case for a table's name, one of ``MODELS`` and the split's seed."""
    n_probes, table = N_PROBES * table.endswith(WITH_PROBES), table.removesuffix(WITH_PROBES)
    X, y, regression = tables.read(table, folder)
    sizes = (3000, 10_000) if model in TREES else (400, 3000) if model in SIMPLE else (1000, 10_000)
    train, test = tables.split(table, folder, y, regression, split, *sizes)
    encoder = _encoder(model)
    X_train = np.ascontiguousarray(encoder.fit_transform(X.iloc[train]), dtype=float)
    X_test = np.ascontiguousarray(encoder.transform(X.iloc[test]), dtype=float)
    X_train, X_test = _with_probes(X_train, X_test, n_probes, np.random.default_rng(split))
    ranked = y.max() == 1 and model not in SIMPLE
    scoring = "r2" if regression else "roc_auc" if ranked else "accuracy"
    data = X_train, y[train], X_test, y[test]
    return Case(estimator(model, regression), scoring, *data, split, n_probes)


def _with_probes(X_train, X_test, count, rng):
    """Append columns that say nothing: half are normal noise, and half shuffled real columns."""
    X = np.vstack([X_train, X_test])
    shuffled = rng.permuted(X[:, rng.integers(X.shape[1], size=count // 2)], axis=0)
    X = np.hstack([X, rng.normal(size=(len(X), count // 2)), shuffled])
    return np.split(np.ascontiguousarray(X), [len(X_train)])


def _encoder(model):
    if model in TREES:
        numbers = "passthrough"
        text = OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1)
    else:
        numbers = SimpleImputer(strategy="median", keep_empty_features=True)
        text = OneHotEncoder(drop="if_binary", handle_unknown="ignore", sparse_output=False)
    return make_column_transformer(
        (numbers, make_column_selector(dtype_include="number")), remainder=text
    )


def estimator(model, regression):
    """Return one of ``MODELS``, seeded and on one thread."""
    kind = "Regressor" if regression else "Classifier"
    common = {"n_estimators": N_TREES, "n_jobs": 1, "random_state": 0}
    if model.endswith("-default"):
        model = model.removesuffix("-default")
        del common["n_estimators"]
    if model == "lightgbm":
        import lightgbm

        return getattr(lightgbm, f"LGBM{kind}")(importance_type="gain", verbose=-1, **common)
    if model == "xgboost":
        import xgboost

        return getattr(xgboost, f"XGB{kind}")(importance_type="total_gain", **common)
    if model == "catboost":
        import catboost

        quiet = {"verbose": 0, "allow_writing_files": False, "thread_count": 1, "random_state": 0}
        return getattr(catboost, f"CatBoost{kind}")(iterations=N_TREES, learning_rate=0.15, **quiet)
    if model == "forest":
        return getattr(ensemble, f"RandomForest{kind}")(max_features="sqrt", **common)
    if model == "hist":
        return getattr(ensemble, f"HistGradientBoosting{kind}")(max_iter=N_TREES, random_state=0)
    if model == "linear":
        last = (
            linear_model.Ridge() if regression else linear_model.LogisticRegression(max_iter=1000)
        )
        return make_pipeline(StandardScaler(), last)
    if model == "knn":
        return make_pipeline(StandardScaler(), getattr(neighbors, f"KNeighbors{kind}")())
    if model == "tree":
        return getattr(tree, f"DecisionTree{kind}")(random_state=0)
    return linear_model.Ridge() if regression else GaussianNB()
