"""Tables of any kind, their columns, and the settings that refer to columns."""

from ._clone import clone
from ._feature_map import FeatureMap, make_feature_map
from ._flaws import DATES, GAPS, INFINITIES, NEGATIVES, TEXT, find_flaws, is_constant
from ._layout import Layout
from ._lookup import ColumnFinder
from ._restrict import Present, restrict, restrict_params, survey
from ._table import (
    as_numeric,
    as_table,
    column_names,
    is_frame,
    is_tame,
    plain_numbers,
    take_columns,
    take_rows,
    value_range,
)

__all__ = [
    "DATES",
    "GAPS",
    "INFINITIES",
    "NEGATIVES",
    "TEXT",
    "ColumnFinder",
    "FeatureMap",
    "Layout",
    "Present",
    "as_numeric",
    "as_table",
    "clone",
    "column_names",
    "find_flaws",
    "is_constant",
    "is_frame",
    "is_tame",
    "make_feature_map",
    "plain_numbers",
    "restrict",
    "restrict_params",
    "survey",
    "take_columns",
    "take_rows",
    "value_range",
]
