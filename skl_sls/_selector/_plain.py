"""Copy a fitted model, with parts of other libraries in place of ours."""

import pickle
from io import BytesIO
from types import FunctionType
from typing import Any

from sklearn.preprocessing import FunctionTransformer

from .._data import IfApplicable, Present


def plain_copy(model: Any) -> Any:
    """Return a deep copy that unpickles without skl_sls.

    Our parts may be anywhere in another library's wrapper, so they are found as a pickle would.
    """
    kept: dict[int, tuple[Any, Any]] = {}

    class Writer(pickle.Pickler):
        def persistent_id(self, part: Any) -> int | None:
            if id(part) not in kept:
                plain = _replacement(part)
                is_code = isinstance(part, type | FunctionType)
                if plain is part and not is_code:
                    return None
                # Code is shared, as by `copy.deepcopy`, so that a lambda is no obstacle.
                kept[id(part)] = part, part if is_code else plain_copy(plain)
            return id(part)

    class Reader(pickle.Unpickler):
        def persistent_load(self, key: int) -> Any:
            return kept[key][1]

    file = BytesIO()
    Writer(file, pickle.HIGHEST_PROTOCOL).dump(model)
    file.seek(0)
    return Reader(file).load()


def _replacement(part: Any) -> Any:
    """Return what does the work of one of our parts, and any other as it is."""
    if isinstance(part, Present):
        return part.columns
    if isinstance(part, IfApplicable):
        step = getattr(part, "step_", part.step)
        return FunctionTransformer() if step is None else step
    if getattr(type(part), "wraps_booster", False):  # EarlyStopping
        return getattr(part, "estimator_", part.estimator)
    code = part if isinstance(part, type | FunctionType) else type(part)
    if str(code.__module__).partition(".")[0] == "skl_sls":
        raise TypeError(
            f"The model holds skl_sls's {code.__name__}, for which scikit-learn has no "
            "counterpart. Leave it out of the estimator, or pickle the SelectedModel itself."
        )
    return part
