"""What ``verbose`` shows."""

from typing import Self

from ..search import Budget, Progress

_WITH_END = "{percentage:3.0f}%|{bar}| {elapsed}, {remaining} left, {desc}"
_OPEN_ENDED = "{elapsed}, {desc}"


class ProgressBar:
    """Shows how near a search is to the first of its limits that can be foreseen."""

    def __init__(self, budget: Budget, n_subsets: float) -> None:
        from tqdm.auto import tqdm  # Slow to import in a notebook.

        self._max_evals = min(budget.max_evals or n_subsets, n_subsets)
        self._max_time = budget.max_time or float("inf")
        ends = budget.max_evals is not None or self._max_time < float("inf")
        self._bar = tqdm(
            desc="starting",
            total=1.0 if ends else None,
            bar_format=_WITH_END if ends else _OPEN_ENDED,
            # After a quick replay, tqdm would otherwise wait for as large a step again.
            miniters=0,
            smoothing=0.1,
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._bar.close()

    def show(self, progress: Progress) -> None:
        """Take in the latest progress; tqdm redraws ten times a second at most."""
        self._bar.desc = (
            f"{progress.n_evals:,} subsets, "
            f"best {progress.best_score:.5g} with {progress.n_features} features"
        )
        share = max(progress.n_evals / self._max_evals, progress.seconds / self._max_time)
        self._bar.update(min(share, 1.0) - self._bar.n)
