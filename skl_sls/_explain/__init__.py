"""The evidence for a selector's choice, and the report that hands it over."""

from ._evidence import CLEAR
from ._explain import explain
from ._explanation import Explanation
from ._overview import price_steps, size_curve
from ._wording import against

__all__ = ["CLEAR", "Explanation", "against", "explain", "price_steps", "size_curve"]
