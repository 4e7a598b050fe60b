"""What a default fit has stored, in the present format and in the one before."""

import pickle
import shutil
import warnings
from pathlib import Path

import pytest
from sklearn.base import clone
from sklearn.datasets import load_wine
from sklearn.exceptions import InconsistentVersionWarning
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from skl_sls import SLS4CFFSelector

DATA = Path(__file__).parents[1] / "data"
X, y = load_wine(return_X_y=True)
SEVERAL = {"scoring": ["accuracy", "f1_macro"], "return_train_score": True}
F1 = [0.64606132, 0.66834209, 0.76857186]


def fit(**options):
    tree = DecisionTreeClassifier(max_depth=2)
    return SLS4CFFSelector(tree, cv=2, max_features=2, random_state=0, **options).fit(X[:, :5], y)


def test_a_default_fit_resumes_from_a_journal_of_version_2(tmp_path):
    resumed, fresh = fit(checkpoint=shutil.copy(DATA / "default-journal-v2.jsonl", tmp_path)), fit()
    assert resumed.support_.tolist() == fresh.support_.tolist()
    assert resumed.best_score_ == pytest.approx(fresh.best_score_)


def test_the_rankings_in_a_journal_of_version_3_are_not_repeated(tmp_path, monkeypatch):
    monkeypatch.setattr("skl_sls.strategy._propose._rank", None)
    resumed = fit(checkpoint=shutil.copy(DATA / "journal-v3.jsonl", tmp_path), **SEVERAL)
    assert resumed.support_.sum() == 2
    assert resumed.curve_["f1_macro"].iloc[-1] == pytest.approx(F1[-1])


def test_a_selector_of_format_3_holds_its_findings_and_prices():
    with warnings.catch_warnings(action="ignore", category=InconsistentVersionWarning):
        selector = pickle.loads((DATA / "selector-v3.pickle").read_bytes())
    assert selector.get_support(indices=True).tolist() == [0, 3]
    assert selector.unseen_score_ == pytest.approx(0.6599506170761847)
    assert selector.curve_["loss_error"].tolist() == pytest.approx(
        [0.0438064479282234, 0.026832344067083534, 0.0]
    )
    assert selector.curve_["f1_macro"].tolist() == pytest.approx(F1)
    assert selector.fold_scores_.mean().tolist() == pytest.approx(
        [selector.best_score_, selector.all_features_score_]
    )
    assert selector.price_ == 7.0
    assert selector.reselect(max_price=1).price_ == 1


def test_a_selector_opens_though_its_estimator_has_since_gained_a_parameter():
    model = make_pipeline(StandardScaler(), DecisionTreeClassifier(max_depth=2))
    selector = SLS4CFFSelector(model, cv=2, max_features=2, random_state=0).fit(X[:, :5], y)
    expected = selector.transform(X[:, :5])
    del model[-1].ccp_alpha
    opened = pickle.loads(pickle.dumps(selector))
    assert opened.transform(X[:, :5]).tolist() == expected.tolist()
    assert clone(opened).fit(X[:, :5], y).support_.tolist() == selector.support_.tolist()
