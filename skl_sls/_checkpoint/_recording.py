"""An evaluator that writes its results to a journal, and replays those of earlier runs."""

from collections.abc import Callable, Sequence
from contextlib import closing
from itertools import pairwise

import numpy as np

from .._types import Floats, Indices, Mask
from ..evaluation import Evaluator, FoldResults, Request
from ..search import Batches
from ._recorded import RecordedScores, encode_batch, encode_question, encode_result, pool_names

#: For a number of bits: the earlier scores, and a function that adds a line of JSON fields to them.
Opener = Callable[[int], tuple[RecordedScores, Callable[[bytes], None]]]


class Recording:
    """Asks ``evaluator`` only what no earlier run asked it."""

    def __init__(self, evaluator: Evaluator, open_scores: Opener) -> None:
        self._evaluator, self._open = evaluator, open_scores
        self.name, self.refits = evaluator.name, evaluator.refits
        self.agrees, self.close = evaluator.agrees, evaluator.close
        self.pooled = getattr(evaluator, "pooled", False)

    @property
    def first_error(self) -> BaseException | None:
        """The first exception that an evaluation raised in this run."""
        return self._evaluator.first_error

    def __call__(
        self, base: Mask, flips: Indices, racing_threshold: Floats | None = None
    ) -> Batches:
        if not len(flips):
            return
        recorded, write = self._open(len(base))
        question = encode_question(base, racing_threshold)
        rows = recorded.find(base, flips, racing_threshold)
        known = rows >= 0
        edges = [0, *(np.flatnonzero(known[1:] != known[:-1]) + 1).tolist(), len(flips)]
        for start, end in pairwise(edges):
            if known[start]:
                yield from recorded.batches(rows[start:end])
                continue
            with closing(self._evaluator(base, flips[start:end], racing_threshold)) as batches:
                for batch in batches:
                    done = flips[start : start + len(batch.folds)]
                    write(question + b"," + encode_batch(done, batch))
                    start += len(done)
                    yield batch

    def score_each(self, requests: Sequence[Request]) -> FoldResults:
        """Score a subset of its own on each of some folds."""
        if not requests:
            return
        recorded, write = self._open(len(requests[0].mask))
        pools = pool_names(requests) if self.pooled else [""] * len(requests)
        known = list(map(recorded.result, requests, pools))
        new = [request for request, result in zip(requests, known, strict=True) if result is None]
        with closing(self._evaluator.score_each(new)) as results:
            for request, pool, result in zip(requests, pools, known, strict=True):
                if result is None:
                    result = next(results)
                    write(encode_result(request, result, pool))
                yield result
