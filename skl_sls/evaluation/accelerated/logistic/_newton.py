"""The optima of a logistic loss's neighbours, by quasi-Newton steps from the base's optimum."""

import numpy as np
from scipy.linalg import lapack
from scipy.special import expit, softmax

from ...._types import Floats
from ._lbfgs import Preconditioner, minimize
from ._log_loss import Loss

# Stop at this Newton decrement. One more step then ends nearer the optimum than scikit-learn does.
_DECREMENT = 1e-3
_MAX_STEPS = 50
# An added column is like the base's if its curvatures are within this factor of their range.
_ALIKE = 4.0


def probabilities(values: Floats) -> Floats:
    """Return those of decision values by class and row, with one class for two."""
    return expit(values) if len(values) == 1 else softmax(values, axis=0)


class Newton:
    """Holds the base's inverse Hessian, which a flip changes by a rank of one for each class.

    Raises `numpy.linalg.LinAlgError` if the base's optimum is not found.
    """

    def __init__(self, loss: Loss, start: Floats, tol: float) -> None:
        n_classes, n_slots = start.shape
        chances = probabilities(start[:, :-1] @ loss.rows)
        first, second = np.triu_indices(n_classes)
        # By pair of classes and training row.
        self._curvature = (
            loss.weights * chances[first] * ((first == second)[:, None] - chances[second])
        )
        self._pair = np.empty((n_classes, n_classes), dtype=np.intp)
        self._pair[first, second] = self._pair[second, first] = np.arange(len(first))

        blocks = np.zeros((len(first), n_slots, n_slots))
        for block, curvature in zip(blocks, self._curvature, strict=True):
            # A pair's curvatures share their sign, and this form of product costs half.
            scaled = loss.rows * np.sqrt(np.abs(curvature))
            block[:-1, :-1] = np.copysign(1, curvature.sum()) * (scaled @ scaled.T)
        hessian = blocks[self._pair].transpose(0, 2, 1, 3).copy()
        self._steepest = max(blocks.diagonal(axis1=1, axis2=2).max(), loss.penalty[-1])
        if n_classes > 1:
            # Raising every intercept alike changes nothing, so give that direction a curvature.
            hessian[:, -2, :, -2] += 1 / n_classes
        hessian = hessian.reshape(start.size, start.size)
        hessian.flat[:: start.size + 1] += np.tile(loss.penalty, n_classes)
        factor, failed = lapack.dpotrf(hessian)
        if failed:
            raise np.linalg.LinAlgError("the Hessian is singular")
        upper = lapack.dpotri(factor)[0]
        self._inverse = np.ascontiguousarray(upper + np.triu(upper, 1).T)
        self._inverse[n_slots - 1 :: n_slots] = 0
        # On a column with less curvature, scikit-learn's solver stops further from the optimum.
        self._flattest = min(1 / self._inverse.diagonal().max(), (tol / _DECREMENT) ** 2)

        nothing = np.empty((0, start.size))
        #: The base's optimum, by class and slot.
        self.coef = start.copy()
        if not _converges(loss, self.coef, Preconditioner(self._inverse, nothing, nothing)):
            raise np.linalg.LinAlgError("the optimum was not reached")

    def remove(self, loss: Loss) -> Floats | None:
        """Return the optimum without the idle slot's column, or None if it is not found."""
        n_slots = self.coef.shape[1]
        right = self._inverse[loss.idle :: n_slots].copy()
        left = -np.linalg.solve(right[:, loss.idle :: n_slots], right)
        coef = self.coef + (self.coef[:, loss.idle] @ left).reshape(self.coef.shape)
        found = _converges(loss, coef, Preconditioner(self._inverse, left, right))
        coef[:, loss.idle] = 0
        return coef if found else None

    def add(self, loss: Loss) -> Floats | None:
        """Return the optimum with the loss's own column, or None if it is not found.

        None also stands for a column on another scale than the base's, since how near
        scikit-learn's solver gets to the base's optimum then says nothing about this one.
        """
        n_classes, n_slots = self.coef.shape
        weighted = self._curvature * loss.own
        corner = (weighted @ loss.own)[self._pair] + loss.penalty[-1] * np.eye(n_classes)
        border = np.zeros((n_classes, n_classes, n_slots))
        border[:, :, :-1] = (weighted @ loss.rows.T)[self._pair]
        flat = border.reshape(n_classes, -1)
        right = -flat @ self._inverse
        complement = corner + right @ flat.T
        right[:, n_slots - 1 :: n_slots] = np.eye(n_classes)
        unexplained = complement.diagonal().min()
        if corner.max() > _ALIKE * self._steepest or not _ALIKE * unexplained > self._flattest:
            return None
        coef = self.coef.copy()
        left = np.linalg.solve(complement, right)
        return coef if _converges(loss, coef, Preconditioner(self._inverse, left, right)) else None


def _converges(loss: Loss, coef: Floats, preconditioner: Preconditioner) -> bool:
    return (
        0 <= minimize(loss, coef.reshape(-1), preconditioner, _DECREMENT, _MAX_STEPS) < _MAX_STEPS
    )
