"""The real estimator's score for one subset on one fold."""

import warnings
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from copy import deepcopy
from functools import wraps
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn import config_context

from ..._data import Cut, Cutter, clone, is_frame, is_tame, plain_numbers, take_columns, take_rows
from ..._process import no_warnings
from ..._types import Floats, Indices, Mask, Params
from .._folds import query_numbers, query_sizes
from .._offsets import OFFSETS, offset_key, with_offset
from .._problem import Problem, offsets_of
from .._protocol import FoldResult
from ..metrics import TRAIN_SCORE, Truth, find_metric, is_stock_scorer
from ._stock import checks_only_columns, ignores_labels, is_stock, unchecked_metric

_METHODS = ("predict", "predict_proba", "decision_function")


class _PreparedSubset(NamedTuple):
    """What the folds of one subset share."""

    key: bytes
    cut: Cut
    #: As the model gets it.
    X: Any
    #: Further arguments for its ``fit`` and ``predict``.
    options: Params


class _Trial(NamedTuple):
    """A fitted model, and the rows to score it on."""

    subset: _PreparedSubset
    model: Any
    rows: Indices
    #: X, and y if there is one.
    data: list[Any]
    #: By method, what the scorers have had predicted for these rows.
    predictions: dict[Any, Any]


class FoldScorer:
    """Fits and scores the real estimator. Picklable, so that workers can hold one.

    It keeps the columns of the latest subset, so ask for a subset's folds one after another.
    ``pooled`` names the further metrics that are left to the caller, by default the problem's.
    """

    def __init__(self, problem: Problem, pooled: Collection[str] | None = None) -> None:
        self.problem = problem
        self._pooled = problem.pooled_further if pooled is None else pooled
        self._cutter = Cutter(problem.estimator, problem.X, problem.y, problem.fit_params)
        self._lists_columns = self._cutter.names_columns
        self._is_stock = is_stock(problem.estimator)
        self._metric = find_metric(problem.estimator, problem.scoring)
        self._offset = offsets_of(problem)
        self._offset_names = {*OFFSETS, offset_key(problem.estimator, problem.fit_params)}
        self._latest: _PreparedSubset | None = None
        self._validated = False
        #: Where `run_task` keeps the preprocessing that subsets share.
        self.shared_steps: Any = None
        # For a quick model, scikit-learn's checks of a frame would add 20 to 45% to a search,
        # those inside its metric 10 to 20%, and those of a small tree's input 60%.
        self._unchecked = unchecked_metric(problem)
        self._takes_arrays = not self._lists_columns and ignores_labels(problem)
        self._is_tree = self._takes_arrays and checks_only_columns(problem)
        self._y = np.asarray(problem.y) if self._takes_arrays else problem.y

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.problem, self._pooled)

    def __call__(
        self, mask: Mask, fold: int, *, details: bool = False, outputs: bool = False
    ) -> FoldResult:
        """Return a fold's result, or raise what the estimator or the deciding scorer raises.

        ``details`` adds the rows' shares of the score, and the further scores. ``outputs`` gives
        the predictions in place of the score.
        """
        problem, (train, test) = self.problem, self.problem.folds[fold]
        subset = self._subset(mask)
        model = self._fresh(subset.cut.estimator)
        # Parameters that have passed scikit-learn's checks once would pass them every time.
        with config_context(skip_parameter_validation=self._validated or None):
            params = cut_params(subset.cut.params, train, subset.X.shape[0])
            model.fit(*self._rows(subset, train), **params, **subset.options)
        self._validated = self._is_stock and not self._lists_columns
        trial = _Trial(subset, model, test, self._rows(subset, test), {})
        result = FoldResult(0.0 if outputs else self._score(problem, trial), 0.0)
        if details and not outputs:
            result = result._replace(row_scores=self._shares(trial, result.score))
        if details and problem.further_names:
            result = result._replace(further=self._further(trial, train))
        if outputs or (details and self._pooled):
            result = result._replace(outputs=_outputs(self._with_offset(trial), trial.data[0]))
        return result

    def prepare(self, mask: Mask) -> tuple[Cut, Any]:
        """Return an unfitted estimator that suits the columns in ``mask``, and its input."""
        problem = self.problem
        X = take_columns(problem.X, np.flatnonzero(mask))
        if not self._lists_columns:
            return Cut(self._fresh(problem.estimator), problem.fit_params), X
        cut = self._cutter.cut(mask)
        return cut, cut.padded(X)

    def _fresh(self, estimator: Any) -> Any:
        # A copy of an unfitted estimator is a clone that does not inspect every constructor.
        return deepcopy(estimator) if self._is_stock else clone(estimator)

    def _subset(self, mask: Mask) -> _PreparedSubset:
        if self._latest is None or self._latest.key != mask.tobytes():
            self._latest = None  # Never hold two subsets' columns.
            cut, X = self.prepare(mask)
            options = {}
            if self._takes_arrays and mask.any() and (numbers := plain_numbers(X)) is not None:
                X = numbers
                if self._is_tree and is_tame(X):
                    X, options = X.astype(np.float32, copy=False), {"check_input": False}
            self._latest = _PreparedSubset(mask.tobytes(), cut, X, options)
        return self._latest

    def _rows(self, subset: _PreparedSubset, rows: Indices) -> list[Any]:
        X = take_rows(subset.X, rows)
        if isinstance(X, np.ndarray) and is_frame(self.problem.X):
            # A frame reaches the estimator in column order, which decides how its sums round.
            X = np.asfortranarray(X)
        return [X] if self._y is None else [X, take_rows(self._y, rows)]

    def _with_offset(self, trial: _Trial) -> Any:
        if self._offset is None:
            return trial.model
        return with_offset(trial.model, self._offset[trial.rows])

    def _score(self, problem: Problem, trial: _Trial) -> float:
        """Return the score by the metric of ``problem``."""
        cut, (X, *y) = trial.subset.cut, trial.data
        params = cut_params(problem.score_params, trial.rows, trial.subset.X.shape[0])
        if self._unchecked and problem is self.problem:
            score = self._unchecked_score(trial, params.get("sample_weight"))
            if np.isfinite(score):
                return score
        # A scorer that is routed the offset adds it by itself.
        model = trial.model if self._offset_names & params.keys() else self._with_offset(trial)
        if cut.padding and callable(problem.scoring):
            # It may look at the columns, to charge for them, so it must see the selected ones.
            model, X = cut.unpadded(model), take_columns(X, np.flatnonzero(cut.padding.selected))
        with config_context(skip_parameter_validation=self._validated or None):
            if problem.scoring is not None and not is_stock_scorer(problem.scoring):
                # A function of the user's may store or measure the model, so that stays as it is.
                return _number(problem.scorer(model, X, *y, **params))
            with _predicting_once(model, trial):
                return _number(problem.scorer(model, X, *y, **params))

    def _unchecked_score(self, trial: _Trial, weights: Any) -> float:
        """Return NaN in the special cases, which are the scorer's to decide."""
        assert self._unchecked and self._unchecked.by_subset  # noqa: PT018
        X, y = trial.data
        predicted = np.asarray(trial.model.predict(X, **trial.subset.options))
        trial.predictions["predict", True] = predicted
        if not self._unchecked.of_classes and predicted.dtype != np.float64:
            return np.nan
        weights = None if weights is None else np.asarray(weights)
        scores = self._unchecked.by_subset(Truth(np.asarray(y), weights, None, "predict"))
        return float(scores(predicted.reshape(1, len(y)))[0]) if scores else np.nan

    def _shares(self, trial: _Trial, score: float) -> Floats | None:
        if self._y is None:
            return None
        params = cut_params(self.problem.score_params, trial.rows, trial.subset.X.shape[0])
        model, (X, y) = self._with_offset(trial), trial.data
        with _predicting_once(model, trial):
            return self._metric.shares_of(model, X, y, params.get("sample_weight"), score)

    def _further(self, trial: _Trial, train: Indices) -> Floats:
        asked = {name: (problem, trial) for name, problem in self.problem.further.items()}
        if self.problem.train_score:
            # The rows are taken anew, since the fit may have overwritten its own.
            seen = _Trial(trial.subset, trial.model, train, self._rows(trial.subset, train), {})
            asked[TRAIN_SCORE] = self.problem, seen
        scores = np.full(len(asked), np.nan)
        for position, (name, (problem, rows)) in enumerate(asked.items()):
            try:
                if name not in self._pooled:
                    scores[position] = self._score(problem, rows)
                elif not is_stock_scorer(problem.output_scorer):
                    # This score stands if the function turns out to need the model itself.
                    with suppress(Exception), no_warnings():
                        scores[position] = self._score(problem, rows)
            except Exception as error:
                scores[position] = unscored(name, error)
        return scores


