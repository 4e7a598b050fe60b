import numpy as np
import pandas as pd
import pytest
from sklearn.naive_bayes import GaussianNB


@pytest.mark.parametrize("scoring", ["accuracy", "neg_log_loss", "roc_auc_ovr"])
@pytest.mark.parametrize("n_classes", [2, 4])
def test_awkward_columns(check_walk, make_table, scoring, n_classes):
    X, y = make_table(n_classes=n_classes, n_columns=10, awkward=True)
    check_walk(GaussianNB(), X, y, scoring=scoring, steps=300)


@pytest.mark.parametrize("scoring", ["accuracy", "neg_log_loss"])
@pytest.mark.parametrize("container", [np.asarray, pd.DataFrame])
def test_float32(check_walk, make_table, scoring, container):
    X, y = make_table(n_columns=40, n_classes=3)
    tolerance = 0 if scoring == "accuracy" else 2e-7
    check_walk(
        GaussianNB(), container(X.astype(np.float32)), y, scoring=scoring, tolerance=tolerance
    )
