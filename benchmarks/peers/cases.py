"""The benchmark's cases: a data set, a model and a seeded split into training and held-out rows."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Ridge
from sklearn.model_selection import GroupShuffleSplit, train_test_split
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from benchmarks.data import load

TUNING = (
    "sonar",
    "breast_cancer",
    "credit_g",
    "diabetes",
    "madelon",
    "gas_drift",
    "arrhythmia",
    "colon",
    "leukemia_allaml",
    "musk1",
)
ASIDE = ("digits", "telco_churn", "semeion", "bioresponse", "residential_building")
DATASETS = TUNING + ASIDE
REGRESSION = ("diabetes", "residential_building")
MODELS = ("nb", "knn", "tree")
MAX_TRAIN, MAX_TEST = 400, 3000


@dataclass(frozen=True)
class Case:
    """An unfitted estimator, with shuffled training rows and held-out rows as float arrays."""

    estimator: BaseEstimator
    X: np.ndarray
    y: np.ndarray
    X_test: np.ndarray
    y_test: np.ndarray
    split: int

    def held_out(self, columns):
        """Return the held-out accuracy or R^2 after a refit on ``columns`` (mask or indices)."""
        fitted = clone(self.estimator).fit(self.X[:, columns], self.y)
        return float(fitted.score(self.X_test[:, columns], self.y_test))


def make(dataset, model, split, folder):
    """Return the :class:`Case` for a name in ``DATASETS``, one in ``MODELS`` and a split's seed."""
    regression = dataset in REGRESSION
    X, y = _table(dataset, Path(folder))
    if not regression:
        y = np.unique(y, return_inverse=True)[1]
    if dataset == "musk1":
        # The rows of one molecule are near copies, so they stay on one side.
        with np.load(Path(folder) / "musk1.npz") as file:
            groups = file["groups"]
        splitter = GroupShuffleSplit(1, test_size=0.3, random_state=split)
        train, test = next(splitter.split(X, y, groups))
        train = np.random.default_rng(split).permutation(train)[:MAX_TRAIN]
    else:
        n_train = min(int(0.7 * len(y)), MAX_TRAIN)
        train, test = train_test_split(
            np.arange(len(y)),
            train_size=n_train,
            test_size=min(len(y) - n_train, MAX_TEST),
            stratify=None if regression else y,
            random_state=split,
        )
    encoder = _encoder()
    X_train = np.ascontiguousarray(encoder.fit_transform(X.iloc[train]), dtype=float)
    X_test = np.ascontiguousarray(encoder.transform(X.iloc[test]), dtype=float)
    return Case(_estimator(model, regression), X_train, y[train], X_test, y[test], split)


def _table(dataset, folder):
    if dataset == "credit_g":
        frame = pd.read_csv(folder / "csv" / "credit_g.csv")
        return frame.drop(columns="class"), frame["class"].to_numpy()
    if dataset == "telco_churn":
        frame = pd.read_csv(folder / "csv" / "telco_churn.csv", na_values=" ")
        return frame.drop(columns=["customerID", "Churn"]), frame["Churn"].to_numpy()
    X, y = load(dataset, folder)
    return pd.DataFrame(X), y


def _encoder():
    imputer = SimpleImputer(strategy="median", keep_empty_features=True)
    one_hot = OneHotEncoder(drop="if_binary", handle_unknown="ignore", sparse_output=False)
    return make_column_transformer(
        (imputer, make_column_selector(dtype_include="number")), remainder=one_hot
    )


def _estimator(model, regression):
    knn = KNeighborsRegressor() if regression else KNeighborsClassifier()
    tree = DecisionTreeRegressor if regression else DecisionTreeClassifier
    return {
        "nb": Ridge() if regression else GaussianNB(),
        "knn": make_pipeline(StandardScaler(), knn),
        "tree": tree(random_state=0),
    }[model]
