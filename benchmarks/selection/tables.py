"""The real tables, and their seeded splits into training rows and held-out rows."""

from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.model_selection import GroupShuffleSplit, train_test_split

from benchmarks.data import load

TABLES = (
    *("ada", "ailerons", "ames_housing", "bioresponse", "cells", "chicago_ridership", "connect4"),
    *("covertype", "credit_default", "credit_g", "gas_drift", "grants", "khan_srbct", "kr_vs_kp"),
    *("lending_club_rate", "leukemia_allaml", "madelon", "melting_point", "mfeat_factors"),
    *("nir_soil", "ozone_8hr", "prostate_ge", "residential_building", "sick", "solubility"),
    *("sonar", "support2", "sylva", "telco_churn", "texture"),
)
#: Every third table had no part in tuning.
ASIDE = TABLES[2::3]

#: For naive Bayes, nearest neighbours and a tree on 400 rows. The last five had no part in tuning.
SMALL = (
    *("sonar", "breast_cancer", "credit_g", "diabetes", "madelon", "gas_drift", "arrhythmia"),
    *("colon", "leukemia_allaml", "musk1"),
    *("digits", "telco_churn", "semeion", "bioresponse", "residential_building"),
)
SMALL_ASIDE = SMALL[-5:]

_REGRESSION = ("ames_housing", "diabetes", "residential_building")
#: The target of each CSV file, and then its identifiers.
_CSV = {
    "ames_housing": ["SalePrice", "Order", "PID"],
    "credit_g": ["class"],
    "telco_churn": ["Churn", "customerID"],
}


def read(name, folder):
    """Return a frame, its target as numbers or class codes, and whether it is a regression."""
    parquet = Path(folder, "tables", f"{name}.parquet")
    if parquet.exists():
        X = pd.read_parquet(parquet)
        y = X.pop("target")
        regression = not isinstance(y.dtype, pd.CategoricalDtype)
    elif name in _CSV:
        frame = pd.read_csv(Path(folder, "csv", f"{name}.csv"), na_values=" ")
        X, y, regression = frame.drop(columns=_CSV[name]), frame[_CSV[name][0]], name in _REGRESSION
    else:
        X, y = load(name, folder)
        X, regression = pd.DataFrame(X).add_prefix("x"), name in _REGRESSION
    y = np.asarray(y)
    return X, y.astype(float) if regression else np.unique(y, return_inverse=True)[1], regression


def split(name, folder, y, regression, seed, max_train, max_test):
    """Return shuffled training rows, 70% of all at most, and the held-out rows."""
    if name == "musk1":
        # The rows of one molecule are near copies, so they stay on one side.
        with np.load(Path(folder, "musk1.npz")) as file:
            splitter = GroupShuffleSplit(1, test_size=0.3, random_state=seed)
            train, test = next(splitter.split(y, y, file["groups"]))
        return np.random.default_rng(seed).permutation(train)[:max_train], test
    n_train = min(int(0.7 * len(y)), max_train)
    return train_test_split(
        np.arange(len(y)),
        train_size=n_train,
        test_size=min(len(y) - n_train, max_test),
        stratify=None if regression else y,
        random_state=seed,
    )
