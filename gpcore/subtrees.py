"""The table of distinct subtrees.

Only a few percent of the subtrees in a population differ from all others. Each of those has one
row here, named by its *id*, so equal programs have equal ids, a crossover adds only the rows on
one path, and an evaluator can do each subtree's work once.
"""

from typing import NamedTuple

import numpy as np

from gpcore.arrays import Floats, Integers
from gpcore.compiling.intrinsics import copy_range, float_bits, prefetch
from gpcore.compiling.kernels import kernel
from gpcore.hash_index import fill, first_slot, id_with, new_index, next_slot
from gpcore.primitives import Language
from gpcore.trees import Forest

# The columns of a row. Unused child columns hold 0, the id of no subtree. HEIR is the first
# subtree that had this one as its newest child.
CODE, SIZE, DEPTH, HEIR, FIRST_CHILD = range(5)

# An index into `Subtrees.used`.
NUMBERS = 1
#: About how many rows stay in the CPU's cache. In a larger table it pays to look ahead.
CACHED_ROWS = 1 << 18
_HASH_FACTOR = -7046029254386353131  # 2**64 / golden ratio


class Subtrees(NamedTuple):
    """A subtree's children always have lower ids than it has."""

    rows: Integers
    constants: Floats
    #: A hash index of the ids that are nobody's heir.
    index_of_rest: Integers
    #: The next free id, and at NUMBERS how many of the subtrees are numbers.
    used: Integers
    #: The code of nodes that carry a constant.
    number: int


