import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

from skl_sls._data._feature_map import make_feature_map
from skl_sls.search._objective import flipped

NAMES = ["age", "city_a", "income", "city_b", "id", "height"]


def units(**constraints):
    return make_feature_map(len(NAMES), NAMES, **constraints)


def names_of(mask):
    return [name for name, chosen in zip(NAMES, mask, strict=True) if chosen]


@pytest.mark.parametrize(
    "include",
    ["income", 2, -4, ["income"], (np.int64(2),), np.arange(6) == 2, {"income"}, range(2, 3)],
)
def test_a_column_goes_by_name_position_or_mask(include):
    assert names_of(units(include=include).columns(np.zeros(5, dtype=bool))) == ["income"]


def test_a_group_is_one_bit_and_other_columns_stand_alone():
    made = units(feature_groups=[["city_a", 3]], exclude="id")
    each = [names_of(made.columns(bits)) for bits in np.eye(made.n_bits, dtype=bool)]
    assert each == [["age"], ["city_a", "city_b"], ["income"], ["height"]]


@pytest.mark.parametrize("name", ["city", "city_b"])
def test_a_group_is_included_or_excluded_whole(name):
    groups = {"city": ["city_a", "city_b"]}
    included = units(feature_groups=groups, include=name).columns(np.zeros(4, dtype=bool))
    assert names_of(included) == names_of(~units(feature_groups=groups, exclude=name).allowed)
    assert names_of(included) == groups["city"]


def test_sizes_count_a_group_as_one_and_count_what_is_included():
    made = units(feature_groups=[[1, 3]], include=[1, 0], min_features=3, max_features=4)
    assert (made.n_bits, made.n_fixed, made.min_weight, made.max_weight) == (3, 2, 1, 2)


def test_unread_columns_are_left_out_unless_included_or_grouped_with_a_read_one():
    made = units(readable=np.arange(6) < 2, include="id", feature_groups=[[1, 3]])
    assert names_of(made.allowed) == ["age", "city_a", "city_b", "id"]


def test_a_group_gets_its_best_score_and_is_set_by_any_column():
    made = units(feature_groups=[[1, 3]], exclude="id", include="height")
    np.testing.assert_equal(made.reduce(np.array([np.nan, np.nan, 3, 7, 9, 9])), [np.nan, 7, 3])
    assert made.bits(np.arange(6) >= 3).tolist() == [False, True, False]


@pytest.mark.parametrize(
    ("constraints", "message"),
    [
        ({"include": "incme"}, "include has 'incme'.*nearest match is 'income'"),
        ({"exclude": ["AGE"]}, "exclude has 'AGE'.*nearest match is 'age'"),
        ({"feature_groups": {"c": ["city_c "]}}, r"feature_groups\['c'\] has 'city_c '.*'city_"),
        ({"include": [6]}, "position 6, but X has 6 columns"),
        ({"include": [1.5]}, "names or positions, got 1.5"),
        ({"include": [True, False]}, "mask of length 2"),
        ({"include": "age", "exclude": 0}, "'age' is in both include and exclude"),
        ({"include": 1, "exclude": 3, "feature_groups": [[1, 3]]}, "'city_a'.*'city_b'.*as one"),
        ({"feature_groups": [[0, 1], [1, 2]]}, "'city_a' is in both"),
        ({"feature_groups": ["age", "id"]}, "must be a list of columns, got 'age'"),
        ({"feature_groups": "age"}, "list or a dict"),
        ({"feature_groups": [[]]}, "is empty"),
        ({"exclude": NAMES}, "exclude leaves no column"),
        ({"include": [0, 1, 2], "max_features": 2}, "3 features, more than max_features=2"),
        ({"min_features": 3, "max_features": 2}, "min_features=3 is above max_features=2"),
        ({"min_features": 7}, "min_features=7 is above the 6 columns"),
        ({"min_features": 6, "exclude": 0}, "min_features=6 is above the 5 features"),
        ({"min_features": 0}, "min_features must be an integer of at least 1, or .* got 0"),
        ({"max_features": 1.5}, "max_features must be .* share above 0 and up to 1.0, got 1.5"),
    ],
)
def test_bad_constraints_are_named(constraints, message):
    with pytest.raises(ValueError, match=message):
        units(**constraints)


def test_a_name_needs_a_table_with_names():
    with pytest.raises(ValueError, match="'age', but X has no column names"):
        make_feature_map(3, None, include="age")


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.integers(-2, 4), min_size=1, max_size=9), st.integers(0, 99))
def test_a_flipped_bit_stands_for_its_columns(labels, seed):
    labels, rng = np.array([*labels, 0]), np.random.default_rng(seed)
    order = list(dict.fromkeys(labels[labels >= 0]))
    groups = [np.flatnonzero(labels == label) for label in order]
    made = make_feature_map(
        len(labels), None, include=labels == -1, exclude=labels == -2, feature_groups=groups
    )
    base, flips = rng.random(len(order)) < 0.5, rng.permutation(len(order) + 1) - 1
    for bits in (flipped(base, flip) for flip in flips):
        expected = np.isin(labels, [-1, *np.compress(bits, order)])
        np.testing.assert_array_equal(made.columns(bits), expected)
