"""Tell a real gain from a lucky one, with nested cross-validation."""

import numpy as np
from sklearn.naive_bayes import GaussianNB

from skl_sls import SLS4CFFSelector, assess

rng = np.random.default_rng(0)
X = rng.normal(size=(200, 30))
targets = {
    "Coin flips, where no model can beat 0.5": rng.random(200) < 0.5,
    "A target made from x0, x1 and x2": X[:, :3].sum(axis=1) > 0,
}

selector = SLS4CFFSelector(GaussianNB(), scoring="accuracy", random_state=0)
for title, y in targets.items():
    print(f"{title}\n{assess(selector, X, y)}\n")
