"""A fitted model behind a choice of columns, as a Pipeline that needs nothing of ours."""

from collections.abc import Callable
from functools import partial
from operator import itemgetter, methodcaller
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer

from .._data import Layout, Padding, labels_of, table_kind, take_columns
from .._types import Mask
from ._plain import plain_copy

#: The kind of table that a model was fitted on, if an earlier release has pickled it.
UNKNOWN = "unknown"


def plain_pipeline(model: Any, support: Mask, names: Any, given: str, taken: str) -> Pipeline:
    """Return the Pipeline for a model that takes the ``support`` among columns with these names.

    ``given`` is the `table_kind` of the whole table, and ``taken`` that of the model's input.
    """
    if type(model) is Pipeline and isinstance(padding := getattr(model[0], "func", None), Padding):
        if taken == UNKNOWN:
            taken = table_kind(padding.row)
        model = Pipeline([("constants", _padding_steps(padding, taken)), *model.steps[1:]])
    model = plain_copy(model)
    steps = model.steps if type(model) is Pipeline else [("model", model)]
    first = steps[0][1]
    if names is not None and given == taken and _picks_by_name(first):
        # No step may come before this one, since skl2onnx would lose the names and types.
        _spell_out_columns(first)
        return model
    name = "select"
    while name in dict(steps):
        name += "_columns"
    return Pipeline([(name, _picker(support, names, given, taken)), *steps])


def _picks_by_name(step: Any) -> bool:
    """Tell whether a step finds its own columns in any frame, however they were listed."""
    return type(step) is ColumnTransformer and hasattr(step, "feature_names_in_")


def _spell_out_columns(step: ColumnTransformer) -> None:
    """Put names for positions, which skl2onnx would count among whichever columns it is given."""
    names = step.feature_names_in_.tolist()
    layout = Layout(range(len(names)), names)
    for number, (name, inner, columns) in enumerate(step.transformers_):
        found = [names[position] for position in layout.find(name, columns) or ()]
        step.transformers_[number] = name, inner, found[0] if np.isscalar(columns) else found


def _picker(support: Mask, names: Any, given: str, taken: str) -> Any:
    """Return a fitted step that keeps the selected columns."""
    if names is None:
        columns, row = np.flatnonzero(support).tolist(), np.zeros((1, len(support)))
        example = sparse.csr_matrix(row) if given == "sparse" else row
    else:
        # Fitted on these alone, its ``feature_names_in_`` lists what must be collected.
        columns = names[support].tolist()
        example = pd.DataFrame(np.zeros((1, len(columns))), columns=columns)
    if taken == UNKNOWN:  # Plain indexing returns whatever kind of table it is given.
        return _call_step(itemgetter((slice(None), columns) if names is None else columns))
    if taken == "pyarrow":  # A ColumnTransformer cannot return such a table.
        return _call_step(methodcaller("select", columns))
    picker = ColumnTransformer(
        [("selected", "passthrough", columns)], sparse_threshold=1, verbose_feature_names_out=False
    )
    picker.set_output(transform="default" if taken in ("array", "sparse") else taken)
    return picker.fit(example)


def _padding_steps(padding: Padding, kind: str) -> Pipeline:
    """Return steps that add the constants with the methods of the table's own library."""
    row, selected = padding.row, padding.selected
    constants = take_columns(row, np.flatnonzero(~selected))
    calls: list[Callable[[Any], Any]]
    if kind == "sparse":
        spread = sparse.identity(len(selected), dtype=np.int8, format="csr")[selected]
        calls = [methodcaller("dot", spread), methodcaller("sorted_indices")]
    elif kind == "array":
        places = selected.cumsum()[~selected]
        calls = [partial(np.insert, obj=places, values=np.asarray(constants), axis=1)]
    elif kind == "pandas":
        calls = [methodcaller("set_axis", row.columns[selected], axis=1)]
        if not selected.all():
            calls += [methodcaller("merge", constants, how="cross"), itemgetter(labels_of(row))]
    elif kind == "polars":
        calls = [methodcaller("join", constants, how="cross"), itemgetter(labels_of(row))]
    else:
        raise TypeError(
            "The model needs constants in place of unselected columns, and a plain Pipeline "
            f"cannot add those to a {kind} table. Fit it on a pandas or polars frame."
        )
    return make_pipeline(*map(_call_step, calls))


def _call_step(function: Callable[[Any], Any]) -> FunctionTransformer:
    """Return a step whose output is a function's, whatever scikit-learn's configuration."""
    return FunctionTransformer(function).set_output(transform="default")
