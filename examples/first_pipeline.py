"""Select features inside a Pipeline, and compare with all features on held-out rows."""

from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import train_test_split
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline

from skl_sls import SLS4CFFSelector

X, y = load_breast_cancer(return_X_y=True, as_frame=True)
X_train, X_test, y_train, y_test = train_test_split(X, y, stratify=y, random_state=0)

selector = SLS4CFFSelector(GaussianNB(), random_state=0)
model = make_pipeline(selector, GaussianNB()).fit(X_train, y_train)
baseline = GaussianNB().fit(X_train, y_train)

print(f"Kept {selector.support_.sum()} of {X.shape[1]} features:")
print("  " + ", ".join(selector.get_feature_names_out()))
print("Accuracy           expected  held out")
for name, expected, fitted in (
    ("Selected features", selector.unseen_score_, model),
    ("All features", selector.all_features_score_, baseline),
):
    print(f"{name:17}  {expected:8.3f}  {fitted.score(X_test, y_test):8.3f}")
