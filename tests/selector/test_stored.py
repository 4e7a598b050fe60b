import copy
import io
import pickle
import warnings
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_digits, load_wine
from sklearn.exceptions import InconsistentVersionWarning
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures

from skl_sls import SelectedModel, SLS4CFFSelector
from skl_sls._cost_models._alternatives import ColumnCost, CurvedCost
from skl_sls.cost import ConstantCost, ExponentialCost, LinearCost, QuadraticCost

DATA = Path(__file__).parents[1] / "data"
X, y = load_wine(return_X_y=True, as_frame=True)


class Tagged(SLS4CFFSelector):
    pass


def fit(table=X, **settings):
    return SLS4CFFSelector(GaussianNB(), max_evals=60, random_state=0, **settings).fit(table, y)


def classes_in(data):
    found = set()

    class Reader(pickle.Unpickler):
        def find_class(self, module, name):
            found.add(f"{module}.{name}")
            return super().find_class(module, name)

    Reader(io.BytesIO(data)).load()
    return found


@pytest.fixture(scope="module")
def version_1():
    """A search of the digits with restarts, failures, a group and an included column."""
    data = (DATA / "selector-v1.pickle").read_bytes()
    with warnings.catch_warnings(action="ignore", category=InconsistentVersionWarning):
        return pickle.loads(data)


def test_version_1_transforms(version_1):
    digits = load_digits(as_frame=True).data
    names = ["pixel_2_5", "pixel_4_4", "pixel_5_4", "pixel_7_5"]
    pd.testing.assert_frame_equal(version_1.transform(digits), digits[names])


def test_version_1_holds_the_subsets_that_gave_its_scores(version_1):
    # The reference scores are cross_val_score's in scikit-learn 1.9.1; other releases' LDA differs.
    expected = pd.read_csv(DATA / "selector-v1.csv")
    subsets = [" ".join(map(str, np.flatnonzero(version_1.get_subset(row)))) for row in range(40)]
    assert subsets == expected["columns"].tolist()
    np.testing.assert_allclose(version_1.history_["score"], expected["score"])


def test_version_1_holds_the_rest_of_the_run(version_1):
    history = version_1.history_
    assert history["move"].value_counts().to_dict() == {
        "greedy": 19,
        "noise": 18,
        "restart": 2,
        "start": 1,
    }
    assert "n_components" in history.query("status == 'failed'")["reason"].item()
    assert version_1.cost_model == LinearCost(2, 1)
    assert (version_1.n_evals_, version_1.stop_reason_) == (40, "max_evals")
    assert version_1.front_["n_features"].tolist() == [4, 5]
    assert (version_1.best_index_, copy.copy(version_1).reselect("fit").best_index_) == (1, 0)


@pytest.mark.parametrize("name", ["unseen_score_", "all_features_score_", "curve_", "ranking_"])
def test_version_1_says_what_it_cannot_have(version_1, name):
    for selector in (version_1, pickle.loads(pickle.dumps(version_1))):
        with pytest.raises(AttributeError, match=f"{name} needs .* Fit it again"):
            getattr(selector, name)
    with pytest.raises(ValueError, match="Fit it again"):
        version_1.reselect(tolerance=0.1)


def test_version_2_holds_its_findings_and_prices():
    with warnings.catch_warnings(action="ignore", category=InconsistentVersionWarning):
        selector = pickle.loads((DATA / "selector-v2.pickle").read_bytes())
    assert selector.transform(X).shape[1] == 10
    assert (selector.price_, selector.price_front_["price"].tolist()) == (8, [1, 7, 8])
    assert selector.unseen_score_ == pytest.approx(0.9166660502062575)
    assert selector.all_features_score_ == pytest.approx(0.9606349206349206)
    assert selector.ranking_.tolist() == [1, 1, 4, 1, 1, 1, 1, 1, 1, 1, 3, 1, 2]
    assert selector.curve_["n_features"].tolist() == [1, 2, 3, 4, 5, 7, 9, 12]
    assert selector.reselect(tolerance=0.1).price_ == 1


@pytest.mark.parametrize("table", [X, X.to_numpy(), pd.DataFrame(X.to_numpy())], ids=type)
def test_a_pickle_names_only_the_selector_and_its_estimator(table):
    selector = fit(table, init=np.arange(13) < 3, include=[0], min_features=np.int64(2))
    assert classes_in(pickle.dumps(selector)) == {
        "skl_sls.SLS4CFFSelector",
        "sklearn.naive_bayes.GaussianNB",
    }


def test_a_pickled_model_names_none_of_our_private_modules():
    expand = PolynomialFeatures().set_output(transform="pandas")
    pick = make_column_transformer(("drop", ["ash^2"]), remainder="passthrough")
    pipeline = make_pipeline(expand, pick, GaussianNB())
    model = SelectedModel(SLS4CFFSelector(pipeline, cv=2, max_evals=1)).fit(X, y)
    data = pickle.dumps(model)
    assert {name for name in classes_in(data) if name.startswith("skl_sls")} == {
        "skl_sls.SLS4CFFSelector",
        "skl_sls.SelectedModel",
        "skl_sls.SelectedModel._Present",
    }
    np.testing.assert_array_equal(pickle.loads(data).predict(X), model.predict(X))


