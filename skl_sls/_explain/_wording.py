"""Words and numbers that the summary, the plot and the page share."""

from collections.abc import Callable, Iterable

import numpy as np
import pandas as pd

_MAX_LISTED = 8


def as_read(metric: str) -> tuple[str, int]:
    """Return a metric's name and sign for a reader, who knows an error as a positive number."""
    name = metric.removeprefix("negative ")
    return name, 1 if name == metric else -1


def writer(style: str, sign: int = 1) -> Callable[[float], str]:
    """Return a function that writes numbers in a format, and a dash for NaN."""

    def write(value: float) -> str:
        text = format(sign * value, f"z{style}").replace("-", "\N{MINUS SIGN}")
        return "\N{EN DASH}" if np.isnan(value) else text

    return write


def listing(items: Iterable[object], separator: str = ", ") -> str:
    """Return "a, b and c". A long list ends in a count."""
    words = [str(item) for item in items]
    if len(words) > _MAX_LISTED:
        words[_MAX_LISTED - 1 :] = [f"{len(words) - _MAX_LISTED + 1:,} more"]
    return " and ".join(filter(None, [separator.join(words[:-1]), *words[-1:]]))


def vif_text(vif: float) -> str:
    """Write a variance inflation factor. That of an exact copy is only rounding error."""
    return "over 1,000" if vif > 1000 else f"{vif:.2f}"


def against(breaks: tuple[int, ...] | None) -> str:
    """Return the remark on a change that breaks these rules, which is empty for none."""
    if breaks is None:
        return "not all rules tested"
    return f"against {_numbered(breaks)}" if breaks else ""


def rules_note(rules: pd.DataFrame) -> str:
    """Say in a sentence or two whether the rules hold."""
    holds, notes = rules["holds"], []
    if broken := rules.index[~holds.fillna(True)].tolist():
        verb = "does" if len(broken) == 1 else "do"
        notes.append(f"On these rows, {_numbered(broken)} {verb} not hold.")
    if untested := rules.index[holds.isna()].tolist():
        notes.append(f"{_numbered(untested).capitalize()} could not be tested.")
    every = "The rule holds" if len(rules) == 1 else "Every rule holds"
    return " ".join(notes) or f"{every} on these rows."


def _numbered(numbers: Iterable[int]) -> str:
    numbers = list(numbers)
    return f"{'rule' if len(numbers) == 1 else 'rules'} {listing(numbers)}"
