"""Puts together the evaluator that a problem needs."""

from .._data import FeatureMap, make_feature_map
from ._family import Unsupported
from ._generic import GenericEvaluator
from ._pooled import PooledEvaluator
from ._problem import Problem
from ._protocol import Evaluator
from .accelerated import accelerate


def open_evaluator(
    problem: Problem,
    features: FeatureMap | None = None,
    *,
    accelerated: bool = False,
    n_jobs: int | None = None,
    eval_timeout: float | None = None,
) -> Evaluator:
    """Return an evaluator to use in a ``with`` block. An accelerated one may be `Unsupported`.

    Its masks are by the bits of ``features``, or without those by column.
    """
    evaluator: Evaluator
    if not accelerated:
        evaluator = GenericEvaluator(problem, features, n_jobs=n_jobs, eval_timeout=eval_timeout)
    elif eval_timeout is None:
        evaluator = accelerate(problem, features, n_jobs=n_jobs).__enter__()
    else:
        raise Unsupported("eval_timeout needs the fits to run in other processes")
    if problem.pooled or problem.pooled_further:
        features = features or make_feature_map(problem.X.shape[1], None)
        return PooledEvaluator(evaluator, problem, features, eval_timeout)
    return evaluator