def new_subtrees(language: Language, capacity: int) -> Subtrees:
    """An empty table."""
    return _allocate(FIRST_CHILD + language.max_arity, language.number, capacity, capacity // 2)


def _allocate(width: int, number: int, capacity: int, indexed: int) -> Subtrees:
    rows = np.empty((capacity + 1, width), np.int32)
    rows[0] = 0
    index = new_index(capacity, indexed)
    return Subtrees(rows, np.empty(capacity + 1), index, np.array([1, 0], np.int64), number)


def free_rows(table: Subtrees) -> int:
    """How many more subtrees fit."""
    return len(table.rows) - int(table.used[0])


def compacted(table: Subtrees, roots: Integers, room: int) -> tuple[Subtrees, Integers]:
    """A new table of just what `roots` hold, with room for more, and each old id's new one."""
    new_ids = np.zeros(table.used[0], np.int32)
    new_ids[roots] = 1
    live = _mark_descendants(table.rows, new_ids)
    fresh = _allocate(table.rows.shape[1], table.number, 2 * live + room, live)
    _copy_marked(table, new_ids, fresh)
    return fresh, new_ids


@kernel(inline=True)
def intern(table: Subtrees, constant: float) -> int:
    """The id of the subtree whose code and children are drafted in the first free row.

    `constant` is 0 unless the subtree is a number.
    """
    rows, index, draft = table.rows, table.index_of_rest, table.used[0]
    newest = size = depth = 0
    for column in range(FIRST_CHILD, rows.shape[1]):
        child = rows[draft, column]
        newest, size, depth = (
            max(newest, child),
            size + rows[child, SIZE],
            max(depth, rows[child, DEPTH]),
        )
    # Most subtrees are their newest child's only parent, and are found without the index, whose
    # every use is a cache miss.
    heir = rows[newest, HEIR]
    if newest and not heir:
        rows[newest, HEIR] = draft
    elif newest and _same_rows(rows, heir, draft):
        return heir
    else:
        digest = _digest(rows, draft, constant)
        slot = first_slot(index, digest)
        while index[slot]:
            known = id_with(index, slot, digest)
            if known and _same_rows(rows, known, draft) and _has_value(table, known, constant):
                return known
            slot = next_slot(index, slot)
        fill(index, slot, digest, draft)
        table.constants[draft] = constant
        table.used[NUMBERS] += rows[draft, CODE] == table.number
    rows[draft, SIZE], rows[draft, DEPTH], rows[draft, HEIR] = size + 1, depth + 1, 0
    table.used[0] = draft + 1
    return draft


@kernel(inline=True)
def fetch_for_intern(table: Subtrees) -> None:
    """Have the CPU load the slot of the index in which the drafted function would be sought."""
    index = table.index_of_rest
    prefetch(index, first_slot(index, _digest(table.rows, table.used[0], 0.0)))


@kernel(inline=True)
def copy_row(rows: Integers, target: int, source: int) -> None:
    """One vector instruction, as a rule. It may overwrite the row after the target."""
    width = rows.shape[1]
    for column in range(0, width, 8):
        copy_range(rows, target * width + column, rows, source * width + column, 8)


@kernel(inline=True)
def _same_rows(rows: Integers, first: int, second: int) -> bool:
    difference = rows[first, CODE] ^ rows[second, CODE]
    for column in range(FIRST_CHILD, rows.shape[1]):
        difference |= rows[first, column] ^ rows[second, column]
    return difference == 0


@kernel(inline=True)
def _has_value(table: Subtrees, subtree: int, constant: float) -> bool:
    is_number = table.rows[subtree, CODE] == table.number
    return not is_number or float_bits(table.constants[subtree]) == float_bits(constant)


@kernel(inline=True)
def _digest(rows: Integers, draft: int, constant: float) -> int:
    digest = float_bits(constant) + rows[draft, CODE]
    digest = (digest ^ (digest >> 32)) * _HASH_FACTOR
    for column in range(FIRST_CHILD, rows.shape[1]):
        digest = (digest + rows[draft, column]) * _HASH_FACTOR
    return digest >> 33 & 0x7FFFFFFF


@kernel
def intern_forest(
    table: Subtrees, forest: Forest, first: int, ids: Integers, terminals: Integers
) -> int:
    """Give every node of the programs from `first` on its id, until the table might overflow.

    Returns the first program that was not reached. `terminals` has each code's id, or 0 until it
    is met.
    """
    for index in range(first, len(forest.offsets) - 1):
        start, end = forest.offsets[index], forest.offsets[index + 1]
        if table.used[0] + end - start > len(table.rows):
            return index
        for node in range(end - 1, start - 1, -1):
            draft, code = table.used[0], forest.codes[node]
            ids[node] = terminals[code]
            if ids[node]:
                continue
            table.rows[draft, CODE] = code
            argument = node + 1
            for branch in range(table.rows.shape[1] - FIRST_CHILD):
                # Arithmetic, since no CPU could predict a branch on the arity.
                exists = branch < forest.arities[code]
                table.rows[draft, FIRST_CHILD + branch] = exists * ids[exists * argument]
                argument += exists * forest.sizes[exists * argument]
            ids[node] = intern(table, forest.constants[node] if code == table.number else 0.0)
            terminals[code] = ids[node] * ((forest.arities[code] == 0) & (code != table.number))
    return len(forest.offsets) - 1


@kernel
def _mark_descendants(rows: Integers, marks: Integers) -> int:
    live = 0
    for subtree in range(len(marks) - 1, 0, -1):
        if marks[subtree]:
            live += 1
            for column in range(FIRST_CHILD, rows.shape[1]):
                marks[rows[subtree, column]] = 1
    marks[0] = 0
    return live


@kernel
def _copy_marked(old: Subtrees, new_ids: Integers, new: Subtrees) -> None:
    for subtree in range(1, len(new_ids)):
        if new_ids[subtree]:
            draft, code = new.used[0], old.rows[subtree, CODE]
            new.rows[draft, CODE] = code
            for column in range(FIRST_CHILD, old.rows.shape[1]):
                new.rows[draft, column] = new_ids[old.rows[subtree, column]]
            new_ids[subtree] = intern(new, old.constants[subtree] if code == old.number else 0.0)
