import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from sklearn import metrics

from skl_sls.evaluation.accelerated._scoring import FoldMetric
from skl_sls.evaluation.metrics import METRICS, Truth

LABELS = {
    "accuracy": (metrics.accuracy_score, {}),
    "balanced_accuracy": (metrics.balanced_accuracy_score, {}),
    "f1_macro": (metrics.f1_score, {"average": "macro"}),
    "f1_micro": (metrics.f1_score, {"average": "micro"}),
    "f1_weighted": (metrics.f1_score, {"average": "weighted"}),
}
VALUES = {
    "r2": (metrics.r2_score, 1),
    "neg_mean_squared_error": (metrics.mean_squared_error, -1),
    "neg_root_mean_squared_error": (metrics.root_mean_squared_error, -1),
    "neg_mean_absolute_error": (metrics.mean_absolute_error, -1),
}
quick = settings(max_examples=8, deadline=None, derandomize=True)
cases = given(seed=st.integers(0, 10**6), weighted=st.booleans())


@pytest.mark.filterwarnings("ignore:y_pred contains classes")
@pytest.mark.parametrize("name", LABELS)
@quick
@cases
def test_labels_with_classes_missing_on_either_side(name, seed, weighted):
    rng = np.random.default_rng(seed)
    y, labels = rng.choice([0, 1, 2, 5], 25), rng.choice([0, 1, 2, 3], (2, 25))
    weights = rng.random(25) if weighted else None
    function, params = LABELS[name]
    expected = [function(y, row, sample_weight=weights, **params) for row in labels]
    ours = METRICS[name].by_subset(Truth(y, weights, np.arange(5), "predict"))(labels)
    np.testing.assert_allclose(ours, expected, rtol=0 if name == "accuracy" else 1e-14)


@pytest.mark.parametrize("classes", [[0, 1], [1, 2]])
def test_binary_f1_is_about_the_label_one(classes):
    classes, (y, labels) = np.array(classes), np.random.default_rng(0).integers(2, size=(2, 30))
    [ours] = METRICS["f1"].by_subset(Truth(y, None, classes, "predict"))(labels[None])
    assert ours == metrics.f1_score(classes[y], classes[labels])


@quick
@cases
def test_roc_auc_with_ties(seed, weighted):
    rng = np.random.default_rng(seed)
    y, values = np.arange(40) % 2, rng.integers(-3, 4, size=(2, 40)).astype(float)
    weights = rng.random(40) if weighted else None
    expected = [metrics.roc_auc_score(y, row, sample_weight=weights) for row in values]
    area = METRICS["roc_auc"].by_subset(Truth(y, weights, np.arange(2), "decision_function"))
    np.testing.assert_allclose(area(values), expected, rtol=1e-14)
    noise = 1e-15 * rng.normal(size=values.shape)
    np.testing.assert_allclose(area(values + noise), expected, rtol=1e-14)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_log_loss_clips_as_scikit_learn_does(n_classes):
    y = np.arange(60) % n_classes
    values = np.random.default_rng(0).random((60, n_classes)) ** 60
    values /= values.sum(axis=1, keepdims=True)
    truth = Truth(y, None, np.arange(n_classes), "predict_proba")
    expected = -metrics.log_loss(y, values[:, 1] if n_classes == 2 else values)
    assert METRICS["neg_log_loss"].by_subset(truth)(values[None]) == pytest.approx(
        [expected], 1e-14
    )


@pytest.mark.parametrize("name", VALUES)
@quick
@cases
def test_regression(name, seed, weighted):
    rng = np.random.default_rng(seed)
    y, *values = rng.normal(size=(3, 30))
    weights = rng.random(30) if weighted else None
    function, sign = VALUES[name]
    expected = [sign * function(y, row, sample_weight=weights) for row in values]
    ours = METRICS[name].by_subset(Truth(y, weights, None, "predict"))(np.array(values))
    np.testing.assert_allclose(ours, expected, rtol=1e-12)


def test_undecided_rows_excuse_no_more_than_their_share():
    truth = Truth(np.arange(10) % 2, None, np.arange(2), "predict")
    metric = FoldMetric(truth, METRICS["accuracy"].by_subset(truth))
    labels = np.zeros(10, dtype=np.intp)
    assert metric.slack(labels, None) == 0
    assert metric.slack(labels, np.arange(10) < 3) == pytest.approx(0.3)
