"""What an estimator's settings say of the loss that it minimises."""

import re
from typing import Any, NamedTuple

from .refit import unwrapped

#: The settings that name a loss, in any library, and a search's candidates for them.
_SETTINGS = re.compile(r"objective|loss|criterion|family|application|^param_")


class Loss(NamedTuple):
    """How a regressor's loss differs from the squared error."""

    #: Its offset is a logarithm.
    log_link: bool
    #: It does not follow outliers of the target.
    robust: bool
    #: It fits a quantile, and so follows the target's spread too.
    quantile: bool


def loss_of(estimator: Any) -> Loss:
    """Read the names of the model's class and of its loss. Only rankings go by this."""
    settings = estimator.get_params().items()
    named = [value for key, value in settings if _SETTINGS.search(key.rpartition("__")[2])]
    text = repr([type(unwrapped(estimator)).__name__, *named]).lower()
    kinds = (
        "poisson|gamma'(?!:)|gammaregr|tweedie",
        "(?<!_)l1'(?!:)|regression_l1|mae|absolute|huber|quantile|fair|theil",
        "quantile",
    )
    return Loss(*(bool(re.search(kind, text)) for kind in kinds))
