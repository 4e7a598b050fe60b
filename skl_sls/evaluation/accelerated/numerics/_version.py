"""Some of scikit-learn's formulas differ between the versions that the package supports."""

import sklearn

#: Major and minor.
SKLEARN_VERSION = tuple(int(part) for part in sklearn.__version__.split(".")[:2])
