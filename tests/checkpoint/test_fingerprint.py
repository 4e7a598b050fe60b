"""Descriptions must differ when data or parameters do, and not by chance."""

from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import f1_score, fbeta_score, make_scorer, recall_score
from sklearn.model_selection import KFold, PredefinedSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.svm import SVC

from skl_sls._checkpoint._fingerprint import describe, describe_data

ARRAY = np.arange(6000.0).reshape(-1, 3)
FRAME = pd.DataFrame({"size": [1.0, np.nan], "kind": ["a", None], "day": pd.to_datetime([0, 1])})


def changed(array):
    array = array.copy()
    array[len(array) // 2] += 1
    return array


def closure(costs):
    return lambda model, X, y: costs["miss"]


DIFFERENT = {
    "one cell": (ARRAY, changed(ARRAY)),
    "dtype": (ARRAY, ARRAY.astype("float32")),
    "shape": (ARRAY, ARRAY.reshape(3, -1)),
    "sparse cell": (sparse.csr_matrix(ARRAY), sparse.csr_matrix(changed(ARRAY))),
    "text cell": (FRAME, FRAME.assign(kind=["b", None])),
    "text against number": (np.array([1, "a"], object), np.array(["1", "a"], object)),
    "column name": (FRAME, FRAME.rename(columns={"size": "mass"})),
    "index": (FRAME, FRAME.set_axis([5, 6])),
    "category order": tuple(pd.Series(pd.Categorical(["a"], list(o))) for o in ("ab", "ba")),
    "large nullable integer": tuple(pd.Series([2**60 + i, None], dtype="Int64") for i in (0, 1)),
    "polars cell": (pl.DataFrame({"a": ["x", None]}), pl.DataFrame({"a": ["y", None]})),
    "nested parameter": (make_pipeline(SVC(C=1)), make_pipeline(SVC(C=2))),
    "count against share": tuple(RandomForestClassifier(max_features=n) for n in (1, 1.0)),
    "generator": tuple(SVC(random_state=np.random.RandomState(seed)) for seed in (0, 1)),
    "splitter": (KFold(3), KFold(3, shuffle=True)),
    "long split": (PredefinedSplit(ARRAY[:, 0]), PredefinedSplit(changed(ARRAY[:, 0]))),
    "metric": (make_scorer(f1_score), make_scorer(recall_score)),
    "metric's argument": (make_scorer(fbeta_score, beta=1), make_scorer(fbeta_score, beta=2)),
    "partial": (partial(fbeta_score, beta=1), partial(fbeta_score, beta=2)),
    "function": (FunctionTransformer(np.log), FunctionTransformer(np.exp)),
    "own function": (closure, changed),
}
SAME = {
    "memory order": (ARRAY, np.asfortranarray(ARRAY)),
    "sparse format": (sparse.csr_matrix(ARRAY), sparse.csc_array(ARRAY)),
    "frame layout": (pd.DataFrame(ARRAY), pd.DataFrame(dict(enumerate(ARRAY.T)))),
    "how to run": (RandomForestClassifier(), RandomForestClassifier(n_jobs=2, verbose=1)),
    "dict order": (SVC(class_weight={0: 1, 1: 2}), SVC(class_weight={1: 2, 0: 1})),
    "closure": (closure({"miss": 1}), closure({"miss": 1})),
    "scorer": (make_scorer(f1_score), make_scorer(f1_score)),
}


@pytest.mark.parametrize("case", DIFFERENT)
def test_differences_show(case):
    first, second = map(describe, DIFFERENT[case])
    assert first != second


@pytest.mark.parametrize("case", SAME)
def test_what_cannot_change_a_score_does_not_show(case):
    first, second = map(describe, SAME[case])
    assert first == second


def test_a_scorers_state_does_not_show():
    class Counting:
        calls = 0

        def __call__(self):
            self.calls += 1

    scorer = Counting()
    before = describe(scorer), describe_data([scorer])
    scorer()
    assert (describe(scorer), describe_data([scorer])) == before


def test_data_in_a_list_is_not_given_away():
    assert "secret" not in describe_data(["secret", "other"])
