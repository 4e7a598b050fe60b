"""Score the selected subset without each feature, with others, and with swaps."""

import warnings
from collections import Counter
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from copy import deepcopy
from typing import Any

import numpy as np
import pandas as pd
from sklearn.exceptions import FitFailedWarning

from .._checks import is_integer, is_word, make_seed
from .._data import (
    FeatureMap,
    as_table,
    make_feature_map,
    row_hashes,
    same_rows,
    share_seen,
    take_rows,
)
from .._process import fit_scope, warnings_once
from .._selector import SLS4CFFSelector, check_fitted_selector, problem_for
from .._types import Indices, Mask
from ..cost import SearchPreset, preset_for
from ..evaluation import (
    Evaluator,
    FoldResult,
    Problem,
    Unsupported,
    blank_the_rest,
    check_constants,
    explain_failure,
    given_folds,
    metric_name,
    open_evaluator,
    padded_columns,
)
from ..strategy import score_folds
from ._coefficients import coefficients, linear_model
from ._comparison import all_columns, by_fold, by_metric
from ._evidence import Figures, figures, gather, make_plan
from ._explanation import Explanation
from ._likeness import likeness
from ._overlap import Overlap
from ._overview import overview
from ._rules import RuleCheck
from ._scores import Scores, error_of

#: Swaps and additions get this share of the time of a drop-one loop.
_EXTRA = 0.8
#: A run that ends within so many seconds shows no progress bar unless asked.
_QUIET_SECONDS = 2.0


@fit_scope()
def explain(
    selector: SLS4CFFSelector,
    X: Any,
    y: Any = None,
    groups: Any = None,
    params: Mapping[str, Any] | None = None,
    *,
    cv: Any = None,
    max_evals: int | str | None = "auto",
    verbose: int | None = None,
) -> Explanation:
    """Measure what each feature does for a fitted selector's subset, and what could replace it.

    The selector's estimator is cross-validated on the given rows with the subset, without each of
    its features, with each other feature added, and with related features swapped. The selector's
    first metric, ``accelerate``, ``n_jobs`` and ``eval_timeout`` hold. Ctrl-C returns the figures
    so far.

    For a validator, it also tests the selector's ``constraints`` on these rows, cross-validates all
    columns, and fits the model once to all the rows for its coefficients.

    Parameters
    ----------
    selector : SLS4CFFSelector
        Fitted. It is left as it is.
    X, y, groups
        As in `SLS4CFFSelector.fit`. On the search's own rows the losses are optimistic, since
        the features were chosen there. Rows that it never saw give fair ones. The result's
        ``rows`` says which they were.
    params : dict, optional
        The ``**params`` of `SLS4CFFSelector.fit`.
    cv : int, splitter or iterable, optional
        By default the selector's. To train on the search's rows and test on new ones, pass both
        in ``X``, and ``cv=[(old_positions, new_positions)]``.
    max_evals : int, "auto" or None, default="auto"
        How many swaps and additions are scored, the likeliest first. ``"auto"`` keeps the
        scoring within twice the time of a plain drop-one loop; the fastest accelerated models get
        every addition. None sets no limit, nor any on the changes that are tested against
        ``constraints``.
    verbose : int, optional
        1 shows a progress bar and 0 none. By default one appears after two seconds.

    Returns
    -------
    Explanation

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import LinearRegression
    >>> from skl_sls import SLS4CFFSelector, explain
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> selector = SLS4CFFSelector(LinearRegression(), max_features=2, random_state=0).fit(X, y)
    >>> explanation = explain(selector, X, y)
    >>> explanation.table.query("selected")["loss"].round(2).to_dict()
    {'bmi': 0.14, 's5': 0.12}
    >>> explanation.rows
    'seen'
    """
    from tqdm.auto import tqdm  # Slow to import in a notebook.

    _check_arguments(selector, max_evals)
    X = as_table(X)
    selector.transform(take_rows(X, np.arange(1)))  # It checks the columns.
    allowed = selector._features.allowed
    with_further, seen = _problem(selector, X, y, groups, params, cv)
    problem = with_further.first_only()
    units = _feature_map(selector, np.ones_like(allowed))
    # Here included features have bits too, so that they can be dropped.
    features = _feature_map(selector, allowed)
    bits = features.bits(selector.support_)
    barred = _barred(selector, problem, features)
    with ExitStack() as stack, warnings_once():
        delay = 0 if verbose else _QUIET_SECONDS
        bar = stack.enter_context(
            tqdm(desc="Explaining", unit="subset", disable=verbose == 0, delay=delay, leave=False)
        )
        real = stack.enter_context(_refitting(selector, with_further, features))
        selected = _score_selected(selector, problem, real, bits)
        # Only two subsets need the further metrics, which would slow down all the others.
        plain = real
        if with_further.further_names:
            plain = stack.enter_context(_refitting(selector, problem, features))
        evaluator, results = _fastest(selector, problem, features, bits, plain, selected, stack)
        scores = Scores(problem, features, bits, evaluator, bar.update, barred)
        scores.keep(frozenset(), [fold._replace(further=None) for fold in results])
        alike = likeness(problem.X, features, bits)
        preset = None if evaluator.refits else preset_for(problem, allowed)
        budget, add_all = _budget(preset, int(bits.sum()), max_evals)
        plan = make_plan(bits, _order(selector, features), alike, budget, add_all=add_all)
        bar.total = int(bits.sum()) + plan.size()
        whole, model = list[FoldResult](), None
        try:
            gather(scores, bits, plan, refits=evaluator.refits)
            model = linear_model(problem, selector.support_)
            whole = all_columns(selector, with_further, real, bits, selected, same_rows=seen == 1)
        except KeyboardInterrupt:
            warnings.warn("Interrupted; the figures that are missing are NaN.", stacklevel=3)
    if scores.reasons:
        message = f"Some subsets failed, so their figures are NaN: {next(iter(scores.reasons))}"
        warnings.warn(message, FitFailedWarning, stacklevel=3)
    base = scores.get()
    assert base
    names = selector._column_names()
    overlap = Overlap(problem.X, selector.support_, names)
    check = RuleCheck(selector.constraints, problem, features, bits, names, fits=model is not None)
    found = figures(scores, bits, alike, check.allows)
    breaks = check.breaks(found, limited=max_evals is not None)
    return Explanation(
        table=_table(selector, units, features, found, breaks),
        score=base.score,
        error=error_of(base),
        metric=metric_name(selector.estimator, selector.scoring),
        share_seen=seen,
        _overview=overview(selector, with_further, model),
        rules=check.table(overlap),
        correlations=overlap.table(selector.constraints, linear=model is not None),
        coefficients=coefficients(model, names, selector.support_),
        fold_scores=None if problem.pooled else by_fold(selected, whole),
        metrics=by_metric(with_further, selected, whole),
    )


