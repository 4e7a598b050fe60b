"""From a selector's parameters and the data to what a fit works on."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any

from .._checks import check_parameters
from .._clock import stopwatch, working_clock
from .._cost_models import prior_cost
from .._data import feature_map_for
from .._types import Params
from ..constraints import Rulebook
from ..evaluation import Problem, blank_the_rest, check_table, make_problem, read_columns
from ..search import Budget
from ..strategy import Job, Settings, preset_for
from ._prices import make_space

_LIMITS = ("max_time", "patience", "target_score", "callback")
_OTHERS = (
    *("tolerance", "max_price", "cost_model", "return_train_score"),
    *("accelerate", "n_jobs", "eval_timeout", "checkpoint", "verbose"),
)


def checked_settings(selector: Any) -> Settings:
    """Check all the parameters that need no data, and return those of the search."""
    settings = {field.name: getattr(selector, field.name) for field in fields(Settings)}
    may_be_auto = {k: v for k, v in settings.items() if k not in ("init", "tolerance")}
    check_parameters(allow_auto=True, **may_be_auto)
    check_parameters(**{name: getattr(selector, name) for name in (*_LIMITS, *_OTHERS)})
    return Settings(**settings)


def start_budget(selector: Any) -> Budget:
    """Return the limits of a fit whose clock starts now."""
    limits = {name: getattr(selector, name) for name in _LIMITS}
    return Budget(**limits, elapsed=stopwatch(working_clock))


def problem_for(
    selector: Any, X: Any, y: Any, groups: Any, params: Params | None, seed: int, cv: Any = None
) -> Problem:
    """Return the selector's estimator and metrics on some data, by default with its own ``cv``."""
    if not (params is None or isinstance(params, Mapping)):
        raise TypeError(f"params must be a dict or None, got {params!r:.80}.")
    return make_problem(
        selector.estimator,
        X,
        y,
        cv=selector.cv if cv is None else cv,
        scoring=selector.scoring,
        seed=seed,
        groups=groups,
        params=params,
        train_score=bool(selector.return_train_score),
    )


def job_for(selector: Any, settings: Settings, problem: Problem, seed: int) -> Job:
    """Return all that the steps of a fit read."""
    features = feature_map_for(selector, problem.X, read_columns(problem))
    space = make_space(problem.X, features, selector.feature_prices, selector.max_price)
    check_table(problem, features.allowed)
    problem = blank_the_rest(problem, features.allowed)
    cost = selector.cost_model if callable(selector.cost_model) else prior_cost(features.n_bits)
    preset = preset_for(problem, features.allowed)
    rulebook = Rulebook(selector.constraints, problem, features)
    return Job(problem, features, rulebook.narrow(space), settings, preset, cost, seed, rulebook)
