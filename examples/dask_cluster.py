"""Run a search on a Dask cluster. Needs the ``dask`` extra.

This one has two workers on this machine. For your own, use ``Client(scheduler_address)``.
"""

from distributed import Client, LocalCluster
from joblib import parallel_config
from sklearn.datasets import load_wine
from sklearn.ensemble import RandomForestClassifier

from skl_sls import SLS4CFFSelector

if __name__ == "__main__":
    X, y = load_wine(return_X_y=True, as_frame=True)
    forest = RandomForestClassifier(n_estimators=10)
    selector = SLS4CFFSelector(forest, max_features=5, verbose=1, random_state=0)

    cluster = LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    )
    with cluster, Client(cluster), parallel_config(backend="dask"):
        selector.fit(X, y)

    print(f"Selected: {', '.join(selector.get_feature_names_out())}")
    print(f"Accuracy to expect: {selector.unseen_score_:.3f}")
    print(f"With all features:  {selector.all_features_score_:.3f}")
