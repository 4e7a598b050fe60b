"""The state of a pickled selector: a format number, and data that needs none of our classes.

The state is a dict. ``attributes`` holds the parameters and whatever else is plain already, under
names that are part of the format even where they are private, such as ``_fit_row``.
``cost_models`` holds built-in cost models by attribute, as a name and arguments. ``arrays``
holds attributes as ``.npy`` bytes, which unlike a pickled array every NumPy reads. A fitted
selector also has ``units`` and ``history``, and ``names`` if its columns had any. Format 2 adds
``findings``, and ``prices`` and ``max_price`` if there are prices; their fields are ``.npy`` bytes.
Format 3 has other fields in ``findings``.
``_metadata_names`` lists what ``fit`` was given beside X and y.
The array ``_row_digest`` of format 2 is described in ``_data/_digest.py``.

To change any of this, raise `FORMAT`, convert older states in `from_state`, and add a sample to
``tests/data``.
"""

from annotationlib import Format
from dataclasses import asdict
from inspect import signature
from io import BytesIO
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator

from .._cost_models import (
    ColumnCost,
    ConstantCost,
    CurvedCost,
    ExponentialCost,
    LinearCost,
    QuadraticCost,
)
from .._data import FeatureMap
from ..search import History, Prices, Space, mask_of
from ._findings import Findings

FORMAT = 3

# The keys are part of the format, whatever the classes come to be called.
_COST_MODELS: dict[str, type] = {
    "constant": ConstantCost,
    "linear": LinearCost,
    "quadratic": QuadraticCost,
    "exponential": ExponentialCost,
    "curved": CurvedCost,
    "columns": ColumnCost,
}
_COST_NAMES = {kind: name for name, kind in _COST_MODELS.items()}
_UNIT_COUNTS = ("n_bits", "n_fixed", "min_weight", "max_weight")


def to_state(attributes: dict[str, Any]) -> dict[str, Any]:
    """Return the state for a selector's ``__dict__``."""
    rest = dict(attributes)
    state: dict[str, Any] = {"format": FORMAT, "attributes": rest, "cost_models": {}, "arrays": {}}
    for name, value in attributes.items():
        if type(value) in _COST_NAMES:
            arguments = {key: _plain(field) for key, field in asdict(rest.pop(name)).items()}
            state["cost_models"][name] = _COST_NAMES[type(value)], arguments
        elif name == "feature_names_in_":
            state["names"] = [str(label) for label in rest.pop(name)]
        elif type(value) is np.ndarray and not value.dtype.hasobject:
            state["arrays"][name] = _to_bytes(rest.pop(name))
        elif isinstance(value, np.generic):
            rest[name] = _plain(value)
    if "_history" in rest:
        units, history = rest.pop("_features"), rest.pop("_history").to_plain()
        state["units"] = {name: int(getattr(units, name)) for name in _UNIT_COUNTS}
        state["units"]["bit_of"] = _to_bytes(units.bit_of)
        state["history"] = {**history, "rows": _to_bytes(history["rows"])}
        space = rest.pop("_space")
        state["max_price"] = float(space.max_price)
        for name, record in (("findings", rest.pop("_findings")), ("prices", space.prices)):
            if record is not None:
                state[name] = {key: _to_bytes(np.asarray(v)) for key, v in asdict(record).items()}
    return state


