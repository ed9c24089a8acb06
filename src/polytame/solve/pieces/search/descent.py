"""Greedy improvement of a set of cuts, with the best move first so that x has no direction."""

import heapq
from collections.abc import Callable, Sequence
from typing import TypeVar

Place = TypeVar("Place", int, float)


def descended(
    places: Sequence[Place], best_move: Callable[[Place, Place, Place], tuple[float, Place | None]]
) -> list[Place]:
    """The first and last of these rising places stay.

    `best_move(before, cut, after)` gives a gain, and where the cut should go or None to remove it.
    """
    at = list(places)
    last = len(at) - 1
    before, after = list(range(-1, last)), list(range(1, last + 2))
    versions = [0] * len(at)
    moves: list[tuple[float, int, int, Place | None]] = []

    def weigh(cut: int) -> None:
        versions[cut] += 1
        if 0 < cut < last:
            gain, place = best_move(at[before[cut]], at[cut], at[after[cut]])
            if gain > 0:
                heapq.heappush(moves, (-gain, cut, versions[cut], place))

    for cut in range(1, last):
        weigh(cut)
    removed = set()
    while moves:
        _, cut, version, place = heapq.heappop(moves)
        if version != versions[cut]:
            continue
        if place is None:
            removed.add(cut)
            after[before[cut]], before[after[cut]] = after[cut], before[cut]
        else:
            at[cut] = place
        weigh(before[cut])
        weigh(after[cut])
    return [place for cut, place in enumerate(at) if cut not in removed]
