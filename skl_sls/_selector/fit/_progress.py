"""What ``verbose`` shows."""

import sys
from collections.abc import Callable
from typing import Self

from ...search import Progress


class Display:
    """What a fit tells of itself. This one shows nothing."""

    shows = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        pass

    def say(self, text: str) -> None:
        """Write a line."""

    def begin(self, step: str, work_left: float | None = None) -> None:
        """Name the step that begins, and revise how many cross-validations' work is left in all."""

    def advance(self, work: float) -> None:
        """Count some of that work as done."""

    def show(self, progress: Progress) -> None:
        """Take in the walk's best subset."""


class ProgressBar(Display):
    """A bar whose time left is the work left, at the speed so far; or what is left of max_time."""

    shows = True

    def __init__(self, elapsed: Callable[[], float], max_time: float | None) -> None:
        from tqdm.auto import tqdm  # Slow to import in a notebook.

        self._elapsed, self._max_time = elapsed, max_time
        self._done, self._left = 0.0, float("inf")
        layout = "{percentage:3.0f}%|{bar}| {elapsed}, {desc}"
        # After a quick replay, tqdm would otherwise wait for as large a step again.
        self._bar = tqdm(desc="starting", total=1.0, bar_format=layout, miniters=0)
        self._step = "starting"

    def __exit__(self, kind: object, *_: object) -> None:  # type: ignore[override]
        if kind is None:
            self._draw(1.0, 0.0)
        self._bar.close()

    def say(self, text: str) -> None:
        self._bar.write(text, file=sys.stderr)

    def begin(self, step: str, work_left: float | None = None) -> None:
        self._step, self._left = step, self._left if work_left is None else work_left
        self.advance(0)
        self._bar.refresh()

    def advance(self, work: float) -> None:
        # A step that outlasts its forecast has some way to go still.
        self._done, self._left = self._done + work, max(self._left - work, self._done / 20)
        elapsed, seconds = self._elapsed(), float("inf")
        if self._done:
            seconds = elapsed * self._left / self._done
        if self._max_time is not None:
            seconds = max(self._max_time - elapsed, 0)
        self._draw(elapsed / (elapsed + seconds or 1), seconds)

    def show(self, progress: Progress) -> None:
        self._step = (
            f"{progress.n_evals:,} subsets, "
            f"best {progress.best_score:.5g} with {progress.n_features} features"
        )
        self.advance(0)

    def _draw(self, share: float, seconds: float) -> None:
        left = f"{self._bar.format_interval(round(seconds))} left, " if seconds < 1e9 else ""
        self._bar.desc = left + self._step
        self._bar.update(share - self._bar.n)  # It redraws ten times a second at most.