def from_state(state: dict[str, Any]) -> dict[str, Any]:
    """Return the ``__dict__`` that a state stands for."""
    if state.get("format") not in range(1, FORMAT + 1):
        raise ValueError(
            f"This selector was stored in format {state.get('format')!r}, and this release of "
            f"skl_sls reads formats up to {FORMAT}. Upgrade skl_sls to open it."
        )
    attributes = dict(state["attributes"])
    _add_new_parameters(attributes["estimator"], set())
    for name, (kind, arguments) in state["cost_models"].items():
        attributes[name] = _COST_MODELS[kind](**arguments)
    attributes |= {name: _to_array(data) for name, data in state["arrays"].items()}
    if "names" in state:
        attributes["feature_names_in_"] = np.array(state["names"], dtype=object)
    if "history" in state:
        units, history = state["units"], state["history"]
        bit_of = _to_array(units["bit_of"]).astype(np.intp)
        attributes["_features"] = features = FeatureMap(
            bit_of, **{name: units[name] for name in _UNIT_COUNTS}
        )
        attributes["_history"] = History.from_plain({**history, "rows": _to_array(history["rows"])})
        attributes["_findings"] = _findings(state, attributes)
        bounds = features.n_bits, features.min_weight, features.max_weight
        prices = Prices(**_fields(state["prices"])) if "prices" in state else None
        attributes["_space"] = Space(*bounds, prices, state.get("max_price", np.inf))
    return attributes


def _add_new_parameters(value: Any, seen: set[int]) -> None:
    """Give estimators the defaults of parameters that their library has gained since the pickle.

    scikit-learn does not, and then ``get_params`` fails, and with it all that reads the tags.
    """
    if id(value) in seen:
        return
    seen.add(id(value))
    if isinstance(value, BaseEstimator):
        parameters = signature(type(value), annotation_format=Format.FORWARDREF).parameters
        for name, parameter in parameters.items():
            if parameter.default is not parameter.empty and not hasattr(value, name):
                setattr(value, name, parameter.default)
        value = vars(value)
    if isinstance(value, dict | list | tuple):
        for part in value.values() if isinstance(value, dict) else value:
            _add_new_parameters(part, seen)


def _findings(state: dict[str, Any], attributes: dict[str, Any]) -> Findings | None:
    if "findings" not in state:
        return None
    fields = _fields(state["findings"])
    if state["format"] > 2:
        return Findings(**fields)
    # Format 2 has options in place of subsets: rows of a ranking's number, a size and a score. It
    # has the score of the subset that is selected now as an attribute, and no paired errors or
    # scores by fold.
    options, orders, curve = fields.pop("options"), fields.pop("orders"), fields["curve"]
    n_bits, selected = len(fields["bits"]), attributes["_features"].bits(attributes["support_"])
    scored = [(selected, attributes.pop("_unseen")), (fields["bits"], fields.pop("unseen_score"))]
    for ranking, size, score in options[np.argsort(-options[:, 2], kind="stable")]:
        bits = orders[int(ranking), : int(size)]
        scored.append((mask_of(bits[bits >= 0], n_bits), score))
    scores = np.array([score for _, score in scored])
    whole = np.append(curve[curve[:, 0] == n_bits, 1], np.nan)[0]
    fields["curve"] = np.column_stack([curve, whole - curve[:, 1], np.full(len(curve), np.nan)])
    subsets = np.packbits([mask for mask, _ in scored], axis=1)
    figures = np.column_stack([scores, whole - scores])
    n_folds = attributes["_n_folds"]
    return Findings(
        **fields,
        subsets=subsets,
        figures=figures,
        by_front=True,
        further_names=np.zeros(0, dtype=str),
        all_features_further=np.zeros(0),
        all_features_folds=np.full(n_folds, np.nan),
        fold_rows=np.zeros(0, dtype=np.intp),
        fold_scores=np.zeros((0, n_folds)),
    )


def _fields(stored: dict[str, bytes]) -> dict[str, Any]:
    arrays = {name: _to_array(data) for name, data in stored.items()}
    return {name: array if array.ndim else array.item() for name, array in arrays.items()}


def _plain(value: Any) -> Any:
    return tuple(map(_plain, value)) if isinstance(value, tuple) else np.asarray(value).item()


def _to_bytes(array: NDArray[Any]) -> bytes:
    file = BytesIO()
    np.save(file, array, allow_pickle=False)
    return file.getvalue()


def _to_array(data: bytes) -> NDArray[Any]:
    return np.load(BytesIO(data), allow_pickle=False)