@pytest.mark.parametrize(
    "cost",
    [
        ConstantCost(),
        LinearCost(np.float64(2), 1),
        QuadraticCost(),
        ExponentialCost(),
        CurvedCost(1.0, 1.5, 0.0, 2.0),
        ColumnCost(1.0, 2.0, (np.int64(3),), (np.float64(0.5),), 13),
    ],
    ids=type,
)
def test_a_cost_model_is_stored_without_its_class(cost):
    data = pickle.dumps(SLS4CFFSelector(None, cost_model=cost))
    assert classes_in(data) == {"skl_sls.SLS4CFFSelector"}
    assert pickle.loads(data).cost_model == cost


def test_joblib_gives_back_every_result(tmp_path):
    selector = (
        fit(feature_groups=[["ash", "hue"]]).set_output(transform="pandas").reselect("one_se")
    )
    joblib.dump(selector, tmp_path / "selector.joblib")
    loaded = joblib.load(tmp_path / "selector.joblib")
    assert vars(loaded).keys() == vars(selector).keys()
    assert loaded.cost_model_ == selector.cost_model_
    pd.testing.assert_frame_equal(loaded.history_, selector.history_)
    pd.testing.assert_frame_equal(loaded.front_, selector.front_)
    pd.testing.assert_frame_equal(loaded.transform(X), selector.transform(X))
    assert loaded.reselect("fit").best_index_ == selector.reselect("fit").best_index_


def test_the_size_does_not_grow_with_the_rows():
    def size(repeats):
        selector = SLS4CFFSelector(GaussianNB(), size_penalty=0, random_state=0)
        selector.fit(np.tile(X.to_numpy()[:, :3], (repeats, 1)), np.tile(y, repeats))
        return len(pickle.dumps(selector))

    # 17,622 more rows would take 2,203 bytes at one bit each.
    assert size(100) < size(1) + 200


def test_a_newer_format_asks_for_an_upgrade():
    state = {"format": 4, "anything": "else"}
    with pytest.raises(ValueError, match=r"format 4.*up to 3.*Upgrade skl_sls"):
        SLS4CFFSelector.__new__(SLS4CFFSelector).__setstate__(state)


def test_a_parameter_that_the_pickle_lacks_gets_its_default():
    state = SLS4CFFSelector(GaussianNB(), cv=3).__getstate__()
    del state["attributes"]["min_features"]
    loaded = SLS4CFFSelector.__new__(SLS4CFFSelector)
    loaded.__setstate__(state)
    assert (loaded.cv, loaded.min_features) == (3, 1)


def test_a_subclass_keeps_its_kind_and_its_attributes():
    selector = Tagged(GaussianNB())
    selector.tag = "mine"
    copied = copy.deepcopy(selector)
    assert (type(copied), copied.tag) == (Tagged, "mine")


@pytest.fixture(scope="module")
def results_1():
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        results = pickle.loads((DATA / "results-v1.pickle").read_bytes())
        return results | {"assessment": pickle.loads((DATA / "assessment-v1.pickle").read_bytes())}


@pytest.mark.parametrize("again", [False, True], ids=["as stored", "stored again"])
def test_results_of_version_1_open_whole(results_1, again):
    results = pickle.loads(pickle.dumps(results_1)) if again else results_1
    search = results["search"]
    assert search.history["status"].value_counts()[["ok", "failed"]].tolist() == [146, 4]
    for row, score in search.history["score"].dropna().items():
        assert search.get_subset(row).sum() == score
    assert results["progress"].best_score == search.best_score == 26
    assert results["profile"].model.beta == pytest.approx(0.002890532538432266)
    assert results["advice"].params == {"noise_prob": 0.4, "restart_prob": 0.02, "greedy": "soft"}
    assert [float(cost(4)) for cost in results["costs"][:5]] == [1, 9, 16, 16, 10]
    assert results["costs"][5] == ColumnCost(1.0, 2.0, (3,), (0.5,), 13)
    assert results["landscapes"][0].optimum.sum() == 2
    assert results["assessment"].score == pytest.approx(0.8486817325800375)
    assert "flavanoids (2)" in repr(results["assessment"])


@pytest.mark.parametrize("name", ["predictions", "score_interval", "gain_interval"])
def test_an_assessment_of_version_1_says_what_it_cannot_have(results_1, name):
    with pytest.raises(AttributeError, match=f"{name} needs .* Run assess again"):
        getattr(results_1["assessment"], name)


def test_the_evidence_of_version_2_opens_whole():
    data = (DATA / "evidence-v2.pickle").read_bytes()
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        stored = pickle.loads(data)
    assessment, explanation = stored["assessment"], stored["explanation"]
    assert assessment.score_interval == pytest.approx((0.7432092945051398, 0.9202558655701896))
    assert (assessment.predictions["prediction"] == y).mean() == pytest.approx(
        assessment.score, 0.01
    )
    assert "2 of 13 features" in explanation.to_html()
    assert stored["digest"] == fit()._row_digest.tolist()


def test_results_are_pickled_under_public_paths(results_1):
    ours = [name for name in classes_in(pickle.dumps(results_1)) if name.startswith("skl_sls")]
    assert len(ours) == 12
    assert [name for name in ours if "._" in name] == []
