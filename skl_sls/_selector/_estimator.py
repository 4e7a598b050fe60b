"""The scikit-learn face of the search."""

from collections.abc import Callable
from dataclasses import fields
from os import PathLike
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import MetaEstimatorMixin
from sklearn.utils.validation import check_is_fitted

from .._checks import check_parameters, make_seed
from .._clock import stopwatch, working_clock
from .._cost_models import fit_linear
from .._data import column_names, make_feature_map
from .._process import fit_scope
from .._public import public
from .._types import Mask
from ..evaluation import blank_the_rest, make_problem, make_router, read_columns
from ..search import Budget, Progress
from ..strategy import Settings
from ._fit import Outcome, Run
from ._front import Front
from ._stored import from_state, to_state
from ._transform import TableSelector


@public("skl_sls")
class SLS4CFFSelector(MetaEstimatorMixin, TableSelector):
    """Select the features that give an estimator its best cross-validated score.

    The search is SLS4CFF: a walk over subsets made of Greedy, Noise and Restart steps.

    Parameters
    ----------
    estimator : estimator
        The model that judges a subset. It may be a Pipeline. It is cloned, never fitted itself.
        A ColumnTransformer's lists of columns are cut to each subset; see `SelectedModel`.
    scoring : str or callable, optional
        As in `~sklearn.model_selection.cross_val_score`. By default the estimator's ``score``.
    cv : int, splitter or iterable, default=5
        Folds are drawn once, so all subsets are compared on the same ones. A number of folds
        keeps each of ``groups`` whole.
    min_features, max_features : int, default=1 and None
        Bounds on the subset's size. A group counts as one, and included features count.
    include, exclude : names or positions, optional
        Columns that are always, or never, selected.
    feature_groups : list or dict of lists of names or positions, optional
        Columns that are selected together or not at all. Other columns stand alone.
    size_penalty : float or "auto", default="auto"
        The score given up for each feature; 0 maximises the score alone. ``"auto"`` guards against
        overfitting the folds, so its result need not have the top score in ``history_``.
    noise_prob, restart_prob : float or "auto", default="auto"
        The paper's Pn and Pr. ``"auto"`` asks `skl_sls.markov.recommend`.
    greedy : {"auto", "soft", "strict", "restart"}, default="auto"
        What a Greedy step does when no neighbour is better: move to the best one anyway, stay, or
        restart. ``"auto"`` asks `skl_sls.markov.recommend`.
    init : "auto", "uniform", callable, or names, positions or mask, default="auto"
        Where the walk starts: at the best top-k subset of built-in rankings; at a uniformly random
        subset; at the best top-k subset of a score function such as ``f_classif``; or at this
        subset. Restarts are uniform for ``"uniform"``, and otherwise near the best subset so far.
    neighborhood : "auto", "full", int or "first", default="auto"
        A Greedy step looks at a few promising neighbours; at all; at this many random ones; or at
        neighbours in random order until one is better.
    cost_model : cost model, callable, "measure" or None, default=None
        What an evaluation costs, given the subset's size. None is a built-in prior. ``"measure"``
        first times the evaluator on this data, which makes the result depend on the clock.
    max_evals : int, "auto" or None, default="auto"
        The exact limit on distinct subsets. ``"auto"`` follows the size of the data, and steps
        aside when ``max_time`` or ``patience`` is set.
    max_time : float, optional
        Seconds after which no further subset is started. Compiling kernels does not count.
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
        Gets a `skl_sls.search.Progress` after each batch of evaluations, and stops the search by
        returning True.
    verbose : int, default=0
        1 shows a progress bar, and says which evaluator runs and why.
    random_state : int, NumPy generator or None
        Seeds the walk, and an estimator or a shuffling splitter that has no seed of its own.

    Attributes
    ----------
    support_ : ndarray of bool
        The selected columns.
    best_score_ : float
        Their mean cross-validated score from the real estimator, without the penalty. The search
        chose them for it, so it flatters: `assess` gives an honest estimate.
    best_index_ : int
        Their row in ``history_``.
    front_ : DataFrame
        The best subset found of each size: ``n_features``, ``score``, ``spread`` (the standard
        deviation over the folds) and ``features``. Its index is the row in ``history_``.
    n_evals_ : int
        Distinct subsets scored.
    stop_reason_ : str
        The name of the limit that ended the search; ``"exhausted"`` if nothing was left to reach;
        ``"converged"`` if, under the default budget, gains stayed inside the noise; ``"stalled"``
        if the walk had all but stopped reaching new subsets; or ``"interrupted"`` after Ctrl-C,
        which leaves the best subset so far.
    history_ : DataFrame
        One row for each distinct subset: ``step``, ``move``, ``n_features``, ``score``,
        ``seconds``, ``status`` and, where there is no score, the ``reason``. The status is
        ``"ok"``, ``"failed"``, ``"timeout"``, or ``"raced"`` for a neighbour that was dropped for
        being far behind after its first folds.
    cost_model_ : LinearCost
        Seconds for an evaluation against its size, fitted to ``history_``.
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
    >>> selector.transform(X).shape[1] <= 4 and selector.best_score_ > 0.9
    True
    """

    def __init__(
        self,
        estimator: Any,
        *,
        scoring: Any = None,
        cv: Any = 5,
        min_features: int = 1,
        max_features: int | None = None,
        include: Any = None,
        exclude: Any = None,
        feature_groups: Any = None,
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
        self.cv = cv
        self.min_features = min_features
        self.max_features = max_features
        self.include = include
        self.exclude = exclude
        self.feature_groups = feature_groups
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
        settings, budget = self._checked_parameters()
        seed = make_seed(self.random_state)
        problem = make_problem(
            self.estimator,
            X,
            y,
            cv=self.cv,
            scoring=self.scoring,
            seed=seed,
            groups=groups,
            params=params,
        )
        units = make_feature_map(
            problem.X.shape[1],
            column_names(problem.X),
            include=self.include,
            exclude=self.exclude,
            feature_groups=self.feature_groups,
            min_features=self.min_features,
            max_features=self.max_features,
            readable=read_columns(problem),
        )
        problem = blank_the_rest(problem, units.allowed)
        run = Run(problem, units, settings, budget, seed, self)
        outcome = run.execute()
        self._publish(run, outcome)
        outcome.conclude()
        return self

    @property
    def history_(self) -> pd.DataFrame:
        """One row for each distinct subset."""
        check_is_fitted(self)
        return self._history.to_frame(self._units.n_fixed)

    @property
    def front_(self) -> pd.DataFrame:
        """The best subset found of each size."""
        front = self._front()
        names = getattr(self, "feature_names_in_", None)
        if names is None:
            names = np.array([f"x{column}" for column in range(self.n_features_in_)], dtype=object)
        return front.to_frame(names)

    def reselect(self, n_features: int | str) -> Self:
        """Select another subset that the search has scored, without the data.

        This changes ``support_``, ``best_score_`` and ``best_index_``, so refit any model that
        was trained on the output of `transform`.

        Parameters
        ----------
        n_features : int, "one_se", "best" or "fit"
            A size in ``front_``; the smallest subset within one standard error of the top score;
            the subset with the top score; or the subset that `fit` chose.

        Returns
        -------
        self

        Examples
        --------
        >>> from sklearn.datasets import load_wine
        >>> from sklearn.naive_bayes import GaussianNB
        >>> X, y = load_wine(return_X_y=True, as_frame=True)
        >>> selector = SLS4CFFSelector(GaussianNB(), max_features=2, random_state=0).fit(X, y)
        >>> selector.reselect(1).get_feature_names_out().tolist()
        ['flavanoids']
        """
        self._select(self._front().choose(n_features, self._n_folds))
        return self

    def get_subset(self, row: int) -> Mask:
        """Return the columns of a row of ``history_``, as a mask."""
        check_is_fitted(self)
        return self._units.columns(self._history.subset(row))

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

    def _front(self) -> Front:
        check_is_fitted(self)
        return Front(self._history, self._units, self._fit_row)

    def _select(self, row: int) -> None:
        self.support_ = self._units.columns(self._history.subset(row))
        self.best_score_ = float(self._history.rows["score"][row])
        self.best_index_ = row

    def _checked_parameters(self) -> tuple[Settings, Budget]:
        settings = {field.name: getattr(self, field.name) for field in fields(Settings)}
        check_parameters(allow_auto=True, **{k: v for k, v in settings.items() if k != "init"})
        limits = {k: getattr(self, k) for k in ("max_time", "patience", "target_score", "callback")}
        check_parameters(**limits)
        others = ("cost_model", "accelerate", "n_jobs", "eval_timeout", "checkpoint", "verbose")
        check_parameters(**{name: getattr(self, name) for name in others})
        return Settings(**settings), Budget(**limits, elapsed=stopwatch(working_clock))

    def _publish(self, run: Run, outcome: Outcome) -> None:
        self._remember_columns(run.problem.X)
        self._units, self._history = run.units, outcome.history
        rows = outcome.history.rows
        self._fit_row, self._n_folds = int(outcome.row), len(run.problem.folds)
        self._select(self._fit_row)
        self.n_evals_ = len(rows)
        self.stop_reason_ = outcome.stop_reason
        scored = rows[rows["failure"] == 0]
        self.cost_model_ = fit_linear(scored["weight"] + run.units.n_fixed, scored["seconds"])
        self.noise_prob_ = outcome.steps.noise_prob
        self.restart_prob_ = outcome.steps.restart_prob
        self.evaluator_ = outcome.evaluator
