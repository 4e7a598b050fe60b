"""Rules on bit strings, and the way to a string that obeys them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import TYPE_CHECKING

import numpy as np

from .._types import Indices, Mask

if TYPE_CHECKING:
    from ._space import Space

#: Every string of a space this small is tried before none is said to be allowed.
_SMALL = 4096
#: In a larger space, so many random strings are tried.
_DRAWS = 256
#: They have up to so many bits, unless more are asked for; and a fit tests so many at most.
_SEED, _FITS = 16, 100
#: So many allowed strings may turn out too light to be grown to the least weight.
_DEAD_ENDS = 16
#: The best so many bits that a rule has turned away get another try whenever a bit joins.
_WAITING = 8
#: In `Rule.needs`, this stands for what every string has.
ALWAYS = -1


@dataclass(frozen=True, eq=False)
class Rule:
    """A condition on strings. Its answers are remembered."""

    name: str
    test: Callable[[Mask], bool]
    #: Whether a bit that cannot join a string may be taken not to fit any larger one.
    lasting: bool = True
    #: Whether a test takes as long as a fit.
    costly: bool = False
    #: The bits that a bit cannot do without.
    needs: Mapping[int, Sequence[int]] = field(default_factory=dict)
    _known: dict[bytes, bool] = field(default_factory=dict, init=False, repr=False)

    def __call__(self, mask: Mask) -> bool:
        key = np.packbits(mask).tobytes()
        if key not in self._known:
            self._known[key] = bool(self.test(mask))
        return self._known[key]


def with_needs(rules: Sequence[Rule], taken: Sequence[int], bits: Sequence[int]) -> list[int]:
    """Return what joins ``taken`` with ``bits``. What a bit needs comes before it."""
    seen, joining = set(taken), list[int]()

    def visit(bit: int) -> None:
        if bit not in seen:
            seen.add(bit)
            for needed in chain.from_iterable(rule.needs.get(bit, ()) for rule in rules):
                visit(needed)
            joining.append(bit)

    for bit in (ALWAYS, *bits):
        visit(bit)
    joining.remove(ALWAYS)
    return joining


def fill(space: Space, order: Indices, enough: int) -> Indices | None:
    """Return up to ``enough`` bits of an allowed string, early ones of ``order`` if possible."""
    dead_ends = fits = 0
    for seed in _seeds(space, order.tolist()):
        taken = with_needs(space.rules, [], seed)
        if dead_ends >= _DEAD_ENDS and len(taken) < space.min_weight:
            continue
        obstacle = space.obstacle(_mask(space, taken))
        if obstacle is None:
            taken = _grown(space, taken, order.tolist(), enough)
            if len(taken) >= space.min_weight:
                return np.array(taken, dtype=np.intp)
            dead_ends += 1
        fits += isinstance(obstacle, Rule) and obstacle.costly
        if fits > _FITS and not is_searched_whole(space):
            break
    return None


def is_searched_whole(space: Space) -> bool:
    """Tell whether `fill` tries every string before it gives up."""
    return space.size <= _SMALL


def _seeds(space: Space, order: list[int]) -> Iterator[list[int]]:
    """Yield strings to grow from. A rule may forbid all light ones, as "two of these" does."""
    yield []
    yield from ([bit] for bit in order[:_WAITING])
    sizes = np.unique(np.geomspace(2, max(len(order), 2), _WAITING).round().astype(int))
    yield from (_shrunk(space, order[:size]) for size in sizes)
    yield from ([bit] for bit in order[_WAITING:])
    if space.prices:
        yield space.cheapest.tolist()
    if is_searched_whole(space):
        yield from (np.flatnonzero(mask).tolist() for mask in space.candidates())
        return
    rng = np.random.default_rng(0)
    for size in np.geomspace(max(space.min_weight, 1), space.max_weight, _DRAWS).round():
        drawn = np.sort(rng.permutation(len(order))[: int(size)])
        yield _shrunk(space, [order[place] for place in drawn])


def _shrunk(space: Space, bits: list[int]) -> list[int]:
    """Drop the bits that no rule asks for, the last first, if they all give what is asked."""
    asking = [rule for rule in space.rules if not rule.lasting]
    mask, blocks = _mask(space, bits), [bits]
    if not (asking and all(rule(mask) for rule in asking)):
        return bits[: min(space.max_weight, max(space.min_weight, _SEED))]
    while blocks:
        mask[block := blocks.pop()] = False
        if not all(rule(mask) for rule in asking):
            mask[block], half = True, len(block) // 2
            blocks += [block[:half], block[half:]] if half else []
    return [bit for bit in bits if mask[bit]]


def _grown(space: Space, taken: list[int], order: list[int], enough: int) -> list[int]:
    """Let the bits join in turn. One that has to wait may join later, or with others."""
    waiting: list[int] = []

    def join(*bits: int) -> object:
        joining = with_needs(space.rules, taken, bits)
        obstacle = space.obstacle(_mask(space, taken + joining))
        if obstacle is None:
            taken.extend(joining)
        return obstacle

    # A test takes about as long for many new bits as for one, so they come in blocks that grow
    # after each success and shrink after each failure.
    place, count = 0, enough
    while place < len(order) and len(taken) < enough:
        block = order[place : place + min(count, enough - len(taken))]
        obstacle = join(*block)
        if obstacle and len(block) > 1:
            count = len(block) // 2
            continue
        place, count = place + len(block), 1 if obstacle else 2 * len(block)
        if isinstance(obstacle, Rule) and not obstacle.lasting:
            partners = [[other] for other in waiting] + [waiting]
            if obstacle := all(join(*others, *block) for others in partners):
                waiting = [*waiting, *block][:_WAITING]
        if not obstacle:
            waiting = [other for other in waiting if join(other)]
    return taken


def _mask(space: Space, bits: list[int]) -> Mask:
    mask = np.zeros(space.n_bits, dtype=bool)
    mask[bits] = True
    return mask
