"""Failures, Ctrl-C, checkpoints and progress, through the selector."""

import shutil
import signal
import subprocess
import sys
import warnings
from pathlib import Path

import numpy as np
import pytest
from pandas.testing import assert_frame_equal
from sklearn.base import clone
from sklearn.datasets import load_wine
from sklearn.exceptions import FitFailedWarning, NotFittedError
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier

from skl_sls import SLS4CFFSelector

X, y = load_wine(return_X_y=True)
SAMPLE = Path(__file__).parents[1] / "data" / "journal-v1.jsonl"
STEPS = {"noise_prob": 0.3, "restart_prob": 0.05, "greedy": "soft"}


@pytest.fixture(autouse=True)
def ctrl_c_interrupts():
    # A shell starts background jobs with the signal ignored.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


def selector(estimator=None, **options):
    estimator = DecisionTreeClassifier(max_features=1) if estimator is None else estimator
    defaults = {"cv": 2, "max_evals": 30, "random_state": 0, **STEPS}
    return SLS4CFFSelector(estimator, **defaults | options)


def assert_same(first, second):
    histories = (fitted.history_.drop(columns="seconds") for fitted in (first, second))
    assert_frame_equal(*histories, check_exact=True)
    assert first.support_.tolist() == second.support_.tolist()
    assert (first.best_score_, first.stop_reason_) == (second.best_score_, second.stop_reason_)


def interrupt_at(n_evals):
    def callback(progress):
        if progress.n_evals >= n_evals:
            signal.raise_signal(signal.SIGINT)

    return callback


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run.jsonl"


@pytest.fixture
def fits(monkeypatch, no_recheck):
    """Lists the real estimator's fits."""
    calls = []

    def count(kind):
        def fit(self, X, y, **params):
            if len(X) > 20:  # An accelerated family tries the settings on a few made-up rows.
                calls.append(np.sort(X, axis=None).tobytes())
            return original(self, X, y, **params)

        original = kind.fit
        monkeypatch.setattr(kind, "fit", fit)

    count(DecisionTreeClassifier)
    count(GaussianNB)
    return calls


def test_failed_subsets_never_win_and_one_warning_sums_them_up():
    def scorer(model, X, y):
        warnings.warn("Not converged", stacklevel=1)
        if X.shape[1] % 2:
            raise ArithmeticError("odd")
        return model.score(X, y)

    with warnings.catch_warnings(record=True, action="always") as caught:
        fitted = selector(scoring=scorer).fit(X, y)
    odd = fitted.history_.query("n_features % 2 == 1")
    assert set(odd["reason"]) == {"ArithmeticError: odd"}
    assert fitted.support_.sum() % 2 == 0
    assert [warning.category for warning in caught] == [UserWarning, FitFailedWarning]
    assert f"{len(odd)} of 30 subsets failed" in str(caught[1].message)
    assert f"{len(odd)} x ArithmeticError: odd" in str(caught[1].message)


def test_the_check_of_unusual_values_is_under_the_timeout_too():
    def stuck_on_all_columns(model, X, y):
        return sum(range(10**15)) if X.shape[1] == 13 else model.score(X, y)

    search = selector(scoring=stuck_on_all_columns, eval_timeout=1, init=[0, 1], max_evals=1)
    assert search.fit(np.where(X > 1000, np.nan, X), y).get_support(indices=True).tolist() == [0, 1]


@pytest.mark.parametrize("estimator", [None, GaussianNB()])
def test_ctrl_c_leaves_the_best_so_far_and_a_journal_that_resumes(estimator, path):
    search = selector(estimator, checkpoint=path, callback=interrupt_at(15), size_penalty=0)
    with pytest.raises(KeyboardInterrupt):
        search.fit(X, y)
    assert search.stop_reason_ == "interrupted"
    assert search.best_score_ == search.history_["score"].max()
    assert search.transform(X).shape[1] == search.support_.sum()
    search.set_params(callback=None).fit(X, y)
    assert_same(search, selector(estimator, size_penalty=0).fit(X, y))


def test_ctrl_c_before_any_score_leaves_the_selector_unfitted():
    search = selector(scoring=lambda *_: signal.raise_signal(signal.SIGINT))
    with pytest.raises(KeyboardInterrupt):
        search.fit(X, y)
    with pytest.raises(NotFittedError):
        search.get_support()


