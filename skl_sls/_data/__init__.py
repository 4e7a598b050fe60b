"""Tables of any kind, their columns, and the settings that refer to columns."""

from ._clone import clone, clone_by_parts
from ._constants import Padding, zero_row
from ._cutter import Cut, Cutter
from ._digest import digest_rows, row_hashes, same_rows, share_seen
from ._feature_map import FeatureMap, feature_map_for, make_feature_map
from ._flaws import DATES, INFINITIES, MISSING, NEGATIVES, TEXT, find_flaws, is_constant
from ._layout import Layout, listed
from ._lookup import ColumnFinder, picked_columns
from ._origins import is_filled, origins
from ._restrict import Present
from ._settings import BOOSTERS, is_search, library, lightgbm_setting
from ._stand_ins import IfApplicable
from ._table import (
    as_floats,
    as_numeric,
    as_table,
    column_kind,
    column_names,
    each_column,
    is_frame,
    is_tame,
    label_numbers,
    labels_of,
    plain_numbers,
    relabelled,
    table_kind,
    take_columns,
    take_rows,
    value_range,
    with_nulls,
)
from ._trace import Branch, Routes, Tracer

__all__ = [
    "BOOSTERS",
    "DATES",
    "INFINITIES",
    "MISSING",
    "NEGATIVES",
    "TEXT",
    "Branch",
    "ColumnFinder",
    "Cut",
    "Cutter",
    "FeatureMap",
    "IfApplicable",
    "Layout",
    "Padding",
    "Present",
    "Routes",
    "Tracer",
    "as_floats",
    "as_numeric",
    "as_table",
    "clone",
    "clone_by_parts",
    "column_kind",
    "column_names",
    "digest_rows",
    "each_column",
    "feature_map_for",
    "find_flaws",
    "is_constant",
    "is_filled",
    "is_frame",
    "is_search",
    "is_tame",
    "label_numbers",
    "labels_of",
    "library",
    "lightgbm_setting",
    "listed",
    "make_feature_map",
    "origins",
    "picked_columns",
    "plain_numbers",
    "relabelled",
    "row_hashes",
    "same_rows",
    "share_seen",
    "table_kind",
    "take_columns",
    "take_rows",
    "value_range",
    "with_nulls",
    "zero_row",
]
