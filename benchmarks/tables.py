"""Select columns of real tables with text, gaps, groups and sparse counts.

Usage: python benchmarks/tables.py DATA_FOLDER [MAX_EVALS]
"""

import sys
from pathlib import Path
from time import process_time

import numpy as np
import pandas as pd
from data import load
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Ridge, RidgeClassifier
from sklearn.model_selection import GroupShuffleSplit, ShuffleSplit
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.utils import _safe_indexing

from skl_sls import SelectedModel, SLS4CFFSelector

TARGETS = {"credit_g": "class", "telco_churn": "Churn", "ames_housing": "SalePrice"}
#: HistGradientBoosting refuses a column with more categories.
MAX_CATEGORIES = 255


def csv_cases(path):
    X = pd.read_csv(path)
    y = X.pop(TARGETS[path.stem])
    regression = pd.api.types.is_numeric_dtype(y)
    numbers = list(X.select_dtypes("number"))
    text = [name for name in X if name not in numbers]
    prepare = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore", max_categories=20), text),
        (make_pipeline(SimpleImputer(), StandardScaler()), numbers),
        sparse_threshold=0,
    )
    yield (
        path.stem,
        make_pipeline(prepare, Ridge() if regression else RidgeClassifier()),
        X,
        y,
        None,
    )
    boosting = HistGradientBoostingRegressor if regression else HistGradientBoostingClassifier
    X = X.astype(dict.fromkeys(text, "category"))
    X = X.drop(columns=[name for name in text if X[name].nunique() > MAX_CATEGORIES])
    yield path.stem, boosting(max_iter=10, learning_rate=0.3, max_depth=3), X, y, None


def cases(folder):
    for name in TARGETS:
        yield from csv_cases(folder / "csv" / f"{name}.csv")
    imputing = make_pipeline(SimpleImputer(), StandardScaler(), RidgeClassifier())
    yield "arrhythmia", imputing, *load("arrhythmia", folder), None
    yield "musk1", GaussianNB(), *load("musk1", folder), np.load(folder / "musk1.npz")["groups"]
    yield "basehock", MultinomialNB(), *load("basehock", folder), None


def main(folder, max_evals=30):
    for name, estimator, X, y, groups in cases(Path(folder)):
        splitter = ShuffleSplit if groups is None else GroupShuffleSplit
        rows = next(splitter(1, test_size=0.25, random_state=0).split(X, y, groups))
        train, test = ([_safe_indexing(part, side) for part in (X, y)] for side in rows)
        start = process_time()
        selector = SLS4CFFSelector(estimator, cv=3, max_evals=int(max_evals), random_state=0)
        model = SelectedModel(selector)
        model.fit(*train, groups=None if groups is None else groups[rows[0]])
        seconds, selector = process_time() - start, model.selector_
        names = selector.get_feature_names_out()
        last = estimator[-1] if hasattr(estimator, "steps") else estimator
        print(
            f"{name}, {type(last).__name__} ({selector.evaluator_}): "
            f"{len(names)} of {X.shape[1]} columns in {seconds:.1f} s, "
            f"{selector.history_['status'].eq('failed').sum()} subsets failed; held out "
            f"{model.score(*test):.3f} against {clone(estimator).fit(*train).score(*test):.3f}; "
            f"{', '.join(names[:4])}, ...",
            flush=True,
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