def test_ctrl_c_stops_an_enclosing_grid_search():
    model = make_pipeline(selector(callback=interrupt_at(3)), GaussianNB())
    with pytest.raises(KeyboardInterrupt):
        GridSearchCV(model, {"gaussiannb__var_smoothing": [1e-9]}).fit(X, y)


def test_after_a_kill_only_the_fold_being_fitted_is_repeated(path, fits):
    program = f"""
import os, signal
from sklearn.datasets import load_wine
from sklearn.tree import DecisionTreeClassifier
from skl_sls import SLS4CFFSelector

original, calls = DecisionTreeClassifier.fit, iter(range(9, -1, -1))
def dying(*data, **params):
    return original(*data, **params) if next(calls) else os.kill(os.getpid(), signal.SIGKILL)
DecisionTreeClassifier.fit = dying
SLS4CFFSelector(DecisionTreeClassifier(max_features=1), cv=2, max_evals=30, random_state=0,
                checkpoint={str(path)!r}, **{STEPS}).fit(*load_wine(return_X_y=True))
"""
    assert subprocess.run([sys.executable, "-c", program]).returncode == -signal.SIGKILL
    unbroken = selector().fit(X, y)
    all_fits = fits.copy()
    fits.clear()
    assert_same(selector(checkpoint=path).fit(X, y), unbroken)
    assert fits == all_fits[9:]


@pytest.mark.parametrize("neighborhood", ["auto", "full"])
def test_an_accelerated_run_resumes_from_any_point(path, neighborhood):
    search = selector(GaussianNB(), checkpoint=path, max_evals=150, neighborhood=neighborhood)
    unbroken = clone(search).fit(X, y)
    whole = path.read_bytes()
    for size in np.linspace(0, len(whole), 8).astype(int):
        path.write_bytes(whole[:size])
        assert_same(clone(search).fit(X, y), unbroken)


def test_the_curves_fits_serve_the_walk_and_a_resumed_fit_with_a_time_limit(path, fits):
    search = selector(DecisionTreeClassifier(), checkpoint=path, max_evals=None, size_penalty=0)
    first = clone(search).fit(X[:, :4], y)
    assert first.n_evals_ == 15
    assert list(map(len, fits)).count(max(map(len, fits))) == 2  # All columns, once in each fold.
    written = path.read_bytes()
    second = search.set_params(eval_timeout=60).fit(X[:, :4], y)
    assert_frame_equal(first.history_, second.history_, check_exact=True)
    assert path.read_bytes() == written


