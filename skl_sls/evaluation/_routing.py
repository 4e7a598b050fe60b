"""Send what ``fit`` was given to the estimator, the scorers and the splitter."""

import warnings
from inspect import signature
from typing import Any

from sklearn import get_config
from sklearn.compose import TransformedTargetRegressor
from sklearn.feature_selection import RFECV
from sklearn.model_selection import (
    GroupKFold,
)
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import (
    MetadataRouter,
    MethodMapping,
    get_routing_for_object,
    process_routing,
)

from .._data import is_search
from .._types import Params
from ._folds import is_fold_count
from .metrics import checked_scorer, split_scoring


def make_router(owner: str, estimator: Any, cv: Any, scoring: Any) -> MetadataRouter:
    """Describe where the metadata given to ``fit`` goes when routing is enabled."""

    def to(callee: str) -> MethodMapping:
        return MethodMapping().add(caller="fit", callee=callee)

    first, further = split_scoring(scoring)
    router = MetadataRouter(owner=owner).add(estimator=estimator, method_mapping=to("fit"))
    for position, one in enumerate((first, *further.values())):
        scorer = {_scorer_role(position): checked_scorer(estimator, one)}
        router.add(**scorer, method_mapping=to("score"))
    return router.add(
        splitter=GroupKFold() if is_fold_count(cv) else cv, method_mapping=to("split")
    )


def _scorer_role(position: int) -> str:
    return f"scorer_{position}" if position else "scorer"


def route(
    estimator: Any, cv: Any, scoring: Any, groups: Any, params: Params
) -> tuple[Params, list[Params], Params]:
    """Return the parameters for ``fit``, for each scorer and for ``split``."""
    grouping = {} if groups is None else {"groups": groups}
    first, further = split_scoring(scoring)
    scorings = first, *further.values()
    if get_config()["enable_metadata_routing"]:
        router = make_router("SLS4CFFSelector", estimator, cv, scoring)
        routed = process_routing(router, "fit", **params, **grouping)
        roles = map(_scorer_role, range(len(scorings)))
        for_scorers: list[Params] = [dict(routed[role].score) for role in roles]
        return dict(routed.estimator.fit), for_scorers, dict(routed.splitter.split)
    params = {**group_params(estimator, groups), **params}
    weights = params.get("sample_weight")
    return params, [_weights_for(estimator, one, weights) for one in scorings], grouping


def _weights_for(estimator: Any, scoring: Any, weights: Any) -> Params:
    if weights is None:
        return {}
    # A scorer object takes weights in any case, and fails if the metric behind it does not.
    scorer = estimator.score if scoring is None else checked_scorer(estimator, scoring)
    if "sample_weight" in signature(getattr(scorer, "_score_func", scorer)).parameters:
        return {"sample_weight": weights}
    warnings.warn(
        f"scoring={scoring!r} does not take sample_weight, so only the fits are weighted.",
        stacklevel=2,
    )
    return {}


def group_params(estimator: Any, groups: Any) -> Params:
    """Return the fit parameters that take ``groups`` to the steps that split rows of their own."""
    if groups is None:
        return {}
    if isinstance(estimator, TransformedTargetRegressor):
        return group_params(estimator.regressor, groups)
    if isinstance(estimator, Pipeline):
        steps = ((name, group_params(step, groups)) for name, step in estimator.steps)
        return {f"{name}__{key}": groups for name, own in steps for key in own}
    inner = group_params(estimator.estimator, groups) if is_search(estimator) else {}
    # A search keeps a plain ``groups`` for its splitter, and passes on what names a step.
    found = {key: groups for key in inner if key != "groups"}
    if getattr(estimator, "takes_groups", False) or _splits_by_groups(estimator):
        found["groups"] = groups
    return found


def _splits_by_groups(estimator: Any) -> bool:
    cv = getattr(estimator, "cv", None)
    if isinstance(cv, str) or not hasattr(cv, "split"):
        return False
    takes = is_search(estimator) or isinstance(estimator, RFECV)
    takes = takes or "groups" in signature(estimator.fit).parameters
    # scikit-learn's other splitters would warn that they ignore them.
    is_stock = type(cv).__module__.startswith("sklearn.")
    return takes and (
        not is_stock or bool(get_routing_for_object(cv).consumes("split", ["groups"]))
    )
