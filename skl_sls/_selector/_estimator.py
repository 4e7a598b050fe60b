"""The scikit-learn face of the search."""

import sys
from collections.abc import Callable
from dataclasses import replace
from os import PathLike
from typing import Any, Self

from sklearn.base import MetaEstimatorMixin
from sklearn.utils.validation import check_is_fitted

from .._checks import make_seed
from .._cost_models import fit_linear
from .._data import digest_rows, row_hashes
from .._process import fit_scope
from .._public import public
from ..evaluation import check_constants, make_router
from ..search import Progress
from ._findings import Findings
from ._results import FittedSelector
from ._setup import checked_settings, job_for, problem_for, start_budget
from ._stored import from_state, to_state
from .fit import State, run, summary, warn_of_flaws


@public("skl_sls")
class SLS4CFFSelector(MetaEstimatorMixin, FittedSelector):
    """Select the features on which an estimator does best, judged on rows it has not seen.

    In each training fold it ranks the features and, under a limit, walks on with SLS4CFF's Greedy,
    Noise and Restart steps. The folds' test rows judge those subsets, and so choose the size.

    Parameters
    ----------
    estimator : estimator
        The model that judges a subset. It may be a Pipeline. It is cloned, never fitted itself.
        A ColumnTransformer's lists of columns are cut to each subset; see `SelectedModel`.
    scoring : str, callable, list, tuple or dict, optional
        As in `~sklearn.model_selection.cross_validate`. By default the estimator's ``score``. Of
        several metrics the first decides, and each other one is a column of ``curve_``.
    return_train_score : bool, default=False
        Add ``train_score`` to ``curve_``: the first metric on each fold's training rows.
    cv : int, splitter or iterable, default=5
        Folds are drawn once, so all subsets are compared on the same ones. An integer
        keeps each of ``groups`` whole, and shuffles rows that are sorted by ``y``. Where folds are
        too small for the metric, it is taken on their pooled predictions.
    min_features, max_features : int or float, default=1 and None
        Bounds on the subset's size. A group counts as one, and included features count. A float
        is a share of the features that are not excluded, rounded towards the other bound.
    include, exclude : names, positions, mask or callable, optional
        Columns that are always, or never, selected. A callable, such as a
        `~sklearn.compose.make_column_selector`, gets ``X`` and returns them.
    feature_groups : list or dict of lists of names or positions, optional
        Columns that are selected together or not at all. Other columns stand alone.
    constraints : list, optional
        Rules from `skl_sls.constraints`, or functions that take the selected names and return True
        or False. They hold for the result and for every other subset that is offered.
    tolerance : float, optional
        Select the smallest subset, or with prices the cheapest, that is sure to lose at most this
        much of ``all_features_score_``. That holds on new rows in about nine fits of ten.
    feature_prices : array-like, dict or Series, optional
        A price for each column, or prices by name, position or group; columns left out are free.
        A tuple as key is a bundle, which is paid once if any of its columns is selected.
    max_price : float, optional
        The most that a subset may cost, included columns too.
    size_penalty : float or "auto", default="auto"
        The score given up for each feature; 0 maximises the cross-validated score alone.
        ``"auto"`` goes by the scores on unseen rows, so its result need not have the top score in
        ``history_``.
    noise_prob, restart_prob : float or "auto", default="auto"
        The paper's Pn and Pr. ``"auto"`` asks `skl_sls.markov.recommend`.
    greedy : {"auto", "soft", "strict", "restart"}, default="auto"
        What a Greedy step does when no neighbour is better: move to the best one anyway, stay, or
        restart. ``"auto"`` asks `skl_sls.markov.recommend`.
    init : "auto", "uniform", callable, or names, positions or mask, default="auto"
        Where the walk starts: at the top of a built-in ranking; at a
        uniformly random subset; at the top of a score function such as ``f_classif``; or at this
        subset. Only a ranking gives ``curve_`` and ``unseen_score_``. Restarts are uniform for
        ``"uniform"``, and otherwise near the best subset so far.
    neighborhood : "auto", "full", int or "first", default="auto"
        A Greedy step looks at a few promising neighbours; at all; at this many random ones; or at
        neighbours in random order until one is better.
    cost_model : cost model, callable, "measure" or None, default=None
        What an evaluation costs, given the subset's size. None is a built-in prior. ``"measure"``
        first times the evaluator on this data, which makes the result depend on the clock.
    max_evals : int, "auto" or None, default="auto"
        The exact limit on the rows of ``history_``; the curve comes before them. A number buys a
        fuller curve and longer walks too. ``"auto"`` sets no limit when ``max_time`` or
        ``patience`` is set.
    max_time : float, optional
        Seconds for the whole fit. A table that is too large for them is searched on a sample of
        its rows. Compiling kernels does not count.
    patience : int, optional
        Stop after this many evaluations in a row without a new best.
    target_score : float, optional
        Stop at, and select, the first subset with this score: the paper's threshold tau.
    accelerate : bool, default=True
        Score subsets without refitting where the model allows. The scores are the same.
    n_jobs : int, optional
        How many fits run at once, on joblib's active backend; -1 is all cores. The result is the
        same for any value.
    eval_timeout : float, optional
        Seconds that one subset's folds may take together. A subset that runs longer is stopped
        and cannot be selected. Fits then run in other processes, and are not accelerated.
    checkpoint : path, optional
        A journal of the scores so far. The same call resumes from it, and a larger budget
        continues. In a folder, each problem gets a journal of its own.
    callback : callable, optional
        Gets a `skl_sls.search.Progress` after each batch of the walk's evaluations, and stops the
        search by returning True.
    verbose : int, default=0
        1 shows a progress bar, names the evaluator, and ends by saying what was chosen and why.
    random_state : int, NumPy generator or None
        Seeds the walk, and an estimator or a shuffling splitter that has no seed of its own.

    Attributes
    ----------
    support_ : ndarray of bool
        The selected columns.
    unseen_score_ : float
        The score to expect on new rows, from rows that had no part in the choice. It is NaN
        unless the curve has scored the selected size or price on all folds.
    all_features_score_ : float
        The cross-validated score with every column that is not excluded.
    curve_ : DataFrame
        By rising ``n_features``, the ``score`` on unseen rows and its standard ``error``, and the
        ``loss`` against all features with its paired ``loss_error``. Then come the further metrics
        and ``train_score``, from the same fits.
    fold_scores_ : DataFrame
        By fold, the score of the ``selected`` columns and of ``all_features``. Like
        ``best_score_``, the first is optimistic, and NaN for a subset whose scores are not known.
    ranking_ : ndarray of int
        1 for the selected columns, and then the order in which the others would join.
    best_score_ : float
        The selected columns' mean cross-validated score from the real estimator. They were chosen
        on the same rows, so it is optimistic. It is NaN if they were never scored.
    best_index_ : int
        Their row in ``history_``, or -1.
    price_ : float
        Their price, if there are ``feature_prices``.
    price_front_ : DataFrame
        By rising ``price``, each scored subset that beats all cheaper ones: ``n_features``,
        ``score`` and ``features``. Its index is the row in ``history_``.
    front_ : DataFrame
        The best subset found of each size: ``n_features``, ``score``, ``spread`` (the standard
        deviation over the folds) and ``features``. Its index is the row in ``history_``.
    n_evals_ : int
        Distinct subsets scored.
    stop_reason_ : str
        The name of the limit that ended the search; ``"exhausted"`` if nothing was left to reach;
        ``"converged"`` if the default search ended by itself; ``"stalled"``
        if the walk had all but stopped reaching new subsets; or ``"interrupted"`` or ``"error"``
        after Ctrl-C or an exception, which leave the best subset so far.
    history_ : DataFrame
        One row for each subset that the estimator has scored, the proposal first: ``step``,
        ``move``, ``n_features``, ``score``,
        ``seconds``, ``status`` and, where there is no score, the ``reason``. The status is
        ``"ok"``, ``"failed"``, ``"timeout"``, or ``"raced"`` for a neighbour that was dropped for
        being far behind after its first folds.
    cost_model_ : LinearCost
        Seconds for an evaluation against its size, fitted to the fit's timings.
    noise_prob_, restart_prob_ : float
        The probabilities that were used.
    evaluator_ : str
        ``"generic"``, or the name of the accelerated evaluator.
    n_features_in_, feature_names_in_
        As in any scikit-learn estimator.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from sklearn.naive_bayes import GaussianNB
    >>> X, y = load_wine(return_X_y=True, as_frame=True)
    >>> selector = SLS4CFFSelector(GaussianNB(), max_features=4, random_state=0).fit(X, y)
    >>> selector.transform(X).shape[1] <= 4 and selector.unseen_score_ > 0.9
    True
    """

    def __init__(
        self,
        estimator: Any,
        *,
        scoring: Any = None,
        return_train_score: bool = False,
        cv: Any = 5,
        min_features: float = 1,
        max_features: float | None = None,
        include: Any = None,
        exclude: Any = None,
        feature_groups: Any = None,
        constraints: Any = None,
        tolerance: float | None = None,
        feature_prices: Any = None,
        max_price: float | None = None,
        size_penalty: float | str = "auto",
        noise_prob: float | str = "auto",
        restart_prob: float | str = "auto",
        greedy: str = "auto",
        init: Any = "auto",
        neighborhood: int | str = "auto",
        cost_model: Any = None,
        max_evals: int | str | None = "auto",
        max_time: float | None = None,
        patience: int | None = None,
        target_score: float | None = None,
        accelerate: bool = True,
        n_jobs: int | None = None,
        eval_timeout: float | None = None,
        checkpoint: str | PathLike[str] | None = None,
        callback: Callable[[Progress], Any] | None = None,
        verbose: int = 0,
        random_state: Any = None,
    ) -> None:
        self.estimator = estimator
        self.scoring = scoring
        self.return_train_score = return_train_score
        self.cv = cv
        self.min_features = min_features
        self.max_features = max_features
        self.include = include
        self.exclude = exclude
        self.feature_groups = feature_groups
        self.constraints = constraints
        self.tolerance = tolerance
        self.feature_prices = feature_prices
        self.max_price = max_price
        self.size_penalty = size_penalty
        self.noise_prob = noise_prob
        self.restart_prob = restart_prob
        self.greedy = greedy
        self.init = init
        self.neighborhood = neighborhood
        self.cost_model = cost_model
        self.max_evals = max_evals
        self.max_time = max_time
        self.patience = patience
        self.target_score = target_score
        self.accelerate = accelerate
        self.n_jobs = n_jobs
        self.eval_timeout = eval_timeout
        self.checkpoint = checkpoint
        self.callback = callback
        self.verbose = verbose
        self.random_state = random_state

    @fit_scope()
    def fit(self, X: Any, y: Any = None, groups: Any = None, **params: Any) -> Self:
        """Search for the best subset of the columns of ``X``.

        Parameters
        ----------
        X : array, data frame or sparse matrix
            The estimator sees its columns as they are given.
        y : array-like, optional
            The target, if the estimator needs one.
        groups : array-like, optional
            For the splitter.
        **params
            For the estimator and the scorer, as in `~sklearn.model_selection.GridSearchCV`.

        Returns
        -------
        self
        """
        settings, budget = checked_settings(self), start_budget(self)
        seed = make_seed(self.random_state)
        problem = problem_for(self, X, y, groups, params, seed)
        job = job_for(self, settings, problem, seed)
        check_constants(problem, job.features)
        state, error = run(self, job, budget)
        found = state.findings()
        self._publish(problem.X, state, found)
        given = {"groups": groups, **params}
        self._metadata_names = [name for name, value in given.items() if value is not None]
        if error:
            raise error
        if self.verbose:
            print(summary(state, found), file=sys.stderr)
        warn_of_flaws(state, found)
        return self

    def get_metadata_routing(self) -> Any:
        """Describe where the metadata given to `fit` goes."""
        return make_router(type(self).__name__, self.estimator, self.cv, self.scoring)

    def __getstate__(self) -> dict[str, Any]:
        return to_state(self.__dict__)

    def __setstate__(self, state: dict[str, Any]) -> None:
        attributes = from_state(state)
        # A parameter that is newer than the pickle gets its default.
        SLS4CFFSelector.__init__(self, attributes["estimator"])
        self.__dict__.update(attributes)

    def _publish(self, X: Any, state: State, found: Findings) -> None:
        self._remember_columns(X)
        self._features, self._space = state.job.features, replace(state.job.space, rules=())
        self._history, self._findings, self._seed = state.history, found, int(state.job.seed)
        self._fit_row, self._n_folds = found.row, len(state.job.problem.folds)
        self._row_digest = digest_rows(row_hashes(X, self._features.allowed))
        self.reselect("fit")
        self.n_evals_ = len(state.history)
        self.stop_reason_ = state.reason
        self.cost_model_ = fit_linear(*state.timings())
        self.noise_prob_ = state.steps.noise_prob
        self.restart_prob_ = state.steps.restart_prob
        self.evaluator_ = state.evaluator


def check_fitted_selector(selector: Any) -> None:
    """Raise unless ``selector`` is a fitted SLS4CFFSelector."""
    if not isinstance(selector, SLS4CFFSelector):
        raise TypeError(f"selector must be a fitted SLS4CFFSelector, got {selector!r:.80}.")
    check_is_fitted(selector)