def _check_arguments(selector: Any, max_evals: Any) -> None:
    check_fitted_selector(selector)
    is_number = is_integer(max_evals) and max_evals >= 0
    if not (max_evals is None or is_word(max_evals, "auto") or is_number):
        raise ValueError(f"max_evals must be 'auto', None or an integer from 0, got {max_evals!r}.")


def _problem(
    selector: SLS4CFFSelector, X: Any, y: Any, groups: Any, params: Any, cv: Any
) -> tuple[Problem, float]:
    """Return the problem, and the share of its test rows that the search saw."""
    known = getattr(selector, "_metadata_names", ())
    if "groups" in known and groups is None and cv is None:
        raise ValueError(
            "The selector was fitted with groups, and folds that split them would be optimistic. "
            "Give explain the groups too, or a cv of its own."
        )
    allowed, digest = selector._features.allowed, getattr(selector, "_row_digest", None)
    hashes = row_hashes(X, allowed)
    same = digest is not None and same_rows(digest, hashes)
    if cv is None:
        cv = selector.cv
        if digest is not None and not same and given_folds(cv) is not None:
            raise ValueError(
                "The selector's cv lists positions among the rows that it was fitted on, and X "
                "has other rows, or another order. Give explain a cv of its own."
            )
    seed = make_seed(deepcopy(selector.random_state))
    problem = problem_for(selector, X, y, groups, params, seed, cv)
    problem = blank_the_rest(problem, allowed)
    if left_out := [name for name in known if name != "groups" and name not in (params or {})]:
        text = f"The selector was fitted with {', '.join(left_out)}, but explain's params lack it."
        warnings.warn(text, stacklevel=3)
    if same or digest is None:
        return problem, 1.0 if same else np.nan
    tested = np.unique(np.concatenate([test for _, test in problem.folds]))
    return problem, share_seen(digest, hashes[tested])


def _feature_map(selector: SLS4CFFSelector, columns: Mask) -> FeatureMap:
    names, left_out = getattr(selector, "feature_names_in_", None), np.flatnonzero(~columns)
    return make_feature_map(
        len(columns), names, exclude=left_out.tolist(), feature_groups=selector.feature_groups
    )