def test_a_default_search_resumes_through_its_curve_and_its_races(path):
    search = selector(DecisionTreeClassifier(), cv=5, max_evals=50, checkpoint=path)
    unbroken = clone(search).fit(X, y)
    whole = path.read_bytes()
    assert b'"raced"' in whole
    for size in (len(whole) * 2 // 3, whole.rindex(b'"fold"') // 2):
        path.write_bytes(whole[:size])
        assert_same(clone(search).fit(X, y), unbroken)


@pytest.mark.parametrize("estimator", [None, GaussianNB()])
def test_an_unseeded_run_replays_without_a_single_evaluation(estimator, path, fits):
    options = {"cv": KFold(2, shuffle=True), "random_state": None, "cost_model": "measure"}
    first = selector(estimator, checkpoint=path, **options).fit(X, y)
    fits.clear()
    written = path.read_bytes()
    second = selector(estimator, checkpoint=path, **options).fit(X, y)
    assert_same(first, second)
    assert first.history_["seconds"].equals(second.history_["seconds"])
    assert fits == []
    assert path.read_bytes() == written


@pytest.mark.parametrize("init", ["auto", [0, 1]])
def test_a_larger_budget_continues_with_the_journals_seed_and_folds(path, fits, init):
    options = {"cv": KFold(2, shuffle=True), "init": init}
    short = selector(checkpoint=path, max_evals=20, **options).fit(X, y)
    longer = selector(checkpoint=path, max_evals=40, random_state=None, n_jobs=1, **options)
    longer.fit(X, y)
    # After the result come the proposals for other sizes, which a larger budget may change.
    same = slice(1 if init == "auto" else 10)
    assert longer.history_["seconds"][same].equals(short.history_["seconds"][same])
    assert_same(longer, selector(max_evals=40, **options).fit(X, y))


@pytest.mark.parametrize(
    ("name", "options", "data"),
    [
        ("X", {}, {"X": X + np.eye(*X.shape)}),
        ("y", {}, {"y": y[::-1]}),
        ("fit parameter sample_weight", {}, {"sample_weight": y + 1}),
        ("fit parameter check_input", {}, {"check_input": True}),
        ("groups", {}, {"groups": np.arange(len(y)) % 4}),
        ("cv", {"cv": 3}, {}),
        ("cv", {"cv": list(KFold(2).split(X))}, {}),
        ("estimator", {"estimator": DecisionTreeClassifier(max_features=2)}, {}),
        ("scoring", {"scoring": "f1_macro"}, {}),
        ("exclude", {"exclude": [0]}, {}),
        ("feature_groups", {"feature_groups": [[0, 1]]}, {}),
        ("max_features", {"max_features": 3}, {}),
        ("size_penalty", {"size_penalty": 0.1}, {}),
        ("random_state", {"random_state": 1}, {}),
    ],
)
def test_another_problem_is_named_and_its_journal_untouched(path, name, options, data):
    selector(checkpoint=path, max_evals=1).fit(X, y)
    before = path.read_bytes()
    with pytest.raises(ValueError, match=f"another problem: {name} was"):
        selector(checkpoint=path, **options).fit(**{"X": X, "y": y} | data)
    assert path.read_bytes() == before


def test_bad_input_leaves_no_journal_to_refuse_the_corrected_call(path):
    with pytest.raises(ValueError, match="NaN"):
        selector(GaussianNB(), checkpoint=path).fit(np.where(X > 1000, np.nan, X), y)
    assert not path.exists()


def test_clones_in_a_grid_search_each_resume_from_a_folder(tmp_path, fits):
    model = make_pipeline(selector(checkpoint=tmp_path, max_evals=4), GaussianNB())
    grid = GridSearchCV(model, {"sls4cffselector__max_features": [2, 3]}, cv=2)
    scores = grid.fit(X, y).cv_results_["mean_test_score"].tolist()
    assert len(list(tmp_path.iterdir())) == 2 * 2 + 1
    fits.clear()
    assert grid.fit(X, y).cv_results_["mean_test_score"].tolist() == scores
    assert len(fits) == 2 * 2 + 1  # The Pipeline's own last step.


def test_the_stored_version_1_journal_still_answers(path, fits):
    # It holds all 15 subsets, so it serves however the search moves.
    shutil.copy(SAMPLE, path)
    search = SLS4CFFSelector(GaussianNB(), cv=3, size_penalty=0, accelerate=False, init="uniform")
    search.set_params(neighborhood="full", checkpoint=path).fit(X[:, :4], y)
    # That version kept no errors, for which all features are fitted in each fold.
    assert (search.n_evals_, len(fits)) == (15, 3)
    for row, score in enumerate(search.history_["score"]):
        columns = X[:, :4][:, search.get_subset(row)]
        assert score == pytest.approx(cross_val_score(GaussianNB(), columns, y, cv=3).mean())


def test_groups_give_the_same_result_in_workers():
    options = {"feature_groups": [[0, 5], [1, 2, 3]], "scoring": lambda m, X, y: m.score(X, y)}
    assert_same(selector(n_jobs=2, **options).fit(X, y), selector(**options).fit(X, y))


def test_a_callback_sees_columns_and_can_stop_the_run():
    seen = []

    def callback(progress):
        seen.append(progress)
        return progress.n_evals == 7

    fitted = selector(include=[12], exclude=[0], size_penalty=0, callback=callback).fit(X, y)
    assert (fitted.n_evals_, fitted.stop_reason_) == (7, "callback")
    assert seen[-1].best.tolist() == fitted.support_.tolist()
    assert seen[-1].n_features == fitted.support_.sum()


def test_verbose_shows_the_evaluator_the_best_subset_and_the_time_left(capsys):
    fitted = selector(verbose=1, size_penalty=0).fit(X, y)
    shown = capsys.readouterr().err
    assert "DecisionTreeClassifier has no accelerated evaluator" in shown
    best = f"best {fitted.best_score_:.5g} with {fitted.support_.sum()} features"
    assert f"00:00 left, 30 subsets, {best}" in shown


def test_nothing_is_printed_by_default(capsys):
    selector(max_evals=3).fit(X, y)
    assert capsys.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("n_jobs", 0),
        ("n_jobs", 1.5),
        ("eval_timeout", 0),
        ("eval_timeout", "1"),
        ("checkpoint", True),
        ("checkpoint", ""),
        ("verbose", -1),
    ],
)
def test_bad_parameters_are_named(name, value):
    with pytest.raises(ValueError, match=f"{name} must be .* got {value!r}"):
        selector(**{name: value}).fit(X, y)
