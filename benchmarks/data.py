"""Load the benchmark data sets: those of scikit-learn, and ``.npz`` files in a folder."""

from pathlib import Path

import numpy as np
from scipy import sparse
from sklearn import datasets

BUNDLED = ("breast_cancer", "diabetes", "digits", "wine")


def load(name, folder):
    """Return ``X`` as float64 (CSR where the file is sparse) and ``y``."""
    if name in BUNDLED:
        return getattr(datasets, f"load_{name}")(return_X_y=True)
    with np.load(Path(folder) / f"{name}.npz") as file:
        if "X" in file:
            return file["X"].astype(float), file["y"]
        parts = file["X_data"].astype(float), file["X_indices"], file["X_indptr"]
        return sparse.csr_matrix(parts, shape=tuple(file["X_shape"])), file["y"]
