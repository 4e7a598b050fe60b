"""The advice on Pn and Pr for a selector's own walk."""

from collections.abc import Mapping
from copy import deepcopy
from typing import Any

from .._checks import is_word, make_seed
from ..markov import Recommendation
from ..strategy import advice_for
from ._estimator import SLS4CFFSelector
from ._setup import checked_settings, job_for, problem_for


def recommend_for(
    selector: SLS4CFFSelector,
    X: Any,
    y: Any = None,
    groups: Any = None,
    params: Mapping[str, Any] | None = None,
) -> Recommendation:
    """Return `skl_sls.markov.recommend`'s advice for the walk that a selector would take.

    It is what the selector's ``"auto"`` settings come to, given its model, ``neighborhood``,
    ``init`` and ``cost_model``. No model is fitted.

    Parameters
    ----------
    selector : SLS4CFFSelector
        Fitted or not.
    X, y, groups
        As in `SLS4CFFSelector.fit`.
    params : dict, optional
        The ``**params`` of `SLS4CFFSelector.fit`.

    Returns
    -------
    Recommendation

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from sklearn.naive_bayes import GaussianNB
    >>> from skl_sls import SLS4CFFSelector, recommend_for
    >>> X, y = load_wine(return_X_y=True)
    >>> selector = SLS4CFFSelector(GaussianNB(), neighborhood="full", init="uniform")
    >>> recommend_for(selector, X, y).walk
    'a walk that scores every neighbour a step and restarts at random'
    """
    if not isinstance(selector, SLS4CFFSelector):
        raise TypeError(f"selector must be an SLS4CFFSelector, got {selector!r:.80}.")
    settings = checked_settings(selector)
    if is_word(selector.cost_model, "measure"):
        raise ValueError(
            "cost_model='measure' is only known during a fit. Set a profile's model as "
            "cost_model, or read noise_prob_ and restart_prob_ after the fit."
        )
    seed = make_seed(deepcopy(selector.random_state))
    job = job_for(selector, settings, problem_for(selector, X, y, groups, params, seed), seed)
    return advice_for(settings, job.preset, job.cost, job.space.n_bits)
