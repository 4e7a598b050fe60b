import datetime as dt
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings, strategies as st
from scipy import sparse

from skl_sls._data import MISSING, find_flaws, row_hashes
from skl_sls._data._table import as_numeric, as_table

DAYS = [dt.date(2020, 3, 1), None, dt.date(2019, 1, 1), dt.date(2021, 1, 1)]


@pytest.mark.parametrize("X", [np.ones((3, 2)), np.ones((3, 2), "f"), sparse.csr_matrix(np.eye(2))])
def test_clean_floats_are_not_copied(X):
    assert as_numeric(X) is X


@pytest.mark.parametrize(
    ("column", "expected"),
    [
        ([1, np.nan, 2, 9], [1, 2, 2, 9]),
        ([np.inf, 3, -np.inf, 5], [5, 3, 3, 5]),
        ([1e300, -1e300, 0, 5e299], [1, -1, 0, 0.5]),
        ([np.nan] * 4, [0, 0, 0, 0]),
        (pd.array([1, None, 2, 9], dtype="Int64"), [1, 2, 2, 9]),
        (pd.array([True, None, True, False], dtype="boolean"), [1, 1, 1, 0]),
        (pd.Series([Decimal(1), None, Decimal(2), Decimal(9)]), [1, 2, 2, 9]),
        (pd.arrays.SparseArray([1, np.nan, 2, 9]), [1, 2, 2, 9]),
        (["b", None, "a", "b"], [0, 1, 2, 0]),
        (pd.Categorical(["b", None, "a", "b"]), [0, 1, 2, 0]),
        (pd.Categorical(["lo", "hi", None, "mid"], ["lo", "mid", "hi"], True), [0, 2, 1, 1]),
        ([[1], {}, [1], "x"], [0, 1, 0, 2]),
        (DAYS, [1, 1, 0, 2]),
        (pd.to_datetime(DAYS, utc=True), [1, 1, 0, 2]),
        (pd.to_timedelta([5, None, 1, 9], unit="D"), [1, 1, 0, 2]),
    ],
)
def test_a_pandas_column_becomes_finite_numbers(column, expected):
    X = pd.DataFrame({"x": column})
    assert as_numeric(X)[:, 0].tolist() == expected


def test_a_polars_frame_becomes_finite_numbers():
    text = ["b", None, "a", "b"]
    X = pl.DataFrame(
        {
            "number": [1, None, 2, 9],
            "flag": [True, None, True, False],
            "day": DAYS,
            "text": text,
            "category": pl.Series(text, dtype=pl.Categorical),
            "list": [[1], [2, 3], [], [1]],
            "struct": [{"a": 1}, {"a": 2}, {"a": 3}, {"a": 1}],
        }
    )
    assert (
        as_numeric(X).T.tolist() == [[1, 2, 2, 9], [1, 1, 1, 0], [1, 1, 0, 2]] + [[0, 1, 2, 0]] * 4
    )


def test_numbers_among_text_in_a_list_stay_numbers():
    X = as_table([[5, "a"], [3.5, "b"]])
    assert as_numeric(X).tolist() == [[5, 0], [3.5, 1]]


def test_a_sparse_matrix_with_missing_values_stays_sparse_and_is_not_changed():
    X = sparse.csr_matrix([[np.nan, 0], [0, 2]])
    assert as_numeric(X).toarray().tolist() == [[0, 0], [0, 2]]
    assert np.isnan(X[0, 0])


CELLS = st.none() | st.floats() | st.integers() | st.text(max_size=2) | st.booleans() | st.dates()


@settings(derandomize=True, max_examples=80, deadline=None)
@given(st.lists(CELLS | st.sampled_from([pd.NA, pd.NaT]), min_size=1, max_size=4))
def test_any_cells_give_numbers_that_a_tree_can_read(cells):
    values = as_numeric(pd.DataFrame({"x": pd.Series(cells, dtype=object)}))
    assert values.shape == (len(cells), 1)
    assert np.isfinite(values.astype(np.float32)).all()


@pytest.mark.parametrize("cells", [["a", None, "b", "b"], [3, None, 7, 7]])
def test_nulls_in_an_arrow_dictionary_column_stay_missing(cells):
    coded, plain = pa.table({"c": pa.array(cells).dictionary_encode()}), pa.table({"c": cells})
    assert find_flaws(coded)[MISSING] == [0]
    np.testing.assert_array_equal(as_numeric(coded), as_numeric(plain))
    np.testing.assert_array_equal(*(row_hashes(X, np.ones(1, dtype=bool)) for X in (coded, plain)))
