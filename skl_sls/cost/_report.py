"""The cost-fit report on any number of profiles."""

from collections.abc import Iterable
from os import PathLike

from ._layout import render_page
from ._profile import CostProfile


def cost_report(
    profiles: CostProfile | Iterable[CostProfile], path: str | PathLike[str] | None = None
) -> str:
    """Make the cost-fit report. Needs the ``plot`` extra.

    Each profile gets a panel with its timings and fits, the residuals, the figures, the machine,
    how long a default fit and an `assess` would take, and the recommended search settings as a line
    of code. The page has no script and loads nothing.

    Parameters
    ----------
    profiles : CostProfile or iterable of CostProfile
        What `profile_cost` or `CostProfile.from_json` returned.
    path : str or path, optional
        Where to write the page.

    Returns
    -------
    str
        The page.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from sklearn.naive_bayes import GaussianNB
    >>> from skl_sls.cost import cost_report, profile_cost
    >>> X, y = load_wine(return_X_y=True)
    >>> profile = profile_cost(GaussianNB(), X, y, n_sizes=13, name="wine")
    >>> "noise_prob=" in cost_report([profile])
    True
    """
    if isinstance(profiles, str) or not isinstance(profiles, Iterable):
        profiles = [profiles]
    profiles = list(profiles)
    if not profiles or not all(isinstance(profile, CostProfile) for profile in profiles):
        raise ValueError(f"profiles must be one or more CostProfile objects, got {profiles!r:.80}.")
    return render_page(profiles, path)
