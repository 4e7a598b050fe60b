"""Copy a fitted model, with parts of other libraries in place of ours."""

import pickle
from io import BytesIO
from types import FunctionType
from typing import Any

import numpy as np
from sklearn.ensemble import VotingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer

from .._data import IfApplicable, Present


def plain_copy(model: Any) -> Any:
    """Return a deep copy that unpickles without skl_sls.

    Our parts may be anywhere in another library's wrapper, so they are found as a pickle would.
    """
    last = _last_step(model)
    kept: dict[int, tuple[Any, Any]] = {}

    class Writer(pickle.Pickler):
        def persistent_id(self, part: Any) -> int | None:
            if id(part) not in kept:
                plain = _replacement(part, is_last=part is last)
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


def _last_step(model: Any) -> Any:
    """Return the part to which Pipelines and searches hand on the user's own call."""
    if isinstance(model, Pipeline):
        return _last_step(model[-1])
    return _last_step(model.best_estimator_) if hasattr(model, "best_estimator_") else model


def _replacement(part: Any, *, is_last: bool) -> Any:
    """Return what does the work of one of our parts, and any other as it is."""
    if isinstance(part, Present):
        return part.columns
    if isinstance(part, IfApplicable):
        step = getattr(part, "step_", part.step)
        return FunctionTransformer() if step is None else step
    if "wraps_booster" in vars(type(part)):  # EarlyStopping; a subclass may predict otherwise.
        if not hasattr(part, "estimator_"):
            return part.estimator
        has_more = hasattr(part.estimator_, "decision_function")
        return _probabilities_only(part.estimator_) if has_more and not is_last else part.estimator_
    code = part if isinstance(part, type | FunctionType) else type(part)
    bases = code.__mro__ if isinstance(code, type) else (code,)
    if any(str(base.__module__).partition(".")[0] == "skl_sls" for base in bases):
        raise TypeError(
            f"The model holds {code.__name__}, which needs skl_sls and has no plain "
            "counterpart. Leave it out of the estimator, or pickle the SelectedModel itself."
        )
    return part


def _probabilities_only(booster: Any) -> VotingClassifier:
    """Hide a booster's ``decision_function``, as `EarlyStopping` does.

    A wrapper such as CalibratedClassifierCV would prefer it to what it was fitted on.
    """
    vote = VotingClassifier([("booster", FrozenEstimator(booster))], voting="soft")
    classes = np.repeat(booster.classes_, 2)
    return vote.fit(np.zeros((len(classes), 1)), classes)
