"""Wording that error messages share."""

from collections.abc import Iterable
from difflib import get_close_matches


def nearest(word: str, known: Iterable[str]) -> str:
    """Return a sentence that suggests the closest of ``known``, or nothing if there are none."""
    by_folded = {name.casefold(): name for name in known}
    matches = get_close_matches(word.casefold(), by_folded, n=1, cutoff=0)
    return f" The nearest match is {by_folded[matches[0]]!r}." if matches else ""