def _barred(selector: SLS4CFFSelector, problem: Problem, features: FeatureMap) -> dict[int, str]:
    """Return the included features that the estimator cannot do without, each with the reason."""
    check_constants(problem, selector._features)
    needed = selector._features.included & padded_columns(problem)
    try:
        if needed.any():
            check_constants(problem, features)
    except ValueError as error:
        return dict.fromkeys(features.bit_of[needed].tolist(), str(error))
    return {}


def _refitting(selector: SLS4CFFSelector, problem: Problem, features: FeatureMap) -> Evaluator:
    n_jobs, timeout = selector.n_jobs, selector.eval_timeout
    return open_evaluator(problem, features, n_jobs=n_jobs, eval_timeout=timeout)


def _score_selected(
    selector: SLS4CFFSelector, problem: Problem, real: Evaluator, bits: Mask
) -> list[FoldResult]:
    """Return the subset's folds, or raise if one fails."""
    results = score_folds(real, [bits] * len(problem.folds))
    if failure := results[-1].failure:
        error = results[-1].error
        if explained := explain_failure(problem, error, selector.support_):
            raise explained
        raise ValueError(f"The selected features cannot be scored: {failure.reason}") from error
    return results


def _fastest(
    selector: SLS4CFFSelector,
    problem: Problem,
    features: FeatureMap,
    bits: Mask,
    real: Evaluator,
    results: list[FoldResult],
    stack: ExitStack,
) -> tuple[Evaluator, list[FoldResult]]:
    """Return the fastest evaluator that the real ``results`` bear out, and its own results."""
    if selector.accelerate and selector.eval_timeout is None:
        with suppress(Unsupported):
            fast = open_evaluator(problem, features, accelerated=True, n_jobs=selector.n_jobs)
            if stack.enter_context(fast).agrees(bits, np.array([one.score for one in results])):
                # Differences are taken within one evaluator, so that its rounding cancels.
                return fast, score_folds(fast, [bits] * len(results))
    return real, results


def _budget(preset: SearchPreset | None, size: int, max_evals: Any) -> tuple[float, bool]:
    """Return how many swaps and additions to score, and whether all additions come on top."""
    if not is_word(max_evals, "auto"):
        return np.inf if max_evals is None else max_evals, False
    extra = int(_EXTRA * (size + 1))
    if preset is None:  # The model is refitted.
        return extra, False
    return max(extra * preset.speed, preset.evals), preset.cheap


def _order(selector: SLS4CFFSelector, features: FeatureMap) -> Indices:
    """Return the bits, the likeliest additions first."""
    if selector._findings:
        merits = -selector.ranking_.astype(float)
    else:
        merits = np.sum([selector.get_subset(row) for row in selector.front_.index], axis=0)
    return np.argsort(-features.reduce(merits), kind="stable")


def _table(
    selector: SLS4CFFSelector, units: FeatureMap, features: FeatureMap, found: Figures, breaks: Any
) -> pd.DataFrame:
    """Return a row for each column or group; ``units`` has the excluded ones too."""
    firsts = np.unique(units.bit_of, return_index=True)[1]
    names, own, findings = _names(selector, units, firsts), selector._features, selector._findings
    shares = np.full(len(units.bit_of), np.nan)
    if findings:
        by_bit = findings.shares(int(own.bits(selector.support_).sum()))
        shares = own.spread(by_bit, included=1.0, excluded=np.nan)

    def by_row(by_bit: Any, missing: Any = np.nan) -> Any:
        return features.spread(by_bit, included=missing, excluded=missing)[firsts]

    substitutes = np.append(names[features.allowed[firsts]], np.array([None]))
    index = pd.Index(names, dtype=object, name="feature")
    columns = {
        "selected": selector.support_[firsts],
        "loss": by_row(found.loss),
        "gain": by_row(found.gain),
        "error": by_row(found.error),
        "share": shares[firsts],
        "substitute": pd.Series(substitutes[by_row(found.substitute, -1)], index, dtype=object),
        "swap_loss": by_row(found.swap_loss),
    }
    if breaks is not None:
        columns["breaks"] = by_row(breaks, None)
    return pd.DataFrame(columns, index)


def _names(selector: SLS4CFFSelector, units: FeatureMap, firsts: Indices) -> Any:
    """Name a group by its key; by its columns if it has none, or if that is another's name."""
    columns = selector._column_names()
    names = columns[firsts]
    members = {units.bit_of[group[0]]: group for group in units.groups.values()}
    if isinstance(selector.feature_groups, Mapping):
        names[list(members)] = [str(key) for key in units.groups]
    counts = Counter(names)
    for unit, group in members.items():
        if counts[names[unit]] > 1 or not isinstance(selector.feature_groups, Mapping):
            names[unit] = " + ".join(columns[np.sort(group)])
    return names
