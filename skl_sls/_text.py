"""Names and scores as summaries, plots and pages write them."""

import math

_NAME_END = 15


def short_name(name: object) -> str:
    """Return a column's name on one short line. Long names tend to differ at either end."""
    text = " ".join(str(name).split())
    return text if len(text) <= 2 * _NAME_END + 3 else f"{text[:_NAME_END]}...{text[-_NAME_END:]}"


def number_style(typical: float, digits: int = 3) -> str:
    """Return one format for numbers like ``typical``, so that their decimal points line up."""
    if not (typical and math.isfinite(typical)):
        return f".{digits}f"
    power = math.floor(math.log10(abs(typical)))
    return f",.{max(digits - 1 - power, 0)}f" if -5 < power < 9 else f".{digits - 1}e"


def capital(text: str) -> str:
    """Return text that can begin a label; the rest keeps its case."""
    return text[:1].upper() + text[1:]
