"""Lifts an operator for one tree or one pair to a whole brood, and checks what it chose.

Each template runs both compiled and as plain Python.
"""

from typing import Any

import numpy as np
from numba import types
from numba.extending import overload

from gpcore.arrays import Floats, Integers
from gpcore.compiling.arena import reclaim, shut
from gpcore.compiling.borrowing import borrowed
from gpcore.compiling.intrinsics import prefetch
from gpcore.compiling.kernels import Function, kernel
from gpcore.growth import Grammar, with_room
from gpcore.operators.declare import Candidates
from gpcore.population import NO_FLAGS
from gpcore.primitives import MAX_PRIMITIVES
from gpcore.randomness import Random
from gpcore.recipes import DONOR_POSITION, POSITION, WHOLE
from gpcore.trees import Forest, Tree, fetch_range, tree_at

Options = tuple[Any, ...]


def selection_loop(select: Function) -> Function:
    def loop(rng: Random, candidates: Candidates, count: int, options: Options) -> Integers:
        return np.asarray(select(candidates, count, rng, *options))

    return loop


def crossover_loop(choose: Function) -> Function:
    def loop(
        rng: Random, forest: Forest, mates: Integers, step: int, options: Options
    ) -> tuple[Integers, Integers]:
        # With a step of 1, each two mates are crossed both ways round.
        starts = np.zeros(len(mates) // step + 1, np.int64)
        # A list owns them, since a variable that the loop may change is counted on every pass.
        owned = [np.empty((len(starts) - 1, 3), np.int64)]
        rng, forest, cuts = borrowed(rng), borrowed(forest), borrowed(owned[0])
        for pair in range(len(starts) - 1):
            _fetch_mates(forest, mates, pair * step + 2)
            first, second = (
                tree_at(forest, mates[pair * step]),
                tree_at(forest, mates[pair * step ^ 1]),
            )
            choice = choose(first, second, rng, *options)
            starts[pair + 1] = end = _add_choice(cuts, starts[pair], choice)
            if end > len(cuts):
                owned[0] = with_room(owned[0].ravel(), 3 * starts[pair], 3 * end).reshape(-1, 3)
                cuts = borrowed(owned[0])
                _add_choice(cuts, starts[pair], choice)
        return starts, owned[0][: starts[-1]]

    return loop


@kernel(inline=True)
def _fetch_mates(forest: Forest, mates: Integers, first: int) -> None:
    """Have the CPU load two later mates, and where the two after them lie."""
    for later in range(first, min(first + 2, len(mates))):
        prefetch(forest.offsets, mates[min(later + 2, len(mates) - 1)])
        fetch_range(forest, forest.offsets[mates[later]], forest.offsets[mates[later] + 1])


def mutation_loop(mutate: Function) -> Function:
    def loop(
        rng: Random, forest: Forest, parents: Integers, grammar: Grammar, options: Options
    ) -> tuple[Integers, Integers, Integers, Floats, Integers]:
        cuts = np.zeros((len(parents), 3), np.int64)
        offsets = np.zeros(len(parents) + 1, np.int64)
        room = 16 * len(parents)
        owned = [(np.empty(room, np.int16), np.empty(room, np.int32), np.empty(room))]
        codes, sizes, constants = borrowed(owned[0])
        rng, forest, grammar = borrowed(rng), borrowed(forest), borrowed(grammar)
        for index in range(len(parents)):
            reclaim(grammar.arena)
            change = mutate(tree_at(forest, parents[index]), grammar, rng, *options)
            cuts[index, POSITION], graft = _parts(change)
            at, end = offsets[index], offsets[index] + len(graft.codes)
            cuts[index, WHOLE], offsets[index + 1] = 1, end
            if end > len(codes):
                owned[0] = (
                    with_room(codes, at, end),
                    with_room(sizes, at, end),
                    with_room(constants, at, end),
                )
                codes, sizes, constants = borrowed(owned[0])
            _copy_graft(graft, grammar.number, codes, sizes, constants, at)
        shut(grammar.arena)
        (codes, sizes, constants), end = owned[0], offsets[-1]
        return cuts, codes[:end], sizes[:end], constants[: end * (grammar.number >= 0)], offsets

    return loop


class BadChoice(ValueError):
    """An operator returned something impossible."""


def _add_choice(cuts: Integers, count: int, choice: Any) -> int:
    """Append a crossover's choice, one pair or rows of pairs, if it fits. Returns where it ends."""
    if isinstance(choice, tuple | list) and any(isinstance(part, Tree) for part in choice):
        raise BadChoice("returned trees, not a position in each parent: gpfarm does the swapping")
    rows = np.array(choice, ndmin=2) if np.size(choice) else np.empty((0, 2), np.int64)
    if rows.dtype.kind not in "iu" or rows.ndim != 2 or rows.shape[1] not in (2, 3):
        raise BadChoice(f"returned {choice!r:.80}, not a position in each parent")
    return _add_rows(cuts, count, rows.astype(np.int64, order="C"))


@overload(_add_choice)
def _add_choice_in_kernels(cuts: Any, count: Any, choice: Any) -> Any:
    """What is not accepted here is left to plain Python, which can say what is wrong."""

    def add_pair(cuts: Any, count: Any, choice: Any) -> Any:
        cuts[count, POSITION], cuts[count, DONOR_POSITION] = choice
        cuts[count, WHOLE] = 1
        return count + 1

    def add_rows(cuts: Any, count: Any, choice: Any) -> Any:
        return _add_rows(cuts, count, np.asarray(choice))

    if isinstance(choice, types.BaseTuple):
        return add_pair if all(isinstance(part, types.Integer) for part in choice) else None
    item = getattr(choice, "dtype", None)
    if isinstance(item, types.Integer):
        return add_rows if getattr(choice, "ndim", 1) == 2 else add_pair
    holds_rows = isinstance(item, types.UniTuple) and isinstance(item.dtype, types.Integer)
    return add_rows if holds_rows else None


@kernel(inline=True)
def _add_rows(cuts: Integers, count: int, rows: Integers) -> int:
    if not 2 <= rows.shape[1] <= 3:
        raise ValueError("a crossover's rows have two or three columns")
    for row in range(len(rows) if count + len(rows) <= len(cuts) else 0):
        cuts[count + row, POSITION], cuts[count + row, DONOR_POSITION] = rows[row, 0], rows[row, 1]
        cuts[count + row, WHOLE] = rows.shape[1] < 3 or rows[row, 2] != 0
    return count + len(rows)


def _parts(change: Any) -> tuple[int, Tree]:
    """The position and the tree in what a mutation returned."""
    match None if isinstance(change, Tree) else change:
        case (int() | np.integer() as position, Tree() as tree) if not isinstance(position, bool):
            codes, constants = np.array(tree.codes), np.array(tree.constants, np.float64)
            if codes.dtype.kind in "iu" and codes.ndim == constants.ndim == 1:
                codes = codes.astype(np.int64)
                return int(position), Tree(codes, codes[:0], constants, codes[:0], NO_FLAGS)
    raise BadChoice(f"returned {change!r:.80}, not a position and a tree")


@overload(_parts)
def _parts_in_kernels(change: Any) -> Any:
    def parts(change: Any) -> Any:
        return change

    if not isinstance(change, types.Tuple) or len(change) != 2:
        return None
    position, tree = change
    is_tree = getattr(tree, "instance_class", None) is Tree
    fits = is_tree and all(isinstance(part, types.Integer) for part in (position, tree[0].dtype))
    return parts if fits else None


@kernel(inline=True)
def _copy_graft(
    graft: Tree, number: int, codes: Integers, sizes: Integers, constants: Floats, at: int
) -> None:
    """A code that cannot be one becomes -1, and a number with no value NaN, to be refused later."""
    for node, code in enumerate(graft.codes):
        codes[at + node] = code if 0 <= code <= MAX_PRIMITIVES else -1
        sizes[at + node] = graft.sizes[node] if node < len(graft.sizes) else 0
        value = graft.constants[node] if node < len(graft.constants) else np.nan
        constants[at + node] = value if code == number else 0.0
