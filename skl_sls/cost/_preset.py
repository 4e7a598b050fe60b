"""How much the default search spends, by the kind of model."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from .._checks import is_word
from .._types import Mask

if TYPE_CHECKING:
    from ..evaluation import Problem

_ENSEMBLES = ("sklearn.ensemble", "lightgbm", "xgboost", "catboost")


@dataclass(frozen=True)
class SearchPreset:
    """What a kind of model can afford."""

    #: Saved cost profiles hold this name.
    kind: str
    #: How many evaluations take as long as one cross-validation of the real estimator.
    speed: float
    #: Flips for a Greedy step.
    neighbours: int
    #: The walk's default budget: this many evaluations, or fewer if they would cover more than
    #: this many cells of the table.
    evals: int
    cells: float
    #: Whether an evaluation is a closed form, so that there may be hundreds.
    cheap: bool = False
    #: Whether the work grows with the square of the rows.
    pairwise: bool = False
    #: Whether a ridge fit is its stand-in. Any other model's is a small booster.
    linear: bool = False

    @property
    def walks_itself(self) -> bool:
        """Whether a proposal's walk uses the accelerated evaluator, and not a stand-in.

        A linear model's stand-in is all but the model. A pairwise one's evaluator is too slow,
        since the ties among a few discrete columns have to be refitted.
        """
        return self.solved and not (self.linear or self.pairwise)

    @property
    def solved(self) -> bool:
        """Whether an accelerated evaluator stands in for the model."""
        return self.speed > 1


_CLOSED_FORM = SearchPreset(
    "closed form", speed=100, neighbours=16, evals=360, cells=2e8, cheap=True
)
_SOLVER = SearchPreset("solver", speed=10, neighbours=4, evals=100, cells=1e7)
_SINGLE = SearchPreset("single", speed=1, neighbours=4, evals=24, cells=1e6)
_ENSEMBLE = SearchPreset("ensemble", speed=1, neighbours=4, evals=40, cells=0)
KINDS = {preset.kind: preset for preset in (_CLOSED_FORM, _SOLVER, _SINGLE, _ENSEMBLE)}


def preset_of(kind: str, evidence: str, pairwise: bool) -> SearchPreset:
    """Return the preset for what a cost profile says of a model."""
    preset = KINDS[kind]
    # On many rows the distances are most of the work, with or without a refit.
    speed = min(preset.speed, _SOLVER.speed / 2) if pairwise else preset.speed
    return replace(preset, linear=evidence == "linear", pairwise=pairwise, speed=speed)


def preset_for(problem: Problem, columns: Mask | None = None) -> SearchPreset:
    """Judge by the problem alone, so that ``accelerate`` does not change the steps."""
    # Cost models must import without scikit-learn.
    from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
    from sklearn.svm import LinearSVC, LinearSVR

    from ..evaluation import Unsupported, find_family, supported_family, unwrapped

    model, family = unwrapped(problem.estimator), find_family(problem.estimator)
    try:
        preset = _SOLVER if supported_family(problem, columns).costly else _CLOSED_FORM
    except Unsupported:
        many = _comes_from(model, *_ENSEMBLES) or hasattr(model, "n_estimators")
        preset = _ENSEMBLE if many else _SINGLE
    settings = model.get_params(deep=False)
    linear = (
        _comes_from(model, "sklearn.linear_model")
        or isinstance(model, LinearDiscriminantAnalysis | LinearSVC | LinearSVR)
        or is_word(settings.get("booster"), "gblinear")
    )
    pairwise = bool(family) and _comes_from(model, "sklearn.neighbors", "sklearn.svm")
    return preset_of(preset.kind, "linear" if linear else "trees", pairwise)


def _comes_from(model: Any, *packages: str) -> bool:
    return any(kind.__module__.startswith(packages) for kind in type(model).__mro__)