def unscored(name: str, error: Exception) -> float:
    """Warn, and return NaN: a metric that decides nothing must not fail the subset."""
    text = f"{name} is NaN where its scorer raised {type(error).__name__}: {error}"
    warnings.warn(text, stacklevel=2)
    return np.nan


@contextmanager
def _predicting_once(model: Any, trial: _Trial) -> Iterator[None]:
    """Let all metrics share one prediction of each kind, which may cost more than the fit."""

    def remembering(name: str, method: Any) -> Any:
        @wraps(method)
        def remembered(*arguments: Any, **options: Any) -> Any:
            if options or len(arguments) != 1 or arguments[0] is not trial.data[0]:
                return method(*arguments, **options)
            # The bare model and its view with an offset predict differently.
            key = name, model is trial.model
            if key not in trial.predictions:
                trial.predictions[key] = method(*arguments)
            # One method may work in place on another's output, as LogisticRegression's do.
            return deepcopy(trial.predictions[key])

        return remembered

    own = getattr(model, "__dict__", {})
    names = [name for name in _METHODS if name not in own and hasattr(model, name)]
    own.update({name: remembering(name, getattr(model, name)) for name in names})
    try:
        yield
    finally:
        for name in names:
            del own[name]


def _outputs(model: Any, X: Any) -> dict[str, Any]:
    found = {name: getattr(model, name)(X) for name in _METHODS if hasattr(model, name)}
    classes = getattr(model, "classes_", None)
    # For several targets the probabilities and the classes come in lists, one for each target.
    if isinstance(found.get("predict_proba"), list):
        found["predict_proba"] = np.column_stack([part[:, -1] for part in found["predict_proba"]])
        classes = np.arange(len(classes))  # type: ignore[arg-type]
    found = {
        name: v.toarray() if sparse.issparse(v) else np.asarray(v) for name, v in found.items()
    }
    return found if classes is None or isinstance(classes, list) else found | {"classes_": classes}


def _number(score: Any) -> float:
    value = score.item() if getattr(score, "size", None) == 1 else score
    if not isinstance(value, Real):
        advice = ""
        if isinstance(value, Mapping):
            advice = " For several metrics, pass a dict from names to scorers."
        raise TypeError(f"scoring must return one number, got {score!r}.{advice}")
    return float(value)


def cut_params(params: Params, rows: Indices, n_rows: int) -> dict[str, Any]:
    """Cut the parameters that have one entry per row, or per query, to ``rows``."""
    cut = {name: _cut(value, rows, n_rows) for name, value in params.items()}
    for name, value in params.items():
        if (queries := query_numbers(name, value, n_rows)) is not None:
            cut[name] = query_sizes(queries[rows])
    return cut


def _cut(value: Any, rows: Indices, n_rows: int) -> Any:
    if isinstance(value, list | tuple):
        return [value[row] for row in rows] if len(value) == n_rows else value
    if hasattr(value, "__array__") and not hasattr(value, "shape"):
        value = np.asarray(value)
    if getattr(value, "shape", ())[:1] != (n_rows,):
        return value
    return take_rows(value.tocsr() if sparse.issparse(value) else value, rows)
