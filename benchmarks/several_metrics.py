"""What further metrics and training scores add to a fit, in processor time on one thread."""

from time import process_time

from lightgbm import LGBMClassifier
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from xgboost import XGBClassifier

from skl_sls import SLS4CFFSelector

X, y = make_classification(2000, 30, n_informative=8, random_state=0)
MODELS = [
    LGBMClassifier(n_jobs=1, verbose=-1),
    XGBClassifier(n_jobs=1),
    LogisticRegression(),
    GaussianNB(),
]
SETTINGS = {
    "roc_auc alone": {"scoring": "roc_auc"},
    "and log loss": {"scoring": ["roc_auc", "neg_log_loss"]},
    "and log loss, recall, f1": {"scoring": ["roc_auc", "neg_log_loss", "recall", "f1"]},
    "and train_score": {"scoring": "roc_auc", "return_train_score": True},
}


def seconds(model, settings):
    start = process_time()
    SLS4CFFSelector(model, random_state=0, **settings).fit(X, y)
    return process_time() - start


if __name__ == "__main__":
    for model in MODELS:
        rounds = [[seconds(model, one) for one in SETTINGS.values()] for _ in range(2)]
        least = list(map(min, *rounds, strict=False))
        print(type(model).__name__)
        for name, taken in zip(SETTINGS, least, strict=True):
            print(f"  {name:<26}{taken:6.2f} s {taken / least[0] - 1:+5.0%}")
