"""Compare a cost profile's forecasts with real default fits, in CPU seconds.

python benchmarks/forecast.py [--assess]
"""

import sys
from time import process_time

from lightgbm import LGBMClassifier
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier
from threadpoolctl import threadpool_limits

from skl_sls import SLS4CFFSelector, assess
from skl_sls.cost import profile_cost

CASES = [
    (LGBMClassifier(n_estimators=20, num_leaves=8, n_jobs=1, verbose=-1), 2000, 40),
    (RandomForestClassifier(8), 1000, 30),
    (DecisionTreeClassifier(), 1000, 30),
    (RidgeClassifier(), 1000, 30),
    (RidgeClassifier(), 20_000, 60),
    (LogisticRegression(), 5000, 60),
    (GaussianNB(), 5000, 60),
    (KNeighborsClassifier(), 1500, 30),
]


def seconds(function, *arguments):
    start = process_time()
    function(*arguments)
    return process_time() - start


if __name__ == "__main__":
    threadpool_limits(1)
    for model, *shape in CASES:
        X, y = make_classification(*shape, n_informative=8, random_state=0)
        selector = SLS4CFFSelector(model, random_state=0)
        selector.fit(X[:100, :6], y[:100])  # Loads the kernels.
        profile = profile_cost(model, X, y, cv=5, n_sizes=5, timer=process_time, random_state=0)
        line = f"fit {profile.fit_seconds:.2f} forecast, {seconds(selector.fit, X, y):.2f} real"
        if "--assess" in sys.argv:
            real = seconds(assess, selector, X, y)
            line += f"; assess {profile.assess_seconds:.1f} forecast, {real:.1f} real"
        print(f"{type(model).__name__} {shape}: {line}", flush=True)
